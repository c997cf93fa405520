/* Names the stubs through which a binary calls other objects. */
#pragma once

#include "symbolize/symbols.h"

/* "NAME@plt", or "[plt]" for the code that stubs share. NULL outside of the stubs' sections. */
const char *plt_name(const struct binary *binary, struct symbols *symbols, uint64_t address,
		     GStringChunk *strings);

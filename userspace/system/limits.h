/* perfk's limits on descriptors and memory. A command is forked first, and keeps its own. */
#pragma once

#include "base/error.h"

/* Takes all that the hard limits allow, and is sparing with address space where that is limited. */
void limits_make_room(void);

bool limits_bound_memory(void);

/* Whether there is enough left to begin recording. */
bool limits_leave_enough(GError **error);

/* Adds the limit that an error may come from to its message. Returns false. */
bool limits_explain(GError **error);

/* A window on a binary's code. */
#pragma once

#include "base/cursor.h"
#include "symbolize/binary.h"

/* Set `binary` and zero the rest. */
struct code_reader {
	const struct binary *binary;
	uint64_t start;
	size_t size;
	uint8_t bytes[4096];
};

/* Holds fewer bytes where the code ends. It is valid until the reader is next used. */
struct cursor code_reader_at(struct code_reader *reader, uint64_t address, size_t wanted);
bool code_matches(struct code_reader *reader, uint64_t address, const void *bytes, size_t size);

#include "symbolize/code_reader.h"

#define LOOK_BEHIND 64

struct cursor code_reader_at(struct code_reader *reader, uint64_t address, size_t wanted)
{
	if (address - reader->start >= reader->size ||
	    reader->size - (address - reader->start) < wanted) {
		uint64_t start, end;

		if (!binary_code_extent(reader->binary, address, &start, &end) || address < start)
			return cursor_over(reader->bytes, 0);
		reader->start = address - MIN(address - start, LOOK_BEHIND);
		reader->size = binary_read_code(reader->binary, reader->start, reader->bytes,
						sizeof(reader->bytes));
	}

	const size_t skipped = MIN(address - reader->start, reader->size);

	return cursor_over(reader->bytes + skipped, MIN(wanted, reader->size - skipped));
}

bool code_matches(struct code_reader *reader, uint64_t address, const void *bytes, size_t size)
{
	const struct cursor code = code_reader_at(reader, address, size);

	return cursor_left(&code) == size && !memcmp(code.next, bytes, size);
}

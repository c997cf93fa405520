#include "symbolize/landmarks.h"

#include "symbolize/machine_code.h"

enum {
	BLOCK_SIZE = 4096,
	MARGIN = 16
};

static bool find_in_block(const struct binary *binary, uint64_t start, uint64_t end,
			  uint64_t code_start, struct landmark *landmark)
{
	uint8_t bytes[BLOCK_SIZE + 2 * MARGIN];
	const uint64_t base = start - MIN(start - code_start, MARGIN);
	const size_t size = binary_read_code(binary, base, bytes, end - base + MARGIN);

	*landmark = (struct landmark){ .start = end };
	for (const struct landmark_signature *signature = machine_landmarks; signature->size;
	     signature++) {
		for (const uint8_t *at = bytes; (at = memmem(at, size - (size_t)(at - bytes),
							     signature->bytes, signature->size));
		     at++) {
			const uint64_t address = base + (uint64_t)(at - bytes);
			const struct landmark found = { address - signature->before,
							address + signature->after,
							signature->rule };

			if (found.end > start && found.start < landmark->start)
				*landmark = found;
		}
	}
	return landmark->rule;
}

bool landmark_find(const struct binary *binary, uint64_t start, uint64_t end,
		   struct landmark *landmark)
{
	uint64_t code_start, code_end;

	while (binary_code_extent(binary, start, &code_start, &code_end) &&
	       MAX(start, code_start) < end) {
		start = MAX(start, code_start);

		const uint64_t stop = start + MIN(MIN(end, code_end) - start, BLOCK_SIZE);

		if (find_in_block(binary, start, stop, code_start, landmark))
			return true;
		start = stop;
	}
	return false;
}

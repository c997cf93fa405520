/*
 * A few hundred accesses as uses of lines. Modules take them through one short loop after another:
 * each loop can then prefetch for the next, and no load waits for a long chain of earlier ones.
 */
#pragma once

#include "userspace/experiments/mem/modules/geometry.h"
#include "userspace/experiments/mem/modules/module.h"

#define USES_WANTED 256
/* The last access may be of the greatest size. */
#define MAX_USES (USES_WANTED + UINT16_MAX / MIN_CACHE_LINE + 2)

/* Successive accesses to one line are one use, since all but the first hit and change no order. */
struct line_use {
	uint64_t line;
	uint64_t touched; /* a bit for each byte, or for each 64th of a longer line */
	uint16_t access;  /* the index of the first */
	/* From recency_use_all(): */
	uint16_t missed; /* the number of caches that missed */
	uint32_t stamp;	 /* that the line had */
	struct line_record *record;
};

struct line_uses {
	size_t count;
	struct line_use of[MAX_USES];
};

static inline uint32_t line_part_shift(uint32_t line_shift)
{
	return MAX(line_shift, 6) - 6;
}

static inline uint64_t bits_between(uint32_t first, uint32_t last)
{
	return (UINT64_C(2) << last) - (UINT64_C(1) << first);
}

/* Takes up to USES_WANTED accesses, and tells how many. It is inlined for `notes_touched`. */
static inline __attribute__((always_inline)) size_t
line_uses_take(struct line_uses *uses, const struct access *accesses, size_t count,
	       uint32_t line_shift, bool notes_touched)
{
	const uint32_t line_size = 1U << line_shift, part_shift = line_part_shift(line_shift);
	struct line_use *end = uses->of;
	uint64_t latest = UINT64_MAX, touched = 0;
	size_t taken = 0;

	count = MIN(count, USES_WANTED);
	for (; taken < count && end < uses->of + USES_WANTED; taken++) {
		const struct access access = accesses[taken];
		uint64_t line = access.address >> line_shift;
		uint32_t first = access.address & (line_size - 1), last = first + access.size - 1;

		/* Another core wrote them. */
		__builtin_prefetch(
			(const void *)((uintptr_t)&accesses[taken] + USES_WANTED * sizeof(access)));
		for (;; line++, first = 0, last -= line_size) {
			if (line != latest) {
				end->line = latest = line;
				end->access = taken;
				touched = 0;
				end++;
			}
			if (notes_touched)
				touched |= bits_between(first >> part_shift,
							MIN(last, line_size - 1) >> part_shift);
			end[-1].touched = touched;
			if (G_LIKELY(last < line_size))
				break;
		}
	}
	uses->count = end - uses->of;
	return taken;
}

/*
 * The order in which lines were last used, which tells what fully associative LRU caches hold.
 *
 * A use gives its line the next stamp, and a bitmap tells which stamps are still some line's. A
 * cache then holds the lines from a certain stamp on, so that a hit moves nothing. When the stamps
 * run out, those in use are numbered anew. A use takes constant time on average.
 */
#pragma once

#include <stdbool.h>

#include "userspace/experiments/mem/modules/sparse.h"
#include "userspace/experiments/mem/modules/uses.h"

#define RECENCY_BLOCK_LINES 64
#define RECENCY_MAX_CACHES 40

enum {
	STAMP_NEVER_USED,
	STAMP_REMOVED,
	STAMP_FIRST,
};

struct line_record {
	uint32_t stamp;
	uint32_t slot; /* for the caller */
};

struct recency {
	struct sparse lines;
	uint64_t *taken; /* a bit for each stamp; those from `now` on are set in advance */
	uint32_t now, end;
	uint32_t window; /* the first stamp of the current window */
	uint32_t cache_count;
	struct recency_cache {
		uint32_t oldest; /* it holds the lines with this stamp or a later one */
		uint64_t room;
	} caches[RECENCY_MAX_CACHES];
};

/* The first cache holds `lines`, and each further one twice as many as the one before. */
void recency_init(struct recency *recency, uint64_t lines, uint32_t cache_count);
void recency_deinit(struct recency *recency);

/* Makes each line the most recent in turn. */
void recency_use_all(struct recency *recency, struct line_uses *uses);
/* The same for one line. */
void recency_use(struct recency *recency, struct line_record *record);
/* Takes a line out of all caches. Whether the first held it. */
bool recency_remove(struct recency *recency, struct line_record *record);
/* How many lines were used since the last call. */
uint64_t recency_end_window(struct recency *recency);

static inline struct line_record *recency_find(struct recency *recency, uint64_t line)
{
	struct line_record *block = sparse_at(&recency->lines, line / RECENCY_BLOCK_LINES);

	return &block[line % RECENCY_BLOCK_LINES];
}

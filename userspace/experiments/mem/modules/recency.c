#include "userspace/experiments/mem/modules/recency.h"

#include <string.h>

/* Renumbering visits every record, so it must be followed by many more uses than that. */
#define STAMPS_PER_RECORD 16
#define MIN_STAMPS (1 << 16)
#define MAX_STAMPS (UINT32_MAX - 63)

static void release(uint64_t *taken, uint32_t stamp)
{
	taken[stamp / 64] &= ~(UINT64_C(1) << stamp % 64);
}

static void reset_stamps(struct recency *recency, uint32_t now)
{
	const uint64_t records =
		(uint64_t)g_hash_table_size(recency->lines.blocks) * RECENCY_BLOCK_LINES;

	recency->now = now;
	recency->end = CLAMP(records * STAMPS_PER_RECORD, MIN_STAMPS, MAX_STAMPS);
	g_assert(now < recency->end - MAX_USES);
	g_free(recency->taken);
	recency->taken = g_malloc(recency->end / 8);
	memset(recency->taken, 0xff, recency->end / 8);
	release(recency->taken, STAMP_NEVER_USED);
	release(recency->taken, STAMP_REMOVED);
}

void recency_init(struct recency *recency, uint64_t lines, uint32_t cache_count)
{
	g_assert(cache_count <= RECENCY_MAX_CACHES);
	*recency = (struct recency){ .window = STAMP_FIRST, .cache_count = cache_count };
	for (uint32_t i = 0; i < cache_count; i++)
		recency->caches[i] = (struct recency_cache){ STAMP_FIRST, lines << i };
	sparse_init(&recency->lines, RECENCY_BLOCK_LINES * sizeof(struct line_record));
	reset_stamps(recency, STAMP_FIRST);
}

void recency_deinit(struct recency *recency)
{
	sparse_deinit(&recency->lines);
	g_free(recency->taken);
}

bool recency_remove(struct recency *recency, struct line_record *record)
{
	const uint32_t stamp = record->stamp;

	for (uint32_t i = 0; i < recency->cache_count; i++)
		recency->caches[i].room += stamp >= recency->caches[i].oldest;
	release(recency->taken, stamp);
	record->stamp = STAMP_REMOVED;
	return stamp >= recency->caches[0].oldest;
}

static uint32_t taken_in_word_before(const uint64_t *taken, uint32_t stamp)
{
	return stamp % 64 ? __builtin_popcountll(taken[stamp / 64] << (64 - stamp % 64)) : 0;
}

uint64_t recency_end_window(struct recency *recency)
{
	uint64_t lines = taken_in_word_before(recency->taken, recency->now);

	for (uint32_t word = recency->window / 64; word < recency->now / 64; word++)
		lines += __builtin_popcountll(recency->taken[word]);
	lines -= taken_in_word_before(recency->taken, recency->window);
	recency->window = recency->now;
	return lines;
}

struct numbering {
	const uint64_t *taken;
	const uint32_t *first; /* the first new stamp of each word */
};

static uint32_t new_stamp(const struct numbering *numbering, uint32_t stamp)
{
	return numbering->first[stamp / 64] + taken_in_word_before(numbering->taken, stamp);
}

static void renumber_block(void *numbering, uint64_t index G_GNUC_UNUSED, void *data)
{
	struct line_record *records = data;

	for (size_t i = 0; i < RECENCY_BLOCK_LINES; i++)
		if (records[i].stamp >= STAMP_FIRST)
			records[i].stamp = new_stamp(numbering, records[i].stamp);
}

static void renumber(struct recency *recency)
{
	const uint32_t words = recency->now / 64;
	g_autofree uint32_t *first = g_new(uint32_t, words + 1);
	struct numbering numbering = { recency->taken, first };

	first[0] = STAMP_FIRST;
	for (uint32_t word = 0; word < words; word++)
		first[word + 1] = first[word] + __builtin_popcountll(recency->taken[word]);
	sparse_foreach(&recency->lines, renumber_block, &numbering);
	for (uint32_t i = 0; i < recency->cache_count; i++)
		recency->caches[i].oldest = new_stamp(&numbering, recency->caches[i].oldest);
	recency->window = new_stamp(&numbering, recency->window);
	reset_stamps(recency, new_stamp(&numbering, recency->now));
}

static void reserve_stamps(struct recency *recency, size_t count)
{
	if (G_UNLIKELY(recency->end - recency->now <= count))
		renumber(recency);
}

/* Makes room for one more line. */
static inline void admit(struct recency_cache *cache, const uint64_t *taken)
{
	if (G_UNLIKELY(cache->room)) {
		cache->room--;
		return;
	}

	uint32_t stamp = cache->oldest;
	uint64_t bits = taken[stamp / 64] >> stamp % 64;

	while (G_UNLIKELY(!bits)) {
		stamp = (stamp | 63) + 1;
		bits = taken[stamp / 64];
	}
	cache->oldest = stamp + __builtin_ctzll(bits) + 1;
}

/* For a line that had `stamp`, and has got a new one. Gives the number of caches that missed. */
static inline uint32_t move_up(struct recency_cache *caches, uint32_t count, uint64_t *taken,
			       uint32_t stamp)
{
	uint32_t missed = 0;

	release(taken, stamp);
	for (; missed < count && stamp < caches[missed].oldest; missed++)
		admit(&caches[missed], taken);
	return missed;
}

void recency_use(struct recency *recency, struct line_record *record)
{
	reserve_stamps(recency, 1);
	move_up(recency->caches, recency->cache_count, recency->taken, record->stamp);
	record->stamp = recency->now++;
}

void recency_use_all(struct recency *recency, struct line_uses *uses)
{
	struct line_use *const end = uses->of + uses->count;

	reserve_stamps(recency, uses->count);

	uint64_t *const taken = recency->taken;
	const uint32_t cache_count = recency->cache_count;
	uint32_t now = recency->now;

	for (struct line_use *use = uses->of; use < end; use++) {
		use->record = recency_find(recency, use->line);
		__builtin_prefetch(use->record);
	}
	for (struct line_use *use = uses->of; use < end; use++) {
		struct line_record *record = use->record;
		const uint32_t stamp = record->stamp;

		record->stamp = now++;
		use->stamp = stamp;
		__builtin_prefetch(&taken[stamp / 64]);
	}
	recency->now = now;
	if (cache_count == 1) {
		struct recency_cache only = recency->caches[0]; /* in registers */

		for (struct line_use *use = uses->of; use < end; use++)
			use->missed = move_up(&only, 1, taken, use->stamp);
		recency->caches[0] = only;
		return;
	}
	for (struct line_use *use = uses->of; use < end; use++)
		use->missed = move_up(recency->caches, cache_count, taken, use->stamp);
}

#include "userspace/experiments/mem/modules/cache.h"

#include "userspace/experiments/mem/modules/recency.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define RANDOM_SEED 1
#define PREFETCH_AHEAD 12

struct slot {
	uint64_t tag;	  /* its line plus 1, or 0 while it is empty */
	uint64_t touched; /* a bit for each part of the line, in a first level */
	union {
		access_key key;	    /* of the access that fetched it */
		uint32_t next_hole; /* while it is one */
	};
};

struct set {
	uint32_t fill; /* the way to fill next */
	uint32_t hole; /* 0, or 1 plus a slot that a victim level has given up */
};

struct level {
	struct geometry geometry;
	uint32_t set_count, line_shift;
	struct set *sets;
	struct slot *slots; /* set after set */
	uint64_t *used_at;  /* of each slot */
	uint64_t clock;
	GRand *random;
	/* A fully associative cache of the same size. Its records tell a line's latest slot. */
	struct recency shadow;
	struct level_counts *counts;
	struct key_counts *keys; /* of `counts`, during a call */
	const GArray *structures;
	struct level *victims; /* the next level, if it is of that kind */
};

struct cache {
	uint32_t level_count;
	struct level levels[MAX_CACHE_LEVELS];
};

struct miss {
	const struct line_use *use;
	struct slot evicted;
};

/* The accesses that a level is working on. */
struct round {
	const struct access *accesses;
	size_t count, miss_count;
	/* An access counts once in a level, as the first of its lines that misses. */
	uint8_t outcomes[USES_WANTED];
	struct line_uses uses;
	struct miss misses[MAX_USES];
};

void level_counts_init(struct level_counts *counts)
{
	counts->keys = g_array_new(false, true, sizeof(struct key_counts));
	sparse_init(&counts->evictions, sizeof(struct eviction));
}

void level_counts_deinit(struct level_counts *counts)
{
	g_array_unref(counts->keys);
	sparse_deinit(&counts->evictions);
}

static void level_init(struct level *level, const struct geometry *geometry)
{
	const uint32_t lines = geometry->size / geometry->line;

	level->geometry = *geometry;
	level->set_count = lines / geometry->ways;
	level->line_shift = __builtin_ctzll(geometry->line);
	level->sets = g_new0(struct set, level->set_count);
	level->slots = g_new0(struct slot, lines);
	level->used_at = g_new0(uint64_t, lines);
	level->random = g_rand_new_with_seed(RANDOM_SEED);
	recency_init(&level->shadow, lines, 1);
}

static void level_deinit(struct level *level)
{
	g_free(level->sets);
	g_free(level->slots);
	g_free(level->used_at);
	g_rand_free(level->random);
	recency_deinit(&level->shadow);
}

struct cache *cache_create(const struct hierarchy *hierarchy, const GArray *structures,
			   struct level_counts *counts)
{
	struct cache *cache = g_new0(struct cache, 1);

	cache->level_count = hierarchy->level_count;
	for (uint32_t i = 0; i < cache->level_count; i++) {
		struct level *level = &cache->levels[i];

		level_init(level, &hierarchy->levels[i]);
		level->counts = &counts[i];
		level->structures = structures;
		if (i > 0 && level->geometry.holds_victims)
			level[-1].victims = level;
	}
	return cache;
}

static void find_counts(struct cache *cache)
{
	for (uint32_t i = 0; i < cache->level_count; i++) {
		struct level *level = &cache->levels[i];
		GArray *keys = g_array_set_size(level->counts->keys, level->structures->len);

		level->keys = (struct key_counts *)keys->data;
	}
}

/* Lines that one key fetched. */
struct retired {
	access_key key;
	int64_t lines, touched_parts;
};

static void count_bytes(struct level *level, struct retired retired)
{
	const int64_t used = retired.touched_parts << line_part_shift(level->line_shift);

	level->keys[retired.key].of[COUNT_USED] += used;
	level->keys[retired.key].of[COUNT_UNUSED] += (retired.lines << level->line_shift) - used;
}

void cache_destroy(struct cache *cache)
{
	if (!cache)
		return;

	struct level *first = cache->levels;

	find_counts(cache);
	for (size_t i = 0; i < first->set_count * first->geometry.ways; i++) {
		const struct slot *slot = &first->slots[i];

		if (slot->tag)
			count_bytes(first, (struct retired){ slot->key, 1,
							     __builtin_popcountll(slot->touched) });
	}
	for (uint32_t i = 0; i < cache->level_count; i++)
		level_deinit(&cache->levels[i]);
	g_free(cache);
}

static ALWAYS_INLINE uint32_t least_recent(const uint64_t *used_at, uint32_t ways)
{
	uint64_t even = UINT64_MAX, odd = used_at[ways - 1] << 16 | (ways - 1);

	/* A minimum of time and way together needs no branch, and two of them run side by side. */
	for (size_t way = 0; way + 1 < ways; way += 2) {
		even = MIN(even, used_at[way] << 16 | way);
		odd = MIN(odd, used_at[way + 1] << 16 | (way + 1));
	}
	return MIN(even, odd) & UINT16_MAX;
}

static ALWAYS_INLINE uint32_t set_of(const struct level *level, uint64_t line)
{
	const uint32_t count = level->set_count;

	return count & (count - 1) ? line % count : line & (count - 1);
}

static ALWAYS_INLINE uint32_t choose_slot(const struct level *level, uint32_t set)
{
	const uint32_t ways = level->geometry.ways, first = set * ways;
	uint32_t *fill = &level->sets[set].fill;

	if (level->geometry.replacement == REPLACE_ROUND_ROBIN) {
		const uint32_t way = *fill;

		*fill = way + 1 < ways ? way + 1 : 0;
		return first + way;
	}
	if (*fill < ways)
		return first + (*fill)++;
	if (level->geometry.replacement == REPLACE_RANDOM)
		return first + g_rand_int_range(level->random, 0, (gint32)ways);
	return first + least_recent(&level->used_at[first], ways);
}

static enum cache_count kind_of_miss(bool is_new, bool shadow_holds)
{
	if (is_new)
		return COUNT_COLD;
	return shadow_holds ? COUNT_CONFLICT : COUNT_CAPACITY;
}

static ALWAYS_INLINE void use_lines(struct level *level, struct round *round, bool is_first)
{
	const struct level fixed = *level; /* which no store can change */
	const struct line_use *const end = round->uses.of + round->uses.count;
	struct miss *miss = round->misses;
	uint64_t clock = level->clock;

	for (const struct line_use *use = round->uses.of; use < end; use++) {
		struct line_record *record = use->record;
		const uint64_t tag = use->line + 1, touched = use->touched;
		uint32_t slot = record->slot;

		if (!is_first && end - use > PREFETCH_AHEAD) {
			__builtin_prefetch(&fixed.slots[use[PREFETCH_AHEAD].record->slot]);
			__builtin_prefetch(&fixed.used_at[use[PREFETCH_AHEAD].record->slot]);
		}
		if (fixed.slots[slot].tag != tag) {
			const access_key key = round->accesses[use->access].key;

			slot = choose_slot(&fixed, set_of(&fixed, tag - 1));
			*miss++ = (struct miss){ use, fixed.slots[slot] };
			record->slot = slot;
			fixed.slots[slot] = (struct slot){ tag, touched, { key } };
		} else if (is_first) {
			fixed.slots[slot].touched |= touched;
		}
		fixed.used_at[slot] = ++clock;
	}
	level->clock = clock;
	round->miss_count = miss - round->misses;
}

static void count_retired(struct level *level, access_key evictor, struct retired retired)
{
	if (!retired.lines)
		return;

	const uint32_t structure = g_array_index(level->structures, uint32_t, retired.key);
	struct eviction *eviction =
		sparse_at(&level->counts->evictions, (uint64_t)evictor << 32 | structure);

	*eviction = (struct eviction){ evictor, retired.key, eviction->lines + retired.lines };
	if (retired.touched_parts)
		count_bytes(level, retired);
}

/* A run of evictions with the same two keys is counted at once. */
static void count_evictions(struct level *level, const struct round *round)
{
	struct retired run = { 0 };
	access_key evictor = 0;

	for (size_t i = 0; i < round->miss_count; i++) {
		const struct slot *evicted = &round->misses[i].evicted;
		const access_key key = round->accesses[round->misses[i].use->access].key;

		if (!evicted->tag)
			continue;
		if (key != evictor || evicted->key != run.key) {
			count_retired(level, evictor, run);
			evictor = key;
			run = (struct retired){ evicted->key };
		}
		run.lines++;
		run.touched_parts += __builtin_popcountll(evicted->touched);
	}
	count_retired(level, evictor, run);
}

/* A line leaves a victim level when the level above fetches it. */
static enum cache_count give_up(struct level *level, uint64_t line)
{
	struct line_record *record = recency_find(&level->shadow, line);
	struct slot *slot = &level->slots[record->slot];
	struct set *set = &level->sets[set_of(level, line)];
	const bool is_new = record->stamp == STAMP_NEVER_USED;
	const bool shadow_holds = recency_remove(&level->shadow, record);

	if (slot->tag != line + 1)
		return kind_of_miss(is_new, shadow_holds);
	*slot = (struct slot){ .next_hole = set->hole };
	set->hole = record->slot + 1;
	return COUNT_HITS;
}

static void take_victim(struct level *level, const struct slot *victim, access_key evictor)
{
	struct line_record *record = recency_find(&level->shadow, victim->tag - 1);
	const uint32_t set = set_of(level, victim->tag - 1), hole = level->sets[set].hole;
	const uint32_t index = hole ? hole - 1 : choose_slot(level, set);
	struct slot *slot = &level->slots[index];

	if (hole)
		level->sets[set].hole = slot->next_hole;
	else if (slot->tag)
		count_retired(level, evictor, (struct retired){ slot->key, 1 });
	*slot = (struct slot){ .tag = victim->tag, .key = victim->key };
	level->used_at[index] = ++level->clock;
	record->slot = index;
	recency_use(&level->shadow, record);
}

static void exchange_victims(struct level *level, const struct round *round)
{
	const struct miss *const end = round->misses + round->miss_count;
	enum cache_count outcome = COUNT_HITS;

	for (const struct miss *miss = round->misses; miss < end; miss++) {
		__builtin_prefetch(recency_find(&level->shadow, miss->use->line));
		if (miss->evicted.tag)
			__builtin_prefetch(recency_find(&level->shadow, miss->evicted.tag - 1));
	}
	for (const struct miss *miss = round->misses; miss < end; miss++)
		__builtin_prefetch(
			&level->slots[recency_find(&level->shadow, miss->use->line)->slot]);
	for (const struct miss *miss = round->misses; miss < end; miss++) {
		const access_key key = round->accesses[miss->use->access].key;
		const enum cache_count of_line = give_up(level, miss->use->line);

		if (miss->evicted.tag)
			take_victim(level, &miss->evicted, key);
		if (outcome == COUNT_HITS)
			outcome = of_line;
		if (miss + 1 == end || miss[1].use->access != miss->use->access) {
			level->keys[key].of[outcome]++;
			outcome = COUNT_HITS;
		}
	}
}

/* Copies the accesses that go on to the next level, and gives the end of the copies. */
static struct access *count_outcomes(struct level *level, struct round *round,
				     struct access *onward)
{
	const uint16_t passing = level->geometry.writes_through ? ACCESS_WRITE : 0;
	const struct access *const accesses = round->accesses;
	struct key_counts *const keys = level->keys;

	memset(round->outcomes, COUNT_HITS, sizeof(round->outcomes));
	for (size_t i = round->miss_count; i-- > 0;) {
		const struct line_use *use = round->misses[i].use;

		round->outcomes[use->access] =
			kind_of_miss(use->stamp == STAMP_NEVER_USED, !use->missed);
	}
	for (size_t i = 0, count = round->count; i < count; i++) {
		const struct access access = accesses[i];
		const enum cache_count outcome = round->outcomes[i];

		keys[access.key].of[outcome]++;
		if (onward) {
			*onward = access;
			onward += (outcome != COUNT_HITS) | !!(access.kind & passing);
		}
	}
	return onward;
}

/* Gives the number of accesses in `onward`, which may be NULL, or `accesses` itself. */
static ALWAYS_INLINE size_t feed_level(struct level *level, struct round *round,
				       const struct access *accesses, size_t count,
				       struct access *onward, bool is_first)
{
	struct access *end = onward;

	for (size_t done = 0; done < count; done += round->count) {
		round->accesses = accesses + done;
		round->count = line_uses_take(&round->uses, round->accesses, count - done,
					      level->line_shift, is_first);
		recency_use_all(&level->shadow, &round->uses);
		use_lines(level, round, is_first);
		count_evictions(level, round);
		if (level->victims)
			exchange_victims(level->victims, round);
		end = count_outcomes(level, round, end);
	}
	return onward ? end - onward : 0;
}

/* No level affects those above it, so each takes all accesses before the next takes any. */
void cache_feed(struct cache *cache, const struct access *accesses, size_t count)
{
	const struct level *last = &cache->levels[cache->level_count - 1];

	if (last->geometry.holds_victims)
		last--;

	g_autofree struct round *round = g_new(struct round, 1);
	g_autofree struct access *onward =
		last > cache->levels ? g_new(struct access, count) : NULL;

	find_counts(cache);
	count = feed_level(cache->levels, round, accesses, count, onward, true);
	for (struct level *level = cache->levels + 1; level <= last; level++)
		count = feed_level(level, round, onward, count, level < last ? onward : NULL,
				   false);
}

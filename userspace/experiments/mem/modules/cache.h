/* One hierarchy of simulated caches, as one address space uses it. */
#pragma once

#include "userspace/experiments/mem/modules/geometry.h"
#include "userspace/experiments/mem/modules/module.h"
#include "userspace/experiments/mem/modules/sparse.h"

/* The fields of a cache's stream that follow the key. */
enum cache_count {
	COUNT_HITS,
	COUNT_COLD,
	COUNT_CAPACITY,
	COUNT_CONFLICT,
	COUNT_USED,
	COUNT_UNUSED,
	CACHE_COUNTS,
};

struct key_counts {
	int64_t of[CACHE_COUNTS];
};

struct eviction {
	access_key evictor;
	access_key evicted; /* any key of that structure */
	int64_t lines;
};

/* What a level has counted, for any number of address spaces. */
struct level_counts {
	GArray *keys;		 /* struct key_counts */
	struct sparse evictions; /* struct eviction */
};

void level_counts_init(struct level_counts *counts);
void level_counts_deinit(struct level_counts *counts);

struct cache;

/*
 * It borrows its arguments. `structures` has a uint32_t for each key, and `counts` an element
 * for each level.
 */
struct cache *cache_create(const struct hierarchy *hierarchy, const GArray *structures,
			   struct level_counts *counts);
/* Counts the used and unused bytes of the lines that it still holds. */
void cache_destroy(struct cache *cache);

void cache_feed(struct cache *cache, const struct access *accesses, size_t count);

/* The reuse distances and the working set of one address space. */
#pragma once

#include "userspace/experiments/mem/modules/module.h"
#include "userspace/experiments/mem/modules/recency.h"

/* Bucket N is for the distance REUSE_NEAREST << N. No footprint comes near the last. */
#define FIRST_USE_BUCKET 28
#define REUSE_BUCKETS (FIRST_USE_BUCKET + 1)

/* Histograms by key, for any number of address spaces. */
struct reuse_counts {
	GArray *nearest;	/* int64_t: the first bucket, which gets most accesses */
	struct sparse farther;	/* int64_t, for each key and other bucket */
	struct line_uses *uses; /* room to work in */
};

void reuse_counts_init(struct reuse_counts *counts);
void reuse_counts_deinit(struct reuse_counts *counts);

typedef void reuse_visitor(void *context, access_key key, int64_t distance, int64_t accesses);
/* Visits the buckets that are not empty. */
void reuse_counts_foreach(const struct reuse_counts *counts, reuse_visitor *visit, void *context);

struct reuse {
	struct recency order;
	int64_t footprint; /* bytes */
};

void reuse_init(struct reuse *reuse);
void reuse_deinit(struct reuse *reuse);

/* All keys are below `key_count`. An access counts once, as the farthest of its lines. */
void reuse_feed(struct reuse *reuse, struct reuse_counts *counts, uint32_t key_count,
		const struct access *accesses, size_t count);
/* The bytes touched since the last call. */
int64_t reuse_end_window(struct reuse *reuse);

#include "userspace/experiments/mem/modules/reuse.h"

void reuse_counts_init(struct reuse_counts *counts)
{
	counts->nearest = g_array_new(false, true, sizeof(int64_t));
	sparse_init(&counts->farther, sizeof(int64_t));
	counts->uses = g_new(struct line_uses, 1);
}

void reuse_counts_deinit(struct reuse_counts *counts)
{
	g_array_unref(counts->nearest);
	sparse_deinit(&counts->farther);
	g_free(counts->uses);
}

struct visit {
	reuse_visitor *visit;
	void *context;
};

static void visit_farther(void *context, uint64_t index, void *accesses)
{
	const struct visit *visit = context;
	const uint32_t bucket = index % REUSE_BUCKETS;

	visit->visit(visit->context, index / REUSE_BUCKETS,
		     bucket == FIRST_USE_BUCKET ? REUSE_FIRST_USE
						: (int64_t)REUSE_NEAREST << bucket,
		     *(int64_t *)accesses);
}

void reuse_counts_foreach(const struct reuse_counts *counts, reuse_visitor *visit, void *context)
{
	for (access_key key = 0; key < counts->nearest->len; key++)
		if (g_array_index(counts->nearest, int64_t, key))
			visit(context, key, REUSE_NEAREST,
			      g_array_index(counts->nearest, int64_t, key));
	sparse_foreach(&counts->farther, visit_farther, &(struct visit){ visit, context });
}

void reuse_init(struct reuse *reuse)
{
	reuse->footprint = 0;
	recency_init(&reuse->order, REUSE_NEAREST / LOCALITY_LINE, FIRST_USE_BUCKET);
}

void reuse_deinit(struct reuse *reuse)
{
	recency_deinit(&reuse->order);
}

static size_t feed_some(struct reuse *reuse, struct reuse_counts *counts,
			const struct access *accesses, size_t count)
{
	struct line_uses *uses = counts->uses;
	int64_t *nearest = (int64_t *)counts->nearest->data;
	uint8_t buckets[USES_WANTED] = { 0 };
	int64_t new_lines = 0;

	count = line_uses_take(uses, accesses, count, __builtin_ctz(LOCALITY_LINE), false);
	recency_use_all(&reuse->order, uses);
	for (const struct line_use *use = uses->of, *end = use + uses->count; use < end; use++) {
		new_lines += use->missed == FIRST_USE_BUCKET;
		buckets[use->access] = MAX(buckets[use->access], use->missed);
	}
	reuse->footprint += new_lines * LOCALITY_LINE;
	for (size_t i = 0; i < count; i++) {
		if (buckets[i])
			++*(int64_t *)sparse_at(&counts->farther,
						(uint64_t)accesses[i].key * REUSE_BUCKETS +
							buckets[i]);
		else
			nearest[accesses[i].key]++;
	}
	return count;
}

void reuse_feed(struct reuse *reuse, struct reuse_counts *counts, uint32_t key_count,
		const struct access *accesses, size_t count)
{
	g_array_set_size(counts->nearest, key_count);
	for (size_t done = 0; done < count;)
		done += feed_some(reuse, counts, accesses + done, count - done);
}

int64_t reuse_end_window(struct reuse *reuse)
{
	return (int64_t)recency_end_window(&reuse->order) * LOCALITY_LINE;
}

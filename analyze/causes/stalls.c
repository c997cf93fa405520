#include "analyze/causes/stalls.h"

enum {
	RUN_LENGTH = 1 << 15
};

struct stalls {
	GArray *run;
	struct spool *runs; /* each is sorted, and all but the last hold RUN_LENGTH */
};

struct run {
	const struct stall *next;
	struct spool_cursor cursor;
};

/* The waits that end at one instant. */
struct instant {
	GArray *stalls;
	uint32_t *unwritten; /* by thread: 1 + the index of its wait, or 0 */
	GArray *chain;
};

struct stalls *stalls_create(void)
{
	struct stalls *stalls = g_new(struct stalls, 1);

	stalls->run = g_array_new(false, false, sizeof(struct stall));
	stalls->runs = spool_create(sizeof(struct stall));
	return stalls;
}

void stalls_destroy(struct stalls *stalls)
{
	if (!stalls)
		return;
	g_array_unref(stalls->run);
	spool_destroy(stalls->runs);
	g_free(stalls);
}

static int by_end(const void *left, const void *right)
{
	const struct stall *a = left, *b = right;

	return (a->end > b->end) - (a->end < b->end);
}

static void end_run(struct stalls *stalls)
{
	g_array_sort(stalls->run, by_end);
	for (guint i = 0; i < stalls->run->len; i++)
		spool_append(stalls->runs, &g_array_index(stalls->run, struct stall, i));
	g_array_set_size(stalls->run, 0);
}

void stalls_add(struct stalls *stalls, const struct stall *stall)
{
	g_array_append_vals(stalls->run, stall, 1);
	if (stalls->run->len == RUN_LENGTH)
		end_run(stalls);
}

static void write_instant(struct instant *instant, struct spool *sorted)
{
	struct stall *stalls = (struct stall *)instant->stalls->data;

	for (guint i = 0; i < instant->stalls->len; i++)
		instant->unwritten[stalls[i].waiter] = i + 1;
	for (guint i = 0; i < instant->stalls->len; i++) {
		for (guint link = i + 1; link && stalls[link - 1].waiter != NO_ID;
		     link = instant->unwritten[stalls[link - 1].cause]) {
			g_array_append_val(instant->chain, stalls[link - 1]);
			instant->unwritten[stalls[link - 1].waiter] = 0;
			stalls[link - 1].waiter = NO_ID;
		}
		for (guint link = instant->chain->len; link-- > 0;)
			spool_append(sorted, &g_array_index(instant->chain, struct stall, link));
		instant->chain->len = 0;
	}
	instant->stalls->len = 0;
}

static int by_next_end(const void *left, const void *right, void *unused)
{
	return by_end(((const struct run *)left)->next, ((const struct run *)right)->next);
}

/* Waits arrive nearly in order, so one run mostly stays the first for long. */
static void merge_runs(GSequence *runs, struct instant *instant, struct spool *sorted)
{
	while (!g_sequence_is_empty(runs)) {
		GSequenceIter *first = g_sequence_get_begin_iter(runs);
		GSequenceIter *second = g_sequence_iter_next(first);
		struct run *run = g_sequence_get(first);
		const int64_t limit = g_sequence_iter_is_end(second)
					      ? INT64_MAX
					      : ((struct run *)g_sequence_get(second))->next->end;

		for (; run->next && run->next->end <= limit; run->next = spool_next(&run->cursor)) {
			if (instant->stalls->len && by_end(instant->stalls->data, run->next) != 0)
				write_instant(instant, sorted);
			g_array_append_vals(instant->stalls, run->next, 1);
		}
		if (run->next)
			g_sequence_sort_changed(first, by_next_end, NULL);
		else
			g_sequence_remove(first);
	}
	write_instant(instant, sorted);
}

struct spool *stalls_sort(struct stalls *stalls, uint32_t thread_count, GError **error)
{
	g_autoptr(Spool) sorted = spool_create(sizeof(struct stall));
	g_autoptr(GSequence) runs = g_sequence_new(g_free);
	g_autoptr(GArray) together = g_array_new(false, false, sizeof(struct stall));
	g_autoptr(GArray) chain = g_array_new(false, false, sizeof(struct stall));
	g_autofree uint32_t *unwritten = g_new0(uint32_t, thread_count);

	end_run(stalls);
	for (size_t first = 0; first < spool_count(stalls->runs); first += RUN_LENGTH) {
		g_autofree struct run *run = g_new(struct run, 1);

		spool_cursor_init_part(&run->cursor, stalls->runs, first, RUN_LENGTH);
		run->next = spool_next(&run->cursor);
		if (run->next)
			g_sequence_insert_sorted(runs, g_steal_pointer(&run), by_next_end, NULL);
	}
	merge_runs(runs, &(struct instant){ together, unwritten, chain }, sorted);
	if (!spool_check(stalls->runs, error) || !spool_check(sorted, error))
		return NULL;
	return g_steal_pointer(&sorted);
}

#include "analyze/merge/series.h"

#include "analyze/losses.h"
#include "base/clock.h"
#include "base/compare.h"
#include "store/flow/graph.h"

/* Below this, a gap comes from rounding. */
#define LEAST_GAP_NS 1000

bool plan_is_series(const struct plan *plan)
{
	for (guint i = 0; i < plan->inputs->len; i++) {
		const struct input *input = plan->inputs->pdata[i];

		if (!input->is_of_series || input->has_mpi)
			return false;
	}
	return true;
}

static int by_host_and_start(const void *left, const void *right)
{
	const struct part *a = left, *b = right;
	const int64_t x = a->zero + a->start, y = b->zero + b->start;

	if (a->machine != b->machine)
		return a->machine->host < b->machine->host ? -1 : 1;
	return COMPARE(x, y);
}

void note_series_gaps(const struct plan *plan, struct catalog *catalog)
{
	g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct part));
	int64_t covered = 0;

	for (guint i = 0; i < plan->inputs->len; i++) {
		const struct input *input = plan->inputs->pdata[i];

		g_array_append_vals(parts, input->parts->data, input->parts->len);
	}
	g_array_sort(parts, by_host_and_start);
	for (guint i = 0; i < parts->len; i++) {
		const struct part *part = &g_array_index(parts, struct part, i);

		if (i == 0 || part[-1].machine != part->machine)
			covered = part->zero + part->start;

		const int64_t gap = part->zero + part->start - covered;

		if (gap > LEAST_GAP_NS)
			unite_loss(
				catalog,
				(struct loss){
					part->machine->host, EMPTY_STRING,
					catalog_intern_string(catalog, "series_gap"),
					catalog_intern_string(
						catalog,
						"between the files of the series went unrecorded: "
						"perfk was not running, or a file is missing"),
					UNIT_SECONDS, (double)gap / NS_PER_SECOND });
		covered = MAX(covered, part->zero + part->end);
	}
}

struct survivors {
	GHashTable *processes; /* their new ids, by host and pid */
	GHashTable *threads;   /* by their process's new id and tid */
};

struct survivors *survivors_create(void)
{
	struct survivors *survivors = g_new(struct survivors, 1);

	survivors->processes = g_hash_table_new(NULL, NULL);
	survivors->threads = g_hash_table_new(NULL, NULL);
	return survivors;
}

void survivors_destroy(struct survivors *survivors)
{
	if (!survivors)
		return;
	g_hash_table_unref(survivors->processes);
	g_hash_table_unref(survivors->threads);
	g_free(survivors);
}

bool can_join_tasks(const struct catalog *catalog)
{
	static const char *const summed[] = { "cpu", "io", "wait", "counters", NULL };

	for (stream_id id = 0; id < catalog_count(catalog, TABLE_STREAMS); id++)
		if (!g_strv_contains(
			    summed,
			    catalog_string(catalog, catalog_stream(catalog, id)->experiment)))
			return false;
	return !flow_is_declared(catalog);
}

static void *key_of(uint32_t parent, int32_t number)
{
	return GSIZE_TO_POINTER((uint64_t)parent << 32 | (uint32_t)number);
}

/* Takes the key's survivor out of the table. NO_ID without one. */
static uint32_t take(GHashTable *table, void *key)
{
	void *id;

	return g_hash_table_steal_extended(table, key, NULL, &id) ? GPOINTER_TO_UINT(id) : NO_ID;
}

/* A pid may have been used again meanwhile; and one that has moved is better kept apart. */
static bool is_same(struct translation *translation, const struct process *process,
		    const struct process *known)
{
	return process->uid == known->uid &&
	       translate_string(translation, process->name) == known->name &&
	       translate_string(translation, process->cgroup) == known->cgroup &&
	       translate_string(translation, process->job) == known->job;
}

static process_id join_process(struct translation *translation, const struct process *process)
{
	const struct host *host = catalog_host(translation->from, process->host);
	const struct placement *placement = &translation->placements[process->host];
	void *key = key_of(placement->host, process->pid);
	process_id id = take(translation->survivors->processes, key);

	if (id != NO_ID && process->start <= host->start &&
	    is_same(translation, process, catalog_process(translation->to, id))) {
		struct process *known = catalog_edit_process(translation->to, id);

		known->start = MIN(known->start, map_time(placement->map, process->start));
		known->end = MAX(known->end, map_time(placement->map, process->end));
	} else {
		id = translate_process(translation, *process);
	}
	if (process->end >= host->end)
		g_hash_table_insert(translation->survivors->processes, key, GUINT_TO_POINTER(id));
	return id;
}

static thread_id join_thread(struct translation *translation, thread_id old)
{
	const struct catalog *from = translation->from;
	const struct thread *thread = catalog_thread(from, old);
	const struct host *host = catalog_host(from, catalog_process(from, thread->process)->host);
	const struct clock_map map = placement_of(translation, old)->map;
	void *key = key_of(translation->ids[TABLE_PROCESSES][thread->process], thread->tid);
	thread_id id = take(translation->survivors->threads, key);

	if (id != NO_ID && thread->start <= host->start) {
		struct thread *known = catalog_edit_thread(translation->to, id);

		known->start = MIN(known->start, map_time(map, thread->start));
		known->end = MAX(known->end, map_time(map, thread->end));
	} else {
		id = translate_thread(translation, old);
	}
	if (thread->end >= host->end)
		g_hash_table_insert(translation->survivors->threads, key, GUINT_TO_POINTER(id));
	return id;
}

void join_tasks(struct translation *translation)
{
	const struct catalog *from = translation->from;

	for (process_id id = 0; id < catalog_count(from, TABLE_PROCESSES); id++)
		translation->ids[TABLE_PROCESSES][id] =
			join_process(translation, catalog_process(from, id));
	for (thread_id id = 0; id < catalog_count(from, TABLE_THREADS); id++)
		translation->ids[TABLE_THREADS][id] = join_thread(translation, id);
}

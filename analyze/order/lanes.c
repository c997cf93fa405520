#include "analyze/order/lanes.h"

#include "analyze/compare.h"
#include "analyze/mpi/streams.h"
#include "store/program_events.h"

/* A process without a rank that has events, none of which has named it yet. */
#define UNNAMED (-2)

static int64_t claimed_rank(const struct catalog *catalog, const struct event *event)
{
	const char *type = catalog_string(catalog, (string_id)event->fields[PROGRAM_TYPE]);

	if (g_str_equal(type, EVENT_SEND))
		return event->fields[PROGRAM_FROM];
	return g_str_equal(type, EVENT_RECEIVE) ? event->fields[PROGRAM_TO] : NO_RANK;
}

static bool read_claims(struct reader *reader, stream_id events, int32_t *ranks, GError **error)
{
	const struct catalog *catalog = reader_catalog(reader);
	const uint32_t count = catalog_count(catalog, TABLE_THREADS);
	g_autofree bool *streams = only_streams(catalog, events, NO_ID);
	g_autofree bool *threads = g_new(bool, count + 1);

	for (thread_id id = 0; id < count; id++)
		threads[id] = process_of_thread(catalog, id)->rank < 0;

	g_autoptr(EventScan) scan = event_scan_open(
		reader, &(struct event_filter){ streams, threads, ALL_TIME, false });
	GError *failure = NULL;

	for (const struct event *event; (event = event_scan_next(scan, &failure));) {
		int32_t *rank = &ranks[catalog_thread(catalog, event->thread)->process];

		if (*rank >= 0)
			continue;

		const int64_t claimed = claimed_rank(catalog, event);

		*rank = claimed >= 0 && claimed <= INT32_MAX ? (int32_t)claimed : UNNAMED;
	}
	return pass_failure(failure, error);
}

static int compare_starts(const void *left, const void *right, void *catalog)
{
	const int64_t a = catalog_process(catalog, *(const process_id *)left)->start;
	const int64_t b = catalog_process(catalog, *(const process_id *)right)->start;

	return (a > b) - (a < b);
}

static void number_the_rest(struct catalog *catalog, int32_t *ranks)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) rest = g_array_new(FALSE, FALSE, sizeof(process_id));
	int64_t next = 0;

	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++) {
		const struct process *process = catalog_process(catalog, id);

		if (ranks[id] == UNNAMED)
			g_array_append_val(rest, id);
		g_hash_table_add(taken, GINT_TO_POINTER(ranks[id]));
		if (process->rank >= 0)
			next = MAX(next, process->job_size);
	}
	g_array_sort_with_data(rest, compare_starts, catalog);
	for (size_t i = 0; i < rest->len; i++) {
		while (g_hash_table_contains(taken, GINT_TO_POINTER(next)))
			next++;
		ranks[g_array_index(rest, process_id, i)] = (int32_t)next++;
	}
}

bool lane_map_init(struct lane_map *map, struct reader *reader, stream_id events, GError **error)
{
	struct catalog *catalog = reader_catalog(reader);
	const uint32_t processes = catalog_count(catalog, TABLE_PROCESSES);
	const uint32_t threads = catalog_count(catalog, TABLE_THREADS);
	g_autofree int32_t *ranks = g_new0(int32_t, processes + 1);
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);

	map->ranks = g_array_new(FALSE, FALSE, sizeof(int32_t));
	map->of_thread = g_new(uint32_t, threads + 1);
	for (process_id id = 0; id < processes; id++)
		ranks[id] = MAX(catalog_process(catalog, id)->rank, NO_RANK);
	if (events != NO_ID && !read_claims(reader, events, ranks, error))
		return false;
	number_the_rest(catalog, ranks);
	for (process_id id = 0; id < processes; id++)
		if (ranks[id] >= 0 && g_hash_table_add(listed, GINT_TO_POINTER(ranks[id])))
			g_array_append_val(map->ranks, ranks[id]);
	g_array_sort(map->ranks, compare_int32);
	for (thread_id id = 0; id < threads; id++)
		map->of_thread[id] = lane_of_rank(map, ranks[catalog_thread(catalog, id)->process]);
	return true;
}

void lane_map_deinit(struct lane_map *map)
{
	g_clear_pointer(&map->ranks, g_array_unref);
	g_clear_pointer(&map->of_thread, g_free);
}

uint32_t lane_of_rank(const struct lane_map *map, int64_t rank)
{
	const int32_t key = (int32_t)rank;
	guint lane;

	if (rank >= 0 && rank < map->ranks->len && g_array_index(map->ranks, int32_t, rank) == rank)
		return (uint32_t)rank;
	return key == rank && g_array_binary_search(map->ranks, &key, compare_int32, &lane) ? lane
											    : NO_ID;
}

#include "analyze/order/gaps.h"

#include "analyze/missing_ranks.h"
#include "analyze/mpi/names.h"
#include "analyze/mpi/streams.h"
#include "store/flow/graph.h"
#include "store/job_facts.h"
#include "store/program_events.h"

static bool has_stream(const struct catalog *catalog, const char *name)
{
	return catalog_find_stream(catalog, name) != NO_ID;
}

unsigned recorded_traffic(struct reader *reader)
{
	const struct catalog *catalog = reader_catalog(reader);

	return (has_stream(catalog, MPI_CALLS_STREAM) ? TRAFFIC_MPI : 0) |
	       (has_stream(catalog, PROGRAM_EVENTS_STREAM) ? TRAFFIC_PROGRAM : 0);
}

/* Reads only until every rank has called MPI_Init, or one communicates without. */
static char *describe_late_start(struct reader *reader, const struct mpi_streams *streams)
{
	const struct catalog *catalog = reader_catalog(reader);
	g_autofree bool *wanted = only_streams(catalog, streams->calls, NO_ID);
	g_autoptr(EventScan) scan =
		event_scan_open(reader, &(struct event_filter){ wanted, NULL, ALL_TIME, true });
	g_autoptr(GHashTable) started = g_hash_table_new(NULL, NULL);
	g_autoptr(GError) failure = NULL;

	while (g_hash_table_size(started) < g_hash_table_size(streams->ranks)) {
		const struct event *event = event_scan_next(scan, &failure);

		if (!event)
			return g_strdup(failure ? failure->message
						: "not every rank was recorded from MPI_Init on");

		const int32_t rank = process_of_thread(catalog, event->thread)->rank;

		if (rank < 0 || g_hash_table_contains(started, GINT_TO_POINTER(rank)))
			continue;

		const enum call_role role =
			meaning_of_call(
				catalog_string(catalog, (string_id)event->fields[CALL_FUNCTION]))
				.role;

		if (role == ROLE_INIT)
			g_hash_table_add(started, GINT_TO_POINTER(rank));
		else if (role != ROLE_OTHER)
			return g_strdup_printf("rank %d was not recorded from MPI_Init on", rank);
	}
	return NULL;
}

static char *describe_mpi_gaps(struct reader *reader)
{
	g_auto(MpiStreams) streams = { 0 };
	g_autoptr(GError) failure = NULL;

	if (!mpi_streams_init(&streams, reader, &failure))
		return g_strdup(failure->message);
	if (flow_is_stored(reader))
		return g_strdup("it holds a flow graph, not a trace; record with --trace in place "
				"of --flow");
	if (!streams.is_trace)
		return g_strdup(
			"MPI's calls were not traced one by one; record with `-e mpi --trace`");
	for (size_t i = 0; i < streams.shed->len; i++) {
		const char *name = g_array_index(streams.shed, struct shed_function, i).name;

		if (meaning_of_call(name).role != ROLE_OTHER)
			return g_strdup_printf("%s was shed, so its later calls are missing; "
					       "record with a higher --budget",
					       name);
	}
	return describe_late_start(reader, &streams);
}

/* The first host's value of this fact that has one of the prefixes, or NULL. */
static const char *find_fact_like(const struct catalog *catalog, const char *name,
				  const char *const *prefixes)
{
	for (host_id host = 0; host < catalog_count(catalog, TABLE_HOSTS); host++) {
		const char *value = catalog_find_fact(catalog, host, name);

		for (size_t i = 0; value && prefixes[i]; i++)
			if (g_str_has_prefix(value, prefixes[i]))
				return value;
	}
	return NULL;
}

static char *describe_attachment(const struct catalog *catalog)
{
	const char *target = find_fact_like(
		catalog, "command",
		(const char *[]){ ATTACHED_TO_PIDS, ATTACHED_TO_CGROUP, ATTACHED_TO_NODE, NULL });

	return target ? g_strdup_printf("perfk attached to %s, so earlier events may be missing",
					target)
		      : NULL;
}

char *describe_early_end(const struct catalog *catalog)
{
	const char *outcome =
		find_fact_like(catalog, "outcome",
			       (const char *[]){ ENDED_BY_SIGNAL, ENDED_BY_AGENT,
						 ENDED_BY_TIME_LIMIT, ENDED_BY_ROTATION, NULL });

	return outcome ? g_strdup_printf("the recording ended before the program: %s", outcome)
		       : NULL;
}

char *describe_traffic_gaps(struct reader *reader, unsigned sources)
{
	const struct catalog *catalog = reader_catalog(reader);
	const unsigned present = recorded_traffic(reader) & sources;
	double missing;

	if (!present)
		return g_strdup_printf("no traffic was recorded; record with %s",
				       sources == TRAFFIC_MPI ? "`-e mpi --trace`"
				       : sources == TRAFFIC_PROGRAM
					       ? "--events"
					       : "`-e mpi --trace` or --events");

	char *gap = describe_traffic_losses(catalog, present);

	if (!gap && present & TRAFFIC_MPI)
		gap = describe_mpi_gaps(reader);
	if (!gap && present & TRAFFIC_PROGRAM)
		gap = describe_attachment(catalog);
	if (!gap && reader_state(reader) != RECORDING_FINISHED)
		gap = g_strdup("the recording is unfinished, so its last events may be missing");
	return gap ?: describe_missing_ranks(catalog, &missing);
}

#include "analyze/check/usage/history.h"

#include "analyze/order/gaps.h"
#include "analyze/traces.h"

struct witness witness_of_event(const struct job_history *job, const struct event *event)
{
	return (struct witness){ process_of_thread(job->catalog, event->thread)->rank,
				 event->thread, event->node, event->time, NO_RANK };
}

char *describe_communicator(const struct job_history *job, int64_t id)
{
	if (id == WORLD_COMMUNICATOR)
		return g_strdup("MPI_COMM_WORLD");
	if (id == SELF_COMMUNICATOR)
		return g_strdup("MPI_COMM_SELF");
	if (communicators_is_inter(job->communicators, id))
		return g_strdup("an intercommunicator");
	return g_strdup_printf("a communicator of %d ranks",
			       communicators_size(job->communicators, id));
}

/* A rank is taken for unrecorded until it makes a call. */
static struct rank_history *edit_history(struct job_history *job, int32_t rank)
{
	struct rank_history *history = g_hash_table_lookup(job->ranks, GINT_TO_POINTER(rank));

	if (!history) {
		history = g_new0(struct rank_history, 1);
		history->finalize.thread = NO_ID;
		history->last_cancel = INT64_MIN;
		g_hash_table_insert(job->ranks, GINT_TO_POINTER(rank), history);
	}
	return history;
}

static void take_call(void *context, const struct event *event)
{
	struct job_history *job = context;
	const string_id function = (string_id)event->fields[CALL_FUNCTION];
	const char *name = catalog_string(job->catalog, function);
	const char *outcome = catalog_string(job->catalog, (string_id)event->fields[CALL_OUTCOME]);
	const enum call_role role = job->meanings[function].role;
	const struct witness call = witness_of_event(job, event);
	struct rank_history *history = edit_history(job, call.rank);

	if (role == ROLE_INIT) {
		history->starts += g_str_has_prefix(name, "MPI_Init");
	} else if (role != ROLE_OTHER) {
		/* Open MPI's MPI_Start is never followed to its end, yet its requests are known. */
		if (*outcome && !g_str_equal(outcome, "unfinished") &&
		    !(g_str_equal(outcome, "unfollowed") && g_str_has_prefix(name, "MPI_Start")))
			history->obscure_roles |= ROLE_BIT(role);
	} else if (g_str_equal(name, "MPI_Finalize")) {
		history->finalize = call;
	} else if (g_str_equal(name, "MPI_Cancel")) {
		history->cancels++;
		history->last_cancel = event->time;
	}
}

static char *gap_or(const struct job_history *job, const char *otherwise)
{
	return g_strdup(job->gap ? job->gap : otherwise);
}

static char *find_uncertainty(const struct job_history *job)
{
	GHashTableIter each;
	void *rank, *history;

	if (!job->streams.is_trace || lacks_mpi_calls(job->catalog) ||
	    reader_state(job->reader) != RECORDING_FINISHED)
		return gap_or(job, "calls are missing, as `perfk report -v info` explains");
	g_hash_table_iter_init(&each, job->ranks);
	while (g_hash_table_iter_next(&each, &rank, &history)) {
		if (GPOINTER_TO_INT(rank) == NO_RANK)
			return g_strdup("a process that calls MPI has no known rank; start it "
					"with mpirun");
		if (((const struct rank_history *)history)->starts > 1)
			return g_strdup(
				"the recording holds several MPI jobs; record each by itself");
	}
	return job->streams.world_size ? NULL : gap_or(job, "no process called MPI");
}

static char *find_unseen_part(const struct job_history *job)
{
	for (int32_t rank = 0; rank < job->streams.world_size; rank++) {
		if (!rank_is_recorded(&job->streams, rank))
			return gap_or(job, "ranks are missing; record all of them");
		if (!history_of(job, rank))
			return g_strdup_printf("rank %d was not recorded from MPI_Init on; start "
					       "the job under `perfk record`",
					       rank);
	}
	for (int32_t rank = 0; rank < job->streams.world_size; rank++)
		if (!has_finalized(history_of(job, rank)))
			return g_strdup_printf(
				"the recording ends before rank %d reaches "
				"MPI_Finalize; record a run that finishes, to its end",
				rank);
	return NULL;
}

struct job_history *job_history_read(struct reader *reader, GError **error)
{
	const struct catalog *catalog = reader_catalog(reader);
	const uint32_t strings = catalog_count(catalog, TABLE_STRINGS);
	g_autoptr(JobHistory) job = g_new(struct job_history, 1);

	*job = (struct job_history){
		reader,
		catalog,
		.meanings = g_new(struct call_meaning, strings),
		.ranks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.gap = describe_traffic_gaps(reader, TRAFFIC_MPI),
	};
	for (string_id id = 0; id < strings; id++)
		job->meanings[id] = meaning_of_call(catalog_string(catalog, id));
	if (!mpi_streams_init(&job->streams, reader, error))
		return NULL;
	job->communicators = communicators_read(reader, error);
	if (!job->communicators ||
	    (job->streams.is_trace &&
	     !scan_in_order(job->reader, job->streams.calls, NO_ID, take_call, job, error)))
		return NULL;
	job->uncertainty = find_uncertainty(job);
	job->unseen_part = find_unseen_part(job);
	return g_steal_pointer(&job);
}

void job_history_destroy(struct job_history *job)
{
	if (!job)
		return;
	mpi_streams_deinit(&job->streams);
	communicators_destroy(job->communicators);
	g_hash_table_unref(job->ranks);
	g_free(job->meanings);
	g_free(job->gap);
	g_free(job->uncertainty);
	g_free(job->unseen_part);
	g_free(job);
}

const struct rank_history *history_of(const struct job_history *job, int32_t rank)
{
	const struct rank_history *history = g_hash_table_lookup(job->ranks, GINT_TO_POINTER(rank));

	return history && history->starts ? history : NULL;
}

const struct shed_function *first_shed(const struct job_history *job, unsigned roles)
{
	for (guint i = 0; i < job->streams.shed->len; i++) {
		const struct shed_function *shed =
			&g_array_index(job->streams.shed, struct shed_function, i);

		if (ROLE_BIT(meaning_of_call(shed->name).role) & roles)
			return shed;
	}
	return NULL;
}

void doubt_for_shedding(struct checked_rule *rule, const struct shed_function *shed)
{
	rule_doubt(rule,
		   "the probes of %s were shed to stay within the budget; record with --budget off",
		   shed->name);
}

/* Requests that are still open when their rank calls MPI_Finalize. */
#include "analyze/check/usage/history.h"
#include "analyze/traces.h"

struct request {
	int64_t id; /* the key */
	enum mpi_step step;
	struct witness start;
	int64_t communicator, peer, tag;
};

struct rank_requests {
	GHashTable *open;
	uint64_t most_open, cancelled;
};

struct request_check {
	const struct job_history *job;
	struct checked_rule *rule;
	GTree *ranks;
};

static void rank_requests_destroy(void *requests)
{
	g_hash_table_unref(((struct rank_requests *)requests)->open);
	g_free(requests);
}

static int compare_keys(const void *a, const void *b, void *unused)
{
	return (a > b) - (a < b);
}

static void take_step(void *context, const struct event *event)
{
	const struct request_check *check = context;
	const int64_t *fields = event->fields, step = fields[MESSAGE_STEP];

	if (!fields[MESSAGE_REQUEST])
		return;

	const struct witness call = witness_of_event(check->job, event);
	struct rank_requests *requests = g_tree_lookup(check->ranks, GINT_TO_POINTER(call.rank));

	if (!requests) {
		requests = g_new0(struct rank_requests, 1);
		requests->open = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
		g_tree_insert(check->ranks, GINT_TO_POINTER(call.rank), requests);
	}
	if (step != STEP_SEND && step != STEP_RECEIVE && step != STEP_COLLECTIVE) {
		requests->cancelled += step == STEP_CANCELLED;
		g_hash_table_remove(requests->open, &fields[MESSAGE_REQUEST]);
		return;
	}

	const struct request request = { fields[MESSAGE_REQUEST],
					 step,
					 call,
					 fields[MESSAGE_COMMUNICATOR],
					 fields[MESSAGE_PEER],
					 fields[MESSAGE_TAG] };

	check->rule->cases++;
	g_hash_table_add(requests->open, g_memdup2(&request, sizeof(request)));
	requests->most_open = MAX(requests->most_open, g_hash_table_size(requests->open));
}

static char *describe_request(const struct request *request, int32_t peer)
{
	GString *text = g_string_new(request->step == STEP_SEND ? "a send to " : "a receive from ");

	if (peer == NO_RANK)
		g_string_append(text, request->peer == MPI_NONE ? "any rank" : "an unknown rank");
	else
		g_string_append_printf(text, "rank %d", peer);
	if (request->tag != MPI_NONE)
		g_string_append_printf(text, " with tag %" G_GINT64_FORMAT, request->tag);
	if (request->step == STEP_COLLECTIVE)
		g_string_assign(text, "a collective");
	return g_string_free(text, FALSE);
}

static void report_request(const struct request_check *check, const struct request *request,
			   const struct rank_history *history)
{
	const struct job_history *job = check->job;
	struct witness start = request->start;

	if (request->step != STEP_COLLECTIVE)
		start.peer = communicators_world_rank(job->communicators, request->communicator,
						      request->peer, start.rank);

	g_autofree char *what = describe_request(request, start.peer);
	struct violation *violation = rule_violate(
		check->rule,
		"Rank %d starts %s, and calls MPI_Finalize without having completed or freed it.",
		start.rank, what);

	start.role = WITNESS_MENTIONS;
	violation_add_witness(violation, start, "starts %s", what);
	violation_blame_last(violation);
	violation_add_witness(violation, history->finalize, "calls MPI_Finalize");
}

static int compare_requests(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

/* Why the open requests may have ended unseen, or NULL. */
static const char *find_excuse(const struct rank_requests *requests,
			       const struct rank_history *history, const GList *open)
{
	const uint64_t count = g_hash_table_size(requests->open);
	const struct request *latest = g_list_last((GList *)open)->data;

	if (history->obscure_roles & ROLE_BIT(ROLE_COMPLETION))
		return "a call that completes requests failed, and may have completed some";
	if (count + MAX_SAME_HANDLE <= requests->most_open)
		return "too many requests were open at once to follow them all";
	if (latest->start.time <= history->last_cancel &&
	    count + requests->cancelled <= history->cancels)
		return "open requests may be those that MPI_Cancel was called on; wait for or free "
		       "each cancelled request";
	return NULL;
}

static gboolean judge_rank(void *rank, void *value, void *context)
{
	const struct request_check *check = context;
	const struct rank_requests *requests = value;
	const struct rank_history *history = history_of(check->job, GPOINTER_TO_INT(rank));

	if (!has_finalized(history) || !g_hash_table_size(requests->open))
		return FALSE;

	g_autoptr(GList) open =
		g_list_sort(g_hash_table_get_keys(requests->open), compare_requests);
	const char *excuse = find_excuse(requests, history, open);

	if (excuse)
		rule_doubt(check->rule, "on rank %d, %s", GPOINTER_TO_INT(rank), excuse);
	for (const GList *link = open; link && !excuse; link = link->next)
		report_request(check, link->data, history);
	return FALSE;
}

bool check_open_requests(const struct job_history *job, struct checked_rule *rule, GError **error)
{
	/* Once anything is shed, the recorder forgets requests whose handle is used again. */
	const struct shed_function *shed = first_shed(job, ALL_ROLES);

	if (shed) {
		doubt_for_shedding(rule, shed);
		return true;
	}

	g_autoptr(GTree) ranks = g_tree_new_full(compare_keys, NULL, NULL, rank_requests_destroy);
	struct request_check check = { job, rule, ranks };

	if (!scan_in_order(job->reader, job->streams.messages, NO_ID, take_step, &check, error))
		return false;
	g_tree_foreach(ranks, judge_rank, &check);
	return true;
}

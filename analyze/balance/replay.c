/*
 * A call's ideal entry follows from that of the thread's previous call, from the entries that this
 * one waited for, and from the work between them. All those began earlier, so calls are settled in
 * their true order; but only after a delay, in which the matcher can tell who waited for whom.
 */
#include "analyze/balance/replay.h"

#include "analyze/mpi/matching.h"
#include "base/clock.h"
#include "store/id_index.h"

#define LEAST_DELAY 32768
#define DELAY_PER_THREAD 64
/* From this size on, a send waits for its receive to be posted. */
#define RENDEZVOUS_BYTES 32768

/* A meeting is a counted int64_t: the latest ideal entry of the calls that others wait for. */
struct call {
	thread_id thread;
	bool settled;
	int64_t enter, leave, ideal;
	GSList *arrives_at, *waits_for; /* meetings */
};

struct replay {
	const struct model *model;
	struct replay_outcome *outcome;
	GQueue delayed;
	size_t delay;
	struct call **latest; /* by thread: the one that was settled last */
	GHashTable *known;    /* the calls in those two */
};

static guint hash_call(const void *pointer)
{
	const struct call *call = pointer;

	return (guint)hash_mix(id_pair(call->thread, 0) ^ (uint64_t)call->enter);
}

static gboolean same_call(const void *left, const void *right)
{
	const struct call *a = left, *b = right;

	return a->thread == b->thread && a->enter == b->enter;
}

static struct call *find_call(const struct replay *replay, const struct traced_call *call)
{
	return g_hash_table_lookup(replay->known,
				   &(struct call){ call->thread, .enter = call->enter });
}

/* The ideal time at which a thread reaches `time`, which is not before its latest call. */
static int64_t move_on(struct replay *replay, thread_id thread, int64_t time)
{
	g_autofree struct call *last = g_steal_pointer(&replay->latest[thread]);

	if (!last)
		return model_time_within(replay->model, thread,
					 catalog_thread(replay->model->catalog, thread)->start,
					 time);

	int64_t ideal = last->ideal;

	for (const GSList *meeting = last->waits_for; meeting; meeting = meeting->next)
		ideal = MAX(ideal, *(int64_t *)meeting->data);
	g_slist_free_full(last->waits_for, g_rc_box_release);
	if (g_hash_table_lookup(replay->known, last) == last)
		g_hash_table_remove(replay->known, last);
	return time_after(ideal, model_time_within(replay->model, thread, last->leave, time));
}

static void settle_oldest(struct replay *replay)
{
	struct call *call = g_queue_pop_head(&replay->delayed);

	call->ideal = move_on(replay, call->thread, call->enter);
	call->settled = true;
	for (GSList *meeting = call->arrives_at; meeting; meeting = meeting->next)
		*(int64_t *)meeting->data = MAX(*(int64_t *)meeting->data, call->ideal);
	g_slist_free_full(g_steal_pointer(&call->arrives_at), g_rc_box_release);
	replay->latest[call->thread] = call;
}

static void take_call(void *context, const struct traced_call *traced)
{
	struct replay *replay = context;
	struct call *call = g_new(struct call, 1);

	*call = (struct call){ traced->thread, false, traced->enter, traced->leave };
	g_hash_table_add(replay->known, call);
	g_queue_push_tail(&replay->delayed, call);
	if (replay->delayed.length > replay->delay)
		settle_oldest(replay);
}

static bool arrive(struct replay *replay, const struct traced_call *traced, int64_t *meeting)
{
	struct call *call = find_call(replay, traced);

	if (call && call->settled)
		*meeting = MAX(*meeting, call->ideal);
	else if (call)
		call->arrives_at = g_slist_prepend(call->arrives_at, g_rc_box_acquire(meeting));
	return call;
}

static bool await(struct replay *replay, const struct traced_call *traced, int64_t *meeting)
{
	struct call *call = find_call(replay, traced);

	if (call)
		call->waits_for = g_slist_prepend(call->waits_for, g_rc_box_acquire(meeting));
	return call;
}

static bool link_calls(struct replay *replay, const struct traced_call *first,
		       const struct traced_call *then)
{
	int64_t *meeting = g_rc_box_new0(int64_t);
	const bool linked = arrive(replay, first, meeting) && await(replay, then, meeting);

	g_rc_box_release(meeting);
	return linked;
}

static void take_message(void *context, const struct matched_message *message)
{
	struct replay *replay = context;
	const struct participant *send = &message->send, *receive = &message->receive;

	replay->outcome->links++;
	replay->outcome->missed_links += !link_calls(replay, &send->start, &receive->end);
	if (((send->flags & MESSAGE_SYNCHRONOUS) || message->bytes >= RENDEZVOUS_BYTES) &&
	    receive->start.enter <= send->end.leave)
		link_calls(replay, &receive->start, &send->end);
}

static void take_unmatched(void *context, const struct matched_message *message)
{
	struct replay *replay = context;

	replay->outcome->links++;
	replay->outcome->missed_links++;
}

static void take_collective(void *context, const struct collective_instance *instance)
{
	struct replay *replay = context;
	int64_t *meeting = g_rc_box_new0(int64_t);
	int64_t last_entry = INT64_MIN;
	bool linked = instance->whole;

	for (uint32_t i = 0; i < instance->member_count; i++) {
		const struct participant *member = &instance->members[i];

		if (instance->kind == COLLECTIVE_ONE_TO_ALL && member->rank != instance->root)
			continue;
		linked &= arrive(replay, &member->start, meeting);
		last_entry = MAX(last_entry, member->start.enter);
	}
	for (uint32_t i = 0; i < instance->member_count; i++) {
		const struct participant *member = &instance->members[i];

		/* Whoever left before the last one came did not need it. */
		if (member->end.leave >= last_entry &&
		    (instance->kind != COLLECTIVE_ALL_TO_ONE || member->rank == instance->root))
			linked &= await(replay, &member->end, meeting);
	}
	g_rc_box_release(meeting);
	replay->outcome->links += instance->member_count;
	replay->outcome->missed_links += linked ? 0 : instance->member_count;
}

static void finish(struct replay *replay)
{
	const struct catalog *catalog = replay->model->catalog;
	int64_t end = 0;

	while (replay->delayed.length)
		settle_oldest(replay);
	for (thread_id id = 0; id < catalog_count(catalog, TABLE_THREADS); id++) {
		const int64_t own = replay->latest[id]
					    ? move_on(replay, id, catalog_thread(catalog, id)->end)
					    : 0;

		end = MAX(end, own);
	}
	replay->outcome->seconds = (double)end / NS_PER_SECOND;
}

bool replay_ideally(const struct model *model, struct replay_outcome *outcome, GError **error)
{
	const size_t threads = catalog_count(model->catalog, TABLE_THREADS);
	g_autofree struct call **latest = g_new0(struct call *, threads + 1);
	g_autoptr(GHashTable) known = g_hash_table_new(hash_call, same_call);
	struct replay replay = { model,	       outcome,
				 G_QUEUE_INIT, LEAST_DELAY + DELAY_PER_THREAD * threads,
				 latest,       known };
	g_autoptr(Matcher) matcher =
		matcher_create(model->reader, ALIGNED_CLOCKS,
			       (struct match_handlers){ take_call, take_message, take_unmatched,
							take_collective, &replay },
			       error);

	*outcome = (struct replay_outcome){ 0 };
	if (!matcher)
		return false;

	const bool succeeded = matcher_run(matcher, error);

	outcome->links += matcher_counts(matcher)->unmatched_collective_calls;
	outcome->missed_links += matcher_counts(matcher)->unmatched_collective_calls;
	outcome->saw_all = matcher_saw_all(matcher);
	finish(&replay);
	return succeeded;
}

#include "analyze/check/hangs.h"
#include "base/text.h"

/* A call that is younger than this may be about to return. Inferences get twice as long. */
#define QUIET_NS INT64_C(250000000)
/* A matched message that is larger may still be on its way after that time. */
#define SMALL_MESSAGE_BYTES (1 << 20)

/* Calls that wait for other ranks, although the recording does not tell for which. */
static const char *const other_collectives[] = {
	"MPI_Comm_dup*",  "MPI_Comm_split*", "MPI_Comm_create",	  "MPI_Comm_create_group",
	"MPI_*_create",	  "MPI_Cart_sub",    "MPI_Intercomm_*",	  "MPI_Dist_graph_create*",
	"MPI_Neighbor_*", "MPI_Win_fence",   "MPI_Win_allocate*", "MPI_Win_free",
	"MPI_Win_wait",	  "MPI_File_open",   "MPI_File_close",	  "MPI_File_*_all",
};

static void destroy_group(void *group)
{
	g_array_unref(((struct group *)group)->ranks);
	g_free(group);
}

/* Takes the name over. Sets `fresh` for a group that is yet to be filled. */
static struct group *group_named(struct ending *ending, char *name, bool *fresh)
{
	struct group *group = g_hash_table_lookup(ending->groups, name);

	*fresh = !group;
	if (!group) {
		group = g_new0(struct group, 1);
		group->ranks = g_array_new(FALSE, FALSE, sizeof(int32_t));
	}
	if (*fresh)
		g_hash_table_insert(ending->groups, name, group);
	else
		g_free(name);
	return group;
}

static const struct group *single_rank(struct ending *ending, int32_t rank)
{
	bool fresh;
	struct group *group = group_named(ending, g_strdup_printf("%d", rank), &fresh);

	if (fresh)
		g_array_append_val(group->ranks, rank);
	return group;
}

/* The possible peers on a communicator; the whole world where those are not known. */
static const struct group *peers_on(struct ending *ending, int64_t communicator, int32_t viewer,
				    bool *known)
{
	const int32_t count = communicators_peer_count(ending->communicators, communicator);
	bool fresh;
	struct group *group =
		group_named(ending,
			    g_strdup_printf("on %" G_GINT64_FORMAT " %d", communicator,
					    communicator == SELF_COMMUNICATOR ? viewer : 0),
			    &fresh);

	for (int32_t i = 0; fresh && i < MIN(count, ending->rank_count); i++) {
		const int32_t rank =
			communicators_world_rank(ending->communicators, communicator, i, viewer);

		if (rank >= 0 && rank < ending->rank_count)
			g_array_append_val(group->ranks, rank);
	}
	*known = count > 0 && group->ranks->len == (guint)count;
	if (*known)
		return group;
	group = group_named(ending, g_strdup("world"), &fresh);
	for (int32_t rank = 0; fresh && rank < ending->rank_count; rank++)
		g_array_append_val(group->ranks, rank);
	return group;
}

static void add_need(struct actor *actor, struct need need)
{
	g_array_append_val(actor->needs, need);
}

static void need_somebody(struct ending *ending, struct actor *actor)
{
	bool known;

	add_need(actor, (struct need){ NEED_UNREAD, peers_on(ending, MPI_NONE, actor->rank, &known),
				       actor->arguments });
}

static bool is_sending(const struct actor *actor)
{
	return meaning_of_call(actor->function).role == ROLE_SEND;
}

/* Without a trace, a partner shows only by being in a call that may serve this one. */
static bool meets_partner(const struct ending *ending, const struct transfer *transfer)
{
	const GPtrArray *actors = transfer->peer >= 0 ? ending->ranks[transfer->peer].actors : NULL;

	for (guint i = 0; actors && i < actors->len; i++) {
		const struct actor *other = actors->pdata[i];
		const struct transfer *its = &other->arguments;

		if (other->function &&
		    meaning_of_call(other->function).role ==
			    (transfer->step == STEP_SEND ? ROLE_RECEIVE : ROLE_SEND) &&
		    (its->peer == transfer->rank || its->peer == ANY) &&
		    (its->tag == transfer->tag || its->tag == ANY || transfer->tag == ANY))
			return true;
	}
	return false;
}

/* A send is never certain to hold its call up, since MPI may have buffered it. */
static void need_transfer(struct ending *ending, struct actor *actor, struct transfer transfer)
{
	struct need need = { NEED_PEER, .transfer = transfer };
	bool known;

	if (transfer.step == STEP_COLLECTIVE || transfer.peer == UNREAD_PEER ||
	    (transfer.peer == ANY && transfer.step == STEP_SEND) ||
	    (ending->exact && !is_accounted_for(ending, transfer.communicator))) {
		need_somebody(ending, actor);
		return;
	}
	need.matched = ending->exact ? may_be_matched(ending, &transfer)
				     : meets_partner(ending, &transfer);
	need.certain = !need.matched && transfer.step == STEP_RECEIVE;
	if (need.matched && (!ending->exact || transfer.bytes > SMALL_MESSAGE_BYTES)) {
		need.kind = NEED_TIME;
	} else if (transfer.peer == ANY) {
		need.kind = NEED_ANY_SOURCE;
		need.group = peers_on(ending, transfer.communicator, actor->rank, &known);
	} else {
		need.group = single_rank(ending, transfer.peer);
	}
	add_need(actor, need);
}

/* The thread of a rank that is in a blocking collective call on the communicator; or NULL. */
static const struct actor *in_collective(const struct ending *ending, int32_t rank,
					 int64_t communicator)
{
	const GPtrArray *actors = ending->ranks[rank].actors;

	for (guint i = 0; actors && i < actors->len; i++) {
		const struct actor *actor = actors->pdata[i];

		if (actor->function && actor->arguments.communicator == communicator &&
		    meaning_of_call(actor->function).role == ROLE_COLLECTIVE)
			return actor;
	}
	return NULL;
}

/* `place` is the call's number on its communicator, or 0 where the calls were not counted. */
static bool has_come(const struct ending *ending, int32_t rank, const struct actor *waiter,
		     int64_t place)
{
	const GPtrArray *actors = ending->ranks[rank].actors;
	const int64_t communicator = waiter->arguments.communicator;

	if (place) {
		const int64_t begun = collectives_begun(ending, communicator, rank);
		const struct actor *other = in_collective(ending, rank, communicator);

		return begun > place ||
		       (begun == place &&
			(!other || g_str_equal(other->function, waiter->function)));
	}
	for (guint i = 0; actors && i < actors->len; i++)
		if (!g_strcmp0(((const struct actor *)actors->pdata[i])->function,
			       waiter->function))
			return true;
	return false;
}

static void need_members(struct ending *ending, struct actor *actor, struct call_meaning meaning)
{
	const int64_t communicator = actor->arguments.communicator;
	bool known, fresh;
	const struct group *members = peers_on(ending, communicator, actor->rank, &known);
	const bool plain = known && meaning.role == ROLE_COLLECTIVE &&
			   !communicators_is_inter(ending->communicators, communicator);
	const int64_t place = plain && ending->from_start
				      ? collectives_begun(ending, communicator, actor->rank)
				      : 0;
	struct group *absent =
		group_named(ending,
			    g_strdup_printf("%s %p %" G_GINT64_FORMAT, actor->function,
					    (const void *)members, place),
			    &fresh);

	for (guint i = 0; fresh && i < members->ranks->len; i++)
		if (!has_come(ending, g_array_index(members->ranks, int32_t, i), actor, place))
			g_array_append_val(absent->ranks,
					   g_array_index(members->ranks, int32_t, i));
	if (!absent->ranks->len)
		add_need(actor, (struct need){ NEED_TIME });
	else if (plain && (place || meaning.synchronizes))
		add_need(actor, (struct need){ NEED_MEMBERS, absent, actor->arguments,
					       .certain = meaning.synchronizes });
	else
		need_somebody(ending, actor);
}

static void need_requests(struct ending *ending, struct actor *actor)
{
	actor->needs_one = g_str_equal(actor->function, "MPI_Waitany") ||
			   g_str_equal(actor->function, "MPI_Waitsome");
	if (!ending->exact || !actor->requests) {
		need_somebody(ending, actor);
		return;
	}
	for (guint i = 0; i < actor->requests->len; i++) {
		const struct transfer *transfer = pending_request(
			ending, actor->thread, g_array_index(actor->requests, int64_t, i));

		if (transfer)
			need_transfer(ending, actor, *transfer);
		else
			add_need(actor, (struct need){ NEED_TIME });
	}
}

static void need_messages(struct ending *ending, struct actor *actor, bool exchanges)
{
	struct transfer transfer = actor->arguments;
	const struct transfer *steps[] = { &actor->awaited, &actor->sent };

	for (size_t i = 0; ending->exact && i < G_N_ELEMENTS(steps); i++)
		if (steps[i]->step != NO_MESSAGE && steps[i]->time == actor->since)
			need_transfer(ending, actor, *steps[i]);
	if (actor->needs->len)
		return;
	transfer.step = is_sending(actor) ? STEP_SEND : STEP_RECEIVE;
	transfer.place = 1;
	if (exchanges)
		need_somebody(ending, actor);
	else
		need_transfer(ending, actor, transfer);
}

static bool is_other_collective(const char *function)
{
	for (size_t i = 0; i < G_N_ELEMENTS(other_collectives); i++)
		if (text_matches(other_collectives[i], function))
			return true;
	return false;
}

static void list_needs(struct ending *ending, struct actor *actor)
{
	const char *function = actor->function;
	const struct call_meaning meaning = meaning_of_call(function);
	const bool exchanges = g_str_has_prefix(function, "MPI_Sendrecv");
	const bool blocks = !g_str_has_prefix(function, "MPI_I") && !strstr(function, "_init");

	actor->needs = g_array_new(FALSE, FALSE, sizeof(struct need));
	if (g_str_has_prefix(function, "MPI_Wait"))
		need_requests(ending, actor);
	else if (meaning.role == ROLE_COLLECTIVE || is_other_collective(function))
		need_members(ending, actor, meaning);
	else if (exchanges || g_str_equal(function, "MPI_Probe") ||
		 (blocks && (meaning.role == ROLE_SEND || meaning.role == ROLE_RECEIVE)))
		need_messages(ending, actor, exchanges);
	else
		g_clear_pointer(&actor->needs, g_array_unref);
}

bool need_is_hopeless(const struct need *need)
{
	if (need->kind == NEED_TIME)
		return false;
	return need->kind == NEED_MEMBERS && need->certain ? need->group->some_stuck
							   : need->group->all_stuck;
}

/* Since the call has not returned, one of its needs is unmet, even if none is certain to be. */
static bool is_hopeless(const struct actor *actor)
{
	bool all = true, unmatched = false;

	for (guint i = 0; i < actor->needs->len; i++) {
		const struct need *need = &g_array_index(actor->needs, struct need, i);
		const bool hopeless = need_is_hopeless(need);

		if (actor->needs_one && need->matched)
			return false;
		if (hopeless && need->certain && !actor->needs_one)
			return true;
		all &= hopeless;
		unmatched |= !need->matched;
	}
	return all && unmatched;
}

static void judge_group(void *name, void *pointer, void *context)
{
	const struct ending *ending = context;
	struct group *group = pointer;

	group->all_stuck = true;
	group->some_stuck = false;
	for (guint i = 0; i < group->ranks->len; i++) {
		const bool stuck = ending->ranks[g_array_index(group->ranks, int32_t, i)].stuck;

		group->all_stuck &= stuck;
		group->some_stuck |= stuck;
	}
}

/* Frees the ranks that a free one can release. False once there is none. */
static bool release(struct ending *ending)
{
	bool changed = false;

	g_hash_table_foreach(ending->groups, judge_group, ending);
	for (struct rank_end *rank = ending->ranks; rank < ending->ranks + ending->rank_count;
	     rank++) {
		for (guint i = 0; rank->stuck && !rank->gone && i < rank->actors->len; i++) {
			const struct actor *actor = rank->actors->pdata[i];

			rank->stuck = !actor->stuck || is_hopeless(actor);
			changed |= !rank->stuck;
		}
	}
	return changed;
}

/* The last time at which all the open calls were known to be open. */
static int64_t find_horizon(const struct ending *ending)
{
	int64_t horizon = INT64_MAX;

	for (thread_id id = 0; id < catalog_count(ending->catalog, TABLE_THREADS); id++)
		if (ending->actors[id].function)
			horizon = MIN(horizon, ending->actors[id].until);
	return horizon;
}

/* Assumes the worst of a rank whose threads have all waited, or been dead, for a while. */
static void suspect(struct ending *ending, struct rank_end *rank, int64_t horizon)
{
	const int64_t quiet = ending->exact ? QUIET_NS : 2 * QUIET_NS;
	bool waits = false, acts = false;

	for (guint i = 0; i < rank->actors->len; i++) {
		struct actor *actor = rank->actors->pdata[i];
		const struct process *process = process_of_thread(ending->catalog, actor->thread);
		const int64_t end = catalog_thread(ending->catalog, actor->thread)->end;

		if (actor->function)
			list_needs(ending, actor);
		actor->stuck = actor->needs && time_after(actor->since, quiet) <= horizon;
		waits |= actor->stuck;
		acts |= actor->function
				? !actor->stuck
				: time_after(end, quiet) >
					  MIN(horizon,
					      catalog_host(ending->catalog, process->host)->end);
	}
	rank->gone = rank->finalizes || (!waits && !acts);
	rank->stuck = rank->gone || !acts;
}

void find_stuck(struct ending *ending)
{
	const int64_t horizon = find_horizon(ending);

	ending->groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_group);
	for (int32_t rank = 0; rank < ending->rank_count; rank++)
		if (ending->ranks[rank].actors)
			suspect(ending, &ending->ranks[rank], horizon);
	while (release(ending))
		continue;
}

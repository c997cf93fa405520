/* The n-th collective call on a communicator must be the same on all its ranks, root included. */
#include "analyze/check/usage/history.h"
#include "analyze/format.h"
#include "analyze/traces.h"

#define COLLECTIVE_ROLES (ROLE_BIT(ROLE_COLLECTIVE) | ROLE_BIT(ROLE_NONBLOCKING_COLLECTIVE))

struct member {
	struct witness call;
	const char *function; /* interned */
	int64_t communicator, root;
};

struct sequence {
	int64_t identity;    /* the key */
	GHashTable *numbers; /* by rank: that of its next call. Only ranks seen from their start. */
	GHashTable *open;    /* arrays of struct member, by number */
	GArray *agreed;	     /* the last on which all did */
	size_t judged;
	bool broken; /* nothing tells which later calls belong together */
};

struct collective_check {
	const struct job_history *job;
	struct checked_rule *order, *roots;
	const char **names; /* by string: interned, "" for no collective, NULL if not looked at */
	GHashTable *sequences;
	GPtrArray *ordered; /* owns them */
	int64_t until;
};

static void sequence_destroy(void *pointer)
{
	struct sequence *sequence = pointer;

	g_hash_table_unref(sequence->numbers);
	g_hash_table_unref(sequence->open);
	g_clear_pointer(&sequence->agreed, g_array_unref);
	g_free(sequence);
}

/* MPI_Bcast_c is the same operation as MPI_Bcast. Persistent ones may start in any order. */
static const char *collective_name(const char *function, enum call_role role)
{
	const bool is_neighbourly = (g_str_has_prefix(function, "MPI_Neighbor_") ||
				     g_str_has_prefix(function, "MPI_Ineighbor_")) &&
				    !strstr(function, "_init");
	g_autofree char *name =
		g_strndup(function, strlen(function) - (g_str_has_suffix(function, "_c") ? 2 : 0));

	return is_neighbourly || ROLE_BIT(role) & COLLECTIVE_ROLES ? g_intern_string(name) : "";
}

static void doubt_both(const struct collective_check *check, const char *why)
{
	rule_doubt(check->order, "%s", why);
	rule_doubt(check->roots, "%s", why);
}

static bool list_members(const struct job_history *job, const struct member *call,
			 GHashTable *numbers)
{
	struct communicators *all = job->communicators;
	const int64_t id = call->communicator;
	const int32_t own = communicators_size(all, id);
	const int32_t others =
		communicators_is_inter(all, id) ? communicators_peer_count(all, id) : 0;

	if (own <= 0 || others < 0 || id & LOCAL_COMMUNICATOR_BIT)
		return false;
	for (int64_t i = 0; i < (int64_t)own + others; i++) {
		const int32_t rank =
			i < own ? communicators_member(all, id, i, call->call.rank)
				: communicators_world_rank(all, id, i - own, call->call.rank);

		if (rank == NO_RANK)
			return false;
		if (history_of(job, rank))
			g_hash_table_insert(numbers, GINT_TO_POINTER(rank), NULL);
	}
	return true;
}

static struct sequence *sequence_of(const struct collective_check *check, const struct member *call)
{
	const int64_t identity =
		communicators_identity(check->job->communicators, call->communicator);
	struct sequence *sequence = g_hash_table_lookup(check->sequences, &identity);

	if (sequence)
		return sequence;
	sequence = g_new(struct sequence, 1);
	*sequence = (struct sequence){ identity, g_hash_table_new(NULL, NULL),
				       g_hash_table_new_full(NULL, NULL, NULL,
							     (GDestroyNotify)g_array_unref) };
	g_hash_table_add(check->sequences, sequence);
	g_ptr_array_add(check->ordered, sequence);
	sequence->broken = !list_members(check->job, call, sequence->numbers);
	if (sequence->broken)
		doubt_both(check, "collectives ran on a communicator whose members are not known");
	return sequence;
}

static const struct member *member_at(const GArray *members, guint index)
{
	return &g_array_index(members, struct member, index);
}

typedef bool conflict(const struct member *a, const struct member *b);

static bool functions_differ(const struct member *a, const struct member *b)
{
	return a->function != b->function;
}

/* The two sides of an intercommunicator name the root in different ways. */
static bool roots_differ(const struct member *a, const struct member *b)
{
	return a->communicator == b->communicator && a->root >= 0 && b->root >= 0 &&
	       a->root != b->root;
}

static const struct member *find_conflict(const GArray *members, const struct member *with,
					  conflict *differ)
{
	for (guint i = 0; i < members->len; i++)
		if (differ(with, member_at(members, i)))
			return member_at(members, i);
	return NULL;
}

/* A member of the majority, by Boyer and Moore's vote, that is in a conflict; or else `first`. */
static const struct member *find_usual(const GArray *members, const struct member *first,
				       conflict *differ)
{
	const struct member *usual = first;
	guint lead = 0;

	for (guint i = 0; i < members->len; i++) {
		if (!lead)
			usual = member_at(members, i);
		lead = differ(usual, member_at(members, i)) ? lead - 1 : lead + 1;
	}
	return find_conflict(members, usual, differ) ? usual : first;
}

/* "rank 0 calls", or "ranks 0,2-3 call". */
static char *name_callers(const GArray *members, const struct member *like, conflict *differ)
{
	g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < members->len; i++)
		if (!differ(like, member_at(members, i)))
			g_hash_table_add(ranks, GINT_TO_POINTER(member_at(members, i)->call.rank));

	g_autofree char *list = format_rank_set(ranks);

	return g_strdup_printf(g_hash_table_size(ranks) > 1 ? "ranks %s call" : "rank %s calls",
			       list);
}

static void add_call(struct violation *violation, const struct member *member)
{
	if (member->root < 0)
		violation_add_witness(violation, member->call, "calls %s", member->function);
	else
		violation_add_witness(violation, member->call,
				      "calls %s with root %" G_GINT64_FORMAT, member->function,
				      member->root);
}

static void add_last_agreed(struct violation *violation, const struct sequence *sequence,
			    int32_t rank)
{
	for (guint i = 0; sequence->agreed && i < sequence->agreed->len; i++) {
		const struct member *member = member_at(sequence->agreed, i);

		if (member->call.rank == rank)
			violation_add_witness(violation, member->call, "calls %s, as all ranks do",
					      member->function);
	}
}

/* After a collective that failed, a rank's count may be off. */
static bool is_excused(const struct collective_check *check, int32_t rank)
{
	if (!(history_of(check->job, rank)->obscure_roles & COLLECTIVE_ROLES))
		return false;
	doubt_both(check, "a collective call failed, which leaves the order of the others open");
	return true;
}

static void report_conflict(const struct collective_check *check, const struct sequence *sequence,
			    const GArray *members, conflict *differ, const struct member *first)
{
	const struct member *usual = find_usual(members, first, differ);
	const struct member *odd = find_conflict(members, usual, differ);

	if (is_excused(check, usual->call.rank) || is_excused(check, odd->call.rank))
		return;

	g_autofree char *where = describe_communicator(check->job, odd->communicator);
	g_autofree char *many = name_callers(members, usual, differ);
	g_autofree char *few = name_callers(members, odd, differ);
	struct violation *violation =
		differ == functions_differ
			? rule_violate(check->order,
				       "As collective number %zu on %s, %s %s, but %s %s.",
				       sequence->judged, where, many, usual->function, few,
				       odd->function)
			: rule_violate(check->roots,
				       "On %s, %s %s with root %" G_GINT64_FORMAT
				       ", but %s it with root %" G_GINT64_FORMAT ".",
				       where, many, usual->function, usual->root, few, odd->root);

	add_last_agreed(violation, sequence, odd->call.rank);
	add_call(violation, usual);
	add_call(violation, odd);
}

/* Looks for a rank that has finished without making this call. */
static void report_absence(const struct collective_check *check, struct sequence *sequence,
			   const GArray *members)
{
	g_autoptr(GHashTable) absent = g_hash_table_new(NULL, NULL);
	int32_t lowest = INT32_MAX;
	GHashTableIter each;
	void *key, *number;

	g_hash_table_iter_init(&each, sequence->numbers);
	while (g_hash_table_iter_next(&each, &key, &number)) {
		const struct rank_history *history = history_of(check->job, GPOINTER_TO_INT(key));

		if (GPOINTER_TO_SIZE(number) < sequence->judged && has_finalized(history) &&
		    history->finalize.time < check->until &&
		    !is_excused(check, GPOINTER_TO_INT(key))) {
			g_hash_table_add(absent, key);
			lowest = MIN(lowest, GPOINTER_TO_INT(key));
		}
	}
	if (!g_hash_table_size(absent))
		return;

	const struct member *first = member_at(members, 0);
	g_autofree char *where = describe_communicator(check->job, first->communicator);
	g_autofree char *callers = name_callers(members, first, functions_differ);
	g_autofree char *others = format_rank_set(absent);
	const bool several = g_hash_table_size(absent) > 1;
	struct violation *violation = rule_violate(
		check->order,
		"As collective number %zu on %s, %s %s, but %s %s %s MPI_Finalize without it.",
		sequence->judged, where, callers, first->function, several ? "ranks" : "rank",
		others, several ? "reach" : "reaches");

	add_last_agreed(violation, sequence, lowest);
	add_call(violation, first);
	violation_add_witness(violation, history_of(check->job, lowest)->finalize,
			      "calls MPI_Finalize");
	sequence->broken = true;
}

static void judge_roots(const struct collective_check *check, const struct sequence *sequence,
			const GArray *members)
{
	guint named = 0;

	while (named < members->len && member_at(members, named)->root < 0)
		named++;
	if (named == members->len)
		return;
	check->roots->cases++;
	if (find_conflict(members, member_at(members, named), roots_differ))
		report_conflict(check, sequence, members, roots_differ, member_at(members, named));
}

/* The oldest that is open. */
static void judge_next(const struct collective_check *check, struct sequence *sequence)
{
	GArray *members = g_array_ref(
		g_hash_table_lookup(sequence->open, GSIZE_TO_POINTER(sequence->judged)));
	const struct member *first = member_at(members, 0);

	g_hash_table_remove(sequence->open, GSIZE_TO_POINTER(sequence->judged++));
	check->order->cases++;
	if (find_conflict(members, first, functions_differ)) {
		report_conflict(check, sequence, members, functions_differ, first);
		rule_doubt(check->roots,
			   "the order of the collectives differs, which must be mended first");
		sequence->broken = true;
	} else {
		if (members->len < g_hash_table_size(sequence->numbers))
			report_absence(check, sequence, members);
		judge_roots(check, sequence, members);
	}
	g_clear_pointer(&sequence->agreed, g_array_unref);
	sequence->agreed = members;
}

static void add_member(const struct collective_check *check, const struct member *call)
{
	struct sequence *sequence = sequence_of(check, call);
	void *rank = GINT_TO_POINTER(call->call.rank), *number;

	if (sequence->broken ||
	    !g_hash_table_lookup_extended(sequence->numbers, rank, NULL, &number))
		return;

	GArray *members = g_hash_table_lookup(sequence->open, number);

	if (!members) {
		members = g_array_new(FALSE, FALSE, sizeof(struct member));
		g_hash_table_insert(sequence->open, number, members);
	}
	g_hash_table_insert(sequence->numbers, rank,
			    GSIZE_TO_POINTER(GPOINTER_TO_SIZE(number) + 1));
	g_array_append_val(members, *call);
	if (members->len == g_hash_table_size(sequence->numbers))
		judge_next(check, sequence);
}

static void take_call(void *context, const struct event *event)
{
	const struct collective_check *check = context;
	const struct job_history *job = check->job;
	const string_id function = (string_id)event->fields[CALL_FUNCTION];

	if (!check->names[function])
		check->names[function] = collective_name(catalog_string(job->catalog, function),
							 job->meanings[function].role);
	if (!*check->names[function] || event->time >= check->until)
		return;

	const struct member call = { witness_of_event(job, event), check->names[function],
				     event->fields[CALL_COMMUNICATOR], event->fields[CALL_PEER] };

	if (call.communicator == MPI_NONE && event->fields[CALL_OUTCOME] == EMPTY_STRING)
		doubt_both(check, "collectives ran on a communicator whose making was not seen");
	else if (call.communicator != MPI_NONE && call.communicator != SELF_COMMUNICATOR)
		add_member(check, &call);
}

/* Calls before the first collective was shed are all there. */
static void heed_shedding(struct collective_check *check)
{
	const GArray *all = check->job->streams.shed;

	for (guint i = 0; i < all->len; i++) {
		const struct shed_function *shed = &g_array_index(all, struct shed_function, i);

		if (*collective_name(shed->name, meaning_of_call(shed->name).role)) {
			doubt_for_shedding(check->order, shed);
			doubt_for_shedding(check->roots, shed);
			check->until = shed->time;
			return;
		}
	}
}

bool check_collectives(const struct job_history *job, struct checked_rule *order,
		       struct checked_rule *roots, GError **error)
{
	g_autofree const char **names =
		g_new0(const char *, catalog_count(job->catalog, TABLE_STRINGS));
	g_autoptr(GHashTable) sequences = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GPtrArray) ordered = g_ptr_array_new_with_free_func(sequence_destroy);
	struct collective_check check = { job, order, roots, names, sequences, ordered, INT64_MAX };

	heed_shedding(&check);
	if (!scan_in_order(job->reader, job->streams.calls, NO_ID, take_call, &check, error))
		return false;
	for (guint i = 0; i < ordered->len; i++) {
		struct sequence *sequence = ordered->pdata[i];

		while (!sequence->broken && g_hash_table_size(sequence->open))
			judge_next(&check, sequence);
	}
	return true;
}

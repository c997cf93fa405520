/* Turns the steps of a trace into operations, for mailboxes.c and collectives.c to join. */
#include "analyze/mpi/matcher_state.h"
#include "analyze/traffic_losses.h"
#include "store/id_index.h"

/* Once completions are shed, the oldest requests beyond this many for each rank count as ended. */
#define OPEN_REQUESTS_PER_RANK 256

static uint64_t hash_request(process_id process, int64_t request)
{
	return hash_mix(id_pair(process, 0) ^ (uint64_t)request);
}

static struct operation *find_request(const struct matcher *matcher, process_id process,
				      int64_t request)
{
	struct chain_link *link = chains_first(&matcher->requests, hash_request(process, request));

	for (; link; link = link->next) {
		struct operation *operation = (struct operation *)link;

		if (operation->process == process && operation->request == request)
			return operation;
	}
	return NULL;
}

static struct call_meaning meaning_of(struct matcher *matcher, string_id function)
{
	if (!matcher->has_meaning[function]) {
		matcher->meanings[function] =
			meaning_of_call(catalog_string(matcher->catalog, function));
		matcher->has_meaning[function] = true;
	}
	return matcher->meanings[function];
}

static struct followed_operation follow(const struct operation *operation)
{
	return (struct followed_operation){ operation->kind,	     &operation->part,
					    operation->communicator, operation->tag,
					    operation->size,	     operation->peer,
					    operation->request,	     operation->cancelled,
					    operation->instance };
}

static void announce_start(const struct matcher *matcher, struct operation *operation)
{
	if (!matcher->handlers.begun)
		return;

	const struct followed_operation followed = follow(operation);

	operation->part.note = matcher->handlers.begun(matcher->handlers.context, &followed);
}

static void announce_end(const struct matcher *matcher, const struct operation *operation)
{
	if (!matcher->handlers.ended)
		return;

	const struct followed_operation followed = follow(operation);

	matcher->handlers.ended(matcher->handlers.context, &followed);
}

static void end_operation(struct matcher *matcher, struct operation *operation)
{
	if (operation->request) {
		chains_remove(&matcher->requests, &operation->request_link);
		g_queue_unlink(&matcher->open, &operation->open_link);
	}
	operation->done = true;
	announce_end(matcher, operation);
	if (operation->kind != STEP_COLLECTIVE) {
		mailboxes_end(matcher, operation);
		return;
	}
	collectives_end(matcher, operation);
	pool_give(&matcher->operations, operation);
}

static void keep_request(struct matcher *matcher, struct operation *operation)
{
	struct operation *same = find_request(matcher, operation->process, operation->request);

	if (same)
		end_operation(matcher, same);
	if (matcher->misses_completions && matcher->open.length / OPEN_REQUESTS_PER_RANK >
						   g_hash_table_size(matcher->streams.ranks))
		end_operation(matcher, matcher->open.head->data);
	operation->open_link = (GList){ operation };
	g_queue_push_tail_link(&matcher->open, &operation->open_link);
	chains_add(&matcher->requests, &operation->request_link,
		   hash_request(operation->process, operation->request));
}

static int32_t world_peer(const struct matcher *matcher, const int64_t *fields, int32_t viewer)
{
	if (fields[MESSAGE_COMMUNICATOR] == WORLD_COMMUNICATOR && fields[MESSAGE_PEER] >= 0 &&
	    fields[MESSAGE_PEER] < matcher->streams.world_size)
		return (int32_t)fields[MESSAGE_PEER];
	return communicators_world_rank(matcher->communicators, fields[MESSAGE_COMMUNICATOR],
					fields[MESSAGE_PEER], viewer);
}

static int64_t exact_size(const int64_t *fields)
{
	return fields[MESSAGE_FLAGS] & (MESSAGE_SIZE_IS_BOUND | MESSAGE_SIZE_UNKNOWN)
		       ? MPI_NONE
		       : fields[MESSAGE_BYTES];
}

/* A collective call outside any instance is never handed over. */
static void *note_step(const struct matcher *matcher, const struct operation *operation,
		       const struct traced_call *call, enum mpi_step step)
{
	if (!matcher->handlers.step || (operation->kind == STEP_COLLECTIVE && !operation->instance))
		return NULL;
	return matcher->handlers.step(matcher->handlers.context, call, step, operation->peer);
}

static struct operation *start_operation(struct matcher *matcher, enum mpi_step kind,
					 const struct event *event, const struct traced_call *call)
{
	const int64_t *fields = event->fields;
	const struct caller *caller = &matcher->callers[event->thread];
	struct operation *operation = pool_take(&matcher->operations, sizeof(*operation));

	/* Field by field, since clearing all of it would take longer than the rest. */
	operation->kind = kind;
	operation->part.rank = caller->rank;
	operation->part.flags = (uint32_t)fields[MESSAGE_FLAGS];
	operation->part.bytes = fields[MESSAGE_BYTES];
	operation->part.start = *call;
	operation->part.end = UNSEEN_CALL;
	operation->part.end_note = operation->part.note = NULL;
	operation->communicator = fields[MESSAGE_COMMUNICATOR];
	operation->peer = world_peer(matcher, fields, caller->rank);
	operation->tag = fields[MESSAGE_TAG];
	operation->size = kind == STEP_SEND ? exact_size(fields) : MPI_NONE;
	operation->done = operation->cancelled = false;
	operation->process = caller->process;
	operation->request = fields[MESSAGE_STEP] == STEP_RECEIVED ? 0 : fields[MESSAGE_REQUEST];
	operation->instance = NULL;
	if (operation->request)
		keep_request(matcher, operation);
	if (kind == STEP_COLLECTIVE) {
		operation->part.bytes = call->bytes;
		collectives_add(matcher, operation, meaning_of(matcher, call->function));
	}
	operation->part.start_note = note_step(matcher, operation, call, kind);
	announce_start(matcher, operation);
	if (kind == STEP_COLLECTIVE)
		return operation;
	if (kind == STEP_RECEIVE && matcher->handlers.posted)
		matcher->handlers.posted(matcher->handlers.context, call);
	mailboxes_add(matcher, operation);
	return operation;
}

static void learn_status(struct matcher *matcher, struct operation *receive, const int64_t *fields)
{
	if (receive->peer == MPI_NONE)
		receive->peer = world_peer(matcher, fields, receive->part.rank);
	if (receive->tag == MPI_NONE)
		receive->tag = fields[MESSAGE_TAG];
	receive->cancelled = fields[MESSAGE_STEP] == STEP_CANCELLED;
	receive->size = receive->cancelled ? 0 : exact_size(fields);
	receive->part.flags = receive->cancelled ? 0 : (uint32_t)fields[MESSAGE_FLAGS];
	receive->part.bytes = receive->cancelled ? 0 : fields[MESSAGE_BYTES];
}

/*
 * A call comes before its steps, which have the same time. Without it, they stand in for it.
 * That includes a call of no length, after which another began at the same instant.
 */
static struct traced_call call_of_step(const struct matcher *matcher, const struct event *event)
{
	const struct traced_call *call = &matcher->callers[event->thread].latest;

	if (call->thread == event->thread && call->enter == event->time &&
	    call->node == event->node)
		return *call;
	return (struct traced_call){ event->thread, event->node, EMPTY_STRING, event->time,
				     event->time,   0,		 MPI_NONE };
}

/* Otherwise a wildcard whose completion was shed would hold up all later receives to the end. */
static void end_passed_receives(struct matcher *matcher, const struct operation *receive)
{
	for (struct operation *passed; (passed = mailboxes_find_passed(receive));)
		end_operation(matcher, passed);
}

static void take_step(struct matcher *matcher, const struct event *event)
{
	const int64_t step = event->fields[MESSAGE_STEP];
	const bool has_request = event->fields[MESSAGE_REQUEST];
	const struct traced_call call = call_of_step(matcher, event);
	struct operation *operation = NULL;

	if (step == STEP_SEND || step == STEP_RECEIVE || step == STEP_COLLECTIVE) {
		operation = start_operation(matcher, step, event, &call);
		if (has_request)
			return;
	} else if (has_request && step >= 0 && step <= STEP_FREED) {
		operation = find_request(matcher, matcher->callers[event->thread].process,
					 event->fields[MESSAGE_REQUEST]);
	} else if (step == STEP_RECEIVED) {
		operation = start_operation(matcher, STEP_RECEIVE, event, &call);
	}
	if (!operation)
		return;
	if ((step == STEP_RECEIVED || step == STEP_CANCELLED) && operation->kind == STEP_RECEIVE)
		learn_status(matcher, operation, event->fields);
	if (step == STEP_RECEIVED && operation->kind == STEP_RECEIVE && matcher->misses_completions)
		end_passed_receives(matcher, operation);
	if (step != STEP_FREED && step != STEP_RECEIVE)
		operation->part.end = call;
	if (has_request && step != STEP_FREED)
		operation->part.end_note = note_step(matcher, operation, &call, step);
	end_operation(matcher, operation);
}

static void take_call(struct matcher *matcher, const struct event *event)
{
	const int64_t *fields = event->fields;
	struct traced_call *call = &matcher->callers[event->thread].latest;

	*call = (struct traced_call){ event->thread,
				      event->node,
				      (string_id)fields[CALL_FUNCTION],
				      event->time,
				      time_after(event->time, fields[CALL_DURATION]),
				      fields[CALL_BYTES],
				      fields[CALL_SIZE_CLASS] };
	if (matcher->handlers.call)
		matcher->handlers.call(matcher->handlers.context, call);

	const struct call_meaning meaning = meaning_of(matcher, call->function);

	if (meaning.role != ROLE_INIT && meaning.role != ROLE_COLLECTIVE)
		return;

	const int32_t rank = matcher->callers[event->thread].rank;

	if (meaning.role == ROLE_INIT && rank != NO_RANK) {
		g_hash_table_add(matcher->initialized, GINT_TO_POINTER(rank));
		matcher->all_initialized = matcher->streams.has_all_ranks &&
					   g_hash_table_size(matcher->initialized) ==
						   (guint)matcher->streams.world_size;
	} else if (meaning.role == ROLE_COLLECTIVE) {
		struct operation collective = {
			.kind = STEP_COLLECTIVE,
			.part = { rank, 0, call->bytes, *call, *call },
			.communicator = fields[CALL_COMMUNICATOR],
			.peer = communicators_world_rank(matcher->communicators,
							 fields[CALL_COMMUNICATOR],
							 fields[CALL_PEER], rank),
		};

		collectives_add(matcher, &collective, meaning);
		announce_start(matcher, &collective);
		announce_end(matcher, &collective);
		collectives_end(matcher, &collective);
	}
}

static void apply_shedding(struct matcher *matcher)
{
	const GArray *all = matcher->streams.shed;

	for (; matcher->shed_count < all->len; matcher->shed_count++) {
		const struct shed_function *shed =
			&g_array_index(all, struct shed_function, matcher->shed_count);

		if (shed->time > matcher->now)
			return;

		const enum call_role role = meaning_of_call(shed->name).role;

		matcher->misses_starts |=
			role == ROLE_SEND || role == ROLE_RECEIVE || role == ROLE_START;
		matcher->misses_completions |= role == ROLE_COMPLETION;
		g_hash_table_add(matcher->shed_collectives, (char *)shed->name);
	}
}

static void finish(struct matcher *matcher)
{
	if (!matcher->scan)
		return;
	g_clear_pointer(&matcher->scan, event_scan_close);
	matcher->now = INT64_MAX;
	while (matcher->open.head)
		end_operation(matcher, matcher->open.head->data);
	mailboxes_deinit(matcher);
	collectives_deinit(matcher);
}

bool matcher_advance(struct matcher *matcher, GError **error)
{
	const struct event *event = matcher->scan ? event_scan_next(matcher->scan, error) : NULL;

	if (!event) {
		finish(matcher);
		return false;
	}
	matcher->now = event->time;
	if (matcher->blind_count)
		mailboxes_catch_up(matcher);
	apply_shedding(matcher);
	if (event->stream == matcher->streams.calls)
		take_call(matcher, event);
	else
		take_step(matcher, event);
	return true;
}

bool matcher_run(struct matcher *matcher, GError **error)
{
	GError *failure = NULL;

	while (matcher_advance(matcher, &failure))
		continue;
	return pass_failure(failure, error);
}

static struct caller *list_callers(const struct catalog *catalog)
{
	const uint32_t count = catalog_count(catalog, TABLE_THREADS);
	struct caller *callers = g_new0(struct caller, count + 1);

	for (thread_id id = 0; id < count; id++) {
		callers[id].process = catalog_thread(catalog, id)->process;
		callers[id].rank = process_of_thread(catalog, id)->rank;
	}
	return callers;
}

struct matcher *matcher_create(struct reader *reader, int64_t clock_error,
			       struct match_handlers handlers, GError **error)
{
	const struct catalog *catalog = reader_catalog(reader);
	g_autoptr(Matcher) matcher = g_new(struct matcher, 1);

	*matcher = (struct matcher){
		.catalog = catalog,
		.handlers = handlers,
		.clock_error = catalog_count(catalog, TABLE_HOSTS) > 1 ? clock_error : 0,
		.lost_calls = lacks_mpi_calls(catalog),
		.now = INT64_MIN,
		.callers = list_callers(catalog),
		.meanings = g_new(struct call_meaning, catalog_count(catalog, TABLE_STRINGS)),
		.has_meaning = g_new0(bool, catalog_count(catalog, TABLE_STRINGS)),
		.initialized = g_hash_table_new(NULL, NULL),
		.recent = { MPI_NONE, MPI_NONE },
		.communicators = communicators_read(reader, error),
	};
	chains_init(&matcher->requests);
	if (!matcher->communicators || !mpi_streams_init(&matcher->streams, reader, error))
		return NULL;
	if (matcher->streams.is_trace) {
		g_autofree bool *wanted =
			only_streams(catalog, matcher->streams.calls, matcher->streams.messages);

		matcher->scan = event_scan_open(
			reader, &(struct event_filter){ wanted, NULL, ALL_TIME, true });
		mailboxes_init(matcher);
		collectives_init(matcher);
	}
	return g_steal_pointer(&matcher);
}

void matcher_destroy(struct matcher *matcher)
{
	if (!matcher)
		return;
	matcher->handlers = (struct match_handlers){ 0 };
	finish(matcher);
	mpi_streams_deinit(&matcher->streams);
	communicators_destroy(matcher->communicators);
	g_hash_table_unref(matcher->initialized);
	chains_deinit(&matcher->requests);
	pool_clear(&matcher->operations);
	g_free(matcher->callers);
	g_free(matcher->meanings);
	g_free(matcher->has_meaning);
	g_free(matcher);
}

const struct match_counts *matcher_counts(const struct matcher *matcher)
{
	return &matcher->counts;
}

bool matcher_saw_all(const struct matcher *matcher)
{
	return !matcher->lost_calls &&
	       g_hash_table_size(matcher->initialized) >= g_hash_table_size(matcher->streams.ranks);
}

struct communicators *matcher_communicators(const struct matcher *matcher)
{
	return matcher->communicators;
}

int64_t matcher_time(const struct matcher *matcher)
{
	return matcher->now;
}

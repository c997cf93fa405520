/* Runs the matcher, and follows each call until all compounds that it is part of are judged. */
#include "analyze/patterns/mpi_compounds.h"

#include <inttypes.h>

#include "analyze/format.h"

#define NO_CALL ((struct traced_call){ NO_ID })

const struct compound_type *const mpi_compound_types[] = { &message_type, &collective_type, NULL };

/* Beside what meaning_of_call() tells. */
static const struct {
	const char *name;
	enum call_trait trait;
} named_traits[] = {
	{ "MPI_Request_free", CALL_NEVER_WAITS },
	{ "MPI_Probe", CALL_PROBES },
	{ "MPI_Mprobe", CALL_PROBES },
	{ "MPI_Init", CALL_INITIALIZES },
	{ "MPI_Init_thread", CALL_INITIALIZES },
	{ "MPI_Finalize", CALL_FINALIZES },
};

unsigned learn_traits(struct mpi_pass *pass, string_id function)
{
	const char *name = catalog_string(pass->model->catalog, function);
	const struct call_meaning meaning = meaning_of_call(name);
	unsigned traits = CALL_IS_KNOWN | (meaning.synchronizes ? CALL_SYNCHRONIZES : 0) |
			  (meaning.polls ? CALL_NEVER_WAITS : 0) |
			  (meaning.role == ROLE_COLLECTIVE ? CALL_IS_COLLECTIVE : 0);

	for (size_t i = 0; i < G_N_ELEMENTS(named_traits); i++)
		if (g_str_equal(named_traits[i].name, name))
			traits |= named_traits[i].trait;
	return pass->traits[function] = (uint8_t)traits;
}

void release_call(struct mpi_pass *pass, struct open_call *call, bool missed)
{
	if (!call)
		return;
	call->missed |= missed;
	if (--call->references)
		return;
	if (call->bill)
		pass->sink.settle(pass->sink.context, call->bill);
	*(call->missed ? &pass->missed : &pass->judged) +=
		(uint64_t)model_time_within(pass->model, call->thread, call->enter, call->leave);
	pool_give(&pass->open_calls, call);
}

static void gather(struct mpi_pass *pass, GArray *members, const struct traced_call *call)
{
	const int32_t rank = process_of_thread(pass->model->catalog, call->thread)->rank;
	const struct participant member = { rank, .start = *call, .end = *call };

	if (rank == NO_RANK)
		return;
	g_array_append_val(members, member);
	if (members->len == g_hash_table_size(pass->streams.ranks))
		take_gathering(pass, members);
}

static void take_call(void *context, const struct traced_call *call)
{
	struct mpi_pass *pass = context;
	struct mpi_thread *thread = &pass->threads[call->thread];
	const unsigned traits = traits_of(pass, call);

	release_call(pass, g_steal_pointer(&thread->latest), false);
	if (traits & CALL_IS_COLLECTIVE) /* until its instance proves whole */
		pass->missed += time_of(pass, call);
	else if (traits & CALL_PROBES)
		thread->probe = *call;
	else if (traits & (CALL_INITIALIZES | CALL_FINALIZES))
		gather(pass, traits & CALL_INITIALIZES ? pass->starting : pass->stopping, call);
}

static void *take_step(void *context, const struct traced_call *call, enum mpi_step step,
		       int32_t peer)
{
	struct mpi_pass *pass = context;
	struct mpi_thread *thread = &pass->threads[call->thread];
	struct open_call *open = thread->latest;

	if (!open || open->enter != call->enter || open->leave != call->leave) {
		release_call(pass, open, false);
		open = thread->latest = pool_take(&pass->open_calls, sizeof(*open));
		open->bill = NULL;
		open->references = 1;
		open->cancellations = 0;
		open->missed = false;
		open->thread = call->thread;
		open->enter = call->enter;
		open->leave = call->leave;
		open->probe.thread = NO_ID;
	}
	open->references++;
	open->cancellations += step == STEP_CANCELLED;
	if (step == STEP_RECEIVE && thread->probe.thread != NO_ID) {
		open->probe = thread->probe;
		thread->probe = NO_CALL;
	}
	return step == STEP_SEND ? open_sending(pass, open, peer) : open;
}

static void remark(const struct mpi_pass *pass, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void remark(const struct mpi_pass *pass, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	pass->sink.remark(pass->sink.context, text);
}

/* Shed calls are not in the trace, so only the run's length can tell how much they affect. */
static void remark_on_shedding(const struct mpi_pass *pass)
{
	const struct model *model = pass->model;
	const GArray *all = pass->streams.shed;
	const int64_t from = MAX(model->span.from, model->range.from);
	const int64_t to = MIN(model->span.to, model->range.to);

	for (size_t i = 0; i < all->len; i++) {
		const struct shed_function *shed = &g_array_index(all, struct shed_function, i);

		if (meaning_of_call(shed->name).role == ROLE_OTHER || shed->time >= to)
			continue;

		g_autofree char *share = format_share((double)to - (double)MAX(shed->time, from),
						      (double)to - (double)from);

		remark(pass,
		       "in the last %s of the run, %s%s was not traced: record with --budget off",
		       share, shed->name, i + 1 < all->len ? ", and perhaps more," : "");
		return;
	}
}

static void report_coverage(const struct mpi_pass *pass, const struct matcher *matcher)
{
	const struct match_counts *counts = matcher_counts(matcher);
	const uint64_t violations = counts->early_receives + pass->clock_violations;

	pass->sink.cover(pass->sink.context, "MPI", (double)pass->judged / NS_PER_SECOND,
			 (double)pass->missed / NS_PER_SECOND);
	remark_on_shedding(pass);
	if (!matcher_saw_all(matcher))
		remark(pass, "calls were lost or came before the recording, so any of the others "
			     "may be paired with the wrong partner");
	if (violations)
		remark(pass,
		       "%" PRIu64 " of %" PRIu64 " messages and collectives end before their "
		       "partner begins, so the hosts' clocks disagree (clock violations)",
		       violations,
		       counts->messages + counts->collectives + counts->partial_collectives);
}

static bool run_matcher(struct mpi_pass *pass, GError **error)
{
	const struct match_handlers handlers = { take_call,	  take_message, take_unmatched,
						 take_collective, pass,		.step = take_step };
	g_autoptr(Matcher) matcher =
		matcher_create(pass->model->reader, ALIGNED_CLOCKS, handlers, error);

	if (!matcher || !matcher_run(matcher, error))
		return false;
	take_gathering(pass, pass->starting);
	take_gathering(pass, pass->stopping);
	for (thread_id id = 0; id < catalog_count(pass->model->catalog, TABLE_THREADS); id++)
		release_call(pass, pass->threads[id].latest, false);
	report_coverage(pass, matcher);
	return true;
}

static bool search_trace(struct mpi_pass *pass, GError **error)
{
	const struct catalog *catalog = pass->model->catalog;
	const uint32_t thread_count = catalog_count(catalog, TABLE_THREADS);
	g_autoptr(Communicators) communicators = communicators_read(pass->model->reader, error);
	g_autofree struct mpi_thread *threads = g_new(struct mpi_thread, thread_count + 1);
	g_autofree uint8_t *traits = g_new0(uint8_t, catalog_count(catalog, TABLE_STRINGS));
	g_autoptr(GHashTable) inboxes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GArray) starting = g_array_new(FALSE, FALSE, sizeof(struct participant));
	g_autoptr(GArray) stopping = g_array_new(FALSE, FALSE, sizeof(struct participant));

	for (thread_id id = 0; id < thread_count; id++)
		threads[id] = (struct mpi_thread){ NULL, NO_CALL };
	pass->communicators = communicators;
	pass->threads = threads;
	pass->traits = traits;
	pass->inboxes = inboxes;
	pass->starting = starting;
	pass->stopping = stopping;
	return communicators && run_matcher(pass, error);
}

bool build_mpi_compounds(struct model *model, struct compound_sink sink, GError **error)
{
	struct mpi_pass pass = { model, sink };
	const bool built = mpi_streams_init(&pass.streams, model->reader, error) &&
			   (!pass.streams.is_trace || search_trace(&pass, error));

	mpi_streams_deinit(&pass.streams);
	pool_clear(&pass.open_calls);
	pool_clear(&pass.sendings);
	pool_clear(&pass.held_messages);
	return built;
}

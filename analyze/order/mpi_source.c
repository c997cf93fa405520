/*
 * Turns what the matcher follows into items. The matcher's note on an operation is its send, its
 * receive or its entry. It holds one reference to that, and to the item's `end`, until the
 * operation has ended, and another until it is settled.
 */
#include "analyze/mpi/names.h"
#include "analyze/mpi/streams.h"
#include "analyze/order/state.h"
#include "base/text.h"
#include "store/communicators.h"

struct function_traits {
	bool known, hides_order;
	struct call_meaning meaning;
};

struct mpi_source {
	struct matcher *matcher;
	struct function_traits *traits; /* by string */
	int64_t time;
	bool has_blind_receives;
};

static bool hides_order(const char *function)
{
	static const char *const patterns[] = {
		"MPI_Comm_split*", "MPI_Comm_create*",	  "MPI_Comm_*dup*", "MPI_*_create*",
		"MPI_Cart_sub",	   "MPI_Intercomm_*",	  "MPI_Win_*",	    "MPI_*eighbor_all*",
		"MPI_File_*_all*", "MPI_File_*_ordered*", "MPI_File_open",  "MPI_File_close",
		"MPI_File_sync",   "MPI_Probe",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (text_matches(patterns[i], function))
			return !g_str_has_prefix(function, "MPI_Type_");
	return false;
}

static const struct function_traits *traits_of(const struct causal_scan *scan, string_id function)
{
	struct function_traits *traits = &scan->mpi->traits[function];

	if (!traits->known) {
		const char *name = catalog_string(scan->catalog, function);

		*traits =
			(struct function_traits){ true, hides_order(name), meaning_of_call(name) };
	}
	return traits;
}

static void place(const struct causal_scan *scan, struct item *item, const struct traced_call *call,
		  bool at_return)
{
	static const char *const types[] = {
		[CAUSAL_SEND] = "send",		  [CAUSAL_RECEIVE] = "receive",
		[CAUSAL_ENTER] = "enter",	  [CAUSAL_LEAVE] = "leave",
		[CAUSAL_POST] = "post",		  [CAUSAL_WITHDRAW] = "withdraw",
		[CAUSAL_DELIVERED] = "delivered", [CAUSAL_HIDDEN] = "hidden",
	};
	struct causal_event *event = &item->event;

	event->source = TRAFFIC_MPI;
	event->type = types[event->kind];
	event->thread = call->thread;
	event->node = call->node;
	event->enter = call->enter;
	event->leave = call->leave;
	event->time = at_return ? call->leave : call->enter;
	event->name = catalog_string(scan->catalog, call->function);
}

static void describe(struct item *item, const struct followed_operation *operation)
{
	struct causal_event *event = &item->event;
	const bool sends = operation->kind == STEP_SEND;

	event->peer = operation->peer;
	event->flags |= operation->part->flags;
	event->communicator = operation->communicator;
	if (operation->kind == STEP_COLLECTIVE) {
		event->bytes = operation->part->bytes;
		return;
	}
	event->tag = operation->tag;
	event->bytes = operation->bytes;
	event->from = sends ? event->rank : event->peer;
	event->to = sends ? event->peer : event->rank;
}

static struct item *start_item(struct causal_scan *scan, enum causal_kind kind,
			       const struct followed_operation *operation)
{
	struct item *item = item_create(scan, kind, operation->part->start.thread);

	place(scan, item, &operation->part->start, false);
	describe(item, operation);
	return item;
}

/* It is placed anew, and scheduled, when the operation ends. */
static struct item *end_item(struct causal_scan *scan, enum causal_kind kind,
			     const struct followed_operation *operation, struct item *start)
{
	struct item *item = item_ref(start_item(scan, kind, operation));

	item->unsettled = true;
	item->start = start ? item_ref(start) : NULL;
	return item;
}

static struct item *begin_send(struct causal_scan *scan, const struct followed_operation *operation)
{
	struct item *send = start_item(scan, CAUSAL_SEND, operation);

	causal_schedule(scan, send);
	if (send->event.flags & MESSAGE_SYNCHRONOUS)
		send->end = end_item(scan, CAUSAL_DELIVERED, operation, send);
	return item_ref(send);
}

static struct item *begin_receive(struct causal_scan *scan,
				  const struct followed_operation *operation)
{
	struct item *post =
		operation->has_request ? start_item(scan, CAUSAL_POST, operation) : NULL;
	struct item *receive = end_item(scan, CAUSAL_RECEIVE, operation, post);

	if (post)
		causal_schedule(scan, post);
	item_unref(scan, post);
	return receive;
}

static bool is_vague(const struct causal_scan *scan, const struct followed_operation *operation)
{
	const struct call_meaning meaning =
		traits_of(scan, operation->part->start.function)->meaning;

	if (!operation->in_instance ||
	    communicators_is_inter(matcher_communicators(scan->mpi->matcher),
				   operation->communicator))
		return true;
	if (meaning.kind == COLLECTIVE_BARRIER)
		return false;
	return operation->part->bytes <= 0 ||
	       (meaning.kind == COLLECTIVE_ALL_TO_ALL && !meaning.synchronizes);
}

static struct item *begin_collective(struct causal_scan *scan,
				     const struct followed_operation *operation)
{
	struct item *entry = start_item(scan, CAUSAL_ENTER, operation);

	causal_schedule(scan, entry);
	entry->end = end_item(scan, CAUSAL_LEAVE, operation, entry);
	entry->event.vague = entry->end->event.vague = is_vague(scan, operation);
	if (operation->in_instance)
		return item_ref(entry);
	causal_add_doubt(scan, entry, "cannot be joined to the other ranks' calls");
	causal_settle(scan, entry->end, NULL);
	item_unref(scan, entry->end);
	return entry;
}

static void *take_start(void *context, const struct followed_operation *operation)
{
	struct causal_scan *scan = context;

	if (scan->map.of_thread[operation->part->start.thread] == NO_ID)
		return NULL;
	if (operation->kind == STEP_COLLECTIVE)
		return begin_collective(scan, operation);
	return operation->kind == STEP_SEND ? begin_send(scan, operation)
					    : begin_receive(scan, operation);
}

static void withdraw(struct causal_scan *scan, struct item *receive)
{
	receive->event.kind = CAUSAL_WITHDRAW;
	receive->event.type = "withdraw";
	receive->event.time = MAX(receive->event.time, scan->mpi->time);
	receive->unsettled = false;
	causal_schedule(scan, receive);
}

static void take_end(void *context, const struct followed_operation *operation)
{
	struct causal_scan *scan = context;
	struct item *note = operation->part->note;

	if (!note)
		return;

	struct item *end = operation->kind == STEP_RECEIVE ? note : note->end;
	const bool was_seen = operation->part->end.thread != NO_ID;

	if (end && was_seen) {
		place(scan, end, &operation->part->end, true);
		describe(end, operation);
	}
	if (end && was_seen && !operation->cancelled)
		causal_schedule(scan, end);
	else if (end == note && note->start)
		withdraw(scan, note);
	if (end != note)
		item_unref(scan, end);
	item_unref(scan, note);
}

/* No other event of its rank lies between the start and the end of a blocking receive. */
static struct item *start_of(struct item *receive)
{
	return receive->start ?: receive->scheduled && !receive->given ? receive : NULL;
}

static void take_settled(void *context, void *send_note, void *receive_note)
{
	struct causal_scan *scan = context;
	struct item *send = send_note, *receive = receive_note;

	if (receive) {
		const bool received = receive->event.kind == CAUSAL_RECEIVE;

		scan->mpi->has_blind_receives |= !send && received && receive->scheduled;
		causal_settle(scan, receive, received ? send : NULL);
	}
	if (send && send->end) {
		causal_settle(scan, send->end, receive ? start_of(receive) : NULL);
		item_unref(scan, send->end);
	}
	if (send && !receive && !scan->has_gaps && !scan->mpi->has_blind_receives)
		g_ptr_array_add(scan->unreceived, item_ref(send));
	item_unref(scan, send);
	item_unref(scan, receive);
}

static void take_collective(void *context, const struct collective_instance *instance)
{
	struct causal_scan *scan = context;

	meeting_create(scan, instance, matcher_communicators(scan->mpi->matcher));
}

static void take_call(void *context, const struct traced_call *call)
{
	struct causal_scan *scan = context;
	struct item *item = traits_of(scan, call->function)->hides_order
				    ? item_create(scan, CAUSAL_HIDDEN, call->thread)
				    : NULL;

	if (!item)
		return;
	place(scan, item, call, false);
	causal_schedule(scan, item);
	item_unref(scan, item);
}

bool mpi_source_open(struct causal_scan *scan, GError **error)
{
	const struct match_handlers handlers = {
		.call = scan->options.details ? take_call : NULL,
		.collective = take_collective,
		.context = scan,
		.begun = take_start,
		.ended = take_end,
		.settled = take_settled,
	};

	scan->mpi = g_new0(struct mpi_source, 1);
	if (!(scan->options.sources & TRAFFIC_MPI))
		return true;
	scan->mpi->time = INT64_MIN;
	scan->mpi->traits =
		g_new0(struct function_traits, catalog_count(scan->catalog, TABLE_STRINGS));
	/* With every call there, MPI's order alone joins them, and no clock need be trusted. */
	scan->mpi->matcher = matcher_create(
		scan->reader, scan->has_gaps ? ALIGNED_CLOCKS : UNRELATED_CLOCKS, handlers, error);
	return scan->mpi->matcher;
}

void mpi_source_close(struct causal_scan *scan)
{
	if (!scan->mpi)
		return;
	matcher_destroy(scan->mpi->matcher);
	g_free(scan->mpi->traits);
	g_free(scan->mpi);
}

int64_t mpi_source_time(const struct causal_scan *scan)
{
	return scan->mpi->matcher ? scan->mpi->time : INT64_MAX;
}

void mpi_source_advance(struct causal_scan *scan, GError **error)
{
	struct mpi_source *mpi = scan->mpi;

	if (!mpi->matcher)
		return;
	if (matcher_advance(mpi->matcher, error)) {
		mpi->time = MIN(matcher_time(mpi->matcher), INT64_MAX - 1);
		return;
	}
	g_clear_pointer(&mpi->matcher, matcher_destroy);
	/* Any of them may have been taken by a receive that does not name its source. */
	while (mpi->has_blind_receives && scan->unreceived->len)
		item_unref(scan,
			   g_ptr_array_steal_index(scan->unreceived, scan->unreceived->len - 1));
}

/* A matcher runs ahead of the listing, as far as it takes to decide the call at hand. */
#include "analyze/mpi/listing.h"

#include "analyze/mpi/inference.h"
#include "store/communicators.h"
#include "store/flow/graph.h"
#include "store/id_index.h"

/* A receive that stays open while this many others start is listed as it was recorded. */
#define LONGEST_LOOK_AHEAD (1 << 20)

struct receiving_call {
	int64_t time;
	thread_id thread;
	uint32_t receives, open;
	struct correction correction;
};

struct mpi_listing {
	const struct catalog *catalog;
	stream_id stream;
	struct communicators *communicators;
	GHashTable *numbers; /* by a communicator's identity */
	struct matcher *matcher;
	int64_t now;
	GHashTable *ahead; /* of struct receiving_call */
	GQueue in_order;   /* the same */
	struct event event;
	int64_t fields[MAX_STREAM_FIELDS];
};

static guint hash_call(const void *pointer)
{
	const struct receiving_call *call = pointer;

	return (guint)hash_mix((uint64_t)call->time + id_pair(call->thread, 0));
}

static gboolean same_call(const void *left, const void *right)
{
	const struct receiving_call *a = left, *b = right;

	return a->time == b->time && a->thread == b->thread;
}

static struct receiving_call *find_call(const struct mpi_listing *listing, int64_t time,
					thread_id thread)
{
	return g_hash_table_lookup(listing->ahead, &(struct receiving_call){ time, thread });
}

static void note_posting(void *context, const struct traced_call *call)
{
	struct mpi_listing *listing = context;
	struct receiving_call *known = find_call(listing, call->enter, call->thread);

	if (call->enter < listing->now)
		return;
	if (!known) {
		known = g_new(struct receiving_call, 1);
		*known = (struct receiving_call){ call->enter, call->thread,
						  .correction = { 0, MPI_NONE, MPI_NONE } };
		g_hash_table_add(listing->ahead, known);
		g_queue_push_tail(&listing->in_order, known);
	}
	known->receives++;
	known->open++;
}

static void note_outcome(void *context, const struct matched_message *message)
{
	const struct traced_call *start = &message->receive.start;
	struct receiving_call *call = find_call(context, start->enter, start->thread);
	const struct correction correction = correction_of(message);

	if (!call)
		return;
	call->open--;
	call->correction.extra_bytes =
		corrected_bytes(call->correction.extra_bytes, correction.extra_bytes);
	call->correction.size_inferred |= correction.size_inferred;
	if (call->receives == 1) {
		call->correction.source = correction.source;
		call->correction.tag = correction.tag;
	}
}

static int64_t number_of(struct mpi_listing *listing, int64_t id)
{
	if (id <= SELF_COMMUNICATOR)
		return MAX(id, MPI_NONE);

	void *identity = GSIZE_TO_POINTER(communicators_identity(listing->communicators, id));
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(listing->numbers, identity));

	if (!number) {
		number = SELF_COMMUNICATOR + 1 + g_hash_table_size(listing->numbers);
		g_hash_table_insert(listing->numbers, identity, GSIZE_TO_POINTER(number));
	}
	return (int64_t)number;
}

/* Ahead of the listing, so that no filter changes a number. */
static bool number_communicators(struct mpi_listing *listing, struct reader *reader, GError **error)
{
	const stream_id stream = catalog_find_stream(listing->catalog, MPI_COMMUNICATORS_STREAM);
	const int id = stream == NO_ID ? -1
				       : catalog_find_field(listing->catalog, stream,
							    communicator_field_names[1]);
	g_autofree bool *wanted = only_streams(listing->catalog, id < 0 ? NO_ID : stream, NO_ID);
	g_autoptr(EventScan) scan =
		event_scan_open(reader, &(struct event_filter){ wanted, NULL, ALL_TIME, true });
	GError *failure = NULL;

	for (const struct event *event; (event = event_scan_next(scan, &failure));)
		number_of(listing, event->fields[id]);
	return pass_failure(failure, error);
}

bool mpi_listing_open(struct reader *reader, struct mpi_listing **opened, GError **error)
{
	g_auto(MpiStreams) streams = { 0 };

	*opened = NULL;
	if (!mpi_streams_init(&streams, reader, error))
		return false;
	if (!streams.is_trace && (streams.calls == NO_ID || !flow_is_stored(reader)))
		return true;

	struct mpi_listing *listing = g_new0(struct mpi_listing, 1);
	const struct match_handlers handlers = { .posted = note_posting,
						 .message = note_outcome,
						 .unmatched = note_outcome,
						 .context = listing };

	listing->catalog = reader_catalog(reader);
	listing->stream = streams.calls;
	listing->numbers = g_hash_table_new(NULL, NULL);
	listing->ahead = g_hash_table_new_full(hash_call, same_call, g_free, NULL);
	listing->communicators = communicators_read(reader, error);
	if (listing->communicators && streams.is_trace)
		listing->matcher = matcher_create(reader, ALIGNED_CLOCKS, handlers, error);
	if ((streams.is_trace ? !!listing->matcher : !!listing->communicators) &&
	    number_communicators(listing, reader, error))
		*opened = listing;
	else
		mpi_listing_destroy(listing);
	return *opened;
}

void mpi_listing_destroy(struct mpi_listing *listing)
{
	if (!listing)
		return;
	matcher_destroy(listing->matcher);
	communicators_destroy(listing->communicators);
	g_queue_clear(&listing->in_order);
	g_hash_table_unref(listing->ahead);
	g_hash_table_unref(listing->numbers);
	g_free(listing);
}

bool mpi_listing_takes(const struct mpi_listing *listing, stream_id stream)
{
	return listing && listing->stream == stream;
}

/* NULL unless the call starts receives, and they could be decided. */
static const struct receiving_call *look_ahead(struct mpi_listing *listing,
					       const struct event *event, GError **error)
{
	GQueue *in_order = &listing->in_order;

	listing->now = event->time;
	while (in_order->head &&
	       ((struct receiving_call *)in_order->head->data)->time < event->time)
		g_hash_table_remove(listing->ahead, g_queue_pop_head(in_order));
	while (matcher_time(listing->matcher) <= event->time)
		if (!matcher_advance(listing->matcher, error))
			break;

	const struct receiving_call *call = find_call(listing, event->time, event->thread);

	while (call && call->open && in_order->length < LONGEST_LOOK_AHEAD)
		if (!matcher_advance(listing->matcher, error))
			break;
	return call && !call->open ? call : NULL;
}

static bool fill_in(int64_t *field, int64_t value)
{
	if (*field != MPI_NONE || value == MPI_NONE)
		return false;
	*field = value;
	return true;
}

/* True if anything was inferred. */
static bool correct(int64_t *fields, const struct correction *correction)
{
	bool inferred = correction->size_inferred;

	if (inferred || correction->extra_bytes)
		fields[CALL_BYTES] =
			corrected_bytes(MAX(fields[CALL_BYTES], 0), correction->extra_bytes);
	/* A call without a communicator starts a persistent request, and names no peer. */
	if (fields[CALL_COMMUNICATOR] != MPI_NONE) {
		inferred |= fill_in(&fields[CALL_PEER], correction->source);
		inferred |= fill_in(&fields[CALL_TAG], correction->tag);
	}
	return inferred;
}

const struct event *mpi_listing_translate(struct mpi_listing *listing, const struct event *call,
					  bool *inferred, GError **error)
{
	int64_t *fields = listing->fields;
	GError *failure = NULL;
	const struct receiving_call *receiving =
		listing->matcher ? look_ahead(listing, call, &failure) : NULL;

	if (!pass_failure(failure, error))
		return NULL;
	memcpy(fields, call->fields,
	       catalog_stream(listing->catalog, call->stream)->field_count * sizeof(*fields));
	fields[CALL_PEER] = communicators_world_rank(
		listing->communicators, fields[CALL_COMMUNICATOR], fields[CALL_PEER],
		process_of_thread(listing->catalog, call->thread)->rank);
	fields[CALL_COMMUNICATOR] = number_of(listing, fields[CALL_COMMUNICATOR]);
	if (fields[CALL_SIZE_CLASS] < 0)
		fields[CALL_BYTES] = MPI_NONE;
	*inferred = receiving && correct(fields, &receiving->correction);
	listing->event = *call;
	listing->event.fields = fields;
	return &listing->event;
}

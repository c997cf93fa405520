/*
 * Every traced event in time order, or the calls of flow graphs. Beyond the first columns, the
 * streams' fields decide them.
 */
#include <string.h>

#include "analyze/calling_site.h"
#include "analyze/mpi/flow_listing.h"
#include "analyze/mpi/listing.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"
#include "base/clock.h"

enum {
	EVENT_ROWS = 40,
	LARGEST_ERRNO = 4095,
};

enum treatment {
	SHOWN,
	SHOWN_IN_DATA,
	LEFT_OUT,
	OUTCOME,      /* negative for an errno, which gets its name */
	COMMUNICATOR, /* the first two have names */
};

/* Fields that are not simply shown. Most are there to be summed. */
static const struct {
	const char *name;
	enum treatment treatment;
} special_fields[] = {
	{ "function", LEFT_OUT },
	{ "duration", LEFT_OUT },
	{ "calls", LEFT_OUT },
	{ "reads", LEFT_OUT },
	{ "writes", LEFT_OUT },
	{ "errors", LEFT_OUT },
	{ "sequential", LEFT_OUT },
	{ "size_class", LEFT_OUT },
	{ "kind", SHOWN_IN_DATA },
	{ "read_bytes", SHOWN_IN_DATA },
	{ "write_bytes", SHOWN_IN_DATA },
	{ "result", OUTCOME },
	{ "communicator", COMMUNICATOR },
};

/* The streams' fields of one name. */
struct field_column {
	const char *name;
	enum treatment treatment;
	int *places; /* by stream; -1 if it has no such field */
};

/* A call path's calling site, worked out once. */
struct caller {
	const char *function, *file;
	double line;
	char place[]; /* "solve:12" */
};

struct listing {
	const struct catalog *catalog;
	struct selection_scan *scan; /* either this, */
	struct flow_listing *flow;   /* or this */
	struct field_column function, duration, calls;
	GArray *fields;		 /* of struct field_column: those that follow the fixed columns */
	GHashTable *callers;	 /* by node */
	struct mpi_listing *mpi; /* NULL without MPI calls */
};

static void field_column_clear(void *column)
{
	g_free(((struct field_column *)column)->places);
}

static void listing_destroy(void *pointer)
{
	struct listing *listing = pointer;

	selection_scan_close(listing->scan);
	flow_listing_close(listing->flow);
	field_column_clear(&listing->function);
	field_column_clear(&listing->duration);
	field_column_clear(&listing->calls);
	g_array_unref(listing->fields);
	g_hash_table_unref(listing->callers);
	mpi_listing_destroy(listing->mpi);
	g_free(listing);
}

static struct field_column field_column_of(const struct catalog *catalog, const char *name)
{
	const uint32_t streams = catalog_count(catalog, TABLE_STREAMS);
	struct field_column column = { name, SHOWN, g_new(int, streams) };

	for (stream_id stream = 0; stream < streams; stream++)
		column.places[stream] = catalog_find_field(catalog, stream, name);
	for (size_t i = 0; i < G_N_ELEMENTS(special_fields); i++)
		if (g_str_equal(special_fields[i].name, name))
			column.treatment = special_fields[i].treatment;
	return column;
}

static struct column column_for(const char *name, enum field_kind kind)
{
	static const struct column by_kind[] = {
		[FIELD_INTEGER] = { .kind = COLUMN_INTEGER, .flags = COLUMN_SPARE },
		[FIELD_BYTES] = { .kind = COLUMN_INTEGER, .flags = COLUMN_SPARE },
		[FIELD_NANOSECONDS] = { .kind = COLUMN_AMOUNT, .unit = UNIT_SECONDS },
		[FIELD_DURATION] = { .kind = COLUMN_AMOUNT, .unit = UNIT_SECONDS },
		[FIELD_STRING] = { .kind = COLUMN_PATH },
		[FIELD_NODE] = { .kind = COLUMN_SYMBOL },
		[FIELD_THREAD] = { .kind = COLUMN_INTEGER },
		[FIELD_REAL] = { .kind = COLUMN_INTEGER },
	};
	struct column column = by_kind[kind];

	column.key = name;
	return column;
}

static void add_field(struct listing *listing, struct result *result, stream_id stream,
		      const struct field *field)
{
	const char *name = catalog_string(listing->catalog, field->name);

	for (size_t i = 0; i < listing->fields->len; i++)
		if (g_str_equal(g_array_index(listing->fields, struct field_column, i).name, name))
			return;

	const struct field_column source = field_column_of(listing->catalog, name);
	struct column column = column_for(name, field->kind);

	g_array_append_val(listing->fields, source);
	if (source.treatment == LEFT_OUT)
		return;
	/* Of an MPI call, its message says more than its thread. */
	if (source.treatment == SHOWN && mpi_listing_takes(listing->mpi, stream))
		column.flags = 0;
	if (source.treatment == SHOWN_IN_DATA || source.treatment == OUTCOME)
		column.flags = COLUMN_DATA_ONLY;
	result_column(result, column);
	if (source.treatment == OUTCOME) {
		result_column(result,
			      (struct column){ "error", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY });
		result_column(result,
			      (struct column){ name, COLUMN_INTEGER, .flags = COLUMN_TEXT_ONLY });
	}
}

/* Text names a location by as little as tells the selected ones apart. */
static void add_location_columns(struct result *result, const struct selection *selection)
{
	const bool one_host = catalog_count(selection->catalog, TABLE_HOSTS) <= 1;
	const bool one_thread = selection->thread_count <= 1;

	result_column(result, (struct column){ "host", COLUMN_TEXT,
					       .flags = one_host ? COLUMN_DATA_ONLY : 0 });
	result_column(result, (struct column){ "rank", COLUMN_INTEGER });
	result_column(result,
		      (struct column){ "process", COLUMN_INTEGER, .flags = COLUMN_DATA_ONLY });
	result_column(result,
		      (struct column){ "thread", COLUMN_INTEGER,
				       .flags = one_thread ? COLUMN_DATA_ONLY : COLUMN_SPARE });
}

static void add_fixed_columns(struct result *result, const struct selection *selection,
			      bool has_times)
{
	result_column(result, has_times ? (struct column){ "time", COLUMN_INSTANT }
					: (struct column){ "number", COLUMN_INTEGER });
	result_column(result, (struct column){ "function", COLUMN_TEXT });
	add_location_columns(result, selection);
	if (has_times)
		result_column(result, (struct column){ "duration", COLUMN_AMOUNT, UNIT_SECONDS });
	result_column(result,
		      (struct column){ "caller", COLUMN_SYMBOL, .flags = COLUMN_DATA_ONLY });
	result_column(result, (struct column){ "file", COLUMN_PATH, .flags = COLUMN_DATA_ONLY });
	result_column(result, (struct column){ "line", COLUMN_INTEGER, .flags = COLUMN_DATA_ONLY });
	result_column(result, (struct column){ "caller", COLUMN_SYMBOL,
					       .flags = COLUMN_TEXT_ONLY | COLUMN_FAINT });
}

static struct caller *caller_create(const struct catalog *catalog, node_id node)
{
	const struct site *site = calling_site(catalog, node);
	const char *function = site ? function_name(catalog, site->function) : "";
	const char *file = site ? catalog_string(catalog, site->file) : "";
	const uint32_t line = site && *file ? site->line : 0;
	g_autofree char *place =
		line ? g_strdup_printf("%s:%u", function, line) : g_strdup(function);
	const size_t size = strlen(place) + 1;
	struct caller *caller = g_malloc(sizeof(*caller) + size);

	*caller = (struct caller){ function, file, line ? (double)line : NAN };
	memcpy(caller->place, place, size);
	return caller;
}

static const struct caller *caller_of(struct listing *listing, node_id node)
{
	struct caller *caller = g_hash_table_lookup(listing->callers, GUINT_TO_POINTER(node));

	if (!caller) {
		caller = caller_create(listing->catalog, node);
		g_hash_table_insert(listing->callers, GUINT_TO_POINTER(node), caller);
	}
	return caller;
}

static struct value value_of(struct listing *listing, const struct field_column *column,
			     const struct event *event)
{
	const struct catalog *catalog = listing->catalog;
	const int place = event->stream == NO_ID ? -1 : column->places[event->stream];

	if (place < 0 || (event->fields[place] == -1 && column->treatment != OUTCOME))
		return NO_VALUE;

	const int64_t raw = event->fields[place];

	if (column->treatment == COMMUNICATOR &&
	    (raw == WORLD_COMMUNICATOR || raw == SELF_COMMUNICATOR))
		return (struct value){ raw == WORLD_COMMUNICATOR ? "world" : "self", NAN };
	switch (catalog_stream(catalog, event->stream)->fields[place].kind) {
	case FIELD_STRING:
		return (struct value){ catalog_string(catalog, (string_id)raw), NAN };
	case FIELD_NODE:
		return (struct value){ caller_of(listing, (node_id)raw)->function, NAN };
	case FIELD_THREAD:
		return (struct value){ NULL, catalog_thread(catalog, (thread_id)raw)->tid };
	case FIELD_REAL:
		return (struct value){ NULL, real_of_field(raw) };
	case FIELD_NANOSECONDS:
	case FIELD_DURATION:
		return (struct value){ NULL, (double)raw / NS_PER_SECOND };
	default:
		return (struct value){ NULL, (double)raw };
	}
}

static void put_borrowed(struct result *result, struct value value)
{
	if (value.text)
		result_borrow(result, value.text);
	else
		result_number(result, value.number);
}

/* NULL unless the outcome is a failure that has a name. */
static const char *error_name(double outcome)
{
	return outcome < 0 && outcome >= -LARGEST_ERRNO ? strerrorname_np((int)-outcome) : NULL;
}

static void put_field(struct listing *listing, struct result *result,
		      const struct field_column *column, const struct event *event)
{
	if (column->treatment == LEFT_OUT)
		return;

	const struct value value = value_of(listing, column, event);

	put_borrowed(result, value);
	if (column->treatment == OUTCOME) {
		const char *name = error_name(value.number);

		result_borrow(result, name);
		put_borrowed(result, (struct value){ name, value.number });
	}
}

static void put_location(struct result *result, const struct catalog *catalog, thread_id id)
{
	const struct thread *thread = catalog_thread(catalog, id);
	const struct process *process = catalog_process(catalog, thread->process);

	result_borrow(result, catalog_string(catalog, catalog_host(catalog, process->host)->name));
	result_number(result, process->rank == NO_RANK ? NAN : (double)process->rank);
	result_number(result, process->pid);
	result_number(result, thread->tid);
}

static void put_details(struct listing *listing, struct result *result, const struct event *event,
			bool inferred)
{
	const struct caller *caller = caller_of(listing, event->node);

	result_borrow(result, caller->function);
	result_borrow(result, caller->file);
	result_number(result, caller->line);
	result_borrow(result, caller->place);
	for (size_t i = 0; i < listing->fields->len; i++)
		put_field(listing, result, &g_array_index(listing->fields, struct field_column, i),
			  event);
	if (listing->mpi)
		result_number(result, inferred);
}

static bool add_event(void *state, struct result *result, GError **error)
{
	struct listing *listing = state;
	const struct catalog *catalog = listing->catalog;
	const struct event *event = selection_scan_next(listing->scan, error);
	bool inferred = false;

	if (event && mpi_listing_takes(listing->mpi, event->stream))
		event = mpi_listing_translate(listing->mpi, event, &inferred, error);
	if (!event)
		return false;

	const char *function = value_of(listing, &listing->function, event).text;
	const string_id stream_name = catalog_stream(catalog, event->stream)->name;
	/* It only says more of the call before it, as a copy's source does. */
	const bool is_sequel = value_of(listing, &listing->calls, event).number == 0;

	result_row(result);
	result_number(result, (double)event->time / NS_PER_SECOND);
	result_borrow(result, function ? function : catalog_string(catalog, stream_name));
	put_location(result, catalog, event->thread);
	result_number(result,
		      is_sequel ? NAN : value_of(listing, &listing->duration, event).number);
	put_details(listing, result, event, inferred);
	return true;
}

static bool add_call(void *state, struct result *result, GError **error)
{
	struct listing *listing = state;
	const struct listed_call *call = flow_listing_next(listing->flow, error);
	const struct event *event = call ? &call->event : NULL;
	bool unused;

	if (event && mpi_listing_takes(listing->mpi, event->stream))
		event = mpi_listing_translate(listing->mpi, event, &unused, error);
	if (!event)
		return false;
	result_row(result);
	result_number(result, (double)call->number);
	result_text(result, call->mark ?: value_of(listing, &listing->function, event).text);
	put_location(result, listing->catalog, event->thread);
	put_details(listing, result, event, call->inferred);
	if (listing->mpi)
		result_text(result, call->messages);
	return true;
}

static struct listing *listing_create(const struct selection *selection, const bool *traces,
				      struct mpi_listing *mpi, struct flow_listing *flow,
				      struct result *result)
{
	const struct catalog *catalog = selection->catalog;
	struct listing *listing = g_new(struct listing, 1);

	*listing = (struct listing){
		.catalog = catalog,
		.scan = flow ? NULL : selection_scan_open(selection, traces, true),
		.flow = flow,
		.function = field_column_of(catalog, "function"),
		.duration = field_column_of(catalog, "duration"),
		.calls = field_column_of(catalog, "calls"),
		.fields = g_array_new(FALSE, FALSE, sizeof(struct field_column)),
		.callers = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.mpi = mpi,
	};
	g_array_set_clear_func(listing->fields, field_column_clear);
	for (stream_id id = 0; id < catalog_count(catalog, TABLE_STREAMS); id++) {
		const struct stream *stream = catalog_stream(catalog, id);

		for (uint32_t i = 0; traces[id] && i < stream->field_count; i++)
			add_field(listing, result, id, &stream->fields[i]);
	}
	if (mpi)
		result_column(result, (struct column){ "inferred", COLUMN_INTEGER,
						       .flags = COLUMN_DATA_ONLY });
	if (mpi && flow)
		result_column(result,
			      (struct column){ "messages", COLUMN_TEXT, .flags = COLUMN_SPARE });
	return listing;
}

/* The other MPI streams only say more of the calls. */
static bool is_listed(const struct catalog *catalog, stream_id id)
{
	const struct stream *stream = catalog_stream(catalog, id);

	if (flow_is_declared(catalog))
		return flow_has_stream(catalog, id);
	return stream->kind == STREAM_TRACE &&
	       !g_str_has_prefix(catalog_string(catalog, stream->name), MPI_CALLS_STREAM "_");
}

bool view_events(const struct selection *selection, struct report *report, GError **error)
{
	const uint32_t streams = catalog_count(selection->catalog, TABLE_STREAMS);
	g_autofree bool *traces = g_new0(bool, streams + 1);
	struct result *result = add_titled_table(report, selection, "Events", EVENT_ROWS);
	bool has_trace = false;
	struct mpi_listing *mpi = NULL;
	struct reader *reader = selection->model->reader;
	struct flow_listing *flow = NULL;

	if (!mpi_listing_open(reader, &mpi, error))
		return false;
	if (flow_is_stored(reader) && !(flow = flow_listing_open(reader, selection->threads,
								 selection->thread_count, error))) {
		mpi_listing_destroy(mpi);
		return false;
	}
	for (stream_id id = 0; id < streams; id++) {
		traces[id] = is_listed(selection->catalog, id);
		has_trace |= traces[id];
	}
	add_fixed_columns(result, selection, !flow);
	if (has_trace || flow)
		result_stream(result,
			      (struct row_source){
				      flow ? add_call : add_event, listing_destroy,
				      listing_create(selection, traces, mpi, flow, result) });
	else
		report_note(report,
			    "%s holds no trace: record with --trace, as in `-e io --trace`, to "
			    "keep each event",
			    selection->model->path);
	return true;
}

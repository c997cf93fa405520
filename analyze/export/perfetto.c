/* Trace JSON, as Perfetto and Chrome read it: which of a recording's events become what. */
#include <jansson.h>
#include <string.h>

#include "analyze/calling_site.h"
#include "analyze/export/export.h"
#include "analyze/export/messages.h"
#include "analyze/export/perfetto_json.h"
#include "analyze/export/remarks.h"
#include "analyze/mpi/listing.h"
#include "analyze/mpi/streams.h"
#include "analyze/patterns/results.h"
#include "analyze/views/columns.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/program_events.h"

/* How one stream's events are drawn. A field's place is -1 if it has none such. */
struct drawing {
	const char *topic;
	int function, duration, type, label, value;
	uint64_t arguments; /* a bit for each field that is shown */
};

struct timeline {
	struct trace_json json;
	const char **phases; /* by thread: the marked one that it is in, or NULL */
	int64_t arrows, without_arrow;
};

/* These only feed sums. */
static const char *const hidden_fields[] = {
	"function",	 "duration",	  "calls",	   "reads",	"writes",    "errors",
	"sequential",	 "size_class",	  "executions",	   "in_region", "lock_wait", "mutex_wait",
	"implicit_wait", "explicit_wait", "critical_wait", NULL,
};

static bool is_drawn(const struct catalog *catalog, stream_id id)
{
	const struct stream *stream = catalog_stream(catalog, id);

	return stream->kind == STREAM_TRACE &&
	       !g_str_has_prefix(catalog_string(catalog, stream->name), MPI_CALLS_STREAM "_");
}

static int find_field_of_kind(const struct catalog *catalog, stream_id stream, const char *name,
			      enum field_kind kind)
{
	const int place = catalog_find_field(catalog, stream, name);

	return place >= 0 && catalog_stream(catalog, stream)->fields[place].kind == kind ? place
											 : -1;
}

static struct drawing drawing_of(const struct catalog *catalog, stream_id id)
{
	const struct stream *stream = catalog_stream(catalog, id);
	struct drawing drawing = {
		g_intern_string(catalog_string(catalog, stream->name)),
		find_field_of_kind(catalog, id, "function", FIELD_STRING),
		find_field_of_kind(catalog, id, "duration", FIELD_DURATION),
		find_field_of_kind(catalog, id, "type", FIELD_STRING),
		find_field_of_kind(catalog, id, "label", FIELD_STRING),
		find_field_of_kind(catalog, id, "value", FIELD_REAL),
	};

	for (uint32_t i = 0; i < stream->field_count; i++)
		if (!g_strv_contains(hidden_fields,
				     catalog_string(catalog, stream->fields[i].name)))
			drawing.arguments |= UINT64_C(1) << i;
	return drawing;
}

static const char *text_at(const struct catalog *catalog, const struct event *event, int place)
{
	return place < 0 ? "" : catalog_string(catalog, (string_id)event->fields[place]);
}

static void put_field(struct trace_json *json, const struct field *field, int64_t raw)
{
	const struct catalog *catalog = json->catalog;
	const char *key = catalog_string(catalog, field->name);

	if (raw == -1 && !g_str_equal(key, "result"))
		return;
	switch (field->kind) {
	case FIELD_STRING:
		if (raw != EMPTY_STRING)
			trace_text(json, key, catalog_string(catalog, (string_id)raw));
		break;
	case FIELD_NODE:
		if (raw != ROOT_NODE)
			trace_text(json, key,
				   function_name(catalog,
						 calling_site(catalog, (node_id)raw)->function));
		break;
	case FIELD_THREAD:
		trace_integer(json, key, catalog_thread(catalog, (thread_id)raw)->tid);
		break;
	case FIELD_REAL:
		trace_real(json, key, real_of_field(raw));
		break;
	case FIELD_NANOSECONDS:
	case FIELD_DURATION:
		trace_real(json, key, (double)raw / NS_PER_SECOND);
		break;
	default:
		trace_integer(json, key, raw);
	}
}

static void put_caller(struct trace_json *json, node_id node)
{
	const struct site *site = calling_site(json->catalog, node);

	if (!site)
		return;
	trace_text(json, "caller", function_name(json->catalog, site->function));
	if (site->file == EMPTY_STRING)
		return;
	trace_text(json, "caller_file", catalog_string(json->catalog, site->file));
	trace_integer(json, "caller_line", site->line);
}

/* A phase that is only marked lasts until the thread's next mark. NULL ends the last. */
static void mark_phase(struct timeline *timeline, thread_id thread, int64_t time, const char *name)
{
	struct trace_json *json = &timeline->json;
	const struct track track = trace_track(json, thread, g_intern_static_string("phases"));

	if (timeline->phases[thread]) {
		trace_open(json, 'E', track, time, timeline->phases[thread]);
		trace_text(json, "cat", "phases");
		trace_close(json);
	}
	timeline->phases[thread] = name;
	if (name) {
		trace_open(json, 'B', track, time, name);
		trace_text(json, "cat", "phases");
		trace_close(json);
	}
}

static void draw_event(struct timeline *timeline, const struct drawing *drawing,
		       const struct event *event)
{
	struct trace_json *json = &timeline->json;
	const struct catalog *catalog = json->catalog;
	const struct stream *stream = catalog_stream(catalog, event->stream);
	const char *type = text_at(catalog, event, drawing->type);
	const int64_t duration = drawing->duration < 0 ? 0 : event->fields[drawing->duration];
	const char *name = text_at(catalog, event, drawing->label);

	if (!*name)
		name = text_at(catalog, event, drawing->function);
	if (!*name)
		name = drawing->topic;
	if (g_str_equal(type, EVENT_PHASE) && duration == 0) {
		mark_phase(timeline, event->thread, event->time, name);
		return;
	}
	if (g_str_equal(type, EVENT_LOAD) && drawing->value >= 0 &&
	    isfinite(real_of_field(event->fields[drawing->value]))) {
		trace_open(json, 'C', trace_track(json, event->thread, drawing->topic), event->time,
			   text_at(catalog, event, drawing->function));
		trace_arguments(json);
		trace_real(json, "load", real_of_field(event->fields[drawing->value]));
		trace_close(json);
	}
	trace_open_slice(json, event->thread, drawing->topic,
			 (struct time_range){ event->time, time_after(event->time, duration) },
			 name);
	trace_arguments(json);
	for (uint32_t i = 0; i < stream->field_count; i++)
		if (drawing->arguments >> i & 1)
			put_field(json, &stream->fields[i], event->fields[i]);
	put_caller(json, event->node);
	trace_close(json);
}

static bool draw_events(struct timeline *timeline, GError **error)
{
	const struct selection *selection = timeline->json.selection;
	const uint32_t count = catalog_count(selection->catalog, TABLE_STREAMS);
	g_autofree bool *streams = g_new0(bool, count + 1);
	g_autofree struct drawing *drawings = g_new0(struct drawing, count + 1);
	struct mpi_listing *mpi = NULL;
	GError *failure = NULL;

	if (!mpi_listing_open(selection->model->reader, &mpi, error))
		return false;
	for (stream_id id = 0; id < count; id++) {
		streams[id] = is_drawn(selection->catalog, id);
		drawings[id] = drawing_of(selection->catalog, id);
	}

	g_autoptr(SelectionScan) scan = selection_scan_open(selection, streams, true);

	while (!ferror(timeline->json.out)) {
		const struct event *event = selection_scan_next(scan, &failure);
		bool inferred = false;

		if (event && mpi_listing_takes(mpi, event->stream))
			event = mpi_listing_translate(mpi, event, &inferred, &failure);
		if (!event)
			break;
		draw_event(timeline, &drawings[event->stream], event);
	}
	mpi_listing_destroy(mpi);
	for (thread_id id = 0; id < catalog_count(selection->catalog, TABLE_THREADS); id++)
		if (timeline->phases[id])
			mark_phase(timeline, id,
				   MIN(catalog_thread(selection->catalog, id)->end,
				       selection->model->range.to),
				   NULL);
	return pass_failure(failure, error);
}

static void put_arrow_end(struct timeline *timeline, char phase, thread_id thread, int64_t time)
{
	struct trace_json *json = &timeline->json;

	trace_open(json, phase, trace_track(json, thread, g_intern_static_string(MPI_CALLS_STREAM)),
		   time, "message");
	trace_text(json, "cat", "message");
	trace_integer(json, "id", timeline->arrows);
	if (phase == 'f')
		trace_text(json, "bp", "e"); /* to the slice around it, rather than the next */
	trace_close(json);
}

static void draw_arrow(void *context, const struct matched_message *message, bool sent,
		       bool received)
{
	struct timeline *timeline = context;
	const struct traced_call *send = &message->send.start, *receive = &message->receive.end;

	/* Two hosts' clocks can put a message's arrival first, which no viewer draws. */
	if (!sent || !received || arrival_time(receive) < send->enter) {
		timeline->without_arrow++;
		return;
	}
	timeline->arrows++;
	put_arrow_end(timeline, 's', send->thread, send->enter);
	put_arrow_end(timeline, 'f', receive->thread, arrival_time(receive));
}

struct wait_state {
	const struct pattern_instance *instance;
	metric_id metric;
};

static int compare_wait_states(const void *left, const void *right)
{
	const struct wait_state *a = left, *b = right;

	if (a->instance->start != b->instance->start)
		return a->instance->start < b->instance->start ? -1 : 1;
	if (a->instance->seconds != b->instance->seconds)
		return a->instance->seconds > b->instance->seconds ? -1 : 1;
	return (a->metric > b->metric) - (a->metric < b->metric);
}

/* The search keeps the longest few of each pattern, call path and thread. */
static GArray *list_wait_states(const struct selection *selection)
{
	const struct pattern_results *results = selection->model->patterns;
	GArray *states = g_array_new(FALSE, FALSE, sizeof(struct wait_state));

	for (uint32_t p = 0; results && p < pattern_results_count(results); p++) {
		const metric_id metric = pattern_results_at(results, p)->metric;
		g_autoptr(GPtrArray) cells = pattern_cells(selection, p);

		for (size_t c = 0; metric != NO_ID && c < cells->len; c++) {
			const struct pattern_cell *cell = cells->pdata[c];

			for (int i = 0; i < WORST_INSTANCES && cell->sum.worst[i].seconds > 0; i++)
				g_array_append_vals(
					states, &(struct wait_state){ &cell->sum.worst[i], metric },
					1);
		}
	}
	g_array_sort(states, compare_wait_states);
	return states;
}

static void draw_wait_states(struct trace_json *json)
{
	g_autoptr(GArray) states = list_wait_states(json->selection);

	for (size_t i = 0; i < states->len; i++) {
		const struct wait_state *state = &g_array_index(states, struct wait_state, i);
		const struct pattern_instance *instance = state->instance;
		const int64_t start = MAX(instance->start, json->selection->model->range.from);
		const int64_t end = time_after(start, llround(instance->seconds * NS_PER_SECOND));

		trace_open_slice(json, instance->thread,
				 g_intern_static_string("longest wait states"),
				 (struct time_range){ start, end },
				 metric_name(json->catalog, state->metric));
		trace_arguments(json);
		put_caller(json, instance->node);
		trace_close(json);
	}
}

static json_t *describe(const struct timeline *timeline, const struct selection *selection)
{
	g_autoptr(GPtrArray) remarks = export_remarks(selection);
	g_autofree double *sums = selection_sums(selection);
	json_t *notes = json_array(), *totals = json_object();

	for (size_t i = 0; i < remarks->len; i++) {
		g_autofree char *safe = text_printable(remarks->pdata[i]);

		json_array_append_new(notes, json_string(safe));
	}
	for (uint32_t i = 0; i < selection_shown_count(selection); i++) {
		const struct shown_metric shown = selection_shown(selection, i);
		g_autofree char *name =
			text_printable(metric_name(selection->catalog, shown.metric));
		const double total = known_value(selection, shown, sums);

		json_object_set_new(totals, name, isfinite(total) ? json_real(total) : json_null());
	}
	return json_pack("{s:s, s:o, s:o, s:I}", "source", "perfk", "notes", notes, "totals",
			 totals, "messages_without_arrow", (json_int_t)timeline->without_arrow);
}

static bool has_timeline(const struct catalog *catalog)
{
	for (stream_id id = 0; id < catalog_count(catalog, TABLE_STREAMS); id++)
		if (is_drawn(catalog, id))
			return true;
	return find_sample_stream(catalog) != NO_ID;
}

bool export_perfetto(const struct selection *selection, FILE *out, GError **error)
{
	g_autofree const char **phases =
		g_new0(const char *, catalog_count(selection->catalog, TABLE_THREADS) + 1);
	struct timeline timeline = { .phases = phases };

	if (!has_timeline(selection->catalog))
		return fail(
			error,
			"%s holds only sums, and a timeline needs samples or a trace: record with "
			"-e cpu or --trace, or export a profile, such as --to pprof",
			selection->model->path);
	trace_json_begin(&timeline.json, selection, out);

	/* An arrow follows its slices, since viewers keep the file's order for equal times. */
	const bool drawn =
		trace_samples(&timeline.json, error) && draw_events(&timeline, error) &&
		(ferror(out) || visit_selected_messages(selection, draw_arrow, &timeline, error));

	draw_wait_states(&timeline.json);
	trace_json_end(&timeline.json);
	if (!drawn)
		return false;

	json_auto_t *description = describe(&timeline, selection);

	fputs(",\n\"otherData\":", out);
	json_dumpf(description, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
	fputs("}\n", out);
	return true;
}

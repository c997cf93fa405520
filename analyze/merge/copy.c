#include "analyze/merge/copy.h"

#include "analyze/losses.h"
#include "analyze/mpi/streams.h"

#include "store/combine.h"
#include "store/flow/graph.h"

#define COMMIT_BYTES (32 << 20)

static int64_t translate_field(struct translation *translation, struct clock_map map,
			       enum field_kind kind, int64_t time, int64_t value)
{
	switch (kind) {
	case FIELD_NANOSECONDS:
		return map_length(map, value);
	case FIELD_DURATION:
		/* By its end, so that rounding cannot make it overlap the next event. */
		return value > 0 ? map_time(map, time_after(time, value)) - map_time(map, time)
				 : value;
	case FIELD_STRING:
		return translate_string(translation, (string_id)value);
	case FIELD_NODE:
		return translation->ids[TABLE_NODES][value];
	case FIELD_THREAD:
		return value < 0 ? value : (int64_t)translation->ids[TABLE_THREADS][value];
	default:
		return value;
	}
}

static void copy_event(struct translation *translation, const struct event *event,
		       struct writer *writer, bool is_unfinished)
{
	const struct stream *stream = catalog_stream(translation->from, event->stream);
	const struct placement *placement = placement_of(translation, event->thread);
	int64_t fields[MAX_STREAM_FIELDS];
	const struct event copy = {
		translation->ids[TABLE_STREAMS][event->stream],
		translation->ids[TABLE_THREADS][event->thread],
		translation->ids[TABLE_NODES][event->node],
		map_time(placement->map, event->time),
		fields,
	};

	for (uint32_t i = 0; i < stream->field_count; i++)
		fields[i] = translate_field(translation, placement->map, stream->fields[i].kind,
					    event->time, event->fields[i]);
	writer_append(writer, &copy);
	/* An unfinished recording's events may be newer than its hosts' ends. */
	if (is_unfinished && copy.time > catalog_host(translation->to, placement->host)->end)
		catalog_edit_host(translation->to, placement->host)->end = copy.time;
}

static bool copy_events(struct reader *reader, struct translation *translation,
			struct writer *writer, GError **error)
{
	g_autoptr(EventScan) scan =
		event_scan_open(reader, &(struct event_filter){ .range = ALL_TIME });
	const bool is_unfinished = reader_state(reader) != RECORDING_FINISHED;
	GError *failure = NULL;
	thread_id thread = NO_ID;

	for (const struct event *event; (event = event_scan_next(scan, &failure));) {
		/* Where one thread's events end, a commit cuts no chunk in two. */
		if (writer_buffered(writer) > (event->thread == thread ? 2 : 1) * COMMIT_BYTES &&
		    !writer_commit(writer, error))
			return false;
		thread = event->thread;
		copy_event(translation, event, writer, is_unfinished);
	}
	return pass_failure(failure, error);
}

static uint32_t translate_id(void *context, enum table table, uint32_t id)
{
	struct translation *translation = context;

	return table == TABLE_STRINGS ? translate_string(translation, id)
				      : translation->ids[table][id];
}

static bool copy_graphs(struct reader *reader, struct translation *translation,
			struct writer *writer, GError **error)
{
	for (thread_id id = 0; id < catalog_count(translation->from, TABLE_THREADS); id++) {
		g_autoptr(FlowGraph) graph = flow_graph_read(reader, id, error);

		if (!graph)
			return false;
		if (!graph->length)
			continue;
		flow_graph_translate(graph, translate_id, translation);
		writer_add_graph(writer, translation->ids[TABLE_THREADS][id], graph);
	}
	return true;
}

static void mark_charged(const struct catalog *catalog, metric_id metric, bool *charged)
{
	for (; metric != NO_ID; metric = catalog_metric(catalog, metric)->parent)
		charged[metric] = true;
}

/* The values of the metrics that no stream feeds exist only in the profile. */
static bool copy_unstreamed_values(struct reader *reader, const struct translation *translation,
				   struct writer *writer, GError **error)
{
	const struct catalog *from = translation->from;
	g_autofree bool *charged = g_new0(bool, catalog_count(from, TABLE_METRICS) + 1);
	g_autoptr(Profile) profile = NULL;

	for (stream_id id = 0; id < catalog_count(from, TABLE_STREAMS); id++) {
		const struct stream *stream = catalog_stream(from, id);

		mark_charged(from, stream->count_metric, charged);
		for (uint32_t i = 0; i < stream->field_count; i++)
			mark_charged(from, stream->fields[i].metric, charged);
	}
	for (metric_id id = 0; id < catalog_count(from, TABLE_METRICS); id++) {
		if (charged[id] || catalog_metric(from, id)->formula != EMPTY_STRING)
			continue;
		profile = profile ?: reader_profile(reader, ALL_TIME, error);
		if (!profile)
			return false;

		size_t count = 0;
		const struct cell *cells = profile_cells(profile, id, &count);

		for (size_t i = 0; i < count; i++)
			profile_combine(
				writer_profile(writer), translation->ids[TABLE_METRICS][id],
				catalog_metric(from, id)->type,
				(struct cell){ translation->ids[TABLE_NODES][cells[i].node],
					       translation->ids[TABLE_THREADS][cells[i].thread],
					       cells[i].value });
	}
	return true;
}

void note_state(struct reader *reader, const struct translation *translation)
{
	const host_id host = translation->placements[0].host;

	add_loss(translation->to, host, "", "interrupted_recordings",
		 reader_state(reader) == RECORDING_INTERRUPTED,
		 "of the merged recordings had been interrupted, and held only what was written "
		 "until then");
	add_loss(translation->to, host, "", "live_recordings",
		 reader_state(reader) == RECORDING_LIVE,
		 "of the merged recordings had not ended: merge again when the job has");
}

static bool check_flow(const struct translation *translation, GError **error)
{
	const bool has_flow = flow_is_declared(translation->from);

	return !catalog_count(translation->to, TABLE_STREAMS) ||
	       has_flow == flow_is_declared(translation->to) ||
	       fail(error,
		    "%s was recorded %s --flow, unlike the files before it; merge each kind by "
		    "itself",
		    translation->path, has_flow ? "with" : "without");
}

bool copy_recording(struct reader *reader, struct translation *translation, struct writer *writer,
		    GError **error)
{
	if (!check_flow(translation, error) || !translate_tables(translation, error))
		return false;
	translate_description(translation);
	note_state(reader, translation);
	if (!copy_events(reader, translation, writer, error) ||
	    (flow_is_stored(reader) && !copy_graphs(reader, translation, writer, error)))
		return false;
	if (reader_state(reader) == RECORDING_FINISHED &&
	    !copy_unstreamed_values(reader, translation, writer, error))
		return false;
	writer_store_profile(writer);
	return writer_buffered(writer) <= COMMIT_BYTES || writer_commit(writer, error);
}

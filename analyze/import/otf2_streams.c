/* The metrics, streams and losses of an imported trace. */
#include "analyze/import/otf2_trace.h"
#include "analyze/losses.h"
#include "store/layout.h"

enum {
	COUNTER_DESCRIPTION = 2,
	COUNTER_MODE,
	COUNTER_TYPE,
	COUNTER_EXPONENT,
	COUNTER_UNIT,
};

static const struct metric_layout time_metric = { "time", UNIT_SECONDS, "time in regions" };
static const struct metric_layout visits_metric = { "visits", UNIT_COUNT, "entries to regions" };

static const struct field_layout visit_fields[VISIT_FIELDS] = {
	{ "function", FIELD_STRING },
	{ "duration", FIELD_DURATION },
};

static const struct field_layout stretch_field = { "duration", FIELD_DURATION, &time_metric };
static const struct metric_layout cpu_metric = { "cpu", UNIT_SECONDS, "CPU time, sampled" };
static const struct metric_layout samples_metric = { "samples", UNIT_COUNT, "CPU samples" };
static const struct field_layout period_field = { "period", FIELD_NANOSECONDS, &cpu_metric };

static const struct stream_layout streams[TRACE_STREAMS] = {
	[TRACE_CALLS] = { MPI_CALLS_STREAM, "mpi", STREAM_TRACE, mpi_call_layout, CALL_FIELDS,
			  &visits_metric },
	[TRACE_MESSAGES] = { MPI_MESSAGES_STREAM, "mpi", STREAM_TRACE, mpi_message_layout,
			     MESSAGE_FIELDS },
	[TRACE_COMMUNICATORS] = { MPI_COMMUNICATORS_STREAM, "mpi", STREAM_TRACE },
	[TRACE_OMP] = { OMP_STREAM, "omp", STREAM_TRACE, omp_layout, OMP_FIELDS },
	[TRACE_SAMPLES] = { "cpu", "cpu", STREAM_SAMPLES, &period_field, 1, &samples_metric },
	[TRACE_VISITS] = { VISITS_STREAM, NULL, STREAM_TRACE, visit_fields, VISIT_FIELDS,
			   &visits_metric },
	[TRACE_STRETCHES] = { STRETCHES_STREAM, NULL, STREAM_SUMS, &stretch_field, STRETCH_FIELDS },
};

static const struct {
	const char *name, *text;
} losses[TRACE_LOSSES] = {
	[LOSS_SKIPPED] = { "skipped_events", "of the trace's events are of kinds that perfk skips, "
					     "such as one-sided transfers, tasks and I/O" },
	[LOSS_COUNTERS] = { "skipped_readings", "of the trace's metric readings were skipped: only "
						"a thread's own accumulating integers are read" },
	[LOSS_UNBALANCED] = { "unbalanced_regions",
			      "of the trace's entries and exits have no counterpart, so some "
			      "regions' times are too long or missing" },
	[LOSS_BACKWARDS] = { "backward_times", "of the trace's events lie before its start or the "
					       "event before them, and were moved there" },
	[LOSS_PAUSES] = { "paused_measurement",
			  "times, the tracer was switched off, so events are missing" },
	[LOSS_REQUESTS] = { "unknown_requests", "of MPI's receives and collectives lack their "
						"start or their end in the "
						"trace, so their messages and waits are missing" },
	[LOSS_PEERS] = { "unknown_peers", "of MPI's events name a communicator that the trace does "
					  "not define, so their partners are unknown" },
};

void trace_define_metrics(struct trace *trace)
{
	for (size_t i = 0; i < TRACE_STREAMS; i++)
		trace->streams[i] = NO_ID;
	layout_metric(trace->catalog, &time_metric);
	layout_metric(trace->catalog, &visits_metric);
}

static void add_stream(struct trace *trace, enum trace_stream stream)
{
	struct stream_layout layout = streams[stream];
	struct field_layout facts[COMMUNICATOR_FIELDS];

	if (stream == TRACE_COMMUNICATORS) {
		for (size_t i = 0; i < COMMUNICATOR_FIELDS; i++)
			facts[i] = (struct field_layout){ communicator_field_names[i] };
		layout.fields = facts;
		layout.field_count = COMMUNICATOR_FIELDS;
	}
	trace->streams[stream] = layout_stream(trace->catalog, &layout);
}

void trace_define_stream(struct trace *trace, enum trace_stream stream)
{
	for (enum trace_stream each = TRACE_CALLS; each <= TRACE_COMMUNICATORS; each++)
		if (trace->streams[each] == NO_ID && stream <= TRACE_COMMUNICATORS)
			add_stream(trace, each);
	if (trace->streams[stream] == NO_ID)
		add_stream(trace, stream);
}

void trace_append(struct trace *trace, enum trace_stream stream, node_id node, int64_t time,
		  const int64_t *fields)
{
	if (trace->streams[stream] == NO_ID)
		trace_define_stream(trace, stream);
	writer_append(trace->import->writer,
		      &(struct event){ trace->streams[stream], trace->thread, node, time, fields });
}

static bool adds_up(const struct definition *counter)
{
	const uint64_t *values = counter->values;

	return values[COUNTER_MODE] == OTF2_METRIC_ACCUMULATED_START && !values[COUNTER_EXPONENT] &&
	       (values[COUNTER_TYPE] == OTF2_TYPE_UINT64 ||
		values[COUNTER_TYPE] == OTF2_TYPE_INT64);
}

stream_id trace_counter_stream(struct trace *trace, struct definition *counter)
{
	struct catalog *catalog = trace->catalog;

	if (counter->id != NO_ID || !adds_up(counter) ||
	    catalog_count(catalog, TABLE_METRICS) >= IMPORT_MAX_METRICS)
		return counter->id;

	const char *name = defined_text(trace, counter->values[OF_NAME]);
	const char *unit = defined_text(trace, counter->values[COUNTER_UNIT]);
	g_autofree char *stream = g_strconcat("counter_", name, NULL);
	const struct metric_layout metric = {
		*name && catalog_find_metric(catalog, name) == NO_ID ? name : stream,
		g_ascii_strcasecmp(unit, "bytes") == 0 ? UNIT_BYTES : UNIT_COUNT,
		defined_text(trace, counter->values[COUNTER_DESCRIPTION]),
	};
	const struct field_layout field = { "gain", FIELD_INTEGER, &metric };

	counter->id = catalog_find_stream(catalog, stream);
	if (counter->id == NO_ID)
		counter->id = layout_stream(
			catalog, &(struct stream_layout){ stream, NULL, STREAM_SUMS, &field, 1 });
	return counter->id;
}

void trace_store_losses(const struct trace *trace)
{
	for (size_t i = 0; i < TRACE_LOSSES; i++)
		add_loss(trace->catalog, 0, "", losses[i].name, trace->losses[i], losses[i].text);
}

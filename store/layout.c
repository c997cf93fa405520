#include "store/layout.h"

#define METRIC(...) (&(const struct metric_layout){ __VA_ARGS__ })
#define OMP_WAIT(name, description) METRIC(name, UNIT_SECONDS, description, &omp_wait)

const struct field_layout mpi_call_layout[CALL_FIELDS] = {
	[CALL_FUNCTION] = { "function", FIELD_STRING },
	[CALL_CALLS] = { "calls", FIELD_INTEGER, METRIC("mpi_calls", UNIT_COUNT, "MPI calls") },
	[CALL_DURATION] = { "duration", FIELD_DURATION,
			    METRIC("mpi_time", UNIT_SECONDS, "time in MPI calls") },
	[CALL_BYTES] = { "bytes", FIELD_BYTES,
			 METRIC("mpi_bytes", UNIT_BYTES, "bytes that MPI calls moved") },
	[CALL_SIZE_CLASS] = { "size_class" },
	[CALL_COMMUNICATOR] = { "communicator" },
	[CALL_PEER] = { "peer" },
	[CALL_TAG] = { "tag" },
	[CALL_OUTCOME] = { "outcome", FIELD_STRING },
};

const struct field_layout mpi_message_layout[MESSAGE_FIELDS] = {
	[MESSAGE_STEP] = { "step" },
	[MESSAGE_COUNT] = { "count" },
	[MESSAGE_COMMUNICATOR] = { "communicator" },
	[MESSAGE_PEER] = { "peer" },
	[MESSAGE_TAG] = { "tag" },
	[MESSAGE_BYTES] = { "bytes", FIELD_BYTES },
	[MESSAGE_REQUEST] = { "request" },
	[MESSAGE_FLAGS] = { "flags" },
};

static const struct metric_layout omp_wait = { "omp_wait", UNIT_SECONDS,
					       "waiting for other threads, spinning or asleep" };

const struct field_layout omp_layout[OMP_FIELDS] = {
	[OMP_FUNCTION] = { "function", FIELD_STRING },
	[OMP_CALLS] = { "calls" },
	[OMP_EXECUTIONS] = { "executions" },
	[OMP_DURATION] = { "duration", FIELD_DURATION },
	[OMP_WAITED] = { "waited", FIELD_NANOSECONDS },
	[OMP_HELD] = { "held", FIELD_NANOSECONDS },
	[OMP_LOCK] = { "lock" },
	[OMP_INSTANCE] = { "instance" },
	[OMP_TEAM_SIZE] = { "team_size" },
	[OMP_BARRIER] = { "barrier" },
	[OMP_IN_REGION] = { "in_region", FIELD_DURATION,
			    METRIC("omp_time", UNIT_SECONDS,
				   "time in parallel regions, with the waits in them") },
	[OMP_IMPLICIT_WAIT] = { "implicit_wait", FIELD_DURATION,
				OMP_WAIT("omp_implicit_barrier",
					 "waiting at the ends of regions, loops and sections") },
	[OMP_EXPLICIT_WAIT] = { "explicit_wait", FIELD_DURATION,
				OMP_WAIT("omp_explicit_barrier",
					 "waiting at barrier directives; with gcc, also after "
					 "static loops") },
	[OMP_CRITICAL_WAIT] = { "critical_wait", FIELD_DURATION,
				OMP_WAIT("omp_critical", "waiting to enter critical sections") },
	[OMP_LOCK_WAIT] = { "lock_wait", FIELD_DURATION,
			    OMP_WAIT("omp_lock", "waiting for OpenMP locks") },
	[OMP_MUTEX_WAIT] = { "mutex_wait", FIELD_DURATION,
			     OMP_WAIT("omp_mutex", "sleeping on contended pthread mutexes") },
};

metric_id catalog_define_metric(struct catalog *catalog, const char *name, enum unit unit,
				metric_id parent, const char *description)
{
	const struct metric metric = { .name = catalog_intern_string(catalog, name),
				       .description = catalog_intern_string(catalog, description),
				       .unit = unit,
				       .parent = parent };

	return catalog_intern_metric(catalog, &metric);
}

void catalog_mark_metric(struct catalog *catalog, metric_id id, uint32_t flags, const char *caveat)
{
	const string_id text = catalog_intern_string(catalog, caveat);
	struct metric *metric = catalog_edit_metric(catalog, id);

	metric->flags |= flags;
	metric->caveat = text;
}

stream_id catalog_define_stream(struct catalog *catalog, const char *name, const char *experiment,
				enum stream_kind kind, metric_id count_metric,
				const struct field_definition *fields, size_t field_count)
{
	struct stream stream = { catalog_intern_string(catalog, name),
				 catalog_intern_string(catalog, experiment), kind, count_metric,
				 field_count };

	g_assert(field_count <= MAX_STREAM_FIELDS);
	for (size_t i = 0; i < field_count; i++)
		stream.fields[i] = (struct field){ catalog_intern_string(catalog, fields[i].name),
						   fields[i].kind, fields[i].metric };
	return catalog_add_stream(catalog, &stream);
}

static metric_id define_below(struct catalog *catalog, const struct metric_layout *layout,
			      metric_id parent)
{
	return layout ? catalog_define_metric(catalog, layout->name, layout->unit, parent,
					      layout->description)
		      : NO_ID;
}

metric_id layout_metric(struct catalog *catalog, const struct metric_layout *layout)
{
	return define_below(catalog, layout,
			    define_below(catalog, layout ? layout->parent : NULL, NO_ID));
}

stream_id layout_stream(struct catalog *catalog, const struct stream_layout *layout)
{
	const metric_id count_metric = layout_metric(catalog, layout->count_metric);
	g_autofree struct field_definition *fields =
		g_new(struct field_definition, layout->field_count);

	for (size_t i = 0; i < layout->field_count; i++) {
		const struct field_layout *field = &layout->fields[i];

		fields[i] = (struct field_definition){ field->name, field->kind,
						       layout_metric(catalog, field->metric) };
	}
	return catalog_define_stream(catalog, layout->name, layout->experiment, layout->kind,
				     count_metric, fields, layout->field_count);
}

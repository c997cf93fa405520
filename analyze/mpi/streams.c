#include "analyze/mpi/streams.h"

/* Fields that hold strings are checked as they are read, so they must be the expected ones. */
static bool find_stream(const struct catalog *catalog, const char *name, uint32_t field_count,
			uint32_t string_fields, stream_id *id, GError **error)
{
	*id = catalog_find_stream(catalog, name);
	if (*id == NO_ID)
		return true;

	const struct stream *stream = catalog_stream(catalog, *id);

	for (uint32_t i = 0; i < field_count; i++)
		if (i >= stream->field_count ||
		    (stream->fields[i].kind == FIELD_STRING) != (string_fields >> i & 1))
			return fail(error, "the recording is damaged: its %s events lack fields",
				    name);
	return true;
}

static bool read_shed(GArray *shed, struct reader *reader, stream_id stream, GError **error)
{
	const struct catalog *catalog = reader_catalog(reader);
	g_autofree bool *wanted = only_streams(catalog, stream, NO_ID);
	g_autoptr(EventScan) scan =
		event_scan_open(reader, &(struct event_filter){ wanted, NULL, ALL_TIME, true });
	GError *failure = NULL;

	for (const struct event *event; (event = event_scan_next(scan, &failure));) {
		const struct shed_function function = {
			process_of_thread(catalog, event->thread)->host,
			catalog_string(catalog, (string_id)event->fields[0]), event->time
		};

		g_array_append_val(shed, function);
	}
	return pass_failure(failure, error);
}

bool mpi_streams_init(struct mpi_streams *streams, struct reader *reader, GError **error)
{
	const struct catalog *catalog = reader_catalog(reader);
	stream_id shed;

	*streams = (struct mpi_streams){
		.shed = g_array_new(FALSE, FALSE, sizeof(struct shed_function)),
		.ranks = g_hash_table_new(NULL, NULL),
	};
	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++) {
		const struct process *process = catalog_process(catalog, id);

		if (process->rank < 0 || process->rank == INT32_MAX)
			continue;
		g_hash_table_add(streams->ranks, GINT_TO_POINTER(process->rank));
		streams->world_size =
			MAX(streams->world_size,
			    MAX(process->job_size, MIN(process->rank, INT32_MAX - 1) + 1));
	}
	streams->has_all_ranks = g_hash_table_size(streams->ranks) == (guint)streams->world_size;
	if (!find_stream(catalog, MPI_CALLS_STREAM, CALL_FIELDS,
			 1 << CALL_FUNCTION | 1 << CALL_OUTCOME, &streams->calls, error) ||
	    !find_stream(catalog, MPI_MESSAGES_STREAM, MESSAGE_FIELDS, 0, &streams->messages,
			 error) ||
	    !find_stream(catalog, MPI_SHED_STREAM, 1, 1, &shed, error))
		return false;
	streams->is_trace = streams->calls != NO_ID && streams->messages != NO_ID &&
			    catalog_stream(catalog, streams->calls)->kind == STREAM_TRACE &&
			    catalog_stream(catalog, streams->messages)->kind == STREAM_TRACE;
	return shed == NO_ID || read_shed(streams->shed, reader, shed, error);
}

void mpi_streams_deinit(struct mpi_streams *streams)
{
	g_clear_pointer(&streams->shed, g_array_unref);
	g_clear_pointer(&streams->ranks, g_hash_table_unref);
}

bool *only_streams(const struct catalog *catalog, stream_id first, stream_id second)
{
	const uint32_t count = catalog_count(catalog, TABLE_STREAMS);
	bool *wanted = g_new(bool, count + 1);

	for (stream_id id = 0; id < count; id++)
		wanted[id] = id == first || id == second;
	return wanted;
}

const struct process *process_of_thread(const struct catalog *catalog, thread_id thread)
{
	return catalog_process(catalog, catalog_thread(catalog, thread)->process);
}

int64_t message_size_class(int64_t bytes)
{
	return bytes > 0 ? g_bit_storage((gulong)bytes) : 0;
}

bool pass_failure(GError *failure, GError **error)
{
	if (failure)
		g_propagate_error(error, failure);
	return !failure;
}

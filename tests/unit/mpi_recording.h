/*
 * Generates MPI recordings, call by call. Rank R has thread R, and calls from line 10 * (R + 1) of
 * `solve` unless told otherwise. Times are nanoseconds.
 */
#pragma once

#include "analyze/mpi/streams.h"
#include "store/communicators.h"
#include "store/writer.h"

struct mpi_job {
	int32_t ranks;
	int32_t job_size;	/* more than `ranks` leaves the last ones unrecorded */
	int32_t ranks_per_host; /* 0 for one host */
	int64_t length;
	bool sums, samples_only;
	bool attached; /* no MPI_Init at time 0 */
};

struct mpi_recording {
	struct catalog *catalog;
	struct writer *writer;
	stream_id samples, calls, messages, shed, communicators;
};

/* The communicator is the world unless given, and ranks are within it. */
struct planted {
	int32_t rank;
	int64_t enter, leave;
	int64_t peer, tag, bytes, request, flags, communicator;
};

static inline stream_id plant_stream(struct catalog *catalog, const char *name,
				     enum stream_kind kind, const char *fields)
{
	static const struct {
		const char *field;
		enum field_kind kind;
		enum unit unit;
		const char *metric;
	} kinds[] = {
		{ "function", FIELD_STRING },
		{ "shed_function", FIELD_STRING },
		{ "outcome", FIELD_STRING },
		{ "path", FIELD_STRING },
		{ "kind", FIELD_STRING },
		{ "period", FIELD_NANOSECONDS, UNIT_SECONDS, "cpu" },
		{ "duration", FIELD_DURATION, UNIT_SECONDS, "mpi_time" },
		{ "calls", FIELD_INTEGER, UNIT_COUNT, "mpi_calls" },
	};
	g_auto(GStrv) names = g_strsplit(fields, " ", 0);
	struct stream stream = { catalog_intern_string(catalog, name), .kind = kind,
				 .count_metric = NO_ID, .field_count = g_strv_length(names) };

	for (size_t i = 0; names[i]; i++) {
		struct field *field = &stream.fields[i];

		*field =
			(struct field){ catalog_intern_string(catalog, names[i]), .metric = NO_ID };
		for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++) {
			if (!g_str_equal(kinds[k].field, names[i]))
				continue;
			field->kind = kinds[k].kind;
			if (kinds[k].metric)
				field->metric = catalog_intern_metric(
					catalog,
					&(struct metric){
						catalog_intern_string(catalog, kinds[k].metric),
						.unit = kinds[k].unit, .parent = NO_ID });
		}
	}
	return catalog_add_stream(catalog, &stream);
}

static inline node_id plant_frame(struct catalog *catalog, node_id parent, const char *file,
				  const char *name, uint32_t line)
{
	const object_id object = catalog_intern_object(
		catalog, &(struct object){ catalog_intern_string(catalog, file) });
	const frame_id frame = catalog_intern_frame(catalog, object, g_str_hash(name) + line);
	const struct function function = { catalog_intern_string(catalog, name), .object = object };
	const struct site site = { catalog_intern_function(catalog, &function),
				   catalog_intern_string(catalog, line ? "app.c" : ""), line };

	catalog_set_sites(catalog, frame, &site, 1);
	return catalog_intern_node(catalog, parent, frame);
}

/* `functions` are the library's frames, the outermost first, with spaces between them. */
static inline node_id plant_path(struct mpi_recording *recording, int32_t rank,
				 const char *functions)
{
	g_auto(GStrv) names = g_strsplit(functions, " ", 0);
	node_id node =
		plant_frame(recording->catalog, ROOT_NODE, "/bin/app", "solve", 10 * (rank + 1));

	for (size_t i = 0; names[i]; i++)
		node = plant_frame(recording->catalog, node, "/lib/libmpi.so.40", names[i], 0);
	return node;
}

static inline void plant_event(struct mpi_recording *recording, stream_id stream,
			       const char *functions, struct planted what, const int64_t *fields)
{
	writer_append(recording->writer,
		      &(struct event){ stream, (thread_id)what.rank,
				       plant_path(recording, what.rank, functions), what.enter,
				       fields });
}

/* Negative bytes are none. */
static inline void plant_call(struct mpi_recording *recording, const char *function,
			      struct planted call)
{
	const int64_t fields[CALL_FIELDS] = {
		catalog_intern_string(recording->catalog, function),
		1,
		call.leave - call.enter,
		MAX(call.bytes, 0),
		call.bytes < 0 ? MPI_NONE : message_size_class(call.bytes),
		call.communicator,
		call.peer,
		call.tag,
	};

	plant_event(recording, recording->calls, function, call, fields);
}

/* A call that only takes time, such as MPI_Wait. */
static inline void plant_plain(struct mpi_recording *recording, const char *function, int32_t rank,
			       int64_t enter, int64_t leave)
{
	plant_call(recording, function,
		   (struct planted){ rank, enter, leave, MPI_NONE, MPI_NONE, MPI_NONE,
				     .communicator = MPI_NONE });
}

/* A step of the call that was planted for the same time. */
static inline void plant_step(struct mpi_recording *recording, const char *function,
			      enum mpi_step step, struct planted what)
{
	const int64_t fields[MESSAGE_FIELDS] = {
		step,	  1,	      what.communicator, what.peer,
		what.tag, what.bytes, what.request,	 what.flags
	};

	plant_event(recording, recording->messages, function, what, fields);
}

/* With a request, these two are the non-blocking calls. */
static inline void plant_send(struct mpi_recording *recording, struct planted send)
{
	const char *function = send.request ? "MPI_Isend" : "MPI_Send";

	plant_call(recording, function, send);
	plant_step(recording, function, STEP_SEND, send);
}

static inline void plant_receive(struct mpi_recording *recording, struct planted receive)
{
	const char *function = receive.request ? "MPI_Irecv" : "MPI_Recv";

	plant_call(recording, function, receive);
	plant_step(recording, function, receive.request ? STEP_RECEIVE : STEP_RECEIVED, receive);
}

static inline void plant_wait(struct mpi_recording *recording, enum mpi_step step,
			      struct planted wait)
{
	plant_plain(recording, "MPI_Wait", wait.rank, wait.enter, wait.leave);
	plant_step(recording, "MPI_Wait", step, wait);
}

static inline void plant_sample(struct mpi_recording *recording, const char *functions,
				int32_t rank, int64_t time, int64_t period)
{
	plant_event(recording, recording->samples, functions, (struct planted){ rank, time },
		    &period);
}

static inline void plant_shedding(struct mpi_recording *recording, const char *function,
				  int32_t rank, int64_t time)
{
	const int64_t name = catalog_intern_string(recording->catalog, function);

	plant_event(recording, recording->shed, "", (struct planted){ rank, time }, &name);
}

static inline void plant_loss(struct mpi_recording *recording, const char *experiment,
			      const char *name)
{
	struct catalog *catalog = recording->catalog;

	catalog_set_loss(catalog, &(struct loss){ 0, catalog_intern_string(catalog, experiment),
						  catalog_intern_string(catalog, name),
						  catalog_intern_string(catalog, "were lost"),
						  .amount = 4 });
}

static inline void plant_fact(struct mpi_recording *recording, int32_t rank,
			      struct communicator_fact fact)
{
	int64_t fields[COMMUNICATOR_FIELDS];

	memcpy(fields, &fact, sizeof(fields));
	plant_event(recording, recording->communicators, "", (struct planted){ rank }, fields);
}

static inline void plant_ranks(struct catalog *catalog, struct mpi_job job)
{
	for (int32_t rank = 0; rank < job.ranks; rank++) {
		const host_id host = job.ranks_per_host ? rank / job.ranks_per_host : 0;
		const struct process process = { host,
						 100 + rank,
						 NO_ID,
						 rank,
						 MAX(job.job_size, job.ranks),
						 .end = job.length };
		g_autofree char *name = g_strdup_printf("node%u", host);

		if (host == catalog_count(catalog, TABLE_HOSTS))
			catalog_add_host(catalog,
					 &(struct host){ catalog_intern_string(catalog, name),
							 .end = job.length });
		catalog_add_thread(catalog,
				   &(struct thread){ catalog_add_process(catalog, &process),
						     process.pid, .end = job.length });
	}
}

static inline struct mpi_recording mpi_recording_begin(const char *path, struct mpi_job job)
{
	const enum stream_kind kind = job.sums ? STREAM_SUMS : STREAM_TRACE;
	struct catalog *catalog = catalog_create();
	struct mpi_recording recording = { catalog };
	g_autoptr(GString) facts = g_string_new(communicator_field_names[0]);

	for (size_t i = 1; i < COMMUNICATOR_FIELDS; i++)
		g_string_append_printf(facts, " %s", communicator_field_names[i]);
	plant_ranks(catalog, job);
	recording.samples = plant_stream(catalog, "cpu", STREAM_SAMPLES, "period");
	if (!job.samples_only) {
		recording.calls = plant_stream(
			catalog, MPI_CALLS_STREAM, kind,
			"function calls duration bytes size_class communicator peer tag outcome");
		recording.messages =
			plant_stream(catalog, MPI_MESSAGES_STREAM, kind,
				     "step count communicator peer tag bytes request flags");
		recording.shed =
			plant_stream(catalog, MPI_SHED_STREAM, STREAM_SUMS, "shed_function");
		recording.communicators =
			plant_stream(catalog, MPI_COMMUNICATORS_STREAM, STREAM_SUMS, facts->str);
	}
	recording.writer = writer_create(path, catalog, NULL);
	g_assert_nonnull(recording.writer);
	for (int32_t rank = 0; !job.attached && !job.samples_only && rank < job.ranks; rank++)
		plant_plain(&recording, "MPI_Init", rank, 0, 0);
	return recording;
}

static inline void mpi_recording_end(struct mpi_recording *recording)
{
	g_assert_true(writer_finish(recording->writer, NULL));
	writer_destroy(recording->writer);
	catalog_destroy(recording->catalog);
}

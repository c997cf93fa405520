/* Finds an OTF2 trace's anchor file, and hands its records to the parts that convert them. */
#include "analyze/import/otf2_trace.h"
#include "base/clock.h"
#include "store/time_limits.h"

#define MAGIC "OTF2"
#define MAGIC_OFFSET 2
#define COMMIT_BYTES (4 << 20)

/* The paths of a directory's anchor files. */
static GPtrArray *find_anchors(const char *directory)
{
	GPtrArray *anchors = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if (g_str_has_suffix(name, ".otf2") && g_file_test(path, G_FILE_TEST_IS_REGULAR))
			g_ptr_array_add(anchors, g_steal_pointer(&path));
	}
	return anchors;
}

bool is_otf2(const struct file_head *head)
{
	if (head->is_directory) {
		g_autoptr(GPtrArray) anchors = find_anchors(head->path);

		return anchors->len > 0;
	}
	return head->size >= MAGIC_OFFSET + sizeof(MAGIC) &&
	       memcmp(head->bytes + MAGIC_OFFSET, MAGIC, sizeof(MAGIC)) == 0;
}

static bool begin_location(struct trace *trace, uint64_t reference, GError **error)
{
	const struct definition *location = trace_find(trace, DEFINE_LOCATION, reference);

	if (!location || !trace_find(trace, DEFINE_PROCESS, location->values[OF_OWNER]))
		return fail(error, "it is damaged: a location belongs to no process");
	if (!trace->resolution)
		return fail(error, "it is damaged: it does not say how fast its clock runs");
	if (!trace->location)
		trace_assign_ranks(trace);
	trace->location = location;
	trace->thread = NO_ID;
	trace->now = 0;
	return true;
}

/* Only what has events was recorded. */
static void begin_thread(struct trace *trace)
{
	struct catalog *catalog = trace->catalog;
	struct definition *owner =
		trace_find(trace, DEFINE_PROCESS, trace->location->values[OF_OWNER]);
	int32_t number = 0;

	if (owner->id == NO_ID) {
		const struct definition *node =
			trace_find(trace, DEFINE_HOST, owner->values[OF_OWNER]);
		const host_id host = import_host(
			trace->import, node ? defined_text(trace, node->values[OF_NAME]) : NULL);

		owner->id = import_process(trace->import, host, owner->rank,
					   defined_text(trace, owner->values[OF_NAME]));
		catalog_edit_process(catalog, owner->id)->start = trace->now;
		if (owner->rank != NO_RANK)
			catalog_edit_process(catalog, owner->id)->job_size =
				(int32_t)member_count(trace->ranks);
		trace_omp_destroy(trace->omp);
		trace->omp = trace_omp_create();
	} else {
		number =
			catalog_thread(catalog, catalog_count(catalog, TABLE_THREADS) - 1)->tid + 1;
	}
	trace->thread = import_thread(trace->import, owner->id, number,
				      defined_text(trace, trace->location->values[OF_NAME]));
	trace->rank = owner->rank;
	trace->stretch_start = catalog_edit_thread(catalog, trace->thread)->start = trace->now;
	trace_mpi_begin(trace);
}

static void end_thread(struct trace *trace)
{
	trace_leave_all(trace);
	trace_mpi_end(trace);
	trace_omp_end_thread(trace);

	struct thread *thread = catalog_edit_thread(trace->catalog, trace->thread);
	struct process *process = catalog_edit_process(trace->catalog, thread->process);

	thread->end = trace->now;
	process->start = MIN(process->start, thread->start);
	process->end = MAX(process->end, thread->end);
	trace->end = MAX(trace->end, thread->end);
	trace->thread = NO_ID;
}

static bool advance_clock(struct trace *trace, uint64_t tick, GError **error)
{
	const __int128 time =
		(((__int128)tick - trace->first_tick) * NS_PER_SECOND + trace->resolution / 2) /
		trace->resolution;

	if (time > LONGEST_DURATION)
		return fail(error, "it is damaged: an event lies over two years after its start");
	trace->losses[LOSS_BACKWARDS] += time < 0;
	trace->now = time > trace->now ? (int64_t)time : trace->now;
	return true;
}

static event_handler *handler_of(enum otf2_kind kind)
{
	static event_handler *const handlers[ON_SEND] = {
		[ON_ENTER] = trace_enter,
		[ON_LEAVE] = trace_leave,
		[ON_SAMPLE] = trace_sample,
		[ON_COUNTER] = trace_count,
	};

	return kind >= ON_FORK	 ? trace_omp_event
	       : kind >= ON_SEND ? trace_mpi_event
				 : handlers[kind];
}

static bool take_event(struct trace *trace, const struct otf2_record *record, GError **error)
{
	event_handler *handle = handler_of(record->kind);

	if (trace->thread != NO_ID && record->time < trace->tick)
		trace->losses[LOSS_BACKWARDS]++;
	else if (advance_clock(trace, record->time, error))
		trace->tick = record->time;
	else
		return false;
	if (trace->thread == NO_ID)
		begin_thread(trace);
	trace->losses[LOSS_PAUSES] += record->kind == ON_PAUSE;
	return !handle || handle(trace, record, error);
}

static bool take_record(void *context, const struct otf2_record *record, const void *data,
			GError **error)
{
	struct trace *trace = context;
	struct writer *writer = trace->import->writer;

	if (record->kind < LOCATION_BEGIN)
		return trace->location || trace_define(trace, record, data, error);
	if (record->kind == LOCATION_BEGIN)
		return begin_location(trace, record->values[0], error);
	if (record->kind == LOCATION_END) {
		trace->losses[LOSS_SKIPPED] += (double)record->values[0];
		if (trace->thread != NO_ID)
			end_thread(trace);
		return true;
	}
	return take_event(trace, record, error) &&
	       (writer_buffered(writer) < COMMIT_BYTES || writer_commit(writer, error));
}

static bool describe_hosts(const struct trace *trace, GError **error)
{
	if (!catalog_count(trace->catalog, TABLE_THREADS))
		return fail(error, "it holds no events");
	for (host_id id = 0; id < catalog_count(trace->catalog, TABLE_HOSTS); id++) {
		struct host *host = catalog_edit_host(trace->catalog, id);

		host->end = trace->end;
		host->epoch = trace->date <= INT64_MAX - LATEST_TIME ? (int64_t)trace->date : 0;
	}
	trace_store_losses(trace);
	return true;
}

static bool convert(struct import *import, const char *anchor, GError **error)
{
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct visit));
	struct trace trace = { import, import->catalog, .thread = NO_ID, .stack = stack };

	for (size_t i = 0; i < G_N_ELEMENTS(trace.definitions); i++)
		trace.definitions[i] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	trace_define_metrics(&trace);

	const bool read =
		decode_otf2(anchor, take_record, &trace, error) && describe_hosts(&trace, error);

	if (trace.thread != NO_ID)
		end_thread(&trace);
	trace_omp_destroy(trace.omp);
	g_free(trace.ranks);
	for (size_t i = 0; i < G_N_ELEMENTS(trace.definitions); i++)
		g_hash_table_unref(trace.definitions[i]);
	return read;
}

bool import_otf2(struct import *import, GError **error)
{
	g_autoptr(GPtrArray) anchors = find_anchors(import->path);

	if (anchors->len > 1)
		return fail(error, "it holds %u traces: name the .otf2 file of one", anchors->len);
	return convert(import, anchors->len ? anchors->pdata[0] : import->path, error);
}

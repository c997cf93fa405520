#include "analyze/file_totals.h"

#include "analyze/mpi/streams.h"

enum {
	PATH = FILE_SUM_COUNT,
	KIND,
	SIZE_CLASS,
	FIELD_COUNT,
};

static const char *const field_names[FIELD_COUNT] = {
	[FILE_CALLS] = "calls",
	[FILE_NANOSECONDS] = "duration",
	[FILE_READS] = "reads",
	[FILE_READ_BYTES] = "read_bytes",
	[FILE_WRITES] = "writes",
	[FILE_WRITE_BYTES] = "write_bytes",
	[FILE_ERRORS] = "errors",
	[FILE_SEQUENTIAL] = "sequential",
	[PATH] = "path",
	[KIND] = "kind",
	[SIZE_CLASS] = "size_class",
};

struct layout {
	int places[FIELD_COUNT]; /* among the stream's fields */
	bool has_spans;		 /* a duration runs from its event's time on */
};

struct counter {
	const struct selection *selection;
	struct file_totals **by_path;
	GPtrArray *files;
};

static void file_totals_destroy(void *pointer)
{
	struct file_totals *file = pointer;

	g_array_unref(file->processes);
	g_free(file);
}

static bool find_fields(const struct selection *selection, stream_id stream, struct layout *layout,
			GError **error)
{
	const struct catalog *catalog = selection->catalog;
	const struct field *fields = catalog_stream(catalog, stream)->fields;

	for (size_t i = 0; i < FIELD_COUNT; i++) {
		const int place = catalog_find_field(catalog, stream, field_names[i]);

		if (place < 0 || (fields[place].kind == FIELD_STRING) != (i == PATH || i == KIND))
			return fail(error, "%s is damaged: its io events lack the field %s",
				    selection->model->path, field_names[i]);
		layout->places[i] = place;
	}
	layout->has_spans = fields[layout->places[FILE_NANOSECONDS]].kind == FIELD_DURATION;
	return true;
}

static struct file_totals *file_at(struct counter *counter, string_id path)
{
	struct file_totals **file = &counter->by_path[path];

	if (!*file) {
		*file = g_new0(struct file_totals, 1);
		(*file)->path = catalog_string(counter->selection->catalog, path);
		(*file)->path_id = path;
		(*file)->processes = g_array_new(FALSE, FALSE, sizeof(process_id));
		g_ptr_array_add(counter->files, *file);
	}
	return *file;
}

static void add_process(GArray *processes, process_id process)
{
	size_t at = processes->len;

	/* Events come by thread, and so mostly in the order of their processes. */
	while (at && g_array_index(processes, process_id, at - 1) > process)
		at--;
	if (!at || g_array_index(processes, process_id, at - 1) != process)
		g_array_insert_val(processes, at, process);
}

/* As in the profile: a call counts where it began, and its time where that passed. */
static void cut_to_range(int64_t *values, const struct event *event, const struct model *model)
{
	const int64_t left = model_event_time(model, event, values[FILE_NANOSECONDS]);
	const bool began_within = model_holds(model, event->thread, event->time);

	for (size_t i = 0; !began_within && i < FILE_SUM_COUNT; i++)
		values[i] = 0;
	values[FILE_NANOSECONDS] = left;
}

bool visit_file_accesses(const struct selection *selection, file_visitor *visit, void *context,
			 GError **error)
{
	const stream_id stream = catalog_find_stream(selection->catalog, "io");
	struct layout layout = { 0 };

	if (stream == NO_ID)
		return true;
	if (!find_fields(selection, stream, &layout, error))
		return false;

	g_autofree bool *streams = only_streams(selection->catalog, stream, NO_ID);
	g_autoptr(SelectionScan) scan = selection_scan_open(selection, streams, false);
	GError *failure = NULL;

	for (const struct event *event; (event = selection_scan_next(scan, &failure));) {
		int64_t values[FIELD_COUNT];

		for (size_t i = 0; i < FIELD_COUNT; i++)
			values[i] = event->fields[layout.places[i]];
		if (layout.has_spans)
			cut_to_range(values, event, selection->model);

		const struct file_access access = { event, (string_id)values[PATH],
						    (string_id)values[KIND], values[SIZE_CLASS],
						    values };

		if (!visit(context, &access))
			break;
	}
	return pass_failure(failure, error);
}

static bool count_access(void *context, const struct file_access *access)
{
	struct counter *counter = context;
	const struct catalog *catalog = counter->selection->catalog;
	struct file_totals *file = file_at(counter, access->path);
	const int64_t *values = access->sums;

	for (size_t i = 0; i < FILE_SUM_COUNT; i++)
		file->sums[i] += (double)values[i];
	file->timed_bytes += timed_bytes_of(access);
	if (access->size_class >= 0)
		file->sizes[size_bin(access->size_class)] +=
			(double)values[FILE_READS] + (double)values[FILE_WRITES];
	/* A call that only names a path does not learn its kind; a transfer does. */
	if (!file->kind || g_str_equal(file->kind, "other") || access->size_class >= 0)
		file->kind = catalog_string(catalog, access->kind);
	add_process(file->processes, catalog_thread(catalog, access->event->thread)->process);
	return true;
}

GPtrArray *total_files(const struct selection *selection, GError **error)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(file_totals_destroy);
	g_autofree struct file_totals **by_path =
		g_new0(struct file_totals *, catalog_count(selection->catalog, TABLE_STRINGS));
	struct counter counter = { selection, by_path, files };

	return visit_file_accesses(selection, count_access, &counter, error)
		       ? g_steal_pointer(&files)
		       : NULL;
}

bool path_is_kernels(const char *path)
{
	return g_str_has_prefix(path, "/proc/") || g_str_has_prefix(path, "/sys/");
}

bool file_is_stored(const struct file_totals *file)
{
	if (path_is_kernels(file->path))
		return false;
	return g_str_equal(file->kind, "file") || g_str_equal(file->kind, "directory") ||
	       (g_str_equal(file->kind, "other") && file->path[0] == '/');
}

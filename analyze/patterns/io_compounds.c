/* A compound for each read and write, with what came before it on the same file. */
#include "analyze/file_totals.h"
#include "analyze/patterns/extents.h"
#include "analyze/patterns/trace_pass.h"
#include "base/bisect.h"

enum {
	ACCESS,
	PREVIOUS,
	AHEAD,
	ROLES
};

enum {
	BYTES,
	REQUESTED,
	OFFSET,
	PREVIOUS_BYTES,
	PREVIOUS_OFFSET,
	EARLIER,
	READ_BEFORE,
	WRITTEN_BEFORE,
	REPEATS,
	REPEATED_BYTES,
	OVERLAPPING,
	BEHIND,
	USUAL,
	NUMBERS,
};

static const struct compound_type file_access_type = {
	.name = "file_access",
	.description = "a read or a write, with what came before it on the same file",
	.roles = NAMES([ACCESS] = "access", [PREVIOUS] = "previous", [AHEAD] = "ahead"),
	.numbers = NAMES([BYTES] = "bytes", [REQUESTED] = "requested", [OFFSET] = "offset",
			 [PREVIOUS_BYTES] = "previous.bytes", [PREVIOUS_OFFSET] = "previous.offset",
			 [EARLIER] = "earlier", [READ_BEFORE] = "read_before",
			 [WRITTEN_BEFORE] = "written_before", [REPEATS] = "repeats",
			 [REPEATED_BYTES] = "repeated_bytes", [OVERLAPPING] = "overlapping",
			 [BEHIND] = "behind", [USUAL] = "usual"),
	.texts = NAMES("direction", "kind", "path", "function"),
	.metric = "io_time",
};

const struct compound_type *const io_compound_types[] = { &file_access_type, NULL };

/* The stream's fields. The texts come first. */
enum io_field {
	IO_FUNCTION,
	IO_PATH,
	IO_KIND,
	IO_CALLS,
	IO_DURATION,
	IO_READS,
	IO_READ_BYTES,
	IO_WRITES,
	IO_WRITE_BYTES,
	IO_OFFSET,
	IO_SIZE,
	IO_FIELDS,
};

static const char *const field_names[IO_FIELDS] = {
	"function",   "path",	"kind",	       "calls",	 "duration", "reads",
	"read_bytes", "writes", "write_bytes", "offset", "size",
};

enum direction {
	READING,
	WRITING,
	DIRECTIONS
};

struct file {
	GArray *busy; /* of struct role: the accesses under way, by their ends */
	uint64_t transfers[DIRECTIONS];
	/* Of the accesses that found no other under way. */
	double free_seconds[DIRECTIONS], free_bytes[DIRECTIONS];
};

/* What one process did with one file. */
struct use {
	struct role previous;
	double previous_bytes, previous_offset, count, repeats, repeated_bytes;
	struct extents moved[DIRECTIONS];
	uint64_t opposed[DIRECTIONS]; /* the file's transfers the other way, as of `moved` */
};

struct io_pass {
	struct trace_pass pass;
	int places[IO_FIELDS];
	GHashTable *files; /* by path */
	GHashTable **uses; /* by process, then path */
	GArray *by_end;	   /* of process_id: those that still run, the last to end first */
};

static void free_file(void *file)
{
	g_array_unref(((struct file *)file)->busy);
	g_free(file);
}

static void free_use(void *pointer)
{
	struct use *use = pointer;

	extents_clear(&use->moved[READING]);
	extents_clear(&use->moved[WRITING]);
	g_free(use);
}

static struct file *file_at(struct io_pass *io, string_id path)
{
	struct file *file = g_hash_table_lookup(io->files, GUINT_TO_POINTER(path));

	if (!file) {
		file = g_new0(struct file, 1);
		file->busy = g_array_new(false, false, sizeof(struct role));
		g_hash_table_insert(io->files, GUINT_TO_POINTER(path), file);
	}
	return file;
}

static GHashTable **uses_of(const struct io_pass *io, thread_id thread)
{
	return &io->uses[catalog_thread(io->pass.model->catalog, thread)->process];
}

static struct use *use_at(struct io_pass *io, thread_id thread, string_id path)
{
	GHashTable **uses = uses_of(io, thread);

	if (!*uses)
		*uses = g_hash_table_new_full(NULL, NULL, NULL, free_use);

	struct use *use = g_hash_table_lookup(*uses, GUINT_TO_POINTER(path));

	if (!use) {
		use = g_new0(struct use, 1);
		use->previous = NOBODY;
		g_hash_table_insert(*uses, GUINT_TO_POINTER(path), use);
	}
	return use;
}

static void forget_ended_processes(struct io_pass *io, int64_t now)
{
	for (GArray *running = io->by_end; running->len;
	     g_array_set_size(running, running->len - 1)) {
		const process_id id = g_array_index(running, process_id, running->len - 1);

		if (catalog_process(io->pass.model->catalog, id)->end >= now)
			return;
		g_clear_pointer(&io->uses[id], g_hash_table_unref);
	}
}

static guint count_ending_by(const GArray *busy, int64_t time)
{
	return COUNT_LEADING(i, busy->len, g_array_index(busy, struct role, i).leave <= time);
}

static void queue_up(struct file *file, enum direction direction, struct role *roles,
		     double *numbers)
{
	g_array_remove_range(file->busy, 0, count_ending_by(file->busy, roles[ACCESS].enter));

	const guint place = count_ending_by(file->busy, roles[ACCESS].leave);

	numbers[OVERLAPPING] = file->busy->len;
	if (place) {
		roles[AHEAD] = g_array_index(file->busy, struct role, place - 1);
		numbers[BEHIND] = in_seconds(roles[AHEAD].leave) - in_seconds(roles[ACCESS].enter);
	}
	if (!file->busy->len) {
		file->free_seconds[direction] += role_seconds(&roles[ACCESS]);
		file->free_bytes[direction] += numbers[BYTES];
	}
	if (file->free_bytes[direction] > 0)
		numbers[USUAL] = numbers[BYTES] * file->free_seconds[direction] /
				 file->free_bytes[direction];
	g_array_insert_val(file->busy, place, roles[ACCESS]);
}

/* Bytes are new again once anybody has written the file, and worth rewriting once it was read. */
static void recall_bytes(struct use *use, const struct file *file, enum direction direction,
			 int64_t from, int64_t to, double *numbers)
{
	if (use->opposed[direction] != file->transfers[!direction])
		extents_clear(&use->moved[direction]);
	use->opposed[direction] = file->transfers[!direction];
	numbers[READ_BEFORE] = (double)extents_count(&use->moved[READING], from, to);
	numbers[WRITTEN_BEFORE] = (double)extents_count(&use->moved[WRITING], from, to);
	extents_add(&use->moved[direction], from, to);

	const double again = numbers[direction == READING ? READ_BEFORE : WRITTEN_BEFORE];

	use->repeats += again > 0;
	use->repeated_bytes += again;
}

static void recall_previous(struct use *use, struct role *roles, double *numbers)
{
	roles[PREVIOUS] = use->previous;
	numbers[PREVIOUS_BYTES] = use->previous_bytes;
	numbers[PREVIOUS_OFFSET] = use->previous_offset;
	numbers[EARLIER] = use->count++;
	numbers[REPEATS] = use->repeats;
	numbers[REPEATED_BYTES] = use->repeated_bytes;
	use->previous = roles[ACCESS];
	use->previous_bytes = numbers[BYTES];
	use->previous_offset = numbers[OFFSET];
}

/* The files of these two hold no data, and neither does what has no known name. */
static const char *kind_of(const char *kind, const char *path)
{
	if (!g_str_equal(kind, "file"))
		return kind;
	if (path_is_kernels(path))
		return "kernel";
	return path[0] == '/' ? kind : "other";
}

static void take_transfer(struct io_pass *io, const struct event *event, const int64_t *fields)
{
	const struct catalog *catalog = io->pass.model->catalog;
	const enum direction direction = fields[IO_WRITES] ? WRITING : READING;
	const int64_t bytes = fields[direction == WRITING ? IO_WRITE_BYTES : IO_READ_BYTES];
	const int64_t offset = fields[IO_OFFSET];
	const char *path = catalog_string(catalog, (string_id)fields[IO_PATH]);
	const char *kind = kind_of(catalog_string(catalog, (string_id)fields[IO_KIND]), path);
	const char *const texts[] = { direction == WRITING ? "write" : "read", kind, path,
				      catalog_string(catalog, (string_id)fields[IO_FUNCTION]) };
	struct role roles[ROLES] = { role_of_event(&io->pass, event, fields[IO_DURATION]), NOBODY,
				     NOBODY };
	double numbers[NUMBERS] = { (double)bytes, (double)fields[IO_SIZE], (double)offset };
	struct use *use = use_at(io, event->thread, (string_id)fields[IO_PATH]);

	if (g_str_equal(kind, "file") && bytes > 0) {
		struct file *file = file_at(io, (string_id)fields[IO_PATH]);

		if (offset >= 0)
			recall_bytes(use, file, direction, offset, time_after(offset, bytes),
				     numbers);
		file->transfers[direction]++;
		if (fields[IO_CALLS])
			queue_up(file, direction, roles, numbers);
	}
	recall_previous(use, roles, numbers);
	if (!fields[IO_CALLS]) /* a copy's source, whose time is the destination's */
		return;
	trace_pass_count(&io->pass, &roles[ACCESS], true);
	trace_pass_give(&io->pass, (struct compound){ &file_access_type, roles, numbers, texts });
}

static bool has_any(const char *function, const char *const *words)
{
	for (; *words; words++)
		if (strstr(function, *words))
			return true;
	return false;
}

/* What a process wrote has served its purpose once it has synced or closed the file. */
static void take_other(struct io_pass *io, const struct event *event, const int64_t *fields)
{
	const char *function =
		catalog_string(io->pass.model->catalog, (string_id)fields[IO_FUNCTION]);
	void *path = GUINT_TO_POINTER(fields[IO_PATH]);
	GHashTable *uses = *uses_of(io, event->thread);
	struct use *use = uses ? g_hash_table_lookup(uses, path) : NULL;
	struct file *file = g_hash_table_lookup(io->files, path);

	if (file && has_any(function, NAMES("unlink", "rename", "truncate", "fallocate"))) {
		file->transfers[READING]++;
		file->transfers[WRITING]++;
	} else if (use && has_any(function, NAMES("open", "creat", "close", "sync"))) {
		use->opposed[WRITING] = UINT64_MAX;
	}
}

static void take(void *context, const struct event *event)
{
	struct io_pass *io = context;
	int64_t fields[IO_FIELDS];

	for (size_t i = 0; i < IO_FIELDS; i++)
		fields[i] = event->fields[io->places[i]];
	forget_ended_processes(io, event->time);
	if (fields[IO_READS] || fields[IO_WRITES])
		take_transfer(io, event, fields);
	else
		take_other(io, event, fields);
}

static bool find_fields(struct io_pass *io, stream_id stream, GError **error)
{
	const struct model *model = io->pass.model;
	const struct field *fields = catalog_stream(model->catalog, stream)->fields;

	for (size_t i = 0; i < IO_FIELDS; i++) {
		const int place = catalog_find_field(model->catalog, stream, field_names[i]);

		if (place < 0 || (fields[place].kind == FIELD_STRING) != (i <= IO_KIND))
			return fail(error, "%s is damaged: its io events lack the field %s",
				    model->path, field_names[i]);
		io->places[i] = place;
	}
	return true;
}

static int ends_later(const void *left, const void *right, void *catalog)
{
	const int64_t a = catalog_process(catalog, *(const process_id *)left)->end;
	const int64_t b = catalog_process(catalog, *(const process_id *)right)->end;

	return (a < b) - (a > b);
}

bool build_io_compounds(struct model *model, struct compound_sink sink, GError **error)
{
	const stream_id stream = find_trace(model->catalog, "io");
	const uint32_t processes = catalog_count(model->catalog, TABLE_PROCESSES);
	g_autoptr(GHashTable) files = g_hash_table_new_full(NULL, NULL, NULL, free_file);
	g_autofree GHashTable **uses = g_new0(GHashTable *, processes);
	g_autoptr(GArray) by_end = g_array_new(false, false, sizeof(process_id));
	struct io_pass io = { { model, sink }, .files = files, .uses = uses, .by_end = by_end };

	if (stream == NO_ID)
		return true;
	if (!find_fields(&io, stream, error))
		return false;
	for (process_id id = 0; id < processes; id++)
		g_array_append_val(by_end, id);
	g_array_sort_with_data(by_end, ends_later, model->catalog);

	const bool done = scan_in_order(model->reader, stream, NO_ID, take, &io, error);

	for (process_id id = 0; id < processes; id++)
		g_clear_pointer(&uses[id], g_hash_table_unref);
	sink.cover(sink.context, "I/O", io.pass.judged, io.pass.missed);
	return done;
}

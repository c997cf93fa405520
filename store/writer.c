#include "store/writer.h"

#include "base/fd.h"
#include "store/definitions.h"
#include "store/event_batch.h"
#include "store/flow/builder.h"
#include "store/flow/stored.h"
#include "store/repack.h"
#include "store/stored_profile.h"

#include <fcntl.h>
#include <sys/stat.h>

struct writer {
	struct catalog *catalog;
	struct profile *profile;
	struct place *place;
	int fd;
	uint64_t file_size;
	struct chunk_sink *sink; /* this and the batch are NULL once finished */
	struct event_batch *batch;
	GHashTable *flows; /* of struct flow_builder, by thread */
	struct folding_plan folding;
};

static bool commit_chunks(struct writer *writer, bool finished, GError **error)
{
	const bool committed = chunk_sink_commit(writer->sink, finished, error);

	writer->file_size = chunk_sink_file_size(writer->sink);
	return committed;
}

static struct writer *create(const char *path, bool keeps_name, struct catalog *catalog,
			     GError **error)
{
	g_autoptr(Writer) writer = g_new0(struct writer, 1);
	bool named = false;

	writer->fd = -1;
	writer->catalog = catalog;
	writer->profile = profile_create();
	writer->flows =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)flow_builder_destroy);
	writer->folding = (struct folding_plan){ g_array_new(FALSE, TRUE, sizeof(uint32_t)),
						 g_array_new(FALSE, FALSE, sizeof(int64_t)) };
	writer->place = place_open(path, error);
	if (!writer->place)
		return NULL;
	errno = EISDIR;
	if (!g_str_has_suffix(path, "/"))
		writer->fd = place_create_file(writer->place, writer->place->name, &named);
	if (writer->fd < 0) {
		fail_errno(error, "cannot create %s", path);
		return NULL;
	}
	writer->sink = chunk_sink_create(writer->fd, path, SINK_RECORDING);
	writer->batch = event_batch_create(catalog, writer->sink);
	definitions_forget_saved(catalog);

	bool created = commit_chunks(writer, false, error);

	if (named && !(created && keeps_name))
		unlinkat(writer->place->directory, writer->place->name, 0);
	if (!named && created && keeps_name)
		created = place_name_file(writer->place, writer->fd, writer->place->name) ||
			  fail_errno(error, "cannot create %s", path);
	return created ? g_steal_pointer(&writer) : NULL;
}

struct writer *writer_create(const char *path, struct catalog *catalog, GError **error)
{
	return create(path, true, catalog, error);
}

struct writer *writer_create_unnamed(const char *directory, struct catalog *catalog, GError **error)
{
	g_autofree char *unique = g_uuid_string_random();
	g_autofree char *path = g_strconcat(directory, "/.perfk-", unique, NULL);

	return create(path, false, catalog, error);
}

static void stop_writing(struct writer *writer)
{
	g_clear_pointer(&writer->batch, event_batch_destroy);
	g_clear_pointer(&writer->sink, chunk_sink_destroy);
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	stop_writing(writer);
	close_fd(&writer->fd);
	place_close(writer->place);
	profile_destroy(writer->profile);
	g_hash_table_unref(writer->flows);
	g_array_unref(writer->folding.summed);
	g_array_unref(writer->folding.cuts);
	g_free(writer);
}

void writer_remove_file(struct writer *writer)
{
	if (place_holds(writer->place, writer->fd))
		unlinkat(writer->place->directory, writer->place->name, 0);
}

void writer_append(struct writer *writer, const struct event *event)
{
	/* One wrong id would make the whole file unreadable. */
	g_assert(event->thread < catalog_count(writer->catalog, TABLE_THREADS));
	g_assert(event->node < catalog_count(writer->catalog, TABLE_NODES));
	event_batch_add(writer->batch, event);
	profile_charge(writer->profile, writer->catalog, event, ALL_TIME);
}

struct flow_builder *writer_flow(struct writer *writer, thread_id thread)
{
	struct flow_builder *builder = g_hash_table_lookup(writer->flows, GUINT_TO_POINTER(thread));

	if (!builder) {
		builder = flow_builder_create(writer->catalog,
					      catalog_thread(writer->catalog, thread)->start);
		g_hash_table_insert(writer->flows, GUINT_TO_POINTER(thread), builder);
	}
	return builder;
}

static void save_flow(void *thread, void *builder, void *sink)
{
	flow_builder_save(builder, GPOINTER_TO_UINT(thread), sink);
}

void writer_end_flow(struct writer *writer, thread_id thread)
{
	flow_builder_save(writer_flow(writer, thread), thread, writer->sink);
	g_hash_table_remove(writer->flows, GUINT_TO_POINTER(thread));
}

void writer_add_graph(struct writer *writer, thread_id thread, const struct flow_graph *graph)
{
	flow_save(graph, thread, writer->sink);
}

void writer_fold(struct writer *writer, stream_id stream, uint32_t summed)
{
	GArray *by_stream = writer->folding.summed;

	g_array_set_size(by_stream, MAX(by_stream->len, stream + 1));
	g_array_index(by_stream, uint32_t, stream) = summed;
}

void writer_cut_folds(struct writer *writer, int64_t time)
{
	g_array_append_val(writer->folding.cuts, time);
}

struct profile *writer_profile(struct writer *writer)
{
	return writer->profile;
}

void writer_store_profile(struct writer *writer)
{
	stored_profile_save(writer->profile, writer->catalog, writer->sink);
	profile_destroy(writer->profile);
	writer->profile = profile_create();
}

size_t writer_buffered(const struct writer *writer)
{
	return writer->sink ? event_batch_bytes(writer->batch) + chunk_sink_buffered(writer->sink)
			    : 0;
}

uint64_t writer_file_size(const struct writer *writer)
{
	return writer->file_size;
}

bool writer_commit(struct writer *writer, GError **error)
{
	event_batch_flush(writer->batch);
	g_hash_table_foreach(writer->flows, save_flow, writer->sink);
	return definitions_save(writer->catalog, writer->sink, error) &&
	       commit_chunks(writer, false, error);
}

static bool pack(struct writer *writer, GError **error)
{
	const struct place *place = writer->place;
	g_autoptr(ChunkSource) source = chunk_source_open(writer->fd, place->path, error);
	g_autoptr(GError) failure = NULL;
	struct stat file;

	if (!source)
		return false;

	const enum repack_result result =
		repack(place, source, writer->catalog, &writer->folding, &failure);

	if (result == REPACK_DONE && fstatat(place->directory, place->name, &file, 0) == 0)
		writer->file_size = (uint64_t)file.st_size;
	if (result == REPACK_MOVED && fstat(writer->fd, &file) == 0 && !file.st_nlink)
		return fail(error, "%s was deleted while it was being recorded", place->path);
	return result != REPACK_FAILED || fail(error, "%s", failure->message);
}

static bool complete(struct writer *writer, GError **error)
{
	if (!writer_commit(writer, error))
		return false;
	stored_profile_save(writer->profile, writer->catalog, writer->sink);
	if (!commit_chunks(writer, true, error))
		return false;
	stop_writing(writer);
	return true;
}

struct reader *writer_read_back(struct writer *writer, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", writer->fd);

	return complete(writer, error) ? reader_open(path, error) : NULL;
}

/* The file is made complete first, so one that cannot be packed is only larger. */
bool writer_finish(struct writer *writer, GError **error)
{
	if (!complete(writer, error))
		return false;

	const bool packed = pack(writer, error);

	close_fd(&writer->fd);
	return packed;
}

#include "store/repack.h"

#include "base/fd.h"
#include "store/definitions.h"
#include "store/event_batch.h"
#include "store/event_scan.h"
#include "store/flow/stored.h"

#include <stdio.h>
#include <sys/stat.h>

static bool copy_events(struct chunk_source *source, const struct catalog *catalog,
			const struct folding_plan *plan, struct chunk_sink *sink, GError **error)
{
	g_autoptr(EventScan) scan =
		event_scan_create(source, catalog, &(struct event_filter){ .range = ALL_TIME });
	g_autoptr(EventBatch) batch = event_batch_create(catalog, sink);
	g_autoptr(Folding) folding = folding_create(plan, catalog, batch);
	struct event previous = { 0 };
	GError *failure = NULL;

	for (const struct event *event; (event = event_scan_next(scan, &failure));) {
		if (event->stream != previous.stream || event->thread != previous.thread) {
			folding_flush(folding);
			event_batch_flush(batch);
		}
		folding_add(folding, event);
		previous = *event;
	}
	folding_flush(folding);
	event_batch_flush(batch);
	if (failure)
		g_propagate_error(error, failure);
	return !failure;
}

static bool copy_profile(struct chunk_source *source, struct chunk_sink *sink, GError **error)
{
	for (guint i = 0; i < source->chunks->len; i++) {
		const struct chunk *chunk = chunk_source_at(source, i);
		struct cursor content;

		if (chunk->key.kind != CHUNK_PROFILE)
			continue;

		g_autofree void *bytes = chunk_source_read(source, chunk, &content, error);

		if (!bytes)
			return false;
		chunk_sink_add(sink, chunk->key, bytes, cursor_left(&content));
	}
	return true;
}

static enum repack_result result_of_errno(void)
{
	return errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? REPACK_NO_ROOM
								    : REPACK_FAILED;
}

static enum repack_result write_copy(int fd, struct chunk_source *source, struct catalog *catalog,
				     const struct folding_plan *plan, GError **error)
{
	g_autoptr(ChunkSink) sink = chunk_sink_create(fd, source->path, SINK_PACKING);

	definitions_forget_saved(catalog);
	if (!definitions_save(catalog, sink, error) || !copy_profile(source, sink, error) ||
	    !copy_events(source, catalog, plan, sink, error) ||
	    !flow_repack(source, catalog, sink, error))
		return REPACK_FAILED;
	return chunk_sink_commit(sink, source->finished, error) ? REPACK_DONE : result_of_errno();
}

static bool copy_owner_and_mode(int from, int to)
{
	struct stat old, new;

	if (fstat(from, &old) != 0 || fstat(to, &new) != 0)
		return false;
	/* An owner need not be in the file's group, which matters only if that has rights. */
	if ((old.st_uid != new.st_uid || old.st_gid != new.st_gid) &&
	    fchown(to, old.st_uid, old.st_gid) != 0 &&
	    (old.st_uid != new.st_uid || old.st_mode &S_IRWXG))
		return false;
	return old.st_mode == new.st_mode || fchmod(to, old.st_mode & ACCESSPERMS) == 0;
}

static enum repack_result replace(const struct place *place, int old, int new, const char *name,
				  bool *named, GError **error)
{
	if (!copy_owner_and_mode(old, new)) {
		fail_errno(error, "cannot keep the owner and mode of %s", place->path);
		return REPACK_FAILED;
	}
	if (fsync(new) == 0) {
		/* Another recording may have moved this one aside and taken its name. */
		if (!place_holds(place, old)) {
			fail(error, "%s was moved or replaced meanwhile", place->path);
			return REPACK_MOVED;
		}
		*named = *named || place_name_file(place, new, name);
		if (*named && renameat(place->directory, name, place->directory, place->name) == 0)
			return REPACK_DONE;
	}
	fail_errno(error, "cannot replace %s", place->path);
	return result_of_errno();
}

enum repack_result repack(const struct place *place, struct chunk_source *source,
			  struct catalog *catalog, const struct folding_plan *plan, GError **error)
{
	g_autofree char *unique = g_uuid_string_random();
	g_autofree char *name = g_strconcat(".perfk-", unique, NULL);
	bool named;
	AUTO_FD int fd = place_create_file(place, name, &named);

	if (fd < 0) {
		fail_errno(error, "cannot create a file beside %s", place->path);
		return result_of_errno();
	}

	enum repack_result result = write_copy(fd, source, catalog, plan, error);

	if (result == REPACK_DONE)
		result = replace(place, source->pages.fd, fd, name, &named, error);
	if (result != REPACK_DONE && named)
		unlinkat(place->directory, name, 0);
	return result;
}

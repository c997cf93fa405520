#include "store/reader.h"

#include "base/fd.h"
#include "store/definitions.h"
#include "store/event_scan.h"
#include "store/reader_source.h"
#include "store/repack.h"
#include "store/stored_profile.h"

#include <fcntl.h>
#include <sys/stat.h>

struct reader {
	int fd;
	struct chunk_source *source;
	struct catalog *catalog;
	uint64_t *event_counts; /* by stream */
	uint32_t stream_count;
	uid_t owner;
};

static bool open_file(struct reader *reader, const char *path, GError **error)
{
	struct stat file;

	/* Opening a pipe must not wait for its writer. */
	reader->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (reader->fd < 0 || fstat(reader->fd, &file) != 0)
		return fail_errno(error, "cannot open %s", path);
	reader->owner = file.st_uid;
	if (S_ISDIR(file.st_mode))
		return fail(error, "%s is a directory; name a recording in it", path);
	if (!S_ISREG(file.st_mode))
		return fail(error, "%s is a pipe or a device; save the recording to a file first",
			    path);
	if (!file.st_size)
		return fail(error, "%s is empty, not a perfk recording; `perfk record` makes one",
			    path);
	return true;
}

static bool count_events(struct reader *reader, GError **error)
{
	reader->stream_count = catalog_count(reader->catalog, TABLE_STREAMS);
	reader->event_counts = g_new0(uint64_t, reader->stream_count);
	for (guint i = 0; i < reader->source->chunks->len; i++) {
		const struct chunk_key *key = &chunk_source_at(reader->source, i)->key;

		if (key->kind != CHUNK_EVENTS)
			continue;
		if (key->subject >= reader->stream_count ||
		    key->thread >= catalog_count(reader->catalog, TABLE_THREADS) || !key->count ||
		    key->count > MAX_CHUNK_EVENTS)
			return chunk_source_damaged(reader->source, "its events", error);
		reader->event_counts[key->subject] += key->count;
	}
	return true;
}

static bool load(struct reader *reader, const char *path, GError **error)
{
	reader->source = chunk_source_open(reader->fd, path, error);
	reader->catalog = reader->source ? definitions_load(reader->source, error) : NULL;
	return reader->catalog && count_events(reader, error);
}

struct reader *reader_open(const char *path, GError **error)
{
	g_autoptr(Reader) reader = g_new0(struct reader, 1);

	if (!open_file(reader, path, error) || !load(reader, path, error))
		return NULL;
	return g_steal_pointer(&reader);
}

struct reader *reader_reopen(const struct reader *original, GError **error)
{
	g_autoptr(Reader) reader = g_new0(struct reader, 1);
	const char *path = original->source->path;

	reader->fd = fcntl(original->fd, F_DUPFD_CLOEXEC, 0);
	if (reader->fd < 0) {
		fail_errno(error, "cannot open %s", path);
		return NULL;
	}
	return load(reader, path, error) ? g_steal_pointer(&reader) : NULL;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	g_free(reader->event_counts);
	catalog_destroy(reader->catalog);
	chunk_source_close(reader->source);
	close_fd(&reader->fd);
	g_free(reader);
}

enum recording_state reader_state(const struct reader *reader)
{
	if (reader->source->finished)
		return RECORDING_FINISHED;
	return reader->source->locked ? RECORDING_LIVE : RECORDING_INTERRUPTED;
}

uint32_t reader_format_version(const struct reader *reader)
{
	return (uint32_t)reader->source->version;
}

uint32_t reader_file_owner(const struct reader *reader)
{
	return reader->owner;
}

uint64_t reader_file_size(const struct reader *reader)
{
	return reader->source->pages.file_size;
}

uint64_t reader_event_count(const struct reader *reader, stream_id stream)
{
	return stream < reader->stream_count ? reader->event_counts[stream] : 0;
}

struct chunk_source *reader_source(const struct reader *reader)
{
	return reader->source;
}

struct catalog *reader_catalog(struct reader *reader)
{
	return reader->catalog;
}

struct event_scan *event_scan_open(struct reader *reader, const struct event_filter *filter)
{
	return event_scan_create(reader->source, reader->catalog, filter);
}

struct profile *reader_profile(struct reader *reader, struct time_range range, GError **error)
{
	if (reader->source->finished && range.from == INT64_MIN && range.to == INT64_MAX)
		return stored_profile_load(reader->source, reader->catalog, error);

	g_autoptr(Profile) profile = profile_create();
	g_autoptr(EventScan) scan =
		event_scan_open(reader, &(struct event_filter){ .range = range });
	GError *failure = NULL;

	for (const struct event *event; (event = event_scan_next(scan, &failure));)
		profile_charge(profile, reader->catalog, event, range);
	if (!failure)
		return g_steal_pointer(&profile);
	g_propagate_error(error, failure);
	return NULL;
}

bool reader_check_revision(const struct reader *reader, GError **error)
{
	return reader->source->revision <= FORMAT_REVISION ||
	       fail(error,
		    "%s is from a newer perfk, and this one would drop a part of it; "
		    "upgrade perfk to change it",
		    reader->source->path);
}

bool reader_rewrite(struct reader *reader, GError **error)
{
	struct chunk_source *source = reader->source;

	if (source->locked)
		return fail(error, "%s is still being recorded; wait for the recording to end",
			    source->path);
	if (!reader_check_revision(reader, error))
		return false;

	/* A link stays a link: the file that it names is replaced. */
	g_autofree char *real_path = realpath(source->path, NULL);

	if (!real_path)
		return fail_errno(error, "cannot replace %s", source->path);

	g_autoptr(Place) place = place_open(real_path, error);

	return place && repack(place, source, reader->catalog, NULL, error) == REPACK_DONE;
}

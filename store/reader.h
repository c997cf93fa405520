/* Reads a recording. A cut, damaged, foreign or newer file gives an error, never a crash. */
#pragma once

#include "base/error.h"
#include "store/profile.h"

enum recording_state {
	RECORDING_FINISHED,
	RECORDING_INTERRUPTED, /* its writer was killed or ran out of room */
	RECORDING_LIVE,	       /* still being written: this is a snapshot */
};

struct reader;

struct reader *reader_open(const char *path, GError **error);
/* An independent reader of the same file, whatever has become of its name. */
struct reader *reader_reopen(const struct reader *original, GError **error);
void reader_close(struct reader *reader);
typedef struct reader Reader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_close)

enum recording_state reader_state(const struct reader *reader);
uint32_t reader_format_version(const struct reader *reader);
uint32_t reader_file_owner(const struct reader *reader);
uint64_t reader_file_size(const struct reader *reader);
uint64_t reader_event_count(const struct reader *reader, stream_id stream);

/* The reader's own. Callers may add to it; that changes no file. */
struct catalog *reader_catalog(struct reader *reader);

/* A new profile: the stored one for ALL_TIME if there is one, else summed from the events. */
struct profile *reader_profile(struct reader *reader, struct time_range range, GError **error);

/* Fails for a file with parts that this perfk skips, and that a copy would thus lack. */
bool reader_check_revision(const struct reader *reader, GError **error);
/* Replaces the file, atomically, by one with the catalog as it is now. Keeps owner and mode. */
bool reader_rewrite(struct reader *reader, GError **error);

struct event_filter {
	const bool *streams;	 /* by stream id; NULL for all */
	const bool *threads;	 /* by thread id; NULL for all */
	struct time_range range; /* also passes events whose FIELD_DURATION reaches into it */
	/* In time order over all threads. Otherwise only within a stream and thread, but faster. */
	bool merged;
};

/* Streams events: memory follows the number of threads, not the recording's length. */
struct event_scan;

struct event_scan *event_scan_open(struct reader *reader, const struct event_filter *filter);
void event_scan_close(struct event_scan *scan);
typedef struct event_scan EventScan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventScan, event_scan_close)

/* The event lasts until the next call, and its ids are in range. NULL at the end or on error. */
const struct event *event_scan_next(struct event_scan *scan, GError **error);

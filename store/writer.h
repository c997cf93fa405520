/* Writes a recording. One thread at a time may use a writer and its catalog. */
#pragma once

#include "base/error.h"
#include "store/reader.h"

struct flow_builder;
struct flow_graph;
struct writer;

/*
 * Creates `path`, which must not exist, readable by its owner alone. The catalog is borrowed
 * until the writer is destroyed. Files are made with the calling thread's credentials, here and
 * in writer_finish(). No descriptor survives an exec.
 */
struct writer *writer_create(const char *path, struct catalog *catalog, GError **error);
/* Likewise, but the file has no name, so that nothing is left of it even after a kill. */
struct writer *writer_create_unnamed(const char *directory, struct catalog *catalog,
				     GError **error);
/* Without writer_finish(), the file stays as it was at the last commit. */
void writer_destroy(struct writer *writer);
typedef struct writer Writer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_destroy)
/* For a recording that could not begin. */
void writer_remove_file(struct writer *writer);

/*
 * Buffers an event and charges it to the profile. Events should come in time order for each
 * stream and thread; one that does not is kept all the same, and is read back in its place.
 */
void writer_append(struct writer *writer, const struct event *event);

/* The thread's flow graph, which begins at the first use. Each commit stores what has changed. */
struct flow_builder *writer_flow(struct writer *writer, thread_id thread);
/* Frees its memory. The thread must get no more calls. */
void writer_end_flow(struct writer *writer, thread_id thread);
/* A whole graph, for a thread that has no other. */
void writer_add_graph(struct writer *writer, thread_id thread, const struct flow_graph *graph);

/* Has writer_finish() add up a stream over time: see store/fold.h. Cuts come in time order. */
void writer_fold(struct writer *writer, stream_id stream, uint32_t summed);
void writer_cut_folds(struct writer *writer, int64_t time);

/* The sum of the events so far. What a caller adds to it is stored by writer_finish(). */
struct profile *writer_profile(struct writer *writer);
/* Buffers that sum and begins a new one, to bound memory. Readers add the parts up. */
void writer_store_profile(struct writer *writer);

/* Bytes of events that wait for a commit, and the file's size. */
size_t writer_buffered(const struct writer *writer);
uint64_t writer_file_size(const struct writer *writer);

/*
 * Appends the catalog's changes and the buffered events, as one transaction. After a failure,
 * such as a full disk, the file keeps every earlier commit and the writer can only be destroyed.
 */
bool writer_commit(struct writer *writer, GError **error);

/* Commits, adds the profile, repacks and renames. After a failure the file still opens. */
bool writer_finish(struct writer *writer, GError **error);
/* In its place, for a file without a name: completes it, and opens it as it is. */
struct reader *writer_read_back(struct writer *writer, GError **error);

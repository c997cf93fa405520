/* The thread that empties the kernel's rings. It only copies: it never waits for DWARF or a disk.
 */
#pragma once

#include "userspace/capture/batch.h"
#include "userspace/capture/perf_events.h"

struct drain;

struct drain *drain_create(GError **error);
void drain_destroy(struct drain *drain);

/* Rings are added before the start. The descriptors stay the caller's. */
bool drain_add_bpf_ring(struct drain *drain, int map_fd, GError **error);
/* Maps a ring of about `size` bytes for each CPU. Its records carry `experiment`. */
bool drain_add_perf_rings(struct drain *drain, const struct perf_events *events,
			  const struct perf_event_attr *attr, size_t size, uint8_t experiment,
			  GError **error);
/* At any time: takes in what perf_events_cover() has added to those events. */
bool drain_add_reopened_events(struct drain *drain, GError **error);

/* Pushes a batch after each pass, ten or more times a second. */
bool drain_start(struct drain *drain, GAsyncQueue *batches, GError **error);
/* Makes a last pass, whose batch is marked so. */
void drain_stop(struct drain *drain);

/* Adds a copy of a record to the next batch. Any thread may call it. */
void drain_post(struct drain *drain, const struct record_header *record, size_t size);

/* The consumer reports each batch's bytes when done. While far behind, it gets no more records. */
void drain_acknowledge(struct drain *drain, size_t bytes);

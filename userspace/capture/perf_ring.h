/* The ring buffer that the perf events of one CPU write to. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

struct perf_ring;

/* Halves `size` until the limit on locked memory allows it, down to `least`. Sets errno. */
struct perf_ring *perf_ring_map(int fd, size_t size, size_t least);
void perf_ring_unmap(struct perf_ring *ring);

enum ring_fill {
	RING_EMPTY,
	RING_ROOMY,
	RING_CROWDED, /* the kernel may have dropped records since the last one in it */
};

/* Hands on each record that is there, and frees its room. */
enum ring_fill perf_ring_drain(struct perf_ring *ring,
			       void (*handle)(void *context,
					      const struct perf_event_header *record),
			       void *context);

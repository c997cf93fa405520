#include "userspace/capture/perf_ring.h"

#include <errno.h>
#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct perf_ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size, mapped_size;
};

struct perf_ring *perf_ring_map(int fd, size_t size, size_t least)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);

	for (size = MAX(size, page); size >= MAX(least, page); size /= 2) {
		uint8_t *memory =
			mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (memory != MAP_FAILED) {
			const struct perf_ring ring = { (void *)memory, memory + page, size,
							page + size };

			return g_memdup2(&ring, sizeof(ring));
		}
		if (errno != EPERM && errno != ENOMEM)
			break;
	}
	return NULL;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (!ring)
		return;
	munmap(ring->control, ring->mapped_size);
	g_free(ring);
}

enum ring_fill perf_ring_drain(struct perf_ring *ring,
			       void (*handle)(void *context,
					      const struct perf_event_header *record),
			       void *context)
{
	const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	const uint64_t start = ring->control->data_tail;

	if (start == head)
		return RING_EMPTY;
	for (uint64_t tail = start; tail < head;) {
		const size_t at = tail & (ring->size - 1), before_end = ring->size - at;
		const struct perf_event_header *record = (const void *)(ring->data + at);
		const size_t size = record->size;
		g_autofree uint8_t *joined = NULL;

		if (size < sizeof(*record))
			break;
		if (size > before_end) {
			joined = g_malloc(size);
			memcpy(mempcpy(joined, record, before_end), ring->data, size - before_end);
			record = (const void *)joined;
		}
		handle(context, record);
		tail += size;
	}
	__atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);

	const uint64_t latest = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

	/* No record takes much more than half a ring. */
	return latest - start > ring->size / 3 ? RING_CROWDED : RING_ROOMY;
}

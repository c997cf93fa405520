#include "userspace/capture/drain.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/fd.h"
#include "userspace/capture/clock.h"
#include "userspace/capture/perf_records.h"
#include "userspace/capture/perf_ring.h"
#include "userspace/capture/ring_flush.h"
#include "userspace/priority.h"

/* A record gets its time shortly before it shows in a ring. This much is allowed for that. */
#define WRITE_DELAY_NS (1 * NS_PER_MS)
#define QUIET_WAIT_MS 125
#define BUSY_WAIT_MS 10
#define BUSY_BATCH_BYTES (256 << 10)
/* libbpf drains until the ring is empty, which a busy target can put off for ever. */
#define MAX_BATCH_BYTES (4 << 20)
#define MAX_BACKLOG_BYTES (256 << 20)
#define LEAST_RING_BYTES (16 << 10)

struct source {
	struct perf_ring *ring;
	struct perf_event_attr attr;
	struct drain *drain;
	int fd, cpu;
	uint8_t experiment;
	bool was_crowded; /* when it last held anything */
};

/* The rings of one set of events. */
struct ring_set {
	const struct perf_events *events;
	guint events_added;
	struct source settings;
	size_t size;
	GHashTable *by_cpu; /* of struct source */
};

struct drain {
	int poller, wake_signal;
	struct ring_buffer *bpf_ring;
	GPtrArray *sources, *sets_on_cpus;
	GMutex lock; /* of `sources` */
	GAsyncQueue *batches;
	GThread *thread;
	struct batch *batch;
	int bpf_ring_fd;
	bool behind; /* the last pass left records in the BPF ring */
	uint64_t latest_bpf_time;
	GAsyncQueue *posted; /* of GBytes */
	atomic_size_t backlog;
	atomic_bool stopping;
};

static void source_destroy(void *source)
{
	perf_ring_unmap(((struct source *)source)->ring);
	g_free(source);
}

static void ring_set_destroy(void *set)
{
	g_hash_table_unref(((struct ring_set *)set)->by_cpu);
	g_free(set);
}

/* Edge-triggered, since the event of a thread that has ended stays readable. */
static bool watch(struct drain *drain, int fd, GError **error)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	return !epoll_ctl(drain->poller, EPOLL_CTL_ADD, fd, &event) ||
	       fail_errno(error, "cannot watch a ring buffer");
}

struct drain *drain_create(GError **error)
{
	struct drain *drain = g_new0(struct drain, 1);

	drain->sources = g_ptr_array_new_with_free_func(source_destroy);
	drain->sets_on_cpus = g_ptr_array_new_with_free_func(ring_set_destroy);
	g_mutex_init(&drain->lock);
	drain->posted = g_async_queue_new_full((GDestroyNotify)g_bytes_unref);
	drain->poller = epoll_create1(EPOLL_CLOEXEC);
	drain->wake_signal = eventfd(0, EFD_CLOEXEC);
	if (watch(drain, drain->wake_signal, error))
		return drain;
	drain_destroy(drain);
	return NULL;
}

void drain_destroy(struct drain *drain)
{
	if (!drain)
		return;
	drain_stop(drain);
	ring_buffer__free(drain->bpf_ring);
	g_ptr_array_unref(drain->sources);
	g_ptr_array_unref(drain->sets_on_cpus);
	g_mutex_clear(&drain->lock);
	g_async_queue_unref(drain->posted);
	close_fd(&drain->poller);
	close_fd(&drain->wake_signal);
	g_free(drain);
}

static int take_bpf_record(void *context, void *data, size_t size)
{
	struct drain *drain = context;

	if (size < sizeof(struct record_header))
		return 0;
	memcpy(batch_add(drain->batch, size), data, size);
	drain->latest_bpf_time = ((const struct record_header *)data)->time;
	return drain->batch->bytes->len < MAX_BATCH_BYTES ? 0 : -EAGAIN;
}

bool drain_add_bpf_ring(struct drain *drain, int map_fd, GError **error)
{
	drain->bpf_ring_fd = map_fd;
	drain->bpf_ring = ring_buffer__new(map_fd, take_bpf_record, drain, NULL);
	if (!drain->bpf_ring)
		return fail_errno(error, "cannot map the BPF ring buffer");
	return watch(drain, map_fd, error);
}

static struct source *add_source(struct drain *drain, const struct source *settings, size_t size,
				 GError **error)
{
	const size_t least = MAX(LEAST_RING_BYTES, 2 * (size_t)settings->attr.sample_stack_user);
	struct source source = *settings;

	source.ring = perf_ring_map(source.fd, size, least);
	if (!source.ring) {
		fail(error,
		     "cannot map a ring buffer for CPU %d: %s; raise `ulimit -l` or "
		     "kernel.perf_event_mlock_kb, or lower --stack-size",
		     source.cpu, g_strerror(errno));
		return NULL;
	}
	g_ptr_array_add(drain->sources, g_memdup2(&source, sizeof(source)));
	return drain->sources->pdata[drain->sources->len - 1];
}

static bool add_new_events(struct drain *drain, struct ring_set *set, GError **error)
{
	while (set->events_added < set->events->events->len) {
		const struct perf_event *event =
			&g_array_index(set->events->events, struct perf_event, set->events_added++);
		struct source *source = g_hash_table_lookup(set->by_cpu, &event->cpu);

		if (!source) {
			set->settings.fd = event->fd;
			set->settings.cpu = event->cpu;
			source = add_source(drain, &set->settings, set->size, error);
			if (!source)
				return false;
			g_hash_table_insert(set->by_cpu, &source->cpu, source);
		} else if (ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, source->fd)) {
			return fail_errno(error, "cannot share a ring buffer between threads");
		}
		if (!watch(drain, event->fd, error))
			return false;
	}
	return true;
}

bool drain_add_perf_rings(struct drain *drain, const struct perf_events *events,
			  const struct perf_event_attr *attr, size_t size, uint8_t experiment,
			  GError **error)
{
	struct ring_set *set = g_new(struct ring_set, 1);

	*set = (struct ring_set){
		.events = events,
		.settings = { .attr = *attr, .drain = drain, .experiment = experiment },
		.size = size,
		.by_cpu = g_hash_table_new(g_int_hash, g_int_equal),
	};

	const bool added = add_new_events(drain, set, error);

	if (added && !events->on_tasks)
		g_ptr_array_add(drain->sets_on_cpus, set);
	else
		ring_set_destroy(set);
	return added;
}

bool drain_add_reopened_events(struct drain *drain, GError **error)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&drain->lock);

	for (guint i = 0; i < drain->sets_on_cpus->len; i++)
		if (!add_new_events(drain, drain->sets_on_cpus->pdata[i], error))
			return false;
	return true;
}

static void take_perf_record(void *context, const struct perf_event_header *record)
{
	const struct source *source = context;

	perf_records_translate(record, &source->attr, source->experiment, source->cpu,
			       source->drain->batch);
}

/*
 * libbpf stops without a word at a record that is reserved but not yet written, as when its writer
 * is preempted. That holds back all that follow it.
 */
static bool bpf_ring_has_more(const struct drain *drain)
{
	return drain->bpf_ring && poll(&(struct pollfd){ drain->bpf_ring_fd, POLLIN }, 1, 0) > 0;
}

static void drain_source(struct source *source, bool stopping)
{
	const enum ring_fill fill = perf_ring_drain(source->ring, take_perf_record, source);

	if (fill != RING_EMPTY)
		source->was_crowded = fill == RING_CROWDED;
	if (!source->was_crowded || (fill != RING_EMPTY && !stopping))
		return;
	ring_flush_losses(source->fd, source->cpu);
	source->was_crowded =
		perf_ring_drain(source->ring, take_perf_record, source) == RING_CROWDED;
}

/* False if the batch is full, and more can be read at once. */
static bool fill_batch(struct drain *drain, bool stopping)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&drain->lock);
	struct batch *batch = drain->batch;
	const uint64_t now = record_clock();
	const bool emptied = !drain->bpf_ring || ring_buffer__consume(drain->bpf_ring) >= 0;

	drain->behind = !emptied || (!drain->stopping && bpf_ring_has_more(drain));
	batch->complete_until =
		(drain->behind ? CLAMP(drain->latest_bpf_time, WRITE_DELAY_NS, now) : now) -
		WRITE_DELAY_NS;
	for (guint i = 0; i < drain->sources->len; i++)
		drain_source(drain->sources->pdata[i], stopping);
	for (GBytes *bytes; (bytes = g_async_queue_try_pop(drain->posted)); g_bytes_unref(bytes)) {
		const size_t size = g_bytes_get_size(bytes);

		memcpy(batch_add(batch, size), g_bytes_get_data(bytes, NULL), size);
	}
	return emptied;
}

static void *run(void *context)
{
	struct drain *drain = context;
	int wait_ms = 0;

	raise_thread_priority();
	for (;;) {
		struct epoll_event ready[64];
		const bool woken =
			epoll_wait(drain->poller, ready, G_N_ELEMENTS(ready), wait_ms) > 0;
		const bool stopping = drain->stopping;

		if (drain->backlog > MAX_BACKLOG_BYTES) {
			g_usleep(BUSY_WAIT_MS * G_TIME_SPAN_MILLISECOND);
			continue;
		}
		drain->batch = batch_create();

		const bool emptied = fill_batch(drain, stopping), last = stopping && emptied;
		const size_t size = drain->batch->bytes->len;

		drain->batch->last = last;
		drain->backlog += size;
		g_async_queue_push(drain->batches, g_steal_pointer(&drain->batch));
		if (last)
			return NULL;
		/* What woke us is urgent, but can be handled only once the delay has passed. */
		if (woken && emptied)
			g_usleep(WRITE_DELAY_NS / 1000);
		if (woken || !emptied)
			wait_ms = 0;
		else
			wait_ms = size > BUSY_BATCH_BYTES || drain->behind ? BUSY_WAIT_MS
									   : QUIET_WAIT_MS;
	}
}

bool drain_start(struct drain *drain, GAsyncQueue *batches, GError **error)
{
	drain->batches = batches;
	drain->thread = g_thread_try_new("perfk-drain", run, drain, error);
	return drain->thread;
}

void drain_stop(struct drain *drain)
{
	if (!drain->thread)
		return;
	drain->stopping = true;
	eventfd_write(drain->wake_signal, 1);
	g_thread_join(g_steal_pointer(&drain->thread));
}

void drain_post(struct drain *drain, const struct record_header *record, size_t size)
{
	g_async_queue_push(drain->posted, g_bytes_new(record, size));
	eventfd_write(drain->wake_signal, 1);
}

void drain_acknowledge(struct drain *drain, size_t bytes)
{
	drain->backlog -= bytes;
}

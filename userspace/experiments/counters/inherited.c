/*
 * Totals and samples without BPF. The events are opened on the target's present threads, the
 * roots, and their offspring inherit them. An heir reports its counts at samples and at its end.
 * What a root's descriptor holds beyond all reports is the root's own, if every heir has reported.
 */
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/fd.h"
#include "userspace/capture/perf_records.h"
#include "userspace/experiments/counters/method.h"

#define FINAL_READ_RING_SIZE (32 << 10)

struct root {
	struct origin origin;  /* its time is 0 while it lives */
	struct event end;      /* placed when it ended: the tracker soon forgets it */
	unsigned silent_heirs; /* alive, or ended on a kernel that fails to report that */
	struct counts rest;
};

/* One descriptor. */
struct source {
	uint64_t id;
	int fd;
	unsigned event;
	struct root *root;
	uint64_t reported;
	GHashTable *last; /* each sampled thread's latest value, by tid */
};

struct inherited {
	struct ledger *ledger;
	struct sampler sampler; /* has no events in MODE_TOTAL; else they lead the groups */
	struct perf_events *events[MAX_COUNTERS], *guards;
	GHashTable *sources;	   /* by id */
	GHashTable *roots, *heirs; /* each gives a root, by tid */
};

static void source_destroy(void *source)
{
	g_hash_table_unref(((struct source *)source)->last);
	g_free(source);
}

static const struct perf_event_attr dummy_event = { .size = sizeof(dummy_event),
						    .type = PERF_TYPE_SOFTWARE,
						    .config = PERF_COUNT_SW_DUMMY,
						    .disabled = true,
						    .exclude_kernel = true,
						    .exclude_hv = true };

static bool heirs_can_be_read(void)
{
	struct perf_event_attr attr = dummy_event;

	attr.inherit = true;
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;

	AUTO_FD int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0;
}

static bool add_source(struct inherited *self, unsigned index, const struct perf_event *event,
		       GError **error)
{
	struct source source = { .fd = event->fd, .event = index };
	struct reading reading;

	if (!read_single(event->fd, &reading, &source.id))
		return fail_errno(error, "cannot read the event");
	source.root = g_hash_table_lookup(self->roots, GINT_TO_POINTER(event->tid));
	if (!source.root) {
		source.root = g_new0(struct root, 1);
		source.root->origin = (struct origin){ event->pid, event->tid };
		g_hash_table_insert(self->roots, GINT_TO_POINTER(event->tid), source.root);
	}
	source.last = g_hash_table_new(NULL, NULL);

	struct source *kept = g_memdup2(&source, sizeof(source));

	g_hash_table_insert(self->sources, &kept->id, kept);
	return true;
}

/*
 * Each event has rings of its own. An ending thread writes to those of all CPUs, and the kernel
 * keeps such writers apart only within one event.
 */
static bool open_event(struct inherited *self, unsigned index, bool readable, GError **error)
{
	struct recorder *recorder = self->ledger->recorder;
	struct perf_event_attr attr = self->ledger->plan->events[index].attr;

	attr.inherit = attr.inherit_stat = true;
	attr.read_format = SINGLE_READ_FORMAT;
	/* This alone stops the kernel from swapping the events of related threads. */
	attr.sample_type = readable ? PERF_SAMPLE_READ : 0;
	perf_records_ask_for_origins(&attr);

	const struct perf_events *events = self->events[index] =
		self->sampler.events
			? perf_events_open_beside(&attr, self->sampler.events, true, error)
			: perf_events_open(&attr, REACH_TARGET, recorder_target(recorder), error);

	for (guint i = 0; events && i < events->events->len; i++)
		if (!add_source(self, index, &g_array_index(events->events, struct perf_event, i),
				error))
			return false;
	return events && recorder_add_rings(recorder, events, &attr, FINAL_READ_RING_SIZE, error);
}

static bool open_leaders(struct inherited *self, GError **error)
{
	struct recorder *recorder = self->ledger->recorder;
	struct perf_event_attr clock = sample_clock(recorder);

	clock.inherit = true;
	clock.read_format = GROUP_READ_FORMAT;
	return sampler_init(&self->sampler, recorder, clock, recorder_options(recorder)->frequency,
			    NULL, error);
}

/* A group counts all at once or not at all. */
static bool fit_one_group(const struct counter_plan *plan)
{
	int fds[MAX_COUNTERS];
	unsigned opened = 0;
	struct reading reading = { 0 };
	uint64_t id;

	for (; opened < plan->event_count; opened++) {
		struct perf_event_attr attr = plan->events[opened].attr;

		attr.read_format = SINGLE_READ_FORMAT;
		attr.disabled = !opened;
		fds[opened] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, opened ? fds[0] : -1,
					   PERF_FLAG_FD_CLOEXEC);
		if (fds[opened] < 0)
			break;
	}
	if (opened && opened == plan->event_count && !ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0) &&
	    !ioctl(fds[0], PERF_EVENT_IOC_DISABLE, 0))
		read_single(fds[0], &reading, &id);
	while (opened)
		close(fds[--opened]);
	return reading.running;
}

static enum counter_mode possible_mode(struct ledger *ledger, bool readable)
{
	if (readable && fit_one_group(ledger->plan))
		return MODE_SAMPLE;
	recorder_notice(
		ledger->recorder,
		"counting totals per thread, since %s; for call paths, use --sudo or "
		"-e counters=overflow,...",
		readable ? "these events do not fit the counters all at once"
			 : "without BPF, counters can be read at samples only from Linux 6.12 on");
	return MODE_TOTAL;
}

static bool inherited_prepare(void *state, struct ledger *ledger, enum counter_mode *mode,
			      GError **error)
{
	struct inherited *self = state;
	const bool readable = heirs_can_be_read();

	self->ledger = ledger;
	self->sources = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, source_destroy);
	self->roots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	self->heirs = g_hash_table_new(NULL, NULL);
	if (target_kind(recorder_target(ledger->recorder)) == TARGET_NODE)
		return fail(error, "counting each thread of the node needs BPF: use --sudo, or "
				   "-e counters=overflow,...");
	if (*mode == MODE_SAMPLE)
		*mode = possible_mode(ledger, readable);
	ledger->grouped = *mode == MODE_SAMPLE;
	if (ledger->grouped && !open_leaders(self, error))
		return false;
	for (unsigned i = 0; i < ledger->plan->event_count; i++)
		if (!open_event(self, i, readable, error))
			return fail_on_event(&ledger->plan->events[i], error);
	/*
	 * The kernel pairs the counts of two threads that swap events by their order, which in a
	 * root differs from that in its heirs. A root with an event that is not inherited never
	 * swaps.
	 */
	return readable || (self->guards = perf_events_open_beside(&dummy_event, self->events[0],
								   false, error));
}

static bool inherited_start(void *state, GError **error)
{
	struct inherited *self = state;

	if (self->sampler.events)
		return perf_events_enable(self->sampler.events, error);
	for (unsigned i = 0; i < self->ledger->plan->event_count; i++)
		if (!perf_events_enable(self->events[i], error))
			return false;
	return true;
}

static void take_read(struct inherited *self, const struct read_record *record)
{
	struct ledger *ledger = self->ledger;
	const bool final = record->header.type == RECORD_FINAL_READ;
	void *thread = GUINT_TO_POINTER(record->header.tid), *root;
	struct counts counts = { 0 };

	if (final && g_hash_table_steal_extended(self->heirs, thread, NULL, &root))
		((struct root *)root)->silent_heirs--;
	ledger_measure(ledger, self->events, false);
	for (uint64_t i = 0; i < record->count; i++) {
		const struct read_value *read = &record->values[i];
		struct source *source = g_hash_table_lookup(self->sources, &read->id);

		if (!source) /* the group's leader */
			continue;

		const uint64_t last = GPOINTER_TO_SIZE(g_hash_table_lookup(source->last, thread));
		/* A smaller value is a new thread's, whose namesake's end was lost. */
		const uint64_t gain = read->value >= last ? read->value - last : read->value;

		source->reported += gain;
		counts.of[source->event] =
			scaling_apply(&ledger->totals[source->event], (int64_t)gain);
		if (final)
			g_hash_table_remove(source->last, thread);
		else
			g_hash_table_insert(source->last, thread, GSIZE_TO_POINTER(read->value));
	}
	if (final)
		ledger_charge_pathless(ledger, &record->header, &counts);
	else
		ledger_hold(ledger, &record->header, &counts);
}

static void inherited_handle(void *state, const struct record_header *record, size_t size)
{
	struct inherited *self = state;
	struct event place = { 0 };

	if (record->type == RECORD_SAMPLE_READ || record->type == RECORD_FINAL_READ)
		take_read(self, (const struct read_record *)record);
	else if (sampler_take(&self->sampler, self->ledger->recorder, record, size, &place))
		ledger_charge_held(self->ledger, record, place);
}

static void notice_fork(struct inherited *self, const struct fork_record *fork)
{
	void *parent = GUINT_TO_POINTER(fork->parent_tid);
	struct root *root = g_hash_table_lookup(self->heirs, parent);

	if (!root)
		root = g_hash_table_lookup(self->roots, parent);
	if (root && g_hash_table_insert(self->heirs, GUINT_TO_POINTER(fork->header.tid), root))
		root->silent_heirs++;
}

static bool place_end(struct inherited *self, struct root *root, uint64_t time)
{
	struct origin origin = root->origin;

	origin.time = time;
	if (!root->origin.time && recorder_place_under(self->ledger->recorder, origin,
						       self->ledger->pathless, &root->end))
		root->origin = origin;
	return root->origin.time;
}

static void inherited_notice_task(void *state, const struct record_header *record)
{
	struct inherited *self = state;
	struct root *root = g_hash_table_lookup(self->roots, GUINT_TO_POINTER(record->tid));

	if (record->type == RECORD_FORK)
		notice_fork(self, (const struct fork_record *)record);
	else if (record->type == RECORD_EXIT && root)
		place_end(self, root, record->time);
}

static void inherited_tick(void *state)
{
	struct inherited *self = state;

	recorder_set_loss(self->ledger->recorder, "lost_readings", UNIT_COUNT,
			  (double)self->sampler.lost_in_rings,
			  "readings of the counters were lost to a full ring; their counts went to "
			  "the thread's next sample, or to the thread that it descends from");
	sampler_publish_throttling(self->ledger->recorder, self->sampler.throttled);
}

static void inherited_stop(void *state)
{
	struct inherited *self = state;

	perf_events_disable(self->sampler.events);
	for (unsigned i = 0; i < self->ledger->plan->event_count; i++)
		perf_events_disable(self->events[i]);
}

static void collect_rest(void *id, void *value, void *context)
{
	const struct ledger *ledger = context;
	const struct source *source = value;
	struct reading reading;
	uint64_t same_id;

	if (read_single(source->fd, &reading, &same_id) && reading.count > source->reported)
		source->root->rest.of[source->event] +=
			scaling_apply(&ledger->totals[source->event],
				      (int64_t)(reading.count - source->reported));
}

static void charge_rest(void *tid, void *value, void *context)
{
	struct inherited *self = context;
	struct root *root = value;
	struct catalog *catalog = recorder_catalog(self->ledger->recorder);

	if (!place_end(self, root, recorder_now(self->ledger->recorder) - 1))
		return;
	if (root->silent_heirs)
		root->end.node = catalog_intern_node(
			catalog, ROOT_NODE,
			catalog_intern_marker(catalog, "[thread and offspring]"));
	ledger_charge(self->ledger, root->end, &root->rest);
}

static void inherited_finish(void *state)
{
	struct inherited *self = state;

	ledger_measure(self->ledger, self->events, true);
	g_hash_table_foreach(self->sources, collect_rest, self->ledger);
	g_hash_table_foreach(self->roots, charge_rest, self);
	recorder_set_loss(self->ledger->recorder, "merged_threads", UNIT_COUNT,
			  g_hash_table_size(self->heirs),
			  "of the threads outlived the recording, or ended on a kernel that does "
			  "not report their counts: what no sample took is under [thread and "
			  "offspring] in an ancestor; --sudo tells them apart");
}

static void inherited_destroy(void *state)
{
	struct inherited *self = state;

	perf_events_disable(self->sampler.events);
	for (unsigned i = 0; i < MAX_COUNTERS; i++)
		perf_events_close(self->events[i]);
	perf_events_close(self->guards);
	sampler_deinit(&self->sampler);
	g_hash_table_unref(self->sources);
	g_hash_table_unref(self->roots);
	g_hash_table_unref(self->heirs);
}

const struct method inherited_method = {
	.state_size = sizeof(struct inherited),
	.prepare = inherited_prepare,
	.start = inherited_start,
	.handle = inherited_handle,
	.notice_task = inherited_notice_task,
	.tick = inherited_tick,
	.stop = inherited_stop,
	.finish = inherited_finish,
	.destroy = inherited_destroy,
};

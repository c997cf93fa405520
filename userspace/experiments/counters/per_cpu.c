/* Totals and samples with BPF: events on each CPU, which bpf/counters.bpf.c deals out to threads.
 */
#include <bpf/bpf.h>

#include "counters.skel.h"
#include "userspace/capture/perf_records.h"
#include "userspace/experiments/counters/method.h"

struct per_cpu {
	struct ledger *ledger;
	struct counters_bpf *bpf;
	struct perf_events *events[MAX_COUNTERS];
	struct sampler sampler;	   /* has no events in MODE_TOTAL */
	guint shown[MAX_COUNTERS]; /* how many of each one's events BPF has been given */
};

static bool load(struct per_cpu *self, bool sampling, bool reads_times, GError **error)
{
	const struct counter_plan *plan = self->ledger->plan;

	counters_bpf__destroy(self->bpf);

	struct counters_bpf *bpf = self->bpf = counters_bpf__open();

	if (!bpf)
		return fail_errno(error, "cannot open the counters experiment's BPF programs");
	bpf->rodata->reads_times = reads_times;
	bpf->rodata->event_count = plan->event_count;
	for (unsigned i = 0; i < plan->event_count; i++) {
		const struct perf_event_attr *attr = &plan->events[i].attr;

		if (is_software_event(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) &&
		    !attr->exclude_kernel)
			bpf->rodata->late_events |= 1U << i;
	}
	bpf_map__set_max_entries(bpf->maps.events, libbpf_num_possible_cpus() * plan->event_count);
	bpf_program__set_autoload(bpf->progs.charge_sample, sampling);
	return recorder_load(self->ledger->recorder, bpf->skeleton, error);
}

static const struct perf_event *next_unshown(const struct per_cpu *self, unsigned index)
{
	const GArray *events = self->events[index]->events;
	const guint next = self->shown[index];

	return next < events->len ? &g_array_index(events, struct perf_event, next) : NULL;
}

static bool show_next(struct per_cpu *self, unsigned index)
{
	const struct perf_event *event = next_unshown(self, index);
	const uint32_t key = event->cpu * self->ledger->plan->event_count + index;

	self->shown[index]++;
	return !bpf_map_update_elem(bpf_map__fd(self->bpf->maps.events), &key, &event->fd, BPF_ANY);
}

/* In no group, so that more events than counters can take turns. */
static bool open_event(struct per_cpu *self, unsigned index, GError **error)
{
	const struct counter_plan *plan = self->ledger->plan;
	struct perf_event_attr attr = plan->events[index].attr;

	attr.read_format = SINGLE_READ_FORMAT;

	self->events[index] = perf_events_open(&attr, REACH_ALL_CPUS,
					       recorder_target(self->ledger->recorder), error);
	if (!self->events[index])
		return false;
	recorder_follow_cpus(self->ledger->recorder, self->events[index]);
	while (next_unshown(self, index))
		if (!show_next(self, index))
			return fail_errno(error, "BPF cannot read it");
	return true;
}

static bool per_cpu_prepare(void *state, struct ledger *ledger, enum counter_mode *mode,
			    GError **error)
{
	struct per_cpu *self = state;
	struct recorder *recorder = ledger->recorder;

	self->ledger = ledger;
	/* Some kernels, such as Debian's 6.12.122, let no program call bpf_perf_event_read_value().
	 */
	if (!load(self, *mode == MODE_SAMPLE, true, NULL) &&
	    !load(self, *mode == MODE_SAMPLE, false, error))
		return false;
	for (unsigned i = 0; i < ledger->plan->event_count; i++)
		if (!open_event(self, i, error))
			return fail_on_event(&ledger->plan->events[i], error);
	return *mode != MODE_SAMPLE ||
	       sampler_init(&self->sampler, recorder, sample_clock(recorder),
			    recorder_options(recorder)->frequency, self->bpf->progs.charge_sample,
			    error);
}

/* Sets errno on failure. A CPU that has gone offline is none. */
static bool settle_on(const struct per_cpu *self, int cpu, uint64_t action)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &action, .ctx_size_in = sizeof(action),
		    .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	return !bpf_prog_test_run_opts(bpf_program__fd(self->bpf->progs.settle), &run) ||
	       errno == ENXIO;
}

static bool settle(const struct per_cpu *self, uint64_t action)
{
	const GArray *events = self->events[0]->events;
	bool done = true;

	for (guint i = 0; i < events->len; i++)
		done &= settle_on(self, g_array_index(events, struct perf_event, i).cpu, action);
	return done;
}

/* A new event counts from zero, so its CPU has to start afresh. */
static void show_reopened_events(struct per_cpu *self)
{
	for (unsigned i = 0; i < self->ledger->plan->event_count; i++)
		for (const struct perf_event *event; (event = next_unshown(self, i));) {
			settle_on(self, event->cpu, SETTLE_STOP);
			show_next(self, i);
			if (self->events[i]->enabled)
				settle_on(self, event->cpu, SETTLE_START);
		}
}

static bool per_cpu_start(void *state, GError **error)
{
	struct per_cpu *self = state;
	struct counters_bpf *bpf = self->bpf;

	for (unsigned i = 0; i < self->ledger->plan->event_count; i++)
		if (!perf_events_enable(self->events[i], error))
			return false;
	if (!(bpf->links.charge_switch = bpf_program__attach(bpf->progs.charge_switch)) ||
	    !(bpf->links.keep_ids = bpf_program__attach(bpf->progs.keep_ids)))
		return fail_errno(error, "cannot attach to the scheduler's tracepoints");
	if (!settle(self, SETTLE_START))
		return fail_errno(error, "cannot read the counters on each CPU");
	return !self->sampler.events || perf_events_enable(self->sampler.events, error);
}

static struct counts scaled(const struct per_cpu *self, const struct counts_record *record)
{
	struct ledger *ledger = self->ledger;
	const bool has_times = self->bpf->rodata->reads_times;
	struct counts counts = { 0 };

	if (!has_times)
		ledger_measure(ledger, self->events, false);
	for (unsigned i = 0; i < ledger->plan->event_count; i++) {
		const struct reading *reading = &record->readings[i];

		counts.of[i] = has_times
				       ? scaling_add(&ledger->totals[i], *reading)
				       : scaling_apply(&ledger->totals[i], (int64_t)reading->count);
	}
	return counts;
}

static void per_cpu_handle(void *state, const struct record_header *record, size_t size)
{
	struct per_cpu *self = state;
	struct ledger *ledger = self->ledger;
	struct event place = { 0 };

	if (record->type == RECORD_COUNTS || record->type == RECORD_COUNTS_OF_SAMPLE) {
		const struct counts counts = scaled(self, (const struct counts_record *)record);

		if (record->type == RECORD_COUNTS)
			ledger_charge_pathless(ledger, record, &counts);
		else
			ledger_hold(ledger, record, &counts);
	} else if (sampler_take(&self->sampler, ledger->recorder, record, size, &place)) {
		ledger_charge_held(ledger, record, place);
	}
}

static void per_cpu_tick(void *state)
{
	struct per_cpu *self = state;
	struct recorder *recorder = self->ledger->recorder;
	const uint64_t lost = recorder_counter(recorder, COUNTER_LOST_READINGS) +
			      skipped_runs(self->bpf->progs.charge_switch) +
			      skipped_runs(self->bpf->progs.keep_ids);

	show_reopened_events(self);
	/* The totals of busy threads reach the file as they grow, in case perfk is killed. */
	if (self->sampler.events)
		sampler_tick(&self->sampler, recorder);
	else
		settle(self, SETTLE_SEND);
	recorder_set_loss(recorder, "lost_readings", UNIT_COUNT, (double)lost,
			  "readings of the counters failed or were lost to a full ring, so some "
			  "threads' counts are off");
}

static void per_cpu_stop(void *state)
{
	struct per_cpu *self = state;

	perf_events_disable(self->sampler.events);
	settle(self, SETTLE_STOP);
	counters_bpf__detach(self->bpf);
	for (unsigned i = 0; i < self->ledger->plan->event_count; i++)
		perf_events_disable(self->events[i]);
}

/* Takes what the threads that are still alive have not sent. */
static void per_cpu_finish(void *state)
{
	struct per_cpu *self = state;
	const int unsent = bpf_map__fd(self->bpf->maps.unsent);
	struct counts_record record;
	uint64_t task;

	for (const void *at = NULL; !bpf_map_get_next_key(unsent, at, &task); at = &task) {
		if (bpf_map_lookup_elem(unsent, &task, &record) || !record.header.tid)
			continue;

		const struct counts counts = scaled(self, &record);

		record.header.time = recorder_now(self->ledger->recorder) - 1;
		ledger_charge_pathless(self->ledger, &record.header, &counts);
	}
}

static void per_cpu_destroy(void *state)
{
	struct per_cpu *self = state;

	sampler_deinit(&self->sampler);
	counters_bpf__destroy(self->bpf);
	for (unsigned i = 0; i < MAX_COUNTERS; i++)
		perf_events_close(self->events[i]);
}

const struct method per_cpu_method = {
	.state_size = sizeof(struct per_cpu),
	.prepare = per_cpu_prepare,
	.start = per_cpu_start,
	.handle = per_cpu_handle,
	.tick = per_cpu_tick,
	.stop = per_cpu_stop,
	.finish = per_cpu_finish,
	.destroy = per_cpu_destroy,
};

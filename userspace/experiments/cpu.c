/* The cpu experiment: where threads run, from samples of their call stacks. */
#include "base/clock.h"
#include "cpu.skel.h"
#include "userspace/experiments/cycle_rate.h"
#include "userspace/experiments/pace.h"
#include "userspace/experiments/sampler.h"
#include "userspace/experiments/table.h"
#include "userspace/system.h"

/* A shortfall below this share of the CPU time is the sampling's own rounding. */
#define NOTABLE_UNSAMPLED_SHARE 0.01

struct cpu {
	struct recorder *recorder;
	struct cpu_bpf *bpf;
	struct sampler sampler;
	struct perf_events *task_clock; /* where the events are on tasks */
	stream_id stream;
	int64_t period, sampled; /* in nanoseconds */
	struct pace *pace;	 /* NULL unless it samples cycles */
};

static void cpu_destroy(void *state)
{
	struct cpu *cpu = state;

	sampler_deinit(&cpu->sampler);
	perf_events_close(cpu->task_clock);
	cpu_bpf__destroy(cpu->bpf);
	pace_destroy(cpu->pace);
	g_free(cpu);
}

static bool choose_event(struct cpu *cpu, const char *argument, struct perf_event_attr *attr,
			 GError **error)
{
	const bool clock = argument && !g_ascii_strcasecmp(argument, "cpu-clock");

	if (argument && !clock && g_ascii_strcasecmp(argument, "cycles"))
		return fail_usage(error, "cpu samples on 'cycles' or 'cpu-clock', not on '%s'",
				  argument);
	if (argument && !clock && !system_can_sample_cycles(error))
		return false;

	/* A fixed period: perf's own frequency control oversamples whatever follows a pause. */
	const double rate = !clock && system_can_sample_cycles(NULL) ? measure_cycle_rate() : 0;

	if (rate > 0) {
		attr->type = PERF_TYPE_HARDWARE;
		attr->config = PERF_COUNT_HW_CPU_CYCLES;
		attr->sample_period = (uint64_t)(rate * (double)cpu->period);
		cpu->pace = pace_create(cpu->period);
	} else {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		attr->sample_period = cpu->period;
	}
	recorder_set_fact(cpu->recorder, "sample_event", rate > 0 ? "cycles" : "cpu-clock");
	return true;
}

static void define_stream(struct cpu *cpu)
{
	struct recorder *recorder = cpu->recorder;
	const metric_id seconds = recorder_define_metric(
		recorder, "cpu", UNIT_SECONDS, recorder_time_metric(recorder), "CPU time, sampled");
	const metric_id samples =
		recorder_define_metric(recorder, "samples", UNIT_COUNT, NO_ID, "CPU samples");
	const struct field_definition period = { "period", FIELD_NANOSECONDS, seconds };

	cpu->stream = recorder_define_stream(recorder, "cpu", STREAM_SAMPLES, samples, &period, 1);
	recorder_fold(recorder, cpu->stream, 1);
}

static bool prepare(struct cpu *cpu, const char *argument, GError **error)
{
	struct recorder *recorder = cpu->recorder;
	const int frequency = recorder_options(recorder)->frequency;
	struct perf_event_attr attr = { 0 };

	cpu->period = NS_PER_SECOND / frequency;
	recorder_set_fact(recorder, "frequency", "%d", frequency);
	if (!choose_event(cpu, argument, &attr, error))
		return false;
	define_stream(cpu);
	if (recorder_has_bpf(recorder)) {
		cpu->bpf = cpu_bpf__open();
		if (!cpu->bpf)
			return fail_errno(error, "cannot open the cpu experiment's BPF program");
		if (!recorder_load(recorder, cpu->bpf->skeleton, error))
			return false;
	}
	/* A timer on each CPU for each rank would interrupt every rank once for every other. */
	cpu->sampler.on_tasks = recorder_options(recorder)->is_rank;
	if (!sampler_init(&cpu->sampler, recorder, attr, frequency,
			  cpu->bpf ? cpu->bpf->progs.sample_cpu : NULL, error))
		return false;
	if (!cpu->sampler.events->on_tasks)
		return true;

	const struct perf_event_attr task_clock = { .type = PERF_TYPE_SOFTWARE,
						    .config = PERF_COUNT_SW_TASK_CLOCK,
						    .exclude_kernel = true,
						    .exclude_hv = true };

	cpu->task_clock =
		perf_events_open(&task_clock, REACH_TASKS, recorder_target(recorder), error);
	return cpu->task_clock;
}

static void *cpu_create(struct recorder *recorder, const char *argument, GError **error)
{
	struct cpu *cpu = g_new0(struct cpu, 1);

	cpu->recorder = recorder;
	if (prepare(cpu, argument, error))
		return cpu;
	cpu_destroy(cpu);
	return NULL;
}

static bool cpu_start(void *state, GError **error)
{
	struct cpu *cpu = state;

	return (!cpu->task_clock || perf_events_enable(cpu->task_clock, error)) &&
	       perf_events_enable(cpu->sampler.events, error);
}

static int64_t period_of(struct cpu *cpu, thread_id thread, const struct stack_record *sample)
{
	if (!cpu->pace)
		return cpu->period;
	return cpu->bpf ? pace_by_cpu_time(cpu->pace, thread, sample->value)
			: pace_by_gap(cpu->pace, thread, &sample->header);
}

static void cpu_handle(void *state, const struct record_header *record, size_t size)
{
	struct cpu *cpu = state;
	int64_t period;
	struct event event = { .stream = cpu->stream, .fields = &period };

	if (!sampler_take(&cpu->sampler, cpu->recorder, record, size, &event))
		return;
	period = period_of(cpu, event.thread, (const struct stack_record *)record);
	cpu->sampled += period;
	recorder_emit(cpu->recorder, &event);
}

static void cpu_tick(void *state)
{
	struct cpu *cpu = state;

	sampler_tick(&cpu->sampler, cpu->recorder);
}

static void cpu_stop(void *state)
{
	struct cpu *cpu = state;

	perf_events_disable(cpu->sampler.events);
	perf_events_disable(cpu->task_clock);
}

static const char *explain_unsampled(const struct cpu *cpu)
{
	if (cpu->bpf)
		return "of CPU time went unsampled, in short-lived threads; one perfk a node sees "
		       "them";
	return cpu->sampler.user_only
		       ? "of CPU time went unsampled, in the kernel or in short-lived "
			 "threads; --sudo sees both"
		       : "of CPU time went unsampled, in short-lived threads; BPF sees them";
}

static void cpu_finish(void *state)
{
	struct cpu *cpu = state;

	if (!cpu->task_clock)
		return;

	const double used = (double)perf_events_count(cpu->task_clock);
	const uint64_t lost =
		cpu->sampler.lost_in_rings + recorder_counter(cpu->recorder, COUNTER_LOST_RECORDS);
	const double missing = used - (double)cpu->sampled - (double)lost * (double)cpu->period;

	recorder_set_fact(cpu->recorder, "target_cpu_seconds", "%.3f", used / NS_PER_SECOND);
	recorder_set_loss(cpu->recorder, "unsampled_time", UNIT_SECONDS,
			  missing > used * NOTABLE_UNSAMPLED_SHARE ? missing / NS_PER_SECOND : 0,
			  explain_unsampled(cpu));
	if (cpu->pace && (double)cpu->sampled > used * (1 + NOTABLE_UNSAMPLED_SHARE))
		recorder_set_loss(cpu->recorder, "overstated_time", UNIT_SECONDS,
				  ((double)cpu->sampled - used) / NS_PER_SECOND,
				  "of the CPU time that was estimated from cycles were not used; "
				  "-e cpu=cpu-clock measures time itself");
}

const struct experiment cpu_experiment = {
	.name = "cpu",
	.argument = "[=cpu-clock|cycles]",
	.summary = "where the CPU time goes, from samples of whole call stacks",
	.is_portable = true,
	.cuts_exactly = true,
	.create = cpu_create,
	.start = cpu_start,
	.handle = cpu_handle,
	.tick = cpu_tick,
	.stop = cpu_stop,
	.finish = cpu_finish,
	.destroy = cpu_destroy,
};

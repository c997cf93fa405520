#include "userspace/experiments/sampler.h"

#include "userspace/capture/perf_records.h"
#include "userspace/capture/task_records.h"
#include "userspace/system.h"

/* Without BPF, each CPU copies about this much stack a second, unless --stack-size says more. */
#define COPIED_BYTES_PER_SECOND (8 << 20)
#define LEAST_STACK_SIZE (8 << 10)
#define LARGEST_DEFAULT_STACK_SIZE (32 << 10)
/* A perf record is shorter than 64 KiB. */
#define LARGEST_STACK_SIZE 65528
#define RING_SIZE (2 << 20)
#define RANK_RING_SIZE (512 << 10)

static uint32_t stack_size(const struct session_options *options, int rate)
{
	if (options->no_stacks)
		return 0;
	if (options->stack_size)
		return MIN((options->stack_size + 7) & ~7, LARGEST_STACK_SIZE);
	return CLAMP(COPIED_BYTES_PER_SECOND / rate / PAGE_BYTES * PAGE_BYTES, LEAST_STACK_SIZE,
		     LARGEST_DEFAULT_STACK_SIZE);
}

static bool init_with_rings(struct sampler *sampler, struct recorder *recorder,
			    struct perf_event_attr *attr, int rate, GError **error)
{
	const uint32_t size = stack_size(recorder_options(recorder), rate);
	const size_t ring = recorder_options(recorder)->is_rank ? RANK_RING_SIZE : RING_SIZE;

	sampler->user_only = !system_can_sample_kernel(NULL);
	attr->exclude_kernel |= sampler->user_only;
	attr->exclude_hv |= sampler->user_only;
	perf_records_ask_for_stacks(attr, size);
	/* In bytes, and soon: a low limit on locked memory leaves room for only a few samples. */
	attr->watermark = true;
	attr->wakeup_watermark = 4 * MAX(size, LEAST_STACK_SIZE);
	if (size)
		recorder_set_fact(recorder, "stack_size", "%u", size);
	sampler->events = perf_events_open(attr, REACH_TARGET, recorder_target(recorder), error);
	recorder_follow_cpus(recorder, sampler->events);
	return sampler->events &&
	       recorder_add_rings(recorder, sampler->events, attr, size ? ring : ring / 16, error);
}

bool sampler_init(struct sampler *sampler, struct recorder *recorder, struct perf_event_attr attr,
		  int rate, const struct bpf_program *program, GError **error)
{
	attr.exclude_idle = attr.type == PERF_TYPE_SOFTWARE; /* Intel's PMU cannot */
	if (!program)
		return init_with_rings(sampler, recorder, &attr, rate, error);
	sampler->events = perf_events_open(&attr, sampler->on_tasks ? REACH_TASKS : REACH_ALL_CPUS,
					   recorder_target(recorder), error);
	recorder_follow_cpus(recorder, sampler->events);
	return sampler->events &&
	       perf_events_attach_program(sampler->events, bpf_program__fd(program), error);
}

void sampler_deinit(struct sampler *sampler)
{
	g_clear_pointer(&sampler->events, perf_events_close);
}

bool sampler_take(struct sampler *sampler, struct recorder *recorder,
		  const struct record_header *record, size_t size, struct event *event)
{
	if (record->type == RECORD_LOST)
		sampler->lost_in_rings += ((const struct lost_record *)record)->count;
	sampler->throttled += record->type == RECORD_THROTTLED;
	return record->type == RECORD_STACK && recorder_place_sample(recorder, record, size, event);
}

void sampler_tick(const struct sampler *sampler, struct recorder *recorder)
{
	const uint64_t lost =
		sampler->lost_in_rings + recorder_counter(recorder, COUNTER_LOST_RECORDS);

	recorder_set_loss(recorder, "lost_samples", UNIT_COUNT, (double)lost,
			  "of the samples found the ring full; a lower -F helps");
	sampler_publish_throttling(recorder, sampler->throttled);
}

void sampler_publish_throttling(struct recorder *recorder, uint64_t times)
{
	recorder_set_loss(recorder, "throttled", UNIT_COUNT, (double)times,
			  "times the kernel paused the sampling for its cost; sample less often");
}

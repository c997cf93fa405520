/* The cpu experiment: a call stack for each tick of a perf event. */
#include "bpf/sample.bpf.h"

struct sched_entity___cpu {
	__u64 sum_exec_runtime;
} KERNEL_TYPE;

struct task_struct___cpu {
	struct sched_entity___cpu se;
} KERNEL_TYPE;

/* A sample's value is its thread's CPU time, which tells how long the cycles took. */
SEC("perf_event")
int sample_cpu(struct bpf_perf_event_data *context)
{
	struct target target;

	if (find_target_or_agent(&target))
		send_sample(context, &target,
			    ((struct task_struct___cpu *)target.task)->se.sum_exec_runtime);
	return 0;
}

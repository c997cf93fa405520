/* The body of a program on a perf event. Two such programs must not share a BPF object. */
#pragma once

#include "bpf/stack.bpf.h"

#include <linux/bpf_perf_event.h>

/* Sends a stack_record for the interrupted task, to this object's experiment. */
static __always_inline void send_sample(struct bpf_perf_event_data *context,
					const struct target *target, __u64 value)
{
	struct walk walk;

	if (!find_walker(0, &walk))
		return;

	struct walker *walker = walk.walker;

	notice_owner(target);
	fill_header(&walker->record.header, target, RECORD_STACK, bpf_ktime_get_ns());
	walker->record.value = value;
	take_user_stack(&walk, target);
	if (is_kernel_address(PT_REGS_IP(&context->regs)))
		take_kernel_stack(walker, context, 0);
	if (!send_stack(walker))
		count(COUNTER_LOST_RECORDS);
}

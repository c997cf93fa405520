/*
 * Keeps a thread at a probe while the agent attaches others. Unlike a stop, that ends without perfk
 * too. The program must be sleepable, and define SLEEPABLE before its first include.
 */
#pragma once

#include "bpf/kernel.bpf.h"

#define LONGEST_HOLD_NS 4000000000
#define MOST_LOOP_TURNS (1 << 23)
#define LOOKS_PER_TURN 32 /* at the clock, so that the turns outlast the longest hold */
#define YIELD_INTERVAL_NS 200000

/* The includer's to define. */
static __always_inline bool may_go_on(__u32 pid, __u64 subject);

struct hold {
	__u64 deadline, subject, next_yield;
	__u32 pid;
};

/*
 * Lets the agent have this CPU, also where the kernel is not preemptible. BPF cannot yield, but
 * this helper may reschedule before it locks the memory map, and with preempt=none only after.
 * Attaching needs that lock for each probe, so it is taken seldom.
 */
static __always_inline void give_way(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u8 byte;

	bpf_copy_from_user_task(&byte, sizeof(byte), (const void *)task->mm->start_stack, task, 0);
}

static long keep_holding(__u32 turn, struct hold *hold)
{
	__u64 now = 0;

	for (int i = 0; i < LOOKS_PER_TURN; i++)
		now = bpf_ktime_get_ns();
	if (may_go_on(hold->pid, hold->subject) || now > hold->deadline)
		return 1;
	if (now >= hold->next_yield) {
		give_way();
		hold->next_yield = bpf_ktime_get_ns() + YIELD_INTERVAL_NS;
	}
	return 0;
}

/* False if the time ran out. */
static __always_inline bool hold_thread(__u32 pid, __u64 subject, __u64 now)
{
	struct hold hold = { now + LONGEST_HOLD_NS, subject, now, pid };

	bpf_loop(MOST_LOOP_TURNS, keep_holding, &hold, 0);
	return may_go_on(pid, subject);
}

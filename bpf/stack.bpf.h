/*
 * Call stacks for BPF programs. Each object has walkers of its own, since a sample can interrupt
 * a probe. This header serves samplers; keyed_stack.bpf.h serves probes.
 */
#pragma once

#include "bpf/dump.bpf.h"

#ifndef WALKERS_PER_CPU
#define WALKERS_PER_CPU 1
#endif

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WALKERS_PER_CPU);
	__type(key, __u32);
	__type(value, struct walker);
} walkers SEC(".maps");

/* Apart from the walkers, since a value for each CPU can hold only 32 KB. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, WALKERS_PER_CPU);
	__type(key, __u32);
	__type(value, struct rule_cache);
} rule_caches SEC(".maps");

static __always_inline bool find_walker(__u32 index, struct walk *walk)
{
	walk->walker = bpf_map_lookup_elem(&walkers, &index);
	if (!walk->walker)
		return false;
	walk->cache = bpf_map_lookup_elem(&rule_caches, &index);
	return walk->cache;
}

static __always_inline enum stack_end why_no_user_stack(struct task_struct *task)
{
	if (task->flags & PF_NO_USER_CODE)
		return STACK_KERNEL_THREAD;
	if (task->flags & PF_EXITING)
		return STACK_IN_EXIT;
	/* The registers may belong to the old program, and the memory to the new one. */
	/* NOLINTNEXTLINE(*.uninitialized.Assign): libbpf's macro has a case for every size. */
	if (BPF_CORE_READ_BITFIELD(task, in_execve))
		return STACK_IN_EXEC;
	return STACK_WHOLE;
}

/* Fills the walker's record and user frames. STACK_DUMPED means that a dump is planned. */
static __always_inline void take_user_stack(struct walk *walk, const struct target *target)
{
	struct walker *walker = walk->walker;
	struct stack_record *record = &walker->record;

	record->rules_as_of = 0;
	record->user_count = record->kernel_count = 0;
	record->guessed = false;
	record->end = why_no_user_stack(target->task);
	if (record->end != STACK_WHOLE)
		return;

	const struct pt_regs___kernel *regs = user_registers(target->task);

	start_walk(target->task, regs, &walker->registers);
	walker->after_call = false;
	notice_code_change(target);
	if (settings.no_stacks || !runs_64_bit_code(regs)) {
		record->stopped_at = walker->registers.pc;
		walker->hash = mix(walker->hash, record->stopped_at);
		record->end = settings.no_stacks ? STACK_NOT_WALKED : STACK_FOREIGN;
		return;
	}
	record->end = STACK_DUMPED;
	walk_by_rules(walk, target);
	if (record->end == STACK_DUMPED)
		plan_dump(walker, target->task);
}

/* `skip` leaves out the innermost frames, which at a tracepoint are the probe's own. */
static __always_inline void take_kernel_stack(struct walker *walker, void *context, __u32 skip)
{
	__u64 depth = walker->record.user_count;

	OPAQUE(depth);
	if (depth > MAX_USER_FRAMES)
		return;

	const long size = bpf_get_stack(context, &walker->frames[depth],
					(settings.no_stacks ? 1 : MAX_KERNEL_FRAMES) * 8, skip);

	walker->record.kernel_count = size > 0 ? (__u64)size / 8 : 0;
}

static __always_inline bool send_frames(struct walker *walker)
{
	return send_from_nmi(&walker->record, frames_record_size(walker),
			     wake_flags(walker->record.header.time, false));
}

static __always_inline bool send_stack(struct walker *walker)
{
	if (walker->record.end == STACK_DUMPED) {
		__u32 tries = 0;

		do {
			if (send_dump(walker))
				return true;
		} while (may_try_again(++tries));
		walker->record.end = STACK_NO_ROOM;
	}
	return send_frames(walker);
}

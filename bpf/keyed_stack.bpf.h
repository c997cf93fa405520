/*
 * Call stacks for probes, which meet the same few again and again. A stack goes to the agent once;
 * events and sums name it by a key. Include this instead of stack.bpf.h.
 */
#pragma once

#define KEYED_STACKS
/* A probe can be preempted in mid-walk, and another task's probe then needs a walker. */
#define WALKERS_PER_CPU 4

#include "bpf/stack.bpf.h"
#include "bpf/stack_signature.bpf.h"

#define USER_FRAMES_ONLY (-1)
/* A dump is sent again after this long, in case its rules have been unloaded. */
#define DUMP_REPEAT_BITS 30

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, __u64);
	__type(value, __u64); /* the time on its record */
} sent_stacks SEC(".maps");

static __always_inline bool claim_walker(struct walk *walk)
{
	for (__u32 index = 0; index < WALKERS_PER_CPU; index++)
		if (find_walker(index, walk) && !__sync_lock_test_and_set(&walk->walker->busy, 1))
			return true;
	return false;
}

static __always_inline __u64 *recent_key(struct walker *walker, __u64 key)
{
	return &walker->recent_keys[key / 2 % RECENT_KEYS];
}

/*
 * Sends the stack unless the agent has it in time. That takes records by their times, and a thread
 * that read the clock later may have got here first. Global, so that it is verified once.
 */
__noinline int announce_stack(struct walker *walker, __u64 key)
{
	if (!walker)
		return false;

	const __u64 now = walker->record.header.time;
	const __u64 *sent_at = bpf_map_lookup_elem(&sent_stacks, &key);

	if (!sent_at || *sent_at > now) {
		struct stack_record *record = &walker->record;

		record->key = key;
		if (record->end == STACK_DUMPED ? !send_dump(walker) : !send_frames(walker))
			return false;
		bpf_map_update_elem(&sent_stacks, &key, &now, BPF_ANY);
	}
	*recent_key(walker, key) = key;
	if (now > walker->keys_as_of)
		walker->keys_as_of = now;
	return true;
}

/* Global, so that it is verified once. */
__noinline int hash_kernel_frames(struct walker *walker)
{
	if (!walker)
		return 0;
#pragma nounroll
	for (__u64 i = 0; i < MAX_KERNEL_FRAMES && i < walker->record.kernel_count; i++) {
		__u64 index = walker->record.user_count + i;

		OPAQUE(index);
		if (index >= MAX_USER_FRAMES + MAX_KERNEL_FRAMES)
			break;
		walker->hash = mix(walker->hash, walker->frames[index]);
	}
	return 0;
}

static __always_inline __u64 announce_walked(struct walker *walker, const struct target *target,
					     __u64 now)
{
	struct stack_record *record = &walker->record;
	__u64 key = mix(walker->hash, (record->rules_as_of ? walker->salt : 0) + record->end) | 1;

	if (*recent_key(walker, key) == key && now >= walker->keys_as_of &&
	    record->end != STACK_DUMPED)
		return key;
	fill_header(&record->header, target, RECORD_STACK, now);
	record->header.experiment = CORE_EXPERIMENT;
	if (record->end == STACK_DUMPED) {
		const __u64 signature = stack_signature(walker, target->task);
		const __u64 own = signature ? mix(signature, now >> DUMP_REPEAT_BITS)
					    : mix(now, record->header.tid);
		const __u64 dump_key = mix(key, own) | 1;

		if (announce_stack(walker, dump_key))
			return dump_key;
		record->end = STACK_NO_ROOM;
		key = mix(key, record->stopped_at) | 1;
	}
	return announce_stack(walker, key) ? key : 0;
}

/*
 * As stack_key(). It also gives the innermost return address, if the walk got that far, and tells
 * whether it sent a dump. Either pointer may be NULL.
 */
static __always_inline __u64 stack_key_in_detail(void *context, const struct target *target,
						 __u64 now, int kernel_skip, __u64 *return_address,
						 bool *sent_dump)
{
	struct walk walk;

	if (!claim_walker(&walk))
		return 0;

	struct walker *walker = walk.walker;

	walker->hash = mix(target->pid, target->process->changed_at);
	walker->record.key = 0; /* until it is sent */
	take_user_stack(&walk, target);
	if (kernel_skip != USER_FRAMES_ONLY && !settings.no_stacks) {
		take_kernel_stack(walker, context, kernel_skip);
		hash_kernel_frames(walker);
	}

	const __u64 key = announce_walked(walker, target, now);

	if (return_address && walker->record.user_count > 1)
		*return_address = walker->frames[1] + 1;
	if (sent_dump)
		*sent_dump = walker->record.key && walker->record.end == STACK_DUMPED;
	asm volatile("" ::: "memory");
	walker->busy = 0;
	return key;
}

/*
 * The key of the current task's stack, valid within its process; 0 if the stack was lost. Records
 * that carry the key must be stamped `now` or later. `kernel_skip` is the number of innermost
 * kernel frames to leave out, or USER_FRAMES_ONLY. Use it once in a program: it is large.
 */
static __always_inline __u64 stack_key(void *context, const struct target *target, __u64 now,
				       int kernel_skip)
{
	return stack_key_in_detail(context, target, now, kernel_skip, NULL, NULL);
}

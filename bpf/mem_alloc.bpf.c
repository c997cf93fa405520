/* Allocations: probes on the allocator, and mapping system calls. */
#define SLEEPABLE

#include "bpf/keyed_stack.bpf.h"

#include <asm/unistd_64.h>
#include <linux/mman.h>

#include "bpf/budget.bpf.h"
#include "bpf/mem_alloc.h"
#include "bpf/x86_64_uprobe.bpf.h"

#define LAST_ERRNO 4095
/* Roughly what it takes to copy a stack, and for the agent to walk the copy. */
#define DUMP_COST_NS 40000

/* Only the outermost call counts: realloc may call malloc, and a wrapper the real one. */
struct open_call {
	__u64 sp, return_address; /* `sp` is 0 without a call */
	__u64 began, stack, first_argument, size, mapping;
	__u32 role, has_jumped;
};

#define OVERSPENT 0

/*
 * By process: since when the agent takes its calls. Once it is OVERSPENT, the agent would drop
 * them, and their stacks would only keep it from getting to the request to shed.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, __u64);
} probed_since SEC(".maps");

struct allocator_thread {
	struct budget budget;
	struct open_call call;
	__u64 syscall_began;
	bool lost_record;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct allocator_thread);
} allocator_threads SEC(".maps");

volatile bool stopped = true;

static __always_inline struct allocator_thread *own_thread(const struct target *target)
{
	struct allocator_thread *thread = bpf_task_storage_get(
		&allocator_threads, target->task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!thread)
		count(COUNTER_ALLOCATOR_LOST);
	return thread;
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

/* A call that was left by an exception or a longjmp soon has its return address overwritten. */
static __always_inline bool is_under(const struct open_call *call, __u64 sp)
{
	return sp <= call->sp && user_word(call->sp) == call->return_address;
}

static __always_inline void send(struct allocator_thread *thread, struct allocator_record *record)
{
	record->after_loss = thread->lost_record;
	thread->lost_record = bpf_ringbuf_output(&pk_ring, record, sizeof(*record),
						 wake_flags(record->header.time, false));
	if (thread->lost_record)
		count(COUNTER_ALLOCATOR_LOST);
}

static __always_inline __u64 requested_size(__u32 role, const __u64 *arguments)
{
	switch (role) {
	case ALLOCATOR_SIZED:
		return arguments[0];
	case ALLOCATOR_COUNTED:
		return arguments[0] * arguments[1];
	case ALLOCATOR_STORING:
		return arguments[2];
	case ALLOCATOR_RECOUNTING:
		/* A product that overflows to 0 must not pass for a free. */
		return arguments[1] * arguments[2] ?: arguments[1] && arguments[2];
	default:
		return arguments[1];
	}
}

/* True if it opened a call, which then needs its stack. */
static __always_inline bool enter(const struct pt_regs *regs, union cookie cookie,
				  struct allocator_thread *thread, struct allocator_record *record)
{
	struct open_call *call = &thread->call;
	const __u64 sp = entry_sp(regs, cookie);
	const bool is_inner = is_under(call, sp);
	const bool is_repeated = sp == call->sp && cookie.flavor == call->role;
	__u64 arguments[REGISTER_ARGUMENTS];

	if (is_inner && !is_repeated)
		return false;
	if (call->sp && !(is_inner && call->has_jumped))
		count(COUNTER_ALLOCATOR_UNENDED);
	call->sp = 0;
	read_register_arguments(regs, arguments);
	for (int i = 0; i < 3; i++)
		OPAQUE(arguments[i]);
	if (cookie.flavor == ALLOCATOR_FREEING) {
		record->old = arguments[0];
		if (record->old)
			send(thread, record);
		return false;
	}
	*call = (struct open_call){ sp,
				    user_word(sp),
				    record->header.time,
				    .first_argument = arguments[0],
				    .size = requested_size(cookie.flavor, arguments),
				    .role = cookie.flavor };
	return true;
}

/* calloc may end by jumping to memset(block, 0, size), which returns the block. Else 0. */
static __always_inline __u64 cleared_block(const struct pt_regs *regs, const struct open_call *call)
{
	__u64 block = PT_REGS_PARM1(regs), value = PT_REGS_PARM2(regs);

	OPAQUE(block);
	OPAQUE(value);
	return call->role == ALLOCATOR_COUNTED && !(__u32)value && block != call->first_argument
		       ? block
		       : 0;
}

static __always_inline void leave(const struct pt_regs *regs, union cookie cookie,
				  struct allocator_thread *thread, struct allocator_record *record)
{
	struct open_call *call = &thread->call;

	if (entry_sp(regs, cookie) != call->sp || !is_returning(regs, cookie))
		return;
	call->has_jumped = cookie.result == COOKIE_RESULT_LATER;
	record->address = call->has_jumped ? cleared_block(regs, call) : call_result(regs, cookie);
	if (call->has_jumped && !record->address)
		return;
	call->sp = 0;
	if (call->role == ALLOCATOR_STORING)
		record->address = (__u32)record->address ? 0 : user_word(call->first_argument);
	if ((call->role == ALLOCATOR_RESIZING || call->role == ALLOCATOR_RECOUNTING) &&
	    (record->address || !call->size))
		record->old = call->first_argument;
	record->began = call->began;
	record->stack = call->stack;
	record->size = call->size;
	record->has_mapping = record->address - call->mapping <= PAGE_BYTES;
	if (record->address || record->old)
		send(thread, record);
}

/* Charges a hit. False from the request to shed until all probes are on again. */
static __always_inline bool is_affordable(struct allocator_thread *thread, union cookie cookie,
					  const struct record_header *hit)
{
	__u64 *since = bpf_map_lookup_elem(&probed_since, &hit->pid);

	if (since && *since == OVERSPENT)
		return false;
	if (!charge_budget(&thread->budget, cookie, hit->pid, hit->tid, hit->time, false) ||
	    !since || hit->time < *since)
		return true;
	*since = OVERSPENT;
	return false;
}

SEC("uprobe.s")
int probe_allocator(struct pt_regs *regs)
{
	const union cookie cookie = { bpf_get_attach_cookie(regs) };
	struct target target;

	keep_own_stack(regs);
	if (stopped || !find_target(&target))
		return 0;

	struct allocator_thread *thread = own_thread(&target);
	const __u64 now = bpf_ktime_get_ns();
	struct allocator_record record = { .began = now };
	bool sent_dump = false;

	if (!thread)
		return 0;
	fill_header(&record.header, &target, RECORD_ALLOCATOR_CALL, now);
	if (!is_affordable(thread, cookie, &record.header))
		thread->call.sp = 0;
	else if (cookie.is_exit)
		leave(regs, cookie, thread, &record);
	else if (enter(regs, cookie, thread, &record))
		thread->call.stack =
			stack_key_in_detail(regs, &target, now, USER_FRAMES_ONLY, NULL, &sent_dump);
	if (sent_dump)
		thread->budget.credit -= DUMP_COST_NS;
	return 0;
}

static __always_inline struct allocator_thread *mapping_thread(const struct pt_regs___kernel *regs,
							       struct target *target)
{
	const __u64 number = regs->orig_ax;

	if ((number != __NR_mmap && number != __NR_munmap && number != __NR_mremap) ||
	    !runs_64_bit_code(regs) || stopped || !find_target(target))
		return NULL;
	return own_thread(target);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(enter_mapping, struct pt_regs___kernel *regs)
{
	struct target target;
	struct allocator_thread *thread = mapping_thread(regs, &target);

	if (thread)
		thread->syscall_began = bpf_ktime_get_ns();
	return 0;
}

/* Neither a file, nor a stack, nor a range that is only reserved. */
static __always_inline bool holds_data(__u64 protection, __u64 flags)
{
	return protection != PROT_NONE && flags & MAP_ANONYMOUS &&
	       !(flags & (MAP_STACK | MAP_GROWSDOWN));
}

static __always_inline void read_mapping(const struct pt_regs___kernel *regs, __u64 result,
					 struct allocator_record *record)
{
	if (regs->orig_ax != __NR_mmap || regs->r10 & MAP_FIXED) {
		record->old = regs->di;
		record->old_size = regs->si;
	}
	record->is_remap = regs->orig_ax == __NR_mremap;
	if (record->is_remap || (regs->orig_ax == __NR_mmap && holds_data(regs->dx, regs->r10))) {
		__u64 size = regs->si, new_size = regs->dx;

		OPAQUE(size);
		OPAQUE(new_size);
		record->address = result;
		record->size = record->is_remap ? new_size : size;
	}
}

SEC("tp_btf/sys_exit")
int BPF_PROG(leave_mapping, struct pt_regs___kernel *regs, long result)
{
	struct target target;
	struct allocator_thread *thread = mapping_thread(regs, &target);
	struct allocator_record record = {};

	if (!thread || (result < 0 && result >= -LAST_ERRNO))
		return 0;
	read_mapping(regs, result, &record);
	if (!record.address && !record.old)
		return 0;
	fill_header(&record.header, &target, RECORD_ALLOCATOR_MAPPING, bpf_ktime_get_ns());
	record.began = thread->syscall_began;
	record.is_inner = is_under(&thread->call, regs->sp);
	if (record.address) {
		thread->call.mapping = record.address;
		record.stack = stack_key(ctx, &target, record.header.time, USER_FRAMES_ONLY);
	}
	send(thread, &record);
	return 0;
}

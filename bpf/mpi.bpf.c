/* The mpi experiment: one program for the entries and exits of all of MPI's functions. */
#define SLEEPABLE

#include "bpf/keyed_stack.bpf.h"

#include "bpf/budget.bpf.h"
#include "bpf/hold.bpf.h"
#include "bpf/mpi_capture.bpf.h"
#include "bpf/x86_64_uprobe.bpf.h"

struct mpi_thread {
	struct open_call call;
	struct budget budget;
	__u64 process_seen_at; /* tells a thread from an earlier one with its id */
};

/* By thread id. The agent removes those that end. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, __u32);
	__type(value, struct mpi_thread);
} mpi_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, (MPI_FLAVORS * MAX_PROBED_FUNCTIONS));
	__type(key, __u32);
	__type(value, struct call_description);
} descriptions SEC(".maps");

static const struct mpi_thread new_thread;

/* Probes go one by one, and must not report a call whose end they may miss. */
volatile bool stopped;

static __always_inline const struct call_description *description_of(union cookie cookie)
{
	const __u32 index = cookie.flavor % MPI_FLAVORS * MAX_PROBED_FUNCTIONS + cookie.function;

	return bpf_map_lookup_elem(&descriptions, &index);
}

static __always_inline struct mpi_thread *own_thread(const struct target *target)
{
	const __u32 key = thread_id_of(target->task);
	struct mpi_thread *thread = bpf_map_lookup_elem(&mpi_threads, &key);

	if (thread && thread->process_seen_at == target->process->seen_at)
		return thread;
	bpf_map_update_elem(&mpi_threads, &key, &new_thread, BPF_ANY);
	thread = bpf_map_lookup_elem(&mpi_threads, &key);
	if (thread)
		thread->process_seen_at = target->process->seen_at;
	else
		count(COUNTER_NO_THREAD_STATE);
	return thread;
}

static __always_inline void end_call(struct open_call *call, enum mpi_outcome outcome, __u64 now)
{
	call->sp = 0;
	call->record.outcome = outcome;
	call->record.header.time = now;
	send_record(&call->record.header, sizeof(call->record));
}

/* False for an open call that was left by longjmp or an exception. */
static __always_inline bool is_inside(const struct open_call *call, __u64 sp, __u32 function)
{
	__u64 return_address = 0;

	/* With the same stack pointer, another function is a tail call. */
	if (sp > call->sp || (sp == call->sp && function == call->record.function))
		return false;
	bpf_probe_read_user(&return_address, sizeof(return_address), (const void *)call->sp);
	return return_address == call->return_address;
}

static __always_inline void read_arguments(const struct pt_regs *regs, struct open_call *call,
					   __u64 count)
{
	__u64 *arguments = call->record.arguments;
	__u64 on_stack = (count - REGISTER_ARGUMENTS) * sizeof(__u64);

	read_register_arguments(regs, arguments);
	if (count <= REGISTER_ARGUMENTS)
		return;
	OPAQUE(on_stack);
	if (on_stack <= (MAX_MPI_ARGUMENTS - REGISTER_ARGUMENTS) * sizeof(__u64))
		bpf_probe_read_user(&arguments[REGISTER_ARGUMENTS], on_stack,
				    (const void *)(call->sp + sizeof(__u64)));
}

static __always_inline bool has_own_links(__u32 pid)
{
	const struct mpi_process_state *process = bpf_map_lookup_elem(&mpi_processes, &pid);

	return !process || process->own_links;
}

static __always_inline void enter(struct pt_regs *regs, union cookie cookie)
{
	const struct call_description *description = description_of(cookie);
	struct target target;

	if (!description || !find_target(&target) ||
	    (cookie.flavor & FLAVOR_SHARED && !description->is_gate && has_own_links(target.pid)))
		return;

	struct mpi_thread *thread = own_thread(&target);

	if (!thread)
		return;

	struct open_call *call = &thread->call;
	struct mpi_call_record *record = &call->record;
	const __u64 now = bpf_ktime_get_ns(), sp = entry_sp(regs, cookie);

	charge_budget(&thread->budget, cookie, target.pid, thread_id_of(target.task), now,
		      description->is_poll);
	if (call->sp) {
		if (is_inside(call, sp, cookie.function))
			return;
		end_call(call, OUTCOME_LEFT, now);
	}
	fill_header(&record->header, &target, RECORD_MPI_GATE, now);
	if (description->is_gate)
		bpf_ringbuf_output(&pk_ring, record, sizeof(record->header), BPF_RB_FORCE_WAKEUP);
	record->header.type = RECORD_MPI_CALL;
	record->entered_at = now;
	record->function = cookie.function;
	__builtin_memset(record->sizes, 0, sizeof(record->sizes));
	call->sp = sp;
	read_arguments(regs, call, description->argument_count);
	take_captures(record, description, true);
	call->return_address = 0;
	record->stack = stack_key_in_detail(regs, &target, now, USER_FRAMES_ONLY,
					    &call->return_address, NULL);
	if (!call->return_address)
		bpf_probe_read_user(&call->return_address, sizeof(__u64), (const void *)sp);
}

/* The agent attaches a process's probes while that is in MPI_Init, and is mostly done first. */
static __always_inline bool may_go_on(__u32 pid, __u64 subject)
{
	return stopped || bpf_map_lookup_elem(&mpi_processes, &pid);
}

static __always_inline void leave(struct pt_regs *regs, union cookie cookie)
{
	const __u32 key = thread_id_of(bpf_get_current_task_btf());
	struct mpi_thread *thread = bpf_map_lookup_elem(&mpi_threads, &key);
	const struct call_description *description = description_of(cookie);

	if (!thread || !description)
		return;

	struct open_call *call = &thread->call;
	struct mpi_call_record *record = &call->record;

	/* A site that several functions share traps once, and is charged to the open call. */
	if (!call->sp || record->function != cookie.function)
		return;
	charge_budget(&thread->budget, cookie, record->header.pid, key, thread->budget.updated_at,
		      description->is_poll);
	if (!is_returning(regs, cookie) || entry_sp(regs, cookie) != call->sp)
		return;

	const __u64 now = bpf_ktime_get_ns();

	if (cookie.result == COOKIE_RESULT_LATER) {
		end_call(call, OUTCOME_UNFOLLOWED, now);
		return;
	}
	record->header.time = now;
	take_captures(record, description, false);
	end_call(call, (__u32)call_result(regs, cookie) ? OUTCOME_FAILED : OUTCOME_RETURNED, now);
	if (description->is_gate && !hold_thread(record->header.pid, 0, now))
		count(COUNTER_GATE_TIMEOUTS);
}

SEC("uprobe.s")
int probe_mpi(struct pt_regs *regs)
{
	const union cookie cookie = { bpf_get_attach_cookie(regs) };

	keep_own_stack(regs);
	if (stopped)
		return 0;
	if (cookie.is_exit)
		leave(regs, cookie);
	else
		enter(regs, cookie);
	return 0;
}

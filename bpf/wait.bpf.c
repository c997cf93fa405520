/*
 * Follows each target thread's turns on the CPU. The scheduler holds the thread's run queue at
 * each of these tracepoints, so two programs never change one turn at once.
 */
#include "bpf/keyed_stack.bpf.h"
#include "bpf/sums.bpf.h"
#include "bpf/task_iterator.bpf.h"
#include "bpf/wait_x86_64.bpf.h"

#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define MAX_CGROUP_DEPTH 32

struct kernfs_node___wait {
	__u64 id;
} KERNEL_TYPE;

struct cgroup___wait;

struct cgroup_subsys_state___wait {
	struct cgroup___wait *cgroup;
	struct cgroup_subsys_state___wait *parent;
} KERNEL_TYPE;

struct cgroup___wait {
	struct cgroup_subsys_state___wait self;
	struct kernfs_node___wait *kn;
} KERNEL_TYPE;

struct css_set___wait {
	struct cgroup___wait *dfl_cgrp;
} KERNEL_TYPE;

struct sched_entity___wait {
	__u64 sum_exec_runtime;
} KERNEL_TYPE;

struct task_struct___wait {
	unsigned int __state;
	int on_cpu;
	struct sched_entity___wait se;
	unsigned int in_iowait : 1, frozen : 1;
	struct css_set___wait *cgroups;
} KERNEL_TYPE;

const volatile bool traces = false;
const volatile __u64 cgroup_id = 0;
/* The programs run before this is set, so that each thread's state is known from the start. */
__u64 started_at = 0;

/* By the task's address, which unlike its id survives an exec. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_WAITING_THREADS);
	__type(key, __u64);
	__type(value, struct turn);
} turns SEC(".maps");

SUM_MAP(sums, struct turn_sum, 1 << 18);

static __always_inline struct task_struct___wait *scheduled(struct task_struct *task)
{
	return (struct task_struct___wait *)task;
}

static __always_inline struct turn *find_turn(struct task_struct *task)
{
	return bpf_map_lookup_elem(&turns, &task);
}

/* Keeps the turn that the thread already has, if `how` says so. */
static __always_inline struct turn *add_turn(struct task_struct *task, struct turn *first,
					     __u64 how)
{
	first->tid = thread_id_of(task);
	bpf_map_update_elem(&turns, &task, first, how);

	struct turn *turn = find_turn(task);

	if (!turn)
		count(COUNTER_LOST_THREADS);
	return turn;
}

/* The helper for this can only be asked about the current task. */
static __always_inline bool is_in_cgroup(struct task_struct *task)
{
	struct task_struct___wait *member = scheduled(task);
	struct cgroup___wait *cgroup = BPF_CORE_READ(member, cgroups, dfl_cgrp);

#pragma nounroll
	for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == cgroup_id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

/* The process id of any task that is recorded; else 0. */
static __always_inline __u32 target_pid_of(struct task_struct *task)
{
	const __u32 pid = process_id_of(task);

	if (pid == settings.agent_pid || (settings.scope == SCOPE_CGROUP && !is_in_cgroup(task)))
		return 0;
	if (settings.scope != SCOPE_TREE)
		return pid;

	const struct process_state *process = bpf_map_lookup_elem(&pk_processes, &pid);

	return process && !process->held ? pid : 0;
}

static __always_inline enum activity why_blocked(struct task_struct *task, __u32 state,
						 struct turn *turn)
{
	const struct task_struct___wait *blocked = scheduled(task);
	/* NOLINTNEXTLINE(*.uninitialized.Assign): libbpf's macro has a case for every size. */
	const bool for_device = BPF_CORE_READ_BITFIELD(blocked, in_iowait);

	/* NOLINTNEXTLINE(*.uninitialized.Assign): libbpf's macro has a case for every size. */
	if (state & (TASK_STOPPED | TASK_TRACED) || BPF_CORE_READ_BITFIELD(blocked, frozen))
		return ACTIVITY_OTHER;
	if (task->flags & (PF_NO_USER_CODE | PF_EXITING))
		return for_device ? ACTIVITY_IO : ACTIVITY_OTHER;

	const struct pt_regs___kernel *regs = user_registers(task);

	if (entered_by_exception(regs))
		return ACTIVITY_FAULT;
	turn->call_cause = cause_of_call(regs, turn->call_cause);
	return for_device ? ACTIVITY_IO : turn->call_cause;
}

static __always_inline bool add_to_sums(const struct turn *turn, __u64 now)
{
	struct sum_key key = { turn->pid, turn->tid, turn->stack, now >> SLICE_BITS, turn->cause };
	const struct turn_sum empty = { .from = turn->began_at };
	struct turn_sum *sum = find_sum(&sums, &key, &empty, now);
	const __u64 woken_at = turn->woken_at ?: now;

	if (!sum)
		return false;
	sum->running += turn->left_at - turn->began_at;
	sum->blocked += woken_at - turn->left_at;
	sum->runnable += now - woken_at;
	sum->count++;
	sum->to = now;
	return true;
}

/* The agent has not looked at a short turn, and need not cut it to the thread's life. */
static __always_inline void report_turn(const struct turn *turn, __u64 now)
{
	const bool is_short = now - turn->began_at < LONG_TURN_NS && turn->began_at > started_at &&
			      turn->left_at && !turn->exiting;

	if (!started_at || (is_short && !traces && add_to_sums(turn, now)))
		return;

	struct turn_record record = {
		{ RECORD_TURN, settings.experiment, turn->pid, turn->tid, .time = now }, *turn
	};

	if (!send_record(&record.header, sizeof(record)) && is_short && traces &&
	    add_to_sums(turn, now))
		count(COUNTER_SUMMED_INSTEAD);
}

static __always_inline void begin_turn(struct turn *turn, __u64 now)
{
	turn->began_at = now;
	asm volatile("" ::: "memory");
	turn->left_at = turn->woken_at = 0;
}

/* For a thread that was not seen to get its CPU, which happens on some kernels. */
static __always_inline void infer_return(struct turn *turn, __u64 estimate)
{
	const __u64 earliest = turn->woken_at ?: turn->left_at;
	const __u64 returned_at = estimate > earliest ? estimate : earliest;

	if (started_at)
		count(COUNTER_INFERRED_SWITCHES);
	report_turn(turn, returned_at);
	begin_turn(turn, returned_at);
}

/* For a thread that has ended, or has left the cgroup. */
static __always_inline void dismiss(struct task_struct *task)
{
	struct turn *turn = find_turn(task);

	if (!turn)
		return;
	turn->exiting = task->flags & PF_EXITING;
	report_turn(turn, bpf_ktime_get_ns());
	bpf_map_delete_elem(&turns, &task);
}

/* Gives the time, or 0 if it was not needed. */
static __always_inline __u64 leave_cpu(void *context, struct task_struct *task, bool preempted,
				       __u32 state)
{
	const bool exiting = task->flags & PF_EXITING;
	struct target target;

	if (state & TASK_DEAD || !find_target(&target)) {
		if (exiting || settings.scope == SCOPE_CGROUP)
			dismiss(task);
		return 0;
	}

	const __u64 now = bpf_ktime_get_ns();
	struct turn *turn = find_turn(task);

	if (!turn && !exiting)
		turn = add_turn(task, &(struct turn){ target.pid, .seen_at = now, .began_at = now },
				BPF_NOEXIST);
	if (!turn)
		return now;

	const __u64 cpu_time = scheduled(task)->se.sum_exec_runtime;

	if (turn->left_at)
		infer_return(turn, now - (cpu_time - turn->cpu_time));
	turn->cpu_time = cpu_time;

	/* A pending signal keeps a thread runnable, which `state` does not tell in every kernel. */
	const bool runnable = preempted || !scheduled(task)->__state;

	turn->exiting = exiting;
	if (!exiting)
		turn->tid = thread_id_of(task);
	turn->cause = runnable ? ACTIVITY_RUNNABLE : why_blocked(task, state, turn);
	turn->stack = started_at ? stack_key(context, &target, now, USER_FRAMES_ONLY) : EARLY_STACK;
	turn->woken_at = runnable ? now : 0;
	turn->left_at = now;
	return now;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(wait_switch, bool preempted, struct task_struct *previous, struct task_struct *next,
	     unsigned int state)
{
	__u64 now = previous->pid ? leave_cpu(ctx, previous, preempted, state) : 0;
	struct turn *turn = next->pid ? find_turn(next) : NULL;

	if (!turn)
		return 0;
	now = now ?: bpf_ktime_get_ns();
	if (turn->left_at)
		report_turn(turn, now);
	else if (started_at)
		count(COUNTER_MISSED_SWITCHES);
	begin_turn(turn, now);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(wait_wakeup, struct task_struct *task)
{
	struct turn *turn = find_turn(task);

	if (turn && turn->left_at && !turn->woken_at)
		turn->woken_at = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(wait_new_thread, struct task_struct *task)
{
	struct turn first = { .pid = target_pid_of(task),
			      .stack = NEW_THREAD_STACK,
			      .cause = ACTIVITY_RUNNABLE,
			      .left_at = SINCE_EVER,
			      .woken_at = SINCE_EVER,
			      .began_at = SINCE_EVER };

	if (first.pid) {
		first.seen_at = bpf_ktime_get_ns();
		add_turn(task, &first, BPF_ANY);
	}
	return 0;
}

/* A launched command becomes a target here, and a thread that calls exec gets a new id. */
SEC("tp_btf/sched_process_exec")
int wait_exec(void *context)
{
	struct target target;

	if (!find_target(&target))
		return 0;

	const __u64 now = bpf_ktime_get_ns();
	struct turn first = { .pid = target.pid,
			      .seen_at = now,
			      .began_at = settings.scope == SCOPE_TREE ? SINCE_EVER : now };
	struct turn *turn = add_turn(target.task, &first, BPF_NOEXIST);

	if (turn)
		turn->tid = first.tid;
	return 0;
}

static __always_inline struct turn *adopt(struct task_struct *task, __u32 pid)
{
	const __u64 now = bpf_ktime_get_ns(), since = started_at ? now : SINCE_EVER;
	struct task_struct___wait *found = scheduled(task);
	const __u32 state = found->__state;
	struct turn first = { .pid = pid, .stack = EARLY_STACK, .seen_at = now, .began_at = since };

	if (!BPF_CORE_READ_BITFIELD_PROBED(found, on_cpu)) {
		first.cpu_time = found->se.sum_exec_runtime;
		first.left_at = since;
		first.woken_at = state ? 0 : since;
		first.cause = state ? why_blocked(task, state, &first) : ACTIVITY_RUNNABLE;
	}
	return add_turn(task, &first, BPF_NOEXIST);
}

/* Finds the threads that no tracepoint has shown yet, and asks the agent for their stacks. */
SEC("iter/task")
int wait_survey(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->flags & PF_EXITING)
		return 0;

	struct turn *turn = find_turn(task);
	const __u32 pid = turn ? turn->pid : target_pid_of(task);

	if (!turn && pid)
		turn = adopt(task, pid);
	if (!turn || !started_at || !turn->left_at || turn->stack != EARLY_STACK)
		return 0;
	if (why_no_user_stack(task) == STACK_KERNEL_THREAD)
		turn->stack = KERNEL_THREAD_STACK;

	const struct pt_regs___kernel *regs = user_registers(task);

	if (why_no_user_stack(task) != STACK_WHOLE || !runs_64_bit_code(regs))
		return 0;

	struct waiting_thread thread = { FIRST_COPIED_STACK + 2 * turn->tid,
					 stack_top(task, regs->sp), pid, turn->tid };

	dump_all_registers(task, regs, &thread.dump);
	/* When the reader's buffer is full, the kernel comes to this task again. */
	if (!bpf_seq_write(context->meta->seq, &thread, sizeof(thread)))
		__sync_val_compare_and_swap(&turn->stack, EARLY_STACK, thread.key);
	return 0;
}

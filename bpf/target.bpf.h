/* Tells whether the current task is recorded, and under which ids. */
#pragma once

#include "bpf/agent.bpf.h"

#define MAX_PROCESSES 65536

struct pid_namespace_place {
	void *ns;
	__u64 level;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct pid_namespace_place);
} pk_namespace SEC(".maps");

/* The agent removes an entry some time after its process has gone. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_PROCESSES);
	__type(key, __u32);
	__type(value, struct process_state);
} pk_processes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} pk_cgroup SEC(".maps");

struct target {
	struct task_struct *task;
	struct process_state *process;
	__u32 pid;
};

static __always_inline struct upid read_upid(struct pid *pid, __u64 level)
{
	struct upid upid = {};

	/* Levels end at 32, and the verifier of Linux 6.1 needs to see a bound. */
	bpf_probe_read_kernel(&upid, sizeof(upid),
			      (char *)pid->numbers + (level & 63) * sizeof(upid));
	return upid;
}

/* 0 outside perfk's namespace. bpf_get_ns_current_pid_tgid() would also fail for those below it. */
static __always_inline __u32 nested_id(struct pid *pid)
{
	const __u32 zero = 0;
	const struct pid_namespace_place *own = bpf_map_lookup_elem(&pk_namespace, &zero);

	if (!own || pid->level < own->level)
		return 0;

	const struct upid upid = read_upid(pid, own->level);

	return upid.ns == own->ns ? upid.nr : 0;
}

static __always_inline __u32 process_id_of(struct task_struct *task)
{
	return settings.nested ? nested_id(task->group_leader->thread_pid) : task->tgid;
}

static __always_inline __u32 thread_id_of(struct task_struct *task)
{
	return settings.nested ? nested_id(task->thread_pid) : task->pid;
}

static __always_inline void admit_process(__u32 pid, __u64 how)
{
	const __u64 now = bpf_ktime_get_ns();
	const struct process_state state = { .seen_at = now, .changed_at = now };

	if (bpf_map_update_elem(&pk_processes, &pid, &state, how) &&
	    !bpf_map_lookup_elem(&pk_processes, &pid))
		count(COUNTER_LOST_PROCESSES);
}

/* True also for perfk itself, when it lies in the recorded cgroup or node. */
static __always_inline bool find_target_or_agent(struct target *target)
{
#ifdef SLEEPABLE
	/* Such a program may not use a cgroup map, and trusts the others to have met each member.
	 */
	const bool admits = settings.scope == SCOPE_NODE;
#else
	const bool admits = settings.scope != SCOPE_TREE;

	if (settings.scope == SCOPE_CGROUP && bpf_current_task_under_cgroup(&pk_cgroup, 0) != 1)
		return false;
#endif
	target->task = bpf_get_current_task_btf();

	const __u32 pid = process_id_of(target->task);

	if (!pid)
		return false;
	target->pid = pid;
	target->process = bpf_map_lookup_elem(&pk_processes, &pid);
	if (!target->process && admits) {
		admit_process(pid, BPF_NOEXIST);
		target->process = bpf_map_lookup_elem(&pk_processes, &pid);
	}
	return target->process && !target->process->held;
}

/* For probes: recording the agent's own calls would only cause more of them. */
static __always_inline bool find_target(struct target *target)
{
	return find_target_or_agent(target) && target->pid != settings.agent_pid;
}

static __always_inline void fill_header(struct record_header *header, const struct target *target,
					__u16 type, __u64 now)
{
	header->type = type;
	header->experiment = settings.experiment;
	header->pid = target->pid;
	header->tid = thread_id_of(target->task);
	header->cpu = bpf_get_smp_processor_id();
	header->time = now;
}

/*
 * Outdates the process's unwind rules if its amount of code has changed. A hook on every system
 * call would tell more directly, but would slow the whole node.
 */
static __always_inline void notice_code_change(const struct target *target)
{
	const __u64 pages = target->task->mm->exec_vm;

	if (pages != target->process->code_pages) {
		target->process->changed_at = bpf_ktime_get_ns();
		target->process->code_pages = pages;
	}
}

/* Tells the agent the process's user and cgroup if they are new. A full ring only puts that off. */
static __always_inline void notice_owner(const struct target *target)
{
	struct owner_record record = { .cgroup = bpf_get_current_cgroup_id(),
				       .uid = (__u32)bpf_get_current_uid_gid() };

	if (record.cgroup == target->process->cgroup && record.uid == target->process->uid)
		return;
	fill_header(&record.header, target, RECORD_OWNER, bpf_ktime_get_ns());
	record.header.experiment = CORE_EXPERIMENT;
	if (bpf_ringbuf_output(&pk_ring, &record, sizeof(record), BPF_RB_NO_WAKEUP))
		return;
	target->process->cgroup = record.cgroup;
	target->process->uid = record.uid;
}

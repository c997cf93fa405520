/* Follows the target through fork and exec. This object also creates the shared maps. */
#include "bpf/rules.bpf.h"
#include "bpf/target.bpf.h"

/* The agent runs this once, in its own context. */
SEC("raw_tp")
int find_namespace(void *context)
{
	const __u32 zero = 0;
	struct pid_namespace_place *own = bpf_map_lookup_elem(&pk_namespace, &zero);
	struct pid *pid = bpf_get_current_task_btf()->thread_pid;

	if (own) {
		own->level = pid->level;
		own->ns = read_upid(pid, own->level).ns;
	}
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(follow_fork, struct task_struct *parent, struct task_struct *child)
{
	const __u32 pid = process_id_of(child);
	struct target target;

	if (child->pid != child->tgid || !pid)
		return 0;
	if (find_target_or_agent(&target))
		admit_process(pid, BPF_ANY);
	else /* The PID may have been a target's before. */
		bpf_map_delete_elem(&pk_processes, &pid);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int follow_exec(void *context)
{
	struct target target = {};

	find_target_or_agent(&target);
	if (target.process) {
		target.process->changed_at = bpf_ktime_get_ns();
		target.process->held = false;
		target.process->cgroup = 0; /* the agent forgets the owner at an exec */
		notice_owner(&target);
	}
	return 0;
}

/*
 * Runs whenever mmap chooses an address. That is the moment between closing one library and
 * opening another of the same size, which two samples would not tell apart.
 */
SEC("raw_tp/vm_unmapped_area")
int follow_mmap(void *context)
{
	struct target target;

	if (find_target_or_agent(&target))
		notice_code_change(&target);
	return 0;
}

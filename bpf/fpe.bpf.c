/* The fpe experiment's default mode: reads sticky flags whenever the kernel has saved them. */
#include "bpf/fpe_x86_64.bpf.h"
#include "bpf/keyed_stack.bpf.h"
#include "bpf/task_iterator.bpf.h"

#define MAX_THREADS 65536

struct task_struct___fpe {
	__u64 self_exec_id;
} KERNEL_TYPE;

struct thread_flags {
	__u64 exec_id;
	__u32 pid, tid; /* a thread may have lost its ids by its last context switch */
	__u8 reported, inherited;
	bool owes_path;
};

/* By task address, for threads that have a flag or are exiting. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_THREADS);
	__type(key, __u64);
	__type(value, struct thread_flags);
} threads SEC(".maps");

/* The agent runs for a moment on each CPU that is marked here. */
__u8 wants_visit[FPE_MAX_CPUS];

static __always_inline void want_visit(bool wanted)
{
	__u8 *mark = &wants_visit[bpf_get_smp_processor_id() % FPE_MAX_CPUS];

	if (*mark != wanted)
		*mark = wanted;
}

static __always_inline __u64 exec_id_of(struct task_struct *task)
{
	return ((struct task_struct___fpe *)task)->self_exec_id;
}

static __always_inline struct thread_flags *find_thread(struct task_struct *task)
{
	const __u64 key = (__u64)task;

	return bpf_map_lookup_elem(&threads, &key);
}

static __always_inline struct thread_flags *add_thread(struct task_struct *task)
{
	const __u64 key = (__u64)task;
	const struct thread_flags blank = {};

	bpf_map_update_elem(&threads, &key, &blank, BPF_ANY);

	struct thread_flags *thread = find_thread(task);

	if (!thread)
		count(COUNTER_FPE_LOST_THREADS);
	return thread;
}

static __always_inline bool tell(const struct thread_flags *thread, __u16 type,
				 struct fpe_record *record)
{
	record->header = (struct record_header){ .type = type,
						 .experiment = settings.experiment,
						 .pid = thread->pid,
						 .tid = thread->tid,
						 .time = bpf_ktime_get_ns() };
	return send_record(&record->header, sizeof(*record));
}

static __always_inline void report_new(struct thread_flags *thread, struct task_struct *task,
				       __u32 kinds)
{
	const bool exiting = task->flags & PF_EXITING;

	/* Once an inherited flag has been clear, it can tell something again. */
	thread->inherited &= thread->exec_id == exec_id_of(task) ? kinds : 0;

	struct fpe_record record = { .kinds = kinds & ~thread->reported & ~thread->inherited,
				     .evidence = exiting ? FPE_SEEN_AT_EXIT : FPE_SEEN_RUNNING };

	if (!record.kinds || !tell(thread, RECORD_FPE, &record))
		return;
	thread->reported |= record.kinds;
	thread->owes_path = !exiting;
	/* After a visit the thread must load its registers again, which runs path_on_return(). */
	want_visit(true);
}

/*
 * Runs in a context switch, just after the registers were saved: the last switch of an exiting
 * thread too. It also runs earlier in the exit, while the thread still has its ids.
 */
SEC("tp_btf/x86_fpu_regs_deactivated")
int BPF_PROG(read_flags, struct fpu *fpu)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const bool exiting = task->flags & PF_EXITING;
	struct target target = {};
	const bool identified = find_target(&target);

	if (!identified && !exiting)
		return 0;
	want_visit(false);

	struct thread_flags *thread = find_thread(task);

	if (!thread && !identified)
		return 0;

	const __u32 kinds = kinds_just_saved(fpu);

	if (!thread && (kinds || exiting))
		thread = add_thread(task);
	if (!thread)
		return 0;
	if (identified) {
		thread->pid = target.pid;
		thread->tid = thread_id_of(task) ?: thread->tid;
	}
	report_new(thread, task, kinds);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(note_inherited, struct task_struct *parent, struct task_struct *child)
{
	const __u64 key = (__u64)child;
	struct target target;

	/* The address may have been another thread's. */
	bpf_map_delete_elem(&threads, &key);
	if (!find_target(&target) || (child->flags & PF_NO_USER_CODE))
		return 0;

	struct fpe_record record = { .kinds = kinds_of_task(child), .evidence = FPE_INHERITED };
	struct thread_flags *thread = record.kinds ? add_thread(child) : NULL;

	if (!thread)
		return 0;
	thread->exec_id = exec_id_of(child);
	thread->pid = process_id_of(child);
	thread->tid = thread_id_of(child);
	thread->inherited = record.kinds;
	tell(thread, RECORD_FPE, &record);
	return 0;
}

/* read_flags() cannot walk the stack: by then the CPU has the next task's address space. */
static __always_inline void send_owed_path(void *context)
{
	struct target target;

	if (!find_target(&target))
		return;

	struct thread_flags *thread = find_thread(target.task);

	if (!thread || !thread->owes_path)
		return;
	thread->owes_path = false;

	struct fpe_record record = { .stack = stack_key(context, &target, bpf_ktime_get_ns(),
							USER_FRAMES_ONLY) };

	tell(thread, RECORD_FPE_PATH, &record);
}

/* The thread has not moved since it left its CPU. Skipped if no other program ran there. */
SEC("raw_tp/x86_fpu_regs_activated")
int path_on_return(void *context)
{
	send_owed_path(context);
	return 0;
}

SEC("raw_tp/sched_switch")
int path_on_leaving(void *context)
{
	send_owed_path(context);
	return 0;
}

/* A slow timer finds the threads that keep their CPU, and whose registers are never saved. */
SEC("perf_event")
int find_running(void *context)
{
	struct target target;

	if (find_target(&target) && target.task->mm)
		want_visit(true);
	return 0;
}

/* Lists the flags of all threads, once, for those that are asleep when perfk attaches. */
SEC("iter/task")
int list_flags(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || (task->flags & (PF_NO_USER_CODE | PF_EXITING)))
		return 0;

	const struct fpe_record record = {
		.header = { .type = RECORD_FPE,
			    .pid = process_id_of(task),
			    .tid = thread_id_of(task) },
		.kinds = kinds_of_task(task),
		.evidence = FPE_SEEN_AT_ATTACH,
	};

	if (record.kinds)
		bpf_seq_write(context->meta->seq, &record, sizeof(record));
	return 0;
}

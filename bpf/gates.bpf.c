/*
 * Gates: a target's thread waits at one until the agent has handled all that came before, and so
 * has probed the thread's code. None of them changes the code of a process that is no target.
 */
#define SLEEPABLE

#include "bpf/target.bpf.h"

#include <asm/unistd_64.h>
#include <linux/mman.h>

#include "bpf/gates.h"
#include "bpf/hold.bpf.h"
#include "bpf/x86_64.bpf.h"

/* Nothing waits for an agent that is further behind. */
#define LONGEST_LAG_NS (3 * LONGEST_HOLD_NS)

struct inode {
	unsigned long i_ino;
	long long i_size;
} KERNEL_TYPE;

struct file {
	struct inode *f_inode;
} KERNEL_TYPE;

struct fdtable {
	struct file **fd;
} KERNEL_TYPE;

struct files_struct {
	struct fdtable *fdt;
} KERNEL_TYPE;

struct task_struct___with_files {
	struct files_struct *files;
	void *vfork_done;
} KERNEL_TYPE;

struct mm_struct___with_program {
	struct file *exe_file;
} KERNEL_TYPE;

/* The kernel compares the kinds of types, so a declaration is not enough. */
struct bpf_map {
	int unused;
};

/* The kernel knows it by its name. */
struct bpf_task_work {
	__u64 opaque;
};

struct gate_visit {
	struct bpf_task_work work;
	__u64 asked_at; /* 0 until the request is sent */
	__u64 type;
};

/* Of Linux 7.0: runs the callback, which may sleep, before the task is next in user mode. */
extern int bpf_task_work_schedule_resume(struct task_struct *task, struct bpf_task_work *work,
					 void *map,
					 int (*callback)(struct bpf_map *map, void *key,
							 void *value)) __ksym __weak;

/* Two for each thread, since one that runs cannot be scheduled again. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, struct gate_visit);
} gate_visits SEC(".maps");

/* Whether to wait at a file. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_GATE_FILES);
	__type(key, struct gate_file);
	__type(value, bool);
} gate_files SEC(".maps");

const volatile bool waits_at_new_files;

volatile __u64 handled_until;
volatile __u64 timeouts;
/* A kernel accepts programs for the bpf LSM even where it was booted without it. */
volatile bool saw_mapping;
/* Of the first request that ran out of time, and that the agent may have yet to get to. */
static volatile __u64 abandoned_at;

static __always_inline bool may_go_on(__u32 pid, __u64 subject)
{
	return handled_until >= subject;
}

/* The launched process passes too: it maps its program before it counts as a target. */
static __always_inline bool find_waiter(struct target *target)
{
	find_target_or_agent(target);
	return target->process && target->pid != settings.agent_pid &&
	       (!target->process->held || target->task->in_execve);
}

static __always_inline void give_up(__u64 asked_at)
{
	if (asked_at && handled_until >= abandoned_at)
		abandoned_at = asked_at;
	__sync_fetch_and_add(&timeouts, 1);
}

/* The time of the request, or 0 if waiting is of no use. */
static __always_inline __u64 ask(const struct target *target, __u16 type)
{
	struct record_header request;

	fill_header(&request, target, type, bpf_ktime_get_ns());
	if (!bpf_ringbuf_output(&pk_ring, &request, sizeof(request), BPF_RB_FORCE_WAKEUP) &&
	    (handled_until >= abandoned_at || request.time < abandoned_at + LONGEST_LAG_NS))
		return request.time;
	give_up(0);
	return 0;
}

static __always_inline void wait_here(const struct target *target)
{
	const __u64 asked_at = ask(target, RECORD_GATE);

	if (asked_at && !hold_thread(target->pid, asked_at, asked_at))
		give_up(asked_at);
}

static __always_inline bool waits_at(const struct file *file)
{
	const struct gate_file key = { BPF_CORE_READ(file, f_inode, i_ino),
				       BPF_CORE_READ(file, f_inode, i_size) };
	const bool *waits = bpf_map_lookup_elem(&gate_files, &key);

	return waits ? *waits : waits_at_new_files;
}

static int wait_on_return(struct bpf_map *map, void *key, void *value);

static __always_inline void schedule_visit(__u32 key, __u16 type, __u64 asked_at)
{
	const struct gate_visit empty = {};

	if (!bpf_map_lookup_elem(&gate_visits, &key))
		bpf_map_update_elem(&gate_visits, &key, &empty, BPF_NOEXIST);

	struct gate_visit *visit = bpf_map_lookup_elem(&gate_visits, &key);

	if (visit) {
		visit->type = type;
		visit->asked_at = asked_at;
	}
	if (!visit || bpf_task_work_schedule_resume(bpf_get_current_task_btf(), &visit->work,
						    &gate_visits, wait_on_return))
		give_up(0);
}

static long has_passed(__u32 turn, const __u64 *time)
{
	return bpf_ktime_get_ns() > *time;
}

/* Waits briefly and comes again. In between, the kernel may reschedule with no lock held. */
static int wait_on_return(struct bpf_map *map, void *key, void *value)
{
	const struct gate_visit *visit = value;
	struct target target = {};
	__u64 asked_at = visit->asked_at;

	if (!asked_at && find_waiter(&target))
		asked_at = ask(&target, visit->type);
	if (may_go_on(0, asked_at))
		return 0;

	__u64 next = bpf_ktime_get_ns() + YIELD_INTERVAL_NS;

	if (next > asked_at + LONGEST_HOLD_NS) {
		give_up(asked_at);
		return 0;
	}
	/* First, since an interrupt has to complete it. */
	schedule_visit(*(const __u32 *)key ^ 1, visit->type, asked_at);
	bpf_loop(MOST_LOOP_TURNS, has_passed, &next, 0);
	return 0;
}

static __always_inline struct file *open_file(struct task_struct *task, __u32 fd)
{
	struct file **files =
		BPF_CORE_READ((struct task_struct___with_files *)task, files, fdt, fd);
	struct file *file = NULL;

	bpf_probe_read_kernel(&file, sizeof(struct file *), files + fd);
	return file;
}

static __always_inline bool starts_task(__u64 call)
{
	return call == __NR_clone || call == __NR_clone3 || call == __NR_fork;
}

/* Neither a thread nor the child of a vfork, which has yet to run exec. */
static __always_inline bool is_new_process(struct task_struct *task)
{
	return task->pid == task->tgid && !((struct task_struct___with_files *)task)->vfork_done;
}

/*
 * Sleepable, as some kernels demand for such a callback. It does not wait itself: meanwhile, the
 * kernel would skip it for the other tasks of this CPU.
 */
SEC("tp_btf/sys_exit")
int BPF_PROG(wait_after_call, struct pt_regs___kernel *regs, long result)
{
	const __u64 call = regs->orig_ax;
	const bool forked = !result && starts_task(call);
	const bool began = !result && (call == __NR_execve || call == __NR_execveat);
	const bool mapped = call == __NR_mmap && result > 0 && regs->dx & PROT_EXEC &&
			    !(regs->r10 & MAP_ANONYMOUS);
	struct target target = {};

	if (!(forked || began || mapped) || !runs_64_bit_code(regs) || !find_waiter(&target))
		return 0;

	struct task_struct *task = target.task;
	const struct mm_struct___with_program *mm = (const void *)task->mm;

	if (forked && is_new_process(task))
		schedule_visit(task->pid * 2, RECORD_GATE_IN_CHILD, 0);
	else if ((began && (waits_at_new_files || waits_at(mm->exe_file))) ||
		 (mapped && waits_at(open_file(task, regs->r8))))
		schedule_visit(task->pid * 2, RECORD_GATE, 0);
	return 0;
}

/* This hook comes before a mapping is made. Loaders map a file's data after its code. */
SEC("lsm.s/mmap_file")
int BPF_PROG(wait_at_file, struct file *file, unsigned long asked, unsigned long protection,
	     unsigned long flags)
{
	struct target target = {};

	if (!saw_mapping)
		saw_mapping = true;
	if (file && protection & PROT_WRITE && !(flags & MAP_SHARED) &&
	    flags & (MAP_FIXED | MAP_FIXED_NOREPLACE) && find_waiter(&target) && waits_at(file))
		wait_here(&target);
	return 0;
}

SEC("uprobe.s")
int wait_at_start(void *context)
{
	struct target target = {};

	keep_own_stack(context);
	if (find_waiter(&target))
		wait_here(&target);
	return 0;
}

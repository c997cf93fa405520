/* The omp experiment: probes on the runtime and on outlined functions, and mutexes' futex calls. */
#define SLEEPABLE

#include "bpf/keyed_stack.bpf.h"

#include <asm/unistd_64.h>
#include <linux/futex.h>

#include "bpf/budget.bpf.h"
#include "bpf/hold.bpf.h"
#include "bpf/omp.h"
#include "bpf/x86_64_uprobe.bpf.h"

/* In the flags of LLVM's ident_t, its second word. */
#define KMP_IDENT_BARRIER_IMPL 0x40
/* What glibc sets a mutex to before it sleeps. */
#define MUTEX_CONTENDED 2

struct omp_thread {
	struct budget budget;
	__u64 left_sp; /* of the last record, if that was an exit */
	__u32 left_role, sequence;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct omp_thread);
} omp_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 18);
	__type(key, struct probed_code);
	__type(value, __u8);
} omp_probed SEC(".maps");

/* Probes go one by one, and must not report an entry whose exit they may miss. */
volatile bool stopped;

static __always_inline bool may_go_on(__u32 pid, __u64 subject)
{
	const struct probed_code key = { pid, subject };

	return stopped || bpf_map_lookup_elem(&omp_probed, &key);
}

static __always_inline struct omp_thread *own_thread(const struct target *target)
{
	struct omp_thread *thread = bpf_task_storage_get(&omp_threads, target->task, NULL,
							 BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!thread)
		count(COUNTER_OMP_NO_THREAD_STATE);
	return thread;
}

static __always_inline void read_entry(const struct pt_regs *regs, struct omp_record *record)
{
	__u64 arguments[REGISTER_ARGUMENTS];
	__u32 flags = 0;

	read_register_arguments(regs, arguments);
	for (int i = 0; i < REGISTER_ARGUMENTS; i++)
		OPAQUE(arguments[i]);
	switch (record->role) {
	case ROLE_GOMP_FORK:
	case ROLE_GOMP_NEW_TASK:
		record->code = arguments[0];
		record->value = arguments[1];
		break;
	case ROLE_KMP_FORK:
		record->code = arguments[2];
		record->value = (__u32)arguments[1] ? arguments[3] : 0;
		break;
	case ROLE_KMP_NEW_TASK:
		record->code = arguments[5];
		break;
	case ROLE_KMP_BARRIER:
		bpf_probe_read_user(&flags, sizeof(flags), (const __u32 *)arguments[0] + 1);
		record->role =
			flags & KMP_IDENT_BARRIER_IMPL ? ROLE_IMPLICIT_BARRIER : ROLE_BARRIER;
		break;
	case ROLE_KMP_BODY:
		record->code = regs->rip;
		record->value = arguments[2];
		break;
	case ROLE_GOMP_BODY:
		record->code = regs->rip;
		record->value = arguments[0];
		break;
	case ROLE_KMP_CRITICAL:
	case ROLE_KMP_END_CRITICAL:
		record->value = arguments[2];
		break;
	case ROLE_CRITICAL:
	case ROLE_END_CRITICAL:
		break;
	default:
		record->value = arguments[0];
	}
}

static __always_inline bool needs_stack(__u32 role)
{
	return role < ROLE_END_CRITICAL && role != ROLE_GOMP_NEW_TASK &&
	       role != ROLE_KMP_NEW_TASK && role != ROLE_TASK && role != ROLE_RETURN;
}

/* Asks for probes on the record's code. What is about to run it waits for them. */
static __always_inline void send_request(struct omp_record *record)
{
	const struct probed_code key = { record->header.pid, record->code };
	const __u8 given_up = true;

	if (bpf_ringbuf_output(&pk_ring, record, sizeof(*record), BPF_RB_FORCE_WAKEUP)) {
		count(COUNTER_LOST_RECORDS);
	} else if (record->header.type == RECORD_OMP_ENTER &&
		   !hold_thread(key.pid, key.address, record->header.time)) {
		count(COUNTER_OMP_HOLD_TIMEOUTS);
		bpf_map_update_elem(&omp_probed, &key, &given_up, BPF_ANY);
	}
}

SEC("uprobe.s")
int probe_omp(struct pt_regs *regs)
{
	const union cookie cookie = { bpf_get_attach_cookie(regs) };
	struct target target;

	keep_own_stack(regs);
	if (stopped || !find_target(&target))
		return 0;

	struct omp_thread *thread = own_thread(&target);
	struct omp_record record = { .sp = entry_sp(regs, cookie),
				     .group = cookie.function,
				     .role = cookie.flavor };
	const bool passes = cookie.is_exit && !is_returning(regs, cookie);

	/* An exit that several functions share runs this program for each. */
	if (!thread || (cookie.is_exit && !passes && thread->left_sp == record.sp &&
			thread->left_role == record.role))
		return 0;

	const __u64 now = bpf_ktime_get_ns();
	bool names_code = false;

	fill_header(&record.header, &target, RECORD_OMP_ENTER, now);
	charge_budget(&thread->budget, cookie, target.pid, record.header.tid, now, false);
	if (passes)
		return 0;
	thread->left_sp = 0;
	if (!cookie.is_exit) {
		read_entry(regs, &record);
		names_code = record.role <= ROLE_KMP_NEW_TASK;
		if (needs_stack(record.role))
			record.stack = stack_key(regs, &target, now, USER_FRAMES_ONLY);
	} else if (cookie.result == COOKIE_RESULT_LATER) {
		record.header.type = RECORD_OMP_JUMP;
		names_code = !bpf_probe_read_user(&record.code, sizeof(record.code),
						  (const void *)record.sp);
	} else {
		record.header.type = RECORD_OMP_LEAVE;
		record.value = (__u32)call_result(regs, cookie);
		thread->left_sp = record.sp;
		thread->left_role = record.role;
	}
	record.sequence = ++thread->sequence;
	if (names_code && !may_go_on(target.pid, record.code))
		send_request(&record);
	else
		send_record(&record.header, sizeof(record));
	return 0;
}

/* Other locks of glibc look the same: the agent tells them apart by the stack. */
static __always_inline bool may_be_mutex(const struct pt_regs___kernel *regs)
{
	const __u32 command = regs->si & FUTEX_CMD_MASK, value = regs->dx;
	const bool is_robust = (value & (FUTEX_WAITERS | FUTEX_OWNER_DIED)) == FUTEX_WAITERS;

	return command == FUTEX_LOCK_PI ||
	       ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
		(value == MUTEX_CONTENDED || is_robust));
}

static __always_inline void report_futex(void *context, const struct pt_regs___kernel *regs,
					 __u16 type)
{
	struct target target;

	if (regs->orig_ax != __NR_futex || !may_be_mutex(regs) || !runs_64_bit_code(regs) ||
	    stopped || !find_target(&target))
		return;

	struct omp_thread *thread = own_thread(&target);
	struct omp_record record = {
		.sp = regs->sp, .value = regs->di, .group = GROUP_MUTEXES, .role = ROLE_MUTEX
	};
	const __u64 now = bpf_ktime_get_ns();

	if (!thread)
		return;
	fill_header(&record.header, &target, type, now);
	if (type == RECORD_OMP_ENTER)
		record.stack = stack_key(context, &target, now, USER_FRAMES_ONLY);
	record.sequence = ++thread->sequence;
	send_record(&record.header, sizeof(record));
}

SEC("tp_btf/sys_enter")
int BPF_PROG(enter_futex, struct pt_regs___kernel *regs)
{
	report_futex(ctx, regs, RECORD_OMP_ENTER);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(leave_futex, struct pt_regs___kernel *regs)
{
	report_futex(ctx, regs, RECORD_OMP_LEAVE);
	return 0;
}

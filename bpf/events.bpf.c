/* The program's own events: one program for functions and USDT probes. */
#define SLEEPABLE

#include "bpf/keyed_stack.bpf.h"

#include "bpf/budget.bpf.h"
#include "bpf/events_recipe.bpf.h"
#include "bpf/hold.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct event_thread);
} event_threads SEC(".maps");

struct call_key {
	__u32 tid, place;
	__u64 sp;
};

/* Calls that an exception has left stay until they are pushed out. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct call_key);
	__type(value, struct readings);
} open_calls SEC(".maps");

/* The time of the last request for each wish that the agent has answered. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct wish);
	__type(value, __u64);
} granted SEC(".maps");

volatile bool stopped = true;

static __always_inline bool is_granted(const struct wish *wish, __u64 since)
{
	const __u64 *time = bpf_map_lookup_elem(&granted, wish);

	return time && *time >= since;
}

/* Here `pid` is the thread's id, under which the agent answers, and `subject` the request's time.
 */
static __always_inline bool may_go_on(__u32 pid, __u64 subject)
{
	const struct wish ticket = { .address = pid };

	return stopped || is_granted(&ticket, subject);
}

static __always_inline void ask_and_wait(const struct target *target, __u32 place, __u64 address)
{
	struct request_record record = { .wish = { target->pid, place, address } };

	notice_code_change(target);
	if (is_granted(&record.wish, target->process->changed_at))
		return;
	fill_header(&record.header, target, RECORD_EVENT_REQUEST, bpf_ktime_get_ns());
	if (bpf_ringbuf_output(&pk_ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP) ||
	    !hold_thread(record.header.tid, record.header.time, record.header.time))
		count(COUNTER_EVENT_HOLD_TIMEOUTS);
}

/* False if the call's entry was not seen. */
static __always_inline bool close_call(struct event_record *record, const struct call_key *key)
{
	const struct readings *entry = bpf_map_lookup_elem(&open_calls, key);

	if (!entry)
		return false;
	bpf_probe_read_kernel(&record->readings, sizeof(*entry), entry);
	bpf_map_delete_elem(&open_calls, key);
	record->header.type = RECORD_EVENT_LEAVE;
	return true;
}

/* Gives the address that a call will return to unseen, unless that gets a probe; or 0. */
static __always_inline __u64 report(struct pt_regs *regs, union cookie cookie,
				    const struct target *target)
{
	struct event_thread *thread = bpf_task_storage_get(&event_threads, target->task, NULL,
							   BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!thread) {
		count(COUNTER_EVENT_NO_STATE);
		return 0;
	}

	struct event_record *record = &thread->record;
	const bool returned = cookie.flavor == EVENT_ROLE_RETURN;
	const bool leaves = returned || cookie.is_exit;
	const __u64 now = bpf_ktime_get_ns();
	const struct call_key key = { thread_id_of(target->task), cookie.function,
				      entry_sp(regs, cookie) - (returned ? sizeof(__u64) : 0) };
	__u64 return_address = 0;

	charge_budget(&thread->budget, cookie, target->pid, key.tid, now, false);
	if (cookie.is_exit && !is_returning(regs, cookie))
		return 0;
	if (cookie.is_exit && cookie.result == COOKIE_RESULT_LATER) {
		if (bpf_map_lookup_elem(&open_calls, &key))
			bpf_probe_read_user(&return_address, sizeof(__u64), (const void *)key.sp);
		return return_address;
	}
	fill_header(&record->header, target, RECORD_EVENT_ENTER, now);
	record->place = key.place;
	record->sp = key.sp;
	if (cookie.flavor == EVENT_ROLE_CATCH) {
		record->header.type = RECORD_EVENT_CATCH;
	} else if (!leaves) {
		record->readings.entered_at = now;
		record->readings.known = 0;
		record->stack = stack_key(regs, target, now, USER_FRAMES_ONLY);
	} else if (!close_call(record, &key)) {
		return 0;
	}
	read_all_registers(regs, key.sp, thread->registers);
	follow_recipe(thread, leaves);
	if (cookie.flavor == EVENT_ROLE_CALL && !leaves)
		bpf_map_update_elem(&open_calls, &key, &record->readings, BPF_ANY);
	return 0;
}

SEC("uprobe.s")
int probe_events(struct pt_regs *regs)
{
	const union cookie cookie = { bpf_get_attach_cookie(regs) };
	struct target target;
	__u64 address = 0;

	keep_own_stack(regs);
	if (stopped || !find_target(&target))
		return 0;
	if (cookie.flavor == EVENT_ROLE_START || (address = report(regs, cookie, &target)))
		ask_and_wait(&target, cookie.function, address);
	return 0;
}

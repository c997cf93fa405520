/* The wait experiment: where and why threads are off the CPU, from the scheduler's events. */
#include <bpf/bpf.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fd.h"
#include "userspace/capture/clock.h"
#include "userspace/experiments/table.h"
#include "userspace/experiments/wait/ledger.h"
#include "wait.skel.h"

/* A shorter time between the detach and the recording's end is not worth a remark. */
#define NOTABLE_EXTENSION_NS (50 * NS_PER_MS)

struct wait {
	struct recorder *recorder;
	struct wait_bpf *bpf;
	struct ledger *ledger;
	uint64_t stopped_at;
	bool finished;
};

static void wait_destroy(void *state)
{
	struct wait *wait = state;

	wait_bpf__destroy(wait->bpf);
	ledger_destroy(wait->ledger);
	g_free(wait);
}

static void post_stack(struct wait *wait, const struct waiting_thread *thread)
{
	struct remote_stack stack = { .pid = (pid_t)thread->pid,
				      .tid = (pid_t)thread->tid,
				      .key = thread->key,
				      .registers.known = thread->dump.known_registers,
				      .top = thread->stack_top };

	memcpy(stack.registers.value, thread->dump.registers, sizeof(thread->dump.registers));
	recorder_post_stack(wait->recorder, &stack);
}

/* Adopts the threads that have not passed through the scheduler, and copies their stacks. */
static bool survey(struct wait *wait, GError **error)
{
	if (wait->stopped_at)
		return true;

	AUTO_FD int threads = bpf_iter_create(bpf_link__fd(wait->bpf->links.wait_survey));
	struct waiting_thread thread;

	for (ssize_t size = threads < 0 ? -1 : 1; size;
	     size = read(threads, &thread, sizeof(thread))) {
		if (size == sizeof(thread))
			post_stack(wait, &thread);
		else if (size < 0 && errno != EAGAIN && errno != EINTR)
			return fail_errno(error, "cannot list the target's threads");
	}
	return true;
}

static bool prepare(struct wait *wait, GError **error)
{
	const struct target *target = recorder_target(wait->recorder);
	struct stat cgroup = { 0 };

	if (target_kind(target) == TARGET_CGROUP && fstat(target_cgroup_fd(target), &cgroup))
		return fail_errno(error, "cannot identify %s", target_description(target));
	wait->bpf = wait_bpf__open();
	if (!wait->bpf)
		return fail_errno(error, "cannot open the wait experiment's BPF programs");
	wait->bpf->rodata->traces = recorder_options(wait->recorder)->trace;
	wait->bpf->rodata->cgroup_id = cgroup.st_ino;
	if (!recorder_load(wait->recorder, wait->bpf->skeleton, error))
		return false;
	if (wait_bpf__attach(wait->bpf))
		return fail_errno(error, "cannot attach to the scheduler's tracepoints");
	return survey(wait, error);
}

static void *wait_create(struct recorder *recorder, const char *argument, GError **error)
{
	if (argument) {
		fail_usage(error, "the wait experiment takes no argument: leave out '=%s'",
			   argument);
		return NULL;
	}

	struct wait *wait = g_new0(struct wait, 1);

	wait->recorder = recorder;
	wait->ledger = ledger_create(recorder);
	if (prepare(wait, error))
		return wait;
	wait_destroy(wait);
	return NULL;
}

static bool wait_start(void *state, GError **error)
{
	struct wait *wait = state;

	wait->bpf->bss->started_at = recorder_now(wait->recorder);
	return survey(wait, error);
}

static void wait_handle(void *state, const struct record_header *record, size_t size)
{
	struct wait *wait = state;

	if (record->type == RECORD_TURN && size >= sizeof(struct turn_record))
		ledger_add_turn(wait->ledger, &((const struct turn_record *)record)->turn,
				record->time, true);
}

struct open_turns {
	struct wait *wait;
	uint64_t now, latest;
	size_t added;
};

static void add_open_turn(void *context, const void *task, const void *value)
{
	struct open_turns *open = context;
	const struct turn *turn = value;

	if (turn->began_at > open->latest || turn->seen_at > open->latest)
		return;
	ledger_add_turn(open->wait->ledger, turn, open->now, open->wait->finished);
	open->added += !turn->exiting;
}

/*
 * Writes the turns that are under way, and gives their number. Until the end it takes only the
 * long ones, which the kernel will not add to its sums.
 */
static size_t add_open_turns(struct wait *wait)
{
	const uint64_t now = recorder_now(wait->recorder);
	struct open_turns open = { wait, now, wait->finished ? now : now - LONG_TURN_NS };

	for_each_entry(wait->bpf->maps.turns, add_open_turn, &open);
	return open.added;
}

static void publish_losses(struct wait *wait)
{
	struct recorder *recorder = wait->recorder;
	const uint64_t untraced = recorder_counter(recorder, COUNTER_SUMMED_INSTEAD);

	recorder_set_loss(recorder, "lost_waits", UNIT_COUNT,
			  (double)(recorder_counter(recorder, COUNTER_LOST_RECORDS) - untraced),
			  "waits, and the runs before them, were lost to a full ring");
	recorder_set_loss(recorder, "lost_wait_events", UNIT_COUNT, (double)untraced,
			  "waits are in the sums but not in the trace, since the ring was full");
	recorder_set_loss(recorder, "lost_switches", UNIT_COUNT,
			  (double)(recorder_counter(recorder, COUNTER_MISSED_SWITCHES) +
				   skipped_runs_of_all(wait->bpf->obj)),
			  "scheduler events were not seen; some waits are missing or misplaced");
	recorder_set_loss(recorder, "inferred_switches", UNIT_COUNT,
			  (double)recorder_counter(recorder, COUNTER_INFERRED_SWITCHES),
			  "of the waits had no end reported by the kernel: inferred from CPU time");
	recorder_set_loss(
		recorder, "unfollowed_threads", UNIT_COUNT,
		(double)recorder_counter(recorder, COUNTER_LOST_THREADS),
		"times a thread's waits could not be followed, since 65,536 threads' were");
}

static void wait_tick(void *state)
{
	struct wait *wait = state;

	if (!wait->finished)
		add_open_turns(wait);
	/* A blocked thread can be moved into a cgroup. After a failure, the next tick finds it. */
	if (target_kind(recorder_target(wait->recorder)) == TARGET_CGROUP)
		survey(wait, NULL);
	recorder_take_sums(wait->recorder, wait->bpf->maps.sums, ledger_add_sum, wait->ledger);
	publish_losses(wait);
}

static void wait_stop(void *state)
{
	struct wait *wait = state;

	wait_bpf__detach(wait->bpf);
	wait->stopped_at = record_clock();
}

static void wait_finish(void *state)
{
	struct wait *wait = state;
	const uint64_t extension = recorder_now(wait->recorder) - wait->stopped_at;

	wait->finished = true;
	if (add_open_turns(wait) && extension > NOTABLE_EXTENSION_NS)
		recorder_set_loss(
			wait->recorder, "extended_time", UNIT_SECONDS,
			(double)extension / NS_PER_SECOND,
			"at the end went unobserved; threads count as they were last seen");
}

const struct experiment wait_experiment = {
	.name = "wait",
	.summary = "where and why threads are off the CPU: I/O, locks, sleep, faults, no free CPU",
	.needs_bpf = true,
	.create = wait_create,
	.start = wait_start,
	.handle = wait_handle,
	.tick = wait_tick,
	.stop = wait_stop,
	.finish = wait_finish,
	.destroy = wait_destroy,
};

/* The worker: every record passes through here, in time order. */
#include "userspace/agent.h"

#include <sys/eventfd.h>

#include "base/clock.h"
#include "userspace/boundary.h"
#include "userspace/capture/order.h"
#include "userspace/flow.h"
#include "userspace/priority.h"
#include "userspace/process/prefetch.h"

#define TICK_NS NS_PER_SECOND
#define MAX_BUFFERED_BYTES (32 << 20)

void agent_notice(struct agent *agent, const char *format, ...)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&agent->lock);
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(agent->notices, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

void agent_set_loss(struct agent *agent, const char *experiment, const char *name, enum unit unit,
		    double amount, const char *text)
{
	struct catalog *catalog = agent->catalog;
	const struct loss loss = { .host = agent->host,
				   .experiment = catalog_intern_string(catalog, experiment),
				   .name = catalog_intern_string(catalog, name),
				   .text = catalog_intern_string(catalog, text),
				   .unit = unit,
				   .amount = amount };

	catalog_set_loss(catalog, &loss);
}

/* For a cgroup, the tracker also knows the processes that might yet join it. */
static bool is_target(const struct agent *agent, const struct tracked_process *process)
{
	return target_kind(agent->target) != TARGET_CGROUP || !agent->kernel ||
	       process->id != NO_ID || kernel_follows(agent->kernel, process->pid) ||
	       target_cgroup_holds(agent->target, process->pid);
}

static void handle_core_record(struct agent *agent, struct record_header *record)
{
	struct tracked_process *process;

	if (record->type == RECORD_STACK) {
		process = tracker_process(agent->tracker, (pid_t)record->pid, record->time);
		if (process)
			stacks_resolve(agent->stacks, agent->tracker, process,
				       (const struct stack_record *)record, record_size(record));
		return;
	}
	tracker_apply(agent->tracker, record);
	process = tracker_find(agent->tracker, (pid_t)record->pid);
	if (!process || record->type == RECORD_OWNER)
		return;
	stacks_notice_mapping(agent->stacks, process);
	for (size_t i = 0; i < agent->recorder_count; i++) {
		const struct recorder *recorder = &agent->recorders[i];

		if (recorder->experiment->notice_task && is_target(agent, process))
			recorder->experiment->notice_task(recorder->state, record);
	}
}

/* Neighbours in a series both see the records around their boundary. */
static bool is_of_other_file(const struct agent *agent, const struct record_header *record)
{
	return agent->options->series &&
	       (record->time >= boundary_time(agent->options->end) ||
		(record->time < agent->time_zero && record->experiment != CORE_EXPERIMENT));
}

static void handle_record(void *context, struct record_header *record)
{
	struct agent *agent = context;

	if (is_of_other_file(agent, record)) {
		if (record->type == RECORD_MAP)
			map_record_release((struct map_record *)record);
	} else if (record->experiment == CORE_EXPERIMENT) {
		handle_core_record(agent, record);
	} else if (record->experiment <= agent->recorder_count) {
		const struct recorder *recorder = &agent->recorders[record->experiment - 1];

		if (recorder->experiment->handle)
			recorder->experiment->handle(recorder->state, record, record_size(record));
	}
}

static void publish_losses(struct agent *agent)
{
	uint64_t unfollowed = 0;

	for (size_t number = 0; agent->kernel && number <= agent->recorder_count; number++)
		unfollowed += kernel_counter(agent->kernel, number, COUNTER_LOST_PROCESSES);
	agent_set_loss(agent, NULL, "unfollowed_processes", UNIT_COUNT, (double)unfollowed,
		       "times a process could not be followed, since their table was full");
	agent_set_loss(agent, NULL, "lost_task_records", UNIT_COUNT,
		       (double)tracker_totals(agent->tracker).lost_records,
		       "reports of forks, exits and mappings were lost to a full ring; short "
		       "processes of that time may lack names and callers");
}

static void follow_cpus(struct agent *agent)
{
	if (hotplug_catch_up(agent->hotplug)) {
		tracker_distrust(agent->tracker);
		if (!agent->failure && !drain_add_reopened_events(agent->drain, &agent->failure))
			eventfd_write(agent->stopped_fd, 1);
	}
	agent_set_loss(
		agent, NULL, "unwatched_cpu_time", UNIT_SECONDS,
		(double)hotplug_unwatched_ns(agent->hotplug) / NS_PER_SECOND,
		"at the most went unrecorded, on CPUs that came online during the recording");
}

static void commit(struct agent *agent)
{
	if (!agent->failure && !writer_commit(agent->writer, &agent->failure))
		eventfd_write(agent->stopped_fd, 1);
}

void agent_tick(struct agent *agent)
{
	follow_cpus(agent);
	for (size_t i = 0; i < agent->recorder_count; i++) {
		struct recorder *recorder = &agent->recorders[i];

		if (recorder->experiment->tick)
			recorder->experiment->tick(recorder->state);
		recorder_publish_tally(recorder);
	}
	tracker_tick(agent->tracker, agent->now);
	if (agent->flows)
		flows_tick(agent->flows);
	codes_tick(agent->codes);
	publish_losses(agent);
	catalog_edit_host(agent->catalog, agent->host)->end =
		(int64_t)(agent->now - agent->time_zero);
	commit(agent);
}

static void update_status(struct agent *agent)
{
	const struct tracker_totals totals = tracker_totals(agent->tracker);
	struct session_status status = { .events = agent->events,
					 .processes = totals.processes,
					 .threads = totals.threads };

	for (uint32_t i = 0; i < catalog_count(agent->catalog, TABLE_LOSSES); i++) {
		const struct loss *loss = catalog_loss(agent->catalog, i);

		if (loss->unit == UNIT_COUNT &&
		    g_str_has_prefix(catalog_string(agent->catalog, loss->name), "lost_"))
			status.lost += (uint64_t)loss->amount;
	}
	if (!agent->failure)
		status.file_size = writer_file_size(agent->writer);

	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&agent->lock);

	agent->status = status;
}

void agent_work(struct agent *agent, GAsyncQueue *batches)
{
	struct order *order = order_create();
	uint64_t next_tick = agent->time_zero + TICK_NS / 2;

	raise_thread_priority();
	for (bool last = false; !last;) {
		struct batch *batch = g_async_queue_pop(batches);
		const uint64_t until = batch->complete_until;
		const size_t size = batch->bytes->len;
		g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&agent->turn);

		last = batch->last;
		order_feed(order, batch, handle_record, agent);
		drain_acknowledge(agent->drain, size);
		agent->now = MAX(agent->now, MIN(until, boundary_time(agent->options->end)));
		stacks_publish(agent->stacks, agent->now);
		codes_name_promptly(agent->codes);
		if (agent->now >= next_tick && !last) {
			agent_tick(agent);
			update_status(agent);
			next_tick = MAX(next_tick + TICK_NS, agent->now + TICK_NS / 2);
		} else if (!agent->failure && writer_buffered(agent->writer) > MAX_BUFFERED_BYTES) {
			commit(agent);
		}
	}
	order_destroy(order);
}

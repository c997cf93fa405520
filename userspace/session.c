#include "userspace/session.h"

#include <inttypes.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/fd.h"
#include "store/job_facts.h"
#include "userspace/agent.h"
#include "userspace/boundary.h"
#include "userspace/capture/clock.h"
#include "userspace/capture/perf_records.h"
#include "userspace/experiments/choice.h"
#include "userspace/experiments/table.h"
#include "userspace/flow.h"
#include "userspace/process/credentials.h"
#include "userspace/process/owner.h"
#include "userspace/process/prefetch.h"
#include "userspace/system.h"
#include "userspace/system/limits.h"

#define TASK_RING_SIZE (512 << 10)
#define UNPRIVILEGED_TASK_RING_SIZE (128 << 10)
#define LEAST_SAMPLE_RING_SIZE (8 << 20)
#define LEAST_PROBE_RING_SIZE (32 << 20)
#define RING_SIZE_PER_CPU (512 << 10)
#define LARGEST_RING_SIZE (128 << 20)
/* A node may hold hundreds of perfks that are ranks. */
#define RANK_SAMPLE_RING_SIZE (2 << 20)
#define RANK_PROBE_RING_SIZE (8 << 20)
#define RANK_TASK_RING_SIZE (64 << 10)
#define RANK_PROCESSES 8192

struct session {
	struct agent agent;
	struct perf_events *task_events;
	struct prefetch prefetch;
	GThread *prefetcher, *worker;
	bool running;
};

static bool add_recorders(struct agent *agent, GError **error)
{
	g_autoptr(GArray) choices = choose_experiments(agent->options->experiments, error);
	g_autoptr(GString) names = g_string_new(NULL);

	if (!choices)
		return false;
	if (agent->options->events_text)
		g_array_append_vals(choices, &(struct choice){ .experiment = &events_experiment },
				    1);
	for (guint i = 0; i < choices->len; i++) {
		struct choice *choice = &g_array_index(choices, struct choice, i);

		if (!experiment_runs_here(choice->experiment, error))
			return false;
		agent->recorders[agent->recorder_count++] =
			(struct recorder){ .agent = agent,
					   .experiment = choice->experiment,
					   .argument = g_steal_pointer(&choice->argument),
					   .number = i + 1 };
		g_string_append_printf(names, "%s%s", i ? "," : "", choice->experiment->name);
	}
	catalog_set_fact(agent->catalog, agent->host, FACT_RECORDING, "experiments", "%s",
			 names->str);
	return true;
}

static const struct experiment *first_needing_bpf(const struct agent *agent)
{
	for (size_t i = 0; i < agent->recorder_count; i++)
		if (agent->recorders[i].experiment->needs_bpf)
			return agent->recorders[i].experiment;
	return NULL;
}

static uint32_t ring_size(const struct agent *agent)
{
	g_autoptr(GArray) cpus = system_online_cpus();
	uint32_t size = LEAST_SAMPLE_RING_SIZE;

	for (size_t i = 0; i < agent->recorder_count; i++)
		if (agent->recorders[i].experiment->needs_bpf ||
		    agent->recorders[i].experiment->has_probes)
			size = LEAST_PROBE_RING_SIZE;
	if (agent->options->is_rank)
		return size == LEAST_PROBE_RING_SIZE ? RANK_PROBE_RING_SIZE : RANK_SAMPLE_RING_SIZE;
	while (size < LARGEST_RING_SIZE && size / RING_SIZE_PER_CPU < cpus->len)
		size *= 2;
	return size;
}

/* With BPF where that can be had, else with perf's rings alone. */
static bool choose_path(struct agent *agent, GError **error)
{
	const struct experiment *needy = first_needing_bpf(agent);
	g_autoptr(GError) obstacle = NULL;

	if (agent->options->no_bpf) {
		if (needy)
			return fail_usage(error, "the %s experiment needs BPF: leave out --no-bpf",
					  needy->name);
	} else if (system_can_use_bpf(&obstacle)) {
		agent->kernel = kernel_create(agent->target, ring_size(agent),
					      agent->options->is_rank ? RANK_PROCESSES : 0,
					      agent->options->no_stacks, error);
		return agent->kernel && (agent->rules = rules_create(agent->kernel)) &&
		       drain_add_bpf_ring(agent->drain, kernel_map_fd(agent->kernel, "pk_ring"),
					  error);
	} else if (needy) {
		return fail(error, "the %s experiment needs BPF: %s", needy->name,
			    obstacle->message);
	} else if (!geteuid()) {
		agent_notice(agent, "recording without BPF, so deep stacks are cut: %s",
			     obstacle->message);
	}
	return system_can_sample_own(error);
}

static bool watches_all_tasks(const struct agent *agent)
{
	return agent->kernel && !agent->options->is_rank;
}

static size_t task_ring_size(const struct agent *agent)
{
	if (agent->options->is_rank)
		return RANK_TASK_RING_SIZE;
	return agent->kernel ? TASK_RING_SIZE : UNPRIVILEGED_TASK_RING_SIZE;
}

static bool open_task_events(struct session *session, GError **error)
{
	struct agent *agent = &session->agent;
	const struct perf_event_attr attr = perf_records_task_event();

	session->task_events =
		perf_events_open(&attr, watches_all_tasks(agent) ? REACH_ALL_CPUS : REACH_TARGET,
				 agent->target, error);
	if (!session->task_events)
		return false;
	hotplug_follow(agent->hotplug, session->task_events);
	if (session->task_events->on_tasks && target_kind(agent->target) == TARGET_CGROUP)
		agent_notice(agent,
			     "recording the cgroup's present processes and their descendants; "
			     "those that join later need --sudo");
	return drain_add_perf_rings(agent->drain, session->task_events, &attr,
				    task_ring_size(agent), CORE_EXPERIMENT, error);
}

static void advise_one_perfk_a_node(struct agent *agent)
{
	static const char *const node_wide[] = { "io", "wait", "counters", "fpe", NULL };

	for (size_t i = 0; i < agent->recorder_count; i++)
		if (g_strv_contains(node_wide, agent->recorders[i].experiment->name))
			agent_notice(agent,
				     "%s hooks the whole node once for each rank's perfk; one "
				     "perfk a node (-G) costs less",
				     agent->recorders[i].experiment->name);
}

static bool prepare(struct session *session, GError **error)
{
	struct agent *agent = &session->agent;

	if (!add_recorders(agent, error) || !limits_leave_enough(error) ||
	    !(agent->drain = drain_create(error)) || !choose_path(agent, error) ||
	    !open_task_events(session, error))
		return false;
	if (agent->kernel && agent->options->is_rank)
		advise_one_perfk_a_node(agent);
	agent->codes =
		codes_create(agent->catalog, agent->host, agent->files, &agent->options->debug);
	agent->stacks = stacks_create(agent->catalog, agent->codes, agent->rules);
	for (size_t i = 0; i < agent->recorder_count; i++) {
		struct recorder *recorder = &agent->recorders[i];

		recorder->state = recorder->experiment->create(recorder, recorder->argument, error);
		if (!recorder->state)
			return false;
	}
	return !agent->options->flow || (agent->flows = flows_create(agent, error));
}

struct session *session_create(const struct session_options *options, struct target *target,
			       GError **error)
{
	g_autoptr(Session) session = g_new0(struct session, 1);
	struct agent *agent = &session->agent;

	limits_make_room();
	g_mutex_init(&agent->turn);
	g_mutex_init(&agent->lock);
	agent->options = options;
	agent->target = target;
	agent->catalog = catalog_create();
	agent->host = catalog_add_host(
		agent->catalog,
		&(struct host){ .name = catalog_intern_string(agent->catalog, g_get_host_name()) });
	agent->hotplug = hotplug_create();
	agent->files = mapped_files_create();
	agent->notices = g_ptr_array_new_with_free_func(g_free);
	agent->stopped_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	session->prefetch.in = g_async_queue_new();
	session->prefetch.out = g_async_queue_new();
	if (prepare(session, error) && limits_leave_enough(error))
		return g_steal_pointer(&session);
	limits_explain(error);
	return NULL;
}

/* Detaches, and lets the threads work off what is under way. */
static void stop(struct session *session)
{
	struct agent *agent = &session->agent;
	struct boundary *end = agent->options->end;

	g_mutex_lock(&agent->turn);
	if (end)
		boundary_leave(end);
	for (size_t i = 0; session->running && i < agent->recorder_count; i++)
		if (agent->recorders[i].experiment->stop)
			agent->recorders[i].experiment->stop(agent->recorders[i].state);
	session->running = false;
	if (end)
		boundary_cut(end);
	perf_events_disable(session->task_events);
	g_mutex_unlock(&agent->turn);
	if (agent->drain)
		drain_stop(agent->drain);
	g_clear_pointer(&session->prefetcher, g_thread_join);
	g_clear_pointer(&session->worker, g_thread_join);
}

void session_destroy(struct session *session)
{
	if (!session)
		return;

	struct agent *agent = &session->agent;

	stop(session);
	for (size_t i = 0; i < agent->recorder_count; i++) {
		if (agent->recorders[i].state)
			agent->recorders[i].experiment->destroy(agent->recorders[i].state);
		g_free(agent->recorders[i].argument);
	}
	drain_destroy(agent->drain);
	perf_events_close(session->task_events);
	hotplug_destroy(agent->hotplug);
	g_clear_pointer(&agent->kernel, kernel_destroy);
	tracker_destroy(agent->tracker);
	stacks_destroy(agent->stacks);
	rules_destroy(agent->rules);
	codes_destroy(agent->codes);
	mapped_files_destroy(agent->files);
	flows_destroy(agent->flows);
	writer_destroy(agent->writer);
	catalog_destroy(agent->catalog);
	g_async_queue_unref(session->prefetch.in);
	g_async_queue_unref(session->prefetch.out);
	g_ptr_array_unref(agent->notices);
	g_clear_error(&agent->failure);
	close_fd(&agent->stopped_fd);
	g_mutex_clear(&agent->turn);
	g_mutex_clear(&agent->lock);
	g_free(session);
}

static void describe_start(struct agent *agent)
{
	struct catalog *catalog = agent->catalog;
	const host_id host = agent->host;
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *started = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S%:z");
	const char *stacks =
		agent->kernel ? "walked in the kernel" : "copied, and walked by the agent";

	catalog_set_fact(catalog, host, FACT_JOB, "command", "%s",
			 target_description(agent->target));
	catalog_set_fact(catalog, host, FACT_JOB, "started", "%s", started);
	catalog_set_fact(catalog, host, FACT_RECORDING, "perfk_version", PERFK_VERSION);
	if (agent->options->invocation)
		catalog_set_fact(catalog, host, FACT_RECORDING, "invocation", "%s",
				 agent->options->invocation);
	catalog_set_fact(catalog, host, FACT_RECORDING, "stacks", "%s",
			 agent->options->no_stacks ? "none" : stacks);
	if (agent->options->other_ranks && agent->options->is_rank)
		catalog_set_fact(catalog, host, FACT_RECORDING, "other_ranks", "%s",
				 agent->options->other_ranks);
	if (agent->options->series)
		catalog_set_fact(catalog, host, FACT_RECORDING, SERIES_FACT, "%s",
				 agent->options->series);
	system_describe(catalog, host);
}

/* Lets reports tell that ranks ran elsewhere. The last launcher is the one nearest to the ranks. */
static void describe_launcher(struct agent *agent)
{
	struct catalog *catalog = agent->catalog;

	if (target_kind(agent->target) != TARGET_COMMAND || agent->options->is_rank)
		return;
	for (process_id id = catalog_count(catalog, TABLE_PROCESSES); id-- > 0;) {
		const struct process *process = catalog_process(catalog, id);
		const char *name = catalog_string(catalog, process->name);

		/* A program that starts Open MPI by itself gets a daemon, which starts no rank. */
		if (!identity_is_launcher(name) ||
		    strstr(catalog_string(catalog, process->command_line),
			   " --singleton-died-pipe "))
			continue;
		catalog_set_fact(catalog, agent->host, FACT_JOB, "launcher", "%s", name);
		if (agent->options->other_ranks)
			catalog_set_fact(catalog, agent->host, FACT_RECORDING, "other_ranks", "%s",
					 agent->options->other_ranks);
		return;
	}
}

static void describe_end(struct agent *agent, const char *outcome)
{
	struct catalog *catalog = agent->catalog;
	const host_id host = agent->host;
	uint64_t total = 0, by_agent = 0;
	struct rusage usage = { 0 };

	for (size_t i = 0; i < agent->recorder_count; i++) {
		total += agent->recorders[i].tally.total;
		by_agent += agent->recorders[i].tally.by_agent;
	}
	getrusage(RUSAGE_SELF, &usage);
	catalog_set_fact(catalog, host, FACT_JOB, "outcome", "%s", outcome);
	catalog_set_fact(catalog, host, FACT_COST, "agent_cpu_seconds", "%.3f",
			 (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SECOND);
	catalog_set_fact(catalog, host, FACT_COST, "agent_peak_bytes", "%ld",
			 usage.ru_maxrss * 1024);
	if (!agent->kernel || agent->options->no_stacks)
		return;
	catalog_set_fact(catalog, host, FACT_RECORDING, "stacks_walked_in_kernel", "%" PRIu64,
			 total - by_agent);
	catalog_set_fact(catalog, host, FACT_RECORDING, "stacks_finished_by_agent", "%" PRIu64,
			 by_agent);
	catalog_set_fact(catalog, host, FACT_RECORDING, "rule_pages_loaded", "%" PRIu64,
			 rules_pages_loaded(agent->rules));
}

static void retire_process(void *context, struct tracked_process *process)
{
	struct agent *agent = context;

	stacks_forget_process(agent->stacks, process);
	if (agent->kernel)
		kernel_forget(agent->kernel, process->pid, process->ended_at);
}

/* Recordings with one boot id share a clock, so a merge can align them exactly. */
static void describe_clock(struct agent *agent)
{
	g_autofree char *boot = NULL;

	catalog_edit_host(agent->catalog, agent->host)->epoch =
		clock_ns(CLOCK_REALTIME) - (int64_t)(record_clock() - agent->time_zero);
	catalog_set_fact(agent->catalog, agent->host, FACT_RECORDING, "clock_zero", "%" PRIu64,
			 agent->time_zero);
	if (g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
		catalog_set_fact(agent->catalog, agent->host, FACT_RECORDING, "boot_id", "%s",
				 g_strstrip(boot));
}

static bool start_tracking(struct session *session, GError **error)
{
	struct agent *agent = &session->agent;

	if (!perf_events_enable(session->task_events, error))
		return false;
	agent->now = agent->time_zero = record_clock();
	describe_clock(agent);
	agent->tracker = tracker_create(&(struct tracker_settings){
		.catalog = agent->catalog,
		.host = agent->host,
		.time_zero = agent->time_zero,
		.files = agent->files,
		.target = agent->target,
		.records_are_filtered = !watches_all_tasks(agent),
		.retire = retire_process,
		.context = agent,
	});
	return true;
}

static void *work(void *context)
{
	struct session *session = context;

	agent_work(&session->agent, session->prefetch.out);
	return NULL;
}

static bool start_threads(struct session *session, GError **error)
{
	struct agent *agent = &session->agent;
	struct prefetch *prefetch = &session->prefetch;

	prefetch->files = agent->files;
	prefetch->target = agent->target;
	prefetch->kernel = agent->kernel;
	/* Each needs the one before it in order to end. */
	return drain_start(agent->drain, prefetch->in, error) &&
	       (session->prefetcher =
			g_thread_try_new("perfk-open", prefetch_run, prefetch, error)) &&
	       (session->worker = g_thread_try_new("perfk-work", work, session, error));
}

static bool start_experiments(struct session *session, GError **error)
{
	struct agent *agent = &session->agent;

	if (agent->flows)
		flows_start(agent->flows);
	session->running = true;
	for (size_t i = 0; i < agent->recorder_count; i++) {
		const struct recorder *recorder = &agent->recorders[i];

		if (recorder->experiment->start &&
		    !recorder->experiment->start(recorder->state, error))
			return false;
	}
	return true;
}

static bool cuts_exactly(const struct agent *agent)
{
	for (size_t i = 0; i < agent->recorder_count; i++)
		if (!agent->recorders[i].experiment->cuts_exactly)
			return false;
	return agent->kernel;
}

/* Sums cannot be cut at a time, so sessions that keep any take turns, and leave a gap. */
static bool take_over(struct session *session, GError **error)
{
	struct agent *agent = &session->agent;
	struct boundary *begin = agent->options->begin;
	const bool overlaps = cuts_exactly(agent);

	if (overlaps && !start_experiments(session, error))
		return false;

	const uint64_t asked_at = record_clock();

	agent->now = agent->time_zero = boundary_take_over(begin, overlaps);
	tracker_set_time_zero(agent->tracker, agent->time_zero);
	if (!overlaps && !start_experiments(session, error))
		return false;

	const uint64_t gap = boundary_gap(begin, overlaps ? asked_at : record_clock());

	describe_clock(agent);
	agent_set_loss(
		agent, NULL, "rotation_gap", UNIT_SECONDS, (double)gap / NS_PER_SECOND,
		"at most went unrecorded while one file of the series took over from another");
	return true;
}

static bool start(struct session *session, const char *path, GError **error)
{
	struct agent *agent = &session->agent;

	describe_start(agent);
	if (!credentials_enter(credentials_of_invoker(), error))
		return false;
	agent->writer = writer_create(path, agent->catalog, error);
	credentials_leave();
	if (!agent->writer || !writer_commit(agent->writer, error) ||
	    !start_tracking(session, error))
		return false;
	return (agent->options->series ? take_over : start_experiments)(session, error) &&
	       start_threads(session, error);
}

bool session_start(struct session *session, const char *path, GError **error)
{
	if (start(session, path, error))
		return true;
	if (session->agent.writer && credentials_enter(credentials_of_invoker(), NULL)) {
		writer_remove_file(session->agent.writer);
		credentials_leave();
	}
	return limits_explain(error);
}

int session_stopped_fd(const struct session *session)
{
	return session->agent.stopped_fd;
}

struct session_status session_status(struct session *session)
{
	struct agent *agent = &session->agent;
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&agent->lock);
	struct session_status status = agent->status;

	status.seconds = (double)(record_clock() - agent->time_zero) / NS_PER_SECOND;
	return status;
}

GStrv session_take_notices(struct session *session)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&session->agent.lock);

	g_ptr_array_add(session->agent.notices, NULL);
	return (GStrv)g_ptr_array_steal(session->agent.notices, NULL);
}

bool session_finish(struct session *session, const char *outcome, GError **error)
{
	struct agent *agent = &session->agent;

	stop(session);
	agent->detached = true;
	agent->now = MIN(record_clock(), boundary_time(agent->options->end));
	for (size_t i = 0; i < agent->recorder_count; i++)
		if (agent->recorders[i].experiment->finish)
			agent->recorders[i].experiment->finish(agent->recorders[i].state);
	/* Commits before the slow part, in case the user or the batch system cannot wait. */
	agent_tick(agent);
	if (agent->failure) {
		g_propagate_error(error, g_error_copy(agent->failure));
		return false;
	}
	codes_finish(agent->codes,
		     agent->options->no_source ? NULL : writer_profile(agent->writer));
	owner_name_users(agent->catalog, agent->host);
	describe_launcher(agent);
	describe_end(agent, outcome);
	if (!credentials_enter(credentials_of_invoker(), error))
		return false;

	const bool finished = writer_finish(agent->writer, error);

	credentials_leave();
	return finished;
}

/* The omp experiment: regions, barriers and locks, from probes on the OpenMP runtime. */
#include "store/layout.h"
#include "userspace/capture/clock.h"
#include "userspace/experiments/omp/attach.h"
#include "userspace/experiments/omp/calls.h"
#include "userspace/experiments/omp/paths.h"
#include "userspace/experiments/omp/teams.h"
#include "userspace/experiments/table.h"

#include "omp.skel.h"

static const char *const group_names[OMP_GROUPS] = {
	[GROUP_REGIONS] = "regions",
	[GROUP_BARRIERS] = "barriers",
	[GROUP_CRITICAL] = "critical sections",
	[GROUP_LOCKS] = "locks",
	[GROUP_TASKS] = "tasks",
	[GROUP_MUTEXES] = "mutexes",
};

static const struct {
	const char *name, *text;
} gaps[OMP_GAPS] = {
	[OMP_GAP_UNTIMED] = { "untimed_calls", "of the waits and tasks were not seen to end, so "
					       "some waiting is missing" },
	[OMP_GAP_UNKNOWN_TEAM] = { "unknown_teams", ("of the regions' executions have no closing "
						     "barrier: a thread's return was not seen, or "
						     "nested teams could not be told apart") },
	[OMP_GAP_LATE_PROCESS] = { "late_probes", ("of the OpenMP runtimes were probed only once "
						   "loaded, and may lack their first regions; put "
						   "their directory on LD_LIBRARY_PATH") },
	[OMP_GAP_UNPROBED] = { "unprobed_functions", "of the functions could not be probed" },
};

static void omp_destroy(void *state)
{
	struct omp *omp = state;

	calls_end_all(omp, omp->stopped_at);
	omp_attach_deinit(omp);
	omp_bpf__destroy(omp->bpf);
	shedding_deinit(&omp->shedding);
	summing_destroy(omp->events);
	paths_destroy(omp->paths);
	g_hash_table_unref(omp->threads);
	g_hash_table_unref(omp->teams);
	g_free(omp->first_refusal);
	g_free(omp);
}

static void define_stream(struct omp *omp)
{
	struct recorder *recorder = omp->recorder;
	const uint32_t keys = 1 << OMP_FUNCTION | 1 << OMP_LOCK | 1 << OMP_INSTANCE |
			      1 << OMP_TEAM_SIZE | 1 << OMP_BARRIER;
	struct catalog *catalog = recorder_catalog(recorder);
	const struct stream_layout stream = { OMP_STREAM, "omp",
					      omp->trace ? STREAM_TRACE : STREAM_SUMS, omp_layout,
					      OMP_FIELDS };

	/* The first metric is the one that views show. */
	layout_metric(catalog, omp_layout[OMP_LOCK_WAIT].metric->parent);
	for (int i = 0; i < OMP_FIELDS; i++)
		omp->metrics[i] = layout_metric(catalog, omp_layout[i].metric);
	for (int i = 0; i < OMP_CONSTRUCTS; i++)
		omp->names[i] = catalog_intern_string(catalog, omp_constructs[i].name);
	omp->events = summing_create(recorder, layout_stream(catalog, &stream), ~keys);
}

static bool prepare(struct omp *omp, GError **error)
{
	omp->bpf = omp_bpf__open();
	if (!omp->bpf)
		return fail_errno(error, "cannot open the omp experiment's BPF programs");
	define_stream(omp);
	shedding_init(&omp->shedding, omp->recorder, "omp",
		      &omp->bpf->rodata_budget->budget_settings);
	links_prepare_program(omp->bpf->progs.probe_omp);
	if (!recorder_load(omp->recorder, omp->bpf->skeleton, error))
		return false;
	omp->paths = paths_create(omp->recorder);
	return omp_attach_init(omp, error);
}

static void *omp_create(struct recorder *recorder, const char *argument, GError **error)
{
	if (argument) {
		fail_usage(error, "the omp experiment takes no argument, such as '%s'", argument);
		return NULL;
	}

	struct omp *omp = g_new0(struct omp, 1);

	omp->recorder = recorder;
	omp->trace = recorder_options(recorder)->trace;
	calls_init(omp);
	teams_init(omp);
	if (!prepare(omp, error))
		g_clear_pointer(&omp, omp_destroy);
	return omp;
}

static bool omp_start(void *state, GError **error)
{
	struct omp *omp = state;

	if (omp_bpf__attach(omp->bpf))
		return fail_errno(error, "cannot attach to the tracepoints of system calls");
	gates_start(omp->gates);

	g_autoptr(GArray) pids = target_processes(recorder_target(omp->recorder));

	for (guint i = 0; i < pids->len; i++)
		omp_attach_process(omp, g_array_index(pids, pid_t, i), false);
	return true;
}

static void shed(struct omp *omp, struct over_budget_record record)
{
	if (shedding_apply(&omp->shedding, omp->probes, &record, group_names[record.function]))
		calls_abandon(omp, record.function, record.header.time);
}

static void omp_handle(void *state, const struct record_header *record, size_t size)
{
	const struct omp *omp = state;

	if (gates_is_request(record)) {
		gates_answer(omp->gates, record);
		return;
	}
	if (record->type != RECORD_OVER_BUDGET) {
		calls_take(state, (const struct omp_record *)record);
		return;
	}

	const struct over_budget_record *over = (const struct over_budget_record *)record;

	shed(state, *over);
	/* The tasks that run in a barrier would now pass for waiting. */
	if (over->function == GROUP_TASKS)
		shed(state, (struct over_budget_record){ *record, GROUP_BARRIERS });
}

static void omp_notice_task(void *state, const struct record_header *record)
{
	struct omp *omp = state;
	const pid_t pid = (pid_t)record->pid;
	const bool exec = record->type == RECORD_NAME && ((const struct name_record *)record)->exec;

	if (record->type == RECORD_MAP)
		omp_attach_mapping(omp, (const struct map_record *)record);
	else if (record->type == RECORD_FORK && record->pid == record->tid)
		omp_attach_process(omp, pid, true);
	gates_notice_task(omp->gates, record);
	if (record->type != RECORD_EXIT && !exec)
		return;
	calls_end_thread(omp, (pid_t)record->tid, record->time);

	const struct tracked_process *process = recorder_process(omp->recorder, pid);

	if (exec || !process || process->ended_at) {
		omp_detach_process(omp, pid);
		teams_forget_process(omp, pid);
	}
}

static void mark_incomplete(struct omp *omp, metric_id id, const char *why)
{
	struct catalog *catalog = recorder_catalog(omp->recorder);

	for (; id != NO_ID; id = catalog_metric(catalog, id)->parent)
		catalog_mark_metric(catalog, id, METRIC_INCOMPLETE, why);
}

static void publish_gaps(struct omp *omp)
{
	static const uint32_t needed_groups[OMP_FIELDS] = {
		[OMP_IN_REGION] = 1 << GROUP_REGIONS,
		[OMP_IMPLICIT_WAIT] = 1 << GROUP_REGIONS | 1 << GROUP_BARRIERS,
		[OMP_EXPLICIT_WAIT] = 1 << GROUP_BARRIERS,
		[OMP_CRITICAL_WAIT] = 1 << GROUP_CRITICAL,
		[OMP_LOCK_WAIT] = 1 << GROUP_LOCKS,
	};
	struct recorder *recorder = omp->recorder;
	const uint64_t lost = recorder_counter(recorder, COUNTER_LOST_RECORDS) +
			      recorder_counter(recorder, COUNTER_OMP_NO_THREAD_STATE);
	uint32_t shed_groups = 0;

	for (int gap = 0; gap < OMP_GAPS; gap++) {
		g_autofree char *text =
			g_strjoin("; first, ", gaps[gap].text,
				  gap == OMP_GAP_UNPROBED ? omp->first_refusal : NULL, NULL);

		recorder_set_loss(recorder, gaps[gap].name, UNIT_COUNT, (double)omp->gaps[gap],
				  text);
	}
	recorder_set_loss(recorder, "lost_calls", UNIT_COUNT, (double)lost,
			  "of the entries and exits found the ring full; a lower --budget helps");
	recorder_set_loss(recorder, "slow_probes", UNIT_COUNT,
			  (double)(recorder_counter(recorder, COUNTER_OMP_HOLD_TIMEOUTS) +
				   gates_missed(omp->gates)),
			  "of the processes, regions and tasks ran before their probes were on, "
			  "and may lack their first executions");
	for (int group = 0; group < OMP_GROUPS; group++)
		shed_groups |= (uint32_t)probes_is_shed(omp->probes, group) << group;
	for (int i = 0; i < OMP_FIELDS; i++)
		if (lost || needed_groups[i] & shed_groups)
			mark_incomplete(
				omp, omp->metrics[i],
				lost ? "the file lacks the calls that were lost"
				     : "the file lacks what came after its probes were shed");
}

static void omp_tick(void *state)
{
	struct omp *omp = state;

	summing_flush(omp->events);
	paths_tick(omp->paths);
	publish_gaps(omp);
}

static void omp_stop(void *state)
{
	struct omp *omp = state;

	omp->bpf->bss->stopped = true;
	omp->stopped_at = record_clock();
	gates_stop(omp->gates);
	omp_bpf__detach(omp->bpf);
	probes_close(omp->probes);
}

static void omp_finish(void *state)
{
	struct omp *omp = state;

	calls_end_all(omp, omp->stopped_at);
	if (!omp->found_runtime)
		recorder_notice(
			omp->recorder,
			"no recorded process loaded an OpenMP runtime; only mutexes were watched");
}

const struct experiment omp_experiment = {
	.name = "omp",
	.summary = "OpenMP regions, barriers and locks, and contended mutexes; brings cpu along",
	.needs_bpf = true,
	.has_probes = true,
	.needs_samples = true,
	.create = omp_create,
	.start = omp_start,
	.handle = omp_handle,
	.notice_task = omp_notice_task,
	.tick = omp_tick,
	.stop = omp_stop,
	.finish = omp_finish,
	.destroy = omp_destroy,
};

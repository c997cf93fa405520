#include "analyze/causes/state.h"
#include "analyze/format.h"

static const struct {
	const char *name, *description;
	bool is_part; /* of the first */
} metrics[CAUSE_METRICS] = {
	[METRIC_DELAY_COST] = { "delay_cost", "waiting, charged to the code that caused it" },
	[METRIC_SHORT_TERM] = { "delay_short_term", "waiting for the delayed thread itself", true },
	[METRIC_LONG_TERM] = { "delay_long_term", "waiting for threads that the delay made late",
			       true },
	[METRIC_UNEXPLAINED] = { "delay_unexplained",
				 "waiting with no known cause, at the call that waited", true },
	[METRIC_CRITICAL_PATH] = { "critical_path", "time on the critical path" },
	[METRIC_PATH_IMBALANCE] = { "critical_imbalance",
				    "time on the critical path beyond the mean of all threads" },
};

bool causes_define(const char *metric)
{
	for (size_t i = 0; i < CAUSE_METRICS; i++)
		if (g_ascii_strcasecmp(metric, metrics[i].name) == 0)
			return true;
	return false;
}

bool causes_require(const struct model *model, GError **error)
{
	return causes_have_trace(model->causes) ||
	       fail(error,
		    "%s holds no trace of MPI or OpenMP: record one with `perfk record -e cpu,mpi "
		    "--trace -- COMMAND`, or with -e cpu,omp for threads",
		    model->path);
}

bool causes_have_trace(const struct causes *causes)
{
	return causes && (causes->streams.mpi != NO_ID || causes->streams.omp != NO_ID);
}

static thread_id *find_main_threads(const struct catalog *catalog)
{
	thread_id *main_threads = g_new(thread_id, catalog_count(catalog, TABLE_PROCESSES));

	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++)
		main_threads[id] = NO_ID;
	for (thread_id id = 0; id < catalog_count(catalog, TABLE_THREADS); id++) {
		const struct thread *thread = catalog_thread(catalog, id);

		if (main_threads[thread->process] == NO_ID ||
		    thread->tid == catalog_process(catalog, thread->process)->pid)
			main_threads[thread->process] = id;
	}
	return main_threads;
}

static void define_metrics(struct causes *causes, struct catalog *catalog)
{
	for (size_t i = 0; i < CAUSE_METRICS; i++) {
		const struct metric metric = {
			.name = catalog_intern_string(catalog, metrics[i].name),
			.description = catalog_intern_string(catalog, metrics[i].description),
			.unit = UNIT_SECONDS,
			.parent = metrics[i].is_part ? causes->metrics[METRIC_DELAY_COST] : NO_ID,
		};

		causes->metrics[i] = catalog_intern_metric(catalog, &metric);
	}
}

struct causes *causes_create(struct model *model)
{
	struct causes *causes = g_new0(struct causes, 1);

	causes->course = (struct course){ model, .path_thread = NO_ID, .path_to = INT64_MIN };
	causes->streams = find_replayed(model->catalog);
	causes->segments = spool_create(sizeof(struct path_segment));
	causes->found = spool_create(sizeof(struct delay));
	if (!causes_have_trace(causes))
		return causes;
	paths_init(&causes->course.paths, model->catalog);
	define_metrics(causes, model->catalog);
	causes->thread_count = catalog_count(model->catalog, TABLE_THREADS);
	causes->lanes = g_new0(struct lane *, causes->thread_count);
	causes->main_threads = find_main_threads(model->catalog);
	causes->stalls = stalls_create();
	causes->delays = delays_create(&causes->course, causes->metrics[METRIC_UNEXPLAINED]);
	return causes;
}

void causes_destroy(struct causes *causes)
{
	if (!causes)
		return;
	for (thread_id id = 0; id < causes->thread_count; id++)
		lane_destroy(causes->lanes[id]);
	g_free((void *)causes->lanes);
	g_free(causes->main_threads);
	stalls_destroy(causes->stalls);
	delays_destroy(causes->delays);
	spool_destroy(causes->sorted);
	spool_destroy(causes->segments);
	spool_destroy(causes->found);
	paths_deinit(&causes->course.paths);
	g_free(causes);
}

struct lane *causes_lane(struct causes *causes, thread_id thread)
{
	if (!causes->lanes[thread]) {
		causes->lanes[thread] = lane_create(&causes->course, thread);
		causes->lane_count++;
	}
	return causes->lanes[thread];
}

void causes_add_waiting(struct causes *causes, const struct waiting *waiting)
{
	const struct role *waiter = &waiting->waiter, *cause = &waiting->cause;

	/* What nobody's lateness caused, such as a collective's completion, counts as work. */
	if (!causes->stalls || waiting->end <= waiting->start || cause->thread == NO_ID)
		return;
	if (cause->thread == waiter->thread) {
		delays_give_up(causes->delays, waiter->thread, waiter->node,
			       (double)model_time_within(causes->course.model, waiter->thread,
							 waiting->start, waiting->end));
		return;
	}
	causes_lane(causes, waiter->thread);
	causes_lane(causes, cause->thread);
	stalls_add(causes->stalls,
		   &(struct stall){ waiting->start, waiting->end, waiter->thread, cause->thread,
				    waiter->node, cause->node,
				    waiting->point_to_point ? STALL_PAIR : STALL_GROUP });
}

/* A rank takes part even if it never waits, but not a script that only started it. */
static void add_ranks(struct causes *causes)
{
	const struct model *model = causes->course.model;
	const metric_id calls = catalog_find_metric(model->catalog, "mpi_calls");
	size_t count = 0;
	const struct cell *cells =
		calls == NO_ID ? NULL : profile_cells(model->profile, calls, &count);

	for (size_t i = 0; i < count; i++)
		causes_lane(causes, cells[i].thread);
}

static void mark_estimates(struct causes *causes, double pooled, double cost)
{
	struct catalog *catalog = causes->course.model->catalog;
	g_autofree char *share = format_share(pooled, cost);
	g_autofree char *caveat = g_strdup_printf(
		"for %s of the cost, waits were too short to sample, so the samples of like "
		"intervals were pooled to name the function",
		share);

	for (size_t i = METRIC_DELAY_COST; i <= METRIC_LONG_TERM; i++) {
		const string_id text = catalog_intern_string(catalog, caveat);
		struct metric *metric = catalog_edit_metric(catalog, causes->metrics[i]);

		metric->flags |= METRIC_ESTIMATED;
		metric->caveat = text;
	}
}

/* Tells each lane where its delays are. */
static void index_delay(struct causes *causes, const struct delay *delay, size_t number)
{
	struct lane *lane = causes->lanes[delay->thread];

	if (lane->delay_count++ == 0)
		lane->first_delay = number;
}

static void charge_delays(struct causes *causes)
{
	struct profile *profile = causes->course.model->profile;
	const metric_id *ids = causes->metrics;
	size_t count = 0;
	const struct cell *cells = profile_cells(profile, ids[METRIC_UNEXPLAINED], &count);
	g_autofree struct cell *unexplained = g_memdup2(cells, count * sizeof(*cells));
	double pooled = 0, cost = 0;
	struct spool_cursor cursor;
	size_t number = 0;

	for (size_t i = 0; i < count; i++)
		profile_add(profile, ids[METRIC_DELAY_COST], unexplained[i].node,
			    unexplained[i].thread, unexplained[i].value);
	spool_cursor_init(&cursor, causes->found, false);
	for (const struct delay *delay; (delay = spool_next(&cursor));) {
		const double values[] = { [METRIC_DELAY_COST] =
						  delay->short_term + delay->long_term,
					  [METRIC_SHORT_TERM] = delay->short_term,
					  [METRIC_LONG_TERM] = delay->long_term };

		for (size_t m = 0; m < G_N_ELEMENTS(values); m++)
			if (values[m] > 0)
				profile_add(profile, ids[m], delay->node, delay->thread, values[m]);
		index_delay(causes, delay, number++);
		pooled += delay->pooled;
		cost += values[METRIC_DELAY_COST];
	}
	if (pooled > cost / 1000)
		mark_estimates(causes, pooled, cost);
}

bool causes_finish(struct causes *causes, GError **error)
{
	if (!causes->stalls)
		return true;
	paths_update(&causes->course.paths);
	add_ranks(causes);
	if (!add_idle_threads(causes, error))
		return false;
	causes->sorted = stalls_sort(causes->stalls, causes->thread_count, error);
	g_clear_pointer(&causes->stalls, stalls_destroy);
	if (!causes->sorted)
		return false;
	trace_critical_path(causes);
	if (!replay_trace(causes, error) || !delays_finish(causes->delays, causes->found, error))
		return false;
	g_clear_pointer(&causes->sorted, spool_destroy);
	g_clear_pointer(&causes->delays, delays_destroy);
	charge_delays(causes);
	charge_critical_path(causes);
	return spool_check(causes->found, error);
}

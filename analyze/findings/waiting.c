/* Findings from the scheduler: the threads that do the work are often off the CPU. */
#include "analyze/activity.h"
#include "analyze/balance/paths.h"
#include "analyze/calling_site.h"
#include "analyze/findings/findings.h"
#include "analyze/format.h"
#include "analyze/patterns/wording.h"
#include "analyze/tally.h"
#include "base/clock.h"
#include "base/compare.h"
#include "store/job_facts.h"

/* Of the run. */
#define MUCH_WAITING 0.3

static const struct cause {
	const char *metric; /* also the finding's kind */
	const char *verb, *advice;
	bool is_blocked; /* and so has a place in the code */
} causes[] = {
	{ "wait_runnable", "are ready to run but have no CPU",
	  "give the job as many CPUs as it has busy threads: check its binding, its cgroup's "
	  "quota, and what else runs on the node" },
	{ "wait_io", "wait for I/O",
	  "read, write and sync less often and in larger pieces; -e io names the files", true },
	{ "wait_lock", "wait for locks or each other",
	  "hold locks for less time, or give each thread data of its own", true },
	{ "wait_fault", "wait in page faults",
	  "use less memory, or read mapped files ahead of their use", true },
	{ "wait_sleep", "sleep", "wait for the event itself, not for a fixed time", true },
};

/* A thread's start or end, or the middle of its life. */
struct moment {
	int64_t time;
	double change; /* of the number of busy CPUs */
	double *weight;
};

static int earlier_first(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return COMPARE(a->time, b->time);
}

/*
 * For each selected thread, its part of the work while it lived. So launchers and helpers that wait
 * for ever count for nothing, threads side by side share a run, and threads in turn add up.
 */
static double *weigh_threads(const struct selection *selection)
{
	const double usually_busy = sum_named(selection, "running") / length_of_run(selection);
	const struct time_range range = selection->model->range;
	g_autoptr(GArray) moments = g_array_new(FALSE, FALSE, sizeof(struct moment));
	double *weights = g_new0(double, selection->thread_count);
	struct selection one = *selection;
	double busy = 0;

	one.thread_count = 1;
	for (uint32_t t = 0; t < selection->thread_count; t++) {
		const struct thread *thread = catalog_thread(one.catalog, selection->threads[t]);
		const int64_t from = MAX(thread->start, range.from),
			      to = MIN(thread->end, range.to);
		const int64_t life = model_time_within(one.model, selection->threads[t], from, to);

		if (life <= 0)
			continue;
		one.threads = &selection->threads[t];
		weights[t] = sum_named(&one, "running") * NS_PER_SECOND / (double)life;

		const struct moment own[] = { { from, weights[t] },
					      { from + (to - from) / 2, 0, &weights[t] },
					      { to, -weights[t] } };

		g_array_append_vals(moments, own, G_N_ELEMENTS(own));
	}
	g_array_sort(moments, earlier_first);
	for (guint i = 0; i < moments->len; i++) {
		const struct moment *moment = &g_array_index(moments, struct moment, i);

		busy += moment->change;
		if (moment->weight)
			*moment->weight /= MAX(busy, usually_busy);
	}
	return weights;
}

/* Adds the waits to their sites, and gives their weighted mean over the threads. */
static double tally_waits(const struct selection *selection, const struct cause *cause,
			  const struct path *paths, const double *weights, struct tally *sites)
{
	const metric_id metric = catalog_find_metric(selection->catalog, cause->metric);
	double mean = 0;

	for (uint32_t t = 0; metric != NO_ID && t < selection->thread_count; t++) {
		size_t count = 0;
		const struct cell *cells =
			selection_cells(selection, metric, selection->threads[t], &count);

		for (size_t i = 0; i < count; i++) {
			/* Other findings tell why a rank or a team waits. */
			if (cause->is_blocked && paths[cells[i].node].kind != PATH_USEFUL)
				continue;

			const struct site *site = calling_site(selection->catalog, cells[i].node);

			tally_entry(sites, (struct tally_key){ *site })->self[0] +=
				weights[t] * cells[i].value;
			mean += weights[t] * cells[i].value;
		}
	}
	return mean;
}

static void weigh_cause(const struct selection *selection, const struct cause *cause,
			const struct path *paths, const double *weights, GArray *findings)
{
	g_autoptr(Tally) sites = tally_create(selection);
	const double mean = tally_waits(selection, cause, paths, weights, sites);
	const double seconds = MIN(mean, length_of_run(selection));

	if (seconds <= MUCH_WAITING * length_of_run(selection))
		return;

	const struct tally_entry *top = tally_sorted(sites)->pdata[0];
	g_autofree char *share = format_share(seconds, length_of_run(selection));
	g_autofree char *part = format_share(top->self[0], mean);
	g_autofree char *line = describe_line(selection->catalog, &top->key.site);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "for %s of the run, the working threads %s", share, cause->verb);
	if (cause->is_blocked)
		g_string_append_printf(text, ": %s of that in %s", part,
				       function_name(selection->catalog, top->key.site.function));
	if (cause->is_blocked && line)
		g_string_append_printf(text, " (%s)", line);

	const struct finding finding = {
		.kind = cause->metric,
		.gain = seconds,
		.function = cause->is_blocked ? top->key.site.function : NO_ID,
		.text = g_string_free(text, FALSE),
		.advice = g_strdup(cause->advice),
		.options = cause->is_blocked ? g_strconcat("-v waits -m ", cause->metric, NULL)
					     : g_strdup("-v threads"),
	};

	g_array_append_val(findings, finding);
}

bool find_waiting_findings(const struct selection *selection, GArray *findings, GError **error)
{
	const metric_id running = catalog_find_metric(selection->catalog, "running");
	struct selection of_running = *selection;

	/* `running` has no call paths for --function, and a node is not a job that could end. */
	if (running == NO_ID || selection->focus || selection_sum(selection, running) <= 0 ||
	    g_strcmp0(model_fact(selection->model, "command"), ATTACHED_TO_NODE) == 0)
		return true;
	of_running.metrics = &running;
	of_running.metric_count = 1;

	g_autofree struct path *paths = classify_paths(selection->catalog);
	g_autofree double *weights = weigh_threads(selection);

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
		weigh_cause(&of_running, &causes[i], paths, weights, findings);
	return true;
}

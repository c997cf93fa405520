/* Findings from the scheduler: the threads that do the work are often off the CPU. */
#include "analyze/activity.h"
#include "analyze/balance/paths.h"
#include "analyze/calling_site.h"
#include "analyze/findings/findings.h"
#include "analyze/format.h"
#include "analyze/patterns/wording.h"
#include "analyze/tally.h"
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

/*
 * Adds the waits to their sites, as a mean over threads. Each thread weighs as much as it ran, so
 * launchers and helpers that wait for ever count for nothing.
 */
static double tally_waits(const struct selection *selection, const struct cause *cause,
			  const struct path *paths, struct tally *sites)
{
	const metric_id metric = catalog_find_metric(selection->catalog, cause->metric);
	const double all_running = sum_named(selection, "running");
	struct selection one = *selection;
	double mean = 0;

	one.thread_count = 1;
	for (uint32_t t = 0; metric != NO_ID && t < selection->thread_count; t++) {
		one.threads = &selection->threads[t];

		const double weight = sum_named(&one, "running") / all_running;
		size_t count = 0;
		const struct cell *cells = selection_cells(selection, metric, *one.threads, &count);

		for (size_t i = 0; i < count; i++) {
			/* Other findings tell why a rank or a team waits. */
			if (cause->is_blocked && paths[cells[i].node].kind != PATH_USEFUL)
				continue;

			const struct site *site = calling_site(selection->catalog, cells[i].node);

			tally_entry(sites, (struct tally_key){ *site })->self[0] +=
				weight * cells[i].value;
			mean += weight * cells[i].value;
		}
	}
	return mean;
}

static void weigh_cause(const struct selection *selection, const struct cause *cause,
			const struct path *paths, GArray *findings)
{
	g_autoptr(Tally) sites = tally_create(selection);
	const double seconds = tally_waits(selection, cause, paths, sites);

	if (seconds <= MUCH_WAITING * length_of_run(selection))
		return;

	const struct tally_entry *top = tally_sorted(sites)->pdata[0];
	g_autofree char *share = format_share(seconds, length_of_run(selection));
	g_autofree char *part = format_share(top->self[0], seconds);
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

	for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
		weigh_cause(&of_running, &causes[i], paths, findings);
	return true;
}

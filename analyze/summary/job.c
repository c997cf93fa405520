#include "analyze/activity.h"
#include "analyze/format.h"
#include "analyze/import/import.h"
#include "analyze/summary/sections.h"
#include "analyze/views/pairs.h"
#include "store/job_facts.h"

#define FEW_CPUS 0.5 /* busy, for each rank */
/* A launcher alone sleeps through much of a shorter run. */
#define SHORTEST_IDLE_RUN 2.0

static char *describe_locations(const struct selection *selection)
{
	static const char *const nouns[][2] = {
		{ "rank", "ranks" },
		{ "process", "processes" },
		{ "thread", "threads" },
	};
	const size_t hosts = count_locations(selection, "host");
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(nouns); i++) {
		const size_t count = count_locations(selection, nouns[i][0]);

		if (count)
			g_string_append_printf(text, "%s%zu %s", text->len ? ", " : "", count,
					       nouns[i][count != 1]);
	}
	if (hosts > 1) {
		g_string_append_printf(text, " on %zu hosts", hosts);
	} else if (hosts == 1) {
		const struct catalog *catalog = selection->catalog;
		const struct thread *thread = catalog_thread(catalog, selection->threads[0]);
		const host_id host = catalog_process(catalog, thread->process)->host;
		const char *name = catalog_string(catalog, catalog_host(catalog, host)->name);

		if (!g_str_equal(name, UNKNOWN_HOST))
			g_string_append_printf(text, " on %s", name);
	}
	return g_string_free(text, FALSE);
}

/* Hosts that ended alike. */
struct ending {
	const char *outcome;
	host_id first;
	uint32_t hosts;
};

static int rarer_first(const void *left, const void *right)
{
	const struct ending *a = left, *b = right;

	return (a->hosts > b->hosts) - (a->hosts < b->hosts);
}

/* The exceptions come first, since a long line is cut. */
static char *describe_outcomes(const struct catalog *catalog)
{
	g_autoptr(GArray) array = g_array_new(FALSE, FALSE, sizeof(struct ending));
	GString *text = g_string_new(NULL);

	for (host_id host = 0; host < catalog_count(catalog, TABLE_HOSTS); host++) {
		const char *outcome = catalog_find_fact(catalog, host, "outcome");
		struct ending *endings = (struct ending *)array->data;
		size_t i = 0;

		while (i < array->len && g_strcmp0(endings[i].outcome, outcome) != 0)
			i++;
		if (i < array->len)
			endings[i].hosts++;
		else
			g_array_append_vals(array, (&(struct ending){ outcome, host, 1 }), 1);
	}
	g_array_sort(array, rarer_first);
	for (size_t i = 0; i < array->len; i++) {
		const struct ending *ending = &g_array_index(array, struct ending, i);

		if (array->len == 1) {
			g_string_append(text, ending->outcome ?: "");
			break;
		}
		g_string_append_printf(text, "%s%s on ", i ? "; " : "",
				       ending->outcome ?: "no end");
		if (ending->hosts > 1)
			g_string_append_printf(text, "%u hosts", ending->hosts);
		else
			g_string_append(text,
					catalog_string(catalog,
						       catalog_host(catalog, ending->first)->name));
	}
	return g_string_free(text, FALSE);
}

bool is_idle_without_reason(const struct selection *selection)
{
	g_autofree char *filters = selection_describe(selection);
	const double duration = selected_duration(selection);
	const double cpu = sum_named(selection, "cpu");

	return !*filters && !selection->model->is_profile && duration >= SHORTEST_IDLE_RUN &&
	       catalog_find_metric(selection->catalog, "wait") == NO_ID &&
	       g_strcmp0(model_fact(selection->model, "command"), ATTACHED_TO_NODE) != 0 &&
	       cpu > 0 &&
	       cpu < FEW_CPUS * duration * (double)MAX(count_locations(selection, "rank"), 1);
}

/* The elapsed time, and each kind of time that the threads spent. */
static void put_times(struct result *pairs, const struct selection *selection)
{
	const struct catalog *catalog = selection->catalog;
	const metric_id time = catalog_find_metric(catalog, "time");
	const metric_id samples = catalog_find_metric(catalog, "samples");
	const double duration = selected_duration(selection);
	g_autofree char *outcomes = describe_outcomes(catalog);

	if (!selection->model->is_profile)
		put_amount_pair(pairs, "elapsed", duration, UNIT_SECONDS, outcomes);
	else if (time != NO_ID && catalog_metric(catalog, time)->formula == EMPTY_STRING)
		put_amount_pair(pairs, "time", selection_sum(selection, time), UNIT_SECONDS,
				"summed over all threads");
	for (metric_id id = 0; time != NO_ID && id < catalog_count(catalog, TABLE_METRICS); id++) {
		if (catalog_metric(catalog, id)->parent != time)
			continue;

		const double sum = selection_sum(selection, id);
		g_autofree char *detail = NULL;

		if (samples != NO_ID && duration > 0 &&
		    g_str_equal(metric_name(catalog, id), "cpu")) {
			g_autofree char *count =
				format_amount(selection_sum(selection, samples), UNIT_COUNT);

			detail = is_idle_without_reason(selection)
					 ? g_strdup_printf("%s samples; only %.2f CPUs busy: -e "
							   "cpu,wait tells why",
							   count, sum / duration)
					 : g_strdup_printf("%.2f CPUs busy, %s samples",
							   sum / duration, count);
		} else if (selection->thread_count > 1 &&
			   g_str_equal(metric_name(catalog, id), "wait")) {
			detail = g_strdup("summed over all threads, idle ones too");
		}
		put_amount_pair(pairs, metric_name(catalog, id), sum, UNIT_SECONDS, detail);
	}
}

bool summarize_job(const struct selection *selection, struct report *report, GError **error)
{
	struct result *pairs = add_pairs_table(report, "Job");
	g_autofree char *locations = describe_locations(selection);
	g_autofree char *filters = selection_describe(selection);

	/* A long command is cut, not wrapped: the info view has all of it. */
	g_array_index(pairs->columns, struct column, pairs->columns->len - 1).kind = COLUMN_TEXT;
	put_text_pair(pairs, "command", model_fact(selection->model, "command"));
	put_text_pair(pairs, "source", model_fact(selection->model, IMPORTED_FROM_FACT));
	put_text_pair(pairs, "selected", filters);
	put_text_pair(pairs, "tasks", locations);
	put_times(pairs, selection);
	return true;
}

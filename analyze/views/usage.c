/* Who used the node: a row for each user and job, or for each group of --by. */
#include "analyze/summary/sections.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"
#include "base/compare.h"
#include "store/job_facts.h"

enum {
	SUMMARY_ROWS = 6
};

/* The name under which its processes have the most of the first metric. */
static const char *main_command(const struct selection *selection)
{
	const struct catalog *catalog = selection->catalog;
	g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	string_id best = EMPTY_STRING;
	double most = 0;

	for (uint32_t i = 0; i < selection->thread_count; i++) {
		const process_id process = catalog_thread(catalog, selection->threads[i])->process;
		const string_id name = catalog_process(catalog, process)->name;
		double *sum = g_hash_table_lookup(sums, GUINT_TO_POINTER(name));
		struct selection thread = *selection;

		if (!sum)
			g_hash_table_insert(sums, GUINT_TO_POINTER(name), sum = g_new0(double, 1));
		thread.threads += i;
		thread.thread_count = 1;
		*sum += selection_sum(&thread, selection->metrics[0]);
		if (*sum > most) {
			most = *sum;
			best = name;
		}
	}
	return catalog_string(catalog, best);
}

static size_t count_processes(const struct selection *selection)
{
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < selection->thread_count; i++)
		g_hash_table_add(processes, GUINT_TO_POINTER(catalog_thread(selection->catalog,
									    selection->threads[i])
								     ->process));
	return g_hash_table_size(processes);
}

struct user {
	const struct group *group;
	double amount;
};

static int heavier_first(const void *left, const void *right)
{
	const struct user *a = left, *b = right;

	return COMPARE(b->amount, a->amount);
}

static void add_usage(const struct selection *selection, struct report *report, uint32_t rows)
{
	g_autoptr(GPtrArray) groups =
		selection_split(selection, selection->by ?: grouping_by_user_and_job());
	g_autoptr(GArray) users = g_array_new(FALSE, FALSE, sizeof(struct user));
	struct result *result = add_metric_table(report, selection, "Usage", rows);

	for (guint i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];
		const struct user user = { group, selection_sum(&group->selection,
								selection->metrics[0]) };

		g_array_append_val(users, user);
	}
	g_array_sort(users, heavier_first);
	add_group_columns(result, selection, groups->len ? groups->pdata[0] : NULL, 0);
	add_metric_columns(result, selection, MEASURE_TOTAL);
	result_column(result, (struct column){ "processes", COLUMN_AMOUNT, UNIT_COUNT });
	result_column(result, (struct column){ "mostly", COLUMN_TEXT });
	for (guint i = 0; i < users->len; i++) {
		const struct group *group = g_array_index(users, struct user, i).group;
		g_autofree double *sums = selection_sums(&group->selection);

		if (values_are_zero(sums, selection->metric_count))
			continue;
		result_row(result);
		for (uint32_t label = 0; label < group->label_count; label++)
			result_value(result, group->labels[label].value);
		put_row_metrics(result, &group->selection, &(struct row_values){ sums, sums },
				MEASURE_TOTAL);
		result_number(result, (double)count_processes(&group->selection));
		result_text(result, main_command(&group->selection));
	}
}

bool view_usage(const struct selection *selection, struct report *report, GError **error)
{
	add_usage(selection, report, DEFAULT_ROWS);
	if (!selection->by)
		grouping_note_unknowns(grouping_find("user", NULL), selection, report);
	return true;
}

bool summarize_usage(const struct selection *selection, struct report *report, GError **error)
{
	if (g_strcmp0(model_fact(selection->model, "command"), ATTACHED_TO_NODE) == 0)
		add_usage(selection, report, SUMMARY_ROWS);
	return true;
}

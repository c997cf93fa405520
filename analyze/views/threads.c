/* A row for each thread, or for each group of --by, and then a strip of its activity. */
#include "analyze/activity.h"
#include "analyze/grouping.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"
#include "base/clock.h"

struct tables {
	struct result *times;
	struct result *activity; /* NULL without anything to draw */
	const struct strips *strips;
	bool has_waits, has_samples;
	bool shows_split; /* instead of the metrics */
};

/* A cause below this share of the threads' time is left out of a table that does not fit. */
#define NEGLIGIBLE_SHARE 0.001

/* For a wide table, where a thread's id has to do without its process's. */
static void add_brief_labels(struct result *result, const struct selection *selection,
			     const struct group *sample, unsigned flags)
{
	add_group_columns(result, selection, sample, flags);
	for (size_t i = 0; i < result->columns->len; i++) {
		struct column *column = &g_array_index(result->columns, struct column, i);

		if (!selection->by && g_str_equal(column->key, "process"))
			column->flags |= COLUMN_DATA_ONLY;
		/* The strips below repeat the names. */
		if (!flags && result->columns->len > 1 && column->kind == COLUMN_TEXT)
			column->flags |= COLUMN_SPARE;
	}
}

static void add_seconds_column(struct result *result, const char *key, bool in_text)
{
	result_column(result, (struct column){ key, COLUMN_AMOUNT, UNIT_SECONDS,
					       in_text ? 0 : COLUMN_DATA_ONLY });
}

static void add_time_columns(const struct tables *tables, const struct selection *selection)
{
	struct result *result = tables->times;

	result_column(result, (struct column){ "threads", COLUMN_AMOUNT, UNIT_COUNT,
					       selection->by ? 0 : COLUMN_DATA_ONLY });
	add_seconds_column(result, "start", !tables->shows_split && !selection->model->is_profile);
	result_column(result, (struct column){ "lifetime", COLUMN_AMOUNT, UNIT_SECONDS,
					       selection->model->is_profile ? COLUMN_DATA_ONLY
					       : tables->shows_split	    ? COLUMN_SPARE
									    : 0 });
	if (tables->has_waits) {
		add_seconds_column(result, "running", tables->shows_split);
		add_seconds_column(result, "cpu", false);
		add_seconds_column(result, "wait", false);
	}
	for (int i = 0; tables->has_waits && i < WAIT_CAUSES; i++) {
		const char *metric = wait_causes[i].metric;
		const double seconds = tables->shows_split ? sum_named(selection, metric) : 0;
		const double lives = sum_named(selection, "running") + sum_named(selection, "wait");
		const unsigned flags = COLUMN_TEXT_ONLY | (seconds > 0 ? 0 : COLUMN_DATA_ONLY) |
				       (seconds < NEGLIGIBLE_SHARE * lives ? COLUMN_SPARE : 0);

		add_seconds_column(result, metric, false);
		result_column(result, (struct column){ wait_causes[i].word, COLUMN_AMOUNT,
						       UNIT_SECONDS, flags });
	}

	const size_t first_metric = result->columns->len;

	add_metric_columns(result, selection, MEASURE_TOTAL);
	for (size_t i = first_metric; tables->shows_split && i < result->columns->len; i++)
		g_array_index(result->columns, struct column, i).flags |= COLUMN_DATA_ONLY;
}

/* From the first thread's start to the last one's end, within --time. */
static struct time_range life_of(const struct selection *selection)
{
	struct time_range life = { INT64_MAX, INT64_MIN };

	for (uint32_t i = 0; i < selection->thread_count; i++) {
		const struct thread *thread =
			catalog_thread(selection->catalog, selection->threads[i]);

		life.from = MIN(life.from, thread->start);
		life.to = MAX(life.to, thread->end);
	}
	life.from = MAX(life.from, selection->model->range.from);
	life.to = MIN(life.to, selection->model->range.to);
	return life;
}

static void begin_row(struct result *result, const struct group *group, double weight)
{
	result_row(result)->weight = weight;
	for (uint32_t i = 0; i < group->label_count; i++)
		result_value(result, group->labels[i].value);
}

static void put_split(const struct tables *tables, const struct selection *selection)
{
	struct result *result = tables->times;

	result_number(result, selection->focus ? NAN : sum_named(selection, "running"));
	result_number(result, tables->has_samples ? sum_named(selection, "cpu") : NAN);
	result_number(result, sum_named(selection, "wait"));
	for (int i = 0; i < WAIT_CAUSES; i++) {
		const double seconds = sum_named(selection, wait_causes[i].metric);

		result_number(result, seconds);
		result_number(result, seconds > 0 ? seconds : NAN);
	}
}

static void put_group(const struct tables *tables, const struct group *group, size_t index)
{
	const struct selection *selection = &group->selection;
	const struct time_range life = life_of(selection);
	const int64_t lived = selection_time_within(selection, life);
	g_autofree double *sums = selection_sums(selection);
	struct result *result = tables->times;

	if ((selection->query->time || selection->query->phase) && lived == 0 &&
	    values_are_zero(sums, selection->metric_count))
		return;

	const double weight = tables->shows_split ? sum_named(selection, "running") : sums[0];

	begin_row(result, group, weight);
	result_number(result, selection->thread_count);
	result_number(result,
		      selection->model->is_profile ? NAN : (double)life.from / NS_PER_SECOND);
	result_number(result, life.to < life.from || selection->model->is_profile
				      ? NAN
				      : (double)lived / NS_PER_SECOND);
	if (tables->has_waits)
		put_split(tables, selection);
	put_row_metrics(result, selection, &(struct row_values){ sums, sums }, MEASURE_TOTAL);
	if (tables->activity) {
		g_autofree char *strip = strips_draw(tables->strips, index);

		begin_row(tables->activity, group, weight);
		result_text(tables->activity, strip);
	}
}

static struct result *add_activity_table(struct report *report, const struct selection *selection,
					 const struct strips *strips, const struct group *sample)
{
	g_autofree char *legend = strips_legend(strips);
	g_autofree char *title = g_strconcat("Activity, ", legend, NULL);
	struct result *result = report_add(report, title);

	result->default_rows = DEFAULT_TREE_ROWS;
	add_brief_labels(result, selection, sample, COLUMN_TEXT_ONLY);
	/* As an amount, it is never cut. */
	result_column(result, (struct column){ "time", COLUMN_AMOUNT, .flags = COLUMN_TEXT_ONLY });
	return result;
}

bool view_threads(const struct selection *selection, struct report *report, GError **error)
{
	g_autoptr(GPtrArray) groups = selection_split(
		selection, selection->by ? selection->by : grouping_find("thread", NULL));
	const struct group *sample = groups->len ? groups->pdata[0] : NULL;
	g_autoptr(Strips) strips = strips_create(selection, groups, error);
	struct tables tables = {
		.strips = strips,
		.has_waits = catalog_find_metric(selection->catalog, "running") != NO_ID,
		.has_samples = catalog_find_metric(selection->catalog, "cpu") != NO_ID,
	};

	if (!strips)
		return false;
	tables.shows_split =
		tables.has_waits && !query_chooses_metrics(selection->query) && !selection->focus;
	if (tables.shows_split) {
		tables.times = add_titled_table(
			report, selection, "Threads: running and waiting, measured at each switch",
			DEFAULT_TREE_ROWS);
		add_brief_labels(tables.times, selection, sample, 0);
	} else {
		tables.times = add_metric_table(report, selection, "Threads", DEFAULT_TREE_ROWS);
		add_group_columns(tables.times, selection, sample, 0);
	}
	add_time_columns(&tables, selection);
	if (strips_have_data(strips))
		tables.activity = add_activity_table(report, selection, strips, sample);
	for (size_t i = 0; i < groups->len; i++)
		put_group(&tables, groups->pdata[i], i);
	return true;
}

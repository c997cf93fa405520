/* Data structures, their members, and the lines that touch them. */
#include "analyze/format.h"
#include "analyze/summary/sections.h"
#include "analyze/views/columns.h"
#include "analyze/views/data_tables.h"
#include "analyze/views/views.h"
#include "store/job_facts.h"

#define NOTABLE_UNKNOWN_SHARE 0.2

enum {
	STRUCTURE_ROWS = 12,
	SUMMARY_ROWS = 3,
	DETAILED_STRUCTURES = 3,
	DETAIL_ROWS = 4,
	ONLY_STRUCTURE_DETAIL_ROWS = 12,
};

/* Their values are given in put_structure(). */
static const struct column description_columns[] = {
	{ "size", COLUMN_AMOUNT, UNIT_BYTES },
	{ "lifetime", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_DATA_ONLY },
	{ "blocks", COLUMN_AMOUNT, UNIT_COUNT, COLUMN_DATA_ONLY },
	{ "type", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY },
	{ "function", COLUMN_SYMBOL, .flags = COLUMN_DATA_ONLY },
	{ "file", COLUMN_PATH, .flags = COLUMN_DATA_ONLY },
	{ "line", COLUMN_INTEGER, .flags = COLUMN_DATA_ONLY },
	{ "allocation", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY },
};

static void add_name_columns(struct result *result)
{
	result_column(result,
		      (struct column){ "variable", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY });
	result_column(result,
		      (struct column){ "variable", COLUMN_SYMBOL, .flags = COLUMN_TEXT_ONLY });
	result_column(result, (struct column){ "kind", COLUMN_TEXT, .flags = COLUMN_FAINT });
}

static void put_name(struct result *result, const struct catalog *catalog,
		     const struct structure *structure)
{
	g_autofree char *qualified = qualified_name(catalog, structure);

	result_text(result, structure->name);
	result_text(result, qualified);
	result_text(result, catalog_string(catalog, structure->key.kind));
}

static void put_structure(struct result *result, const struct data_view *view,
			  const struct data_row *row, const bool *processes)
{
	const struct catalog *catalog = view->index->catalog;
	const struct site *origin = row->structure->origin;
	const struct dimensions dimensions = dimensions_of(row->structure, processes);
	g_autofree char *allocation = describe_allocation(catalog, row->structure);

	result_row(result);
	put_name(result, catalog, row->structure);
	put_data_values(result, view, row);
	result_number(result, dimensions.size);
	result_number(result, dimensions.lifetime);
	result_number(result, dimensions.blocks);
	result_text(result, catalog_string(catalog, row->structure->type));
	result_text(result, origin ? function_name(catalog, origin->function) : NULL);
	result_text(result, catalog_string(catalog, row->structure->file));
	result_number(result, row->structure->line ? (double)row->structure->line : NAN);
	result_text(result, allocation);
}

static const char *exactness(const struct data_view *view)
{
	if (view->index->metrics->len == 0)
		return "";
	if (!data_is_sampled(view->index->catalog))
		return ", counted exactly";
	if (g_str_equal(view->order.name, "first_touches"))
		return ", estimated from sampled page faults";
	return data_time_slot(view->index) >= 0 ? ", a time-weighted estimate"
						: ", estimated from the PMU's samples";
}

/* Unless asked for more, text stops where the rows have nothing of what orders them. */
static uint32_t rows_worth_showing(const GPtrArray *rows, uint32_t most)
{
	uint32_t count = 1;

	while (count < MIN(rows->len, most) &&
	       ((const struct data_row *)rows->pdata[count])->weight > 0)
		count++;
	return count;
}

static struct result *add_ranked_table(struct report *report, const struct selection *selection,
				       const struct data_view *view, const char *subject,
				       const GPtrArray *rows)
{
	g_autofree char *sum = format_amount(whole_weight(rows), view->order.unit);
	g_autofree char *title =
		g_strdup_printf("%s by %s: %s%s", subject, view->order.name, sum, exactness(view));

	return add_titled_table(report, selection, title, rows_worth_showing(rows, STRUCTURE_ROWS));
}

static struct result *add_structures(struct report *report, const struct selection *selection,
				     const struct data_view *view, const GPtrArray *rows)
{
	struct result *result = add_ranked_table(report, selection, view, "Data structures", rows);
	g_autofree bool *processes = selected_processes(selection);

	add_name_columns(result);
	add_data_columns(result, view, rows, 0);
	ADD_COLUMNS(result, description_columns, 0);
	for (guint i = 0; i < rows->len; i++)
		put_structure(result, view, rows->pdata[i], processes);
	return result;
}

static void append_amount(GString *text, const char *before, double value, enum unit unit,
			  const char *after)
{
	g_autofree char *amount = isnan(value) ? NULL : format_amount(value, unit);

	if (amount)
		g_string_append_printf(text, ", %s%s%s", before, amount, after);
}

/* "grid: global double[512][512], 2.0 MiB, lives 1.2 s" */
static char *describe_structure(const struct selection *selection,
				const struct structure *structure)
{
	const struct catalog *catalog = selection->catalog;
	g_autofree bool *processes = selected_processes(selection);
	const struct dimensions dimensions = dimensions_of(structure, processes);
	g_autofree char *name = qualified_name(catalog, structure);
	const char *kind = catalog_string(catalog, structure->key.kind);
	g_autofree char *allocation = describe_allocation(catalog, structure);
	g_autofree char *definition = describe_definition(catalog, structure);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s: %s%s%s", name, kind, structure->type ? " " : "",
			catalog_string(catalog, structure->type));
	append_amount(text, "", dimensions.size, UNIT_BYTES, "");
	append_amount(text, "", dimensions.blocks > 1 ? dimensions.blocks : NAN, UNIT_COUNT,
		      " blocks");
	append_amount(text, "lives ", dimensions.lifetime, UNIT_SECONDS, "");
	if (allocation && !g_str_has_suffix(name, allocation))
		g_string_append_printf(text, ", from %s", allocation);
	if (definition)
		g_string_append_printf(text, ", defined at %s", definition);
	return g_string_free(text, FALSE);
}

static char *describe_part(const struct catalog *catalog, const struct data_row *row)
{
	if (row->site.function != NO_ID)
		return describe_site(catalog, &row->site);
	return row->member ? g_strconcat(".", catalog_string(catalog, row->member), NULL) : NULL;
}

static void put_parts(struct result *result, const struct data_view *view, const GPtrArray *parts,
		      const struct structure *structure, guint most)
{
	guint count = 0;

	for (guint i = 0; i < parts->len; i++) {
		const struct data_row *row = parts->pdata[i];
		g_autofree char *name = row->structure == structure
						? describe_part(view->index->catalog, row)
						: NULL;

		if (!name || row->weight == 0 || ++count > most)
			continue;
		result_row(result);
		result_text(result, name);
		put_data_values(result, view, row);
	}
}

static bool add_details(struct report *report, const struct selection *selection,
			const struct data_view *view, const GPtrArray *rows, GError **error)
{
	g_autoptr(GPtrArray) members = sum_data(view->index, selection, SPLIT_MEMBERS, error);
	g_autoptr(GPtrArray) lines =
		members ? sum_data(view->index, selection, SPLIT_LINES, error) : NULL;
	const guint most = rows->len == 1 ? ONLY_STRUCTURE_DETAIL_ROWS : DETAIL_ROWS;

	for (guint i = 0; lines && i < MIN(rows->len, DETAILED_STRUCTURES); i++) {
		const struct data_row *row = rows->pdata[i];

		if (row->weight == 0)
			break;

		g_autofree char *title = describe_structure(selection, row->structure);
		struct result *result = report_add(report, title);

		result_column(result, (struct column){ "member or line", COLUMN_SYMBOL,
						       .flags = COLUMN_TEXT_ONLY });
		add_data_columns(result, view, rows, COLUMN_TEXT_ONLY);
		put_parts(result, view, members, row->structure, most);
		put_parts(result, view, lines, row->structure, most);
	}
	return lines != NULL;
}

static void note_limits(struct report *report, const struct selection *selection,
			const struct data_view *view)
{
	if (view->index->metrics->len == 0)
		report_note(report,
			    "%s holds no data accesses: record with `-e mem` to sample them, or "
			    "with `-e mem=trace` to count them all",
			    selection->model->path);
	else if (selection->query->metrics && data_slot(view->index, selection->metrics[0]) < 0)
		report_note(report, "%s is not known by data structure, so %s orders the rows",
			    metric_name(selection->catalog, selection->metrics[0]),
			    view->order.name);
}

static void note_older_blocks(struct report *report, const struct selection *selection,
			      const GPtrArray *rows)
{
	const char *command = model_fact(selection->model, "command") ?: "";
	double unknown = 0;

	for (guint i = 0; i < rows->len; i++) {
		const struct data_row *row = rows->pdata[i];

		if (g_str_equal(catalog_string(selection->catalog, row->structure->key.kind),
				KIND_UNKNOWN))
			unknown += row->weight;
	}
	if (unknown > NOTABLE_UNKNOWN_SHARE * whole_weight(rows) &&
	    (g_str_has_prefix(command, ATTACHED_TO_PIDS) ||
	     g_str_has_prefix(command, ATTACHED_TO_CGROUP)))
		report_note(report, "[unknown] holds the blocks from before perfk attached: launch "
				    "the program under perfk to name them");
}

static bool show_structures(void *view, const struct selection *selection, struct report *report,
			    GError **error)
{
	g_autoptr(GPtrArray) rows =
		sum_data(((struct data_view *)view)->index, selection, SPLIT_STRUCTURES, error);

	if (!rows)
		return false;
	add_structures(report, selection, view, rows);
	note_limits(report, selection, view);
	note_older_blocks(report, selection, rows);
	return selection->query->by || add_details(report, selection, view, rows, error);
}

bool view_data(const struct selection *selection, struct report *report, GError **error)
{
	return run_data_view(show_structures, selection, report, error);
}

static bool show_members(void *shared, const struct selection *selection, struct report *report,
			 GError **error)
{
	const struct data_view *view = shared;
	g_autoptr(GPtrArray) rows = sum_data(view->index, selection, SPLIT_MEMBERS, error);

	if (!rows)
		return false;

	struct result *result = add_ranked_table(report, selection, view, "Members", rows);

	result->default_rows = rows_worth_showing(rows, DEFAULT_ROWS);
	add_name_columns(result);
	result_column(result, (struct column){ "member", COLUMN_TEXT });
	add_data_columns(result, view, rows, 0);
	for (guint i = 0; i < rows->len; i++) {
		const struct data_row *row = rows->pdata[i];

		result_row(result);
		put_name(result, selection->catalog, row->structure);
		result_text(result, catalog_string(selection->catalog, row->member));
		put_data_values(result, view, row);
	}
	note_limits(report, selection, view);
	return true;
}

bool view_members(const struct selection *selection, struct report *report, GError **error)
{
	return run_data_view(show_members, selection, report, error);
}

static bool show_top(void *view, const struct selection *selection, struct report *report,
		     GError **error)
{
	g_autoptr(GPtrArray) rows =
		sum_data(((struct data_view *)view)->index, selection, SPLIT_STRUCTURES, error);

	if (rows && whole_weight(rows) > 0) {
		struct result *result = add_structures(report, selection, view, rows);

		result->default_rows = rows_worth_showing(rows, SUMMARY_ROWS);
		result->yields_rows = true;
		note_older_blocks(report, selection, rows);
	}
	return rows != NULL;
}

bool summarize_data(const struct selection *selection, struct report *report, GError **error)
{
	struct query query = *selection->query;
	struct selection same_order = *selection;

	/* The summary's other tables are ordered by this metric, even without -m. */
	query.metrics = (char *)metric_name(selection->catalog, selection->metrics[0]);
	same_order.query = &query;
	return catalog_find_stream(selection->catalog, ACCESSES_STREAM) == NO_ID ||
	       run_data_view(show_top, &same_order, report, error);
}

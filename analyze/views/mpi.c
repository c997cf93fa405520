/* MPI's calls by function or by call site. Text divides the columns among several tables. */
#include "analyze/format.h"
#include "analyze/mpi/inference.h"
#include "analyze/mpi/totals.h"
#include "analyze/summary/sections.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"

/* Samples alone earn a place in the summary from this share of the ranks' time on. */
#define NOTABLE_SHARE 0.01

enum {
	FUNCTION_ROWS = 12,
	SITE_ROWS = 8,
	SIZE_ROWS = 8,
	SUMMARY_ROWS = 4,
};

enum order {
	BY_TIME,
	BY_CALLS,
	BY_BYTES,
};

struct sheet {
	const struct selection *selection;
	const struct mpi_usage *usage;
	struct mpi_totals totals;
	bool by_site;
};

/* Their values are given in put_data(). */
static const struct column data_columns[] = {
	{ "calls", COLUMN_AMOUNT },
	{ "seconds", COLUMN_AMOUNT, UNIT_SECONDS },
	{ "bytes", COLUMN_AMOUNT, UNIT_BYTES },
	{ "share", COLUMN_AMOUNT, UNIT_RATIO },
	{ "min_seconds", COLUMN_AMOUNT, UNIT_SECONDS },
	{ "mean_seconds", COLUMN_AMOUNT, UNIT_SECONDS },
	{ "max_seconds", COLUMN_AMOUNT, UNIT_SECONDS },
	{ "max_rank", COLUMN_INTEGER },
	{ "estimated", COLUMN_INTEGER },
	{ "estimated_seconds", COLUMN_AMOUNT, UNIT_SECONDS },
	{ "mean_size", COLUMN_AMOUNT, UNIT_BYTES },
};

/* Their values are given in put_times(). */
static const struct column time_columns[] = {
	{ "time", COLUMN_AMOUNT },
	{ "%", COLUMN_AMOUNT },
	{ "calls", COLUMN_AMOUNT, .flags = COLUMN_SPARE },
	{ "min", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_SPARE },
	{ "mean", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_SPARE },
	{ "max", COLUMN_AMOUNT, UNIT_SECONDS },
	{ "on rank", COLUMN_INTEGER },
};

/* Their values are given in add_size_table(). */
static const struct column size_columns[] = {
	{ "bytes", COLUMN_AMOUNT },
	{ "mean", COLUMN_AMOUNT, UNIT_BYTES },
	{ "sizes", COLUMN_LEVELS },
};

static double weight_of(const struct mpi_total *total, enum order order)
{
	const double weights[] = { total->sums.seconds, total->sums.calls, total->sums.bytes };

	return weights[order];
}

static int heavier_first(const void *left, const void *right, void *order)
{
	const struct mpi_total *a = *(void *const *)left, *b = *(void *const *)right;
	const double x = weight_of(a, *(enum order *)order), y = weight_of(b, *(enum order *)order);

	if (x != y)
		return x < y ? 1 : -1;
	if (a->sums.seconds != b->sums.seconds)
		return a->sums.seconds < b->sums.seconds ? 1 : -1;
	return strcmp(a->function, b->function);
}

static void sort_sheet(struct sheet *sheet, enum order order)
{
	g_ptr_array_sort_with_data(sheet->totals.entries, heavier_first, &order);
}

static void sheet_init(struct sheet *sheet, const struct mpi_usage *usage,
		       const struct selection *selection, bool by_site)
{
	const char *metric = selection->query->metrics
				     ? metric_name(selection->catalog, selection->metrics[0])
				     : "";

	*sheet = (struct sheet){ selection, usage, .by_site = by_site };
	mpi_totals_init(&sheet->totals, usage, selection, by_site);
	sort_sheet(sheet, g_str_equal(metric, "mpi_calls")   ? BY_CALLS
			  : g_str_equal(metric, "mpi_bytes") ? BY_BYTES
							     : BY_TIME);
}

static void sheet_deinit(struct sheet *sheet)
{
	mpi_totals_deinit(&sheet->totals);
}

typedef struct sheet Sheet;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sheet, sheet_deinit)

static bool is_counted(const struct sheet *sheet)
{
	return sheet->usage->is_measured;
}

/* NAN unless some call had a size. */
static double mean_size(const struct mpi_total *total)
{
	double sized = 0;

	for (size_t i = 0; i < SIZE_BINS; i++)
		sized += total->sums.sizes[i];
	return sized > 0 ? total->sums.bytes / sized : NAN;
}

static void add_name_columns(struct result *result, const struct sheet *sheet, unsigned flags)
{
	result_column(result, (struct column){ "function", COLUMN_TEXT, .flags = flags });
	if (!sheet->by_site)
		return;
	result_column(result, (struct column){ "caller", COLUMN_SYMBOL,
					       .flags = flags | COLUMN_DATA_ONLY });
	result_column(result,
		      (struct column){ "file", COLUMN_PATH, .flags = flags | COLUMN_DATA_ONLY });
	result_column(result,
		      (struct column){ "line", COLUMN_INTEGER, .flags = flags | COLUMN_DATA_ONLY });
	result_column(result,
		      (struct column){ "caller", COLUMN_SYMBOL, .flags = COLUMN_TEXT_ONLY });
}

static void put_names(struct result *result, const struct sheet *sheet,
		      const struct mpi_total *total)
{
	const struct catalog *catalog = sheet->selection->catalog;
	const struct site site = total->site;
	const char *caller = site.function == NO_ID ? "" : function_name(catalog, site.function);

	result_row(result);
	result_text(result, total->function);
	if (!sheet->by_site)
		return;
	result_text(result, caller);
	result_text(result, catalog_string(catalog, site.file));
	result_number(result, site.line ? (double)site.line : NAN);
	result_printf(result, site.line ? "%s:%u" : "%s", caller, site.line);
}

static double rank_or_nothing(int32_t rank)
{
	return rank == NO_RANK ? NAN : (double)rank;
}

static void put_data(struct result *result, const struct sheet *sheet,
		     const struct mpi_total *total)
{
	const struct mpi_sums *sums = &total->sums;

	result_number(result, sheet->usage->has_calls ? sums->calls : NAN);
	result_number(result, sums->seconds);
	result_number(result, sheet->usage->has_bytes ? sums->bytes : NAN);
	result_number(result, sums->seconds / sheet->totals.rank_seconds);
	result_number(result, total->least);
	result_number(result, sums->seconds / sheet->totals.rank_count);
	result_number(result, total->most);
	result_number(result, rank_or_nothing(total->busiest));
	result_number(result, total->estimated);
	result_number(result, sums->estimated);
	result_number(result, mean_size(total));
}

static void put_count(struct result *result, const struct mpi_total *total, double count,
		      enum unit unit)
{
	g_autofree char *text = format_amount(count, unit);

	result_printf(result, total->estimated ? "%s+" : "%s", text);
}

static char *format_time(const struct mpi_total *total)
{
	g_autofree char *text = format_amount(total->sums.seconds, UNIT_SECONDS);

	return g_strconcat(total->estimated ? "~" : "", text, NULL);
}

static char *format_time_share(const struct sheet *sheet, const struct mpi_total *total)
{
	return sheet->totals.rank_seconds > 0
		       ? format_share(total->sums.seconds, sheet->totals.rank_seconds)
		       : NULL;
}

static void put_time_and_share(struct result *result, const struct sheet *sheet,
			       const struct mpi_total *total)
{
	g_autofree char *time = format_time(total);
	g_autofree char *share = format_time_share(sheet, total);

	result_text(result, time);
	result_text(result, share);
}

static void put_times(struct result *result, const struct sheet *sheet,
		      const struct mpi_total *total)
{
	const bool spreads = sheet->totals.rank_count > 1;

	put_time_and_share(result, sheet, total);
	if (sheet->usage->has_calls)
		put_count(result, total, total->sums.calls, UNIT_COUNT);
	else
		result_value(result, NO_VALUE);
	result_number(result, spreads ? total->least : NAN);
	result_number(result, spreads ? total->sums.seconds / sheet->totals.rank_count : NAN);
	result_number(result, spreads ? total->most : NAN);
	result_number(result, spreads ? rank_or_nothing(total->busiest) : NAN);
}

/* `flags` are COLUMN_TEXT_ONLY for a table that scripts do not get. */
static struct result *add_time_table(struct report *report, const struct sheet *sheet,
				     const char *title, unsigned flags, uint32_t default_rows)
{
	struct result *result = add_titled_table(report, sheet->selection, title, default_rows);
	const GPtrArray *entries = sheet->totals.entries;

	add_name_columns(result, sheet, flags);
	ADD_COLUMNS(result, time_columns, COLUMN_TEXT_ONLY);
	if (!flags) {
		ADD_COLUMNS(result, data_columns, COLUMN_DATA_ONLY);
		add_size_columns(result);
	}
	for (size_t i = 0; i < entries->len; i++) {
		const struct mpi_total *total = entries->pdata[i];

		put_names(result, sheet, total);
		put_times(result, sheet, total);
		if (flags)
			continue;
		put_data(result, sheet, total);
		for (size_t bin = 0; bin < SIZE_BINS; bin++)
			result_number(result, sheet->usage->streams.calls != NO_ID
						      ? total->sums.sizes[bin]
						      : NAN);
	}
	return result;
}

/* Orders the sheet by bytes. */
static void add_size_table(struct report *report, struct sheet *sheet)
{
	struct result *result = report_add(report, "Data (" SIZE_CHART_LEGEND ")");

	result->default_rows = SIZE_ROWS;
	add_name_columns(result, sheet, COLUMN_TEXT_ONLY);
	ADD_COLUMNS(result, size_columns, COLUMN_TEXT_ONLY);
	sort_sheet(sheet, BY_BYTES);
	for (size_t i = 0; i < sheet->totals.entries->len; i++) {
		const struct mpi_total *total = sheet->totals.entries->pdata[i];

		if (total->sums.bytes <= 0)
			break;
		put_names(result, sheet, total);
		put_count(result, total, total->sums.bytes, UNIT_BYTES);
		result_number(result, rint(mean_size(total)));
		put_size_chart(result, total->sums.sizes);
	}
}

static char *describe_whole(const struct sheet *sheet)
{
	const struct mpi_totals *totals = &sheet->totals;
	g_autofree char *time = format_time(&totals->all);
	g_autofree char *share = format_time_share(sheet, &totals->all);
	GString *title = g_string_new(NULL);

	if (is_counted(sheet))
		g_string_printf(title, "MPI: %s", time);
	else if (sheet->usage->has_waits)
		g_string_printf(title, "MPI, from samples and waits: %s", time);
	else
		g_string_printf(title, "MPI, from samples: %s of CPU", time);
	if (share && totals->rank_count > 1) {
		g_autofree char *least = format_amount(totals->all.least, UNIT_SECONDS);
		g_autofree char *most = format_amount(totals->all.most, UNIT_SECONDS);

		g_string_append_printf(title, ", %s of the time of %u ranks (%s to %s each)", share,
				       totals->rank_count, least, most);
	} else if (share) {
		g_string_append_printf(title, ", %s of the rank's time", share);
	}
	return g_string_free(title, FALSE);
}

static void note_method(struct report *report, const struct sheet *sheet)
{
	const struct model *model = sheet->selection->model;

	if (model->is_profile && !sheet->totals.entries->len)
		report_note(report, "%s holds no time in regions that are named as MPI's calls",
			    model->path);
	else if (!is_counted(sheet) && !sheet->totals.entries->len)
		report_note(report, "%s holds no MPI calls: record with `-e mpi` to fill this view",
			    model->path);
	else if (sheet->usage->has_waits)
		report_note(report, "~ marks time estimated from samples and waits; `-e mpi` "
				    "measures it, with calls and bytes");
	else if (!is_counted(sheet))
		report_note(report, "~ marks CPU time estimated from samples; `-e mpi`, as root or "
				    "with --sudo, measures calls, bytes and the time asleep");
	else if (sheet->totals.all.estimated)
		report_note(report, "~ marks CPU time that is estimated from samples since the "
				    "function was shed, and + a count that lacks those calls");
}

static void add_main_table(struct report *report, const struct sheet *sheet, uint32_t rows)
{
	g_autofree char *title = describe_whole(sheet);

	add_time_table(report, sheet, title, 0, rows);
	note_method(report, sheet);
}

static bool show_functions(void *usage, const struct selection *selection, struct report *report,
			   GError **error)
{
	g_auto(Sheet) functions = { 0 };
	g_auto(Sheet) sites = { 0 };

	sheet_init(&functions, usage, selection, false);
	sheet_init(&sites, usage, selection, true);
	add_main_table(report, &functions, FUNCTION_ROWS);
	if (selection->model->has_stacks)
		add_time_table(report, &sites, "Call sites", COLUMN_TEXT_ONLY, SITE_ROWS);
	add_size_table(report, &functions);
	return true;
}

static bool show_sites(void *usage, const struct selection *selection, struct report *report,
		       GError **error)
{
	g_auto(Sheet) sites = { 0 };

	sheet_init(&sites, usage, selection, true);
	add_main_table(report, &sites, DEFAULT_ROWS);
	add_size_table(report, &sites);
	return true;
}

static void note_inference(struct report *report, struct inference_count count, const char *what)
{
	g_autofree char *hidden = format_amount(count.hidden, UNIT_COUNT);
	g_autofree char *inferred = format_amount(count.inferred, UNIT_COUNT);
	g_autofree char *unknown = format_amount(count.hidden - count.inferred, UNIT_COUNT);

	if (count.hidden > 0)
		report_note(report,
			    "of %s receives that did not tell their %s, this view infers %s from "
			    "the sends; %s stay unknown",
			    hidden, what, inferred, unknown);
}

static bool show(view_part *part, const struct selection *selection, struct report *report,
		 GError **error)
{
	g_autoptr(MpiUsage) usage = mpi_usage_create(selection, error);
	struct inference_counts counts = { 0 };

	if (!usage || !infer_usage(usage, selection, &counts, error))
		return false;
	note_inference(report, counts.sizes, "size");
	note_inference(report, counts.sources, "source");
	return view_share_among_groups(part, usage, selection, report, error);
}

bool view_mpi(const struct selection *selection, struct report *report, GError **error)
{
	return show(show_functions, selection, report, error);
}

bool view_mpi_sites(const struct selection *selection, struct report *report, GError **error)
{
	return show(show_sites, selection, report, error);
}

static void put_spread(struct result *result, const struct mpi_total *total)
{
	g_autofree char *least = format_amount(total->least, UNIT_SECONDS);
	g_autofree char *most = format_amount(total->most, UNIT_SECONDS);

	result_printf(result,
		      total->busiest == NO_RANK ? "%s to %s each"
						: "%s to %s each, most on rank %d",
		      least, most, total->busiest);
}

/* It explains itself without headings, which saves the summary a line. */
static void add_summary_table(struct report *report, const struct sheet *sheet)
{
	const GPtrArray *entries = sheet->totals.entries;
	g_autofree char *title = describe_whole(sheet);
	struct result *result = add_titled_table(report, sheet->selection, title, SUMMARY_ROWS);

	result->headless = result->yields_rows = true;
	add_name_columns(result, sheet, 0);
	add_listed_columns(result, time_columns, 2, COLUMN_TEXT_ONLY);
	result_column(result, (struct column){ "spread", COLUMN_PROSE, .flags = COLUMN_TEXT_ONLY });
	ADD_COLUMNS(result, data_columns, COLUMN_DATA_ONLY);
	for (size_t i = 0; i < entries->len; i++) {
		put_names(result, sheet, entries->pdata[i]);
		put_time_and_share(result, sheet, entries->pdata[i]);
		if (sheet->totals.rank_count > 1)
			put_spread(result, entries->pdata[i]);
		else
			result_value(result, NO_VALUE);
		put_data(result, sheet, entries->pdata[i]);
	}
}

bool summarize_mpi(const struct selection *selection, struct report *report, GError **error)
{
	g_autoptr(MpiUsage) usage = mpi_usage_create(selection, error);
	g_auto(Sheet) sheet = { 0 };

	if (!usage)
		return false;
	sheet_init(&sheet, usage, selection, false);
	if (!sheet.totals.entries->len ||
	    (!is_counted(&sheet) &&
	     sheet.totals.all.sums.seconds < NOTABLE_SHARE * sheet.totals.rank_seconds))
		return true;

	add_summary_table(report, &sheet);
	return true;
}

/* A row for each path. Text divides the columns among two tables, to fit a narrow terminal. */
#include <string.h>

#include "analyze/compare.h"
#include "analyze/file_totals.h"
#include "analyze/format.h"
#include "analyze/summary/sections.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"
#include "base/clock.h"

enum {
	FILE_ROWS = 12,
	CHANNEL_ROWS = 6,
	SUMMARY_ROWS = 3,
};

/* The metrics that can order the rows. The first is the default. */
static const struct order {
	const char *metric;
	enum file_sum sum;
	enum unit unit;
} orders[] = {
	{ "io_time", FILE_NANOSECONDS, UNIT_SECONDS },
	{ "io_calls", FILE_CALLS, UNIT_COUNT },
	{ "read_bytes", FILE_READ_BYTES, UNIT_BYTES },
	{ "write_bytes", FILE_WRITE_BYTES, UNIT_BYTES },
};

/* Their values are given in put_amounts(). */
static const struct column amount_columns[] = {
	{ "path", COLUMN_PATH, .flags = COLUMN_DATA_ONLY },
	{ "reads", COLUMN_AMOUNT, UNIT_COUNT, COLUMN_DATA_ONLY },
	{ "read_bytes", COLUMN_AMOUNT, UNIT_BYTES, COLUMN_DATA_ONLY },
	{ "writes", COLUMN_AMOUNT, UNIT_COUNT, COLUMN_DATA_ONLY },
	{ "write_bytes", COLUMN_AMOUNT, UNIT_BYTES, COLUMN_DATA_ONLY },
	{ "seconds", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_DATA_ONLY },
	{ "kind", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY },
	{ "path", COLUMN_PATH, .flags = COLUMN_TEXT_ONLY },
	{ "time", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_TEXT_ONLY },
	{ "calls", COLUMN_AMOUNT, UNIT_COUNT },
	{ "read", COLUMN_AMOUNT, UNIT_BYTES, COLUMN_TEXT_ONLY },
	{ "written", COLUMN_AMOUNT, UNIT_BYTES, COLUMN_TEXT_ONLY },
	{ "per second", COLUMN_AMOUNT, UNIT_BYTES, COLUMN_TEXT_ONLY },
};

/* Their values are given in put_details(). */
static const struct column detail_columns[] = {
	{ "bandwidth", COLUMN_AMOUNT, UNIT_BYTES },
	{ "sequential", COLUMN_AMOUNT, UNIT_RATIO },
	{ "errors", COLUMN_AMOUNT },
	{ "processes", COLUMN_AMOUNT },
	{ "ranks", COLUMN_TEXT },
};

/* Their values are given in put_access(). */
static const struct column access_columns[] = {
	{ "path", COLUMN_PATH },    { "reads", COLUMN_AMOUNT }, { "writes", COLUMN_AMOUNT },
	{ "sizes", COLUMN_LEVELS }, { "seq", COLUMN_AMOUNT },	{ "errors", COLUMN_AMOUNT },
	{ "ranks", COLUMN_TEXT },
};

static const struct order *order_of(const struct selection *selection)
{
	const char *metric = metric_name(selection->catalog, selection->metrics[0]);

	for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
		if (g_str_equal(orders[i].metric, metric))
			return &orders[i];
	return orders;
}

static double amount_of(const struct file_totals *file, enum file_sum sum)
{
	return sum == FILE_NANOSECONDS ? file->sums[sum] / NS_PER_SECOND : file->sums[sum];
}

static int heavier_first(const void *left, const void *right, void *order)
{
	const struct file_totals *a = *(void *const *)left, *b = *(void *const *)right;
	const enum file_sum sum = ((const struct order *)order)->sum;

	if (a->sums[sum] != b->sums[sum])
		return a->sums[sum] < b->sums[sum] ? 1 : -1;
	return strcmp(a->path, b->path);
}

static double transfers_of(const struct file_totals *file)
{
	return file->sums[FILE_READS] + file->sums[FILE_WRITES];
}

static double bandwidth_of(const struct file_totals *file)
{
	const double seconds = amount_of(file, FILE_NANOSECONDS);

	return file->timed_bytes > 0 && seconds > 0 ? rint(file->timed_bytes / seconds) : NAN;
}

static double sequential_share(const struct file_totals *file)
{
	return file_is_stored(file) && transfers_of(file) > 0
		       ? file->sums[FILE_SEQUENTIAL] / transfers_of(file)
		       : NAN;
}

static double unless_zero(double value)
{
	return value != 0 ? value : NAN;
}

static void put_ranks(struct result *result, const struct catalog *catalog,
		      const struct file_totals *file)
{
	g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int32_t));

	for (size_t i = 0; i < file->processes->len; i++) {
		const int32_t rank =
			catalog_process(catalog, g_array_index(file->processes, process_id, i))
				->rank;

		if (rank != NO_RANK)
			g_array_append_val(ranks, rank);
	}
	g_array_sort(ranks, compare_int32);

	g_autofree char *list = format_ranges((const int32_t *)ranks->data, ranks->len, SIZE_MAX);

	result_text(result, list);
}

static const char *shown_path(const struct file_totals *file)
{
	return *file->path ? file->path : "(none)";
}

static void put_amounts(struct result *result, const struct file_totals *file)
{
	result_borrow(result, file->path);
	result_number(result, file->sums[FILE_READS]);
	result_number(result, file->sums[FILE_READ_BYTES]);
	result_number(result, file->sums[FILE_WRITES]);
	result_number(result, file->sums[FILE_WRITE_BYTES]);
	result_number(result, amount_of(file, FILE_NANOSECONDS));
	result_borrow(result, file->kind);
	result_borrow(result, shown_path(file));
	result_number(result, amount_of(file, FILE_NANOSECONDS));
	result_number(result, file->sums[FILE_CALLS]);
	result_number(result, unless_zero(file->sums[FILE_READ_BYTES]));
	result_number(result, unless_zero(file->sums[FILE_WRITE_BYTES]));
	result_number(result, bandwidth_of(file));
}

static void put_details(struct result *result, const struct catalog *catalog,
			const struct file_totals *file)
{
	result_number(result, bandwidth_of(file));
	result_number(result, sequential_share(file));
	result_number(result, file->sums[FILE_ERRORS]);
	result_number(result, file->processes->len);
	put_ranks(result, catalog, file);
	for (size_t i = 0; i < SIZE_BINS; i++)
		result_number(result, file->sizes[i]);
}

static void put_access(struct result *result, const struct catalog *catalog,
		       const struct file_totals *file)
{
	const double share = sequential_share(file);

	result_borrow(result, shown_path(file));
	result_number(result, unless_zero(file->sums[FILE_READS]));
	result_number(result, unless_zero(file->sums[FILE_WRITES]));
	put_size_chart(result, file->sizes);
	if (isnan(share))
		result_value(result, NO_VALUE);
	else
		result_printf(result, "%.0f%%", 100 * share);
	result_number(result, unless_zero(file->sums[FILE_ERRORS]));
	put_ranks(result, catalog, file);
}

static struct result *add_amount_table(struct report *report, const struct selection *selection,
				       const GPtrArray *files, bool stored, uint32_t default_rows)
{
	const struct order *order = order_of(selection);
	double whole = 0;

	for (size_t i = 0; i < files->len; i++)
		if (file_is_stored(files->pdata[i]) == stored)
			whole += amount_of(files->pdata[i], order->sum);

	g_autofree char *sum = format_amount(whole, order->unit);
	g_autofree char *title = g_strdup_printf(
		"%s by %s: %s", stored ? "Files" : "Pipes, sockets, devices, /proc and /sys",
		order->metric, sum);
	struct result *result = add_titled_table(report, selection, title, default_rows);

	ADD_COLUMNS(result, amount_columns, 0);
	ADD_COLUMNS(result, detail_columns, COLUMN_DATA_ONLY);
	add_size_columns(result);
	for (size_t i = 0; i < files->len; i++) {
		if (file_is_stored(files->pdata[i]) != stored)
			continue;
		result_row(result);
		put_amounts(result, files->pdata[i]);
		put_details(result, selection->catalog, files->pdata[i]);
	}
	return result;
}

static void add_access_table(struct report *report, const struct selection *selection,
			     const GPtrArray *files)
{
	struct result *result = report_add(report, "Access to them (" SIZE_CHART_LEGEND ")");

	result->default_rows = FILE_ROWS;
	ADD_COLUMNS(result, access_columns, COLUMN_TEXT_ONLY);
	for (size_t i = 0; i < files->len; i++) {
		if (!file_is_stored(files->pdata[i]))
			continue;
		result_row(result);
		put_access(result, selection->catalog, files->pdata[i]);
	}
}

static GPtrArray *sorted_files(const struct selection *selection, GError **error)
{
	GPtrArray *files = total_files(selection, error);

	if (files)
		g_ptr_array_sort_with_data(files, heavier_first, (void *)order_of(selection));
	return files;
}

static bool has_io(const struct selection *selection)
{
	return catalog_find_stream(selection->catalog, "io") != NO_ID;
}

bool view_files(const struct selection *selection, struct report *report, GError **error)
{
	g_autoptr(GPtrArray) files = sorted_files(selection, error);

	if (!files)
		return false;
	add_amount_table(report, selection, files, true, FILE_ROWS);
	add_access_table(report, selection, files);
	add_amount_table(report, selection, files, false, CHANNEL_ROWS);
	if (has_io(selection))
		report_note(report, "I/O through mmap, io_uring and Linux AIO is not seen");
	else
		report_note(report, "%s holds no I/O: record with `-e io` to fill this view",
			    selection->model->path);
	return true;
}

bool summarize_files(const struct selection *selection, struct report *report, GError **error)
{
	if (!has_io(selection))
		return true;

	g_autoptr(GPtrArray) files = sorted_files(selection, error);

	if (files)
		add_amount_table(report, selection, files, true, SUMMARY_ROWS)->yields_rows = true;
	return files != NULL;
}

#include "analyze/causes/blame.h"
#include "analyze/format.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"

static void add_columns(struct result *result, const struct selection *selection, double waiting)
{
	const bool is_threaded = selection->model->causes->streams.omp != NO_ID;
	const bool has_ranks = selection->model->causes->streams.mpi != NO_ID;
	const struct column columns[] = {
		{ "seconds", COLUMN_AMOUNT, UNIT_SECONDS, .whole = waiting },
		{ "short_term", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_DATA_ONLY },
		{ "long_term", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_SPARE },
		{ "longer", COLUMN_AMOUNT, UNIT_SECONDS },
		{ "rank", COLUMN_INTEGER, .flags = has_ranks ? 0 : COLUMN_DATA_ONLY },
		{ "thread", COLUMN_INTEGER, .flags = is_threaded ? 0 : COLUMN_DATA_ONLY },
		{ "function", COLUMN_SYMBOL },
		{ "inside", COLUMN_SYMBOL },
	};
	static const struct column waits[] = {
		{ "waited_at", COLUMN_SYMBOL },
		{ "waited_in", COLUMN_SYMBOL, .flags = COLUMN_SPARE },
		{ "basis", COLUMN_TEXT, .flags = COLUMN_FAINT },
	};

	ADD_COLUMNS(result, columns, 0);
	add_place_columns(result, "line");
	ADD_COLUMNS(result, waits, 0);
}

static void put_name(struct result *result, const struct catalog *catalog, function_id function)
{
	result_text(result, function == NO_ID ? NULL : function_name(catalog, function));
}

static const char *basis_of(const struct blame *blame)
{
	if (blame->delay.guessed > blame_cost(blame) / 2)
		return "guessed";
	return blame->delay.pooled > blame_cost(blame) / 2 ? "pooled" : "direct";
}

static void put_blame(struct result *result, const struct catalog *catalog,
		      const struct blame *blame)
{
	const struct thread *thread = catalog_thread(catalog, blame->delay.thread);
	const int32_t rank = catalog_process(catalog, thread->process)->rank;

	result_row(result)->weight = blame_cost(blame);
	result_number(result, blame_cost(blame));
	result_number(result, blame->delay.short_term);
	result_number(result, blame->delay.long_term);
	result_number(result, blame->delay.longer);
	result_number(result, rank == NO_RANK ? NAN : (double)rank);
	result_number(result, thread->tid);
	put_name(result, catalog, blame->code.site.function);
	put_name(result, catalog, blame->code.inside);
	put_place(result, catalog, blame->code.site.file, blame->code.site.line);
	put_name(result, catalog, blame->waited.inside);
	put_name(result, catalog, blame->waited.site.function);
	result_text(result, basis_of(blame));
}

static void put_unexplained(struct result *result, const struct catalog *catalog, double seconds)
{
	result_row(result)->weight = seconds;
	result_number(result, seconds);
	for (int empty = 0; empty < 5; empty++)
		result_value(result, NO_VALUE);
	result_text(result, UNEXPLAINED_NAME);
	result_value(result, NO_VALUE);
	put_place(result, catalog, EMPTY_STRING, 0);
	for (int empty = 0; empty < 3; empty++)
		result_value(result, NO_VALUE);
}

bool view_causes(const struct selection *selection, struct report *report, GError **error)
{
	if (!causes_require(selection->model, error))
		return false;

	const struct causes *causes = selection->model->causes;
	const double waiting = selection_sum(selection, causes->metrics[METRIC_DELAY_COST]);
	double unexplained = selection_sum(selection, causes->metrics[METRIC_UNEXPLAINED]);
	g_autofree char *amount = format_amount(waiting, UNIT_SECONDS);
	g_autofree char *subject = g_strdup_printf("Causes of %s of waiting", amount);
	g_autoptr(GArray) blames = find_blames(selection, error);

	if (!blames)
		return false;

	struct result *result = add_titled_table(report, selection, subject, DEFAULT_ROWS);

	add_columns(result, selection, waiting);
	for (guint i = 0; i < blames->len; i++) {
		const struct blame *blame = &g_array_index(blames, struct blame, i);

		if (unexplained > blame_cost(blame)) {
			put_unexplained(result, selection->catalog, unexplained);
			unexplained = 0;
		}
		put_blame(result, selection->catalog, blame);
	}
	if (unexplained > 0)
		put_unexplained(result, selection->catalog, unexplained);
	causes_note_samples(causes, report);
	return true;
}

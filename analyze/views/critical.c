#include "analyze/causes/blame.h"
#include "analyze/compare.h"
#include "analyze/format.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"

enum {
	ON_PATH,
	IMBALANCE,
	SHOWN
};

/* One function of the program's, or a marker below it. */
struct stretch {
	struct own_code code; /* of its heaviest cell */
	double heaviest, seconds[SHOWN];
	GArray *ranks;
};

static void free_stretch(void *data)
{
	g_array_unref(((struct stretch *)data)->ranks);
	g_free(data);
}

static int by_code(const void *left, const void *right, void *unused)
{
	return compare_own_code(left, right);
}

static void add_cell(GTree *stretches, const struct catalog *catalog, const struct cell *cell,
		     int shown)
{
	const struct own_code code = find_own_code(catalog, cell->node);
	const int32_t rank =
		catalog_process(catalog, catalog_thread(catalog, cell->thread)->process)->rank;
	struct stretch *stretch = g_tree_lookup(stretches, &code);

	if (!stretch) {
		stretch = g_new(struct stretch, 1);
		*stretch =
			(struct stretch){ code, .ranks = g_array_new(false, false, sizeof(rank)) };
		g_tree_insert(stretches, &stretch->code, stretch);
	}
	stretch->seconds[shown] += cell->value;
	if (shown != ON_PATH)
		return;
	if (rank != NO_RANK)
		g_array_append_val(stretch->ranks, rank);
	if (cell->value > stretch->heaviest) {
		stretch->heaviest = cell->value;
		stretch->code = code;
	}
}

static gboolean list_stretch(void *code, void *stretch, void *list)
{
	g_ptr_array_add(list, stretch);
	return false;
}

static int longest_first(const void *left, const void *right)
{
	const double a = (*(struct stretch *const *)left)->seconds[ON_PATH];
	const double b = (*(struct stretch *const *)right)->seconds[ON_PATH];

	return (a < b) - (a > b);
}

static void put_stretch(struct result *result, const struct catalog *catalog,
			struct stretch *stretch)
{
	const struct own_code *code = &stretch->code;

	g_array_sort(stretch->ranks, compare_int32);

	g_autofree char *ranks =
		format_number_list((int32_t *)stretch->ranks->data, stretch->ranks->len);

	result_row(result)->weight = stretch->seconds[ON_PATH];
	result_number(result, stretch->seconds[ON_PATH]);
	result_number(result, stretch->seconds[IMBALANCE]);
	result_text(result, function_name(catalog, code->site.function));
	result_text(result, code->inside == NO_ID ? NULL : function_name(catalog, code->inside));
	put_place(result, catalog, code->site.file, code->site.line);
	result_text(result, ranks);
}

static struct result *add_table(struct report *report, const struct selection *selection,
				const metric_id *metrics)
{
	const double length = selection_sum(selection, metrics[ON_PATH]);
	g_autofree char *amount = format_amount(length, UNIT_SECONDS);
	g_autofree char *imbalance =
		format_amount(selection_sum(selection, metrics[IMBALANCE]), UNIT_SECONDS);
	g_autofree char *subject =
		g_strdup_printf("Critical path: %s, of which %s is imbalance", amount, imbalance);
	struct result *result = add_titled_table(report, selection, subject, DEFAULT_ROWS);
	const struct column columns[] = {
		{ "seconds", COLUMN_AMOUNT, UNIT_SECONDS, .whole = length },
		{ "imbalance", COLUMN_AMOUNT, UNIT_SECONDS },
		{ "function", COLUMN_SYMBOL },
		{ "inside", COLUMN_SYMBOL },
	};

	ADD_COLUMNS(result, columns, 0);
	add_place_columns(result, "line");
	result_column(result, (struct column){ "ranks", COLUMN_TEXT, .flags = COLUMN_FAINT });
	return result;
}

bool view_critical(const struct selection *selection, struct report *report, GError **error)
{
	if (!causes_require(selection->model, error))
		return false;

	const struct causes *causes = selection->model->causes;
	const metric_id metrics[SHOWN] = { causes->metrics[METRIC_CRITICAL_PATH],
					   causes->metrics[METRIC_PATH_IMBALANCE] };
	g_autoptr(GTree) stretches = g_tree_new_full(by_code, NULL, NULL, free_stretch);
	g_autoptr(GPtrArray) list = g_ptr_array_new();
	struct result *result = add_table(report, selection, metrics);

	for (int shown = 0; shown < SHOWN; shown++) {
		for (uint32_t t = 0; t < selection->thread_count; t++) {
			size_t count = 0;
			const struct cell *cells = selection_cells(selection, metrics[shown],
								   selection->threads[t], &count);

			for (size_t i = 0; i < count; i++)
				add_cell(stretches, selection->catalog, &cells[i], shown);
		}
	}
	g_tree_foreach(stretches, list_stretch, list);
	g_ptr_array_sort(list, longest_first);
	for (guint i = 0; i < list->len; i++)
		put_stretch(result, selection->catalog, list->pdata[i]);
	causes_note_samples(causes, report);
	return true;
}

/* The table of what changed, row by row. */
#include "analyze/diff/change_columns.h"
#include "analyze/diff/comparison.h"
#include "analyze/views/columns.h"

#define FEWEST_ROWS 5
#define LEAST_SECONDS 0.001
#define SHARE_OF_FLOOR 0.1 /* changes below this part of the whole's floor do not matter */

struct judged {
	struct sheet_row *row;
	struct change change; /* of the self value; in a tree, of the total */
	struct change other;  /* of the other extent */
	double size;
};

static bool adds_up(const struct sheet *sheet, uint32_t quantity)
{
	return sheet->subject->amounts[0].key ||
	       (!is_ratio(selection_shown(&sheet->sides[0].selection, quantity)) &&
		is_summed(side_metric(sheet->sides, quantity)->type));
}

static struct tolerance tolerance_for(const struct comparison *comparison,
				      const struct sheet *sheet, uint32_t quantity)
{
	const double tests = (double)sheet->rows->len * sheet_quantity_count(sheet) *
			     (comparison->count - 1) * comparison->group_count;
	struct tolerance tolerance = { deviations_for(tests), comparison->options->floor };

	if (!adds_up(sheet, quantity))
		return tolerance;
	for (size_t i = 0; i < sheet->rows->len; i++) {
		const struct estimate own =
			sheet_estimate(sheet, sheet->rows->pdata[i], 0, EXTENT_SELF, quantity);

		if (!isnan(own.value))
			tolerance.least += SHARE_OF_FLOOR * tolerance.floor * own.value;
	}
	if (tolerance.floor > 0 && sheet_quantity(sheet, quantity).unit == UNIT_SECONDS)
		tolerance.least = fmax(tolerance.least, LEAST_SECONDS * sheet->sides[0].factor);
	return tolerance;
}

static bool is_blank(struct change change)
{
	return !(fabs(change.before) > 0) && !(fabs(change.after) > 0);
}

static GArray *judge_rows(const struct sheet *sheet, uint32_t side, uint32_t quantity,
			  struct tolerance tolerance)
{
	const bool is_tree = sheet->subject->flags & SUBJECT_TREE;
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct judged));

	for (size_t i = 0; i < sheet->rows->len; i++) {
		struct sheet_row *row = sheet->rows->pdata[i];
		struct change changes[2];

		for (enum extent extent = EXTENT_SELF; extent <= EXTENT_TOTAL; extent++)
			changes[extent] = change_between(
				sheet_estimate(sheet, row, 0, extent, quantity),
				sheet_estimate(sheet, row, side, extent, quantity), tolerance);

		struct judged judged = { row, changes[is_tree], changes[!is_tree] };

		judged.size = fmax(fabs(judged.change.after - judged.change.before), 0);
		g_array_append_val(rows, judged);
	}
	return rows;
}

static int larger_first(const void *left, const void *right)
{
	const struct judged *a = left, *b = right;

	if (change_is_real(a->change) != change_is_real(b->change))
		return change_is_real(a->change) ? -1 : 1;
	return (a->size < b->size) - (a->size > b->size);
}

/* Siblings keep their order. */
static GArray *in_preorder(const GArray *rows)
{
	/* Lists of children by the parent's index; the last is that of the outermost rows. */
	g_autofree GSList **children = g_new0(GSList *, rows->len + 1);
	GArray *ordered = g_array_new(FALSE, FALSE, sizeof(struct judged));

	for (size_t i = rows->len; i-- > 0;) {
		struct judged *judged = &g_array_index(rows, struct judged, i);
		const struct sheet_row *parent = judged->row->parent;
		GSList **siblings = &children[parent ? parent->index : rows->len];

		*siblings = g_slist_prepend(*siblings, judged);
	}
	for (GSList *pending = children[rows->len]; pending;) {
		const struct judged *judged = pending->data;

		g_array_append_vals(ordered, judged, 1);
		pending = g_slist_concat(children[judged->row->index],
					 g_slist_delete_link(pending, pending));
	}
	return ordered;
}

static void add_other_columns(struct result *result, const char *extent)
{
	static const char *const keys[] = { "before", "after", "change", "verdict" };

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_autofree char *key = g_strconcat(extent, "_", keys[i], NULL);

		result_column(result, (struct column){ key,
						       i + 1 < G_N_ELEMENTS(keys) ? COLUMN_AMOUNT
										  : COLUMN_TEXT,
						       .flags = COLUMN_DATA_ONLY });
	}
	result_column(result, (struct column){ extent, COLUMN_AMOUNT,
					       .flags = COLUMN_TEXT_ONLY | COLUMN_SPARE });
}

static void put_other(struct result *result, const struct judged *judged, enum unit unit)
{
	const struct change other = judged->other;
	g_autofree char *text = change_is_real(other) ? format_difference(other, unit) : NULL;

	result_number(result, other.before);
	result_number(result, other.after);
	result_number(result, other.after - other.before);
	result_text(result, verdict_name(other.verdict));
	result_text(result, text);
}

static char *title_for(const struct sheet *sheet, uint32_t quantity, uint32_t real)
{
	const unsigned flags = sheet->subject->flags;
	g_autofree char *count = real ? g_strdup_printf("%u", real) : g_strdup("none");

	return g_strdup_printf("%s by %s%s: %s changed beyond noise", sheet->subject->title,
			       flags & SUBJECT_TOTALS ? "self " : "",
			       sheet_quantity(sheet, quantity).key, count);
}

void add_changes(const struct comparison *comparison, const struct sheet *sheet, uint32_t side,
		 uint32_t quantity, struct report *report)
{
	const bool is_tree = sheet->subject->flags & SUBJECT_TREE;
	const bool has_other = is_tree || sheet->subject->flags & SUBJECT_TOTALS;
	const enum unit unit = sheet_quantity(sheet, quantity).unit;
	g_autoptr(GArray) sorted =
		judge_rows(sheet, side, quantity, tolerance_for(comparison, sheet, quantity));
	uint32_t real = 0;

	g_array_sort(sorted, larger_first);
	while (real < sorted->len &&
	       change_is_real(g_array_index(sorted, struct judged, real).change))
		real++;

	g_autoptr(GArray) rows = is_tree ? in_preorder(sorted) : g_array_ref(sorted);
	g_autofree char *title = title_for(sheet, quantity, real);
	struct result *result = sheet_add_table(sheet, report, title, quantity);

	result->default_rows = CLAMP(real, FEWEST_ROWS, is_tree ? DEFAULT_TREE_ROWS : DEFAULT_ROWS);
	add_change_columns(result, 0);
	if (has_other)
		add_other_columns(result, is_tree ? "self" : "total");
	for (size_t i = 0; i < rows->len; i++) {
		const struct judged *judged = &g_array_index(rows, struct judged, i);

		/* A tree needs all its rows: a blank ratio may have children that are not. */
		if (!is_tree && is_blank(judged->change) && is_blank(judged->other))
			continue;

		struct row *row = sheet_put_names(sheet, result, judged->row);

		row->marked = change_is_real(judged->change);
		row->weight = row->marked ? judged->size : -1 / (1 + judged->size);
		put_change(result, judged->change, unit);
		if (has_other)
			put_other(result, judged, unit);
	}
}

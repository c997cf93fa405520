#include "analyze/diff/sheet.h"

#include "analyze/format.h"
#include "analyze/views/columns.h"

struct sheet *sheet_create(const struct subject *subject, const struct identities *identities,
			   const struct side *sides, uint32_t side_count, GError **error)
{
	g_autoptr(Sheet) sheet = g_new(struct sheet, 1);

	*sheet = (struct sheet){ subject,
				 identities,
				 sides,
				 side_count,
				 MOST_AMOUNTS,
				 g_ptr_array_new_with_free_func(g_free),
				 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
				 g_string_chunk_new(1 << 12),
				 g_array_new(FALSE, TRUE, sizeof(function_id)),
				 g_malloc0_n(side_count, sizeof(*sheet->lacks)) };
	for (uint32_t side = 0; side < side_count; side++)
		sheet->width = MAX(sheet->width, 2 * sides[side].selection.metric_count);
	for (uint32_t side = 0; side < side_count; side++)
		if (sides[side].selection.thread_count > 0 && !subject->collect(sheet, side, error))
			return NULL;
	return g_steal_pointer(&sheet);
}

void sheet_destroy(struct sheet *sheet)
{
	if (!sheet)
		return;
	g_ptr_array_unref(sheet->rows);
	g_hash_table_unref(sheet->by_key);
	g_string_chunk_free(sheet->strings);
	g_array_unref(sheet->functions);
	g_free(sheet->lacks);
	g_free(sheet);
}

static void clear_sums(const struct sheet *sheet, struct sheet_row *row)
{
	for (uint32_t side = 0; side < sheet->side_count; side++)
		for (enum extent extent = EXTENT_SELF; extent <= EXTENT_TOTAL; extent++)
			values_clear(sheet_sums(sheet, row, side, extent), sheet->sides[side].types,
				     2 * sheet->sides[side].selection.metric_count);
}

struct sheet_row *sheet_row(struct sheet *sheet, const char *key, uint32_t side)
{
	struct sheet_row *row = key ? g_hash_table_lookup(sheet->by_key, key) : NULL;

	if (!row) {
		row = g_malloc0(sizeof(*row) +
				sizeof(double) * 2 * sheet->width * sheet->side_count);
		if (!sheet->subject->amounts[0].key)
			clear_sums(sheet, row);
		row->index = sheet->rows->len;
		g_ptr_array_add(sheet->rows, row);
		g_array_set_size(sheet->functions, sheet->rows->len * sheet->side_count);
		if (key)
			g_hash_table_insert(sheet->by_key, g_strdup(key), row);
	}
	if (row->side != side)
		row->covered = 0;
	row->side = side;
	return row;
}

double *sheet_sums(const struct sheet *sheet, struct sheet_row *row, uint32_t side,
		   enum extent extent)
{
	return row->sums + (2 * (size_t)side + extent) * sheet->width;
}

static function_id *function_slot(const struct sheet *sheet, const struct sheet_row *row,
				  uint32_t side)
{
	return &g_array_index(sheet->functions, function_id,
			      (size_t)row->index * sheet->side_count + side);
}

void sheet_name_function(struct sheet *sheet, struct sheet_row *row, function_id function)
{
	const struct catalog *catalog = sheet->sides[row->side].selection.catalog;
	const bool is_pooled = function_is_pooled(sheet->identities, row->side, function);

	row->names[0] = is_pooled ? POOLED_NAME : function_name(catalog, function);
	row->names[1] = object_name(catalog, catalog_function(catalog, function)->object);
	*function_slot(sheet, row, row->side) = is_pooled ? 0 : function + 1;
	sheet->has_pooled |= is_pooled;
}

uint32_t sheet_quantity_count(const struct sheet *sheet)
{
	uint32_t count = 0;

	while (count < MOST_AMOUNTS && sheet->subject->amounts[count].key)
		count++;
	return count ? count : selection_shown_count(&sheet->sides[0].selection);
}

struct column sheet_quantity(const struct sheet *sheet, uint32_t quantity)
{
	if (sheet->subject->amounts[0].key)
		return sheet->subject->amounts[quantity];
	return (struct column){ side_metric_name(sheet->sides, quantity), COLUMN_AMOUNT,
				side_metric(sheet->sides, quantity)->unit };
}

struct estimate sheet_estimate(const struct sheet *sheet, struct sheet_row *row, uint32_t side,
			       enum extent extent, uint32_t quantity)
{
	const double *sums = sheet_sums(sheet, row, side, extent);

	if (sheet->subject->amounts[0].key)
		return (struct estimate){ sheet->lacks[side][quantity]
						  ? NAN
						  : sums[quantity] * sheet->sides[side].factor };

	const struct site site = { *function_slot(sheet, row, side) - 1 };
	const struct row_values values = { sheet_sums(sheet, row, side, EXTENT_SELF),
					   sheet_sums(sheet, row, side, EXTENT_TOTAL),
					   site.function == NO_ID ? NULL : &site };

	return side_estimate(&sheet->sides[side], quantity, &values, extent == EXTENT_TOTAL);
}

struct result *sheet_add_table(const struct sheet *sheet, struct report *report, const char *title,
			       uint32_t quantity)
{
	static const struct column tree_columns[] = {
		{ "id", COLUMN_INTEGER },
		{ "parent", COLUMN_INTEGER },
		{ "depth", COLUMN_INTEGER },
	};
	const struct subject *subject = sheet->subject;
	struct result *result = report_add(report, title);

	result->default_rows = DEFAULT_ROWS;
	report_label(report, report->results->len - 1,
		     (struct label){ "metric", { sheet_quantity(sheet, quantity).key, NAN } });
	if (subject->flags & SUBJECT_TREE)
		ADD_COLUMNS(result, tree_columns, COLUMN_DATA_ONLY);
	if (subject->flags & SUBJECT_PLACES)
		add_place_columns(result, "line");
	for (size_t i = 0; i < SHEET_NAMES && subject->names[i].key; i++)
		result_column(result, subject->names[i]);
	return result;
}

struct row *sheet_put_names(const struct sheet *sheet, struct result *result,
			    const struct sheet_row *row)
{
	const struct subject *subject = sheet->subject;
	struct row *added = result_row(result);

	if (subject->flags & SUBJECT_TREE) {
		for (const struct sheet_row *above = row->parent; above; above = above->parent)
			added->depth++;
		result_number(result, row->index + 1);
		result_number(result, row->parent ? row->parent->index + 1.0 : NAN);
		result_number(result, added->depth);
	}
	if (subject->flags & SUBJECT_PLACES) {
		result_text(result, row->file);
		result_number(result, row->line);
		result_printf(result, row->line ? "%s:%u" : "%s", path_tail(row->file), row->line);
	}
	for (size_t i = 0; i < SHEET_NAMES && subject->names[i].key; i++)
		result_text(result, row->names[i]);
	return added;
}

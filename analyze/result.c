#include "analyze/result.h"

#include <string.h>

#include "analyze/chart/chart.h"

enum {
	ROWS_AT_ONCE = 1000
};

static void close_source(struct result *result)
{
	if (result->source.add_row)
		result->source.destroy(result->source.state);
	result->source = (struct row_source){ 0 };
}

static void result_destroy(void *pointer)
{
	struct result *result = pointer;

	close_source(result);
	chart_destroy(result->chart);
	g_clear_error(&result->error);
	g_array_unref(result->labels);
	g_array_unref(result->columns);
	g_array_unref(result->rows);
	g_array_unref(result->values);
	g_free(result);
}

struct report *report_create(void)
{
	struct report *report = g_new(struct report, 1);

	report->results = g_ptr_array_new_with_free_func(result_destroy);
	report->notes = g_ptr_array_new();
	report->strings = g_string_chunk_new(1 << 14);
	return report;
}

void report_destroy(struct report *report)
{
	if (!report)
		return;
	g_ptr_array_unref(report->results);
	g_ptr_array_unref(report->notes);
	g_string_chunk_free(report->strings);
	g_free(report);
}

static char *keep(GStringChunk *strings, const char *text)
{
	return text && *text ? g_string_chunk_insert_const(strings, text) : NULL;
}

struct result *report_add(struct report *report, const char *title)
{
	struct result *result = g_new(struct result, 1);

	*result = (struct result){
		.title = keep(report->strings, title),
		.labels = g_array_new(FALSE, FALSE, sizeof(struct label)),
		.columns = g_array_new(FALSE, FALSE, sizeof(struct column)),
		.rows = g_array_new(FALSE, TRUE, sizeof(struct row)),
		.values = g_array_new(FALSE, FALSE, sizeof(struct value)),
		.strings = report->strings,
	};
	g_ptr_array_add(report->results, result);
	return result;
}

void report_note(struct report *report, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	char *note = keep(report->strings, text);

	if (note && !g_ptr_array_find(report->notes, note, NULL))
		g_ptr_array_add(report->notes, note);
}

void report_label(struct report *report, size_t first, struct label label)
{
	label.key = keep(report->strings, label.key);
	label.value.text = keep(report->strings, label.value.text);
	for (size_t i = first; i < report->results->len; i++) {
		struct result *result = report->results->pdata[i];

		g_array_prepend_val(result->labels, label);
	}
}

void result_column(struct result *result, struct column column)
{
	g_assert(result->rows->len == 0);
	column.key = keep(result->strings, column.key) ?: "";
	g_array_append_val(result->columns, column);
}

struct row *result_row(struct result *result)
{
	result->filled = result->values->len;
	g_array_set_size(result->values, result->filled + result->columns->len);
	for (size_t i = result->filled; i < result->values->len; i++)
		g_array_index(result->values, struct value, i) = NO_VALUE;
	g_array_set_size(result->rows, result->rows->len + 1);
	return &g_array_index(result->rows, struct row, result->rows->len - 1);
}

void result_value(struct result *result, struct value value)
{
	g_assert(result->filled < result->values->len);
	value.text = keep(result->strings, value.text);
	g_array_index(result->values, struct value, result->filled++) = value;
}

void result_text(struct result *result, const char *text)
{
	result_value(result, (struct value){ text, NAN });
}

void result_borrow(struct result *result, const char *text)
{
	result_value(result, NO_VALUE);
	if (text && *text)
		g_array_index(result->values, struct value, result->filled - 1).text = text;
}

void result_number(struct result *result, double number)
{
	result_value(result, (struct value){ NULL, number });
}

void result_printf(struct result *result, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	result_text(result, text);
}

static int heavier_first(const void *left, const void *right, void *result)
{
	const double a = result_row_at(result, *(const uint32_t *)left)->weight;
	const double b = result_row_at(result, *(const uint32_t *)right)->weight;

	return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a < b) - (a > b);
}

static bool *choose_rows(struct result *result, size_t limit)
{
	const uint32_t count = result->rows->len;
	g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count);
	bool *chosen = g_new0(bool, count);

	for (uint32_t i = 0; i < count; i++)
		g_array_append_val(order, i);
	g_array_sort_with_data(order, heavier_first, result); /* stable */
	for (size_t i = 0; i < limit; i++)
		chosen[g_array_index(order, uint32_t, i)] = true;
	return chosen;
}

/* Gives the memory back, as g_array_set_size() alone does not. */
static void shrink(GArray **array, size_t length)
{
	g_autoptr(GArray) old = *array;

	*array = g_array_append_vals(g_array_new(FALSE, TRUE, g_array_get_element_size(old)),
				     old->data, length);
}

void result_trim(struct result *result, size_t limit)
{
	const size_t count = result->rows->len, width = result->columns->len;

	result->rows_wanted = MIN(result->rows_wanted, limit);
	if (count <= limit)
		return;

	g_autofree bool *chosen = choose_rows(result, limit);
	/* By old depth: how many of the current row's ancestors above that depth were kept. */
	g_autofree uint32_t *kept_above = g_new0(uint32_t, count + 1);
	struct value *values = &g_array_index(result->values, struct value, 0);
	size_t kept = 0;
	uint32_t deepest = 0;

	for (size_t i = 0; i < count; i++) {
		struct row row = *result_row_at(result, i);
		/* A table may hold some rows of a tree, without their ancestors. */
		const uint32_t depth = MIN(row.depth, deepest);

		deepest = depth + 1;
		kept_above[depth + 1] = kept_above[depth] + chosen[i];
		if (!chosen[i])
			continue;
		row.depth = kept_above[depth];
		row.below_gap |= depth > 0 && kept_above[depth] == kept_above[depth - 1];
		g_array_index(result->rows, struct row, kept) = row;
		memmove(values + kept++ * width, values + i * width, width * sizeof(*values));
	}
	shrink(&result->rows, kept);
	shrink(&result->values, kept * width);
	result->left_out += count - kept;
}

void result_stream(struct result *result, struct row_source source)
{
	result->source = source;
	result->rows_wanted = SIZE_MAX;
}

static void keep_first_rows(struct result *result, size_t count)
{
	g_array_set_size(result->rows, count);
	g_array_set_size(result->values, count * result->columns->len);
}

bool result_next_rows(struct result *result)
{
	keep_first_rows(result, 0);
	while (result->source.add_row && !result->source_ended &&
	       result->rows->len < ROWS_AT_ONCE) {
		if (!result->source.add_row(result->source.state, result, &result->error)) {
			result->source_ended = true;
		} else if (result->rows_wanted-- == 0) {
			/* That row only showed that there are more. */
			keep_first_rows(result, result->rows->len - 1);
			result->left_out = UNCOUNTED;
			result->source_ended = true;
		}
	}
	/* Not before, since rows may borrow their text from it. */
	if (result->rows->len == 0)
		close_source(result);
	return result->rows->len > 0;
}

bool report_check_sources(const struct report *report, GError **error)
{
	for (size_t i = 0; i < report->results->len; i++) {
		const struct result *result = report->results->pdata[i];

		if (result->error) {
			g_propagate_error(error, g_error_copy(result->error));
			return false;
		}
	}
	return true;
}

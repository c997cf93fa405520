#include "analyze/views/pairs.h"

#include "analyze/format.h"
#include "analyze/grouping.h"
#include "analyze/quality.h"
#include "analyze/views/columns.h"
#include "base/clock.h"

struct result *add_pairs_table(struct report *report, const char *title)
{
	static const struct column columns[] = {
		{ "name", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY },
		{ "value", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY },
		{ "unit", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY },
		{ "description", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY },
		{ "name", COLUMN_TEXT, .flags = COLUMN_TEXT_ONLY | COLUMN_FAINT },
		{ "value", COLUMN_PROSE, .flags = COLUMN_TEXT_ONLY },
	};
	struct result *pairs = report_add(report, title);

	pairs->headless = true;
	ADD_COLUMNS(pairs, columns, 0);
	return pairs;
}

static void put_data(struct result *pairs, const char *name, struct value value, enum unit unit,
		     const char *description)
{
	result_row(pairs);
	result_text(pairs, name);
	result_value(pairs, value);
	result_text(pairs, isnan(value.number) ? NULL : unit_name(unit));
	result_text(pairs, description);
}

void put_text_pair(struct result *pairs, const char *name, const char *text)
{
	if (!text || !*text)
		return;
	put_data(pairs, name, (struct value){ text, NAN }, UNIT_COUNT, NULL);
	result_text(pairs, name);
	result_text(pairs, text);
}

void put_amount_pair(struct result *pairs, const char *name, double amount, enum unit unit,
		     const char *description)
{
	g_autofree char *text = format_amount(amount, unit);

	put_data(pairs, name, (struct value){ NULL, amount }, unit, description);
	result_text(pairs, name);
	if (description && *description)
		result_printf(pairs, "%s (%s)", text, description);
	else
		result_text(pairs, text);
}

void put_sentence_pair(struct result *pairs, const char *name, double amount, enum unit unit,
		       const char *sentence)
{
	put_data(pairs, name, (struct value){ NULL, amount }, unit, sentence);
	result_text(pairs, NULL);
	result_text(pairs, sentence);
}

size_t count_locations(const struct selection *selection, const char *by)
{
	g_autoptr(GPtrArray) groups = selection_split(selection, grouping_find(by, NULL));
	const struct group *last = groups->len ? groups->pdata[groups->len - 1] : NULL;

	return groups->len - (last && value_is_empty(last->labels[0].value));
}

double selected_duration(const struct selection *selection)
{
	const struct model *model = selection->model;
	const double from = (double)MAX(model->span.from, model->range.from);
	const double to = (double)MIN(model->span.to, model->range.to);

	if (model->phase)
		return (double)selection_time_within(selection, model->span) / NS_PER_SECOND;
	return MAX(to - from, 0) / NS_PER_SECOND;
}

void put_caveats(struct result *pairs, const struct selection *selection)
{
	g_autoptr(GArray) caveats = find_caveats(selection);

	for (size_t i = 0; i < caveats->len; i++) {
		const struct caveat *caveat = &g_array_index(caveats, struct caveat, i);

		put_sentence_pair(pairs, caveat->name, caveat->amount, caveat->unit, caveat->text);
	}
	if (caveats->len == 0)
		put_sentence_pair(pairs, "losses", 0, UNIT_COUNT, "nothing was lost or cut");
}

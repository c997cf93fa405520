/* Load over time, balancing steps and moves. Text condenses what CSV gives row by row. */
#include "analyze/load/load.h"

#include <inttypes.h>

#include "analyze/format.h"
#include "analyze/load/intervals.h"
#include "analyze/mpi/streams.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"
#include "base/clock.h"

enum {
	STRIP_WIDTH = 40,
	MOST_STRIPS = 32,
	STEP_ROWS = 12,
	PAIR_ROWS = 10,
};

/* Neighbouring lanes that share a row: each place shows the heaviest. */
struct strip {
	const struct load_lane *first, *last;
	double places[STRIP_WIDTH];
	double least, most;
	struct load_spread means;
};

struct chart {
	struct time_range range;
	size_t lanes_per_strip;
	struct strip strips[MOST_STRIPS];
	struct load_spread places[STRIP_WIDTH]; /* over all lanes */
	double most;
};

static double seconds(int64_t nanoseconds)
{
	return (double)nanoseconds / NS_PER_SECOND;
}

static double unless_negative(int64_t number)
{
	return number < 0 ? NAN : (double)number;
}

static int32_t pid_of(const struct selection *selection, const struct load_lane *lane)
{
	return process_of_thread(selection->catalog, lane->thread)->pid;
}

static struct result *name_kind(struct report *report, struct result *result, const char *kind)
{
	report_label(report, report->results->len - 1, (struct label){ "kind", { kind } });
	return result;
}

/* From the first known load to the last lane's end. */
static struct time_range known_range(const struct load_history *history, const struct model *model)
{
	struct time_range range = { INT64_MAX, INT64_MIN };

	for (size_t i = 0; i < history->lanes->len; i++) {
		const struct load_lane *lane = load_lane_at(history, i);

		if (lane->points->len == 0)
			continue;
		range.from = MIN(range.from, load_point_at(lane, 0).time);
		range.to = MAX(range.to, lane->life.to);
	}
	return common_range(range, model->range);
}

static int64_t edge_of_place(struct time_range range, int place)
{
	return range.from + (int64_t)(((__int128)range.to - range.from) * place / STRIP_WIDTH);
}

static void chart_lane(struct chart *chart, struct strip *strip, const struct model *model,
		       const struct load_lane *lane)
{
	const struct load_summary whole = load_summarize(model, lane, chart->range);

	if (!strip->first)
		*strip = (struct strip){ lane, .least = NAN, .most = NAN, .means = NO_SPREAD };
	strip->last = lane;
	strip->least = fmin(strip->least, whole.least);
	strip->most = fmax(strip->most, whole.most);
	load_spread_add(&strip->means, whole.mean);
	for (int i = 0; i < STRIP_WIDTH; i++) {
		const struct time_range place = { edge_of_place(chart->range, i),
						  edge_of_place(chart->range, i + 1) };
		const double mean = load_summarize(model, lane, place).mean;

		strip->places[i] = fmax(strip->places[i], mean);
		chart->most = fmax(chart->most, mean);
		load_spread_add(&chart->places[i], mean);
	}
}

static void put_levels(struct result *result, const double *places, double most)
{
	char levels[STRIP_WIDTH + 1] = "";

	for (int i = 0; i < STRIP_WIDTH; i++)
		levels[i] = chart_level(places[i] / most, 1);
	result_text(result, levels);
}

static void put_strip(struct result *result, const struct selection *selection,
		      const struct strip *strip, double most)
{
	result_row(result);
	if (strip->last->rank == NO_RANK)
		result_printf(result, "pid %d%s", pid_of(selection, strip->last),
			      strip->first == strip->last ? "" : " and others");
	else
		result_printf(result, strip->first == strip->last ? "%d" : "%d-%d",
			      strip->first->rank, strip->last->rank);
	result_number(result, strip->least);
	result_number(result, strip->means.mean);
	result_number(result, strip->most);
	put_levels(result, strip->places, most);
}

static void put_imbalance(struct result *result, const struct chart *chart)
{
	double excess[STRIP_WIDTH], least = NAN;
	struct load_spread factors = NO_SPREAD;

	for (int i = 0; i < STRIP_WIDTH; i++) {
		const double factor = imbalance_factor(chart->places[i]);

		excess[i] = factor > 1.001 ? factor - 1 : 0;
		least = fmin(least, factor);
		load_spread_add(&factors, factor);
	}

	const double numbers[] = { least, factors.mean, factors.most };

	result_row(result)->marked = true;
	result_text(result, "max/mean");
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		g_autofree char *text = format_amount(numbers[i], UNIT_RATIO);

		result_text(result, isfinite(numbers[i]) ? text : NULL);
	}
	put_levels(result, excess, factors.most - 1);
}

static void add_chart(struct report *report, const struct selection *selection,
		      const struct load_history *history)
{
	static const struct column columns[] = { { "rank", COLUMN_INTEGER },
						 { "min", COLUMN_AMOUNT },
						 { "mean", COLUMN_AMOUNT },
						 { "max", COLUMN_AMOUNT } };
	g_autofree struct chart *chart = g_new0(struct chart, 1);

	chart->range = known_range(history, selection->model);
	if (chart->range.to <= chart->range.from)
		return;
	chart->lanes_per_strip = (history->lanes->len + MOST_STRIPS - 1) / MOST_STRIPS;
	for (int i = 0; i < STRIP_WIDTH; i++)
		chart->places[i] = NO_SPREAD;
	for (size_t i = 0; i < history->lanes->len; i++)
		chart_lane(chart, &chart->strips[i / chart->lanes_per_strip], selection->model,
			   load_lane_at(history, i));

	g_autofree char *most = format_amount(chart->most, UNIT_COUNT);
	g_autofree char *from = format_amount(seconds(chart->range.from), UNIT_SECONDS);
	g_autofree char *to = format_amount(seconds(chart->range.to), UNIT_SECONDS);
	g_autofree char *ruler = g_strdup_printf("%-*s%s", STRIP_WIDTH - (int)strlen(to), from, to);
	g_autofree char *title = g_strdup_printf(
		"%s over time%s; a full block is %s",
		history->source == LOAD_WORK ? "Work held" : "Load",
		chart->lanes_per_strip > 1 ? ", of each row's heaviest rank" : "", most);
	struct result *result = add_titled_table(report, selection, title, 0);

	ADD_COLUMNS(result, columns, COLUMN_TEXT_ONLY);
	result_column(result, (struct column){ ruler, COLUMN_LEVELS, .flags = COLUMN_TEXT_ONLY });
	for (int i = 0; i < MOST_STRIPS && chart->strips[i].first; i++)
		put_strip(result, selection, &chart->strips[i], chart->most);
	if (history->lanes->len > 1)
		put_imbalance(result, chart);
}

static void add_points(struct report *report, const struct selection *selection,
		       const struct load_history *history)
{
	static const struct column columns[] = { { "time", COLUMN_INSTANT },
						 { "seconds", COLUMN_AMOUNT, UNIT_SECONDS },
						 { "rank", COLUMN_INTEGER },
						 { "pid", COLUMN_INTEGER },
						 { "load", COLUMN_AMOUNT } };
	const struct model *model = selection->model;
	struct result *result = name_kind(report, report_add(report, NULL), "load");

	ADD_COLUMNS(result, columns, COLUMN_DATA_ONLY);
	for (size_t l = 0; l < history->lanes->len; l++) {
		const struct load_lane *lane = load_lane_at(history, l);

		for (size_t i = 0; i < lane->points->len; i++) {
			const struct time_range held = load_point_range(lane, i);
			const int64_t left =
				model_time_within(model, lane->thread, held.from, held.to);

			if (left == 0 && !model_holds(model, lane->thread, held.from))
				continue;
			result_row(result);
			result_number(result, seconds(MAX(held.from, model->range.from)));
			result_number(result, seconds(left));
			result_number(result, unless_negative(lane->rank));
			result_number(result, pid_of(selection, lane));
			result_number(result, load_point_at(lane, i).load);
		}
	}
}

static char *describe_steps(const GArray *steps)
{
	struct load_spread before = NO_SPREAD, after = NO_SPREAD;
	double cost = 0;

	for (size_t i = 0; i < steps->len; i++) {
		const struct balance_step *step = &g_array_index(steps, struct balance_step, i);

		cost += step->longest_seconds;
		if (!step->before.lanes || !step->after.lanes)
			continue;
		load_spread_add(&before, imbalance_factor(step->before));
		load_spread_add(&after, imbalance_factor(step->after));
	}

	g_autofree char *took = format_amount(cost, UNIT_SECONDS);
	g_autofree char *from = format_amount(before.mean, UNIT_RATIO);
	g_autofree char *to = format_amount(after.mean, UNIT_RATIO);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "Balancing: %u step%s in %s", steps->len, steps->len == 1 ? "" : "s",
			took);
	if (before.lanes)
		g_string_append_printf(text, "; max/mean load went from %s to %s on average", from,
				       to);
	return g_string_free(text, FALSE);
}

static void add_steps(struct report *report, const struct selection *selection, const GArray *steps)
{
	static const struct column columns[] = {
		{ "step", COLUMN_INTEGER },
		{ "id", COLUMN_INTEGER },
		{ "time", COLUMN_INSTANT },
		{ "ranks", COLUMN_AMOUNT },
		{ "seconds", COLUMN_AMOUNT, UNIT_SECONDS },
		{ "rank_seconds", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_DATA_ONLY },
		{ "before", COLUMN_AMOUNT, UNIT_RATIO },
		{ "after", COLUMN_AMOUNT, UNIT_RATIO },
		{ "max_before", COLUMN_AMOUNT, .flags = COLUMN_DATA_ONLY },
		{ "max_after", COLUMN_AMOUNT, .flags = COLUMN_DATA_ONLY },
		{ "moved", COLUMN_AMOUNT },
	};
	g_autofree char *title = describe_steps(steps);
	struct result *result =
		name_kind(report, add_titled_table(report, selection, title, STEP_ROWS), "step");

	ADD_COLUMNS(result, columns, 0);
	for (size_t i = 0; i < steps->len; i++) {
		const struct balance_step *step = &g_array_index(steps, struct balance_step, i);
		const double values[] = { step->number,
					  unless_negative(step->id),
					  seconds(step->time.from),
					  step->lanes,
					  step->longest_seconds,
					  step->summed_seconds,
					  imbalance_factor(step->before),
					  imbalance_factor(step->after),
					  step->before.most,
					  step->after.most,
					  step->moved };

		result_row(result)->weight = fmax(imbalance_factor(step->before), 0);
		for (size_t v = 0; v < G_N_ELEMENTS(values); v++)
			result_number(result, values[v]);
	}
}

static void add_moves(struct report *report, const GArray *moves)
{
	static const struct column columns[] = { { "time", COLUMN_INSTANT },
						 { "from", COLUMN_INTEGER },
						 { "to", COLUMN_INTEGER },
						 { "amount", COLUMN_AMOUNT } };
	struct result *result = name_kind(report, report_add(report, NULL), "move");

	ADD_COLUMNS(result, columns, COLUMN_DATA_ONLY);
	for (size_t i = 0; i < moves->len; i++) {
		const struct load_move *move = &g_array_index(moves, struct load_move, i);

		result_row(result);
		result_number(result, seconds(move->time));
		result_number(result, unless_negative(move->from));
		result_number(result, unless_negative(move->to));
		result_number(result, move->amount);
	}
}

static int compare_ends(const void *left, const void *right)
{
	const struct load_move *a = left, *b = right;

	return a->from != b->from ? (a->from > b->from) - (a->from < b->from)
				  : (a->to > b->to) - (a->to < b->to);
}

/* Sorts the moves. */
static void add_pairs(struct report *report, const struct selection *selection, GArray *moves)
{
	g_array_sort(moves, compare_ends);

	const struct load_move *all = (const struct load_move *)moves->data;
	double whole = 0;

	for (size_t i = 0; i < moves->len; i++)
		whole += all[i].amount;

	const struct column columns[] = { { "from", COLUMN_INTEGER },
					  { "to", COLUMN_INTEGER },
					  { "moves", COLUMN_AMOUNT },
					  { "amount", COLUMN_AMOUNT, UNIT_COUNT, COLUMN_BAR,
					    whole } };
	g_autofree char *amount = format_amount(whole, UNIT_COUNT);
	g_autofree char *title = g_strconcat("Work moved: ", amount, NULL);
	struct result *result = add_titled_table(report, selection, title, PAIR_ROWS);

	ADD_COLUMNS(result, columns, COLUMN_TEXT_ONLY);
	for (size_t first = 0, next = 0; first < moves->len; first = next) {
		const int64_t ends[] = { all[first].from, all[first].to };
		double sum = 0;

		for (; next < moves->len && compare_ends(&all[first], &all[next]) == 0; next++)
			sum += all[next].amount;
		result_row(result)->weight = sum;
		for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
			result_value(result,
				     (struct value){ ends[i] < 0 ? "?" : NULL, (double)ends[i] });
		result_number(result, (double)(next - first));
		result_number(result, sum);
	}
}

static void add_notes(struct report *report, const struct selection *selection,
		      const struct load_history *history)
{
	if (history->source == LOAD_NONE)
		report_note(report,
			    "%s holds no load: record with `--events FILE`, and define events "
			    "of type load, or work_created and work_finished",
			    selection->model->path);
	if (history->underflows)
		report_note(report,
			    "%" PRIu64 " time%s, work left a rank that was not seen to get it: "
			    "its load was higher than shown",
			    history->underflows, history->underflows == 1 ? "" : "s");
	if (history->uneven_steps)
		report_note(report,
			    "the ranks made different numbers of balancing steps, which were "
			    "therefore joined by their times");
	if (selection->by || selection->focus)
		report_note(report,
			    "load belongs to a rank as a whole: --by and --function do not apply");
}

bool view_load(const struct selection *selection, struct report *report, GError **error)
{
	g_autoptr(LoadHistory) history = load_history_create(selection, error);

	if (!history)
		return false;
	add_chart(report, selection, history);
	add_points(report, selection, history);
	add_steps(report, selection, history->steps);
	add_moves(report, history->moves);
	add_pairs(report, selection, history->moves);
	add_notes(report, selection, history);
	return true;
}

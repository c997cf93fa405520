#include "analyze/diff/side.h"

#include "analyze/derived/derived.h"
#include "analyze/mpi/streams.h"
#include "analyze/views/columns.h"
#include "analyze/views/pairs.h"
#include "base/clock.h"

/* Counters are read exactly, but go to the call paths at which samples find the thread. */
#define COUNTERS_STREAM "counters"
#define COUNT_FIELD (-1)
#define NUDGE 0.1 /* of a deviation */

struct source {
	stream_id stream;
	int field;
	metric_id metric;
};

static bool is_part_of(const struct catalog *catalog, metric_id part, metric_id whole)
{
	while (part != NO_ID && part != whole)
		part = catalog_metric(catalog, part)->parent;
	return part == whole;
}

/* The samples that feed a metric or a part of it. Without any, the stream is NO_ID. */
static struct source find_source(const struct catalog *catalog, metric_id metric)
{
	const stream_id counters = catalog_find_stream(catalog, COUNTERS_STREAM);
	struct source source = { NO_ID, .metric = metric };

	for (stream_id id = 0; id < catalog_count(catalog, TABLE_STREAMS); id++) {
		const struct stream *stream = catalog_stream(catalog, id);

		if (stream->kind != STREAM_SAMPLES && id != counters)
			continue;
		for (int field = COUNT_FIELD; field < (int)stream->field_count; field++) {
			const metric_id fed = field == COUNT_FIELD ? stream->count_metric
								   : stream->fields[field].metric;

			if (fed == metric)
				return (struct source){ id, field, fed };
			if (is_part_of(catalog, fed, metric))
				source = (struct source){ id, field,
							  source.stream == NO_ID ? fed : metric };
		}
	}
	return source;
}

/* The samples' mean size, weighted by size: right for unequal ones too. */
static bool measure_step(const struct selection *selection, struct source source, double *step,
			 GError **error)
{
	const struct catalog *catalog = selection->catalog;
	const enum field_kind kind =
		catalog_stream(catalog, source.stream)->fields[source.field].kind;
	g_autofree bool *streams = only_streams(catalog, source.stream, NO_ID);
	GError *failure = NULL;
	double sum = 0, squares = 0;

	g_autoptr(SelectionScan) scan = selection_scan_open(selection, streams, false);

	for (const struct event *event; (event = selection_scan_next(scan, &failure));) {
		const double size = fabs((double)event->fields[source.field]);

		sum += size;
		squares += size * size;
	}
	*step = sum > 0 ? squares / sum : 0;
	if (kind == FIELD_NANOSECONDS || kind == FIELD_DURATION)
		*step /= NS_PER_SECOND;
	return pass_failure(failure, error);
}

static double seconds_within(const struct model *model, thread_id thread, int64_t from, int64_t to)
{
	return (double)model_time_within(model, thread, from, to) / NS_PER_SECOND;
}

static void measure_extent(struct side *side)
{
	const struct selection *selection = &side->selection;

	side->ranks = (uint32_t)count_locations(selection, "rank");
	side->wall =
		(double)selection_time_within(selection, selection->model->span) / NS_PER_SECOND;
	side->factor = 1;
	if (side->normalization == NORMALIZE_RANK && side->ranks > 0)
		side->factor /= side->ranks;
	if (side->normalization == NORMALIZE_SECOND && side->wall > 0)
		side->factor /= side->wall;
}

/* A pre-derived metric is as noisy as its first operand. Gives how much larger its steps are. */
static double trace_origin(const struct selection *selection, metric_id *metric)
{
	const struct derivation *origin = NULL;
	double scale = 1;

	while ((origin = derived_cells_origin(selection->list->derived, *metric)) &&
	       origin->operands->len > 0) {
		scale *= origin->scale;
		*metric = g_array_index(origin->operands, metric_id, 0);
	}
	return scale;
}

bool side_init(struct side *side, const struct selection *selection,
	       enum normalization normalization, GError **error)
{
	const uint32_t count = selection->metric_count;

	*side = (struct side){ *selection, g_new0(metric_id, 2 * (size_t)count),
			       g_new0(enum value_type, 2 * (size_t)count),
			       g_new0(struct sampling, count), normalization };
	if (normalization == NORMALIZE_SECOND && selection->model->is_profile)
		return fail_usage(error,
				  "%s is a profile, which has sums but no times: it cannot be "
				  "compared per second",
				  selection->model->path);
	measure_extent(side);
	for (uint32_t i = 0; i < count; i++) {
		metric_id origin = selection->metrics[i];
		const double scale = trace_origin(selection, &origin);
		const struct source source = find_source(selection->catalog, origin);
		const bool is_own = origin == selection->metrics[i];
		struct sampling *sampling = &side->sampling[i];

		side->summed[i] = selection->metrics[i];
		side->summed[count + i] = is_own ? source.metric : selection->metrics[i];
		side->types[i] = side->types[count + i] =
			catalog_metric(selection->catalog, selection->metrics[i])->type;
		if (source.stream == NO_ID)
			continue;
		sampling->exact_in_total =
			catalog_stream(selection->catalog, source.stream)->kind != STREAM_SAMPLES &&
			!selection->focus && is_own;
		if (source.field == COUNT_FIELD)
			sampling->step = 1;
		else if (!measure_step(selection, source, &sampling->step, error))
			return false;
		sampling->step *= scale;
	}
	return true;
}

void side_deinit(struct side *side)
{
	g_free(side->summed);
	g_free(side->types);
	g_free(side->sampling);
}

struct side side_part(const struct side *side, const struct selection *part)
{
	struct side copy = *side;

	copy.selection.by = NULL;
	copy.selection.threads = part ? part->threads : NULL;
	copy.selection.thread_count = part ? part->thread_count : 0;
	measure_extent(&copy);
	return copy;
}

struct selection side_summing(const struct side *side)
{
	struct selection selection = side->selection;

	selection.metrics = side->summed;
	selection.metric_count *= 2;
	return selection;
}

static struct estimate measured(const struct side *side, uint32_t index, const double *sums)
{
	return (struct estimate){ sums[index], fabs(sums[side->selection.metric_count + index]),
				  side->sampling[index].step };
}

/* The operands are normalised, and each is moved by its own noise to find the formula's. */
static struct estimate estimate_formula(const struct side *side, struct shown_metric metric,
					const struct row_values *row, bool is_total)
{
	const uint32_t count = side->selection.metric_count;
	double (*const evaluate)(struct shown_metric, const struct row_values *) =
		is_total ? shown_total : shown_self;
	const double *const sums[] = { row->self, row->total };
	g_autofree double *values = g_new(double, 2 * (size_t)count);
	const bool is_whole = row->self == row->total;
	const struct row_values scaled = { values, is_whole ? values : values + count, row->site };
	double variance = 0;

	for (uint32_t i = 0; i < 2 * count; i++)
		values[i] = sums[i / count][i % count] *
			    (is_summed(side->types[i % count]) ? side->factor : 1);

	const double value = evaluate(metric, &scaled);

	for (uint32_t i = 0; !isnan(value) && i < (is_whole ? 1 : 2) * count; i++) {
		const struct estimate operand = measured(side, i % count, sums[i / count]);
		const double kept = values[i];

		if (!(operand.sampled * operand.step > 0))
			continue;
		values[i] += NUDGE * side->factor * sqrt(operand.sampled * operand.step);

		const double change = (evaluate(metric, &scaled) - value) / NUDGE;

		variance += isnan(change) ? 0 : change * change;
		values[i] = kept;
	}

	const double size = value != 0 ? fabs(value) : sqrt(variance);

	return (struct estimate){ value, size, size > 0 ? variance / size : 0 };
}

struct estimate side_estimate(const struct side *side, uint32_t shown, const struct row_values *row,
			      bool is_total)
{
	const double *sums = is_total ? row->total : row->self;
	const struct shown_metric metric = selection_shown(&side->selection, shown);
	const struct estimate dividend = measured(side, metric.dividend, sums);

	if (is_unknown(&side->selection, metric))
		return (struct estimate){ NAN };
	if (metric.list)
		return estimate_formula(side, metric, row, is_total);
	if (!isfinite(shown_value(metric, sums)))
		return (struct estimate){ NAN };
	if (!is_ratio(metric) && !metric_is_summed(side->selection.catalog, metric.metric))
		return dividend; /* It has no mean per rank or second. */
	if (!is_ratio(metric))
		return estimate_scaled(dividend, side->factor);
	return estimate_scaled(estimate_ratio(dividend, measured(side, metric.divisor, sums)),
			       metric.factor);
}

/*
 * A clock that ticks evenly measures a thread that always runs almost exactly. What is left to
 * chance is binomial: it falls with the share of the thread's life that was sampled.
 */
static double time_left_to_chance(const struct side *side, uint32_t index)
{
	const metric_id metric = side->summed[side->selection.metric_count + index];
	double sum = 0;

	for (uint32_t i = 0; i < side->selection.thread_count; i++) {
		struct selection one = side->selection;

		one.threads += i;
		one.thread_count = 1;

		const struct thread *thread = catalog_thread(one.catalog, *one.threads);
		const double life =
			seconds_within(one.model, *one.threads, thread->start, thread->end);
		const double used = selection_sum(&one, metric);

		if (used > 0)
			sum += used * (life > 0 ? fmax(1 - used / life, 0) : 1) +
			       side->sampling[index].step;
	}
	return sum;
}

struct estimate side_total(const struct side *side, uint32_t shown)
{
	const struct selection summing = side_summing(side);
	const uint32_t count = side->selection.metric_count;
	g_autofree double *sums = selection_sums(&summing);

	for (uint32_t i = 0; i < count; i++) {
		if (side->sampling[i].exact_in_total)
			sums[count + i] = 0;
		else if (catalog_metric(summing.catalog, side->summed[i])->unit == UNIT_SECONDS)
			sums[count + i] = time_left_to_chance(side, i);
	}
	return side_estimate(side, shown, &(struct row_values){ sums, sums }, true);
}

const struct metric *side_metric(const struct side *side, uint32_t shown)
{
	return catalog_metric(side->selection.catalog,
			      selection_shown(&side->selection, shown).metric);
}

const char *side_metric_name(const struct side *side, uint32_t shown)
{
	return catalog_string(side->selection.catalog, side_metric(side, shown)->name);
}

/* Gives formulas the values of metrics: from a table's row, or from the profile by call path. */
#include <string.h>

#include "analyze/call_tree.h"
#include "analyze/derived/state.h"

struct path_values *path_values_create(struct derived *derived, metric_id metric)
{
	const struct call_paths *paths = derived_paths(derived);
	const uint32_t length = paths->all->len;
	struct path_values *values = g_new(struct path_values, 1);

	*values = (struct path_values){
		paths,
		metric == NO_ID ? VALUE_DOUBLE : catalog_metric(derived->catalog, metric)->type,
		.self = g_new(double, length),
		.total = g_new(double, length),
		.is_reached = g_new0(bool, length),
		.reached = g_new(uint32_t, length),
		.threads = g_array_new(FALSE, FALSE, sizeof(thread_id)),
	};
	for (uint32_t i = 0; i < length; i++)
		values->self[i] = values->total[i] = no_value(values->type);
	if (metric != NO_ID)
		values->by_thread = cells_sort_by_thread(derived->model, metric, ROOT_NODE, NULL);
	return values;
}

void path_values_destroy(struct path_values *values)
{
	if (!values)
		return;
	cells_by_thread_deinit(&values->by_thread);
	g_free(values->self);
	g_free(values->total);
	g_free(values->is_reached);
	g_free(values->reached);
	g_array_unref(values->threads);
	g_free(values);
}

void path_values_clear(struct path_values *values)
{
	for (guint i = 0; i < values->reached_count; i++) {
		const uint32_t path = values->reached[i];

		values->self[path] = values->total[path] = no_value(values->type);
		values->is_reached[path] = false;
	}
	values->reached_count = 0;
}

void path_values_reach(struct path_values *values, uint32_t path)
{
	guint first = values->reached_count;

	for (; !values->is_reached[path]; path = call_path_at(values->paths, path)->parent) {
		values->is_reached[path] = true;
		values->reached[values->reached_count++] = path;
	}

	uint32_t *listed = values->reached;

	for (guint end = values->reached_count; first + 1 < end; first++, end--) {
		path = listed[first];
		listed[first] = listed[end - 1];
		listed[end - 1] = path;
	}
}

static void add_cells(struct path_values *values, const struct cell *cells, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const uint32_t path = call_path_of(values->paths, cells[i].node);

		path_values_reach(values, path);
		values->total[path] = values->self[path] =
			combine(values->type, values->self[path], cells[i].value);
	}
}

static void sum_upwards(struct path_values *values)
{
	for (guint i = values->reached_count; i-- > 1;) {
		const uint32_t path = values->reached[i];
		double *above = &values->total[call_path_at(values->paths, path)->parent];

		*above = combine(values->type, *above, values->total[path]);
	}
}

void path_values_load(struct path_values *values, const thread_id *threads, uint32_t count)
{
	const size_t *starts = values->by_thread.starts;

	path_values_clear(values);
	for (uint32_t i = 0; i < count; i++)
		add_cells(values, values->by_thread.cells + starts[threads[i]],
			  starts[threads[i] + 1] - starts[threads[i]]);
	sum_upwards(values);
}

/* Tells whether `known` held others. */
static bool remember_threads(GArray *known, const thread_id *threads, uint32_t count)
{
	if (known->len == count &&
	    (!count || memcmp(known->data, threads, count * sizeof(*threads)) == 0))
		return false;
	g_array_append_vals(g_array_set_size(known, 0), threads, count);
	return true;
}

static struct path_values *values_for(struct derived *derived, metric_id metric, enum path_use use)
{
	struct path_values **values = &formula_of(derived, metric)->values[use];

	if (!*values)
		*values = path_values_create(derived, metric);
	return *values;
}

static double read_profile(const struct point *point, metric_id metric)
{
	struct derived *derived = point->derived;
	const bool of_all = point->thread_count == derived->all_threads->len;
	struct path_values *values =
		values_for(derived, metric, of_all ? FOR_ALL_THREADS : FOR_SOME_THREADS);

	if (of_all ? !values->threads->len
		   : remember_threads(values->threads, point->threads, point->thread_count)) {
		const GArray *cells =
			derived_aggregate(derived, metric, point->threads, point->thread_count);

		remember_threads(values->threads, point->threads, point->thread_count);
		path_values_load(values, point->threads, cells ? 0 : point->thread_count);
		if (cells) {
			add_cells(values, (const struct cell *)cells->data, cells->len);
			sum_upwards(values);
		}
		cubepl_charge(derived->cubepl, values->reached_count);
	}
	return (point->is_total || !point->path ? values->total : values->self)[point->path];
}

static double metric_at(const struct point *point, metric_id metric)
{
	if (formula_of(point->derived, metric)->is_postderived)
		return evaluate_at(point, metric);
	if (!point->row)
		return read_profile(point, metric);

	const double *values = point->is_total ? point->row->total : point->row->self;

	return values ? values[g_array_index(point->places, uint32_t, metric) - 1] : NAN;
}

static double give_value(const struct cubepl_context *context,
			 const struct cubepl_reference *reference, node_id node, thread_id thread)
{
	struct point point = *(const struct point *)context->data;
	const struct derived *derived = point.derived;

	if (reference->call_tree != CUBEPL_SAME)
		point.is_total = reference->call_tree == CUBEPL_INCLUSIVE;
	if (reference->scope == CUBEPL_FIXED) {
		point = (struct point){ point.derived,
					.threads = (const thread_id *)derived->all_threads->data,
					.thread_count = derived->all_threads->len,
					.is_total = true };
	} else if (reference->scope == CUBEPL_CALL) {
		const struct call_paths *paths = derived_paths(point.derived);

		if (node >= paths->of_node->len)
			return 0;
		point.row = NULL;
		point.path = node == ROOT_NODE ? 0 : call_path_of(paths, node);
		if (thread != NO_ID) {
			point.threads = &thread;
			point.thread_count = 1;
		}
	}
	return metric_at(&point, reference->metric);
}

static struct cubepl_context context_at(const struct point *point, metric_id metric)
{
	struct cubepl_context context = { give_value, (void *)point, metric, NO_ID, NO_ID, NO_ID };

	if (point->path && point->path != NO_ID) {
		const struct call_path *path = call_path_at(point->derived->paths, point->path);

		context.node = path->node;
		context.function = path->function;
	} else if (point->row && point->row->site) {
		context.function = point->row->site->function;
	}
	if (point->thread_count == 1)
		context.thread = point->threads[0];
	return context;
}

double evaluate_at(const struct point *point, metric_id metric)
{
	const struct formula *formula = formula_of(point->derived, metric);
	const struct cubepl_context context = context_at(point, metric);

	if ((formula->reads_node && context.node == NO_ID) ||
	    ((formula->traits & CUBEPL_READS_CALL_PATH) && context.function == NO_ID))
		return NAN;
	return cubepl_evaluate(formula->parts[FORMULA_VALUE], &context);
}

double evaluate_operator(struct derived *derived, metric_id metric, enum formula_part part,
			 double left, double right)
{
	const struct point everywhere = { derived,
					  .threads = (const thread_id *)derived->all_threads->data,
					  .thread_count = derived->all_threads->len,
					  .is_total = true };
	struct cubepl_context context = context_at(&everywhere, metric);

	context.arg1 = left;
	context.arg2 = right;
	return cubepl_evaluate(formula_of(derived, metric)->parts[part], &context);
}

static uint32_t path_of_row(const struct call_paths *paths, const struct row_values *row)
{
	if (!row->tree)
		return NO_ID;

	const struct tree_node *nodes = row->tree->nodes;
	const uint32_t depth = nodes[row->tree_node].depth;
	g_autofree function_id *functions = g_new0(function_id, depth + 1);
	uint32_t path = 0;

	for (uint32_t at = row->tree_node; at != 0; at = nodes[at].parent)
		functions[nodes[at].depth] = nodes[at].site.function;
	for (uint32_t i = 1; i <= depth && (path || i == 1); i++)
		path = call_paths_child(paths, path, functions[i]);
	return path ?: NO_ID;
}

double derived_value(struct shown_metric shown, const struct row_values *row, bool is_total)
{
	struct derived *derived = shown.list->derived;
	const bool reads_node = formula_of(derived, shown.metric)->reads_node;
	const struct point point = {
		derived,
		row,
		shown.list->places,
		reads_node ? path_of_row(derived->paths, row) : NO_ID,
		shown.threads,
		shown.thread_count,
		is_total,
	};
	const double value = evaluate_at(&point, shown.metric);

	return isfinite(value) ? value + 0.0 : NAN; /* never -0 */
}

bool subtract_callees(struct derived *derived, metric_id metric, struct path_values *values)
{
	const bool has_minus = formula_of(derived, metric)->parts[FORMULA_MINUS];
	const uint32_t *reached = values->reached;
	bool is_reversible = true;

	/* At first, `self` gathers the callees' totals. */
	for (guint i = values->reached_count; i-- > 1;) {
		const uint32_t path = reached[i];
		const double total = values->total[path], callees = values->self[path];
		const double rounding = SUM_ROUNDING * fmax(fabs(total), fabs(callees));
		double *above = &values->self[call_path_at(values->paths, path)->parent];
		double self = total;

		if (!is_no_value(values->type, callees))
			self = has_minus ? evaluate_operator(derived, metric, FORMULA_MINUS, total,
							     callees)
					 : total - callees;
		is_reversible &= !(fabs(combine(values->type, self, callees) - total) > rounding);
		values->self[path] = fabs(self) <= rounding ? 0 : self;
		*above = combine(values->type, *above, total);
	}
	return is_reversible;
}

/* `seen` of the locations are in `*sum`. Those up to `position` have nothing at this path. */
static void pass_empty(struct derived *derived, metric_id metric, double *sum, uint32_t seen,
		       uint32_t position)
{
	for (; seen < position; seen++) {
		const double next =
			seen ? evaluate_operator(derived, metric, FORMULA_AGGREGATE, *sum, 0) : 0;

		if (seen && !(next < *sum || next > *sum))
			return;
		*sum = next;
	}
}

static void aggregate(struct derived *derived, metric_id metric, const thread_id *threads,
		      uint32_t count, GArray *cells)
{
	struct path_values *one = values_for(derived, metric, FOR_AGGREGATING);
	g_autoptr(PathValues) all = path_values_create(derived, NO_ID);
	g_autofree uint32_t *seen = g_new0(uint32_t, one->paths->all->len);
	const bool is_inclusive =
		catalog_metric(derived->catalog, metric)->formula_kind == PREDERIVED_INCLUSIVE &&
		is_summed(one->type);
	double *sums = is_inclusive ? all->total : all->self;

	for (uint32_t t = 0; t < count; t++) {
		path_values_load(one, &threads[t], 1);
		for (guint i = 1; i < one->reached_count; i++) {
			const uint32_t path = one->reached[i];
			const double value = (is_inclusive ? one->total : one->self)[path];

			if (is_no_value(one->type, value))
				continue;
			path_values_reach(all, path);
			pass_empty(derived, metric, &sums[path], seen[path], t);
			sums[path] = t ? evaluate_operator(derived, metric, FORMULA_AGGREGATE,
							   sums[path], value)
				       : value;
			seen[path] = t + 1;
		}
	}
	for (guint i = 1; i < all->reached_count; i++) {
		const uint32_t path = all->reached[i];

		if (seen[path])
			pass_empty(derived, metric, &sums[path], seen[path], count);
	}
	if (is_inclusive)
		subtract_callees(derived, metric, all);
	for (guint i = 1; i < all->reached_count; i++) {
		const uint32_t path = all->reached[i];
		const struct cell cell = { call_path_at(all->paths, path)->node, threads[0],
					   all->self[path] };

		if (cell.value != 0)
			g_array_append_val(cells, cell);
	}
}

const GArray *derived_aggregate(struct derived *derived, metric_id metric, const thread_id *threads,
				uint32_t count)
{
	struct formula *formula = formula_of(derived, metric);

	if (!formula->aggregates || count < 2)
		return NULL;
	if (!formula->aggregated) {
		formula->aggregated = g_array_new(FALSE, FALSE, sizeof(struct cell));
		formula->aggregated_threads = g_array_new(FALSE, FALSE, sizeof(thread_id));
	}
	if (remember_threads(formula->aggregated_threads, threads, count))
		aggregate(derived, metric, threads, count,
			  g_array_set_size(formula->aggregated, 0));
	return formula->aggregated;
}

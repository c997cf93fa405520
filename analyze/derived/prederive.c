/* Evaluates a pre-derived metric for each call path and thread, one thread at a time. */
#include <stdlib.h>

#include "analyze/derived/state.h"
#include "store/layout.h"

/* For formulas that are not 0 where nothing was measured. */
#define MAX_EMPTY_EVALUATIONS 200e6
#define MAX_EMPTY_CELLS 20e6

/* An operand's cell. */
struct share {
	uint32_t path;
	node_id node;
	uint32_t operand;
	double value;
};

struct pass {
	struct derived *derived;
	metric_id metric;
	struct formula *formula;
	enum value_type type;
	bool is_inclusive, reads_totals;
	uint32_t width; /* the number of operands */
	GPtrArray *operands;
	struct path_values *result;
	GArray *always; /* of uint32_t: the paths that may have a value without any operand */
	bool *is_always;
	node_id *
		only_node; /* by path: where the thread's cells are; 0 for none, NO_ID if several */
	GArray *shares;	   /* of the paths with several nodes */
	GArray *portions;  /* of struct cell: one of those paths' */
	double *self, *total;
	struct row_values row;
	struct point point;
	double undefined, filled_empty, size, operand_size;
};

/* Whether an operator is a sum, minimum or maximum, by trying it. */
static bool classify(struct derived *derived, metric_id metric, enum formula_part part,
		     enum value_type *type)
{
	static const enum value_type types[] = { VALUE_DOUBLE, VALUE_MINIMUM, VALUE_MAXIMUM };
	static const double trials[][2] = { { 3, 5 },	      { 7.5, 2 },     { 0, 4 },	   { 6, 6 },
					    { 0x1p-30, 0.5 }, { 1e15, 3e14 }, { -2, 1.25 } };

	for (size_t t = 0; t < G_N_ELEMENTS(types); t++) {
		bool fits = true;

		for (size_t i = 0; fits && i < G_N_ELEMENTS(trials); i++)
			fits = evaluate_operator(derived, metric, part, trials[i][0],
						 trials[i][1]) ==
			       combine(types[t], trials[i][0], trials[i][1]);
		if (fits) {
			*type = types[t];
			return true;
		}
	}
	return false;
}

static bool choose_type(struct pass *pass, GError **error)
{
	struct derived *derived = pass->derived;
	struct cubepl_formula *const *parts = pass->formula->parts;
	enum value_type over_locations = VALUE_DOUBLE;

	if (parts[FORMULA_PLUS] && !classify(derived, pass->metric, FORMULA_PLUS, &pass->type))
		return derived_check(derived, error) &&
		       fail(error,
			    "the plus of %s must be a sum, a minimum or a maximum of arg1 and "
			    "arg2: "
			    "views combine call paths in no fixed order",
			    metric_name(derived->catalog, pass->metric));
	pass->formula->aggregates =
		parts[FORMULA_AGGREGATE] &&
		!(classify(derived, pass->metric, FORMULA_AGGREGATE, &over_locations) &&
		  over_locations == pass->type);
	if (catalog_metric(derived->catalog, pass->metric)->type != VALUE_SCALING)
		catalog_edit_metric(derived->catalog, pass->metric)->type = pass->type;
	return true;
}

static struct path_values *operand_at(const struct pass *pass, uint32_t index)
{
	return pass->operands->pdata[index];
}

static double evaluate_path(struct pass *pass, uint32_t path)
{
	pass->point.path = path;
	return evaluate_at(&pass->point, pass->metric);
}

/* Gives whether any operand has a value that the formula reads. */
static bool fetch_operands(struct pass *pass, uint32_t path)
{
	bool any = false;

	for (uint32_t i = 0; i < pass->width; i++) {
		const struct path_values *operand = operand_at(pass, i);

		pass->self[i] = operand->self[path];
		pass->total[i] = operand->total[path];
		any |= !is_no_value(operand->type, pass->self[i]) ||
		       (pass->reads_totals && !is_no_value(operand->type, pass->total[i]));
	}
	return any;
}

static bool is_something(double value)
{
	return isfinite(value) && value != 0;
}

static bool fail_too_dense(const struct pass *pass, double limit, GError **error)
{
	return fail(
		error,
		"%s may have a value even where nothing was measured, in more than %.0f million "
		"pairs of call path and thread: multiply it by a metric, or make it post-derived",
		metric_name(pass->derived->catalog, pass->metric), limit / 1e6);
}

/* No thread is loaded yet, so every operand is empty. */
static bool find_always(struct pass *pass, GError **error)
{
	const struct formula *formula = pass->formula;
	const GArray *references = cubepl_references(formula->parts[FORMULA_VALUE]);
	const bool is_opaque =
		!formula->is_local || (formula->traits & (CUBEPL_READS_LOCATION | CUBEPL_VARIES));
	const uint32_t count = pass->result->paths->all->len;
	bool keeps_zero = cubepl_keeps_zero(formula->parts[FORMULA_VALUE]) && formula->is_local;
	bool has_value = true;

	for (guint i = 0; i < references->len; i++)
		keeps_zero &= !derived_formula(
			pass->derived,
			g_array_index(references, struct cubepl_reference, i).metric);
	fetch_operands(pass, 0);
	for (uint32_t path = 1; !keeps_zero && path < count; path++) {
		if (!is_opaque && (path == 1 || formula->traits))
			has_value = is_something(evaluate_path(pass, path));
		/* Every selection adds that marker, used or not. */
		pass->is_always[path] =
			has_value && path != call_path_of(pass->result->paths, ROOT_NODE);
		if (pass->is_always[path])
			g_array_append_val(pass->always, path);
	}

	const double limit = is_opaque ? MAX_EMPTY_EVALUATIONS : MAX_EMPTY_CELLS;

	return (double)pass->always->len * pass->derived->all_threads->len <= limit ||
	       fail_too_dense(pass, limit, error);
}

static void load_thread(struct pass *pass, thread_id thread)
{
	path_values_clear(pass->result);
	for (guint i = 0; i < pass->always->len; i++)
		path_values_reach(pass->result, g_array_index(pass->always, uint32_t, i));
	for (uint32_t m = 0; m < pass->width; m++) {
		struct path_values *operand = operand_at(pass, m);
		const struct cells_by_thread *all = &operand->by_thread;

		path_values_load(operand, &thread, 1);
		for (size_t i = all->starts[thread]; i < all->starts[thread + 1]; i++) {
			const uint32_t path = call_path_of(operand->paths, all->cells[i].node);
			const node_id node =
				all->cells[i].node ?: call_path_at(operand->paths, path)->node;
			node_id *only = &pass->only_node[path];

			*only = !*only || *only == node ? node : NO_ID;
			path_values_reach(pass->result, path);
		}
	}
}

static void evaluate_thread(struct pass *pass)
{
	struct path_values *result = pass->result;
	double *values = pass->is_inclusive ? result->total : result->self;

	for (guint i = 1; i < result->reached_count; i++) {
		const uint32_t path = result->reached[i];
		const bool is_filled = fetch_operands(pass, path);

		if (!is_filled && !pass->is_always[path])
			continue;

		const double value = evaluate_path(pass, path);

		if (!isfinite(value)) {
			pass->undefined += is_filled;
			continue;
		}
		values[path] = value;
		pass->filled_empty += !is_filled && value != 0;
		if (value != 0 && pass->width > 0) {
			pass->size += fabs(value);
			pass->operand_size +=
				fabs((pass->is_inclusive ? pass->total : pass->self)[0]);
		}
	}
}

static void store(const struct pass *pass, node_id node, double value)
{
	if (!is_no_value(pass->type, value))
		profile_append(pass->derived->model->profile, pass->metric,
			       (struct cell){ node, pass->point.threads[0], value });
}

/* What the formula gives for each instruction alone. Returns their sum. */
static double evaluate_portions(struct pass *pass, const struct share *shares, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count;) {
		struct cell portion = { shares[i].node };

		for (uint32_t m = 0; m < pass->width; m++)
			pass->self[m] = pass->total[m] = no_value(operand_at(pass, m)->type);
		for (; i < count && shares[i].node == portion.node; i++)
			pass->self[shares[i].operand] = pass->total[shares[i].operand] =
				shares[i].value;
		portion.value = evaluate_path(pass, shares[0].path);
		sum += portion.value;
		g_array_append_val(pass->portions, portion);
	}
	return sum;
}

/* Spreads a path's value over its instructions: exactly if the formula adds up there. */
static void store_shares(struct pass *pass, const struct share *shares, size_t count)
{
	const double value = pass->result->self[shares[0].path];
	uint32_t first = UINT32_MAX;
	double whole = 0;

	g_array_set_size(pass->portions, 0);
	if (!(pass->formula->traits & CUBEPL_VARIES) &&
	    fabs(evaluate_portions(pass, shares, count) - value) <= SUM_ROUNDING * fabs(value)) {
		for (guint i = 0; i < pass->portions->len; i++) {
			const struct cell *portion = &g_array_index(pass->portions, struct cell, i);

			store(pass, portion->node, portion->value);
		}
		return;
	}
	for (size_t i = 0; i < count; i++)
		first = MIN(first, shares[i].operand);
	for (size_t i = 0; i < count; i++)
		whole += shares[i].operand == first ? fabs(shares[i].value) : 0;
	if (!is_something(whole))
		store(pass, shares[0].node, value);
	for (size_t i = 0; is_something(whole) && i < count; i++)
		if (shares[i].operand == first)
			store(pass, shares[i].node, value * (fabs(shares[i].value) / whole));
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return (a->path > b->path) - (a->path < b->path)
		       ?: (a->node > b->node) - (a->node < b->node);
}

static bool is_spread(const struct pass *pass, uint32_t path)
{
	return pass->only_node[path] == NO_ID && is_summed(pass->type) &&
	       pass->result->self[path] != 0;
}

static void store_spread(struct pass *pass, thread_id thread)
{
	g_array_set_size(pass->shares, 0);
	for (uint32_t m = 0; m < pass->width; m++) {
		const struct cells_by_thread *all = &operand_at(pass, m)->by_thread;

		for (size_t i = all->starts[thread]; i < all->starts[thread + 1]; i++) {
			const struct cell *cell = &all->cells[i];
			const struct share share = { call_path_of(pass->result->paths, cell->node),
						     cell->node, m, cell->value };

			if (is_spread(pass, share.path))
				g_array_append_val(pass->shares, share);
		}
	}
	g_array_sort(pass->shares, compare_shares);

	const struct share *shares = (const struct share *)pass->shares->data;

	for (size_t first = 0, end = 0; first < pass->shares->len; first = end) {
		while (end < pass->shares->len && shares[end].path == shares[first].path)
			end++;
		store_shares(pass, shares + first, end - first);
	}
}

static void store_thread(struct pass *pass, thread_id thread)
{
	const struct path_values *result = pass->result;

	store_spread(pass, thread);
	for (guint i = 1; i < result->reached_count; i++) {
		const uint32_t path = result->reached[i];
		const node_id only = pass->only_node[path];

		if (!is_spread(pass, path))
			store(pass,
			      only && only != NO_ID ? only
						    : call_path_at(result->paths, path)->node,
			      result->self[path]);
		pass->only_node[path] = 0;
	}
}

static bool run_pass(struct pass *pass, GError **error)
{
	struct derived *derived = pass->derived;

	if (!find_always(pass, error))
		return false;
	pass->point.thread_count = 1;
	for (thread_id thread = 0; thread < derived->all_threads->len; thread++) {
		pass->point.threads = &g_array_index(derived->all_threads, thread_id, thread);
		load_thread(pass, thread);
		evaluate_thread(pass);
		if (pass->is_inclusive && !subtract_callees(derived, pass->metric, pass->result))
			return fail(error,
				    "the minus of %s does not undo its plus: a total must be the "
				    "self value plus the callees' totals",
				    metric_name(derived->catalog, pass->metric));
		if (!derived_check(derived, error))
			return false;
		if (pass->filled_empty > MAX_EMPTY_CELLS)
			return fail_too_dense(pass, MAX_EMPTY_CELLS, error);
		store_thread(pass, thread);
	}
	return true;
}

static void note_undefined(const struct pass *pass)
{
	struct catalog *catalog = pass->derived->catalog;
	g_autofree char *text = g_strdup_printf(
		"its formula is undefined, as for a division by 0, in %.0f pairs of call path and "
		"thread, which count as 0",
		pass->undefined);

	catalog_mark_metric(catalog, pass->metric, METRIC_INCOMPLETE, text);
}

static void free_operand(void *operand)
{
	path_values_destroy(operand);
}

bool prederive(struct derived *derived, metric_id metric, GError **error)
{
	struct pass pass = { derived, metric, formula_of(derived, metric) };
	const GArray *ids = pass.formula->derivation.operands;
	const uint32_t paths = derived_paths(derived)->all->len;

	if (!choose_type(&pass, error))
		return false;

	g_autoptr(PathValues) result = pass.result = path_values_create(derived, metric);
	g_autoptr(GPtrArray) operands = pass.operands =
		g_ptr_array_new_with_free_func(free_operand);
	g_autoptr(GArray) always = pass.always = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) shares = pass.shares = g_array_new(FALSE, FALSE, sizeof(struct share));
	g_autoptr(GArray) portions = pass.portions = g_array_new(FALSE, FALSE, sizeof(struct cell));
	g_autoptr(GArray) places = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	g_autofree bool *is_always = pass.is_always = g_new0(bool, paths);
	g_autofree node_id *only_node = pass.only_node = g_new0(node_id, paths);
	g_autofree double *values = pass.self = g_new0(double, 2 * (size_t)ids->len + 1);

	g_array_set_size(places, catalog_count(derived->catalog, TABLE_METRICS));
	for (; pass.width < ids->len; pass.width++) {
		const metric_id operand = g_array_index(ids, metric_id, pass.width);

		g_ptr_array_add(operands, path_values_create(derived, operand));
		g_array_index(places, uint32_t, operand) = pass.width + 1;
	}
	pass.is_inclusive =
		catalog_metric(derived->catalog, metric)->formula_kind == PREDERIVED_INCLUSIVE;
	pass.reads_totals = pass.is_inclusive || (pass.formula->extents & 1 << CUBEPL_INCLUSIVE);
	pass.total = values + pass.width;
	pass.row = (struct row_values){ pass.self, pass.total };
	pass.point = (struct point){ derived, &pass.row, places, .is_total = pass.is_inclusive };
	if (!run_pass(&pass, error))
		return false;
	pass.formula->derivation.scale = pass.operand_size > 0 ? pass.size / pass.operand_size : 0;
	if (pass.undefined > 0)
		note_undefined(&pass);
	return true;
}

#include "base/compare.h"
#include "cmd/page/measurements.h"
#include "store/combine.h"

struct pruning {
	struct page *page;
	uint32_t *places; /* by node: how many come before it; NULL until needed */
};

struct pruning *pruning_create(struct page *page)
{
	return g_memdup2(&(struct pruning){ page }, sizeof(struct pruning));
}

void pruning_destroy(struct pruning *pruning)
{
	g_free(pruning->places);
	g_free(pruning);
}

/* Raises each of `shares` to the part of this metric that is at or below its node. */
static void raise_shares(const struct selection *selection, metric_id metric, double *shares)
{
	const uint32_t nodes = catalog_count(selection->catalog, TABLE_NODES);
	g_autofree double *totals = g_new0(double, nodes);

	for (uint32_t t = 0; t < selection->thread_count; t++) {
		size_t count = 0;
		const struct cell *cells =
			selection_cells(selection, metric, selection->threads[t], &count);

		for (size_t i = 0; i < count; i++)
			totals[cells[i].node] +=
				isfinite(cells[i].value) ? fabs(cells[i].value) : 0;
	}
	for (node_id id = nodes - 1; id > ROOT_NODE; id--)
		totals[catalog_node(selection->catalog, id)->parent] += totals[id];
	for (node_id id = 0; totals[ROOT_NODE] > 0 && id < nodes; id++)
		shares[id] = fmax(shares[id], totals[id] / totals[ROOT_NODE]);
}

/* A parent has at least its child's share and a lower id, so it comes first. */
static int compare_shares(const void *left, const void *right, void *context)
{
	const node_id a = *(const node_id *)left, b = *(const node_id *)right;
	const double *shares = context;

	if (shares[a] != shares[b])
		return shares[a] > shares[b] ? -1 : 1;
	return COMPARE(a, b);
}

static uint32_t *find_places(const struct selection *selection)
{
	const uint32_t nodes = catalog_count(selection->catalog, TABLE_NODES);
	g_autofree double *shares = g_new0(double, nodes);
	g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(node_id), nodes);
	uint32_t *places = g_new0(uint32_t, nodes);

	for (metric_id id = 0; id < catalog_count(selection->catalog, TABLE_METRICS); id++)
		raise_shares(selection, id, shares);
	for (node_id id = 0; id < nodes; id++)
		g_array_append_val(order, id);
	g_array_sort_with_data(order, compare_shares, shares);
	for (uint32_t place = 0; place < nodes; place++)
		places[g_array_index(order, node_id, place)] = place;
	return places;
}

uint32_t pruned_node(struct pruning *pruning, uint32_t kept, node_id node)
{
	struct page *page = pruning->page;
	node_id above = node;

	if (kept == ALL_PATHS)
		return page_node(page, node);
	if (!pruning->places)
		pruning->places = find_places(page->selection);
	while (above != ROOT_NODE && pruning->places[above] >= kept)
		above = catalog_node(page->selection->catalog, above)->parent;
	return above == node ? page_node(page, node) : page_small_paths(page, above);
}

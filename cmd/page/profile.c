/* Each metric's values by location and call path. */
#include "base/clock.h"
#include "base/compare.h"
#include "cmd/page/measurements.h"
#include "store/combine.h"

enum {
	MANY_CELLS = 50000
};

static int compare_nodes(const void *left, const void *right)
{
	const node_id a = ((const struct cell *)left)->node, b = ((const struct cell *)right)->node;

	return COMPARE(a, b);
}

/* Appends one cell for each of the page's nodes, in their order. */
static void gather_location(struct page *page, struct pruning *pruning, uint32_t kept,
			    metric_id metric, uint32_t location, GArray *all)
{
	const struct selection *selection = page->selection;
	const enum value_type type = catalog_metric(selection->catalog, metric)->type;
	size_t count = 0;
	const struct cell *own =
		selection_cells(selection, metric, selection->threads[location], &count);
	g_autofree struct cell *cells = g_new(struct cell, count + 1);

	for (size_t i = 0; i < count; i++)
		cells[i] = (struct cell){ pruned_node(pruning, kept, own[i].node), location,
					  own[i].value };
	qsort(cells, count, sizeof(*cells), compare_nodes);
	for (size_t i = 0; i < count; i++)
		if (i + 1 < count && cells[i + 1].node == cells[i].node)
			cells[i + 1].value = combine(type, cells[i].value, cells[i + 1].value);
		else
			g_array_append_val(all, cells[i]);
}

/* The largest integer of which all values, times `scale`, are multiples. 0 without one. */
static int64_t common_step(const GArray *cells, double scale, bool rounds)
{
	int64_t step = 0;

	for (guint i = 0; i < cells->len; i++) {
		const double size = fabs(g_array_index(cells, struct cell, i).value * scale);

		/* Sums of nanoseconds have gathered rounding errors as seconds. */
		if (!(size < 0x1p53 && (rounds || fabs(size - round(size)) <= size * 1e-11)))
			return 0;
		for (int64_t other = llround(size); other;) {
			const int64_t rest = step % other;

			step = other;
			other = rest;
		}
	}
	return step;
}

/* Of very many times, fractions of a nanosecond would take most of the room. */
static void add_cells(struct section *section, const GArray *cells, enum unit unit, bool are_many)
{
	const double scale = unit == UNIT_SECONDS ? NS_PER_SECOND : 1;
	const int64_t step = common_step(cells, scale, are_many && unit == UNIT_SECONDS);
	struct numbers *locations = section_column(section, "location", CODING_STEPS);
	struct numbers *nodes = section_column(section, "node", CODING_STEPS);
	struct numbers *values =
		section_column(section, "value", step ? CODING_INTEGERS : CODING_REALS);

	if (step)
		json_object_update_new(section->json, json_pack("{s{s[If]}}", "scales", "value",
								(json_int_t)step, scale));
	for (guint i = 0; i < cells->len; i++) {
		const struct cell *cell = &g_array_index(cells, struct cell, i);

		numbers_add(locations, cell->thread);
		numbers_add(nodes, cell->node);
		if (step)
			numbers_add(values, llround(cell->value * scale) / step);
		else
			numbers_add_real(values, cell->value);
	}
}

static size_t count_cells(const struct selection *selection, metric_id metric)
{
	size_t all = 0;

	for (uint32_t t = 0; t < selection->thread_count; t++) {
		size_t count = 0;

		selection_cells(selection, metric, selection->threads[t], &count);
		all += count;
	}
	return all;
}

void add_profile(struct page *page, struct pruning *pruning, uint32_t kept, const bool *timed,
		 bool whole)
{
	const struct catalog *catalog = page->selection->catalog;

	for (metric_id id = 0; id < catalog_count(catalog, TABLE_METRICS); id++) {
		g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
		g_autoptr(Section) section = section_create();
		g_autofree char *name = g_strconcat("metric:", metric_name(catalog, id), NULL);
		const size_t count = count_cells(page->selection, id);
		const bool in_streams = whole && timed[id];

		if (!in_streams || count <= MANY_CELLS) {
			for (uint32_t location = 0; location < page->selection->thread_count;
			     location++)
				gather_location(page, pruning, in_streams ? ALL_PATHS : kept, id,
						location, cells);
			add_cells(section, cells, catalog_metric(catalog, id)->unit,
				  count > MANY_CELLS);
		}
		if (count)
			page_add_section(page, name, section);
	}
}

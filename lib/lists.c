#include "lib/lists.h"

#include "analyze/format.h"
#include "analyze/owners.h"
#include "analyze/quality.h"
#include "base/clock.h"

static struct result *add_table(struct report *report, const struct column *columns, size_t count)
{
	struct result *result = report_add(report, NULL);

	for (size_t i = 0; i < count; i++)
		result_column(result, columns[i]);
	return result;
}

static bool list_locations(const struct selection *selection, struct report *report, GError **error)
{
	static const struct column columns[] = {
		{ "id", COLUMN_INTEGER },     { "host", COLUMN_TEXT },
		{ "rank", COLUMN_INTEGER },   { "process", COLUMN_INTEGER },
		{ "thread", COLUMN_INTEGER }, { "name", COLUMN_TEXT },
		{ "start", COLUMN_INSTANT },  { "end", COLUMN_INSTANT },
		{ "user", COLUMN_TEXT },      { "job", COLUMN_TEXT },
		{ "cgroup", COLUMN_TEXT },
	};
	const struct catalog *catalog = selection->catalog;
	struct result *result = add_table(report, columns, G_N_ELEMENTS(columns));

	for (uint32_t i = 0; i < selection->thread_count; i++) {
		const struct thread *thread = catalog_thread(catalog, selection->threads[i]);
		const struct process *process = catalog_process(catalog, thread->process);
		g_autofree char *user = owner_user(catalog, process);
		g_autofree char *job = owner_job(catalog, process);
		g_autofree char *cgroup = owner_cgroup(catalog, process);

		result_row(result);
		result_number(result, selection->threads[i]);
		result_borrow(result,
			      catalog_string(catalog, catalog_host(catalog, process->host)->name));
		result_number(result, process->rank == NO_RANK ? NAN : (double)process->rank);
		result_number(result, process->pid);
		result_number(result, thread->tid);
		result_borrow(result, catalog_string(catalog, thread->name));
		result_number(result, (double)thread->start / NS_PER_SECOND);
		result_number(result, (double)thread->end / NS_PER_SECOND);
		result_text(result, user);
		result_text(result, job);
		result_text(result, cgroup);
	}
	return true;
}

/* A node is a path for each site of its frame. This gives the innermost one's id, by node. */
static uint64_t *number_paths(const struct catalog *catalog)
{
	const uint32_t count = catalog_count(catalog, TABLE_NODES);
	uint64_t *ids = g_new0(uint64_t, count);

	for (node_id id = ROOT_NODE + 1; id < count; id++)
		ids[id] = ids[id - 1] +
			  catalog_frame(catalog, catalog_node(catalog, id)->frame)->site_count;
	return ids;
}

static void put_site(struct result *result, const struct catalog *catalog, const struct site *site)
{
	const object_id object = catalog_function(catalog, site->function)->object;

	result_borrow(result, function_name(catalog, site->function));
	result_borrow(result, object_name(catalog, object));
	result_borrow(result, catalog_string(catalog, site->file));
	result_number(result, site->line ? (double)site->line : NAN);
}

static bool list_paths(const struct selection *selection, struct report *report, GError **error)
{
	static const struct column columns[] = {
		{ "id", COLUMN_INTEGER },      { "parent", COLUMN_INTEGER },
		{ "function", COLUMN_SYMBOL }, { "object", COLUMN_PATH },
		{ "file", COLUMN_PATH },       { "line", COLUMN_INTEGER },
		{ "inlined", COLUMN_INTEGER },
	};
	const struct catalog *catalog = selection->catalog;
	struct result *result = add_table(report, columns, G_N_ELEMENTS(columns));
	g_autofree uint64_t *ids = number_paths(catalog);

	for (node_id id = ROOT_NODE + 1; id < catalog_count(catalog, TABLE_NODES); id++) {
		const struct node *node = catalog_node(catalog, id);
		const struct frame *frame = catalog_frame(catalog, node->frame);

		for (uint32_t i = 0; i < frame->site_count; i++) {
			const uint64_t parent = i ? ids[id - 1] + i : ids[node->parent];

			result_row(result);
			result_number(result, (double)(ids[id - 1] + i + 1));
			result_number(result, parent ? (double)parent : NAN);
			put_site(result, catalog, &frame->sites[i]);
			result_number(result, i > 0);
		}
	}
	return true;
}

struct cell_walk {
	const struct selection *selection;
	uint64_t *path_ids;
	uint32_t metric, thread; /* indices into the selection */
	size_t cell;
};

static void cell_walk_destroy(void *walk)
{
	g_free(((struct cell_walk *)walk)->path_ids);
	g_free(walk);
}

static bool add_cell(void *state, struct result *result, GError **error)
{
	struct cell_walk *walk = state;
	const struct selection *selection = walk->selection;

	for (; walk->metric < selection->metric_count; walk->metric++, walk->thread = 0) {
		const metric_id metric = selection->metrics[walk->metric];

		for (; walk->thread < selection->thread_count; walk->thread++, walk->cell = 0) {
			size_t count = 0;
			const struct cell *cells = selection_cells(
				selection, metric, selection->threads[walk->thread], &count);

			if (walk->cell == count)
				continue;

			const struct cell *cell = &cells[walk->cell++];

			result_row(result);
			result_borrow(result, metric_name(selection->catalog, metric));
			result_number(result, (double)walk->path_ids[cell->node]);
			result_number(result, cell->thread);
			result_number(result, cell->value);
			return true;
		}
	}
	return false;
}

static bool is_summed(const struct selection *selection, metric_id metric)
{
	for (uint32_t i = 0; i < selection->metric_count; i++)
		if (selection->metrics[i] == metric)
			return true;
	return false;
}

static bool list_cells(const struct selection *selection, struct report *report, GError **error)
{
	static const struct column columns[] = {
		{ "metric", COLUMN_TEXT },
		{ "path", COLUMN_INTEGER },
		{ "location", COLUMN_INTEGER },
		{ "value", COLUMN_INTEGER }, /* Its unit is its metric's. */
	};

	for (uint32_t i = 0; i < selection_shown_count(selection); i++) {
		const metric_id metric = selection_shown(selection, i).metric;

		if (!is_summed(selection, metric))
			return fail_usage(error,
					  "%s is computed from other metrics, and has no cells: "
					  "ask for theirs, or for the tree view by thread",
					  metric_name(selection->catalog, metric));
	}

	struct cell_walk *walk = g_new(struct cell_walk, 1);

	*walk = (struct cell_walk){ selection, number_paths(selection->catalog) };
	result_stream(add_table(report, columns, G_N_ELEMENTS(columns)),
		      (struct row_source){ add_cell, cell_walk_destroy, walk });
	return true;
}

static bool list_caveats(const struct selection *selection, struct report *report, GError **error)
{
	static const struct column columns[] = {
		{ "name", COLUMN_TEXT },
		{ "text", COLUMN_PROSE },
		{ "amount", COLUMN_INTEGER },
		{ "unit", COLUMN_TEXT },
	};
	struct result *result = add_table(report, columns, G_N_ELEMENTS(columns));
	g_autoptr(GArray) caveats = find_caveats(selection);

	for (size_t i = 0; i < caveats->len; i++) {
		const struct caveat *caveat = &g_array_index(caveats, struct caveat, i);

		result_row(result);
		result_text(result, caveat->name);
		result_text(result, caveat->text);
		result_number(result, caveat->amount);
		result_text(result, isnan(caveat->amount) ? NULL : unit_name(caveat->unit));
	}
	return true;
}

static const struct view lists[] = {
	{ "locations", .run = list_locations },
	{ "paths", .run = list_paths },
	{ "cells", .run = list_cells },
	{ "caveats", .run = list_caveats },
};

const struct view *list_find(const char *name, GError **error)
{
	return FIND_CHOICE(lists, "list", name, error);
}

/* Gives code and locations the page's own ids, and describes them. */
#include "analyze/format.h"
#include "analyze/quality.h"
#include "base/clock.h"
#include "cmd/page/formulas.h"
#include "cmd/page/page.h"

#define SMALL_PATHS_NAME "[small call paths]"

struct page_node {
	uint32_t parent;
	struct site site;
	uint32_t id;
};

/* Numbers some of a catalog's ids in the order of their first use. */
struct renumbering {
	GHashTable *new_ids;
	GArray *old_ids;
};

struct page_ids {
	GPtrArray *nodes;
	GHashTable *known_nodes; /* a set, by parent and site */
	GArray *by_node;	 /* page ids by the catalog's; 0 until it has one */
	struct renumbering functions, strings;
	uint32_t *locations;
};

static uint32_t renumber(struct renumbering *numbering, uint32_t id)
{
	void *known = NULL;

	if (g_hash_table_lookup_extended(numbering->new_ids, GUINT_TO_POINTER(id), NULL, &known))
		return GPOINTER_TO_UINT(known);
	g_hash_table_insert(numbering->new_ids, GUINT_TO_POINTER(id),
			    GUINT_TO_POINTER(numbering->old_ids->len));
	g_array_append_val(numbering->old_ids, id);
	return numbering->old_ids->len - 1;
}

static struct renumbering renumbering_create(void)
{
	return (struct renumbering){ g_hash_table_new(NULL, NULL),
				     g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
}

static guint hash_node(const void *pointer)
{
	const struct page_node *node = pointer;

	return (node->parent * 31 + node->site.function) * 0x9e3779b1U + node->site.line;
}

static gboolean nodes_equal(const void *left, const void *right)
{
	return memcmp(left, right, offsetof(struct page_node, id)) == 0;
}

struct page_ids *page_ids_create(const struct selection *selection)
{
	const uint32_t threads = catalog_count(selection->catalog, TABLE_THREADS);
	struct page_ids *ids = g_new(struct page_ids, 1);

	*ids = (struct page_ids){ g_ptr_array_new_with_free_func(g_free),
				  g_hash_table_new(hash_node, nodes_equal),
				  g_array_new(FALSE, TRUE, sizeof(uint32_t)),
				  renumbering_create(),
				  renumbering_create(),
				  g_new(uint32_t, threads + 1) };
	renumber(&ids->strings, EMPTY_STRING);
	memset(ids->locations, 0xff, threads * sizeof(uint32_t));
	for (uint32_t i = 0; i < selection->thread_count; i++)
		ids->locations[selection->threads[i]] = i;
	return ids;
}

void page_ids_destroy(struct page_ids *ids)
{
	g_hash_table_unref(ids->known_nodes);
	g_ptr_array_unref(ids->nodes);
	g_array_unref(ids->by_node);
	g_hash_table_unref(ids->functions.new_ids);
	g_array_unref(ids->functions.old_ids);
	g_hash_table_unref(ids->strings.new_ids);
	g_array_unref(ids->strings.old_ids);
	g_free(ids->locations);
	g_free(ids);
}

static uint32_t child_at(struct page_ids *ids, uint32_t parent, struct site site)
{
	const struct page_node key = { parent, site, ids->nodes->len + 1 };
	struct page_node *node = g_hash_table_lookup(ids->known_nodes, &key);

	if (!node) {
		node = g_memdup2(&key, sizeof(key));
		g_ptr_array_add(ids->nodes, node);
		g_hash_table_add(ids->known_nodes, node);
	}
	return node->id;
}

uint32_t page_node(struct page *page, node_id node)
{
	const struct catalog *catalog = page->selection->catalog;
	GArray *by_node = page->ids->by_node;

	if (by_node->len <= node)
		g_array_set_size(by_node, node + 1);

	uint32_t *known = (uint32_t *)by_node->data;

	if (known[node] || node == ROOT_NODE)
		return known[node];

	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(node_id));

	for (node_id id = node; id != ROOT_NODE && !known[id];
	     id = catalog_node(catalog, id)->parent)
		g_array_append_val(pending, id);
	for (guint i = pending->len; i-- > 0;) {
		const node_id id = g_array_index(pending, node_id, i);
		const struct frame *frame =
			catalog_frame(catalog, catalog_node(catalog, id)->frame);

		known[id] = known[catalog_node(catalog, id)->parent];
		for (uint32_t site = 0; site < frame->site_count; site++)
			known[id] = child_at(page->ids, known[id], frame->sites[site]);
	}
	return known[node];
}

uint32_t page_small_paths(struct page *page, node_id parent)
{
	return child_at(page->ids, page_node(page, parent), (struct site){ SMALL_PATHS_FUNCTION });
}

uint32_t page_function(struct page *page, function_id function)
{
	return renumber(&page->ids->functions, function);
}

uint32_t page_string(struct page *page, string_id string)
{
	return renumber(&page->ids->strings, string);
}

uint32_t page_location(const struct page *page, thread_id thread)
{
	return thread == NO_ID ? NO_ID : page->ids->locations[thread];
}

struct page_mark page_mark(const struct page *page)
{
	const struct page_ids *ids = page->ids;

	return (struct page_mark){ page->html->len, ids->nodes->len, ids->functions.old_ids->len,
				   ids->strings.old_ids->len };
}

static void forget_numbers(struct renumbering *numbering, uint32_t kept)
{
	for (guint i = kept; i < numbering->old_ids->len; i++)
		g_hash_table_remove(numbering->new_ids, GUINT_TO_POINTER(g_array_index(
								numbering->old_ids, uint32_t, i)));
	g_array_set_size(numbering->old_ids, kept);
}

void page_rewind(struct page *page, struct page_mark mark)
{
	struct page_ids *ids = page->ids;

	g_string_truncate(page->html, mark.bytes);
	for (guint i = mark.nodes; i < ids->nodes->len; i++)
		g_hash_table_remove(ids->known_nodes, ids->nodes->pdata[i]);
	g_ptr_array_set_size(ids->nodes, (int)mark.nodes);
	for (guint i = 0; i < ids->by_node->len; i++)
		if (g_array_index(ids->by_node, uint32_t, i) > mark.nodes)
			g_array_index(ids->by_node, uint32_t, i) = 0;
	forget_numbers(&ids->functions, mark.functions);
	forget_numbers(&ids->strings, mark.strings);
}

static void add_nodes(struct page *page, struct section *section)
{
	struct numbers *parents = section_column(section, "parent", CODING_STEPS);
	struct numbers *functions = section_column(section, "function", CODING_INTEGERS);
	struct numbers *files = section_column(section, "file", CODING_INTEGERS);
	struct numbers *lines = section_column(section, "line", CODING_INTEGERS);

	numbers_add(parents, -1);
	numbers_add(functions, -1);
	numbers_add(files, 0);
	numbers_add(lines, 0);
	for (guint i = 0; i < page->ids->nodes->len; i++) {
		const struct page_node *node = page->ids->nodes->pdata[i];

		numbers_add(parents, node->parent);
		numbers_add(functions, page_function(page, node->site.function));
		numbers_add(files, page_string(page, node->site.file));
		numbers_add(lines, node->site.line);
	}
}

json_t *stored_text(const struct catalog *catalog, string_id id)
{
	return json_text(catalog_string(catalog, id));
}

static json_t *describe_function(const struct catalog *catalog, uint32_t id)
{
	if (id == SMALL_PATHS_FUNCTION)
		return json_pack("{sssssssi}", "name", SMALL_PATHS_NAME, "object", "", "file", "",
				 "line", 0);

	const struct function *function = catalog_function(catalog, id);

	return json_pack("{sosososI}", "name", stored_text(catalog, function->name), "object",
			 json_text(object_name(catalog, function->object)), "file",
			 stored_text(catalog, function->file), "line", (json_int_t)function->line);
}

static json_t *describe_location(const struct catalog *catalog, uint32_t id)
{
	const struct thread *thread = catalog_thread(catalog, id);
	const struct process *process = catalog_process(catalog, thread->process);

	return json_pack("{sosisIsisisososfsf}", "host",
			 stored_text(catalog, catalog_host(catalog, process->host)->name), "rank",
			 process->rank, "process", (json_int_t)thread->process, "pid", process->pid,
			 "tid", thread->tid, "command", stored_text(catalog, process->name), "name",
			 stored_text(catalog, thread->name), "start",
			 (double)thread->start / NS_PER_SECOND, "end",
			 (double)thread->end / NS_PER_SECOND);
}

static json_t *describe_metric(const struct catalog *catalog, uint32_t id)
{
	static const char *const types[] = { "double", "integer",    "minimum",	  "maximum",
					     "rate",   "statistics", "histogram", "scaling" };
	const struct metric *metric = catalog_metric(catalog, id);

	return json_pack("{sosososssssisosi}", "name", stored_text(catalog, metric->name),
			 "description", stored_text(catalog, metric->description), "caveat",
			 stored_text(catalog, metric->caveat), "unit", unit_name(metric->unit),
			 "type", types[metric->type], "parent", (int)metric->parent, "formula",
			 stored_text(catalog, metric->formula), "kind", (int)metric->formula_kind);
}

/* Without `ids`, those from 0 on. */
static json_t *describe_each(const struct catalog *catalog,
			     json_t *(*describe)(const struct catalog *, uint32_t),
			     const uint32_t *ids, uint32_t count)
{
	json_t *array = json_array();

	for (uint32_t i = 0; i < count; i++)
		json_array_append_new(array, describe(catalog, ids ? ids[i] : i));
	return array;
}

static json_t *describe_caveats(const struct selection *selection)
{
	g_autoptr(GArray) caveats = find_caveats(selection);
	json_t *array = json_array();

	for (guint i = 0; i < caveats->len; i++)
		json_array_append_new(array,
				      json_text(g_array_index(caveats, struct caveat, i).text));
	return array;
}

/* A formula such as cpu+1 has values even there. False if the page must do without some. */
static bool add_unused_nodes(struct page *page)
{
	const struct selection *selection = page->selection;
	const uint32_t count = catalog_count(selection->catalog, TABLE_NODES);
	const guint most = page->ids->nodes->len + 1000;

	if (selection->focus ||
	    selection->thread_count < catalog_count(selection->catalog, TABLE_THREADS))
		return false;
	for (node_id id = 0; id < count && page->ids->nodes->len < most; id++)
		page_node(page, id);
	return page->ids->nodes->len < most;
}

bool add_catalog(struct page *page, GError **error)
{
	const struct selection *selection = page->selection;
	const struct catalog *catalog = selection->catalog;
	const struct model *model = selection->model;
	const GArray *functions = page->ids->functions.old_ids,
		     *strings = page->ids->strings.old_ids;
	g_autoptr(Section) section = section_create();
	const bool has_all_paths = add_unused_nodes(page);

	add_nodes(page, section);
	json_object_update_new(
		section->json,
		json_pack("{sos[ff]sosososososOso}", "path", json_text(model->path), "span",
			  (double)page->span.from / NS_PER_SECOND,
			  (double)page->span.to / NS_PER_SECOND, "functions",
			  describe_each(catalog, describe_function, (uint32_t *)functions->data,
					functions->len),
			  "strings",
			  describe_each(catalog, stored_text, (uint32_t *)strings->data,
					strings->len),
			  "locations",
			  describe_each(catalog, describe_location, selection->threads,
					selection->thread_count),
			  "metrics",
			  describe_each(catalog, describe_metric, NULL,
					catalog_count(catalog, TABLE_METRICS)),
			  "defaultMetric",
			  json_text(metric_name(catalog, selection_shown(selection, 0).metric)),
			  "notes", page->notes, "caveats", describe_caveats(selection)));
	page_add_section(page, "catalog", section);
	add_formulas(page, functions, has_all_paths);
	return true;
}

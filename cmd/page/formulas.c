/* The section "formulas": what only CubePL needs to know of a recording. */
#include "cmd/page/formulas.h"

#include "analyze/cubepl/regions.h"

static json_t *describe_formula(const struct catalog *catalog, uint32_t id)
{
	const struct metric *metric = catalog_metric(catalog, id);

	return json_pack("{sosososososo}", "title", stored_text(catalog, metric->title), "unitName",
			 stored_text(catalog, metric->unit_name), "init",
			 stored_text(catalog, metric->formula_init), "plus",
			 stored_text(catalog, metric->formula_plus), "minus",
			 stored_text(catalog, metric->formula_minus), "aggregate",
			 stored_text(catalog, metric->formula_aggregate));
}

/* A name is empty where it is the function's. */
static json_t *describe_region(const struct catalog *catalog, uint32_t id)
{
	if (id == SMALL_PATHS_FUNCTION)
		return json_pack("[ssss]", "", "", "", "");

	const struct region region = region_of_function(catalog, id);
	const bool is_renamed = !g_str_equal(region.name, function_name(catalog, id));

	return json_pack("[ooss]", json_text(is_renamed ? region.name : ""),
			 stored_text(catalog, catalog_function(catalog, id)->linkage_name),
			 region.paradigm, region.role);
}

static json_t *describe_host(const struct catalog *catalog, uint32_t id)
{
	return json_pack("{so}", "name", stored_text(catalog, catalog_host(catalog, id)->name));
}

static json_t *describe_process(const struct catalog *catalog, uint32_t id)
{
	const struct process *process = catalog_process(catalog, id);

	return json_pack("{sosisi}", "name", stored_text(catalog, process->name), "host",
			 (int)process->host, "rank", process->rank);
}

static json_t *describe_thread(const struct catalog *catalog, uint32_t id)
{
	const struct thread *thread = catalog_thread(catalog, id);

	return json_pack("{sosi}", "name", stored_text(catalog, thread->name), "process",
			 (int)thread->process);
}

void add_formulas(struct page *page, const GArray *functions, bool has_all_paths)
{
	static const struct {
		const char *key;
		enum table table;
		json_t *(*describe)(const struct catalog *catalog, uint32_t id);
	} lists[] = {
		{ "metrics", TABLE_METRICS, describe_formula },
		{ "hosts", TABLE_HOSTS, describe_host },
		{ "processes", TABLE_PROCESSES, describe_process },
		{ "threads", TABLE_THREADS, describe_thread },
	};
	const struct selection *selection = page->selection;
	const struct catalog *catalog = selection->catalog;
	g_autoptr(Section) section = section_create();
	struct numbers *threads = section_column(section, "thread", CODING_STEPS);
	json_t *regions = json_array();

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		json_t *list = json_array();

		for (uint32_t id = 0; id < catalog_count(catalog, lists[i].table); id++)
			json_array_append_new(list, lists[i].describe(catalog, id));
		json_object_set_new(section->json, lists[i].key, list);
	}
	for (guint i = 0; i < functions->len; i++)
		json_array_append_new(
			regions, describe_region(catalog, g_array_index(functions, uint32_t, i)));
	json_object_set_new(section->json, "regions", regions);
	json_object_set_new(section->json, "hasFocus", json_boolean(selection->focus));
	json_object_set_new(section->json, "hasAllPaths", json_boolean(has_all_paths));
	for (uint32_t i = 0; i < selection->thread_count; i++)
		numbers_add(threads, selection->threads[i]);
	page_add_section(page, "formulas", section);
}

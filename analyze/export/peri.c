/*
 * PERI XML, as TAU reads it. That reader acts on some elements wherever they stand, so `metric`,
 * `process` and `eventInstance` occur only in the data, and a metric's name comes last.
 */
#include <inttypes.h>

#include "analyze/export/export.h"
#include "analyze/export/tau_nodes.h"
#include "analyze/export/xml_text.h"
#include "analyze/format.h"
#include "analyze/grouping.h"
#include "analyze/tally.h"
#include "analyze/views/columns.h"

#define MOST_TEXTS 4

/* Each {} in `form` takes the next of the texts, escaped. */
#define PUT(out, form, ...) put_texts(out, form, (const char *const[MOST_TEXTS]){ __VA_ARGS__ })

static void put_texts(FILE *out, const char *form, const char *const *texts)
{
	for (size_t i = 0; i < MOST_TEXTS && strstr(form, "{}"); i++) {
		const char *gap = strstr(form, "{}");
		g_autofree char *text = xml_text(texts[i]);

		fprintf(out, "%.*s%s", (int)(gap - form), form, text);
		form = gap + strlen("{}");
	}
	fputs(form, out);
}

/* `of_job` picks the first host's facts of the job. Otherwise, a host's facts of its system. */
static void put_facts(FILE *out, const struct catalog *catalog, const GPtrArray *facts, bool of_job)
{
	for (size_t i = 0; i < facts->len; i++) {
		const struct fact *fact = facts->pdata[i];

		if (of_job ? fact->section == FACT_JOB || fact->section == FACT_RECORDING
			   : fact->section == FACT_SYSTEM)
			PUT(out, "    <peri:nvp name=\"{}\">{}</peri:nvp>\n",
			    catalog_string(catalog, fact->name),
			    catalog_string(catalog, fact->value));
	}
}

static void put_node(FILE *out, const struct catalog *catalog, host_id host, const GPtrArray *facts)
{
	const char *memory = catalog_find_fact(catalog, host, "memory_bytes");

	PUT(out, "   <peri:node>\n    <peri:nodeName>{}</peri:nodeName>\n",
	    catalog_string(catalog, catalog_host(catalog, host)->name));
	if (memory)
		fprintf(out, "    <peri:memory><mainKB>%" PRIu64 "</mainKB></peri:memory>\n",
			g_ascii_strtoull(memory, NULL, 10) / 1024);
	put_facts(out, catalog, facts, false);
	fputs("   </peri:node>\n", out);
}

static void put_application(FILE *out, const struct selection *selection, const GPtrArray *groups)
{
	const struct catalog *catalog = selection->catalog;
	const char *kernel = model_fact(selection->model, "kernel");
	const char *system = model_fact(selection->model, "distribution");
	g_autofree char *filters = selection_describe(selection);

	/* Ranks come before their launcher. */
	if (groups->len) {
		const thread_id first = ((struct group *)groups->pdata[0])->selection.threads[0];
		const struct process *process =
			catalog_process(catalog, catalog_thread(catalog, first)->process);

		PUT(out, "   <peri:program><name>{}</name></peri:program>\n",
		    catalog_string(catalog, process->name));
	}
	if (kernel)
		PUT(out,
		    "   <peri:operatingSystem><name>{}</name><version>{}</version>"
		    "</peri:operatingSystem>\n",
		    system, kernel);
	if (*filters)
		PUT(out, "   <peri:nvp name=\"selected\">{}</peri:nvp>\n", filters);
}

static void put_run_rules(FILE *out, const struct selection *selection, const GPtrArray *groups)
{
	const struct catalog *catalog = selection->catalog;
	const uint32_t hosts = catalog_count(catalog, TABLE_HOSTS);
	const char *started = model_fact(selection->model, "started");
	g_autoptr(GPtrArray) facts =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for (host_id host = 0; host <= hosts; host++)
		g_ptr_array_add(facts, g_ptr_array_new());
	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_FACTS); i++)
		g_ptr_array_add(facts->pdata[MIN(catalog_fact(catalog, i)->host, hosts)],
				(void *)catalog_fact(catalog, i));
	fputs(" <peri:runrules id=\"0\">\n", out);
	if (started)
		PUT(out, "  <peri:time value=\"{}\"/>\n", started);
	fputs("  <peri:run>\n", out);
	put_application(out, selection, groups);
	put_facts(out, catalog, facts->pdata[0], true);
	fprintf(out, "   <peri:resourceSet><peri:resource><peri:nodeList concurrency=\"%u\">\n",
		groups->len);
	for (host_id host = 0; host < hosts; host++)
		put_node(out, catalog, host, facts->pdata[host]);
	fputs("   </peri:nodeList></peri:resource></peri:resourceSet>\n"
	      "  </peri:run>\n </peri:runrules>\n",
	      out);
}

static void put_metric_definitions(FILE *out, const struct selection *selection)
{
	const struct catalog *catalog = selection->catalog;

	for (uint32_t i = 0; i < selection_shown_count(selection); i++) {
		const struct shown_metric shown = selection_shown(selection, i);
		const struct metric *metric = catalog_metric(catalog, shown.metric);

		fprintf(out, "  <peri:metricDef id=\"%u\" unit=\"%s\"%s>", i,
			unit_name(metric->unit), adds_up(catalog, shown) ? "" : " sums=\"no\"");
		PUT(out, "<description>{}</description><name>{}</name></peri:metricDef>\n",
		    catalog_string(catalog, metric->description),
		    metric_name(catalog, shown.metric));
	}
}

/* TAU names a row by procedure and module. Only namesakes within a module need more. */
static void put_event_definitions(FILE *out, const struct selection *selection)
{
	const struct catalog *catalog = selection->catalog;
	g_autoptr(CallTree) tree = call_tree_create(selection, TREE_FUNCTIONS);
	g_autoptr(Tally) tally = tally_functions(selection, tree);
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const GPtrArray *entries = tally_sorted(tally);

	for (size_t i = 0; i < entries->len; i++) {
		const function_id id = ((struct tally_entry *)entries->pdata[i])->key.site.function;
		const struct function *function = catalog_function(catalog, id);
		const char *module = object_name(catalog, function->object);
		const bool is_first = g_hash_table_add(
			taken, g_strconcat(function_name(catalog, id), "\n", module, NULL));

		fprintf(out, "  <peri:eventDef id=\"%u\"><type>function", id);
		if (!is_first)
			fprintf(out, " %u", id);
		PUT(out,
		    "</type><procedure>{}</procedure><module>{}</module><sourcefile>{}</"
		    "sourcefile>",
		    function_name(catalog, id), module, catalog_string(catalog, function->file));
		fprintf(out, "<startline>%.0u</startline></peri:eventDef>\n",
			MIN(function->line, INT32_MAX));
	}
}

/* A function's own values. Those that are undefined are left out. */
static void put_instance(FILE *out, const struct selection *process,
			 const struct tally_entry *entry)
{
	const struct row_values row = { entry->self, entry->total, &entry->key.site };
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	fprintf(out, "   <peri:eventInstance id=\"%u\">", entry->key.site.function);
	for (uint32_t i = 0; i < selection_shown_count(process); i++) {
		const struct shown_metric shown = selection_shown(process, i);
		const double value = is_unknown(process, shown) ? NAN : shown_self(shown, &row);

		if (isfinite(value))
			fprintf(out, "<peri:metric id=\"%u\">%s</peri:metric>", i,
				g_ascii_formatd(text, sizeof(text), "%.15g", value));
	}
	fputs("</peri:eventInstance>\n", out);
}

static void put_process(FILE *out, const struct selection *selection, int64_t *spare)
{
	const struct catalog *catalog = selection->catalog;
	const struct process *process =
		catalog_process(catalog, catalog_thread(catalog, selection->threads[0])->process);
	const bool has_rank = process->rank != NO_RANK;
	g_autoptr(CallTree) tree = call_tree_create(selection, TREE_FUNCTIONS);
	g_autoptr(Tally) tally = tally_functions(selection, tree);
	const GPtrArray *entries = tally_sorted(tally);

	fprintf(out, "  <peri:process id=\"%" PRId64 "\"%s", has_rank ? process->rank : (*spare)++,
		has_rank ? "" : " rank=\"none\"");
	PUT(out, " host=\"{}\" command=\"{}\">\n",
	    catalog_string(catalog, catalog_host(catalog, process->host)->name),
	    catalog_string(catalog, process->name));
	for (size_t i = 0; i < entries->len; i++)
		put_instance(out, selection, entries->pdata[i]);
	fputs("  </peri:process>\n", out);
}

/* A group for each rank, and for each process without one. */
static GPtrArray *split_into_processes(const struct selection *selection)
{
	const struct catalog *catalog = selection->catalog;
	GPtrArray *groups = selection_split(selection, grouping_find("rank", NULL));
	const struct group *last = groups->len ? groups->pdata[groups->len - 1] : NULL;
	const thread_id thread = last ? last->selection.threads[0] : NO_ID;

	if (!last ||
	    catalog_process(catalog, catalog_thread(catalog, thread)->process)->rank != NO_RANK)
		return groups;

	GPtrArray *others = selection_split(&last->selection, grouping_find("process", NULL));

	g_ptr_array_remove_index(groups, groups->len - 1);
	g_ptr_array_extend_and_steal(groups, others);
	return groups;
}

bool export_peri(const struct selection *selection, FILE *out, GError **error)
{
	g_autoptr(GPtrArray) groups = split_into_processes(selection);
	int64_t spare = first_spare_node(selection->catalog);

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
	      "<peri:peri xmlns:peri=\"http://peri-scidac.org/\">\n",
	      out);
	put_run_rules(out, selection, groups);
	fputs(" <peri:data>\n", out);
	put_metric_definitions(out, selection);
	put_event_definitions(out, selection);
	for (size_t i = 0; i < groups->len && !ferror(out); i++)
		put_process(out, &((struct group *)groups->pdata[i])->selection, &spare);
	fputs(" </peri:data>\n</peri:peri>\n", out);
	return true;
}

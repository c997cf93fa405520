/* The definitions and the profile, as sqlite_schema.sql lays them out. */
#include "analyze/export/export.h"
#include "analyze/export/remarks.h"
#include "analyze/export/sqlite_rows.h"
#include "analyze/format.h"
#include "analyze/tally.h"
#include "analyze/views/columns.h"
#include "base/embed.h"

EMBED_TEXT(sqlite_schema, "analyze/export/sqlite_schema.sql");

static void add_hosts(struct database *database)
{
	const struct catalog *catalog = database->catalog;
	g_auto(TableWriter) hosts = table_open(database, "hosts", 5);
	g_auto(TableWriter) facts = table_open(database, "facts", 3);
	g_auto(TableWriter) notes = table_open(database, "notes", 1);
	g_autoptr(GPtrArray) remarks = export_remarks(database->selection);

	for (host_id id = 0; id < catalog_count(catalog, TABLE_HOSTS); id++) {
		const struct host *host = catalog_host(catalog, id);

		put_integer(&hosts, id);
		put_string(&hosts, host->name);
		put_seconds(&hosts, host->epoch);
		put_seconds(&hosts, host->start);
		put_seconds(&hosts, host->end);
	}
	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_FACTS); i++) {
		const struct fact *fact = catalog_fact(catalog, i);

		put_optional(&facts, fact->host, NO_ID);
		put_string(&facts, fact->name);
		put_string(&facts, fact->value);
	}
	for (size_t i = 0; i < remarks->len; i++)
		put_text(&notes, remarks->pdata[i]);
}

static void add_locations(struct database *database)
{
	const struct catalog *catalog = database->catalog;
	g_auto(TableWriter) processes = table_open(database, "processes", 8);
	g_auto(TableWriter) threads = table_open(database, "threads", 6);

	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++) {
		const struct process *process = catalog_process(catalog, id);

		put_integer(&processes, id);
		put_integer(&processes, process->host);
		put_integer(&processes, process->pid);
		put_optional(&processes, process->rank, NO_RANK);
		put_string(&processes, process->name);
		put_string(&processes, process->command_line);
		put_seconds(&processes, process->start);
		put_seconds(&processes, process->end);
	}
	for (thread_id id = 0; id < catalog_count(catalog, TABLE_THREADS); id++) {
		const struct thread *thread = catalog_thread(catalog, id);

		put_integer(&threads, id);
		put_integer(&threads, thread->process);
		put_integer(&threads, thread->tid);
		put_string(&threads, thread->name);
		put_seconds(&threads, thread->start);
		put_seconds(&threads, thread->end);
	}
}

static void add_code(struct database *database)
{
	const struct catalog *catalog = database->catalog;
	g_auto(TableWriter) objects = table_open(database, "objects", 4);
	g_auto(TableWriter) functions = table_open(database, "functions", 6);

	for (object_id id = 0; id < catalog_count(catalog, TABLE_OBJECTS); id++) {
		put_integer(&objects, id);
		put_text(&objects, object_name(catalog, id));
		put_string(&objects, catalog_object(catalog, id)->path);
		put_string(&objects, catalog_object(catalog, id)->build_id);
	}
	for (function_id id = 0; id < catalog_count(catalog, TABLE_FUNCTIONS); id++) {
		const struct function *function = catalog_function(catalog, id);

		put_integer(&functions, id);
		put_string(&functions, function->name);
		put_string(&functions, function->linkage_name);
		put_integer(&functions, function->object);
		put_string(&functions, function->file);
		put_optional(&functions, function->line, 0);
	}
}

/* An inlined function gets a row of its own, so that queries need not know of frames. */
static void add_call_paths(struct database *database)
{
	const struct catalog *catalog = database->catalog;
	g_auto(TableWriter) table = table_open(database, "call_paths", 7);
	int64_t next = 1;

	database->path_ids[ROOT_NODE] = -1;
	for (node_id id = ROOT_NODE + 1; id < catalog_count(catalog, TABLE_NODES); id++) {
		const struct node *node = catalog_node(catalog, id);
		const struct frame *frame = catalog_frame(catalog, node->frame);
		const bool is_code = catalog_object(catalog, frame->object)->kind != OBJECT_MARKER;
		int64_t parent = database->path_ids[node->parent];

		for (uint32_t i = 0; i < frame->site_count; i++) {
			put_integer(&table, next);
			put_optional(&table, parent, -1);
			put_integer(&table, frame->sites[i].function);
			put_string(&table, frame->sites[i].file);
			put_optional(&table, frame->sites[i].line, 0);
			put_optional(&table, is_code ? (int64_t)frame->address : 0, 0);
			put_integer(&table, i > 0);
			parent = next++;
		}
		database->path_ids[id] = parent;
	}
}

/* The SQL function that combines its rows in `profile`; empty if it has none. */
static const char *combine_name(const struct selection *selection, metric_id id)
{
	const enum value_type type = catalog_metric(selection->catalog, id)->type;

	for (uint32_t m = 0; m < selection->metric_count; m++)
		if (selection->metrics[m] == id)
			return type == VALUE_MINIMUM   ? "min"
			       : type == VALUE_MAXIMUM ? "max"
						       : "sum";
	return "";
}

static void add_metrics(struct database *database, const struct call_tree *tree)
{
	const struct selection *selection = database->selection;
	const uint32_t count = catalog_count(database->catalog, TABLE_METRICS);
	g_auto(TableWriter) table = table_open(database, "metrics", 9);
	g_autofree double *totals = g_new(double, count);

	for (metric_id id = 0; id < count; id++)
		totals[id] = NAN;
	for (uint32_t i = 0; i < selection_shown_count(selection); i++) {
		const struct shown_metric shown = selection_shown(selection, i);

		totals[shown.metric] = known_value(selection, shown, tree->nodes[0].total);
	}
	for (metric_id id = 0; id < count; id++) {
		const struct metric *metric = catalog_metric(database->catalog, id);

		put_integer(&table, id);
		put_string(&table, metric->name);
		put_optional(&table, metric->parent, NO_ID);
		put_text(&table, metric->unit_name == EMPTY_STRING
					 ? unit_name(metric->unit)
					 : catalog_string(database->catalog, metric->unit_name));
		put_text(&table, combine_name(selection, id));
		put_string(&table, metric->formula);
		put_string(&table, metric->description);
		put_string(&table, metric->caveat);
		put_real(&table, totals[id]);
	}
}

static void add_profile(struct database *database)
{
	const struct selection *selection = database->selection;
	g_auto(TableWriter) table = table_open(database, "profile", 4);

	for (uint32_t m = 0; m < selection->metric_count; m++) {
		for (uint32_t t = 0; t < selection->thread_count; t++) {
			size_t count = 0;
			const struct cell *cell = selection_cells(selection, selection->metrics[m],
								  selection->threads[t], &count);

			for (; count > 0 && !database->error; count--, cell++) {
				put_integer(&table, selection->metrics[m]);
				put_call_path(&table, cell->node);
				put_integer(&table, cell->thread);
				put_real(&table, cell->value);
			}
		}
	}
}

static bool is_worth_a_row(double value, enum value_type type)
{
	return !isnan(value) && !is_no_value(type, value);
}

/* What SQL cannot easily work out: totals in recursion, and post-derived metrics. */
static void add_function_values(struct database *database, const struct call_tree *tree)
{
	const struct selection *selection = database->selection;
	g_autoptr(Tally) tally = tally_functions(selection, tree);
	const GPtrArray *entries = tally_sorted(tally);
	g_auto(TableWriter) table = table_open(database, "function_values", 4);

	for (uint32_t i = 0; i < selection_shown_count(selection); i++) {
		const struct shown_metric shown = selection_shown(selection, i);
		const enum value_type type = catalog_metric(database->catalog, shown.metric)->type;

		for (size_t e = 0; e < entries->len; e++) {
			const struct tally_entry *entry = entries->pdata[e];
			const struct row_values row = tally_row(entry);
			const double self = shown_self(shown, &row);
			const double total = shown_total(shown, &row);

			if (!is_worth_a_row(self, type) && !is_worth_a_row(total, type))
				continue;
			put_integer(&table, shown.metric);
			put_integer(&table, entry->key.site.function);
			put_real(&table, self);
			put_real(&table, total);
		}
	}
}

bool export_sqlite(const struct selection *selection, const char *path, GError **error)
{
	g_autofree int64_t *path_ids =
		g_new(int64_t, catalog_count(selection->catalog, TABLE_NODES));
	g_autoptr(CallTree) tree = call_tree_create(selection, TREE_FUNCTIONS);
	/* A path that begins with "file:" would pass for a URI. */
	g_autofree char *plain =
		g_path_is_absolute(path) ? g_strdup(path) : g_strconcat("./", path, NULL);
	struct database database = { selection, selection->catalog, .path_ids = path_ids };

	/* The file is a draft that nobody else sees: it needs no journal, and no locks, which
	 * parallel file systems may lack. */
	database_check(&database, sqlite3_open_v2(plain, &database.handle,
						  SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
							  SQLITE_OPEN_NOMUTEX,
						  "unix-none"));
	database_run(&database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
	database_run(&database, sqlite_schema);
	add_hosts(&database);
	add_locations(&database);
	add_code(&database);
	add_call_paths(&database);
	add_metrics(&database, tree);
	add_profile(&database);
	add_function_values(&database, tree);
	database_add_events(&database);
	database_run(&database, "COMMIT");
	database_check(&database, sqlite3_close(database.handle));
	if (database.error)
		g_propagate_error(error, database.error);
	return !database.error;
}

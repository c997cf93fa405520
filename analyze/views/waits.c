/* Time off the CPU, by call site and cause. */
#include "analyze/activity.h"
#include "analyze/calling_site.h"
#include "analyze/mpi/streams.h"
#include "analyze/summary/sections.h"
#include "analyze/views/columns.h"
#include "analyze/views/pairs.h"
#include "analyze/views/views.h"

#define SUMMARY_ROWS 6
/* Text names the causes above this share of a site's waiting. */
#define NOTABLE_SHARE 0.05
/* A thread that ran less than this share of the busiest one's time is idle. */
#define IDLE_SHARE 0.1
/* The same beside ranks, for a thread without one: a launcher's start is costly. */
#define LAUNCHER_SHARE 0.5

/* A site's values are the causes, and then these. */
enum {
	WAIT = WAIT_CAUSES,
	SWITCHES,
	RANKING,
	VALUES
};

struct call_site {
	struct site site;
	function_id callee;
};

struct waiting_site {
	struct call_site call; /* first, as the key */
	double values[VALUES];
};

static guint hash_call(const void *key)
{
	const struct call_site *call = key;

	return (call->site.function * 31 + call->site.line) * 31 + call->callee;
}

static gboolean equal_calls(const void *left, const void *right)
{
	return !memcmp(left, right, sizeof(struct call_site));
}

static int heavier_first(const void *left, const void *right)
{
	const struct waiting_site *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->values[RANKING] < b->values[RANKING]) -
	       (a->values[RANKING] > b->values[RANKING]);
}

struct site_table {
	const struct catalog *catalog;
	GPtrArray *sites;
	GHashTable *by_call;
	struct waiting_site **by_node;
};

static struct waiting_site *site_of(struct site_table *table, node_id node)
{
	if (table->by_node[node])
		return table->by_node[node];

	const struct calling_site found = find_calling_site(table->catalog, node);
	const struct waiting_site empty = { { *found.site, found.callee } };
	struct waiting_site *site = g_hash_table_lookup(table->by_call, &empty);

	if (!site) {
		site = g_memdup2(&empty, sizeof(empty));
		g_hash_table_add(table->by_call, site);
		g_ptr_array_add(table->sites, site);
	}
	return table->by_node[node] = site;
}

/* Of struct waiting_site, by falling values of the selection's first metric. */
static GPtrArray *rank_sites(const struct selection *selection)
{
	const struct catalog *catalog = selection->catalog;
	g_autoptr(GHashTable) by_call = g_hash_table_new(hash_call, equal_calls);
	g_autofree struct waiting_site **by_node =
		g_new0(struct waiting_site *, catalog_count(catalog, TABLE_NODES));
	struct site_table table = { catalog, g_ptr_array_new_with_free_func(g_free), by_call,
				    by_node };
	metric_id metrics[VALUES] = { [WAIT] = catalog_find_metric(catalog, "wait"),
				      [SWITCHES] = catalog_find_metric(catalog, "switches"),
				      [RANKING] = selection->metrics[0] };

	for (int i = 0; i < WAIT_CAUSES; i++)
		metrics[i] = catalog_find_metric(catalog, wait_causes[i].metric);
	for (int value = 0; value < VALUES; value++) {
		for (uint32_t t = 0; metrics[value] != NO_ID && t < selection->thread_count; t++) {
			size_t count = 0;
			const struct cell *cells = selection_cells(selection, metrics[value],
								   selection->threads[t], &count);

			for (size_t i = 0; i < count; i++)
				site_of(&table, cells[i].node)->values[value] += cells[i].value;
		}
	}
	g_ptr_array_sort(table.sites, heavier_first);
	return table.sites;
}

/* Such as "lock", or "I/O 70%, runnable 30%". */
static char *describe_causes(const double *values)
{
	GString *text = g_string_new(NULL);
	double left[WAIT_CAUSES];

	memcpy(left, values, sizeof(left));
	for (;;) {
		int top = 0;

		for (int i = 1; i < WAIT_CAUSES; i++)
			top = left[i] > left[top] ? i : top;

		const double share = left[top] / values[WAIT];

		if (!(share > NOTABLE_SHARE))
			return g_string_free(text, FALSE);
		g_string_append_printf(text, "%s%s", text->len ? ", " : "", wait_causes[top].word);
		if (share < 1 - NOTABLE_SHARE)
			g_string_append_printf(text, " %.0f%%", 100 * share);
		left[top] = 0;
	}
}

static void add_columns(struct result *result, const struct selection *selection)
{
	result_column(result, (struct column){ "function", COLUMN_SYMBOL });
	add_place_columns(result, "line");
	result_column(result, (struct column){ "call", COLUMN_SYMBOL, .flags = COLUMN_FAINT });
	result_column(result, (struct column){ "wait", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_BAR,
					       sum_named(selection, "wait") });
	result_column(result, (struct column){ "switches", COLUMN_AMOUNT, UNIT_COUNT });
	result_column(result, (struct column){ "cause", COLUMN_TEXT, .flags = COLUMN_TEXT_ONLY });
	for (int i = 0; i < WAIT_CAUSES; i++)
		result_column(result, (struct column){ wait_causes[i].metric, COLUMN_AMOUNT,
						       UNIT_SECONDS, COLUMN_DATA_ONLY });
	result_column(result, (struct column){ "object", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY });
}

static void put_site(struct result *result, const struct catalog *catalog,
		     const struct waiting_site *waiting)
{
	const struct site *site = &waiting->call.site;
	const function_id callee = waiting->call.callee;
	g_autofree char *causes = describe_causes(waiting->values);

	result_row(result);
	result_text(result, function_name(catalog, site->function));
	put_place(result, catalog, site->file, site->line);
	result_text(result, callee == NO_ID ? NULL : function_name(catalog, callee));
	result_number(result, waiting->values[WAIT]);
	result_number(result, waiting->values[SWITCHES]);
	result_text(result, causes);
	for (int i = 0; i < WAIT_CAUSES; i++)
		result_number(result, waiting->values[i]);
	result_text(result,
		    object_name(catalog, catalog_function(catalog, site->function)->object));
}

static struct result *add_sites(struct report *report, const struct selection *selection,
				const char *subject, uint32_t rows)
{
	g_autoptr(GPtrArray) sites = rank_sites(selection);
	struct result *result = add_metric_table(report, selection, subject, rows);

	add_columns(result, selection);
	for (size_t i = 0; i < sites->len; i++) {
		const struct waiting_site *site = sites->pdata[i];

		if (site->values[WAIT] > 0 && site->values[RANKING] > 0)
			put_site(result, selection->catalog, site);
	}
	return result;
}

static struct selection ranked_by(const struct selection *selection, const metric_id *metric)
{
	struct selection ranked = *selection;

	ranked.metrics = metric;
	ranked.metric_count = 1;
	return ranked;
}

bool view_waits(const struct selection *selection, struct report *report, GError **error)
{
	const metric_id wait = catalog_find_metric(selection->catalog, "wait");
	const struct selection ranked =
		ranked_by(selection, selection->query->metrics ? selection->metrics : &wait);

	if (wait == NO_ID)
		return fail(error, "%s holds no waits: record with -e cpu,wait",
			    selection->model->path);
	add_sites(report, &ranked, "Call sites", DEFAULT_ROWS);
	return true;
}

/* Of thread_id. Launchers, and helpers that sleep for ever, would hide the waits that matter. */
static GArray *busy_threads(const struct selection *selection)
{
	g_autofree double *running = g_new(double, selection->thread_count + 1);
	GArray *busy = g_array_new(FALSE, FALSE, sizeof(thread_id));
	struct selection one = *selection;
	const bool has_ranks = count_locations(selection, "rank") > 0;
	double most = 0;

	one.thread_count = 1;
	for (uint32_t i = 0; i < selection->thread_count; i++) {
		one.threads = &selection->threads[i];
		running[i] = sum_named(&one, "running");
		most = MAX(most, running[i]);
	}
	for (uint32_t i = 0; i < selection->thread_count; i++) {
		const struct process *process =
			process_of_thread(selection->catalog, selection->threads[i]);
		const bool may_launch = has_ranks && process->rank == NO_RANK;

		if (running[i] >= most * (may_launch ? LAUNCHER_SHARE : IDLE_SHARE))
			g_array_append_val(busy, selection->threads[i]);
	}
	return busy;
}

bool summarize_waits(const struct selection *selection, struct report *report, GError **error)
{
	const metric_id wait = catalog_find_metric(selection->catalog, "wait");

	if (wait == NO_ID)
		return true;

	g_autoptr(GArray) busy = busy_threads(selection);
	const uint32_t idle = selection->thread_count - busy->len;
	struct selection ranked = ranked_by(selection, &wait);
	g_autofree char *subject =
		idle ? g_strdup_printf(
			       "Call sites, without %u thread%s that did little of the work,", idle,
			       idle == 1 ? "" : "s")
		     : g_strdup("Call sites");

	ranked.threads = (const thread_id *)busy->data;
	ranked.thread_count = busy->len;
	add_sites(report, &ranked, subject, SUMMARY_ROWS)->yields_rows = true;
	return true;
}

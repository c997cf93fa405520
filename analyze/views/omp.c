/* OpenMP's constructs by source line: how often they ran, and how long threads waited in them. */
#include "store/omp.h"

#include "analyze/calling_site.h"
#include "analyze/mpi/streams.h"
#include "analyze/summary/sections.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"

#define SUMMARY_ROWS 6
#define SECONDS_PER_NS 1e-9

struct construct_key {
	struct site site;
	string_id name;
};

struct construct {
	struct construct_key key;
	bool is_region;
	double calls, executions, seconds, wait, held;
	GHashTable *by_thread; /* of double: a region's work, or else the wait */
};

static guint hash_key(const void *pointer)
{
	const struct construct_key *key = pointer;

	return (key->site.function * 31 + key->site.line) * 31 + key->name;
}

static gboolean same_key(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct construct_key));
}

static void free_construct(void *construct)
{
	g_hash_table_unref(((struct construct *)construct)->by_thread);
	g_free(construct);
}

static bool is_construct(const struct catalog *catalog, const struct event *event,
			 enum omp_construct construct)
{
	return g_str_equal(catalog_string(catalog, (string_id)event->fields[OMP_FUNCTION]),
			   omp_constructs[construct].name);
}

/* An outlined function knows the directive's line, and its caller has the name that people know. */
static struct site region_site(const struct catalog *catalog, node_id body)
{
	const struct node *node = catalog_node(catalog, body);
	struct site site = catalog_frame(catalog, node->frame)->sites[0];
	const struct function *outlined = catalog_function(catalog, site.function);

	if (outlined->line) {
		site.file = outlined->file;
		site.line = outlined->line;
	}
	if (node->parent != ROOT_NODE &&
	    g_str_has_prefix(function_name(catalog, site.function), ".omp_outlined"))
		site.function = leaf_site(catalog, node->parent)->function;
	return site;
}

static struct site site_of(const struct catalog *catalog, const struct event *event)
{
	const node_id parent = catalog_node(catalog, event->node)->parent;

	if (is_construct(catalog, event, CONSTRUCT_REGION))
		return region_site(catalog, event->node);
	if (is_construct(catalog, event, CONSTRUCT_CLOSING_BARRIER) && parent != ROOT_NODE)
		return region_site(catalog, parent);
	return *find_calling_site(catalog, event->node).site;
}

static struct construct *construct_of(GHashTable *constructs, const struct catalog *catalog,
				      const struct event *event)
{
	const struct construct_key key = { site_of(catalog, event),
					   (string_id)event->fields[OMP_FUNCTION] };
	struct construct *construct = g_hash_table_lookup(constructs, &key);

	if (!construct) {
		construct = g_new0(struct construct, 1);
		construct->key = key;
		construct->is_region = is_construct(catalog, event, CONSTRUCT_REGION);
		construct->by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_hash_table_add(constructs, construct);
	}
	return construct;
}

/* The share of an event that lies in the selected time. */
static double share_of(const struct event *event, const struct model *model)
{
	const int64_t duration = event->fields[OMP_DURATION];

	return duration > 0 ? (double)model_event_time(model, event, duration) / (double)duration
			    : 1;
}

/* As in the profile: a pass counts where it began, and its time where that passed. */
static void add_event(struct construct *construct, const struct event *event,
		      const struct model *model)
{
	const double share = share_of(event, model);
	const double seconds = (double)event->fields[OMP_DURATION] * SECONDS_PER_NS * share;
	const double wait = (double)event->fields[OMP_WAITED] * SECONDS_PER_NS * share;
	double *own = g_hash_table_lookup(construct->by_thread, GUINT_TO_POINTER(event->thread));

	if (!own) {
		own = g_new0(double, 1);
		g_hash_table_insert(construct->by_thread, GUINT_TO_POINTER(event->thread), own);
	}
	*own += construct->is_region ? seconds - wait : wait;
	construct->seconds += seconds;
	construct->wait += wait;
	if (!model_holds(model, event->thread, event->time))
		return;
	construct->calls += (double)event->fields[OMP_CALLS];
	construct->executions += (double)event->fields[OMP_EXECUTIONS];
	construct->held += (double)event->fields[OMP_HELD] * SECONDS_PER_NS;
}

static bool gather(const struct selection *selection, stream_id stream, GHashTable *constructs,
		   GError **error)
{
	const struct catalog *catalog = selection->catalog;
	g_autofree bool *streams = only_streams(catalog, stream, NO_ID);
	g_autoptr(SelectionScan) scan = selection_scan_open(selection, streams, false);
	GError *failure = NULL;

	for (const struct event *event; (event = selection_scan_next(scan, &failure));)
		if (event->node != ROOT_NODE)
			add_event(construct_of(constructs, catalog, event), event,
				  selection->model);
	return pass_failure(failure, error);
}

/* The busiest thread's amount less the mean. */
static double imbalance_of(const struct construct *construct)
{
	const guint count = g_hash_table_size(construct->by_thread);
	GHashTableIter threads;
	double *own, most = 0, sum = 0;

	g_hash_table_iter_init(&threads, construct->by_thread);
	while (g_hash_table_iter_next(&threads, NULL, (void **)&own)) {
		most = MAX(most, *own);
		sum += *own;
	}
	return count > 1 ? most - sum / count : NAN;
}

static int longer_first(const void *left, const void *right)
{
	const struct construct *a = left, *b = right;

	return a->seconds != b->seconds ? (a->seconds < b->seconds) - (a->seconds > b->seconds)
					: memcmp(&a->key, &b->key, sizeof(a->key));
}

static void add_columns(struct result *result)
{
	result_column(result, (struct column){ "construct", COLUMN_TEXT });
	result_column(result, (struct column){ "function", COLUMN_SYMBOL });
	add_place_columns(result, "line");
	result_column(result, (struct column){ "executions", COLUMN_AMOUNT, UNIT_COUNT });
	result_column(result, (struct column){ "calls", COLUMN_AMOUNT, UNIT_COUNT, COLUMN_SPARE });
	result_column(result, (struct column){ "seconds", COLUMN_AMOUNT, UNIT_SECONDS });
	result_column(result, (struct column){ "wait", COLUMN_AMOUNT, UNIT_SECONDS });
	result_column(result, (struct column){ "imbalance", COLUMN_AMOUNT, UNIT_SECONDS });
	result_column(result,
		      (struct column){ "threads", COLUMN_AMOUNT, UNIT_COUNT, COLUMN_SPARE });
	result_column(result, (struct column){ "held", COLUMN_AMOUNT, UNIT_SECONDS, COLUMN_SPARE });
}

static void put_construct(struct result *result, const struct catalog *catalog,
			  const struct construct *construct)
{
	const struct site *site = &construct->key.site;
	const metric_id wait = catalog_find_metric(catalog, "omp_wait");
	/* Waits that were not recorded would pass for work. */
	const bool is_known =
		!construct->is_region ||
		(wait != NO_ID && !(catalog_metric(catalog, wait)->flags & METRIC_INCOMPLETE));

	result_row(result);
	result_text(result, catalog_string(catalog, construct->key.name));
	result_text(result, function_name(catalog, site->function));
	put_place(result, catalog, site->file, site->line);
	result_number(result, construct->executions > 0 ? construct->executions : NAN);
	result_number(result, construct->calls);
	result_number(result, construct->seconds);
	result_number(result, is_known ? construct->wait : NAN);
	result_number(result, is_known ? imbalance_of(construct) : NAN);
	result_number(result, g_hash_table_size(construct->by_thread));
	result_number(result, construct->held > 0 ? construct->held : NAN);
}

static stream_id find_stream(const struct catalog *catalog)
{
	const stream_id id = catalog_find_stream(catalog, OMP_STREAM);
	const struct stream *stream = id == NO_ID ? NULL : catalog_stream(catalog, id);

	return stream && stream->field_count >= OMP_FIELDS &&
			       stream->fields[OMP_FUNCTION].kind == FIELD_STRING
		       ? id
		       : NO_ID;
}

static bool add_constructs(const struct selection *selection, struct report *report, uint32_t rows,
			   GError **error)
{
	g_autoptr(GHashTable) constructs =
		g_hash_table_new_full(hash_key, same_key, free_construct, NULL);

	if (!gather(selection, find_stream(selection->catalog), constructs, error))
		return false;
	if (rows == SUMMARY_ROWS && !g_hash_table_size(constructs))
		return true;

	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(constructs), longer_first);
	struct result *result = add_titled_table(
		report, selection, "OpenMP constructs, with the time of all threads", rows);

	result->yields_rows = rows == SUMMARY_ROWS;
	add_columns(result);
	for (const GList *item = sorted; item; item = item->next)
		put_construct(result, selection->catalog, item->data);
	return true;
}

bool view_omp(const struct selection *selection, struct report *report, GError **error)
{
	if (find_stream(selection->catalog) == NO_ID)
		return fail(error, "%s holds no OpenMP constructs: record with -e omp",
			    selection->model->path);
	return add_constructs(selection, report, DEFAULT_ROWS, error);
}

bool summarize_omp(const struct selection *selection, struct report *report, GError **error)
{
	return find_stream(selection->catalog) == NO_ID ||
	       add_constructs(selection, report, SUMMARY_ROWS, error);
}

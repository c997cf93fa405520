#include "analyze/selection.h"

#include <stdlib.h>

#include "analyze/cells_by_thread.h"
#include "analyze/compare.h"
#include "analyze/data/variable.h"
#include "analyze/derived/derived.h"
#include "analyze/format.h"
#include "analyze/function_search.h"
#include "analyze/grouping.h"
#include "store/combine.h"

/* What a selection and its copies share. */
struct selection_store {
	GArray *threads;
	struct metric_list *metrics;
	bool *focus;
	bool *passes;	  /* by node: its path has the focus; NULL without one */
	node_id pathless; /* stands for ROOT_NODE */
	struct derived *derived;
	GArray *by_metric; /* of struct cells_by_thread, each filled on first use */
	GArray *summands;  /* of struct cell */
};

struct selection_scan {
	const struct model *model;
	const struct selection_store *store;
	bool *threads;
	struct event_scan *events;
};

/* An option that chooses threads by a number. */
struct thread_filter {
	const char *option, *noun;
	int32_t (*number)(const struct catalog *catalog, thread_id thread); /* negative for none */
};

static int32_t rank_of(const struct catalog *catalog, thread_id thread)
{
	return catalog_process(catalog, catalog_thread(catalog, thread)->process)->rank;
}

static int32_t tid_of(const struct catalog *catalog, thread_id thread)
{
	return catalog_thread(catalog, thread)->tid;
}

static const struct thread_filter rank_filter = { "--rank", "rank", rank_of };
static const struct thread_filter tid_filter = { "--thread", "thread id", tid_of };

static bool fail_no_such(const struct catalog *catalog, const struct thread_filter *filter,
			 struct number_range range, const GArray *threads, GError **error)
{
	g_autofree int32_t *numbers = g_new(int32_t, threads->len + 1);
	size_t count = 0;

	for (size_t i = 0; i < threads->len; i++) {
		numbers[count] = filter->number(catalog, g_array_index(threads, thread_id, i));
		count += numbers[count] >= 0;
	}
	if (count == 0)
		return fail_usage(error, "%s selects nothing: no recorded process has a %s",
				  filter->option, filter->noun);
	qsort(numbers, count, sizeof(*numbers), compare_int32);

	g_autofree char *known = format_number_list(numbers, count);
	g_autofree char *wanted = range.first == range.last
					  ? g_strdup_printf("%d", range.first)
					  : g_strdup_printf("in %d-%d", range.first, range.last);

	return fail_usage(error, "there is no %s %s; choose from: %s", filter->noun, wanted, known);
}

static bool filter_threads(const struct catalog *catalog, const struct thread_filter *filter,
			   const char *list, GArray *threads, GError **error)
{
	if (!list)
		return true;

	g_autoptr(GArray) ranges = parse_number_list(filter->option, list, error);
	g_autofree bool *chosen = g_new0(bool, threads->len + 1);
	thread_id *ids = (thread_id *)threads->data;
	size_t kept = 0;

	if (!ranges)
		return false;
	for (size_t r = 0; r < ranges->len; r++) {
		const struct number_range range = g_array_index(ranges, struct number_range, r);
		bool found = false;

		for (size_t i = 0; i < threads->len; i++) {
			const int32_t number = filter->number(catalog, ids[i]);

			if (number >= range.first && number <= range.last)
				chosen[i] = found = true;
		}
		if (!found)
			return fail_no_such(catalog, filter, range, threads, error);
	}
	for (size_t i = 0; i < threads->len; i++)
		if (chosen[i])
			ids[kept++] = ids[i];
	g_array_set_size(threads, kept);
	return true;
}

static GArray *choose_metrics(struct model *model, const char *list, GError **error)
{
	const GArray *defined = derived_defined(model_derived(model));

	if (list)
		return parse_metric_list(model->catalog, list, error);
	if (defined->len > 0)
		return g_array_copy((GArray *)defined);

	const metric_id metric = model_default_metric(model);

	return g_array_append_val(g_array_new(FALSE, FALSE, sizeof(metric)), metric);
}

static bool *paths_through(const struct catalog *catalog, const bool *functions)
{
	const uint32_t count = catalog_count(catalog, TABLE_NODES);
	bool *passes = g_new0(bool, count);

	for (node_id id = ROOT_NODE + 1; id < count; id++) {
		const struct node *node = catalog_node(catalog, id);
		const struct frame *frame = catalog_frame(catalog, node->frame);

		passes[id] = passes[node->parent];
		for (uint32_t i = 0; i < frame->site_count; i++)
			passes[id] |= functions[frame->sites[i].function];
	}
	return passes;
}

static void clear_cells(void *cells)
{
	cells_by_thread_deinit(cells);
}

static bool fill_store(struct selection_store *store, struct model *model,
		       const struct query *query, GError **error)
{
	struct catalog *catalog = model->catalog;

	/* A recording that was cut off at its start may define nothing; it reads as empty. */
	if (catalog_count(catalog, TABLE_METRICS) == 0)
		catalog_intern_metric(catalog,
				      &(struct metric){ catalog_intern_string(catalog, "samples"),
							.parent = NO_ID });
	store->pathless = catalog_intern_node(catalog, ROOT_NODE,
					      catalog_intern_marker(catalog, TRUNCATED_NAME));
	store->derived = model_derived(model);
	store->by_metric = g_array_new(FALSE, TRUE, sizeof(struct cells_by_thread));
	g_array_set_clear_func(store->by_metric, clear_cells);
	store->summands = g_array_new(FALSE, FALSE, sizeof(struct cell));
	store->threads = g_array_new(FALSE, FALSE, sizeof(thread_id));
	for (thread_id id = 0; id < catalog_count(catalog, TABLE_THREADS); id++)
		g_array_append_val(store->threads, id);

	g_autoptr(GArray) chosen = choose_metrics(model, query->metrics, error);

	store->metrics = chosen ? metric_list_create(store->derived, chosen, error) : NULL;
	if (!store->metrics ||
	    !filter_threads(catalog, &rank_filter, query->ranks, store->threads, error) ||
	    !filter_threads(catalog, &tid_filter, query->threads, store->threads, error))
		return false;
	if (query->function) {
		store->focus = find_functions(catalog, query->function, error);
		if (!store->focus)
			return false;
		store->passes = paths_through(catalog, store->focus);
	}
	return true;
}

struct selection *selection_create(struct model *model, const struct query *query, GError **error)
{
	g_autoptr(Selection) selection = g_new0(struct selection, 1);
	struct selection_store *store = selection->store = g_new0(struct selection_store, 1);
	const struct grouping *by = query->by ? grouping_find(query->by, error) : NULL;

	if ((query->by && !by) || !fill_store(store, model, query, error))
		return NULL;
	*selection = (struct selection){
		.model = model,
		.catalog = model->catalog,
		.query = query,
		.by = by,
		.threads = (const thread_id *)store->threads->data,
		.thread_count = store->threads->len,
		.focus = store->focus,
		.store = store,
	};
	*selection = selection_showing(selection, store->metrics);
	return g_steal_pointer(&selection);
}

void selection_destroy(struct selection *selection)
{
	if (!selection)
		return;

	struct selection_store *store = selection->store;

	g_clear_pointer(&store->by_metric, g_array_unref);
	g_clear_pointer(&store->summands, g_array_unref);
	g_clear_pointer(&store->threads, g_array_unref);
	metric_list_destroy(store->metrics);
	g_free(store->focus);
	g_free(store->passes);
	g_free(store);
	g_free(selection);
}

struct metric_list *selection_list(const struct selection *selection, const GArray *metrics,
				   GError **error)
{
	struct selection_store *store = selection->store;
	const uint32_t nodes = catalog_count(selection->catalog, TABLE_NODES);
	struct metric_list *list = metric_list_create(store->derived, metrics, error);

	if (store->focus && catalog_count(selection->catalog, TABLE_NODES) > nodes) {
		g_free(store->passes);
		store->passes = paths_through(selection->catalog, store->focus);
	}
	return list;
}

bool selection_check(const struct selection *selection, GError **error)
{
	return derived_check(selection->store->derived, error);
}

struct selection selection_showing(const struct selection *selection,
				   const struct metric_list *list)
{
	struct selection copy = *selection;

	copy.list = list;
	copy.metrics = (const metric_id *)list->measured->data;
	copy.metric_count = list->measured->len;
	return copy;
}

static bool follows_list(const struct selection *selection)
{
	const GArray *measured = selection->list->measured;

	return selection->metrics == (const metric_id *)measured->data &&
	       selection->metric_count == measured->len;
}

uint32_t selection_shown_count(const struct selection *selection)
{
	return follows_list(selection) ? selection->list->shown->len : selection->metric_count;
}

struct shown_metric selection_shown(const struct selection *selection, uint32_t index)
{
	if (!follows_list(selection))
		return (struct shown_metric){ selection->metrics[index], index, NO_ID };

	struct shown_metric shown =
		g_array_index(selection->list->shown, struct shown_metric, index);

	shown.threads = selection->threads;
	shown.thread_count = selection->thread_count;
	return shown;
}

static bool path_is_selected(const struct selection_store *store, node_id node)
{
	return !store->passes || store->passes[node == ROOT_NODE ? store->pathless : node];
}

bool selection_holds_path(const struct selection *selection, node_id node)
{
	return path_is_selected(selection->store, node);
}

const struct cell *selection_cells(const struct selection *selection, metric_id metric,
				   thread_id thread, size_t *count)
{
	const struct selection_store *store = selection->store;

	g_assert(metric < catalog_count(selection->catalog, TABLE_METRICS));
	if (store->by_metric->len <= metric)
		g_array_set_size(store->by_metric, metric + 1);

	struct cells_by_thread *sorted =
		&g_array_index(store->by_metric, struct cells_by_thread, metric);

	/* A pre-derived metric has no cells until it is listed, so that emptiness is not kept. */
	if (!sorted->cells) {
		static const struct cell none;

		profile_cells(selection->model->profile, metric, count);
		if (*count == 0)
			return &none;
		*sorted = cells_sort_by_thread(selection->model, metric, store->pathless,
					       store->passes);
	}
	*count = sorted->starts[thread + 1] - sorted->starts[thread];
	return sorted->cells + sorted->starts[thread];
}

const struct cell *selection_summands(const struct selection *selection, metric_id metric,
				      uint32_t index, size_t *count)
{
	const struct selection_store *store = selection->store;

	if (selection->thread_count < 2 || !derived_aggregates(store->derived, metric))
		return selection_cells(selection, metric, selection->threads[index], count);
	g_array_set_size(store->summands, 0);
	if (index == 0) {
		const GArray *all = derived_aggregate(store->derived, metric, selection->threads,
						      selection->thread_count);

		for (guint i = 0; i < all->len; i++)
			if (path_is_selected(store, g_array_index(all, struct cell, i).node))
				g_array_append_val(store->summands,
						   g_array_index(all, struct cell, i));
	}
	*count = store->summands->len;
	return (const struct cell *)store->summands->data;
}

double selection_sum(const struct selection *selection, metric_id metric)
{
	const enum value_type type = catalog_metric(selection->catalog, metric)->type;
	double sum = no_value(type);

	for (uint32_t t = 0; t < selection->thread_count; t++) {
		size_t count = 0;
		const struct cell *cells = selection_summands(selection, metric, t, &count);

		for (size_t i = 0; i < count; i++)
			sum = combine(type, sum, cells[i].value);
	}
	return sum;
}

double *selection_sums(const struct selection *selection)
{
	double *sums = g_new0(double, selection->metric_count);

	for (uint32_t i = 0; i < selection->metric_count; i++)
		sums[i] = selection_sum(selection, selection->metrics[i]);
	return sums;
}

double selection_value(const struct selection *selection, uint32_t shown)
{
	g_autofree double *sums = selection_sums(selection);

	return shown_value(selection_shown(selection, shown), sums);
}

int64_t selection_time_within(const struct selection *selection, struct time_range range)
{
	int64_t most = 0;

	for (uint32_t t = 0; t < selection->thread_count; t++) {
		const int64_t time = model_time_within(selection->model, selection->threads[t],
						       range.from, range.to);

		most = MAX(most, time);
	}
	return most;
}

char *selection_describe(const struct selection *selection)
{
	const struct query *query = selection->query;
	const char *const filters[][2] = {
		{ "rank", query->ranks },	{ "thread", query->threads },
		{ "time", query->time },	{ "phase", query->phase },
		{ "through", query->function }, { "variable", query->variable },
	};
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
		if (filters[i][1])
			g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
					       filters[i][0], filters[i][1]);
	return g_string_free(text, FALSE);
}

struct selection_scan *selection_scan_open(const struct selection *selection, const bool *streams,
					   bool merged)
{
	struct selection_scan *scan = g_new(struct selection_scan, 1);

	scan->model = selection->model;
	scan->store = selection->store;
	scan->threads = g_new0(bool, catalog_count(selection->catalog, TABLE_THREADS) + 1);
	for (uint32_t i = 0; i < selection->thread_count; i++)
		scan->threads[selection->threads[i]] = true;

	const struct event_filter filter = { streams, scan->threads, selection->model->range,
					     merged };

	scan->events = event_scan_open(selection->model->reader, &filter);
	return scan;
}

void selection_scan_close(struct selection_scan *scan)
{
	if (!scan)
		return;
	event_scan_close(scan->events);
	g_free(scan->threads);
	g_free(scan);
}

static bool reaches_phase(const struct model *model, const struct event *event)
{
	return !model->phase || model_holds(model, event->thread, event->time) ||
	       model_event_time(model, event, model_event_end(model, event) - event->time) > 0;
}

const struct event *selection_scan_next(struct selection_scan *scan, GError **error)
{
	const struct event *event = NULL;

	do
		event = event_scan_next(scan->events, error);
	while (event &&
	       !(path_is_selected(scan->store, event->node) && reaches_phase(scan->model, event) &&
		 variable_filter_passes(scan->model->variable, event)));
	return event;
}

double longest_region_time(const struct selection *selection)
{
	const metric_id time = model_region_time(selection->model);
	struct selection one = *selection;
	double longest = 0;

	one.thread_count = 1;
	for (uint32_t t = 0; time != NO_ID && t < selection->thread_count; t++) {
		one.threads = &selection->threads[t];
		longest = fmax(longest, selection_sum(&one, time));
	}
	return longest;
}

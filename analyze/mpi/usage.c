#include "analyze/mpi/usage.h"

#include "analyze/mpi/names.h"
#include "base/clock.h"
#include "store/id_index.h"

/* A path tells its function, except in a recording without stacks. */
static guint hash_cell(const void *pointer)
{
	const struct mpi_cell *cell = pointer;

	return (guint)hash_mix(id_pair(cell->thread, cell->node));
}

static gboolean same_cell(const void *left, const void *right)
{
	const struct mpi_cell *a = left, *b = right;

	return a->thread == b->thread && a->node == b->node &&
	       g_str_equal(a->function, b->function);
}

struct mpi_cell *mpi_usage_find(const struct mpi_usage *usage, thread_id thread, node_id node,
				const char *function)
{
	return g_hash_table_lookup(usage->cells, &(struct mpi_cell){ thread, node, function });
}

static struct mpi_sums *sums_at(struct mpi_usage *usage, thread_id thread, node_id node,
				const char *function)
{
	struct mpi_cell *cell = mpi_usage_find(usage, thread, node, function);

	if (!cell) {
		cell = g_new(struct mpi_cell, 1);
		*cell = (struct mpi_cell){ thread, node, g_intern_string(function) };
		g_hash_table_add(usage->cells, cell);
		if (!usage->by_thread[thread])
			usage->by_thread[thread] = g_ptr_array_new();
		g_ptr_array_add(usage->by_thread[thread], cell);
	}
	return &cell->sums;
}

void mpi_sums_count_size(struct mpi_sums *sums, int64_t size_class, double calls)
{
	if (size_class >= 0)
		sums->sizes[size_bin(size_class)] += calls;
}

/* As in the profile: a call counts where it began, and its time where that passed. */
static void count_call(struct mpi_usage *usage, const struct selection *selection,
		       const struct event *event)
{
	const int64_t *fields = event->fields;
	const int64_t left = model_event_time(selection->model, event, fields[CALL_DURATION]);
	struct mpi_sums *sums =
		sums_at(usage, event->thread, event->node,
			catalog_string(selection->catalog, (string_id)fields[CALL_FUNCTION]));

	sums->seconds += (double)left / NS_PER_SECOND;
	if (!model_holds(selection->model, event->thread, event->time))
		return;
	sums->calls += (double)fields[CALL_CALLS];
	sums->bytes += (double)fields[CALL_BYTES];
	mpi_sums_count_size(sums, fields[CALL_SIZE_CLASS], (double)fields[CALL_CALLS]);
}

static bool count_calls(struct mpi_usage *usage, const struct selection *selection, GError **error)
{
	g_autofree bool *wanted = only_streams(selection->catalog, usage->streams.calls, NO_ID);
	g_autoptr(SelectionScan) scan = selection_scan_open(selection, wanted, false);
	GError *failure = NULL;

	for (const struct event *event; (event = selection_scan_next(scan, &failure));)
		count_call(usage, selection, event);
	return pass_failure(failure, error);
}

static void add_estimate(struct mpi_usage *usage, thread_id thread, struct sampled_call call,
			 double seconds)
{
	struct mpi_sums *sums = sums_at(usage, thread, call.node, call.function);

	sums->seconds += seconds;
	sums->estimated += seconds;
}

/* False if the file lacks the metric. */
static bool estimate_from(struct mpi_usage *usage, const struct selection *selection,
			  const struct sampled_call *calls, const char *name, bool only_in_calls)
{
	const metric_id metric = catalog_find_metric(selection->catalog, name);

	for (uint32_t t = 0; metric != NO_ID && t < selection->thread_count; t++) {
		size_t count = 0;
		const struct cell *cells =
			selection_cells(selection, metric, selection->threads[t], &count);

		for (const struct cell *cell = cells; cell < cells + count; cell++) {
			const struct sampled_call call = calls[cell->node];

			if (call.function && cell->value > 0 &&
			    !(only_in_calls && g_str_equal(call.function, UNNAMED_MPI_FUNCTION)))
				add_estimate(usage, cell->thread, call, cell->value);
		}
	}
	return metric != NO_ID;
}

static void estimate_all(struct mpi_usage *usage, const struct selection *selection)
{
	g_autofree struct sampled_call *calls = find_sampled_calls(selection->catalog);

	/* The library's own threads wait all their life, outside any call. */
	usage->has_waits = estimate_from(usage, selection, calls, "cpu", false) &&
			   estimate_from(usage, selection, calls, "wait", true);
}

/* False if the file has no such metric. `member` is the offset of what it adds to. */
static bool add_regions(struct mpi_usage *usage, const struct selection *selection,
			const struct sampled_call *calls, metric_id metric, size_t member)
{
	if (metric == NO_ID || catalog_metric(selection->catalog, metric)->formula)
		return false;

	const bool is_all_mpi = g_str_has_prefix(metric_name(selection->catalog, metric), "mpi_");

	for (uint32_t t = 0; t < selection->thread_count; t++) {
		size_t count = 0;
		const struct cell *cells =
			selection_cells(selection, metric, selection->threads[t], &count);

		for (const struct cell *cell = cells; cell < cells + count; cell++) {
			struct sampled_call call = calls[cell->node];
			const bool is_inner_visit = !is_all_mpi &&
						    member == offsetof(struct mpi_sums, calls) &&
						    call.node != cell->node;

			if (is_all_mpi && !call.function)
				call = (struct sampled_call){ UNNAMED_MPI_FUNCTION, cell->node };
			if (call.function && !is_inner_visit)
				G_STRUCT_MEMBER(
					double,
					sums_at(usage, cell->thread, call.node, call.function),
					member) += cell->value;
		}
	}
	return true;
}

/* Another tool's profile has MPI's functions as regions, and a mean of runs in its call paths. */
static void read_regions(struct mpi_usage *usage, const struct selection *selection)
{
	const struct catalog *catalog = selection->catalog;
	g_autofree struct sampled_call *calls = find_sampled_calls(catalog);
	const size_t count = offsetof(struct mpi_sums, calls),
		     bytes = offsetof(struct mpi_sums, bytes);

#define ADD(name, member) \
	add_regions(usage, selection, calls, catalog_find_metric(catalog, name), member)
	usage->is_measured =
		ADD("mpi_time", offsetof(struct mpi_sums, seconds)) ||
		add_regions(usage, selection, calls, model_region_time(selection->model),
			    offsetof(struct mpi_sums, seconds));
	usage->has_calls = ADD("visits", count) || ADD("mpi_calls", count);
	usage->has_bytes = ADD("bytes", bytes) || ADD("mpi_bytes", bytes) ||
			   ADD("bytes_sent", bytes) + ADD("bytes_received", bytes) > 0;
#undef ADD
}

static guint hash_shed(const void *pointer)
{
	const struct shed_function *function = pointer;

	return g_str_hash(function->name) + function->host;
}

static gboolean same_shed(const void *left, const void *right)
{
	const struct shed_function *a = left, *b = right;

	return a->host == b->host && g_str_equal(a->name, b->name);
}

static bool estimate_shed(struct mpi_usage *usage, const struct selection *selection,
			  GError **error)
{
	const struct catalog *catalog = selection->catalog;
	const GArray *shed = usage->streams.shed;
	const stream_id stream = catalog_find_stream(catalog, "cpu");
	const int period = stream == NO_ID ? -1 : catalog_find_field(catalog, stream, "period");

	if (!shed->len || period < 0)
		return true;

	g_autofree struct sampled_call *calls = find_sampled_calls(catalog);
	g_autofree bool *wanted = only_streams(catalog, stream, NO_ID);
	g_autoptr(SelectionScan) scan = selection_scan_open(selection, wanted, false);
	g_autoptr(GHashTable) earliest = g_hash_table_new(hash_shed, same_shed);
	GError *failure = NULL;

	for (size_t i = shed->len; i-- > 0;)
		g_hash_table_add(earliest, &g_array_index(shed, struct shed_function, i));
	for (const struct event *event; (event = selection_scan_next(scan, &failure));) {
		const struct shed_function key = { process_of_thread(catalog, event->thread)->host,
						   calls[event->node].function };
		const struct shed_function *found =
			key.name ? g_hash_table_lookup(earliest, &key) : NULL;

		if (found && event->time >= found->time)
			add_estimate(usage, event->thread, calls[event->node],
				     (double)event->fields[period] / NS_PER_SECOND);
	}
	return pass_failure(failure, error);
}

struct mpi_usage *mpi_usage_create(const struct selection *selection, GError **error)
{
	g_autoptr(MpiUsage) usage = g_new0(struct mpi_usage, 1);

	usage->thread_count = catalog_count(selection->catalog, TABLE_THREADS);
	usage->by_thread = g_new0(GPtrArray *, usage->thread_count + 1);
	usage->cells = g_hash_table_new_full(hash_cell, same_cell, g_free, NULL);
	if (!mpi_streams_init(&usage->streams, selection->model->reader, error))
		return NULL;
	usage->is_measured = usage->has_calls = usage->has_bytes = usage->streams.calls != NO_ID;
	if (!usage->is_measured && (model_region_time(selection->model) != NO_ID ||
				    catalog_find_metric(selection->catalog, "mpi_time") != NO_ID))
		read_regions(usage, selection);
	else if (!usage->is_measured)
		estimate_all(usage, selection);
	else if (!count_calls(usage, selection, error) || !estimate_shed(usage, selection, error))
		return NULL;
	return g_steal_pointer(&usage);
}

void mpi_usage_destroy(struct mpi_usage *usage)
{
	if (!usage)
		return;
	for (thread_id id = 0; id < usage->thread_count; id++)
		g_clear_pointer(&usage->by_thread[id], g_ptr_array_unref);
	mpi_streams_deinit(&usage->streams);
	g_hash_table_unref(usage->cells);
	g_free(usage->by_thread);
	g_free(usage);
}

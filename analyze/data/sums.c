#include "analyze/data/sums.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

struct stride_count {
	int64_t bytes; /* first, as its key */
	double matches;
};

struct summing {
	const struct structure_index *index;
	unsigned split;
	int *slots; /* by metric id */
	stream_id strides;
	GPtrArray *rows;
	GHashTable *by_key;
};

int data_time_slot(const struct structure_index *index)
{
	for (guint i = 0; i < index->metrics->len; i++)
		if (catalog_metric(index->catalog, g_array_index(index->metrics, metric_id, i))
			    ->unit == UNIT_SECONDS)
			return (int)i;
	return -1;
}

struct data_order data_order_of(const struct structure_index *index,
				const struct selection *selection)
{
	int slot = selection->query->metrics ? data_slot(index, selection->metrics[0]) : -1;

	if (slot < 0)
		slot = data_time_slot(index);
	if (slot < 0)
		return (struct data_order){ -1, "accesses", UNIT_COUNT };

	const metric_id metric = g_array_index(index->metrics, metric_id, slot);

	return (struct data_order){ slot, metric_name(index->catalog, metric),
				    catalog_metric(index->catalog, metric)->unit };
}

static guint hash_row(const void *pointer)
{
	const struct data_row *row = pointer;

	return (row->structure->number * 0x9e3779b1U + row->member + row->site.function) * 8191 +
	       row->site.line + (row->node * 127 + row->thread) * 524287 + (guint)row->time;
}

static gboolean rows_equal(const void *left, const void *right)
{
	const struct data_row *a = left, *b = right;

	return a->structure == b->structure && a->member == b->member && a->node == b->node &&
	       a->thread == b->thread && a->time == b->time &&
	       memcmp(&a->site, &b->site, sizeof(a->site)) == 0;
}

static void row_destroy(void *pointer)
{
	struct data_row *row = pointer;

	g_clear_pointer(&row->strides, g_hash_table_unref);
	g_free(row);
}

static struct data_row *row_for(struct summing *summing, const struct event *event)
{
	const struct structure_index *index = summing->index;
	struct data_row key = { structure_of(index, event->fields), .site.function = NO_ID,
				.example = event->node };

	if (summing->split & SPLIT_PATHS)
		key.node = event->node;
	if (summing->split & SPLIT_THREADS)
		key.thread = event->thread;
	if (summing->split & SPLIT_TIMES)
		key.time = event->time;
	if (summing->split & SPLIT_MEMBERS)
		key.member = (string_id)event->fields[DATA_MEMBER];
	if ((summing->split & SPLIT_LINES) && event->node != ROOT_NODE)
		key.site = *leaf_site(index->catalog, event->node);

	struct data_row *row = g_hash_table_lookup(summing->by_key, &key);

	if (!row) {
		row = g_malloc0(sizeof(*row) + index->metrics->len * sizeof(double));
		*row = key;
		g_ptr_array_add(summing->rows, row);
		g_hash_table_add(summing->by_key, row);
	}
	return row;
}

static void charge(const struct summing *summing, struct data_row *row, metric_id metric,
		   double value)
{
	for (; metric != NO_ID; metric = catalog_metric(summing->index->catalog, metric)->parent)
		row->values[summing->slots[metric]] += value;
}

static void add_stride(struct data_row *row, const int64_t *fields)
{
	if (!row->strides)
		row->strides = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);

	struct stride_count *count = g_hash_table_lookup(row->strides, &fields[STRIDE_BYTES]);

	if (!count) {
		count = g_new0(struct stride_count, 1);
		count->bytes = fields[STRIDE_BYTES];
		g_hash_table_add(row->strides, count);
	}
	count->matches += (double)fields[STRIDE_MATCHES];
	row->steps += (double)fields[STRIDE_STEPS];
}

static void add_event(struct summing *summing, const struct event *event)
{
	const struct stream *stream = catalog_stream(summing->index->catalog, event->stream);
	struct data_row *row = row_for(summing, event);

	if (event->stream == summing->strides && stream->field_count >= STRIDE_FIELDS)
		add_stride(row, event->fields);
	charge(summing, row, stream->count_metric, 1);
	for (uint32_t i = DATA_KEY_FIELDS; i < stream->field_count; i++) {
		const struct field *field = &stream->fields[i];
		const bool is_time =
			field->kind == FIELD_NANOSECONDS || field->kind == FIELD_DURATION;

		charge(summing, row, field->metric,
		       (double)event->fields[i] / (is_time ? NS_PER_SECOND : 1));
	}
}

static bool feeds_metrics(const struct stream *stream)
{
	bool feeds = stream->count_metric != NO_ID;

	for (uint32_t i = DATA_KEY_FIELDS; i < stream->field_count; i++)
		feeds |= stream->fields[i].metric != NO_ID;
	return feeds;
}

/* A structure that nothing touched has its row, too, unless filters leave out some touches. */
static bool *summed_streams(const struct summing *summing, const struct selection *selection)
{
	const struct catalog *catalog = selection->catalog;
	const struct query *query = selection->query;
	const uint32_t count = catalog_count(catalog, TABLE_STREAMS);
	const stream_id structures = catalog_find_stream(catalog, STRUCTURES_STREAM);
	const bool with_untouched = summing->split == SPLIT_STRUCTURES && !query->function &&
				    !query->time && !query->phase;
	bool *streams = g_new0(bool, count + 1);

	for (stream_id id = 0; id < count; id++)
		streams[id] =
			summing->index->streams[id] &&
			(id == structures ? with_untouched
					  : id == summing->strides ||
						    feeds_metrics(catalog_stream(catalog, id)));

	const stream_id accesses = catalog_find_stream(catalog, ACCESSES_STREAM);

	if ((summing->split & ONLY_SIMULATED) && accesses != NO_ID)
		streams[accesses] = false;
	return streams;
}

static int heavier_first(const void *left, const void *right)
{
	const struct data_row *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	if (a->accesses != b->accesses)
		return a->accesses < b->accesses ? 1 : -1;
	return strcmp(a->structure->name, b->structure->name);
}

static void rank_rows(GPtrArray *rows, const struct structure_index *index, struct data_order order)
{
	const int reads = data_slot_named(index, "mem_reads");
	const int writes = data_slot_named(index, "mem_writes");

	for (guint i = 0; i < rows->len; i++) {
		struct data_row *row = rows->pdata[i];

		row->accesses = fmax(data_value(row, reads), 0) + fmax(data_value(row, writes), 0);
		row->weight = order.slot < 0 ? row->accesses : row->values[order.slot];
	}
	g_ptr_array_sort(rows, heavier_first);
}

GPtrArray *sum_data(const struct structure_index *index, const struct selection *selection,
		    unsigned split, GError **error)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_destroy);
	g_autoptr(GHashTable) by_key = g_hash_table_new(hash_row, rows_equal);
	g_autofree int *slots = g_new0(int, catalog_count(index->catalog, TABLE_METRICS) + 1);
	struct summing summing = {
		index, split,  slots, catalog_find_stream(index->catalog, STRIDES_STREAM),
		rows,  by_key,
	};
	g_autofree bool *streams = summed_streams(&summing, selection);
	g_autoptr(SelectionScan) scan = selection_scan_open(selection, streams, false);
	GError *failure = NULL;

	for (guint i = 0; i < index->metrics->len; i++)
		slots[g_array_index(index->metrics, metric_id, i)] = (int)i;
	for (const struct event *event; (event = next_data_event(selection, scan, &failure));)
		if (structure_of(index, event->fields))
			add_event(&summing, event);
	rank_rows(rows, index, data_order_of(index, selection));
	return pass_failure(failure, error) ? g_steal_pointer(&rows) : NULL;
}

double data_value(const struct data_row *row, int slot)
{
	return slot < 0 ? NAN : row->values[slot];
}

double usual_stride(const struct data_row *row)
{
	GHashTableIter iterator;
	void *key = NULL;

	if (!row->strides)
		return NAN;
	g_hash_table_iter_init(&iterator, row->strides);
	while (g_hash_table_iter_next(&iterator, &key, NULL)) {
		const struct stride_count *count = key;

		if (2 * count->matches > row->steps)
			return (double)count->bytes;
	}
	return NAN;
}

bool *selected_processes(const struct selection *selection)
{
	bool *processes = g_new0(bool, catalog_count(selection->catalog, TABLE_PROCESSES) + 1);

	for (uint32_t i = 0; i < selection->thread_count; i++)
		processes[catalog_thread(selection->catalog, selection->threads[i])->process] =
			true;
	return processes;
}

static double larger_known(double most, double value)
{
	return value > 0 ? fmax(most, value) : most;
}

struct dimensions dimensions_of(const struct structure *structure, const bool *processes)
{
	struct dimensions most = { NAN, NAN, NAN };

	for (guint i = 0; i < structure->extents->len; i++) {
		const struct extent *extent = &g_array_index(structure->extents, struct extent, i);

		if (!processes[extent->process])
			continue;
		most.size = larger_known(most.size, (double)extent->size);
		most.lifetime =
			larger_known(most.lifetime, (double)extent->lifetime / NS_PER_SECOND);
		most.blocks = larger_known(most.blocks, (double)extent->blocks);
	}
	return most;
}

const struct event *next_data_event(const struct selection *selection, struct selection_scan *scan,
				    GError **error)
{
	const struct event *event = NULL;

	do
		event = selection_scan_next(scan, error);
	while (event && !model_holds(selection->model, event->thread, event->time));
	return event;
}

struct selection_scan *scan_one_stream(const struct selection *selection, stream_id stream)
{
	/* The scan reads its filter only as it opens. */
	g_autofree bool *streams =
		g_new0(bool, catalog_count(selection->catalog, TABLE_STREAMS) + 1);

	if (stream != NO_ID)
		streams[stream] = true;
	return selection_scan_open(selection, streams, false);
}

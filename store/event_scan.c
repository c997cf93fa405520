/*
 * Each chunk is in time order, but chunks may overlap, even those of one thread. So a scan opens
 * them by their start, each when its turn comes, and merges the open ones through a heap.
 */
#include "store/event_scan.h"

#include "base/compare.h"
#include "store/columns.h"
#include "store/event_batch.h"
#include "store/id_index.h"
#include "store/time_limits.h"

struct open_chunk {
	const struct chunk_key *key;
	void *content;
	uint32_t events_left; /* with the one whose time has been read */
	uint32_t width;
	struct column columns[];
};

struct heap_item {
	int64_t time;
	struct open_chunk *chunk;
};

struct event_scan {
	struct chunk_source *source;
	const struct catalog *catalog;
	struct time_range range;
	bool merged, failed;
	GPtrArray *chunks; /* in the order of their opening */
	guint opened;
	GArray *heap;
	struct event event;
	int64_t fields[MAX_STREAM_FIELDS];
};

static int compare_tracks(const struct chunk_key *a, const struct chunk_key *b)
{
	return COMPARE(id_pair(a->subject, a->thread), id_pair(b->subject, b->thread));
}

static int compare_chunks(const void *left, const void *right, void *context)
{
	const struct event_scan *scan = context;
	const struct chunk_key *a = &(*(const struct chunk *const *)left)->key;
	const struct chunk_key *b = &(*(const struct chunk *const *)right)->key;
	const int by_track = scan->merged ? 0 : compare_tracks(a, b);

	return by_track ? by_track : COMPARE(a->start, b->start);
}

static bool before_end(int64_t time, struct time_range range)
{
	return time < range.to || range.to == INT64_MAX;
}

static bool is_wanted(const struct chunk_key *key, const struct event_filter *filter)
{
	return key->kind == CHUNK_EVENTS && (!filter->streams || filter->streams[key->subject]) &&
	       (!filter->threads || filter->threads[key->thread]) &&
	       filter->range.from < filter->range.to && before_end(key->start, filter->range) &&
	       key->end >= filter->range.from;
}

static void close_chunk(struct open_chunk *chunk)
{
	g_free(chunk->content);
	g_free(chunk);
}

struct event_scan *event_scan_create(struct chunk_source *source, const struct catalog *catalog,
				     const struct event_filter *filter)
{
	struct event_scan *scan = g_new0(struct event_scan, 1);

	scan->source = source;
	scan->catalog = catalog;
	scan->range = filter->range;
	scan->merged = filter->merged;
	scan->chunks = g_ptr_array_new();
	scan->heap = g_array_new(FALSE, FALSE, sizeof(struct heap_item));
	scan->event.fields = scan->fields;
	for (guint i = 0; i < source->chunks->len; i++)
		if (is_wanted(&chunk_source_at(source, i)->key, filter))
			g_ptr_array_add(scan->chunks, (void *)chunk_source_at(source, i));
	g_ptr_array_sort_with_data(scan->chunks, compare_chunks, scan);
	return scan;
}

static struct heap_item *heap_of(const struct event_scan *scan)
{
	return (struct heap_item *)scan->heap->data;
}

void event_scan_close(struct event_scan *scan)
{
	if (!scan)
		return;
	for (guint i = 0; i < scan->heap->len; i++)
		close_chunk(heap_of(scan)[i].chunk);
	g_array_unref(scan->heap);
	g_ptr_array_unref(scan->chunks);
	g_free(scan);
}

/* Ties are broken so that packing a file does not change the order of its events. */
static inline bool comes_first(struct heap_item a, struct heap_item b)
{
	if (a.time != b.time)
		return a.time < b.time;

	const int by_track = compare_tracks(a.chunk->key, b.chunk->key);

	return by_track ? by_track < 0 : a.chunk->key->sequence < b.chunk->key->sequence;
}

static void heap_push(struct event_scan *scan, struct heap_item item)
{
	size_t at = g_array_append_val(scan->heap, item)->len - 1;
	struct heap_item *heap = heap_of(scan);

	for (; at && comes_first(item, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = item;
}

static void heap_replace_top(struct event_scan *scan, struct heap_item item)
{
	struct heap_item *heap = heap_of(scan);
	const size_t size = scan->heap->len;
	size_t at = 0;

	for (size_t child = 1; child < size; at = child, child = 2 * at + 1) {
		child += child + 1 < size && comes_first(heap[child + 1], heap[child]);
		if (!comes_first(heap[child], item))
			break;
		heap[at] = heap[child];
	}
	heap[at] = item;
}

static void heap_drop_top(struct event_scan *scan)
{
	struct open_chunk *dropped = heap_of(scan)->chunk;
	const struct heap_item last = heap_of(scan)[scan->heap->len - 1];

	if (g_array_set_size(scan->heap, scan->heap->len - 1)->len)
		heap_replace_top(scan, last);
	close_chunk(dropped);
}

static bool fail_events(const struct event_scan *scan, GError **error)
{
	return chunk_source_damaged(scan->source, "its events", error);
}

static bool open_chunk(struct event_scan *scan, const struct chunk *chunk, GError **error)
{
	const uint32_t width =
		EVENT_FIELDS + catalog_stream(scan->catalog, chunk->key.subject)->field_count;
	struct cursor content;
	g_autofree void *bytes = chunk_source_read(scan->source, chunk, &content, error);
	g_autofree struct open_chunk *open =
		g_malloc0(sizeof(*open) + width * sizeof(struct column));

	if (!bytes)
		return false;
	for (uint32_t i = 0; i < width; i++)
		if (!column_open(&open->columns[i], &content))
			return fail_events(scan, error);
	if (column_next(&open->columns[EVENT_TIME]) != chunk->key.start)
		return fail_events(scan, error);
	open->key = &chunk->key;
	open->content = g_steal_pointer(&bytes);
	open->events_left = chunk->key.count;
	open->width = width;
	heap_push(scan, (struct heap_item){ chunk->key.start, g_steal_pointer(&open) });
	return true;
}

static bool open_due_chunks(struct event_scan *scan, GError **error)
{
	for (; scan->opened < scan->chunks->len; scan->opened++) {
		const struct chunk *next = scan->chunks->pdata[scan->opened];
		const struct heap_item *top = heap_of(scan);

		if (scan->heap->len &&
		    (next->key.start > top->time ||
		     (!scan->merged && compare_tracks(&next->key, top->chunk->key) != 0)))
			break;
		if (!open_chunk(scan, next, error))
			return false;
	}
	return true;
}

static bool is_id(const struct catalog *catalog, enum table table, int64_t value)
{
	return (uint64_t)value < catalog_count(catalog, table);
}

static bool fits_field(const struct catalog *catalog, enum field_kind kind, int64_t value)
{
	switch (kind) {
	case FIELD_STRING:
		return is_id(catalog, TABLE_STRINGS, value);
	case FIELD_NODE:
		return is_id(catalog, TABLE_NODES, value);
	case FIELD_DURATION:
	case FIELD_NANOSECONDS:
		return is_within(value, LONGEST_DURATION);
	case FIELD_THREAD:
		return value == -1 || is_id(catalog, TABLE_THREADS, value);
	default:
		return true;
	}
}

/* Moves the earliest event into `scan->event`. False if it makes no sense. */
static bool take_event(struct event_scan *scan, const struct stream *stream)
{
	struct heap_item top = *heap_of(scan);
	struct column *columns = top.chunk->columns;
	const int64_t node = column_next(&columns[EVENT_NODE]);
	bool sound = is_id(scan->catalog, TABLE_NODES, node) && is_within(top.time, LATEST_TIME) &&
		     !columns[EVENT_TIME].residuals.failed && !columns[EVENT_NODE].residuals.failed;

	scan->event.stream = top.chunk->key->subject;
	scan->event.thread = top.chunk->key->thread;
	scan->event.node = (node_id)node;
	scan->event.time = top.time;
	for (uint32_t i = 0; i < top.chunk->width - EVENT_FIELDS; i++) {
		struct column *column = &columns[EVENT_FIELDS + i];

		scan->fields[i] = column_next(column);
		sound &= !column->residuals.failed &&
			 fits_field(scan->catalog, stream->fields[i].kind, scan->fields[i]);
	}
	if (!--top.chunk->events_left) {
		heap_drop_top(scan);
		return sound;
	}
	top.time = column_next(&columns[EVENT_TIME]);
	heap_replace_top(scan, top);
	return sound && top.time >= scan->event.time;
}

const struct event *event_scan_next(struct event_scan *scan, GError **error)
{
	const struct event *event = &scan->event;

	while (!scan->failed) {
		scan->failed = !open_due_chunks(scan, error);
		if (scan->failed || !scan->heap->len)
			break;
		if (!before_end(heap_of(scan)->time, scan->range)) {
			heap_drop_top(scan);
			continue;
		}

		const struct stream *stream =
			catalog_stream(scan->catalog, heap_of(scan)->chunk->key->subject);

		if (!take_event(scan, stream))
			scan->failed = !fail_events(scan, error);
		else if (event->time >= scan->range.from ||
			 event_end(stream, event->time, event->fields) > scan->range.from)
			return event;
	}
	return NULL;
}

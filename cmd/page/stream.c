/* One stream's events, each by itself or summed in bins of time. */
#include "base/compare.h"
#include "cmd/page/measurements.h"
#include "store/varint.h"

enum {
	ROW_HEAD = offsetof(struct row, fields) / sizeof(int64_t),
	/* A row takes about a byte of the page at the least, which bounds the memory of an attempt.
	 */
	LEAST_ROW_BYTES = 1,
};

struct gathering {
	struct page *page;
	struct pruning *pruning;
	const struct stream *stream;
	struct detail detail;
	node_id pathless; /* where the profile has the events without a call path */
	/* The finished rows of each location, as varints: a scan goes by thread id, not by rank. */
	GPtrArray *packed;
	size_t rows, most_rows;
	GTree *bins; /* a set of the rows that events may still add to */
	bool cut_by_phase;
};

static bool is_amount(const struct field *field)
{
	return field->metric != NO_ID || field->kind == FIELD_DURATION;
}

bool row_of_event(const struct model *model, const struct event *event, struct row *row)
{
	const struct stream *stream = catalog_stream(model->catalog, event->stream);
	bool is_whole = true;

	row->location = event->thread;
	row->time = MAX(event->time, model->range.from);
	row->node = event->node;
	row->count = model_holds(model, event->thread, event->time);
	for (uint32_t i = 0; i < stream->field_count; i++) {
		const int64_t value = event->fields[i];

		if (stream->fields[i].kind != FIELD_DURATION) {
			row->fields[i] = row->count || !is_amount(&stream->fields[i]) ? value : 0;
			continue;
		}
		row->fields[i] = model_event_time(model, event, value);
		is_whole &=
			!model->phase ||
			row->fields[i] == MAX(MIN(time_after(event->time, value), model->range.to) -
						      row->time,
					      0);
	}
	return is_whole;
}

static void take_page_ids(struct gathering *gathering, struct row *row)
{
	struct page *page = gathering->page;
	const uint32_t kept = gathering->detail.kept;

	row->location = page_location(page, (thread_id)row->location);
	row->node =
		pruned_node(gathering->pruning, kept, (node_id)row->node ?: gathering->pathless);
	for (uint32_t i = 0; i < gathering->stream->field_count; i++) {
		const struct field *field = &gathering->stream->fields[i];
		int64_t *value = &row->fields[i];

		if (field->kind == FIELD_STRING)
			*value = page_string(page, (string_id)*value);
		else if (gathering->detail.summed && !is_amount(field))
			*value = field->kind == FIELD_REAL ? field_of_real(-1) : -1;
		else if (field->kind == FIELD_NODE)
			*value = pruned_node(gathering->pruning, kept, (node_id)*value);
		else if (field->kind == FIELD_THREAD)
			*value = (int32_t)page_location(page, (thread_id)*value);
	}
}

static void pack_row(struct gathering *gathering, const struct row *row)
{
	GByteArray *packed = gathering->packed->pdata[row->location];

	varint_append(packed, zigzag(row->time));
	varint_append(packed, row->node);
	varint_append(packed, row->count);
	for (uint32_t i = 0; i < gathering->stream->field_count; i++)
		varint_append(packed, zigzag(row->fields[i]));
}

static int compare_bins(const void *left, const void *right, void *context)
{
	const struct row *a = left, *b = right;
	const struct stream *stream = ((const struct gathering *)context)->stream;
	int order = COMPARE(a->time, b->time) ?: COMPARE(a->node, b->node);

	for (uint32_t i = 0; !order && i < stream->field_count; i++)
		if (stream->fields[i].kind == FIELD_STRING)
			order = COMPARE(a->fields[i], b->fields[i]);
	return order;
}

/* Packs the bins that an event of this location and time, and those after it, cannot add to. */
static void close_bins(struct gathering *gathering, int64_t location, int64_t time)
{
	for (GTreeNode *first; (first = g_tree_node_first(gathering->bins));) {
		const struct row *row = g_tree_node_key(first);

		if (row->location == location && row->time + gathering->detail.tick > time)
			return;
		pack_row(gathering, row);
		g_tree_remove(gathering->bins, row);
	}
}

static void add_to_bin(struct gathering *gathering, const struct row *row)
{
	const struct stream *stream = gathering->stream;
	struct row *sum = g_tree_lookup(gathering->bins, row);

	if (!sum) {
		sum = g_memdup2(row, (ROW_HEAD + stream->field_count) * sizeof(int64_t));
		g_tree_insert(gathering->bins, sum, sum);
		gathering->rows++;
		return;
	}
	sum->count += row->count;
	for (uint32_t i = 0; i < stream->field_count; i++)
		if (is_amount(&stream->fields[i]))
			sum->fields[i] = (int64_t)((uint64_t)sum->fields[i] + row->fields[i]);
}

static int64_t round_down(int64_t time, int64_t tick)
{
	return time - (time % tick + tick) % tick;
}

/* Each bin gets the part of a duration that lies in it, and the first gets all else. */
static void sum_row(struct gathering *gathering, const struct row *row)
{
	const int64_t tick = gathering->detail.tick;
	struct row piece = *row;
	bool goes_on = true;

	close_bins(gathering, row->location, row->time);
	for (piece.time = round_down(row->time, tick);
	     goes_on && gathering->rows <= gathering->most_rows;
	     piece.time += tick, piece.count = 0) {
		goes_on = false;
		for (uint32_t i = 0; i < gathering->stream->field_count; i++) {
			const struct field *field = &gathering->stream->fields[i];
			const int64_t end = time_after(row->time, row->fields[i]);

			if (field->kind == FIELD_DURATION) {
				piece.fields[i] = MAX(MIN(end, piece.time + tick) -
							      MAX(row->time, piece.time),
						      0);
				goes_on |= end > piece.time + tick;
			} else if (is_amount(field) && piece.time > row->time) {
				piece.fields[i] = 0;
			}
		}
		add_to_bin(gathering, &piece);
	}
}

static bool gather(struct gathering *gathering, stream_id id, GError **error)
{
	const struct selection *selection = gathering->page->selection;
	g_autofree bool *only = g_new0(bool, catalog_count(selection->catalog, TABLE_STREAMS));
	GError *failure = NULL;
	struct row row = { 0 };

	only[id] = true;

	g_autoptr(SelectionScan) scan = selection_scan_open(selection, only, false);

	for (const struct event *event; gathering->rows <= gathering->most_rows &&
					(event = selection_scan_next(scan, &failure));) {
		gathering->cut_by_phase |= !row_of_event(selection->model, event, &row);
		take_page_ids(gathering, &row);
		if (gathering->detail.summed) {
			sum_row(gathering, &row);
		} else {
			pack_row(gathering, &row);
			gathering->rows++;
		}
	}
	close_bins(gathering, -1, 0);
	return pass_failure(failure, error) && gathering->rows <= gathering->most_rows;
}

/* The field that tells when an event ended, if times are to be counted from there. Else -1. */
static int ending_field(const struct gathering *gathering)
{
	for (uint32_t i = 0; gathering->detail.tick == 1 && i < gathering->stream->field_count; i++)
		if (gathering->stream->fields[i].kind == FIELD_DURATION)
			return (int)i;
	return -1;
}

/* A time is stored as its distance in ticks from the previous row, which takes the fewest bits. */
static void fill_section(const struct gathering *gathering, struct section *section)
{
	const struct stream *stream = gathering->stream;
	const int64_t tick = gathering->detail.tick;
	const int ending = ending_field(gathering);
	struct numbers *locations = section_column(section, "location", CODING_STEPS);
	struct numbers *gaps = section_column(section, "gap", CODING_INTEGERS);
	struct numbers *nodes = section_column(section, "node", CODING_INTEGERS);
	struct numbers *counts = section_column(section, "count", CODING_INTEGERS);
	struct numbers *fields[MAX_STREAM_FIELDS] = {};
	uint64_t previous = 0;

	json_object_set_new(section->json, "ending", json_integer(ending));
	for (uint32_t i = 0; i < stream->field_count; i++) {
		g_autofree char *name = g_strdup_printf("field%u", i);

		fields[i] = section_column(section, name,
					   stream->fields[i].kind == FIELD_REAL ? CODING_REALS
										: CODING_INTEGERS);
	}
	for (guint location = 0; location < gathering->packed->len; location++) {
		const GByteArray *packed = gathering->packed->pdata[location];

		for (struct cursor rows = cursor_over(packed->data, packed->len);
		     cursor_left(&rows);) {
			const uint64_t time =
				round_down((int64_t)cursor_signed(&rows), tick) / tick;

			numbers_add(locations, location);
			numbers_add(gaps, (int64_t)(time - previous));
			numbers_add(nodes, (int64_t)cursor_varint(&rows));
			numbers_add(counts, (int64_t)cursor_varint(&rows));
			previous = time;
			for (int i = 0; i < (int)stream->field_count; i++) {
				const int64_t value = (int64_t)cursor_signed(&rows);

				previous += i == ending ? value : 0;
				if (stream->fields[i].kind == FIELD_REAL)
					numbers_add_real(fields[i], real_of_field(value));
				else
					numbers_add(fields[i], value);
			}
		}
	}
}

static json_t *describe_stream(const struct gathering *gathering)
{
	static const char *const kinds[] = { "samples", "trace", "sums" };
	static const char *const field_kinds[] = {
		[FIELD_INTEGER] = "integer",	     [FIELD_BYTES] = "bytes",
		[FIELD_NANOSECONDS] = "nanoseconds", [FIELD_DURATION] = "duration",
		[FIELD_STRING] = "string",	     [FIELD_NODE] = "node",
		[FIELD_THREAD] = "location",	     [FIELD_REAL] = "real",
	};
	const struct catalog *catalog = gathering->page->selection->catalog;
	const struct stream *stream = gathering->stream;
	json_t *fields = json_array();

	for (uint32_t i = 0; i < stream->field_count; i++) {
		const struct field *field = &stream->fields[i];

		json_array_append_new(fields, json_pack("{sosssi}", "name",
							stored_text(catalog, field->name), "kind",
							field_kinds[field->kind], "metric",
							(int)field->metric));
	}
	return json_pack("{sosssisosIsbsbsb}", "name", stored_text(catalog, stream->name), "kind",
			 kinds[stream->kind], "countMetric", (int)stream->count_metric, "fields",
			 fields, "tick", (json_int_t)gathering->detail.tick, "summed",
			 gathering->detail.summed, "mergedPaths",
			 gathering->detail.kept != ALL_PATHS, "cutByPhase",
			 gathering->cut_by_phase);
}

static node_id pathless_node(const struct model *model, const struct stream *stream)
{
	bool feeds_metrics = stream->count_metric != NO_ID;

	for (uint32_t i = 0; i < stream->field_count; i++)
		feeds_metrics |= stream->fields[i].metric != NO_ID;
	/* The selection has made this node already. */
	return feeds_metrics
		       ? catalog_intern_node(model->catalog, ROOT_NODE,
					     catalog_intern_marker(model->catalog, TRUNCATED_NAME))
		       : ROOT_NODE;
}

json_t *add_stream(struct page *page, struct pruning *pruning, stream_id id, struct detail detail,
		   size_t room, GError **error)
{
	const struct selection *selection = page->selection;
	const struct stream *stream = catalog_stream(selection->catalog, id);
	const struct page_mark start = page_mark(page);
	g_autoptr(GPtrArray) packed =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
	struct gathering gathering = { page,
				       pruning,
				       stream,
				       detail,
				       pathless_node(selection->model, stream),
				       packed,
				       .most_rows = room / LEAST_ROW_BYTES };
	g_autoptr(GTree) bins = g_tree_new_full(compare_bins, &gathering, g_free, NULL);

	gathering.bins = bins;
	for (uint32_t i = 0; i < selection->thread_count; i++)
		g_ptr_array_add(packed, g_byte_array_new());
	if (gather(&gathering, id, error)) {
		g_autoptr(Section) section = section_create();
		g_autofree char *name = g_strconcat(
			"stream:", catalog_string(selection->catalog, stream->name), NULL);

		fill_section(&gathering, section);
		page_add_section(page, name, section);
		if (page->html->len - start.bytes <= room)
			return describe_stream(&gathering);
	}
	page_rewind(page, start);
	return NULL;
}

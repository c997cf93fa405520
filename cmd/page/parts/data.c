/* The section "data": data structures, their metrics by member and call path, and memory in use. */
#include "analyze/data/caches.h"
#include "analyze/views/data_tables.h"
#include "cmd/page/page.h"

enum {
	MOST_STRUCTURES = 1000,
	MOST_CELLS = 20000,
	MOST_EVICTIONS = 1000, /* of each level */
	MOST_POINTS = 20000,   /* of a curve, over all processes */
	MOST_BINS = 1000,
};

struct listing {
	struct page *page;
	const struct structure_index *index;
	struct section *section;
	uint32_t *places; /* by a structure's number: its place in the page plus 1, or 0 */
};

static json_t *describe_reuse(const double *counts)
{
	json_t *bins = json_array();

	for (size_t bin = 0; bin < REUSE_BINS; bin++)
		if (counts[bin] > 0)
			json_array_append_new(bins,
					      json_pack("[ff]",
							bin == FIRST_USE_BIN
								? REUSE_FIRST_USE
								: ldexp(REUSE_NEAREST, (int)bin),
							counts[bin]));
	return bins;
}

static json_t *describe_structure(const struct catalog *catalog, const struct data_row *row,
				  const bool *processes, const double *reuse)
{
	const struct structure *structure = row->structure;
	const struct dimensions dimensions = dimensions_of(structure, processes);
	g_autofree char *name = qualified_name(catalog, structure);
	g_autofree char *origin =
		describe_allocation(catalog, structure) ?: describe_definition(catalog, structure);

	return json_pack("{sosososososososo}", "name", json_text(name), "kind",
			 stored_text(catalog, structure->key.kind), "type",
			 stored_text(catalog, structure->type), "origin", json_text(origin ?: ""),
			 "size", json_amount(dimensions.size), "lifetime",
			 json_amount(dimensions.lifetime), "stride", json_amount(usual_stride(row)),
			 "reuse", describe_reuse(reuse + (size_t)structure->number * REUSE_BINS));
}

static bool add_structures(struct listing *listing, GError **error)
{
	const struct selection *selection = listing->page->selection;
	g_autoptr(GPtrArray) rows = sum_data(listing->index, selection, SPLIT_STRUCTURES, error);
	g_autofree double *reuse = rows ? sum_reuse(listing->index, selection, error) : NULL;
	g_autofree bool *processes = selected_processes(selection);

	if (!reuse)
		return false;

	json_t *list = json_array();

	for (guint i = 0; i < MIN(rows->len, MOST_STRUCTURES); i++) {
		const struct data_row *row = rows->pdata[i];

		listing->places[row->structure->number] = i + 1;
		json_array_append_new(
			list, describe_structure(selection->catalog, row, processes, reuse));
	}
	json_object_update_new(listing->section->json,
			       json_pack("{sosi}", "structures", list, "leftOut",
					 (int)(rows->len - json_array_size(list))));
	return true;
}

static uint64_t count_events(const struct listing *listing)
{
	const struct model *model = listing->page->selection->model;
	const stream_id structures = catalog_find_stream(model->catalog, STRUCTURES_STREAM);
	uint64_t count = 0;

	for (stream_id id = 0; id < catalog_count(model->catalog, TABLE_STREAMS); id++)
		if (listing->index->streams[id] && id != structures)
			count += reader_event_count(model->reader, id);
	return count;
}

/* The finest sums that fit; `split` tells which those are. */
static GPtrArray *fitting_cells(const struct listing *listing, unsigned *split, GError **error)
{
	static const unsigned extras[] = {
		SPLIT_PATHS | SPLIT_THREADS | SPLIT_TIMES,
		SPLIT_PATHS | SPLIT_THREADS,
		SPLIT_THREADS,
		0,
	};
	const struct selection *selection = listing->page->selection;
	/* The traced mode writes sums, whose times are not those of the accesses. */
	const bool has_times =
		data_is_sampled(selection->catalog) && count_events(listing) <= MOST_CELLS;

	for (size_t i = !has_times;; i++) {
		*split = SPLIT_MEMBERS | SPLIT_LINES | extras[i];

		GPtrArray *cells = sum_data(listing->index, selection, *split, error);

		if (!cells || cells->len <= MOST_CELLS || !extras[i])
			return cells;
		g_ptr_array_unref(cells);
	}
}

static void add_places(const struct listing *listing, const GPtrArray *cells)
{
	static const char *const names[] = { "structure", "member", "node", "location",
					     "time",	  "stride", "steps" };
	struct page *page = listing->page;
	struct numbers *columns[G_N_ELEMENTS(names)];

	for (size_t c = 0; c < G_N_ELEMENTS(names); c++)
		columns[c] = section_column(listing->section, names[c], CODING_REALS);
	for (guint i = 0; i < cells->len; i++) {
		const struct data_row *cell = cells->pdata[i];
		const double values[] = { listing->places[cell->structure->number] - 1,
					  page_string(page, cell->member),
					  page_node(page, cell->example),
					  page_location(page, cell->thread),
					  (double)cell->time,
					  usual_stride(cell),
					  cell->steps };

		for (size_t c = 0; c < G_N_ELEMENTS(names); c++)
			numbers_add_real(columns[c], values[c]);
	}
}

static json_t *add_values(const struct listing *listing, const GPtrArray *cells)
{
	const struct structure_index *index = listing->index;
	json_t *metrics = json_array();

	for (guint slot = 0; slot < index->metrics->len; slot++) {
		const metric_id metric = g_array_index(index->metrics, metric_id, slot);
		const char *name = metric_name(index->catalog, metric);
		g_autofree char *key = g_strdup_printf("metric%u", slot);
		struct numbers *column = section_column(listing->section, key, CODING_REALS);

		json_array_append_new(metrics, json_text(name));
		for (guint i = 0; i < cells->len; i++)
			numbers_add_real(column, data_value(cells->pdata[i], (int)slot));
	}
	return metrics;
}

static bool add_cells(const struct listing *listing, GError **error)
{
	unsigned split = 0;
	g_autoptr(GPtrArray) all = fitting_cells(listing, &split, error);
	g_autoptr(GPtrArray) cells = g_ptr_array_new();

	if (!all)
		return false;
	for (guint i = 0; i < MIN(all->len, MOST_CELLS); i++)
		if (listing->places[((const struct data_row *)all->pdata[i])->structure->number])
			g_ptr_array_add(cells, all->pdata[i]);
	add_places(listing, cells);
	json_object_update_new(listing->section->json,
			       json_pack("{sosbsbsbsbsb}", "metrics", add_values(listing, cells),
					 "sampled", data_is_sampled(listing->index->catalog),
					 "paths", split & SPLIT_PATHS, "locations",
					 split & SPLIT_THREADS, "times", split & SPLIT_TIMES, "cut",
					 all->len > MOST_CELLS));
	return true;
}

static bool add_levels(const struct listing *listing, GError **error)
{
	const struct selection *selection = listing->page->selection;
	g_autoptr(GArray) levels = cache_levels(listing->index, selection->model);
	json_t *list = json_array();

	json_object_set_new(listing->section->json, "levels", list);
	for (guint l = 0; l < levels->len; l++) {
		const struct cache_level *level = &g_array_index(levels, struct cache_level, l);
		g_autoptr(GPtrArray) evictions =
			sum_evictions(listing->index, selection, level, error);

		if (!evictions)
			return false;

		json_t *pairs = json_array();

		for (guint i = 0; i < MIN(evictions->len, MOST_EVICTIONS); i++) {
			const struct eviction *eviction = evictions->pdata[i];
			const int by = (int)listing->places[eviction->by->number] - 1;
			const int of = (int)listing->places[eviction->of->number] - 1;

			if (by >= 0 && of >= 0)
				json_array_append_new(pairs,
						      json_pack("[iif]", by, of, eviction->lines));
		}
		json_array_append_new(list, json_pack("{sososo}", "name", json_text(level->name),
						      "geometry", json_text(level->geometry ?: ""),
						      "evictions", pairs));
	}
	return true;
}

struct point {
	int64_t bin, time, highest, last;
	thread_id thread;
};

static void append_point(json_t *points, const struct page *page, const struct point *point)
{
	if (point->bin)
		json_array_append_new(points,
				      json_pack("[iIII]", (int)page_location(page, point->thread),
						(json_int_t)point->time, (json_int_t)point->highest,
						(json_int_t)point->last));
}

/* For each process and bin of time, the highest of a stream's first field and the last second. */
static bool add_curve(const struct listing *listing, const char *name, GError **error)
{
	const struct page *page = listing->page;
	const struct catalog *catalog = page->selection->catalog;
	const stream_id stream = catalog_find_stream(catalog, name);

	if (stream == NO_ID || catalog_stream(catalog, stream)->field_count < 2)
		return true;

	const uint32_t processes = catalog_count(catalog, TABLE_PROCESSES);
	const int64_t bins = CLAMP(MOST_POINTS / MAX(processes, 1), 1, MOST_BINS);
	const int64_t width = MAX(page->span.to - page->span.from, 0) / bins + 1;
	g_autofree struct point *open = g_new0(struct point, processes + 1);
	g_autofree bool *streams = g_new0(bool, catalog_count(catalog, TABLE_STREAMS));
	json_t *points = json_array();
	GError *failure = NULL;

	streams[stream] = true;

	g_autoptr(SelectionScan) scan = selection_scan_open(page->selection, streams, true);

	for (const struct event *event; (event = selection_scan_next(scan, &failure));) {
		struct point *point = &open[catalog_thread(catalog, event->thread)->process];
		const int64_t bin = 1 + MAX(event->time - page->span.from, 0) / width;

		if (bin != point->bin) {
			append_point(points, page, point);
			*point = (struct point){ bin, event->time, .thread = event->thread };
		}
		point->highest = MAX(point->highest, event->fields[0]);
		point->last = event->fields[1];
	}
	for (process_id id = 0; id < processes; id++)
		append_point(points, page, &open[id]);
	json_object_set_new(listing->section->json, name, points);
	return pass_failure(failure, error);
}

bool add_data(struct page *page, GError **error)
{
	const struct model *model = page->selection->model;

	if (catalog_find_stream(model->catalog, ACCESSES_STREAM) == NO_ID || page->index > 0)
		return true;

	g_autoptr(StructureIndex) index = structure_index_create(model, error);

	if (!index)
		return false;

	g_autoptr(Section) section = section_create();
	g_autofree uint32_t *places = g_new0(uint32_t, index->structures->len + 1);
	struct listing listing = { page, index, section, places };

	if (!add_structures(&listing, error) || !add_cells(&listing, error) ||
	    !add_levels(&listing, error) || !add_curve(&listing, WORKING_SET_STREAM, error) ||
	    !add_curve(&listing, LEVELS_STREAM, error))
		return false;
	page_add_section(page, "data", section);
	return true;
}

#include "analyze/merge/series.h"
#include "analyze/merge/translation.h"

string_id translate_string(struct translation *translation, string_id id)
{
	string_id *known = &translation->ids[TABLE_STRINGS][id];

	if (*known == NO_ID)
		*known = catalog_intern_string(translation->to,
					       catalog_string(translation->from, id));
	return *known;
}

static uint32_t optional_id(const struct translation *translation, enum table table, uint32_t id)
{
	return id == NO_ID ? NO_ID : translation->ids[table][id];
}

/* Generated code is named after a pid, which other hosts and containers use as well. */
static string_id mark_of_recording(const struct translation *translation)
{
	const struct host *host = catalog_host(translation->from, 0);
	g_autofree char *mark = g_strdup_printf(
		"%s@%" G_GINT64_FORMAT "#%u", catalog_string(translation->from, host->name),
		host->epoch, catalog_count(translation->to, TABLE_PROCESSES));

	return catalog_intern_string(translation->to, mark);
}

static object_id translate_object(struct translation *translation, object_id id)
{
	object_id *known = &translation->ids[TABLE_OBJECTS][id];
	struct object object = *catalog_object(translation->from, id);

	if (*known != NO_ID)
		return *known;
	object.path = translate_string(translation, object.path);
	object.build_id = translate_string(translation, object.build_id);
	if (object.kind == OBJECT_JIT && object.build_id == EMPTY_STRING)
		object.build_id = mark_of_recording(translation);
	*known = catalog_intern_object(translation->to, &object);
	return *known;
}

static function_id translate_function(struct translation *translation, function_id id)
{
	function_id *known = &translation->ids[TABLE_FUNCTIONS][id];
	struct function function = *catalog_function(translation->from, id);

	if (*known != NO_ID)
		return *known;
	function.name = translate_string(translation, function.name);
	function.linkage_name = translate_string(translation, function.linkage_name);
	function.object = translate_object(translation, function.object);
	function.file = translate_string(translation, function.file);
	*known = catalog_intern_function(translation->to, &function);
	return *known;
}

/* A name counts most, then a line, then inlined functions. */
static uint64_t knowledge_of(const struct catalog *catalog, const struct frame *frame)
{
	if (!frame->site_count)
		return 0;

	const uint64_t named = !catalog_function(catalog, frame->sites[0].function)->unnamed;
	const uint64_t has_line = frame->sites[frame->site_count - 1].file != EMPTY_STRING;

	return named << 33 | has_line << 32 | frame->site_count;
}

/* Markers' and the kernel's addresses are serial numbers of one file: they unite by name. */
static uint64_t address_of(struct translation *translation, const struct frame *frame)
{
	const enum object_kind kind = catalog_object(translation->from, frame->object)->kind;

	if (kind != OBJECT_KERNEL && kind != OBJECT_MARKER)
		return frame->address;

	const function_id function = translate_function(translation, frame->sites[0].function);

	return kind == OBJECT_KERNEL ? function : catalog_function(translation->to, function)->name;
}

static frame_id translate_frame(struct translation *translation, const struct frame *frame)
{
	struct catalog *to = translation->to;
	const object_id object = translate_object(translation, frame->object);
	const frame_id id = catalog_intern_frame(to, object, address_of(translation, frame));

	if (knowledge_of(translation->from, frame) <= knowledge_of(to, catalog_frame(to, id)))
		return id;

	g_autofree struct site *sites = g_new(struct site, frame->site_count);

	for (uint32_t i = 0; i < frame->site_count; i++)
		sites[i] = (struct site){
			translate_function(translation, frame->sites[i].function),
			translate_string(translation, frame->sites[i].file),
			frame->sites[i].line,
		};
	catalog_set_sites(to, id, sites, frame->site_count);
	return id;
}

void translate_nodes(struct translation *translation)
{
	const struct catalog *from = translation->from;
	const frame_id *frames = translation->ids[TABLE_FRAMES];
	node_id *nodes = translation->ids[TABLE_NODES];

	nodes[ROOT_NODE] = ROOT_NODE;
	for (node_id id = ROOT_NODE + 1; id < catalog_count(from, TABLE_NODES); id++) {
		const struct node *node = catalog_node(from, id);

		nodes[id] = catalog_intern_node(translation->to, nodes[node->parent],
						frames[node->frame]);
	}
}

const struct placement *placement_of(const struct translation *translation, thread_id thread)
{
	const process_id process = catalog_thread(translation->from, thread)->process;

	return &translation->placements[catalog_process(translation->from, process)->host];
}

process_id translate_process(struct translation *translation, struct process process)
{
	const struct placement *placement = &translation->placements[process.host];
	string_id *const texts[] = { &process.name, &process.command_line, &process.cgroup,
				     &process.job, &process.variables };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		*texts[i] = translate_string(translation, *texts[i]);
	process.host = placement->host;
	process.parent = optional_id(translation, TABLE_PROCESSES, process.parent);
	process.start = map_time(placement->map, process.start);
	process.end = map_time(placement->map, process.end);
	return catalog_add_process(translation->to, &process);
}

thread_id translate_thread(struct translation *translation, thread_id id)
{
	const struct clock_map map = placement_of(translation, id)->map;
	struct thread thread = *catalog_thread(translation->from, id);

	thread.process = translation->ids[TABLE_PROCESSES][thread.process];
	thread.name = translate_string(translation, thread.name);
	thread.start = map_time(map, thread.start);
	thread.end = map_time(map, thread.end);
	return catalog_add_thread(translation->to, &thread);
}

static bool mean_the_same(const struct metric *a, const struct metric *b)
{
	return a->unit == b->unit && a->unit_name == b->unit_name && a->parent == b->parent &&
	       a->type == b->type && a->formula == b->formula &&
	       a->formula_kind == b->formula_kind && a->formula_init == b->formula_init &&
	       a->formula_plus == b->formula_plus && a->formula_minus == b->formula_minus &&
	       a->formula_aggregate == b->formula_aggregate;
}

static bool translate_metric(struct translation *translation, metric_id id, GError **error)
{
	struct metric metric = *catalog_metric(translation->from, id);
	string_id *const texts[] = { &metric.name,	    &metric.description,
				     &metric.caveat,	    &metric.formula,
				     &metric.title,	    &metric.unit_name,
				     &metric.formula_init,  &metric.formula_plus,
				     &metric.formula_minus, &metric.formula_aggregate };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		*texts[i] = translate_string(translation, *texts[i]);
	metric.parent = optional_id(translation, TABLE_METRICS, metric.parent);

	const metric_id united = catalog_intern_metric(translation->to, &metric);
	const struct metric *known = catalog_metric(translation->to, united);

	if (!mean_the_same(known, &metric))
		return fail(error,
			    "the metric %s means something else in %s than in the files before "
			    "it; merge only files that were recorded with the same options",
			    catalog_string(translation->to, metric.name), translation->path);
	if (metric.flags & ~known->flags) {
		struct metric *marked = catalog_edit_metric(translation->to, united);

		marked->flags |= metric.flags;
		marked->caveat = marked->caveat ?: metric.caveat;
	}
	translation->ids[TABLE_METRICS][id] = united;
	return true;
}

static bool have_same_fields(const struct stream *a, const struct stream *b)
{
	return a->count_metric == b->count_metric && a->field_count == b->field_count &&
	       memcmp(a->fields, b->fields, a->field_count * sizeof(*a->fields)) == 0;
}

static bool translate_stream(struct translation *translation, stream_id id, GError **error)
{
	struct stream stream = *catalog_stream(translation->from, id);
	const char *name = catalog_string(translation->from, stream.name);

	stream.name = translate_string(translation, stream.name);
	stream.experiment = translate_string(translation, stream.experiment);
	stream.count_metric = optional_id(translation, TABLE_METRICS, stream.count_metric);
	for (struct field *field = stream.fields; field < stream.fields + stream.field_count;
	     field++) {
		field->name = translate_string(translation, field->name);
		field->metric = optional_id(translation, TABLE_METRICS, field->metric);
	}

	stream_id united = catalog_find_stream(translation->to, name);

	if (united == NO_ID)
		united = catalog_add_stream(translation->to, &stream);

	const struct stream *known = catalog_stream(translation->to, united);

	if ((known->kind == STREAM_TRACE) != (stream.kind == STREAM_TRACE))
		return fail(error,
			    "%s was recorded %s --trace, unlike the files before it, so their %s "
			    "events do not add up; merge each kind by itself",
			    translation->path, stream.kind == STREAM_TRACE ? "with" : "without",
			    name);
	if (known->kind != stream.kind || !have_same_fields(known, &stream))
		return fail(error,
			    "the %s events of %s have other fields than those of the files before "
			    "it; merge only files that were recorded with the same options",
			    name, translation->path);
	translation->ids[TABLE_STREAMS][id] = united;
	return true;
}

bool translate_metrics(struct translation *translation, GError **error)
{
	for (metric_id id = 0; id < catalog_count(translation->from, TABLE_METRICS); id++)
		if (!translate_metric(translation, id, error))
			return false;
	return true;
}

bool translate_tables(struct translation *translation, GError **error)
{
	const struct catalog *from = translation->from;
	uint32_t **ids = translation->ids;

	translation_init(translation);
	if (!translate_metrics(translation, error))
		return false;
	for (stream_id id = 0; id < catalog_count(from, TABLE_STREAMS); id++)
		if (!translate_stream(translation, id, error))
			return false;
	for (frame_id id = 0; id < catalog_count(from, TABLE_FRAMES); id++)
		ids[TABLE_FRAMES][id] = translate_frame(translation, catalog_frame(from, id));
	translate_nodes(translation);
	if (translation->survivors && can_join_tasks(from)) {
		join_tasks(translation);
		return true;
	}
	for (process_id id = 0; id < catalog_count(from, TABLE_PROCESSES); id++)
		ids[TABLE_PROCESSES][id] =
			translate_process(translation, *catalog_process(from, id));
	for (thread_id id = 0; id < catalog_count(from, TABLE_THREADS); id++)
		ids[TABLE_THREADS][id] = translate_thread(translation, id);
	return true;
}

void translation_init(struct translation *translation)
{
	for (enum table table = 0; table < TABLE_COUNT; table++) {
		const size_t size =
			(catalog_count(translation->from, table) + 1) * sizeof(uint32_t);

		translation->ids[table] = memset(g_malloc(size), 0xff, size);
	}
}

void translation_deinit(struct translation *translation)
{
	for (enum table table = 0; table < TABLE_COUNT; table++)
		g_free(translation->ids[table]);
}

#include "analyze/data/structures.h"

#include <string.h>

#include "analyze/calling_site.h"
#include "analyze/format.h"

#define SHOWN_CALLERS 3

bool has_data_key(const struct catalog *catalog, stream_id id, uint32_t first)
{
	static const enum field_kind kinds[] = {
		[DATA_VARIABLE] = FIELD_STRING,
		[DATA_KIND] = FIELD_STRING,
		[DATA_ORIGIN] = FIELD_NODE,
	};
	const struct stream *stream = catalog_stream(catalog, id);

	for (uint32_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (first + i >= stream->field_count || stream->fields[first + i].kind != kinds[i])
			return false;
	return true;
}

bool is_data_stream(const struct catalog *catalog, stream_id id)
{
	const struct stream *stream = catalog_stream(catalog, id);

	return has_data_key(catalog, id, 0) && stream->field_count >= DATA_KEY_FIELDS &&
	       stream->fields[DATA_MEMBER].kind == FIELD_STRING &&
	       catalog_find_field(catalog, id, "variable") == DATA_VARIABLE;
}

static bool feeds(const struct catalog *catalog, metric_id fed, metric_id metric)
{
	while (fed != NO_ID && fed != metric)
		fed = catalog_metric(catalog, fed)->parent;
	return fed != NO_ID;
}

bool is_data_metric(const struct catalog *catalog, metric_id metric)
{
	for (stream_id id = 0; id < catalog_count(catalog, TABLE_STREAMS); id++) {
		const struct stream *stream = catalog_stream(catalog, id);

		if (!is_data_stream(catalog, id))
			continue;
		if (feeds(catalog, stream->count_metric, metric))
			return true;
		for (uint32_t i = DATA_KEY_FIELDS; i < stream->field_count; i++)
			if (feeds(catalog, stream->fields[i].metric, metric))
				return true;
	}
	return false;
}

static guint hash_key(const void *pointer)
{
	const struct data_key *key = pointer;

	return key->variable * 0x9e3779b1U + key->origin * 8191 + key->kind;
}

static gboolean keys_equal(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct data_key)) == 0;
}

static bool is_kind(const struct catalog *catalog, const struct data_key *key, const char *kind)
{
	return g_str_equal(catalog_string(catalog, key->kind), kind);
}

static struct data_key key_at(const int64_t *fields)
{
	return (struct data_key){ (string_id)fields[DATA_VARIABLE], (string_id)fields[DATA_KIND],
				  (node_id)fields[DATA_ORIGIN] };
}

const struct structure *structure_of(const struct structure_index *index, const int64_t *fields)
{
	const struct data_key key = key_at(fields);

	return g_hash_table_lookup(index->by_key, &key);
}

static void structure_destroy(void *pointer)
{
	struct structure *structure = pointer;

	g_array_unref(structure->extents);
	g_free(structure->name);
	g_free(structure);
}

static struct structure *intern_structure(struct structure_index *index, const int64_t *fields)
{
	const struct data_key key = key_at(fields);
	struct structure *structure = g_hash_table_lookup(index->by_key, &key);

	if (structure)
		return structure;
	structure = g_new0(struct structure, 1);
	structure->key = key;
	structure->number = index->structures->len;
	structure->extents = g_array_new(FALSE, FALSE, sizeof(struct extent));
	if (key.origin != ROOT_NODE)
		structure->origin = is_kind(index->catalog, &key, KIND_HEAP)
					    ? calling_site(index->catalog, key.origin)
					    : leaf_site(index->catalog, key.origin);
	if (structure->origin) {
		structure->file = structure->origin->file;
		structure->line = structure->origin->line;
	}
	g_ptr_array_add(index->structures, structure);
	g_hash_table_add(index->by_key, structure);
	return structure;
}

static void add_extent(struct structure *structure, const struct catalog *catalog,
		       const struct event *event)
{
	const struct extent extent = {
		catalog_thread(catalog, event->thread)->process,
		event->fields[STRUCTURE_SIZE],
		event->fields[STRUCTURE_LIFETIME],
		event->fields[STRUCTURE_BLOCKS],
	};

	g_array_append_val(structure->extents, extent);
	structure->type = structure->type ?: (string_id)event->fields[STRUCTURE_TYPE];

	const struct stream *stream = catalog_stream(catalog, event->stream);

	if (!structure->file && stream->field_count > STRUCTURE_LINE &&
	    stream->fields[STRUCTURE_FILE].kind == FIELD_STRING) {
		structure->file = (string_id)event->fields[STRUCTURE_FILE];
		structure->line = (uint32_t)event->fields[STRUCTURE_LINE];
	}
}

char *describe_site(const struct catalog *catalog, const struct site *site)
{
	const char *function = function_name(catalog, site->function);

	return site->line
		       ? g_strdup_printf("%s (%s:%u)", function,
					 path_tail(catalog_string(catalog, site->file)), site->line)
		       : g_strdup(function);
}

char *qualified_name(const struct catalog *catalog, const struct structure *structure)
{
	if (structure->origin && structure->key.variable != EMPTY_STRING &&
	    is_kind(catalog, &structure->key, KIND_STACK))
		return g_strconcat(function_name(catalog, structure->origin->function), ":",
				   structure->name, NULL);

	g_autofree char *place = structure->origin && structure->needs_place
					 ? describe_site(catalog, structure->origin)
					 : NULL;

	return g_strconcat(structure->name, place ? " in " : NULL, place, NULL);
}

/* What calls main() or a thread's function tells nothing of a path. */
static bool starts_threads(const struct catalog *catalog, const struct site *site)
{
	const char *name = function_name(catalog, site->function);

	return g_str_has_prefix(name, "__libc_start_") || g_str_equal(name, "start_thread");
}

/* The place that is `steps` calls above the allocating one, or NULL. */
static const struct site *caller_of(const struct catalog *catalog,
				    const struct structure *structure, uint32_t steps)
{
	bool above = false;

	for (node_id at = structure->key.origin; at != ROOT_NODE;
	     at = catalog_node(catalog, at)->parent) {
		const struct frame *frame =
			catalog_frame(catalog, catalog_node(catalog, at)->frame);

		for (uint32_t i = frame->site_count; i-- > 0;) {
			if (above && starts_threads(catalog, &frame->sites[i]))
				return NULL;
			if (above && --steps == 0)
				return &frame->sites[i];
			above |= &frame->sites[i] == structure->origin;
		}
	}
	return NULL;
}

/* As xmalloc and Memory::srealloc, whose callers tell more. */
static bool wraps_allocator(const struct catalog *catalog, const struct site *site)
{
	g_autofree char *lower = g_ascii_strdown(function_name(catalog, site->function), -1);

	return g_str_has_suffix(lower, "malloc") || g_str_has_suffix(lower, "calloc") ||
	       g_str_has_suffix(lower, "realloc");
}

/* The place that is `steps` calls above the first that is no wrapper, or NULL. */
static const struct site *naming_site(const struct catalog *catalog,
				      const struct structure *structure, uint32_t steps)
{
	const struct site *site = structure->origin, *caller;
	uint32_t wrappers = 0;

	while (wraps_allocator(catalog, site) &&
	       (caller = caller_of(catalog, structure, wrappers + 1))) {
		site = caller;
		wrappers++;
	}
	return steps ? caller_of(catalog, structure, wrappers + steps) : site;
}

static char *plain_name(const struct catalog *catalog, const struct structure *structure)
{
	if (structure->key.variable != EMPTY_STRING)
		return g_strdup(catalog_string(catalog, structure->key.variable));
	if (!structure->origin)
		return g_strdup_printf("[%s]", catalog_string(catalog, structure->key.kind));
	if (is_kind(catalog, &structure->key, KIND_HEAP))
		return describe_site(catalog, naming_site(catalog, structure, 0));
	return g_strdup_printf("[frame of %s]",
			       function_name(catalog, structure->origin->function));
}

/* By a structure's number: whether another has its name. */
static bool *find_namesakes(const struct structure_index *index)
{
	g_autoptr(GHashTable) first = g_hash_table_new(g_str_hash, g_str_equal);
	bool *shared = g_new0(bool, index->structures->len + 1);

	for (guint i = 0; i < index->structures->len; i++) {
		struct structure *structure = index->structures->pdata[i];
		const struct structure *other = g_hash_table_lookup(first, structure->name);

		if (other)
			shared[i] = shared[other->number] = true;
		else
			g_hash_table_insert(first, structure->name, structure);
	}
	return shared;
}

static bool is_named_by_place(const struct catalog *catalog, const struct structure *structure)
{
	return structure->origin && structure->key.variable == EMPTY_STRING &&
	       is_kind(catalog, &structure->key, KIND_HEAP);
}

static void extend_name(struct structure *structure, const char *joint, const char *more)
{
	g_autofree char *name = structure->name;

	structure->name = g_strconcat(name, joint, more, NULL);
}

static void add_callers_to_names(struct structure_index *index)
{
	g_autofree bool *shared = find_namesakes(index);

	for (guint i = 0; i < index->structures->len; i++) {
		struct structure *structure = index->structures->pdata[i];
		const struct site *caller =
			shared[i] && is_named_by_place(index->catalog, structure)
				? naming_site(index->catalog, structure, 1)
				: NULL;
		g_autofree char *place = caller ? describe_site(index->catalog, caller) : NULL;

		if (place)
			extend_name(structure, " via ", place);
	}
}

static void add_numbers_to_names(struct structure_index *index)
{
	g_autofree bool *shared = find_namesakes(index);
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < index->structures->len; i++) {
		struct structure *structure = index->structures->pdata[i];

		if (!shared[i] || !is_named_by_place(index->catalog, structure))
			continue;

		const guint count =
			GPOINTER_TO_UINT(g_hash_table_lookup(counts, structure->name)) + 1;
		g_autofree char *number = g_strdup_printf("%u", count);

		g_hash_table_insert(counts, g_strdup(structure->name), GUINT_TO_POINTER(count));
		extend_name(structure, " #", number);
	}
}

static bool is_heap_variable(const struct catalog *catalog, const struct structure *structure)
{
	return structure->origin && structure->key.variable != EMPTY_STRING &&
	       is_kind(catalog, &structure->key, KIND_HEAP);
}

static void mark_ambiguous_variables(struct structure_index *index)
{
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) ambiguous = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < index->structures->len; i++) {
		const struct structure *structure = index->structures->pdata[i];

		if (!is_heap_variable(index->catalog, structure))
			continue;

		const struct site *other = g_hash_table_lookup(places, structure->name);

		if (other && (other->function != structure->origin->function ||
			      other->line != structure->origin->line))
			g_hash_table_add(ambiguous, structure->name);
		g_hash_table_insert(places, structure->name, (void *)structure->origin);
	}
	for (guint i = 0; i < index->structures->len; i++) {
		struct structure *structure = index->structures->pdata[i];

		structure->needs_place = is_heap_variable(index->catalog, structure) &&
					 g_hash_table_contains(ambiguous, structure->name);
	}
}

static void name_structures(struct structure_index *index)
{
	for (guint i = 0; i < index->structures->len; i++) {
		struct structure *structure = index->structures->pdata[i];

		structure->name = plain_name(index->catalog, structure);
	}
	add_callers_to_names(index);
	add_numbers_to_names(index);
	mark_ambiguous_variables(index);
}

char *describe_allocation(const struct catalog *catalog, const struct structure *structure)
{
	if (!structure->origin || !is_kind(catalog, &structure->key, KIND_HEAP))
		return NULL;

	g_autofree char *site = describe_site(catalog, structure->origin);
	GString *text = g_string_new(site);

	for (uint32_t steps = 1; steps <= SHOWN_CALLERS; steps++) {
		const struct site *caller = caller_of(catalog, structure, steps);
		g_autofree char *place = caller ? describe_site(catalog, caller) : NULL;

		if (place)
			g_string_append_printf(text, " via %s", place);
	}
	return g_string_free(text, FALSE);
}

char *describe_definition(const struct catalog *catalog, const struct structure *structure)
{
	if (structure->origin || !structure->line)
		return NULL;
	return g_strdup_printf("%s:%u", path_tail(catalog_string(catalog, structure->file)),
			       structure->line);
}

/* The other data streams tell more of the same accesses, and in a trace they are the larger part.
 */
static bool *introducing_streams(const struct structure_index *index)
{
	static const char *const names[] = { STRUCTURES_STREAM, ACCESSES_STREAM, TOUCHES_STREAM };
	bool *streams = g_new0(bool, catalog_count(index->catalog, TABLE_STREAMS) + 1);

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const stream_id id = catalog_find_stream(index->catalog, names[i]);

		if (id != NO_ID)
			streams[id] = index->streams[id];
	}
	return streams;
}

static bool read_structures(struct structure_index *index, const struct model *model,
			    GError **error)
{
	const struct catalog *catalog = model->catalog;
	const stream_id described = catalog_find_stream(catalog, STRUCTURES_STREAM);
	const bool has_extents =
		described != NO_ID &&
		catalog_stream(catalog, described)->field_count > STRUCTURE_TYPE &&
		catalog_stream(catalog, described)->fields[STRUCTURE_TYPE].kind == FIELD_STRING;
	g_autofree bool *streams = introducing_streams(index);
	g_autoptr(EventScan) scan = event_scan_open(
		model->reader, &(struct event_filter){ streams, .range = ALL_TIME });
	GError *failure = NULL;

	for (const struct event *event; (event = event_scan_next(scan, &failure));) {
		struct structure *structure = intern_structure(index, event->fields);

		if (event->stream == described && has_extents)
			add_extent(structure, catalog, event);
	}
	return pass_failure(failure, error);
}

struct structure_index *structure_index_create(const struct model *model, GError **error)
{
	const struct catalog *catalog = model->catalog;
	const uint32_t streams = catalog_count(catalog, TABLE_STREAMS);
	g_autoptr(StructureIndex) index = g_new(struct structure_index, 1);

	*index = (struct structure_index){
		catalog,
		g_ptr_array_new_with_free_func(structure_destroy),
		g_hash_table_new(hash_key, keys_equal),
		g_new0(bool, streams + 1),
		g_array_new(FALSE, FALSE, sizeof(metric_id)),
	};
	for (stream_id id = 0; id < streams; id++)
		index->streams[id] = is_data_stream(catalog, id);
	for (metric_id id = 0; id < catalog_count(catalog, TABLE_METRICS); id++)
		if (is_data_metric(catalog, id))
			g_array_append_val(index->metrics, id);
	if (!read_structures(index, model, error))
		return NULL;
	name_structures(index);
	return g_steal_pointer(&index);
}

void structure_index_destroy(struct structure_index *index)
{
	if (!index)
		return;
	g_hash_table_unref(index->by_key);
	g_ptr_array_unref(index->structures);
	g_array_unref(index->metrics);
	g_free(index->streams);
	g_free(index);
}

int data_slot(const struct structure_index *index, metric_id metric)
{
	for (guint i = 0; i < index->metrics->len; i++)
		if (g_array_index(index->metrics, metric_id, i) == metric)
			return (int)i;
	return -1;
}

int data_slot_named(const struct structure_index *index, const char *name)
{
	return data_slot(index, catalog_find_metric(index->catalog, name));
}

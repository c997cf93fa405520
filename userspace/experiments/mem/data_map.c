#include "userspace/experiments/mem/data_map.h"

#include "userspace/experiments/mem/data_blocks.h"
#include "userspace/experiments/mem/data_files.h"
#include "userspace/experiments/mem/data_keys.h"

#define REST_OF_FRAME "[frame]"
#define KEPT_CHANGES 64

/* A structure's life in one process. */
struct life {
	thread_id thread; /* NO_ID for an inherited one, until it is used */
	int64_t first, last;
	uint64_t live, peak, blocks;
	bool is_global;
};

struct data_process {
	GTree *blocks[BLOCK_KINDS];
	GHashTable *lives; /* by structure */
	int64_t started, now;
};

struct data_map {
	struct recorder *recorder;
	struct catalog *catalog;
	stream_id stream;
	struct data_keys *keys;
	struct data_files *files;
	GHashTable *processes; /* by pid */
	GHashTable *by_path;   /* the structures of heap blocks */
	uint64_t version;
	struct extent changes[KEPT_CHANGES]; /* by the version that each ended */
};

static void free_process(void *pointer)
{
	struct data_process *process = pointer;

	for (int kind = 0; kind < BLOCK_KINDS; kind++)
		g_tree_unref(process->blocks[kind]);
	g_hash_table_unref(process->lives);
	g_free(process);
}

stream_id data_map_define_stream(struct recorder *recorder, const char *name, enum stream_kind kind,
				 const struct field_definition *fields, size_t field_count)
{
	struct field_definition all[MAX_STREAM_FIELDS] = {
		[DATA_VARIABLE] = { "variable", FIELD_STRING, NO_ID },
		[DATA_KIND] = { "kind", FIELD_STRING, NO_ID },
		[DATA_ORIGIN] = { "origin", FIELD_NODE, NO_ID },
		[DATA_MEMBER] = { "member", FIELD_STRING, NO_ID },
	};

	g_assert(field_count <= MAX_STREAM_FIELDS - DATA_KEY_FIELDS);
	for (size_t i = 0; i < field_count; i++)
		all[DATA_KEY_FIELDS + i] = fields[i];
	return recorder_define_stream(recorder, name, kind, NO_ID, all,
				      DATA_KEY_FIELDS + field_count);
}

struct data_map *data_map_create(struct recorder *recorder)
{
	static const struct field_definition fields[] = {
		{ "size", FIELD_BYTES, NO_ID },	    { "lifetime", FIELD_DURATION, NO_ID },
		{ "blocks", FIELD_INTEGER, NO_ID }, { "type", FIELD_STRING, NO_ID },
		{ "file", FIELD_STRING, NO_ID },    { "line", FIELD_INTEGER, NO_ID },
	};
	const struct data_map map = {
		.recorder = recorder,
		.catalog = recorder_catalog(recorder),
		.stream = data_map_define_stream(recorder, STRUCTURES_STREAM, STREAM_TRACE, fields,
						 G_N_ELEMENTS(fields)),
		.keys = data_keys_create(recorder_catalog(recorder)),
		.files = data_files_create(recorder),
		.processes = g_hash_table_new_full(NULL, NULL, NULL, free_process),
		.by_path = g_hash_table_new(NULL, NULL),
	};

	return g_memdup2(&map, sizeof(map));
}

void data_map_destroy(struct data_map *map)
{
	if (!map)
		return;
	g_hash_table_unref(map->by_path);
	g_hash_table_unref(map->processes);
	data_files_destroy(map->files);
	data_keys_destroy(map->keys);
	g_free(map);
}

void data_map_fill_key(const struct data_map *map, data_id id, int64_t *fields)
{
	const struct data_key *key = data_keys_get(map->keys, id);

	fields[DATA_VARIABLE] = key->variable;
	fields[DATA_KIND] = key->kind;
	fields[DATA_ORIGIN] = key->origin;
	fields[DATA_MEMBER] = key->member;
}

data_id data_map_whole(const struct data_map *map, data_id id)
{
	return data_keys_get(map->keys, id)->whole;
}

uint64_t data_map_version(const struct data_map *map)
{
	return map->version;
}

static void note_change(struct data_map *map, struct extent extent)
{
	map->changes[map->version++ % KEPT_CHANGES] = extent;
}

bool data_map_spared(const struct data_map *map, const struct data_place *place, uint64_t version)
{
	if (map->version - version > KEPT_CHANGES)
		return false;
	for (; version < map->version; version++) {
		const struct extent change = map->changes[version % KEPT_CHANGES];

		if (change.start < place->end && place->start < change.end)
			return false;
	}
	return true;
}

static struct data_process *process_at(struct data_map *map, pid_t pid, int64_t time)
{
	struct data_process *process = g_hash_table_lookup(map->processes, GINT_TO_POINTER(pid));

	if (!process) {
		process = g_new0(struct data_process, 1);
		for (int kind = 0; kind < BLOCK_KINDS; kind++)
			process->blocks[kind] = data_blocks_create();
		process->lives = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		process->started = time;
		g_hash_table_insert(map->processes, GINT_TO_POINTER(pid), process);
	}
	process->now = MAX(process->now, time);
	return process;
}

static struct life *note_use(struct data_process *process, data_id structure, thread_id thread)
{
	struct life *life = g_hash_table_lookup(process->lives, GUINT_TO_POINTER(structure));

	if (!life) {
		life = g_memdup2(&(struct life){ NO_ID, process->now }, sizeof(*life));
		g_hash_table_insert(process->lives, GUINT_TO_POINTER(structure), life);
	}
	if (life->thread == NO_ID)
		life->thread = thread;
	life->last = process->now;
	return life;
}

struct removal {
	struct data_map *map;
	struct data_process *process;
};

static void release_block(void *context, uint32_t structure, struct extent gone)
{
	const struct removal *removal = context;

	note_use(removal->process, structure, NO_ID)->live -= gone.end - gone.start;
	note_change(removal->map, gone);
}

static void remove_blocks(struct data_map *map, struct data_process *process, enum block_kind kind,
			  struct extent extent)
{
	data_blocks_remove(process->blocks[kind], extent, kind == BLOCK_MAPPED, release_block,
			   &(struct removal){ map, process });
}

static void add_block(struct data_process *process, enum block_kind kind, struct live_block block,
		      thread_id thread)
{
	struct life *life = note_use(process, block.structure, thread);

	data_blocks_add(process->blocks[kind], block);
	life->blocks++;
	life->live += block.extent.end - block.extent.start;
	life->peak = MAX(life->peak, life->live);
}

static data_id structure_of_path(struct data_map *map, struct tracked_process *process,
				 node_id path)
{
	data_id id = GPOINTER_TO_UINT(g_hash_table_lookup(map->by_path, GUINT_TO_POINTER(path)));

	if (id)
		return id;

	const struct variable holder = data_files_holder(map->files, process, path);

	id = data_keys_structure(map->keys, holder.name, KIND_HEAP, path);
	data_keys_get(map->keys, id)->element = holder.shape;
	g_hash_table_insert(map->by_path, GUINT_TO_POINTER(path), GUINT_TO_POINTER(id));
	return id;
}

static void note_block_type(struct data_map *map, data_id id, uint64_t size)
{
	struct data_key *key = data_keys_get(map->keys, id);
	const struct shape *element = key->element;

	if (!element || (key->type && size == element->size))
		return;

	const bool is_array = size > element->size && !element->is_open;

	if (key->type &&
	    (!is_array || g_str_has_suffix(catalog_string(map->catalog, key->type), "[]")))
		return;

	g_autofree char *type = g_strconcat(element->name, is_array ? "[]" : "", NULL);

	key->type = catalog_intern_string(map->catalog, type);
}

static struct extent extent_of(struct data_block block)
{
	return (struct extent){ block.address,
				block.address + MIN(block.size, UINT64_MAX - block.address) };
}

data_id data_map_allocate(struct data_map *map, struct tracked_process *process,
			  const struct event *call, struct data_block block)
{
	struct data_process *own = process_at(map, process->pid, call->time);
	const struct live_block live = { extent_of(block),
					 structure_of_path(map, process, call->node) };

	remove_blocks(map, own, block.kind, live.extent);
	add_block(own, block.kind, live, call->thread);
	note_block_type(map, live.structure, block.size);
	note_change(map, live.extent);
	return live.structure;
}

void data_map_free(struct data_map *map, pid_t pid, int64_t time, struct data_block block)
{
	if (!g_hash_table_contains(map->processes, GINT_TO_POINTER(pid)))
		return;

	struct data_process *process = process_at(map, pid, time);

	if (block.kind == BLOCK_ALLOCATED)
		block.size = 1;
	remove_blocks(map, process, block.kind, extent_of(block));
}

void data_map_fork(struct data_map *map, pid_t parent, pid_t child, int64_t time)
{
	data_map_end(map, child, time);

	const struct data_process *from =
		g_hash_table_lookup(map->processes, GINT_TO_POINTER(parent));
	struct data_process *to = process_at(map, child, time);

	for (int kind = 0; from && kind < BLOCK_KINDS; kind++)
		for (GTreeNode *node = g_tree_node_first(from->blocks[kind]); node;
		     node = g_tree_node_next(node))
			add_block(to, kind, *(struct live_block *)g_tree_node_key(node), NO_ID);
}

static void write_structure(struct data_map *map, const struct data_process *process, data_id id,
			    const struct life *life)
{
	const struct data_key *key = data_keys_get(map->keys, id);
	const int64_t start = life->is_global ? process->started : life->first;
	const int64_t end = life->is_global || life->live ? process->now : life->last;
	/* Nothing tells of the calls and returns that bound such a life. */
	const bool is_on_stack = g_str_equal(catalog_string(map->catalog, key->kind), KIND_STACK);
	int64_t fields[STRUCTURE_FIELDS] = {
		[STRUCTURE_SIZE] = (int64_t)life->peak,
		[STRUCTURE_LIFETIME] = is_on_stack ? 0 : end - start,
		[STRUCTURE_BLOCKS] = (int64_t)life->blocks,
		[STRUCTURE_TYPE] = key->type,
		[STRUCTURE_FILE] = key->file,
		[STRUCTURE_LINE] = key->line,
	};

	data_map_fill_key(map, id, fields);
	recorder_emit(map->recorder,
		      &(struct event){ map->stream, life->thread, key->origin, start, fields });
}

void data_map_end(struct data_map *map, pid_t pid, int64_t time)
{
	if (!g_hash_table_contains(map->processes, GINT_TO_POINTER(pid)))
		return;

	const struct data_process *process = process_at(map, pid, time);
	GHashTableIter lives;
	void *id, *life;

	for (g_hash_table_iter_init(&lives, process->lives);
	     g_hash_table_iter_next(&lives, &id, &life);)
		if (((struct life *)life)->thread != NO_ID)
			write_structure(map, process, GPOINTER_TO_UINT(id), life);
	g_hash_table_remove(map->processes, GINT_TO_POINTER(pid));
	note_change(map, ALL_ADDRESSES);
}

void data_map_notice_task(struct data_map *map, const struct record_header *record)
{
	const int64_t time = recorder_time(map->recorder, record->time);
	const pid_t pid = (pid_t)record->pid;

	if (record->type == RECORD_FORK) {
		const pid_t parent = (pid_t)((const struct fork_record *)record)->parent_pid;

		if (parent != pid)
			data_map_fork(map, parent, pid, time);
	} else if (record->type == RECORD_NAME && ((const struct name_record *)record)->exec) {
		data_map_end(map, pid, time);
		process_at(map, pid, time);
	} else if (record->type == RECORD_EXIT) {
		const struct tracked_process *process = recorder_find_process(map->recorder, pid);

		if (!process || process->ended_at)
			data_map_end(map, pid, time);
	}
}

void data_map_finish(struct data_map *map)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(map->processes);

	for (const GList *pid = pids; pid; pid = pid->next)
		data_map_end(map, GPOINTER_TO_INT(pid->data),
			     recorder_time(map->recorder, recorder_now(map->recorder)));
}

/* Where a part repeats, takes in all of its repetitions that the search's extent holds. */
static struct data_place place_in(struct data_map *map, data_id structure,
				  const struct shape *shape, uint64_t size,
				  struct data_search search)
{
	const struct part part = shape_part_at(
		shape, (struct extent){ search.start, search.start + size }, search.address);
	struct data_place place = { data_keys_member(map->keys, structure, part.path),
				    .frame = -1 };
	struct extent extent = search.extent;

	if (part.period && part.period <= UINT32_MAX && part.extent.start >= extent.start) {
		extent_narrow(&extent, search.address, part.repeats);
		extent.start += (part.extent.start - extent.start) % part.period;
		place.period = (uint32_t)part.period;
		place.width = (uint32_t)(part.extent.end - part.extent.start);
	} else {
		extent_narrow(&extent, search.address, part.extent);
	}
	place.start = extent.start;
	place.end = extent.end;
	return place;
}

static struct data_place place_in_variable(struct data_map *map, const struct data_access *access,
					   const struct variable *variable, const char *kind,
					   node_id origin, struct data_search search)
{
	const data_id id = data_keys_structure(map->keys, variable->name, kind, origin);
	struct data_key *key = data_keys_get(map->keys, id);
	struct life *life =
		note_use(process_at(map, access->process->pid, access->time), id, access->thread);

	if (!key->type && variable->shape)
		key->type = catalog_intern_string(map->catalog, variable->shape->name);
	if (!key->file && variable->file) {
		key->file = catalog_intern_string(map->catalog, variable->file);
		key->line = variable->line;
	}
	life->peak = MAX(life->peak, variable->size);
	life->blocks = 1;
	life->is_global = g_str_equal(kind, KIND_GLOBAL);
	return place_in(map, id, variable->shape, variable->size, search);
}

static struct data_place place_on_stack(struct data_map *map, const struct data_access *access,
					const struct stack_hit *hit, struct data_search search)
{
	const struct variable rest = { REST_OF_FRAME, NULL, hit->frame_size };

	if (!hit->variable)
		search.start = search.extent.end;

	struct data_place place = place_in_variable(map, access, hit->variable ?: &rest, KIND_STACK,
						    hit->function, search);

	if (!hit->variable)
		place = (struct data_place){ place.id, search.extent.start, search.extent.end };
	place.frame = hit->frame;
	return place;
}

static bool find_block(struct data_map *map, const struct data_access *access, enum block_kind kind,
		       struct data_search *search, struct data_place *place)
{
	struct data_process *process = process_at(map, access->process->pid, access->time);
	const struct live_block *block =
		data_blocks_find(process->blocks[kind], search->address, &search->extent);

	if (!block)
		return false;
	note_use(process, block->structure, access->thread);
	search->start = block->extent.start;
	/* A mapping may have lost its front, and with it the place of its first element. */
	*place = place_in(
		map, block->structure,
		kind == BLOCK_MAPPED ? NULL : data_keys_get(map->keys, block->structure)->element,
		block->extent.end - block->extent.start, *search);
	return true;
}

struct data_place data_map_find(struct data_map *map, const struct data_access *access)
{
	struct data_search search = { access->address, ALL_ADDRESSES };
	struct data_place place;
	struct stack_hit hit;

	if (data_files_local(map->files, access, &search, &hit))
		return place_on_stack(map, access, &hit, search);
	if (find_block(map, access, BLOCK_ALLOCATED, &search, &place))
		return place;

	const struct variable *global = data_files_global(map->files, access, &search);

	if (global)
		return place_in_variable(map, access, global, KIND_GLOBAL, ROOT_NODE, search);
	if (find_block(map, access, BLOCK_MAPPED, &search, &place))
		return place;
	return (struct data_place){ DATA_UNKNOWN, search.extent.start, search.extent.end,
				    .frame = -1 };
}

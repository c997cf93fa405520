#include "userspace/experiments/mem/tracing_keys.h"

#include "base/bisect.h"

/* This many keys with paths are free. With each further such number, their price doubles. */
#define KEYS_PER_PRICE 100000
#define FIRST_PRICE 128
#define FOLDED_PATH UINT64_MAX

struct combination {
	uint64_t path;
	frame_id frame;
	thread_id thread;
	data_id data;
};

static uint64_t hash_combination(const struct combination *known)
{
	return hash_mix(hash_mix(known->path + known->thread) ^ id_pair(known->frame, known->data));
}

/* A weaker hash, under which a function's instructions are neighbours, and share cache lines. */
static uint32_t spot_of(const struct combination *known)
{
	return (uint32_t)hash_mix(known->path ^ id_pair(known->data, known->thread)) + known->frame;
}

struct access_keys *access_keys_create(struct recorder *recorder, struct data_map *map)
{
	const struct field_definition fields[] = {
		{ "reads", FIELD_INTEGER,
		  recorder_define_metric(recorder, "mem_reads", UNIT_COUNT, NO_ID,
					 "reads of data") },
		{ "writes", FIELD_INTEGER,
		  recorder_define_metric(recorder, "mem_writes", UNIT_COUNT, NO_ID,
					 "writes of data") },
	};
	struct access_keys *keys = g_new0(struct access_keys, 1);

	keys->recorder = recorder;
	keys->catalog = recorder_catalog(recorder);
	keys->map = map;
	keys->global_kind = catalog_intern_string(keys->catalog, KIND_GLOBAL);
	keys->stream = data_map_define_stream(recorder, ACCESSES_STREAM, STREAM_SUMS, fields,
					      G_N_ELEMENTS(fields));
	keys->site_array = g_array_new(false, false, sizeof(struct access_site));
	keys->count_array = g_array_new(false, true, sizeof(struct access_counts));
	keys->combinations = g_array_new(false, false, sizeof(struct combination));
	return keys;
}

void access_keys_destroy(struct access_keys *keys)
{
	if (!keys)
		return;
	g_array_unref(keys->site_array);
	g_array_unref(keys->count_array);
	g_array_unref(keys->combinations);
	id_index_clear(&keys->index);
	g_free(keys);
}

void access_keys_flush(struct access_keys *keys, uint64_t time)
{
	for (access_key key = 0; key < keys->sites.count; key++) {
		const int64_t values[] = { keys->counts[key].reads, keys->counts[key].writes };

		if (!values[0] && !values[1])
			continue;
		access_site_emit(keys->recorder, &keys->sites.sites[key], keys->stream, time,
				 values, G_N_ELEMENTS(values));
		keys->counts[key] = (struct access_counts){ 0 };
	}
}

void access_keys_enter(struct access_keys *keys, struct traced_space *space,
		       struct access_context *context)
{
	const struct traced_thread *thread = space->running;
	struct traced_site *site = traced_site_at(space, thread->last_site);

	if (site->frame == NO_ID)
		site->frame = traced_space_frame(space, keys->recorder, site->instruction);
	*context = (struct access_context){
		.thread_serial = thread->serial,
		.site = thread->last_site,
		.path = thread->path,
		.key = NO_ID,
		.recursion = NO_ID,
	};
}

/* NO_ID if it has none. */
static access_key find_key(const struct access_keys *keys, struct combination wanted)
{
	const uint32_t hash = (uint32_t)hash_combination(&wanted);
	size_t probes = 0;

	for (access_key key; (key = id_index_next(&keys->index, hash, &probes)) != NO_ID;) {
		const struct combination *known =
			&g_array_index(keys->combinations, struct combination, key);

		if (known->path == wanted.path && known->frame == wanted.frame &&
		    known->thread == wanted.thread && known->data == wanted.data)
			return key;
	}
	return NO_ID;
}

static access_key add_key(struct access_keys *keys, struct combination wanted, node_id node)
{
	struct access_site site = { wanted.thread, node, data_map_whole(keys->map, wanted.data) };

	data_map_fill_key(keys->map, wanted.data, site.fields);
	id_index_add(&keys->index, (uint32_t)hash_combination(&wanted), keys->sites.count++);
	g_array_append_val(keys->combinations, wanted);
	g_array_append_val(keys->site_array, site);
	g_array_set_size(keys->count_array, keys->sites.count);
	keys->sites.sites = &g_array_index(keys->site_array, struct access_site, 0);
	keys->sites.structure_count = MAX(keys->sites.structure_count, site.structure + 1);
	keys->counts = &g_array_index(keys->count_array, struct access_counts, 0);
	return keys->sites.count - 1;
}

static struct combination combination_of(const struct traced_space *space,
					 const struct access_context *context)
{
	return (struct combination){ context->path, traced_site_at(space, context->site)->frame,
				     space->running->id, context->data.place.id };
}

static void give_own_key(struct access_keys *keys, const struct traced_space *space,
			 struct access_context *context)
{
	const struct combination wanted = combination_of(space, context);
	const uint32_t bit = spot_of(&wanted) % (1 << FILTER_BITS);
	const node_id path = traced_path_node(keys->catalog, space->running);

	context->key =
		add_key(keys, wanted, catalog_intern_node(keys->catalog, path, wanted.frame));
	context->heat = NULL;
	keys->has_key[bit / 64] |= UINT64_C(1) << bit % 64;
	if (++keys->keys_with_paths % KEYS_PER_PRICE == 0 && keys->price <= UINT32_MAX / 2)
		keys->price = MAX(2 * keys->price, FIRST_PRICE);
}

static access_key folded_key(struct access_keys *keys, struct combination wanted)
{
	wanted.path = FOLDED_PATH;

	const access_key key = find_key(keys, wanted);

	return key != NO_ID ? key
			    : add_key(keys, wanted, truncated_node(keys->catalog, wanted.frame));
}

static bool take_known_key(const struct access_keys *keys, const struct traced_space *space,
			   struct access_context *context)
{
	const struct combination wanted = combination_of(space, context);
	const uint32_t bit = spot_of(&wanted) % (1 << FILTER_BITS);
	const access_key key =
		keys->has_key[bit / 64] >> bit % 64 & 1 ? find_key(keys, wanted) : NO_ID;

	if (key == NO_ID)
		return false;
	context->key = key;
	context->heat = NULL;
	return true;
}

static void choose_key(struct access_keys *keys, const struct traced_space *space,
		       struct access_context *context, struct site_memo *memo)
{
	if (take_known_key(keys, space, context))
		return;
	if (!keys->price) {
		give_own_key(keys, space, context);
		return;
	}

	const struct combination wanted = combination_of(space, context);

	if (memo->folded_key == NO_ID)
		memo->folded_key = folded_key(keys, wanted);
	context->key = memo->folded_key;
	context->heat = &keys->heats[spot_of(&wanted) % G_N_ELEMENTS(keys->heats)];
}

/* Of combinations that share a counter, the frequent ones are the likeliest to fill it. */
void access_keys_warm(struct access_keys *keys, const struct traced_space *space,
		      struct access_context *context)
{
	if (++*context->heat <= keys->price) {
		keys->folded_accesses++;
		return;
	}
	*context->heat = 0;
	/* Another access of the same instruction may have earned it. */
	if (!take_known_key(keys, space, context))
		give_own_key(keys, space, context);
}

/* The depth of the innermost frame that reaches above the address. */
static uint32_t depth_holding(const struct traced_thread *thread, uint64_t address)
{
	return COUNT_LEADING(i, thread->calls->len,
			     traced_call_at(thread, i)->slot + sizeof(uint64_t) > address);
}

static struct data_frame frame_at(const struct traced_space *space,
				  const struct traced_thread *thread, uint32_t depth)
{
	const struct traced_call *call =
		depth < thread->calls->len ? traced_call_at(thread, depth) : NULL;

	return (struct data_frame){
		.pc = call ? call->pc : traced_site_at(space, thread->last_site)->instruction,
		.cfa = depth ? traced_call_at(thread, depth - 1)->slot + sizeof(uint64_t)
			     : thread->stack_end,
		.sp = call ? call->slot + sizeof(uint64_t) : 0,
	};
}

static struct located ask_map(struct access_keys *keys, const struct traced_space *space,
			      uint64_t address)
{
	const struct traced_thread *thread = space->running;
	const struct traced_thread *owner = traced_space_stack_owner(space, address);
	struct located data = { .owner = owner };
	int64_t fields[DATA_KEY_FIELDS];
	struct data_frame frames[2];
	struct data_access access = { .process = space->process,
				      .thread = thread->id,
				      .time = recorder_time(keys->recorder, space->time),
				      .address = address,
				      .frames = frames,
				      .thread_pointer = thread->pointer };

	if (owner) {
		data.depth = depth_holding(owner, address);
		data.signature = frame_signature(owner, data.depth);
		/* The callee's parameters may lie in that frame. */
		if (data.depth < owner->calls->len)
			frames[access.frame_count++] = frame_at(space, owner, data.depth + 1);
		frames[access.frame_count++] = frame_at(space, owner, data.depth);
	}
	data.place = data_map_find(keys->map, &access);
	data_map_fill_key(keys->map, data.place.id, fields);
	data.epoch_kind = data.place.frame >= 0 || fields[DATA_KIND] == keys->global_kind
				  ? EPOCH_LAYOUT
				  : EPOCH_HEAP;
	data.epoch = space->epochs[data.epoch_kind];
	return data;
}

/* A function's frame is laid out alike wherever it lies. Its signature is its place. */
static void move_to_own_frame(struct located *data, const struct traced_thread *thread)
{
	const uint64_t slot = frame_signature(thread, thread->calls->len);

	data->place.start += slot - data->signature;
	data->place.end += slot - data->signature;
	data->signature = slot;
	data->depth = thread->calls->len;
}

static struct site_memo *recall(struct access_keys *keys, const struct traced_space *space,
				uint64_t address)
{
	const struct traced_thread *thread = space->running;
	struct site_memo *memo = &keys->memos[(thread->serial * 0x9e3779b1U + thread->last_site) %
					      G_N_ELEMENTS(keys->memos)];

	if (memo->site != thread->last_site || memo->thread_serial != thread->serial)
		*memo = (struct site_memo){ thread->serial, thread->last_site, NO_ID };
	if (memo->is_in_own_frame && thread->calls->len)
		move_to_own_frame(&memo->data, thread);
	if (memo->layout_epoch == space->epochs[EPOCH_LAYOUT] &&
	    memo->data.epoch != space->epochs[memo->data.epoch_kind] &&
	    data_place_holds(&memo->data.place, address) &&
	    data_map_spared(keys->map, &memo->data.place, memo->map_version)) {
		memo->data.epoch = space->epochs[memo->data.epoch_kind];
		memo->map_version = data_map_version(keys->map);
	}
	if (located_holds(&memo->data, space, address))
		return memo;

	const struct located data = ask_map(keys, space, address);

	if (data.place.id != memo->data.place.id)
		memo->folded_key = NO_ID;
	memo->data = data;
	memo->layout_epoch = space->epochs[EPOCH_LAYOUT];
	memo->map_version = data_map_version(keys->map);
	memo->is_in_own_frame = data.owner == thread && data.place.frame == 0 && data.depth &&
				data.depth == thread->calls->len;
	return memo;
}

void access_keys_locate(struct access_keys *keys, const struct traced_space *space,
			struct access_context *context, uint64_t address)
{
	const data_id before = context->data.place.id;
	struct site_memo *memo = recall(keys, space, address);

	context->data = memo->data;
	if (context->key == NO_ID || context->data.place.id != before)
		choose_key(keys, space, context, memo);
}

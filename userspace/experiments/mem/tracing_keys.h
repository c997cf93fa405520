/*
 * Gives each traced access its key, and counts the reads and writes of each key. A key stands for a
 * combination of thread, path, instruction and data. Once there are many, a new combination must
 * earn its key by being accessed often. Until then it is folded: it has the key without the path.
 */
#pragma once

#include "store/id_index.h"
#include "userspace/experiments/mem/modules/module.h"
#include "userspace/experiments/mem/tracing_paths.h"

#define CONTEXT_BITS 14
#define MEMO_BITS 16
#define HEAT_BITS 18
#define FILTER_BITS 22

/* An answer of the data map, with what tells whether it still holds. */
struct located {
	struct data_place place;
	uint64_t epoch;
	/* For data on a stack: the frame at this depth must keep its signature. */
	const struct traced_thread *owner;
	uint64_t signature;
	uint32_t depth;
	enum epoch epoch_kind;
};

/* A site as one thread reaches it by one path, with the data that it last accessed there. */
struct access_context {
	uint32_t thread_serial, site;
	uint64_t path;
	access_key key;
	uint32_t recursion; /* of a call; NO_ID until it is needed */
	uint32_t *heat;	    /* of a combination that is folded; else NULL */
	struct located data;
};

/* What a thread's site last accessed by any path, so that a new path seldom asks the map. */
struct site_memo {
	uint32_t thread_serial, site;
	access_key folded_key; /* NO_ID until it is needed */
	bool is_in_own_frame;
	uint64_t layout_epoch, map_version;
	struct located data;
};

struct access_counts {
	int64_t reads, writes; /* since the last flush */
};

struct access_keys {
	struct access_sites sites;
	struct access_counts *counts; /* by key */
	uint64_t folded_accesses;
	struct catalog *catalog;
	/* The rest is tracing_keys.c's. */
	struct recorder *recorder;
	struct data_map *map;
	stream_id stream;
	string_id global_kind;
	GArray *site_array, *count_array;
	GArray *combinations; /* by key */
	struct id_index index;
	uint32_t keys_with_paths;
	uint32_t price; /* of a key with a path, in accesses */
	struct access_context contexts[1 << CONTEXT_BITS];
	struct site_memo memos[1 << MEMO_BITS];
	uint32_t heats[1 << HEAT_BITS]; /* folded accesses, by a combination's spot */
	uint64_t
		has_key[(1 << FILTER_BITS) / 64]; /* a bit for each spot; it spares most searches */
};

struct access_keys *access_keys_create(struct recorder *recorder, struct data_map *map);
void access_keys_destroy(struct access_keys *keys);

/* Emits the counts, and clears them. */
void access_keys_flush(struct access_keys *keys, uint64_t time);

void access_keys_enter(struct access_keys *keys, struct traced_space *space,
		       struct access_context *context);
void access_keys_locate(struct access_keys *keys, const struct traced_space *space,
			struct access_context *context, uint64_t address);
void access_keys_warm(struct access_keys *keys, const struct traced_space *space,
		      struct access_context *context);

/* Changes with the place of the frame at that depth, and with the call that it is in. */
static inline uint64_t frame_signature(const struct traced_thread *thread, uint32_t depth)
{
	if (depth > thread->calls->len)
		return UINT64_MAX;
	return (depth ? traced_call_at(thread, depth - 1)->slot : 0) ^
	       (depth < thread->calls->len ? traced_call_at(thread, depth)->pc << 24 : 0);
}

static inline bool located_holds(const struct located *data, const struct traced_space *space,
				 uint64_t address)
{
	return data_place_holds(&data->place, address) &&
	       data->epoch == space->epochs[data->epoch_kind] &&
	       (!data->owner || data->signature == frame_signature(data->owner, data->depth));
}

/* For an access at the running thread's last site. The result lasts until the next call. */
static inline struct access_context *access_keys_find(struct access_keys *keys,
						      struct traced_space *space, uint64_t address)
{
	const struct traced_thread *thread = space->running;
	/* A loop's sites are neighbours, and so do not displace each other. */
	const uint32_t base = (uint32_t)thread->path + thread->serial * 0x9e3779b1U;
	struct access_context *context =
		&keys->contexts[((base >> (32 - CONTEXT_BITS)) + thread->last_site) %
				G_N_ELEMENTS(keys->contexts)];

	if (G_UNLIKELY(context->site != thread->last_site || context->path != thread->path ||
		       context->thread_serial != thread->serial))
		access_keys_enter(keys, space, context);
	if (G_UNLIKELY(!located_holds(&context->data, space, address)))
		access_keys_locate(keys, space, context, address);
	if (G_UNLIKELY(context->heat))
		access_keys_warm(keys, space, context);
	return context;
}

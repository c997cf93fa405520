/* Gives structures and their members ids. */
#pragma once

#include "symbolize/shapes.h"
#include "userspace/experiments/mem/data_map.h"

struct data_key {
	string_id variable, kind;
	node_id origin;
	string_id member;
	/* The rest is no part of its identity, and only a whole structure has what follows `whole`.
	 */
	data_id id, whole;
	string_id type;
	string_id file; /* of a global's definition */
	uint32_t line;
	const struct shape *element; /* of a heap block; may be NULL */
};

struct data_keys;

/* Holds DATA_UNKNOWN. */
struct data_keys *data_keys_create(struct catalog *catalog);
void data_keys_destroy(struct data_keys *keys);

struct data_key *data_keys_get(const struct data_keys *keys, data_id id);
data_id data_keys_structure(struct data_keys *keys, const char *variable, const char *kind,
			    node_id origin);
/* `path` is that of a struct part. */
data_id data_keys_member(struct data_keys *keys, data_id whole, const char *path);

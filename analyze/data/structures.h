/* The data structures that a recording of the mem experiment knows, and what they are called. */
#pragma once

#include "analyze/model.h"
#include "analyze/mpi/streams.h"
#include "store/memory.h"

/* The first fields of a data stream's event, without the member. */
struct data_key {
	string_id variable, kind;
	node_id origin;
};

struct structure {
	struct data_key key;
	uint32_t number;	   /* its place in the index */
	char *name;		   /* never empty; those made up for heap structures are unique */
	const struct site *origin; /* where it was allocated, or its function; may be NULL */
	bool needs_place; /* a heap variable whose name is also that of blocks from elsewhere */
	string_id type;
	string_id file; /* of its origin, or of a global's definition; may be empty */
	uint32_t line;
	GArray *extents; /* of struct extent */
};

/* A structure in one process. */
struct extent {
	process_id process;
	int64_t size, lifetime, blocks;
};

struct structure_index {
	const struct catalog *catalog;
	GPtrArray *structures;
	GHashTable *by_key;
	bool *streams;	 /* by stream id: the data streams */
	GArray *metrics; /* the metric_id of all that those feed, rising */
};

/* Reads all accesses, whatever is selected, so that names do not depend on filters. */
struct structure_index *structure_index_create(const struct model *model, GError **error);
void structure_index_destroy(struct structure_index *index);
typedef struct structure_index StructureIndex;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StructureIndex, structure_index_destroy)

/* Whether the stream has the fields of a data key, from `first` on. */
bool has_data_key(const struct catalog *catalog, stream_id stream, uint32_t first);
bool is_data_stream(const struct catalog *catalog, stream_id stream);
/* Whether a data stream feeds it, or a metric below it. */
bool is_data_metric(const struct catalog *catalog, metric_id metric);

/* The structure whose key begins at `fields`, or NULL if nothing accessed it. */
const struct structure *structure_of(const struct structure_index *index, const int64_t *fields);
/* The place of a metric among the index's, or -1. */
int data_slot(const struct structure_index *index, metric_id metric);
int data_slot_named(const struct structure_index *index, const char *name);

/* "solve (grid.c:12)", or the function alone where the line is not known. */
char *describe_site(const struct catalog *catalog, const struct site *site);
/* A heap structure's place and a few of its callers. NULL for others. */
char *describe_allocation(const struct catalog *catalog, const struct structure *structure);
/* "grid.c:12" for a global whose definition is known; else NULL. */
char *describe_definition(const struct catalog *catalog, const struct structure *structure);
/*
 * What --variable takes for it: a stack variable's name comes after its function's, and a heap
 * variable's before its place, if it needs that.
 */
char *qualified_name(const struct catalog *catalog, const struct structure *structure);

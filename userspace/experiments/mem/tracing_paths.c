#include "userspace/experiments/mem/tracing_paths.h"

#include "store/id_index.h"

static struct traced_path *path_at(const struct traced_thread *thread, uint32_t depth)
{
	return &traced_call_at(thread, depth - 1)->path;
}

uint32_t traced_path_recursion(const struct traced_thread *thread, frame_id frame)
{
	uint32_t calls = 1;

	for (uint32_t at = thread->calls->len; at; at = path_at(thread, at)->parent, calls++)
		if (path_at(thread, at)->frame == frame)
			return calls;
	return NO_RECURSION;
}

static uint64_t extend_hash(uint64_t hash, frame_id frame)
{
	return hash_mix(hash_mix(hash + 1) ^ frame);
}

struct traced_path traced_path_extend(const struct traced_thread *thread, frame_id frame,
				      uint32_t recursion)
{
	uint32_t at = thread->calls->len;

	if (recursion == NO_RECURSION)
		return (struct traced_path){ extend_hash(thread->path, frame), frame, at, NO_ID };
	while (--recursion)
		at = path_at(thread, at)->parent;
	return *path_at(thread, at);
}

node_id truncated_node(struct catalog *catalog, frame_id frame)
{
	const frame_id marker = catalog_intern_marker(catalog, TRUNCATED_NAME);

	return catalog_intern_node(catalog, catalog_intern_node(catalog, ROOT_NODE, marker), frame);
}

struct traced_path traced_path_alone(struct catalog *catalog, frame_id frame)
{
	return (struct traced_path){ extend_hash(0, frame), frame, 0,
				     truncated_node(catalog, frame) };
}

static node_id node_at(struct catalog *catalog, const struct traced_thread *thread, uint32_t depth)
{
	if (!depth)
		return ROOT_NODE;

	struct traced_path *path = path_at(thread, depth);

	if (path->node == NO_ID)
		path->node = catalog_intern_node(catalog, node_at(catalog, thread, path->parent),
						 path->frame);
	return path->node;
}

node_id traced_path_node(struct catalog *catalog, const struct traced_thread *thread)
{
	return node_at(catalog, thread, thread->calls->len);
}

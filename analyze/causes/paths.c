#include "analyze/causes/paths.h"

#include "analyze/shared_call.h"

static void *pair_key(uint32_t high, uint32_t low)
{
	return GSIZE_TO_POINTER((uint64_t)high << 32 | low);
}

static guint hash_pair(const void *key)
{
	return (GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

void paths_init(struct paths *paths, struct catalog *catalog)
{
	*paths = (struct paths){
		.catalog = catalog,
		.classes = g_array_new(false, true, sizeof(struct path_class)),
		.numbers = g_hash_table_new(hash_pair, NULL),
		.gaps = g_hash_table_new(hash_pair, NULL),
		.slots = g_array_new(false, true, sizeof(uint32_t)),
	};
	g_array_set_size(paths->classes, 1); /* ROOT_NODE's are 0 */
	paths_update(paths);
}

void paths_deinit(struct paths *paths)
{
	g_clear_pointer(&paths->classes, g_array_unref);
	g_clear_pointer(&paths->numbers, g_hash_table_unref);
	g_clear_pointer(&paths->gaps, g_hash_table_unref);
	g_clear_pointer(&paths->slots, g_array_unref);
	g_clear_pointer(&paths->balances, g_array_unref);
}

uint32_t paths_class_count(const struct paths *paths)
{
	return g_hash_table_size(paths->numbers) + 1;
}

static uint32_t number_of(struct paths *paths, uint32_t outer, uint32_t step)
{
	uint32_t number =
		GPOINTER_TO_UINT(g_hash_table_lookup(paths->numbers, pair_key(outer, step)));

	if (!number) {
		number = paths_class_count(paths);
		g_hash_table_insert(paths->numbers, pair_key(outer, step),
				    GUINT_TO_POINTER(number));
	}
	return number;
}

void paths_update(struct paths *paths)
{
	for (node_id id = paths->classes->len; id < catalog_count(paths->catalog, TABLE_NODES);
	     id++) {
		const struct node *node = catalog_node(paths->catalog, id);
		const struct frame *frame = catalog_frame(paths->catalog, node->frame);
		struct path_class class = paths_class(paths, node->parent);

		for (uint32_t i = 0; i < frame->site_count; i++)
			class.functions =
				number_of(paths, class.functions, frame->sites[i].function);
		/* Inverted, a line is not taken for a function. */
		class.line = number_of(paths, class.functions,
				       ~frame->sites[frame->site_count - 1].line);
		g_array_append_val(paths->classes, class);
	}
}

node_id paths_marker(struct paths *paths, node_id parent, const char *name)
{
	const node_id node = catalog_intern_node(paths->catalog, parent,
						 catalog_intern_marker(paths->catalog, name));

	paths_update(paths);
	return node;
}

static node_id parent_of(const struct catalog *catalog, node_id node)
{
	return node == ROOT_NODE ? ROOT_NODE : catalog_node(catalog, node)->parent;
}

/* A function that made both calls, from two places, is given with the later place. */
static node_id common_caller(const struct catalog *catalog, node_id before, node_id after)
{
	const node_id left = parent_of(catalog, before), right = parent_of(catalog, after);

	if (left == ROOT_NODE || right == ROOT_NODE)
		return MAX(left, right);
	return shared_call(catalog, right, left);
}

node_id paths_gap(struct paths *paths, node_id before, node_id after)
{
	node_id gap = GPOINTER_TO_UINT(g_hash_table_lookup(paths->gaps, pair_key(before, after)));

	if (gap == ROOT_NODE) {
		gap = paths_marker(paths, common_caller(paths->catalog, before, after),
				   NOT_SAMPLED_NAME);
		g_hash_table_insert(paths->gaps, pair_key(before, after), GUINT_TO_POINTER(gap));
	}
	return gap;
}

node_id paths_off_cpu(struct paths *paths, node_id gap)
{
	return paths_marker(paths, parent_of(paths->catalog, gap), OFF_CPU_NAME);
}

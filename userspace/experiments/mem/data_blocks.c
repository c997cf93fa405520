#include "userspace/experiments/mem/data_blocks.h"

static int by_end(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
	const struct live_block *a = left, *b = right;

	return (a->extent.end > b->extent.end) - (a->extent.end < b->extent.end);
}

GTree *data_blocks_create(void)
{
	return g_tree_new_full(by_end, NULL, g_free, NULL);
}

void data_blocks_add(GTree *blocks, struct live_block block)
{
	if (block.extent.start < block.extent.end)
		g_tree_insert(blocks, g_memdup2(&block, sizeof(block)), NULL);
}

static GTreeNode *first_ending_above(GTree *blocks, uint64_t address)
{
	return g_tree_upper_bound(blocks, &(struct live_block){ .extent.end = address });
}

void data_blocks_remove(GTree *blocks, struct extent extent, bool cut, block_release *release,
			void *context)
{
	for (GTreeNode *node;
	     extent.start < extent.end && (node = first_ending_above(blocks, extent.start));) {
		const struct live_block block = *(struct live_block *)g_tree_node_key(node);
		struct extent gone = block.extent;

		if (gone.start >= extent.end)
			break;
		g_tree_remove(blocks, &block);
		if (cut) {
			gone = (struct extent){ MAX(gone.start, extent.start),
						MIN(gone.end, extent.end) };
			data_blocks_add(blocks,
					(struct live_block){ { block.extent.start, gone.start },
							     block.structure });
			data_blocks_add(blocks, (struct live_block){ { gone.end, block.extent.end },
								     block.structure });
		}
		release(context, block.structure, gone);
		extent.start = gone.end;
	}
}

const struct live_block *data_blocks_find(GTree *blocks, uint64_t address, struct extent *extent)
{
	GTreeNode *node = first_ending_above(blocks, address);
	const struct live_block *block = node ? g_tree_node_key(node) : NULL;

	if (block && extent_narrow(extent, address, block->extent))
		return block;
	node = node ? g_tree_node_previous(node) : g_tree_node_last(blocks);
	if (node)
		extent_narrow(extent, address,
			      ((struct live_block *)g_tree_node_key(node))->extent);
	return NULL;
}

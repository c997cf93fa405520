/* The live blocks of one kind in one process, by address. They never overlap. */
#pragma once

#include "symbolize/extent.h"

struct live_block {
	struct extent extent;
	uint32_t structure;
};

/* Told of each piece that is removed. */
typedef void block_release(void *context, uint32_t structure, struct extent gone);

/* Its keys are struct live_block. */
GTree *data_blocks_create(void);
void data_blocks_add(GTree *blocks, struct live_block block);
/* With `cut`, the parts of blocks that are outside the extent stay. */
void data_blocks_remove(GTree *blocks, struct extent extent, bool cut, block_release *release,
			void *context);
/* NULL between blocks. Narrows `extent` to addresses that have the same answer. */
const struct live_block *data_blocks_find(GTree *blocks, uint64_t address, struct extent *extent);

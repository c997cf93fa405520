/* What the probes on the allocator and the agent share. */
#pragma once

#include "bpf/uprobe.h"

/* A site's flavor. Exits are shared among functions, so theirs means nothing. */
enum allocator_role {
	ALLOCATOR_SIZED,      /* malloc(size) */
	ALLOCATOR_COUNTED,    /* calloc(count, size) */
	ALLOCATOR_ALIGNED,    /* memalign(alignment, size) */
	ALLOCATOR_STORING,    /* posix_memalign(&block, alignment, size) */
	ALLOCATOR_RESIZING,   /* realloc(block, size) */
	ALLOCATOR_RECOUNTING, /* reallocarray(block, count, size) */
	ALLOCATOR_FREEING,    /* free(block) */
};

enum {
	RECORD_ALLOCATOR_CALL = RECORD_OWN + 32,
	RECORD_ALLOCATOR_MAPPING, /* mmap, mremap or munmap */
};

enum {
	COUNTER_ALLOCATOR_LOST = COUNTERS - 4,
	COUNTER_ALLOCATOR_UNENDED,
};

/* One block goes and another comes; an address of 0 stands for none. */
struct allocator_record {
	struct record_header header;
	__u64 began; /* from then on, another thread may have been given the old block's address */
	__u64 stack;
	__u64 old, old_size; /* only a mapping has an old size */
	__u64 address, size;
	__u8 is_inner;	  /* a system call made under a probed function */
	__u8 is_remap;	  /* it is anonymous only if the old one was */
	__u8 has_mapping; /* the block begins in the first page of a mapping made for it */
	__u8 after_loss;  /* the thread's previous record was lost */
	__u32 unused;
};

/* The meaning of the streams that the mem experiment writes. */
#pragma once

/*
 * A *data stream* begins with these fields, which name a data structure or a member of it. Its
 * further fields feed metrics, so that those can be summed by data structure as well as by the
 * event's call path, which ends in the instruction that made the accesses.
 */
enum data_key_field {
	DATA_VARIABLE, /* "variable", a string: "grid" or "mesh::nodes"; may be empty for the heap
			*/
	DATA_KIND,     /* "kind", a string: one of those below */
	/* "origin", a node: the allocation's path, or a stack variable's function; else the root */
	DATA_ORIGIN,
	DATA_MEMBER, /* "member", a string: "position.x"; empty where DWARF does not tell */
	DATA_KEY_FIELDS,
};

#define KIND_GLOBAL "global" /* static, thread-local, module and common variables too */
#define KIND_HEAP "heap"
#define KIND_STACK "stack"
#define KIND_UNKNOWN "unknown"

/* A data stream: counted when traced, and samples when sampled, whose metrics are estimated. */
#define ACCESSES_STREAM "mem_accesses"

enum access_field {
	ACCESS_READS = DATA_KEY_FIELDS, /* feeds "mem_reads" */
	ACCESS_WRITES,			/* feeds "mem_writes" */
	ACCESS_FIELDS,			/* more may follow, under their names */
};

/*
 * Timer samples add the field "period", which feeds "mem_time"; their reads and writes are samples.
 * The PMU's are scaled to operations, and add "latency", "level" and a field for each level.
 */

/* A data stream of sampled page faults. Its one further field, "faults", feeds "first_touches". */
#define TOUCHES_STREAM "mem_touches"

/* Sums of calls and bytes by call path, which ends at the call of the allocator. */
#define ALLOCATIONS_STREAM "mem_allocations"
/* Likewise, what a process held at its high-water mark, and what it had not freed at its end. */
#define PEAKS_STREAM "mem_peaks"
#define UNFREED_STREAM "mem_unfreed"

/* The bytes in a process's known blocks, for each short period in which they changed. */
#define LEVELS_STREAM "mem_levels"

enum level_field {
	LEVEL_HIGHEST, /* "highest" */
	LEVEL_LAST,    /* "last": it holds until the process's next event */
	LEVEL_FIELDS,
};

/* A data stream with an event for each structure, at the time of its first allocation. */
#define STRUCTURES_STREAM "mem_structures"

enum structure_field {
	STRUCTURE_SIZE = DATA_KEY_FIELDS, /* "size": of heap blocks, the most that lived at once */
	STRUCTURE_LIFETIME,		  /* "lifetime": until its last block was freed */
	STRUCTURE_BLOCKS,		  /* "blocks" */
	STRUCTURE_TYPE,			  /* "type", a string: "double[512][512]"; may be empty */
	/* Where a global is defined, if DWARF tells. Older recordings lack these two. */
	STRUCTURE_FILE, /* "file", a string */
	STRUCTURE_LINE, /* "line" */
	STRUCTURE_FIELDS,
};

/*
 * The rest is written only when every access is traced.
 *
 * A data stream for each level of each simulated cache, named by this prefix and the LEVEL:
 * "mem_cache_host_l1". They are defined in the order of --cache, first levels first. The fact
 * "cache LEVEL" tells the geometry. The metrics are trees:
 *   LEVEL_accesses: LEVEL_hits, LEVEL_misses: LEVEL_cold, LEVEL_capacity, LEVEL_conflict
 *   LEVEL_fetched: LEVEL_used, LEVEL_unused
 */
#define CACHE_STREAM_PREFIX "mem_cache_"

enum cache_field {
	CACHE_HITS = DATA_KEY_FIELDS, /* "hits" */
	CACHE_COLD,		      /* "cold": misses of a line that was never used before */
	CACHE_CAPACITY, /* "capacity": those that a fully associative LRU cache has too */
	CACHE_CONFLICT, /* "conflict": all other misses */
	/* First levels alone have these: bytes of the lines that the misses fetched. */
	CACHE_USED,   /* "used": touched before the line was evicted, or the process ended */
	CACHE_UNUSED, /* "unused" */
	CACHE_FIELDS,
};

/* Likewise, a data stream for each level. Its key and path are those of the access that evicts. */
#define EVICTIONS_STREAM_PREFIX "mem_evictions_"

enum eviction_field {
	EVICTED_VARIABLE = DATA_KEY_FIELDS, /* "evicted_variable": as in a key, without a member */
	EVICTED_KIND,			    /* "evicted_kind" */
	EVICTED_ORIGIN,			    /* "evicted_origin" */
	EVICTED_LINES,			    /* "lines" */
	EVICTION_FIELDS,
};

/* A data stream with at most one event for a thread, call path and key. Rare ones have none. */
#define STRIDES_STREAM "mem_strides"

enum stride_field {
	STRIDE_BYTES =
		DATA_KEY_FIELDS, /* "stride": the commonest step to the next address; signed */
	STRIDE_MATCHES,		 /* "matches": at least so many steps had that length */
	STRIDE_STEPS,		 /* "steps": all of them */
	STRIDE_FIELDS,
};

/* Reuse distances and working sets count whole lines of this size, whatever is simulated. */
#define LOCALITY_LINE 64

/* A data stream: the exact histogram of the other data touched since a line's last use. */
#define REUSE_STREAM "mem_reuse"
#define REUSE_FIRST_USE (-1)
#define REUSE_NEAREST 4096

enum reuse_field {
	/*
	 * "distance": the bytes of the smallest fully associative LRU cache that would have hit,
	 * among the powers of two from REUSE_NEAREST on; or REUSE_FIRST_USE.
	 */
	REUSE_DISTANCE = DATA_KEY_FIELDS,
	REUSE_ACCESSES, /* "accesses" */
	REUSE_FIELDS,
};

/* No data stream: an event ends each window of a process's accesses. Its path is the root. */
#define WORKING_SET_STREAM "mem_working_set"

enum working_set_field {
	WORKING_SET_BYTES,     /* "bytes": touched in the window */
	WORKING_SET_FOOTPRINT, /* "footprint": touched since the process began */
	WORKING_SET_ACCESSES,  /* "accesses": the window's length, 2^20 for all but the last */
	WORKING_SET_FIELDS,
};

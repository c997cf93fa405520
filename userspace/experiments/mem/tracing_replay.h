/* Follows a traced program's entries: its calls, allocations and accesses. */
#pragma once

#include "userspace/experiments/mem/mem.h"
#include "userspace/experiments/mem/tracing_keys.h"
#include "valgrind/wire.h"

struct replay {
	const struct mem *mem;
	struct access_keys *keys;
	struct modules *modules;
	/* Gets the entries that concern the trace as a whole. */
	void (*notice)(void *context, struct traced_space *space, struct wire_entry entry);
	void *context;
	uint64_t access_count;
	struct access accesses[WIRE_MAX_ENTRIES];
};

void replay_packet(struct replay *replay, struct traced_space *space,
		   const struct wire_entry *entries, size_t count);

/* The caches that --cache asks for. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define MAX_HIERARCHIES 8
#define MAX_CACHE_LEVELS 4
#define MIN_CACHE_LINE 8
#define MAX_HIERARCHY_NAME 24
#define HOST_CACHES "/sys/devices/system/cpu/cpu0/cache"

enum replacement {
	REPLACE_LRU,
	REPLACE_ROUND_ROBIN,
	REPLACE_RANDOM,
};

struct geometry {
	uint64_t size, line, ways;
	enum replacement replacement;
	bool writes_through; /* the next level sees every write */
	bool holds_victims;  /* it gets lines only as the level above evicts them */
};

struct hierarchy {
	char name[MAX_HIERARCHY_NAME + 1];
	uint32_t level_count;
	struct geometry levels[MAX_CACHE_LEVELS];
};

/* An array of `struct hierarchy`, from lists such as "ppc440,host" and a directory in sysfs. */
GArray *hierarchies_parse(const char *const *lists, const char *host_caches, GError **error);

/* "32 KiB, 64-byte lines, 8 ways, lru" */
char *geometry_describe(const struct geometry *geometry);

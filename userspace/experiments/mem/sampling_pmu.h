/* The PMU's samples of loads and stores: Intel's PEBS and AMD's IBS. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/error.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

/* The events lack their rate. */
struct memory_events {
	const char *method;
	struct perf_event_attr loads; /* with IBS, all operations */
	struct perf_event_attr stores, leader;
	bool has_stores;
	bool skips_loads; /* `loads` counts a random part of them, whose size is not told */
	bool has_leader;  /* since Sapphire Rapids, `loads` opens only in the group of `leader` */
};

/* What the PMUs in `directory` advertise. Only opening the events tells whether they work. */
bool memory_events_find(const char *directory, struct memory_events *events, GError **error);

enum memory_level {
	LEVEL_L1,
	LEVEL_FILL_BUFFER,
	LEVEL_L2,
	LEVEL_L3, /* or the cache of another core of the node */
	LEVEL_MEMORY,
	LEVEL_REMOTE, /* another node's cache or memory */
	LEVEL_UNKNOWN,
};

struct data_source {
	bool reads, writes;
	enum memory_level level; /* that served it */
};

/* From a union perf_mem_data_src. */
struct data_source data_source_decode(uint64_t value);

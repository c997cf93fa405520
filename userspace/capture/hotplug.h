/* A CPU that goes offline ends its perf events for good, and one that comes online has none. */
#pragma once

#include "userspace/capture/perf_events.h"

struct hotplug;

/* Before any event is opened. */
struct hotplug *hotplug_create(void);
/* After all have been closed. */
void hotplug_destroy(struct hotplug *hotplug);

/* Until they are closed. NULL is ignored. */
void hotplug_follow(struct hotplug *hotplug, struct perf_events *events);

/* Opens the events on the CPUs that have come online since the last call. True if there are any. */
bool hotplug_catch_up(struct hotplug *hotplug);

/* The most time that CPUs have been online without their events, summed over them. */
uint64_t hotplug_unwatched_ns(const struct hotplug *hotplug);

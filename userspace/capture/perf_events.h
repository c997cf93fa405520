/* One kind of perf event, opened wherever the target can run. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "userspace/target/target.h"

enum perf_reach {
	REACH_ALL_CPUS, /* everything on each CPU: the records need a filter */
	REACH_TARGET,	/* the target alone; on tasks, inherited by their children */
	REACH_TASKS,	/* the target's tasks, inherited, on any CPU: such events have no ring */
};

struct perf_event {
	int fd, cpu;
	pid_t pid, tid;	      /* where the events are on tasks */
	uint64_t incarnation; /* of its CPU, if perf_events_cover() opened it */
};

struct perf_events {
	GArray *events; /* of struct perf_event */
	bool on_exec;	/* they start by themselves, when the launched command does */
	bool on_tasks;

	/* What it takes to open one more. */
	struct perf_event_attr attr;
	int cgroup_fd, program_fd; /* or -1 */
	bool enabled;
	GPtrArray *roster; /* NULL, or a list that it leaves when it is closed */
};

enum perf_cover {
	COVER_UNBROKEN, /* reopened before, or on tasks: those outlast a CPU's absence */
	COVER_REOPENED, /* the new event is the last in the array */
	COVER_MISSING,
};

/*
 * The events start disabled. Their clock is CLOCK_MONOTONIC. With `attr->inherit`, a cgroup's
 * events are on its present tasks even where the cgroup itself could carry them.
 */
struct perf_events *perf_events_open(const struct perf_event_attr *attr, enum perf_reach reach,
				     const struct target *target, GError **error);
/*
 * One more event on the task and CPU of each of `others`, which are on tasks. `attr` says whether
 * it is inherited. A member of the other's group starts with it; any other starts disabled.
 */
struct perf_events *perf_events_open_beside(const struct perf_event_attr *attr,
					    const struct perf_events *others, bool in_group,
					    GError **error);
void perf_events_close(struct perf_events *events);

bool perf_events_attach_program(struct perf_events *events, int program_fd, GError **error);
bool perf_events_enable(struct perf_events *events, GError **error);
void perf_events_disable(struct perf_events *events);

/* Call it for a CPU that has come online. `incarnation` tells the times apart, and is not 0. */
enum perf_cover perf_events_cover(struct perf_events *events, int cpu, uint64_t incarnation);

/* The sum of the counts, for events opened with no read_format. */
uint64_t perf_events_count(const struct perf_events *events);

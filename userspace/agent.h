/* The state that a session's parts share. Experiments reach it through recorder.h alone. */
#pragma once

#include "store/writer.h"
#include "userspace/capture/drain.h"
#include "userspace/capture/hotplug.h"
#include "userspace/experiment.h"
#include "userspace/session.h"
#include "userspace/stacks/stacks.h"

/* More than all experiments define together. */
#define MAX_FOLDED_STREAMS 64

struct stack_tally {
	uint64_t cut[CUT_COUNT];
	uint64_t guessed, by_agent, total;
};

/* One experiment in a session. */
struct recorder {
	struct agent *agent;
	const struct experiment *experiment;
	char *argument;
	void *state;
	uint8_t number; /* its records carry this: its index, plus 1 */
	struct stack_tally tally;
};

struct agent {
	const struct session_options *options;
	struct target *target;
	struct catalog *catalog;
	host_id host;
	uint64_t time_zero;
	struct kernel *kernel; /* NULL without BPF, as are `rules` */
	struct rules *rules;
	struct drain *drain;
	struct hotplug *hotplug;
	struct mapped_files *files;
	struct tracker *tracker;
	struct codes *codes;
	struct stacks *stacks;
	struct writer *writer;
	struct flows *flows; /* NULL without --flow */
	uint32_t folded_fields[MAX_FOLDED_STREAMS];
	struct recorder recorders[MAX_EXPERIMENTS - 1];
	size_t recorder_count;
	node_id (*map_path)(void *context, thread_id thread, uint64_t time, node_id node);
	void *map_context;
	uint64_t events;
	uint64_t now;	 /* every record up to this time has been handled */
	bool detached;	 /* no more records will come */
	GError *failure; /* after which nothing more is written */
	int stopped_fd;

	GMutex turn; /* held by whichever thread is calling experiments */
	GMutex lock; /* of what follows */
	struct session_status status;
	GPtrArray *notices;
};

/* A message for the user. Any thread may leave one. */
void agent_notice(struct agent *agent, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* `experiment` is NULL for a loss that affects all. */
void agent_set_loss(struct agent *agent, const char *experiment, const char *name, enum unit unit,
		    double amount, const char *text);

/* Writes the recorder's counts of cut and guessed stacks to the catalog. */
void recorder_publish_tally(struct recorder *recorder);

/* Handles batches in time order and commits once a second, until the last batch. */
void agent_work(struct agent *agent, GAsyncQueue *batches);

/* Brings the catalog up to `now` and commits. A failure is kept in the agent. */
void agent_tick(struct agent *agent);

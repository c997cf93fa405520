/* Follows processes, threads and mappings through time. Times here are CLOCK_MONOTONIC. */
#pragma once

#include "store/catalog.h"
#include "userspace/capture/task_records.h"
#include "userspace/process/address_space.h"
#include "userspace/process/identity.h"
#include "userspace/target/target.h"

struct tracked_thread {
	pid_t tid;
	thread_id id; /* NO_ID until it is in the catalog */
	char name[TASK_NAME_SIZE];
	uint64_t started_at, ended_at; /* `ended_at` is 0 while it lives */
};

/* Once known, it overrides what the process's identity says: see owner.h. */
struct owner {
	bool is_known;
	uid_t uid;
	const char *cgroup; /* interned by GLib; may be NULL */
	uint64_t read_at;   /* from /proc */
};

struct tracked_process {
	pid_t pid;
	process_id id, parent; /* NO_ID until they are in the catalog */
	char name[TASK_NAME_SIZE];
	uint64_t started_at, ended_at;
	struct address_space space;
	struct identity *identity; /* may be NULL, or its parent's */
	struct file_view *view;	   /* may be NULL */
	struct owner owner;
	GHashTable *threads; /* by tid */
	uint32_t live_threads;
	uint64_t scanned_at;
	bool needs_scan;     /* its mappings are not all known */
	bool needs_identity; /* none was read since its exec */
	bool held;	     /* the launched process, which is still perfk until its exec */
	struct process_stacks *stacks; /* userspace/stacks/ keeps its state here */
};

struct tracker_settings {
	struct catalog *catalog;
	host_id host;
	uint64_t time_zero;
	struct mapped_files *files;
	const struct target *target;
	bool records_are_filtered; /* all task records are the target's */
	/* Called before a process is freed, some seconds after its end. */
	void (*retire)(void *context, struct tracked_process *process);
	void *context;
	GHashTable *cgroup_names; /* by id; the tracker makes it */
};

struct tracker;

/* Reads the target's processes as they are now. Task records must be flowing already. */
struct tracker *tracker_create(const struct tracker_settings *settings);
void tracker_destroy(struct tracker *tracker);

/* Moves the start of the recording on. Only before the first record. */
void tracker_set_time_zero(struct tracker *tracker, uint64_t time);

/* Applies a task record. */
void tracker_apply(struct tracker *tracker, struct record_header *record);
/* Task records may have been missed: each process is read from /proc again, when next needed. */
void tracker_distrust(struct tracker *tracker);

/* NULL for a process that is not tracked. */
struct tracked_process *tracker_find(const struct tracker *tracker, pid_t pid);

/* For a process that is known to be the target's. NULL for one that is still held. */
struct tracked_process *tracker_process(struct tracker *tracker, pid_t pid, uint64_t time);

/* Enters the thread and its process into the catalog, if they are not there yet. */
thread_id tracker_thread(struct tracker *tracker, struct tracked_process *process, pid_t tid,
			 uint64_t time);

/* Reads the mappings again, at most once a second: code that mremap moves is not reported. */
void tracker_rescan(struct tracker *tracker, struct tracked_process *process, uint64_t time);

/* Extends the lives of the living to `now` in the catalog, and frees the long dead. */
void tracker_tick(struct tracker *tracker, uint64_t now);

struct tracker_totals {
	uint32_t processes, threads; /* alive at the last tick, and in the catalog */
	uint64_t lost_records;
};

struct tracker_totals tracker_totals(const struct tracker *tracker);

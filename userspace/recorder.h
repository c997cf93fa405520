/* What an experiment can ask of its session. Times are CLOCK_MONOTONIC unless said otherwise. */
#pragma once

#include <bpf/libbpf.h>

#include "bpf/records.h"
#include "store/flow/graph.h"
#include "store/layout.h"
#include "userspace/capture/kernel.h"
#include "userspace/capture/perf_events.h"
#include "userspace/capture/sums.h"
#include "userspace/experiment.h"
#include "userspace/process/tracker.h"
#include "userspace/session.h"
#include "userspace/stacks/remote.h"

const struct session_options *recorder_options(const struct recorder *recorder);
const struct target *recorder_target(const struct recorder *recorder);
struct catalog *recorder_catalog(const struct recorder *recorder);
bool recorder_has_bpf(const struct recorder *recorder);

/* In `create`: */

bool recorder_load(struct recorder *recorder, struct bpf_object_skeleton *skeleton, GError **error);
/* The events' samples and losses reach `handle`. Each CPU gets a ring of about `size` bytes. */
bool recorder_add_rings(struct recorder *recorder, const struct perf_events *events,
			const struct perf_event_attr *attr, size_t size, GError **error);
/* Has the events opened on each CPU that comes online, before the next `tick`. */
void recorder_follow_cpus(struct recorder *recorder, struct perf_events *events);

metric_id recorder_define_metric(struct recorder *recorder, const char *name, enum unit unit,
				 metric_id parent, const char *description);
/* Gives the call path under which a thread's stack belongs at a time, which may be long past. */
typedef node_id path_mapper(void *context, thread_id thread, uint64_t time, node_id node);
/* Passes the stacks of all experiments through `map`. A session has one at most. */
void recorder_map_paths(struct recorder *recorder, path_mapper *map, void *context);

/* `time`: the parent of every way that a thread spends its life. */
metric_id recorder_time_metric(struct recorder *recorder);

stream_id recorder_define_stream(struct recorder *recorder, const char *name, enum stream_kind kind,
				 metric_id count_metric, const struct field_definition *fields,
				 size_t field_count);

/* With --flow, the finished file has the stream's alike events added up. A bit for each field. */
void recorder_fold(struct recorder *recorder, stream_id stream, uint32_t summed);

/* From the start on: */

/* The time within the recording. */
int64_t recorder_time(const struct recorder *recorder, uint64_t time);

/*
 * Sets the event's thread, time and call path from a stack record. False for a record from
 * before the launched command's exec, which is to be dropped.
 */
bool recorder_place_sample(struct recorder *recorder, const struct record_header *record,
			   size_t size, struct event *event);

/* Makes a placed sample's path end at another address of the code in which it ends. */
void recorder_move_sample(struct recorder *recorder, struct code *code, uint64_t address,
			  struct event *event);

/* Where something happened. */
struct origin {
	pid_t pid, tid;
	uint64_t time;
	uint64_t stack; /* from stack_key() or recorder_post_stack(); 0 counts as truncated */
};

/* Likewise, for an event that stands for `count` occurrences. */
bool recorder_place(struct recorder *recorder, struct origin origin, uint64_t count,
		    struct event *event);

/* Likewise, for what has no call path by nature: it gets one frame, such as "[whole thread]". */
bool recorder_place_under(struct recorder *recorder, struct origin origin, const char *marker,
			  struct event *event);

/* A process that is known to be the target's, as of the current record; NULL before its exec. */
struct tracked_process *recorder_process(struct recorder *recorder, pid_t pid);

thread_id recorder_thread(struct recorder *recorder, struct tracked_process *process, pid_t tid,
			  uint64_t time);

/* NULL for one that is not tracked. */
struct tracked_process *recorder_find_process(struct recorder *recorder, pid_t pid);

/* Sets the `code` and `bias` of one of the process's mappings, and gives the code. */
struct code *recorder_bind_code(struct recorder *recorder, struct tracked_process *process,
				struct mapping *mapping);
/* The frame at one of the code's own addresses. */
frame_id recorder_code_frame(struct recorder *recorder, struct code *code, uint64_t address);

/* Gives the frames so far their functions now, instead of at the batch's end. */
void recorder_name_frames(struct recorder *recorder);

/* Every record up to this time has been handled. In `finish`, it is the recording's end. */
uint64_t recorder_now(const struct recorder *recorder);

/* In `tick`: fetches the sums that are complete, whose stacks are known by then. */
void recorder_take_sums(struct recorder *recorder, const struct bpf_map *map, sum_handler *handle,
			void *context);

void recorder_emit(struct recorder *recorder, const struct event *event);

/* Only with --flow. A thread's calls come in the order of their ends. */
void recorder_add_to_flow(struct recorder *recorder, const struct event *call, uint64_t ended_at,
			  const struct flow_step *steps, uint32_t step_count);
void recorder_mark_shed(struct recorder *recorder, const char *function, uint64_t time);

/* One of the experiment's BPF counters; 0 without BPF. */
uint64_t recorder_counter(const struct recorder *recorder, uint32_t counter);

/* From any thread, until `stop` returns: */

/* Hands `handle` a copy of the record, in its turn. This sets its experiment and its time. */
void recorder_post(struct recorder *recorder, struct record_header *record, size_t size);
/* Makes the stack known under its key, to the records that are posted after it. */
void recorder_post_stack(struct recorder *recorder, const struct remote_stack *stack);
void recorder_notice(struct recorder *recorder, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* In any of the experiment's functions: */

/* Sets the total so far. A name that begins with "lost_" also counts in the status line. */
void recorder_set_loss(struct recorder *recorder, const char *name, enum unit unit, double amount,
		       const char *text);
void recorder_set_fact(struct recorder *recorder, const char *name, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

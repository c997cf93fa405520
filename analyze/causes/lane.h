/* One thread's time, cut into epochs wherever it synchronises with another. */
#pragma once

#include "analyze/causes/stalls.h"
#include "analyze/causes/times.h"
#include "analyze/model.h"

/* The epochs that a lane remembers. It bounds the work for one wait. */
#define HISTORY 32

/* Work, and perhaps a wait that ended it. */
struct epoch {
	int64_t start, work_end, end;
	struct times times;
	thread_id cause; /* NO_ID without a wait */
	enum stall_kind kind;
};

/* What all lanes share. */
struct course {
	struct model *model;
	struct paths paths;
	double period; /* of the cpu samples, in nanoseconds; 0 without any */
	/* The critical path's segment at the time that the replay has reached. */
	thread_id path_thread;
	int64_t path_from, path_to;
};

struct lane {
	struct course *course;
	thread_id thread;
	bool is_clipped; /* by --time or --phase */
	int64_t now;	 /* all before it is in an epoch */
	node_id call;	 /* the latest */
	int64_t call_end;
	bool call_ends_epoch;
	/* Samples and waits since that call: all, and those within the chosen time. */
	struct times seen, seen_within;
	struct times open_within; /* of the open epoch, if clipped */
	struct epoch epochs[HISTORY];
	uint64_t closed; /* epochs; the open one has this number */
	/* Its entries to the last two collectives of all ranks, the later first. */
	int64_t met[2];
	int64_t started, forked;	 /* the end of MPI_Init; the entry to an OpenMP region */
	struct times work, on_path;	 /* in all, within the chosen time */
	size_t first_delay, delay_count; /* its part of the results */
	bool calls_mpi;
};

struct lane *lane_create(struct course *course, thread_id thread);
void lane_destroy(struct lane *lane);

/* These come in time order. */
void lane_call(struct lane *lane, node_id node, int64_t enter, int64_t leave);
void lane_sample(struct lane *lane, node_id node, int64_t time, int64_t period);
/* Time between calls that is known exactly: a sleep, or a stretch of an instrumented function. */
void lane_measured(struct lane *lane, node_id node, int64_t from, int64_t to);
/* Ends the epoch. `next` is the call that follows, or ROOT_NODE. */
void lane_cut(struct lane *lane, int64_t time, node_id next);
/* Likewise, at the end of its wait. */
void lane_stall(struct lane *lane, const struct stall *stall);

static inline const struct epoch *lane_epoch(const struct lane *lane, uint64_t number)
{
	return &lane->epochs[number % HISTORY];
}

static inline uint64_t lane_oldest(const struct lane *lane)
{
	return lane->closed < HISTORY ? 0 : lane->closed - HISTORY + 1;
}

/* Turns the counts of a plan's events into its metrics, and says what they leave out. */
#pragma once

#include "userspace/capture/perf_events.h"
#include "userspace/experiments/counters/events.h"
#include "userspace/experiments/counters/scaling.h"
#include "userspace/recorder.h"

/* By the plan's events, and scaled already. */
struct counts {
	int64_t of[MAX_COUNTERS];
};

struct ledger {
	struct recorder *recorder;
	struct counter_plan *plan;
	stream_id stream;
	const char *pathless; /* the marker for counts that no sample took */
	struct reading totals[MAX_COUNTERS];
	struct perf_events *reference; /* or NULL */
	bool grouped;		       /* software events then wait for a counter with the others */
	uint64_t measured_at;
	GArray *held; /* by CPU */
};

/* Defines the metrics and the stream. It takes the plan. */
void ledger_init(struct ledger *ledger, struct recorder *recorder, struct counter_plan *plan);
void ledger_deinit(struct ledger *ledger);

/*
 * An inherited event's time enabled leaves out much of what its heirs ran. Where events may take
 * turns, this opens a clock in the same places, to stand in. `on_tasks` is their `inherit`.
 */
bool ledger_open_reference(struct ledger *ledger, bool on_tasks, GError **error);

/* `place` has the thread, the time and the call path. */
void ledger_charge(struct ledger *ledger, struct event place, const struct counts *counts);
void ledger_charge_pathless(struct ledger *ledger, const struct record_header *origin,
			    const struct counts *counts);

/* Keeps the counts of a sample until its stack, which is the next from that CPU, has been placed.
 */
void ledger_hold(struct ledger *ledger, const struct record_header *origin,
		 const struct counts *counts);
void ledger_charge_held(struct ledger *ledger, const struct record_header *sample,
			struct event place);

/*
 * Sets `totals` from each event's descriptors, which have SINGLE_READ_FORMAT. Unless `force`, it
 * does so only where a hardware event's are out of date.
 */
void ledger_measure(struct ledger *ledger, struct perf_events *const *events, bool force);

/* Marks the metrics that are scaled or incomplete. */
void ledger_tick(struct ledger *ledger);
void ledger_finish(struct ledger *ledger);

/* False if the descriptor cannot be read. */
bool read_single(int fd, struct reading *reading, uint64_t *id);

bool is_software_event(const struct perf_event_attr *attr, uint64_t config);

/* The interface that every experiment implements, and the table of them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct recorder;
struct record_header;

/*
 * `create`, `start`, `stop` and `destroy` run on the caller's thread, the others on the worker,
 * but never two at once. All but `create` and `destroy` may be NULL.
 */
struct experiment {
	const char *name;
	const char *argument; /* for help, such as "[=cpu-clock|cycles]" */
	const char *summary;
	bool is_portable; /* it also runs on other machines than x86-64 */
	bool needs_bpf;
	bool has_probes;    /* where it has BPF, it may send records at a high rate */
	bool needs_samples; /* it brings the cpu experiment along */
	/* With BPF, all that it writes comes from single records, which a time can share out. */
	bool cuts_exactly;
	/* If it gives calls to recorder_add_to_flow(): a bit for each counter of lost ones. */
	uint32_t flow_loss_counters;

	/* Where an argument changes the needs above: gives the experiment to run in its place. */
	const struct experiment *(*variant)(const char *argument, GError **error);
	/* Checks `argument` (NULL without one), defines metrics and streams, loads programs. */
	void *(*create)(struct recorder *recorder, const char *argument, GError **error);
	bool (*start)(void *state, GError **error);
	/* Gets the records that carry its number, in time order with all others. */
	void (*handle)(void *state, const struct record_header *record, size_t size);
	/* Gets the task records (capture/task_records.h) of the target, after the tracker has. */
	void (*notice_task)(void *state, const struct record_header *record);
	/* Before each commit, about once a second, and a last time after `finish`. */
	void (*tick)(void *state);
	/* Detaches. Records that were under way still reach `handle`. */
	void (*stop)(void *state);
	void (*finish)(void *state);
	void (*destroy)(void *state);
};

/* False for one that this machine cannot run. */
bool experiment_runs_here(const struct experiment *experiment, GError **error);

/* Ends with NULL. */
extern const struct experiment *const experiments[];

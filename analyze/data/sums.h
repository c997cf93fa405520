/* The selected data metrics, summed by structure and perhaps by member or line within it. */
#pragma once

#include "analyze/data/structures.h"
#include "analyze/selection.h"

/* What keeps rows apart, beside their structure. */
enum data_split {
	SPLIT_STRUCTURES = 0,
	SPLIT_MEMBERS = 1 << 0,
	SPLIT_LINES = 1 << 1,
	SPLIT_PATHS = 1 << 2,
	SPLIT_THREADS = 1 << 3,
	SPLIT_TIMES = 1 << 4,
	/* No split: spares reading the accesses, and leaves their metrics 0. */
	ONLY_SIMULATED = 1 << 5,
};

struct data_row {
	const struct structure *structure;
	string_id member;      /* under SPLIT_MEMBERS */
	struct site site;      /* under SPLIT_LINES */
	node_id node, example; /* under SPLIT_PATHS; the first event's in any case */
	thread_id thread;      /* under SPLIT_THREADS */
	int64_t time;	       /* under SPLIT_TIMES */
	double accesses;       /* reads and writes */
	double weight;	       /* what orders the rows */
	double steps;	       /* from one address to the next */
	GHashTable *strides;
	double values[]; /* in the order of the index's metrics */
};

/* What ranks the rows: a metric, or reads and writes together. */
struct data_order {
	int slot; /* -1 for the latter */
	const char *name;
	enum unit unit;
};

/* The metric of -m if it is a data metric; else the time where it was sampled; else accesses. */
struct data_order data_order_of(const struct structure_index *index,
				const struct selection *selection);
/* The slot of the sampled time, or -1. */
int data_time_slot(const struct structure_index *index);

/* An array of struct data_row, by falling weight. */
GPtrArray *sum_data(const struct structure_index *index, const struct selection *selection,
		    unsigned split, GError **error);

/* NAN for a slot of -1. */
double data_value(const struct data_row *row, int slot);
/* The bytes that most of its steps take, or NAN. */
double usual_stride(const struct data_row *row);

/* Of the selected process where the structure was largest, and so on. NAN where not known. */
struct dimensions {
	double size, lifetime, blocks;
};

/* By process id: whether it has a selected thread. */
bool *selected_processes(const struct selection *selection);
struct dimensions dimensions_of(const struct structure *structure, const bool *processes);

/* As selection_scan_next(), but without the events that only reach into --time or --phase. */
const struct event *next_data_event(const struct selection *selection, struct selection_scan *scan,
				    GError **error);
/* For one stream, which may be NO_ID. */
struct selection_scan *scan_one_stream(const struct selection *selection, stream_id stream);

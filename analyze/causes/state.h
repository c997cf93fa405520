/* What the parts of the search for causes share, and what its views read. */
#pragma once

#include "analyze/causes/critical_path.h"
#include "analyze/causes/delays.h"

enum cause_metric {
	METRIC_DELAY_COST,
	METRIC_SHORT_TERM,
	METRIC_LONG_TERM,
	METRIC_UNEXPLAINED,
	METRIC_CRITICAL_PATH,
	METRIC_PATH_IMBALANCE,
	CAUSE_METRICS,
};

/* The streams that are replayed. Each is NO_ID unless it was traced. */
struct replayed {
	stream_id mpi, omp, cpu, wait;
	stream_id stretches; /* of an imported trace, where no samples tell more */
};

struct causes {
	struct course course;
	struct replayed streams;
	metric_id metrics[CAUSE_METRICS];
	uint32_t thread_count, lane_count;
	struct lane **lanes;	 /* by thread; NULL for one that takes no part */
	thread_id *main_threads; /* by process */
	struct stalls *stalls;
	struct delays *delays;
	struct spool *sorted;	/* struct stall */
	struct spool *segments; /* struct path_segment, the latest first */
	struct spool *found;	/* struct delay, by thread */
};

/* Makes it if need be. */
struct lane *causes_lane(struct causes *causes, thread_id thread);
bool causes_have_trace(const struct causes *causes);
/* Fails, with the way out, for a model without one. */
bool causes_require(const struct model *model, GError **error);

/* The steps of causes_finish(), in their order. */
bool add_idle_threads(struct causes *causes, GError **error);
void trace_critical_path(struct causes *causes);
bool replay_trace(struct causes *causes, GError **error);
void charge_critical_path(struct causes *causes);

struct replayed find_replayed(const struct catalog *catalog);

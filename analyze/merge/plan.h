/* The insides of a plan. Its times are wall clock times, unless said otherwise. */
#pragma once

#include "analyze/merge/clock_map.h"
#include "analyze/merge/merge.h"

/* One boot of one machine. */
struct machine {
	const char *name, *boot;
	int32_t lowest_rank;
	/* Of its earliest part that knows both clocks: when that began, and wall minus monotonic.
	 */
	bool has_monotonic;
	int64_t first_monotonic, wall_lead;
	int64_t start, end;
	host_id host; /* in the result */
};

/* A host of an input. */
struct part {
	struct machine *machine;
	int64_t zero;	   /* the input's time 0 */
	int64_t monotonic; /* the same moment, if `has_monotonic` */
	bool has_monotonic;
	double stretch;	    /* undoes an earlier merge's */
	int64_t start, end; /* from `zero` on, by its own clock */
};

struct life {
	const struct input *input;
	uint32_t part;
	int32_t pid, rank, job_size;
	int64_t start, end; /* as a part's */
};

struct input {
	const char *path;
	const char *job, *experiments; /* NULL when unknown */
	int32_t job_size, lowest_rank; /* 0 and INT32_MAX when unknown */
	int64_t epoch;		       /* of its first host */
	bool has_mpi;
	bool is_of_series;
	bool is_imported; /* its pids may be made up */
	GArray *parts;
	GArray *lives; /* of its processes */
};

struct plan {
	GStringChunk *text;
	GHashTable *files;	    /* their devices and inodes, as text */
	GHashTable *known_machines; /* by name and boot */
	GPtrArray *inputs;	    /* by rank */
	GPtrArray *machines;	    /* by host id */
	GPtrArray *warnings;
	bool has_mpi_trace;
	bool mixed; /* holds several jobs */
};

#define WARN(plan, ...) g_ptr_array_add((plan)->warnings, g_strdup_printf(__VA_ARGS__))

static inline struct part *part_at(const struct input *input, uint32_t index)
{
	return &g_array_index(input->parts, struct part, index);
}

/* Launchers' own processes can carry the ranks of another, smaller job: one task a node. */
static inline bool has_job_rank(const struct life *life)
{
	return life->rank >= 0 && life->job_size == life->input->job_size;
}

/* Adds an input for each recording that the path stands for. */
bool survey_path(struct plan *plan, const char *path, GError **error);
/* Takes out the inputs that hold nothing but others' processes. */
bool drop_duplicates(struct plan *plan, GError **error);
/* Why the inputs cannot be of one job, or NULL. */
char *find_other_job(struct plan *plan);

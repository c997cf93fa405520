/* What the files of this folder share. */
#pragma once

#include "analyze/cells_by_thread.h"
#include "analyze/cubepl/cubepl.h"
#include "analyze/derived/definitions.h"
#include "analyze/derived/derived.h"
#include "analyze/derived/paths.h"
#include "store/combine.h"

/* Sums of the same numbers in another order differ by less than this share. */
#define SUM_ROUNDING 1e-12

/* A metric's values by call path, for some threads. Loading it costs only what they fill. */
struct path_values {
	const struct call_paths *paths;
	enum value_type type;
	struct cells_by_thread by_thread;
	double *self, *total;
	bool *is_reached;
	uint32_t *reached; /* the paths with cells at or below them, parents first */
	uint32_t reached_count;
	GArray *threads; /* of thread_id: those loaded, where that is remembered */
};

enum path_use {
	FOR_SOME_THREADS,
	FOR_ALL_THREADS,
	FOR_AGGREGATING,
	PATH_USES,
};

enum preparation {
	UNPREPARED,
	PREPARING,
	PREPARED,
};

/* There is one for every metric that was looked at, measured ones too. */
struct formula {
	struct derivation derivation;
	const struct definition *definition; /* NULL if it is the recording's */
	enum preparation preparation;
	bool is_postderived, is_prederived;
	bool is_hidden;	  /* defined by << >> */
	bool reads_node;  /* calculation::callpath::id */
	bool is_local;	  /* it reads nothing but its own call path's values and place */
	bool aggregates;  /* it combines locations otherwise than call paths */
	unsigned traits;  /* enum cubepl_trait, of the formulas that it uses too */
	unsigned extents; /* by bit, the enum cubepl_modifier that it reaches operands with */
	struct cubepl_formula *parts[FORMULA_PARTS];
	struct path_values *values[PATH_USES]; /* each made on first use */
	GArray *aggregated;		       /* of struct cell */
	GArray *aggregated_threads;
};

struct derived {
	struct model *model;
	struct catalog *catalog;
	GPtrArray *definitions;
	GArray *defined;
	GPtrArray *formulas;	  /* by metric; may hold NULL */
	struct cubepl *cubepl;	  /* NULL until a formula is prepared */
	struct call_paths *paths; /* NULL until one needs them */
	GArray *all_threads;
	metric_id next_to_init;
	unsigned depth;
};

/* Where a formula is evaluated. */
struct point {
	struct derived *derived;
	const struct row_values *row; /* NULL to read the profile at `path` */
	const GArray *places;	      /* as in struct metric_list */
	uint32_t path;		      /* NO_ID if it is none, or unknown */
	const thread_id *threads;
	uint32_t thread_count;
	bool is_total;
};

struct formula *formula_of(struct derived *derived, metric_id metric);
const struct call_paths *derived_paths(struct derived *derived);

/* Evaluates the metric's own formula, of whichever kind. */
double evaluate_at(const struct point *point, metric_id metric);
/* Evaluates its plus, minus or aggr. */
double evaluate_operator(struct derived *derived, metric_id metric, enum formula_part part,
			 double left, double right);

/* Without cells for NO_ID. */
struct path_values *path_values_create(struct derived *derived, metric_id metric);
void path_values_destroy(struct path_values *values);
typedef struct path_values PathValues;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PathValues, path_values_destroy)

void path_values_clear(struct path_values *values);
/* Lists a path, and those above it. */
void path_values_reach(struct path_values *values, uint32_t path);
void path_values_load(struct path_values *values, const thread_id *threads, uint32_t count);

/*
 * Turns the totals of the reached paths into self values, with the metric's minus. False if those
 * would not combine to the totals again.
 */
bool subtract_callees(struct derived *derived, metric_id metric, struct path_values *values);

/* Puts a pre-derived metric's cells into the profile. Its operands must be there. */
bool prederive(struct derived *derived, metric_id metric, GError **error);

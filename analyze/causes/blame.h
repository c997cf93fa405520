/* Delay costs in the user's terms: by thread, function of the program and call that waited. */
#pragma once

#include "analyze/causes/state.h"
#include "analyze/result.h"
#include "analyze/selection.h"

/* The place in the program's own code to which a call path's time belongs. */
struct own_code {
	struct site site;
	function_id inside;	/* the library function or marker below it, or NO_ID */
	bool is_marker, is_mpi; /* either is kept apart from the function's own work */
};

struct own_code find_own_code(const struct catalog *catalog, node_id node);
/* Whether both are one function, or one marker or MPI call below it. */
int compare_own_code(const struct own_code *a, const struct own_code *b);

static inline bool is_own_work(const struct own_code *code)
{
	return !code->is_marker && !code->is_mpi;
}

struct blame {
	struct own_code code; /* with its costliest line */
	struct own_code waited;
	struct delay delay; /* the sums; its nodes are those of one part */
};

static inline double blame_cost(const struct blame *blame)
{
	return blame->delay.short_term + blame->delay.long_term;
}

/* An array of struct blame for the selected threads and paths, the costliest first. */
GArray *find_blames(const struct selection *selection, GError **error);

/* "assemble (mesh.c:88)", or "[off CPU] in solve (main.c:12)". The caller frees it. */
char *describe_code(const struct catalog *catalog, const struct own_code *code);
/* "MPI_Allreduce in solve". Likewise. */
char *describe_wait(const struct catalog *catalog, const struct own_code *waited);
/* Tells of a recording without samples, which can name no function between its calls. */
void causes_note_samples(const struct causes *causes, struct report *report);

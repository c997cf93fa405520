/* The few things worth changing, for the top of the summary. */
#pragma once

#include "analyze/selection.h"

/* Its strings are its own. */
struct finding {
	const char *kind; /* for scripts, such as "late_sender" or "imbalance" */
	/* The wall-clock seconds that the job could gain, at the most; NAN if not known. */
	double gain;
	function_id function; /* the one to change; of findings that share it, the first is kept */
	char *text;	      /* a sentence with its evidence: who, where, how much */
	char *advice;	      /* may be NULL */
	char *options;	      /* of the `perfk report` that shows more */
	double miss_share;    /* without a gain: the part of a cache's misses that it explains */
};

/* Appends struct finding. The caller ranks them, and drops those that gain too little. */
typedef bool finder(const struct selection *selection, GArray *findings, GError **error);

finder find_delay_findings;    /* waits, with the code that caused them */
finder find_pattern_findings;  /* other waste that patterns found */
finder find_transfer_findings; /* MPI calls that are slow without any wait */
finder find_balance_findings;  /* from samples alone */
finder find_waiting_findings;  /* from time off the CPU */
finder find_region_findings;   /* from the names of an imported profile's regions */
finder find_locality_findings; /* from simulated caches */

/* The seconds of which a gain is a share. */
double length_of_run(const struct selection *selection);
/* The seconds that a finding must gain to be shown. */
double least_gain_of(const struct selection *selection);

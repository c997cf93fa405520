/* The parts of the summary. Each is a view in small, and has a row in views/summary.c. */
#pragma once

#include "analyze/view.h"

view_function summarize_findings; /* for text alone; it adds no table without any */
view_function summarize_job;
view_function summarize_usage; /* only of a whole node */
view_function summarize_functions;
view_function summarize_hot_path;
view_function summarize_quality;

/* These add no table when their experiment was not recorded. */
view_function summarize_waits;
view_function summarize_counters;
view_function summarize_files;
view_function summarize_data;
view_function summarize_fpe;
view_function summarize_mpi;
view_function summarize_omp;

/* Whether the first metric counts sticky flags, whose call paths are not where they were raised. */
bool ranks_by_flags(const struct selection *selection);

/* Whether the job left most of a CPU for each rank unused, and `wait` is not there to tell why. */
bool is_idle_without_reason(const struct selection *selection);

/* All of those. */
view_function summarize_experiments;

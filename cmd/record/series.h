/*
 * --rotate. Each file of a series is recorded by a child process of its own, which gives all its
 * memory back. The next child attaches before the last one detaches and closes its file.
 */
#pragma once

#include "cmd/record/options.h"

struct series_part {
	const char *pattern; /* as for -o */
	const char *name;    /* of the series */
	struct boundary *begin, *end;
	uint64_t origin; /* when the series began, by record_clock(); 0 in its first part */
	pid_t supervisor;
};

/* Runs in the child, reports its own errors and gives its exit status. */
typedef int part_recorder(void *context, const struct series_part *part);

/* Returns in the parent alone, with perfk's exit status. There must be no threads yet. */
int series_run(const struct record_options *options, struct target *target, part_recorder *record,
	       void *context);

/* For the child: why its file is to end now, or NULL. */
const char *series_part_outcome(const struct series_part *part);

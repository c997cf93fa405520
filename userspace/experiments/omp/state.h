/* What the parts of the omp experiment share. */
#pragma once

#include "bpf/omp.h"
#include "store/omp.h"
#include "userspace/experiments/summing.h"
#include "userspace/probes/budget.h"
#include "userspace/probes/gates.h"

/* What could not be known. Each is a loss in the recording. */
enum omp_gap {
	OMP_GAP_UNTIMED,
	OMP_GAP_UNKNOWN_TEAM,
	OMP_GAP_LATE_PROCESS,
	OMP_GAP_UNPROBED,
	OMP_GAPS,
};

struct omp {
	struct recorder *recorder;
	struct omp_bpf *bpf;
	struct probes *probes;
	struct gates *gates;
	struct shedding shedding;
	struct summing *events;
	struct omp_paths *paths;
	GHashTable *attached; /* attach.c's, by pid */
	GHashTable *threads;  /* calls.c's, by tid */
	GHashTable *teams;    /* teams.c's, by pid */
	string_id names[OMP_CONSTRUCTS];
	metric_id metrics[OMP_FIELDS];
	uint64_t gaps[OMP_GAPS];
	char *first_refusal; /* why a function could not be probed */
	uint64_t stopped_at;
	bool trace, found_runtime;
};

/* An event in the making. */
struct pass {
	enum omp_construct construct;
	struct event place;
	int64_t fields[OMP_FIELDS];
};

/* Fills in the fields that follow from the others. */
static inline void pass_write(const struct omp *omp, struct pass *pass)
{
	int64_t *fields = pass->fields;

	fields[OMP_FUNCTION] = omp->names[pass->construct];
	fields[OMP_CALLS] = 1;
	if (pass->construct != CONSTRUCT_REGION)
		fields[omp_constructs[pass->construct].field] = fields[OMP_WAITED];
	if (!omp->trace)
		fields[OMP_INSTANCE] = fields[OMP_TEAM_SIZE] = fields[OMP_BARRIER] =
			fields[OMP_LOCK] = 0;
	pass->place.fields = fields;
	summing_add(omp->events, &pass->place, fields[OMP_DURATION]);
}

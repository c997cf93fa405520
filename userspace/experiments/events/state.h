/* What the parts of --events share. */
#pragma once

#include "userspace/experiments/events/recipe.h"
#include "userspace/probes/budget.h"
#include "userspace/probes/gates.h"

/* The numbers of places. Those that definitions name follow. */
enum {
	PLACE_START,
	PLACE_CATCH,
	FIRST_PLACE,
};

/* What could not be known. Each is a loss in the recording. */
enum event_gap {
	EVENT_GAP_UNREADABLE,
	EVENT_GAP_UNENDED,
	EVENT_GAP_CUT,
	EVENT_GAP_UNPROBED,
	EVENT_GAP_INLINED,
	EVENT_GAP_MISSING,
	EVENT_GAPS,
};

/* A definition, as one place reads it. */
struct binding {
	const struct definition *event;
	struct ingredient *ingredients;
};

/* A function, or one site of a USDT probe. Its events have one time, and share what they read. */
struct event_place {
	struct probe probe;
	struct recipe recipe;
	GArray *bindings;
};

struct events {
	struct recorder *recorder;
	struct events_bpf *bpf;
	struct definitions *definitions;
	struct probes *probes;
	struct gates *gates;
	struct shedding shedding;
	stream_id stream;
	GPtrArray *places;     /* by number */
	GArray *variables;     /* by constant */
	GHashTable *files;     /* places.c's, by probe_file */
	GHashTable *found;     /* the definitions whose place was in some file */
	GHashTable *processes; /* attach.c's: the PIDs of those that have probes */
	GHashTable *threads;   /* calls.c's, by tid */
	uint64_t gaps[EVENT_GAPS];
	char *first_causes[EVENT_GAPS];
	uint64_t stopped_at;
};

/* The first `cause`, which may be NULL, is kept. */
static inline void note_gap(struct events *events, enum event_gap gap, const char *cause)
{
	events->gaps[gap]++;
	if (!events->first_causes[gap])
		events->first_causes[gap] = g_strdup(cause);
}

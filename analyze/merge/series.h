/* The files of `record --rotate` follow each other in time, and hold the same processes again. */
#pragma once

#include "analyze/merge/plan.h"
#include "analyze/merge/translation.h"

/* Whether all are files of series. Those of MPI calls are not: matching needs every call. */
bool plan_is_series(const struct plan *plan);
/* Stores the time between a host's files as a loss. */
void note_series_gaps(const struct plan *plan, struct catalog *catalog);

/* The processes and threads that outlived their files. Files must be joined in time order. */
struct survivors *survivors_create(void);
void survivors_destroy(struct survivors *survivors);
typedef struct survivors Survivors;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survivors, survivors_destroy)

/* Whether a recording holds nothing but sums that stay right when a thread has several files'. */
bool can_join_tasks(const struct catalog *catalog);
/* As translate_process() and translate_thread() for all, but a survivor goes on under its id. */
void join_tasks(struct translation *translation);

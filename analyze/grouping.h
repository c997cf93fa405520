/* Splits a selection by host, rank, process, thread, user, job or cgroup. */
#pragma once

#include "analyze/result.h"
#include "analyze/selection.h"

#define MAX_GROUP_LABELS 5

struct group {
	struct selection selection; /* never without threads; its `by` is NULL */
	char *title;		    /* for people: "rank 3" */
	/* What names it in a table. All groups of a split have the same keys. */
	struct label labels[MAX_GROUP_LABELS];
	char *texts[MAX_GROUP_LABELS]; /* of the labels whose text is not the catalog's */
	uint32_t label_count;
};

const struct grouping *grouping_find(const char *name, GError **error);
const struct grouping *grouping_by_user_and_job(void);

/* Notes what the recording lacks to tell users, jobs or cgroups apart. `by` may be NULL. */
void grouping_note_unknowns(const struct grouping *by, const struct selection *selection,
			    struct report *report);

/*
 * An array of struct group, in order of rank, host and id, which holds each selected thread once:
 * those without a rank form the last rank, and so for users, jobs and cgroups, which go by name.
 * Time is linear in the groups' own threads and cells.
 */
GPtrArray *selection_split(const struct selection *selection, const struct grouping *by);

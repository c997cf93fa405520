/* How much of each rank's life an MPI trace holds, which decides what the rules can tell. */
#pragma once

#include "analyze/check/verdicts.h"
#include "analyze/mpi/names.h"
#include "analyze/mpi/streams.h"
#include "store/communicators.h"

#define ROLE_BIT(role) (1u << (role))
#define ALL_ROLES (~0u)

struct rank_history {
	uint32_t starts;	 /* calls of MPI_Init */
	struct witness finalize; /* its thread is NO_ID if the rank never got there */
	unsigned obscure_roles;	 /* of calls whose effect is not known, since they failed */
	uint64_t cancels;
	int64_t last_cancel;
};

struct job_history {
	struct reader *reader;
	const struct catalog *catalog;
	struct mpi_streams streams;
	struct communicators *communicators;
	struct call_meaning *meanings; /* by string, for the names of the calls */
	GHashTable *ranks;	       /* struct rank_history by rank */
	char *gap;		       /* as describe_traffic_gaps() */
	char *uncertainty;	       /* why no rank's calls can be trusted; or NULL */
	char *unseen_part;	       /* why the rules cannot hold for all of the job; or NULL */
};

struct job_history *job_history_read(struct reader *reader, GError **error);
void job_history_destroy(struct job_history *job);
typedef struct job_history JobHistory;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobHistory, job_history_destroy)

/* NULL unless the rank was seen from MPI_Init on. */
const struct rank_history *history_of(const struct job_history *job, int32_t rank);
/* The first function with one of these roles that was shed, or NULL. */
const struct shed_function *first_shed(const struct job_history *job, unsigned roles);
void doubt_for_shedding(struct checked_rule *rule, const struct shed_function *shed);

struct witness witness_of_event(const struct job_history *job, const struct event *event);
/* "MPI_COMM_WORLD", or "a communicator of 4 ranks". The caller frees it. */
char *describe_communicator(const struct job_history *job, int64_t id);

static inline bool has_finalized(const struct rank_history *history)
{
	return history && history->finalize.thread != NO_ID;
}

bool check_unreceived(const struct job_history *job, struct checked_rule *rule, GError **error);
/* Makes the rule relevant if the program has sends of its own. */
bool check_own_messages(struct reader *reader, struct checked_rule *rule, GError **error);
bool check_open_requests(const struct job_history *job, struct checked_rule *rule, GError **error);
bool check_collectives(const struct job_history *job, struct checked_rule *order,
		       struct checked_rule *roots, GError **error);

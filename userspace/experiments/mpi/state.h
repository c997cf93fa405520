/* What the parts of the mpi experiment share. */
#pragma once

#include "userspace/experiments/mpi/functions.h"
#include "userspace/experiments/mpi/missed.h"
#include "userspace/experiments/summing.h"
#include "userspace/probes/budget.h"
#include "userspace/probes/gates.h"

/* What could not be known. Each is a loss in the recording. */
enum mpi_gap {
	GAP_UNKNOWN_SIZE,
	GAP_BOUNDED_SIZE,
	GAP_UNKNOWN_SOURCE,
	GAP_UNKNOWN_COMMUNICATOR,
	GAP_LOCAL_COMMUNICATOR,
	GAP_UNREAD_REQUESTS,
	GAP_FORGOTTEN_REQUEST,
	GAP_UNTIMED_CALL,
	GAP_UNFOLLOWED_CALL,
	GAP_LATE_PROCESS,
	GAP_UNKNOWN_LIBRARY,
	GAP_UNPROBED_FUNCTION,
	MPI_GAPS,
};

/* What the latest probe found. */
struct probe_find {
	uint64_t call; /* its number among the handled calls */
	int64_t communicator, source, tag, flags;
};

struct mpi_process {
	pid_t pid;
	struct probe_file *library;
	const struct mpi_abi *abi;
	uint64_t handles[PREDEFINED_HANDLES];
	int32_t rank, world_size; /* NO_RANK and 0 while unknown */
	bool own_links;		  /* otherwise its probes are those on every process */
	bool expects_init;	  /* it began during the recording, and has made no call yet */
	bool has_called;
	GHashTable *requests, *messages; /* requests.c's */
	int64_t last_request;
	uint64_t handled_calls;
	struct probe_find probed;		     /* point_to_point.c's */
	GHashTable *known_handles[HANDLE_KINDS];     /* handles.c's */
	struct process_communicators *communicators; /* communicators.c's */
	struct process_datatypes *datatypes;	     /* datatypes.c's */
};

struct mpi {
	struct recorder *recorder;
	struct mpi_bpf *bpf;
	struct probes *probes;
	struct gates *gates;
	struct shedding shedding;
	struct mpi_functions functions;
	/* Of the flavors and functions that have been attached. */
	struct call_description descriptions[MPI_FLAVORS][MAX_PROBED_FUNCTIONS];
	GHashTable *processes;	/* by pid */
	GHashTable *pieces;	/* by tid: the large captures of a call under way */
	GHashTable *call_sites; /* call_site.c's */
	struct communicator_records *communicators; /* communicators.c's */
	struct missed missed;
	struct summing *calls, *messages;
	GArray *steps; /* of struct flow_step: those of the call at hand; NULL without --flow */
	stream_id blocked;
	metric_id metrics[3];
	uint64_t gaps[MPI_GAPS];
	char *first_refusal; /* why a function could not be probed */
	uint32_t processes_with_links;
	uint64_t stopped_at;
	bool trace, found_library;
};

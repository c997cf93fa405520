/* What the names of MPI's functions tell. */
#pragma once

#include "analyze/mpi/matching.h"

#define UNNAMED_MPI_FUNCTION "[inside MPI]"

/* The outermost MPI call of a sampled path. */
struct sampled_call {
	/* Its name in C, or UNNAMED_MPI_FUNCTION; NULL if the path is not in MPI. Interned. */
	const char *function;
	node_id node; /* the path down to it */
};

/* As in struct sampled_call, for a function that is in one of MPI's libraries or is not. */
const char *mpi_name_in_c(const char *symbol, bool in_library);

/* An array that answers for every node. */
struct sampled_call *find_sampled_calls(const struct catalog *catalog);

enum call_role {
	ROLE_OTHER,
	ROLE_INIT,
	ROLE_SEND,
	ROLE_RECEIVE,
	ROLE_START, /* may begin either */
	ROLE_COMPLETION,
	ROLE_COLLECTIVE,
	ROLE_NONBLOCKING_COLLECTIVE,
};

struct call_meaning {
	enum call_role role;
	enum collective_kind kind;
	bool synchronizes; /* if it moves any data, no rank can leave before all have entered */
	bool polls; /* it returns at once, and is called again until something has happened */
};

struct call_meaning meaning_of_call(const char *function);

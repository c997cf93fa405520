/* Which of a recording's counted losses leave holes in its traffic. */
#pragma once

#include "store/catalog.h"

enum traffic_source {
	TRAFFIC_MPI = 1 << 0,
	TRAFFIC_PROGRAM = 1 << 1, /* from `record --events` */
	TRAFFIC_ALL = TRAFFIC_MPI | TRAFFIC_PROGRAM,
};

/* Whether calls of MPI, or their requests, were lost where no rank or time can be named. */
bool lacks_mpi_calls(const struct catalog *catalog);
/* The first loss that touches these sources, as a clause; or NULL. */
char *describe_traffic_losses(const struct catalog *catalog, unsigned sources);

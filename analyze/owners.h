/* Whose a process was. Each gives a new string, which is empty if the recording does not tell. */
#pragma once

#include "store/catalog.h"

/* The name, or the number where the recording has no name for it. */
char *owner_user(const struct catalog *catalog, const struct process *process);
/* The batch job: by the cgroup, which the job cannot change, or else by the environment. */
char *owner_job(const struct catalog *catalog, const struct process *process);
char *owner_cgroup(const struct catalog *catalog, const struct process *process);

/* A cgroup v2, found from a path as a user types it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct cgroup {
	char *name; /* as /proc/PID/cgroup spells it */
	int directory_fd;
	int events_fd; /* signals POLLPRI as it fills or empties; -1 for the root, which never does
			*/
	bool had_processes;
};

struct cgroup *cgroup_open(const char *path, GError **error);
void cgroup_close(struct cgroup *cgroup);

/*
 * The name of the cgroup with this id, which takes CAP_DAC_READ_SEARCH. Empty if it has been
 * removed, and NULL if that cannot be told.
 */
char *cgroup_name_of_id(uint64_t id);

/* Whether the process is in it, or in one below it. Any thread may ask. */
bool cgroup_holds(const struct cgroup *cgroup, pid_t pid);

/* Says so if it was removed, or is empty after having had processes; else NULL. */
const char *cgroup_end(struct cgroup *cgroup);

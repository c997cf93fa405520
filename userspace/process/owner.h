/*
 * Whose a process is: its user and its cgroup. Both change without an exec, as when slurmstepd or
 * systemd has just forked. The kernel reports them with samples; /proc is asked ever less often.
 */
#pragma once

#include "userspace/process/tracker.h"

struct owner_record;

void owner_apply(const struct tracker_settings *settings, struct tracked_process *process,
		 const struct owner_record *record);
/* For a living process that is in the catalog. */
void owner_refresh(const struct tracker_settings *settings, struct tracked_process *process,
		   uint64_t now);

/* Stores the names of the catalog's users. A directory service may make this slow. */
void owner_name_users(struct catalog *catalog, host_id host);

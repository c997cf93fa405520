#include "analyze/owners.h"

#include <string.h>

#include "analyze/import/import.h"
#include "store/job_facts.h"

#define SLURM_JOB_CGROUP "/job_"

char *owner_user(const struct catalog *catalog, const struct process *process)
{
	/* Imports and models leave the uid 0, which is not root's here. */
	if (process->uid == NO_ID || !process->pid ||
	    catalog_find_fact(catalog, process->host, IMPORTED_FROM_FACT))
		return g_strdup("");

	g_autofree char *fact = g_strdup_printf(USER_FACT_PREFIX "%u", process->uid);

	return g_strdup(catalog_find_fact(catalog, process->host, fact)
				?: fact + strlen(USER_FACT_PREFIX));
}

char *owner_job(const struct catalog *catalog, const struct process *process)
{
	for (const char *at = catalog_string(catalog, process->cgroup);
	     (at = strstr(at, SLURM_JOB_CGROUP));) {
		at += strlen(SLURM_JOB_CGROUP);

		const size_t digits = strspn(at, G_CSET_DIGITS);

		if (digits && (!at[digits] || at[digits] == '/'))
			return g_strndup(at, digits);
	}
	return g_strdup(catalog_string(catalog, process->job));
}

char *owner_cgroup(const struct catalog *catalog, const struct process *process)
{
	return g_strdup(catalog_string(catalog, process->cgroup));
}

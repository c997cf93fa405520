#include "userspace/process/owner.h"

#include <pwd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "store/job_facts.h"
#include "userspace/process/locations.h"
#include "userspace/process/procfs.h"
#include "userspace/target/cgroup.h"

#define LONGEST_PAUSE_NS (60 * NS_PER_SECOND)

static void set_owner(const struct tracker_settings *settings, struct tracked_process *process,
		      uid_t uid, const char *cgroup)
{
	const struct owner known = process->owner;

	if (known.is_known && known.uid == uid && known.cgroup == cgroup)
		return;
	process->owner = (struct owner){ true, uid, cgroup, known.read_at };
	if (process->id != NO_ID)
		locations_write_identity(settings, process);
}

/* Empty for one that was removed before it was first met, and NULL if ids cannot be looked up. */
static const char *name_cgroup(GHashTable *names, uint64_t id)
{
	void *known;

	if (g_hash_table_lookup_extended(names, GSIZE_TO_POINTER(id), NULL, &known))
		return known;

	g_autofree char *found = cgroup_name_of_id(id);
	const char *name = g_intern_string(found);

	g_hash_table_insert(names, GSIZE_TO_POINTER(id), (void *)name);
	return name;
}

void owner_apply(const struct tracker_settings *settings, struct tracked_process *process,
		 const struct owner_record *record)
{
	set_owner(settings, process, record->uid,
		  name_cgroup(settings->cgroup_names, record->cgroup));
}

void owner_refresh(const struct tracker_settings *settings, struct tracked_process *process,
		   uint64_t now)
{
	const uint64_t last = MAX(process->owner.read_at, process->started_at);

	if (now < last + MIN(last - process->started_at, LONGEST_PAUSE_NS))
		return;
	process->owner.read_at = now;

	AUTO_FD int directory = procfs_open_live(process->pid);
	g_autofree char *cgroup = procfs_cgroup_at(directory);
	g_autoptr(GString) status = procfs_read(directory, "status", SIZE_MAX);
	g_autoptr(GArray) uids = procfs_numbers(status, "Uid");

	/* The cgroup of a zombie may be gone, and its name then has a suffix. */
	if (uids->len && !strstr(status->str, "\nState:\tZ"))
		set_owner(settings, process, g_array_index(uids, uid_t, 0),
			  g_intern_string(cgroup));
}

void owner_name_users(struct catalog *catalog, host_id host)
{
	g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);

	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++) {
		const uid_t uid = catalog_process(catalog, id)->uid;

		if (uid == NO_ID || !g_hash_table_add(asked, GUINT_TO_POINTER(uid)))
			continue;

		const struct passwd *user = getpwuid(uid);
		g_autofree char *fact = g_strdup_printf(USER_FACT_PREFIX "%u", uid);

		if (user)
			catalog_set_fact(catalog, host, FACT_SYSTEM, fact, "%s", user->pw_name);
	}
}

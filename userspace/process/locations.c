#include "userspace/process/locations.h"

#include "base/clock.h"

/* Launchers move a process just after its fork, which is not worth a word. */
#define SETTLING_NS NS_PER_SECOND

static int64_t recording_time(const struct tracker_settings *settings, uint64_t time)
{
	return time > settings->time_zero ? (int64_t)(time - settings->time_zero) : 0;
}

/* The first process to know it speaks for the job. */
static void describe_job(const struct tracker_settings *settings, const struct identity *identity)
{
	if (identity->job && !catalog_find_fact(settings->catalog, settings->host, "job_id"))
		catalog_set_fact(settings->catalog, settings->host, FACT_JOB, "job_id", "%s",
				 identity->job);
}

static void count_move(const struct tracker_settings *settings)
{
	struct catalog *catalog = settings->catalog;
	struct loss loss = {
		.host = settings->host,
		.name = catalog_intern_string(catalog, "moved_processes"),
		.text = catalog_intern_string(catalog,
					      "times a running process changed its user or cgroup; "
					      "all its time counts for the last"),
		.unit = UNIT_COUNT,
	};
	const struct loss *known = catalog_find_loss(catalog, &loss);

	loss.amount = 1 + (known ? known->amount : 0);
	catalog_set_loss(catalog, &loss);
}

static void write_owner(const struct tracker_settings *settings,
			const struct tracked_process *process, struct process *entry)
{
	const struct identity *identity = process->identity;
	const struct owner *owner = &process->owner;

	/* Between an exec and the next news, the entry knows better than an earlier identity. */
	if (!owner->is_known && (!identity || (process->needs_identity && entry->uid != NO_ID)))
		return;

	const uid_t uid = owner->is_known ? owner->uid : identity->uid;
	const char *name = owner->is_known ? owner->cgroup : NULL;
	const string_id cgroup =
		catalog_intern_string(settings->catalog, name
								 ?: identity ? identity->cgroup
									     : NULL);

	if (target_kind(settings->target) != TARGET_COMMAND && entry->uid != NO_ID &&
	    entry->end - entry->start > SETTLING_NS &&
	    (uid != entry->uid || (cgroup != entry->cgroup && entry->cgroup != EMPTY_STRING)))
		count_move(settings);
	entry->uid = uid;
	entry->cgroup = cgroup;
}

void locations_write_identity(const struct tracker_settings *settings,
			      const struct tracked_process *process)
{
	struct catalog *catalog = settings->catalog;
	const struct identity *identity = process->identity;
	struct process *entry = catalog_edit_process(catalog, process->id);

	entry->name = catalog_intern_string(catalog, process->name);
	write_owner(settings, process, entry);
	if (!identity)
		return;
	/* What a process inherited still holds after an exec, except for the command line. */
	entry->command_line = process->needs_identity
				      ? EMPTY_STRING
				      : catalog_intern_string(catalog, identity->command_line);
	entry->job = catalog_intern_string(catalog, identity->job);
	entry->variables = catalog_intern_string(catalog, identity->variables);
	entry->rank = identity->rank;
	entry->job_size = identity->job_size;
	if (target_kind(settings->target) != TARGET_NODE)
		describe_job(settings, identity);
}

static void add_process(const struct tracker_settings *settings, struct tracked_process *process)
{
	const struct process entry = { .host = settings->host,
				       .pid = process->pid,
				       .parent = process->parent,
				       .rank = NO_RANK,
				       .uid = NO_ID,
				       .start = recording_time(settings, process->started_at) };

	process->id = catalog_add_process(settings->catalog, &entry);
	locations_write_identity(settings, process);
}

void locations_write_thread(const struct tracker_settings *settings,
			    struct tracked_process *process, struct tracked_thread *thread,
			    uint64_t now)
{
	struct catalog *catalog = settings->catalog;

	if (process->id == NO_ID)
		add_process(settings, process);

	const struct thread entry = {
		.process = process->id,
		.tid = thread->tid,
		.name = catalog_intern_string(catalog, thread->name),
		.start = recording_time(settings, thread->started_at),
		.end = recording_time(settings, thread->ended_at ? thread->ended_at
								 : MAX(now, thread->started_at)),
	};
	struct process *owner = catalog_edit_process(catalog, process->id);

	owner->end = MAX(owner->end, entry.end);
	if (thread->id == NO_ID)
		thread->id = catalog_add_thread(catalog, &entry);
	else
		*catalog_edit_thread(catalog, thread->id) = entry;
}

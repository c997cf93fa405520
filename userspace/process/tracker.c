#include "userspace/process/tracker.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "userspace/capture/clock.h"
#include "userspace/process/locations.h"
#include "userspace/process/owner.h"
#include "userspace/process/prefetch.h"

/* A task's last samples follow its exit record, and sums are fetched up to a second later. */
#define LINGER_NS (3 * NS_PER_SECOND)

struct tracker {
	struct tracker_settings settings;
	GHashTable *processes; /* by pid */
	bool tracks_all;       /* any process may turn out to be a target */
	bool lists_all;	       /* tasks enter the catalog even if nothing is recorded of them */
	bool exits_were_lost;
	struct tracker_totals totals;
};

struct tracked_process *tracker_find(const struct tracker *tracker, pid_t pid)
{
	return g_hash_table_lookup(tracker->processes, GINT_TO_POINTER(pid));
}

static struct tracked_thread *find_thread(const struct tracked_process *process, pid_t tid)
{
	return g_hash_table_lookup(process->threads, GINT_TO_POINTER(tid));
}

static void free_process(const struct tracker *tracker, struct tracked_process *process)
{
	tracker->settings.retire(tracker->settings.context, process);
	address_space_deinit(&process->space);
	identity_unref(process->identity);
	g_clear_pointer(&process->view, file_view_unref);
	g_hash_table_unref(process->threads);
	g_free(process);
}

static struct tracked_thread *add_thread(struct tracker *tracker, struct tracked_process *process,
					 pid_t tid, const char *name, uint64_t time)
{
	struct tracked_thread *thread = g_new0(struct tracked_thread, 1);

	*thread = (struct tracked_thread){ .tid = tid, .id = NO_ID, .started_at = time };
	g_strlcpy(thread->name, name ? name : process->name, sizeof(thread->name));
	if (tid == process->pid)
		g_strlcpy(process->name, thread->name, sizeof(process->name));
	g_hash_table_insert(process->threads, GINT_TO_POINTER(tid), thread);
	process->live_threads++;
	process->ended_at = 0;
	if (tracker->lists_all)
		locations_write_thread(&tracker->settings, process, thread, time);
	return thread;
}

static void end_thread(const struct tracker *tracker, struct tracked_process *process,
		       struct tracked_thread *thread, uint64_t time)
{
	if (!thread || thread->ended_at)
		return;
	thread->ended_at = time;
	if (!--process->live_threads)
		process->ended_at = time;
	if (thread->id != NO_ID)
		locations_write_thread(&tracker->settings, process, thread, time);
}

static void end_threads(const struct tracker *tracker, struct tracked_process *process,
			pid_t survivor, uint64_t time)
{
	GHashTableIter threads;
	struct tracked_thread *thread;

	g_hash_table_iter_init(&threads, process->threads);
	while (g_hash_table_iter_next(&threads, NULL, (void **)&thread))
		if (thread->tid != survivor)
			end_thread(tracker, process, thread, time);
}

/* Its mappings are unknown, and it has no thread yet. */
static struct tracked_process *add_process(struct tracker *tracker, pid_t pid, uint64_t time)
{
	struct tracked_process *old = tracker_find(tracker, pid);
	struct tracked_process *process = g_new0(struct tracked_process, 1);

	if (old) {
		end_threads(tracker, old, 0, time - 1);
		free_process(tracker, old);
	}
	*process = (struct tracked_process){ .pid = pid,
					     .id = NO_ID,
					     .parent = NO_ID,
					     .started_at = time,
					     .threads = g_hash_table_new_full(NULL, NULL, NULL,
									      g_free),
					     .needs_scan = true,
					     .needs_identity = true };
	address_space_init(&process->space);
	g_hash_table_insert(tracker->processes, GINT_TO_POINTER(pid), process);
	return process;
}

/* Takes the reference over. */
static void set_identity(const struct tracker *tracker, struct tracked_process *process,
			 struct identity *identity)
{
	if (!identity)
		return;
	identity_unref(process->identity);
	process->identity = identity;
	process->needs_identity = false;
	if (process->id != NO_ID)
		locations_write_identity(&tracker->settings, process);
}

/* Takes the reference over. */
static void set_view(struct tracked_process *process, struct file_view *view)
{
	if (!view)
		return;
	g_clear_pointer(&process->view, file_view_unref);
	process->view = view;
}

struct scan {
	struct mapped_files *files;
	struct tracked_process *process;
	uint64_t time;
};

static void add_scanned_mapping(void *context, const struct mapping_info *info)
{
	const struct scan *scan = context;
	struct tracked_process *process = scan->process;
	struct mapped_file *file = info->inode ? mapped_files_open(scan->files, process->view,
								   process->pid, info, NULL)
					       : NULL;

	address_space_map(&process->space, info, file, scan->time);
	mapped_file_unref(file);
}

static void scan_process(struct tracker *tracker, struct tracked_process *process, uint64_t time)
{
	struct scan scan = { tracker->settings.files, process, time };
	g_autoptr(GArray) tids = procfs_threads(process->pid);

	process->needs_scan = false;
	process->scanned_at = record_clock();
	set_view(process, file_view_of(process->pid));
	if (process->needs_identity)
		set_identity(tracker, process, identity_read(process->pid));
	procfs_mappings(process->pid, add_scanned_mapping, &scan, NULL);
	for (guint i = 0; i < tids->len; i++) {
		const pid_t tid = g_array_index(tids, pid_t, i);

		if (!find_thread(process, tid)) {
			g_autofree char *name = procfs_thread_name(process->pid, tid);

			add_thread(tracker, process, tid, name, time);
		}
	}
}

void tracker_rescan(struct tracker *tracker, struct tracked_process *process, uint64_t time)
{
	if (!process->ended_at && time > process->scanned_at + NS_PER_SECOND)
		scan_process(tracker, process, time);
}

struct tracker *tracker_create(const struct tracker_settings *settings)
{
	struct tracker *tracker = g_new0(struct tracker, 1);
	const enum target_kind kind = target_kind(settings->target);
	g_autoptr(GArray) pids = target_processes(settings->target);

	tracker->settings = *settings;
	tracker->settings.cgroup_names = g_hash_table_new(NULL, NULL);
	tracker->processes = g_hash_table_new(NULL, NULL);
	tracker->lists_all = kind == TARGET_COMMAND || kind == TARGET_PROCESSES;
	tracker->tracks_all = !tracker->lists_all || settings->records_are_filtered;
	for (guint i = 0; i < pids->len; i++) {
		const pid_t pid = g_array_index(pids, pid_t, i);
		const struct tracked_process *parent = tracker_find(tracker, procfs_parent(pid));
		struct tracked_process *process = add_process(tracker, pid, settings->time_zero);

		process->parent = parent ? parent->id : NO_ID;
		process->held = kind == TARGET_COMMAND;
		if (!process->held)
			scan_process(tracker, process, settings->time_zero);
	}
	return tracker;
}

void tracker_destroy(struct tracker *tracker)
{
	if (!tracker)
		return;

	GHashTableIter processes;
	void *process;

	g_hash_table_iter_init(&processes, tracker->processes);
	while (g_hash_table_iter_next(&processes, NULL, &process))
		free_process(tracker, process);
	g_hash_table_unref(tracker->processes);
	g_hash_table_unref(tracker->settings.cgroup_names);
	g_free(tracker);
}

void tracker_set_time_zero(struct tracker *tracker, uint64_t time)
{
	tracker->settings.time_zero = time;
}

static void inherit(struct tracked_process *child, const struct tracked_process *parent)
{
	address_space_copy(&child->space, &parent->space);
	child->parent = parent->id;
	child->identity = parent->identity ? identity_ref(parent->identity) : NULL;
	child->view = parent->view ? file_view_ref(parent->view) : NULL;
	child->needs_scan = parent->needs_scan;
	child->needs_identity = parent->needs_identity;
}

static void apply_fork(struct tracker *tracker, const struct fork_record *record)
{
	const pid_t pid = (pid_t)record->header.pid, tid = (pid_t)record->header.tid;
	const uint64_t time = record->header.time;
	const struct tracked_process *parent = tracker_find(tracker, (pid_t)record->parent_pid);
	const struct tracked_thread *creator =
		parent ? find_thread(parent, (pid_t)record->parent_tid) : NULL;
	struct tracked_process *process = tracker_find(tracker, pid);

	if (pid == tid && !(process && process->scanned_at > time && !process->ended_at)) {
		if (!parent && !tracker->tracks_all) {
			/* The PID now belongs to an outsider. */
			if (process) {
				end_threads(tracker, process, 0, time - 1);
				g_hash_table_remove(tracker->processes, GINT_TO_POINTER(pid));
				free_process(tracker, process);
			}
			return;
		}
		process = add_process(tracker, pid, time);
		if (parent)
			inherit(process, parent);
	}

	const struct tracked_thread *known = process ? find_thread(process, tid) : NULL;

	if (process && (!known || known->ended_at))
		add_thread(tracker, process, tid, creator ? creator->name : NULL, time);
}

static void apply_exec(struct tracker *tracker, struct tracked_process *process,
		       const struct name_record *record)
{
	const uint64_t time = record->header.time;
	const struct tracked_thread *leader = find_thread(process, process->pid);

	if (process->held)
		process->started_at = time;
	/* Whichever thread called exec goes on under the process's id. */
	if (!leader || leader->ended_at)
		add_thread(tracker, process, process->pid, record->name, time);
	end_threads(tracker, process, process->pid, time);
	address_space_clear(&process->space, time);
	process->held = process->needs_scan = false;
	process->needs_identity = true;
	process->owner.is_known = false;
}

static void apply_name(struct tracker *tracker, const struct name_record *record)
{
	const pid_t pid = (pid_t)record->header.pid;
	struct tracked_process *process = tracker_find(tracker, pid);

	if (!process && record->exec && tracker->tracks_all)
		process = add_process(tracker, pid, record->header.time);
	if (!process)
		return;
	if (record->exec)
		apply_exec(tracker, process, record);

	struct tracked_thread *thread = find_thread(process, (pid_t)record->header.tid);

	if (!thread)
		return;
	memcpy(thread->name, record->name, sizeof(thread->name));
	if (thread->tid == pid)
		memcpy(process->name, record->name, sizeof(process->name));
	if (thread->id != NO_ID) {
		locations_write_thread(&tracker->settings, process, thread, record->header.time);
		locations_write_identity(&tracker->settings, process);
	}
}

static void apply_map(struct tracker *tracker, struct map_record *record)
{
	struct tracked_process *process = tracker_find(tracker, (pid_t)record->header.pid);

	if (process) {
		const struct mapping_info info = map_record_info(record);

		address_space_map(&process->space, &info, record->file, record->header.time);
		set_view(process, g_steal_pointer(&record->view));
		if (process->needs_identity)
			set_identity(tracker, process, g_steal_pointer(&record->identity));
	}
	map_record_release(record);
}

void tracker_distrust(struct tracker *tracker)
{
	GHashTableIter processes;
	struct tracked_process *process;

	tracker->exits_were_lost = true;
	g_hash_table_iter_init(&processes, tracker->processes);
	while (g_hash_table_iter_next(&processes, NULL, (void **)&process)) {
		process->needs_scan = !process->ended_at;
		process->held = false;
	}
}

void tracker_apply(struct tracker *tracker, struct record_header *record)
{
	struct tracked_process *process;

	switch (record->type) {
	case RECORD_FORK:
		apply_fork(tracker, (const struct fork_record *)record);
		break;
	case RECORD_EXIT:
		process = tracker_find(tracker, (pid_t)record->pid);
		if (process)
			end_thread(tracker, process, find_thread(process, (pid_t)record->tid),
				   record->time);
		break;
	case RECORD_NAME:
		apply_name(tracker, (const struct name_record *)record);
		break;
	case RECORD_MAP:
		apply_map(tracker, (struct map_record *)record);
		break;
	case RECORD_OWNER:
		process = tracker_find(tracker, (pid_t)record->pid);
		if (process)
			owner_apply(&tracker->settings, process,
				    (const struct owner_record *)record);
		break;
	case RECORD_LOST:
		tracker->totals.lost_records += ((const struct lost_record *)record)->count;
		tracker_distrust(tracker);
		break;
	default:
		break;
	}
}

struct tracked_process *tracker_process(struct tracker *tracker, pid_t pid, uint64_t time)
{
	struct tracked_process *process = tracker_find(tracker, pid);

	if (!process)
		process = add_process(tracker, pid, time);
	if (process->held)
		return NULL;
	if (process->needs_scan)
		scan_process(tracker, process, time);
	return process;
}

thread_id tracker_thread(struct tracker *tracker, struct tracked_process *process, pid_t tid,
			 uint64_t time)
{
	struct tracked_thread *thread = find_thread(process, tid);

	if (!thread) {
		g_autofree char *name = procfs_thread_name(process->pid, tid);

		thread = add_thread(tracker, process, tid, name, time);
		if (!name)
			end_thread(tracker, process, thread, time);
	}
	if (thread->id == NO_ID)
		locations_write_thread(&tracker->settings, process, thread, time);
	return thread->id;
}

static void tick_process(struct tracker *tracker, struct tracked_process *process, uint64_t now)
{
	GHashTableIter threads;
	struct tracked_thread *thread;

	if (tracker->exits_were_lost && kill(process->pid, 0) && errno == ESRCH)
		end_threads(tracker, process, 0, now);
	if (process->id != NO_ID && !process->ended_at) {
		tracker->totals.processes++;
		/* A static program maps nothing after its arguments are in place. */
		if (process->needs_identity && process->space.mappings->len)
			set_identity(tracker, process, identity_read(process->pid));
		owner_refresh(&tracker->settings, process, now);
	}
	g_hash_table_iter_init(&threads, process->threads);
	while (g_hash_table_iter_next(&threads, NULL, (void **)&thread)) {
		if (!thread->ended_at && thread->id != NO_ID) {
			tracker->totals.threads++;
			locations_write_thread(&tracker->settings, process, thread, now);
		} else if (thread->ended_at && thread->ended_at + LINGER_NS < now) {
			g_hash_table_iter_remove(&threads);
		}
	}
}

void tracker_tick(struct tracker *tracker, uint64_t now)
{
	GHashTableIter processes;
	struct tracked_process *process;

	tracker->totals.processes = tracker->totals.threads = 0;
	g_hash_table_iter_init(&processes, tracker->processes);
	while (g_hash_table_iter_next(&processes, NULL, (void **)&process)) {
		tick_process(tracker, process, now);
		if (process->ended_at && process->ended_at + LINGER_NS < now) {
			g_hash_table_iter_remove(&processes);
			free_process(tracker, process);
		}
	}
	tracker->exits_were_lost = false;
}

struct tracker_totals tracker_totals(const struct tracker *tracker)
{
	return tracker->totals;
}

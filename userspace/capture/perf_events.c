#include "userspace/capture/perf_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/fd.h"
#include "userspace/process/procfs.h"
#include "userspace/system.h"

static const struct perf_event *event_at(const struct perf_events *events, guint index)
{
	return &g_array_index(events->events, struct perf_event, index);
}

/* Sets errno on failure. */
static bool open_on_cpus(struct perf_events *events, const struct perf_event_attr *attr,
			 const GArray *cpus, pid_t pid, int subject, unsigned long flags)
{
	for (guint i = 0; i < cpus->len; i++) {
		struct perf_event event = { .cpu = g_array_index(cpus, int, i),
					    .pid = pid,
					    .tid = pid ? subject : 0 };

		event.fd = (int)syscall(SYS_perf_event_open, attr, subject, event.cpu, -1,
					flags | PERF_FLAG_FD_CLOEXEC);
		if (event.fd >= 0)
			g_array_append_val(events->events, event);
		else if (errno != ENODEV) /* the CPU has gone offline */
			return false;
	}
	return true;
}

static bool fail_on_process(pid_t pid, GError **error)
{
	if (errno == EACCES || errno == EPERM)
		return fail(error,
			    "process %d may not be profiled by this user: it is another's, or has "
			    "raised its rights; use --sudo",
			    pid);
	if (errno == EMFILE)
		return fail(error, "too few descriptors for an event on each thread and CPU: raise "
				   "`ulimit -Hn`, or use --sudo");
	return fail_errno(error, "cannot open a perf event on process %d", pid);
}

static bool open_on_tasks(struct perf_events *events, struct perf_event_attr *attr,
			  const GArray *cpus, const struct target *target, GError **error)
{
	g_autoptr(GArray) pids = target_processes(target);
	g_autoptr(GPtrArray) threads =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	attr->inherit = true;
	attr->enable_on_exec = events->on_exec = target_kind(target) == TARGET_COMMAND;
	events->on_tasks = true;
	/* All are listed first: a thread that inherits an event must not get a second one. */
	for (guint i = 0; i < pids->len; i++)
		g_ptr_array_add(threads, procfs_threads(g_array_index(pids, pid_t, i)));
	for (guint i = 0; i < pids->len; i++) {
		const GArray *tids = threads->pdata[i];

		for (guint j = 0; j < tids->len; j++)
			if (!open_on_cpus(events, attr, cpus, g_array_index(pids, pid_t, i),
					  g_array_index(tids, pid_t, j), 0) &&
			    errno != ESRCH)
				return fail_on_process(g_array_index(pids, pid_t, i), error);
	}
	return events->events->len ||
	       fail(error, "%s has no process to attach to", target_description(target));
}

static bool open_events(struct perf_events *events, struct perf_event_attr *attr,
			enum perf_reach reach, const struct target *target, GError **error)
{
	g_autoptr(GArray) cpus = system_online_cpus();

	if (reach == REACH_TASKS) {
		const int any = -1;

		g_array_append_val(g_array_set_size(cpus, 0), any);
		return open_on_tasks(events, attr, cpus, target, error);
	}
	if (reach == REACH_ALL_CPUS || target_kind(target) == TARGET_NODE) {
		if (open_on_cpus(events, attr, cpus, 0, -1, 0))
			return true;
		if (errno == EACCES || errno == EPERM)
			return fail(error, "recording the whole node needs root: use --sudo");
		return fail_errno(error, "cannot open a perf event on each CPU");
	}
	if (target_kind(target) == TARGET_CGROUP && !attr->inherit) {
		if (open_on_cpus(events, attr, cpus, 0, target_cgroup_fd(target),
				 PERF_FLAG_PID_CGROUP)) {
			events->cgroup_fd = target_cgroup_fd(target);
			return true;
		}
		if (events->events->len)
			return fail_errno(error, "cannot open a perf event on the cgroup");
	}
	return open_on_tasks(events, attr, cpus, target, error);
}

static struct perf_events *create(struct perf_event_attr attr)
{
	struct perf_events *events = g_new(struct perf_events, 1);

	attr.size = sizeof(attr);
	attr.sig_data = 0; /* it is perfk's own note, which kernels before 5.13 would refuse */
	attr.disabled = true;
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	*events = (struct perf_events){
		.events = g_array_new(false, false, sizeof(struct perf_event)),
		.attr = attr,
		.cgroup_fd = -1,
		.program_fd = -1,
	};
	return events;
}

struct perf_events *perf_events_open(const struct perf_event_attr *attr, enum perf_reach reach,
				     const struct target *target, GError **error)
{
	struct perf_events *events = create(*attr);

	if (open_events(events, &events->attr, reach, target, error))
		return events;
	perf_events_close(events);
	return NULL;
}

struct perf_events *perf_events_open_beside(const struct perf_event_attr *attr,
					    const struct perf_events *others, bool in_group,
					    GError **error)
{
	struct perf_events *events = create(*attr);

	events->attr.disabled = !in_group;
	events->on_tasks = true;
	for (guint i = 0; i < others->events->len; i++) {
		struct perf_event event = *event_at(others, i);

		event.fd = (int)syscall(SYS_perf_event_open, &events->attr, event.tid, event.cpu,
					in_group ? event.fd : -1, PERF_FLAG_FD_CLOEXEC);
		if (event.fd >= 0) {
			g_array_append_val(events->events, event);
		} else if (errno != ESRCH && errno != ENODEV) {
			fail_on_process(event.pid, error);
			perf_events_close(events);
			return NULL;
		}
	}
	return events;
}

void perf_events_close(struct perf_events *events)
{
	if (!events)
		return;
	perf_events_disable(events);
	for (guint i = 0; i < events->events->len; i++)
		close(event_at(events, i)->fd);
	if (events->roster)
		g_ptr_array_remove(events->roster, events);
	g_array_unref(events->events);
	g_free(events);
}

bool perf_events_attach_program(struct perf_events *events, int program_fd, GError **error)
{
	events->program_fd = program_fd;
	for (guint i = 0; i < events->events->len; i++)
		if (ioctl(event_at(events, i)->fd, PERF_EVENT_IOC_SET_BPF, program_fd))
			return fail_errno(error, "cannot attach a BPF program to a perf event");
	return true;
}

bool perf_events_enable(struct perf_events *events, GError **error)
{
	events->enabled = true;
	for (guint i = 0; i < events->events->len && !events->on_exec; i++)
		if (ioctl(event_at(events, i)->fd, PERF_EVENT_IOC_ENABLE, 0))
			return fail_errno(error, "cannot start a perf event");
	return true;
}

void perf_events_disable(struct perf_events *events)
{
	if (!events)
		return;
	events->enabled = false;
	for (guint i = 0; i < events->events->len; i++)
		ioctl(event_at(events, i)->fd, PERF_EVENT_IOC_DISABLE, 0);
}

static bool reopen(struct perf_events *events, int cpu, uint64_t incarnation)
{
	const unsigned long flags = events->cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP;
	AUTO_FD int fd = (int)syscall(SYS_perf_event_open, &events->attr, events->cgroup_fd, cpu,
				      -1, flags | PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 ||
	    (events->program_fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, events->program_fd)))
		return false;
	/* The earlier ones keep their counts. One may be alive, if it was opened a moment ago. */
	for (guint i = 0; i < events->events->len; i++)
		if (event_at(events, i)->cpu == cpu)
			ioctl(event_at(events, i)->fd, PERF_EVENT_IOC_DISABLE, 0);
	if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return false;

	const struct perf_event event = { g_steal_fd(&fd), cpu, .incarnation = incarnation };

	g_array_append_val(events->events, event);
	return true;
}

enum perf_cover perf_events_cover(struct perf_events *events, int cpu, uint64_t incarnation)
{
	for (guint i = 0; i < events->events->len; i++) {
		const struct perf_event *event = event_at(events, i);

		if (event->cpu < 0 ||
		    (event->cpu == cpu && (events->on_tasks || event->incarnation == incarnation)))
			return COVER_UNBROKEN;
	}
	/* Tasks that have inherited the others cannot be given one more. */
	if (events->on_tasks || !events->enabled || !reopen(events, cpu, incarnation))
		return COVER_MISSING;
	return COVER_REOPENED;
}

uint64_t perf_events_count(const struct perf_events *events)
{
	uint64_t sum = 0;

	for (guint i = 0; i < events->events->len; i++) {
		uint64_t count;

		if (read(event_at(events, i)->fd, &count, sizeof(count)) == sizeof(count))
			sum += count;
	}
	return sum;
}

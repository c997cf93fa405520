#include "userspace/capture/kernel.h"

#include <bpf/bpf.h>
#include <sys/stat.h>

#include "tasks.skel.h"
#include "userspace/capture/clock.h"

#define SHARED_PREFIX "pk_"
#define SETTINGS_MAP ".rodata.settings"
/* PROC_PID_INIT_INO in the kernel's sources. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU
#define MAX_LOG_TAIL 1500
#define MAX_SEED_ROUNDS 8

struct kernel {
	struct tasks_bpf *tasks;
	struct settings settings;
};

/* libbpf's warnings, kept for the message of a failure. */
static __thread GString *libbpf_log;

static int keep_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_WARN && libbpf_log)
		g_string_append_vprintf(libbpf_log, format, arguments);
	return 0;
}

static bool load(struct bpf_object_skeleton *skeleton, const struct settings *settings,
		 GError **error)
{
	g_autoptr(GString) log = g_string_new(NULL);
	struct bpf_map *map = bpf_object__find_map_by_name(*skeleton->obj, SETTINGS_MAP);

	libbpf_log = log;

	const bool loaded = !bpf_map__set_initial_value(map, settings, sizeof(*settings)) &&
			    !bpf_object__load_skeleton(skeleton);

	libbpf_log = NULL;
	if (loaded)
		return true;
	return fail(error, "the kernel refused perfk's BPF program %s: %s\n%s", skeleton->name,
		    g_strerror(errno),
		    g_strchomp(log->str + log->len - MIN(log->len, MAX_LOG_TAIL)));
}

static bool is_nested(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != INITIAL_PID_NAMESPACE;
}

static enum target_scope scope_of(const struct target *target)
{
	if (target_kind(target) == TARGET_CGROUP)
		return SCOPE_CGROUP;
	return target_kind(target) == TARGET_NODE ? SCOPE_NODE : SCOPE_TREE;
}

/* Lists again until nothing is new: a process may fork before it is entered. */
static bool seed_processes(struct kernel *kernel, const struct target *target, GError **error)
{
	const int map = bpf_map__fd(kernel->tasks->maps.pk_processes);
	bool grew = true;

	for (int round = 0; grew && round < MAX_SEED_ROUNDS; round++) {
		g_autoptr(GArray) pids = target_processes(target);
		const struct process_state state = {
			.seen_at = record_clock(), .held = target_kind(target) == TARGET_COMMAND
		};

		grew = false;
		for (guint i = 0; i < pids->len; i++) {
			if (!bpf_map_update_elem(map, &g_array_index(pids, pid_t, i), &state,
						 BPF_NOEXIST))
				grew = true;
			else if (errno != EEXIST)
				return fail_errno(error, "cannot follow %u processes", pids->len);
		}
	}
	return true;
}

static bool attach(struct kernel *kernel, const struct target *target, GError **error)
{
	struct tasks_bpf *tasks = kernel->tasks;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (kernel->settings.nested &&
	    bpf_prog_test_run_opts(bpf_program__fd(tasks->progs.find_namespace), &run))
		return fail_errno(error, "cannot find perfk's PID namespace");
	if (kernel->settings.scope == SCOPE_CGROUP) {
		const int zero = 0, cgroup = target_cgroup_fd(target);

		if (bpf_map_update_elem(bpf_map__fd(tasks->maps.pk_cgroup), &zero, &cgroup,
					BPF_ANY))
			return fail_errno(error, "cannot follow %s", target_description(target));
	}
	if (!(tasks->links.follow_fork = bpf_program__attach(tasks->progs.follow_fork)) ||
	    !(tasks->links.follow_exec = bpf_program__attach(tasks->progs.follow_exec)))
		return fail_errno(error, "cannot attach to the scheduler's tracepoints");
	/* Optional: the agent also checks each stack against the mappings of its time. */
	tasks->links.follow_mmap = bpf_program__attach(tasks->progs.follow_mmap);
	return kernel->settings.scope == SCOPE_NODE || seed_processes(kernel, target, error);
}

struct kernel *kernel_create(const struct target *target, uint32_t ring_size,
			     uint32_t max_processes, bool no_stacks, GError **error)
{
	struct kernel *kernel = g_new0(struct kernel, 1);

	libbpf_set_print(keep_warning);
	kernel->settings = (struct settings){
		.agent_pid = getpid(),
		.ring_size = ring_size,
		.scope = scope_of(target),
		.nested = is_nested(),
		.no_stacks = no_stacks,
		.experiment = CORE_EXPERIMENT,
	};
	kernel->tasks = tasks_bpf__open();
	if (!kernel->tasks) {
		fail_errno(error, "cannot open perfk's BPF programs");
	} else {
		bpf_map__set_max_entries(kernel->tasks->maps.pk_ring, ring_size);
		if (max_processes)
			bpf_map__set_max_entries(kernel->tasks->maps.pk_processes, max_processes);
		bpf_program__set_autoload(kernel->tasks->progs.find_namespace,
					  kernel->settings.nested);
		if (load(kernel->tasks->skeleton, &kernel->settings, error) &&
		    attach(kernel, target, error))
			return kernel;
	}
	kernel_destroy(kernel);
	return NULL;
}

void kernel_destroy(struct kernel *kernel)
{
	if (!kernel)
		return;
	tasks_bpf__destroy(kernel->tasks);
	g_free(kernel);
}

int kernel_map_fd(const struct kernel *kernel, const char *name)
{
	return bpf_object__find_map_fd_by_name(kernel->tasks->obj, name);
}

bool kernel_load(struct kernel *kernel, struct bpf_object_skeleton *skeleton, uint8_t experiment,
		 GError **error)
{
	struct settings settings = kernel->settings;

	for (struct bpf_map *map = NULL; (map = bpf_object__next_map(*skeleton->obj, map));) {
		const char *name = bpf_map__name(map);

		if (g_str_has_prefix(name, SHARED_PREFIX) &&
		    bpf_map__reuse_fd(map, kernel_map_fd(kernel, name)))
			return fail_errno(error, "cannot share the BPF map %s", name);
	}
	settings.experiment = experiment;
	return load(skeleton, &settings, error);
}

uint64_t kernel_counter(const struct kernel *kernel, uint8_t experiment, uint32_t counter)
{
	const int cpus = libbpf_num_possible_cpus();
	const uint32_t row = experiment;
	g_autofree struct counters *rows = g_new0(struct counters, MAX(cpus, 1));
	uint64_t sum = 0;

	if (!bpf_map_lookup_elem(bpf_map__fd(kernel->tasks->maps.pk_counters), &row, rows))
		for (int cpu = 0; cpu < cpus; cpu++)
			sum += rows[cpu].count[counter];
	return sum;
}

bool kernel_follows(const struct kernel *kernel, pid_t pid)
{
	struct process_state state;

	return !bpf_map_lookup_elem(bpf_map__fd(kernel->tasks->maps.pk_processes), &pid, &state);
}

void kernel_forget(struct kernel *kernel, pid_t pid, uint64_t time)
{
	const int processes = bpf_map__fd(kernel->tasks->maps.pk_processes);
	struct process_state state;

	if (!bpf_map_lookup_elem(processes, &pid, &state) && state.seen_at > time)
		return;
	bpf_map_delete_elem(processes, &pid);
	bpf_map_delete_elem(bpf_map__fd(kernel->tasks->maps.pk_code_maps), &pid);
}

uint64_t skipped_runs_of_all(const struct bpf_object *object)
{
	uint64_t skipped = 0;
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
	{
		skipped += skipped_runs(program);
	}
	return skipped;
}

uint64_t skipped_runs(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info.recursion_misses;
}

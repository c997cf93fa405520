#include "userspace/probes/gates.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "bpf/gates.h"
#include "userspace/probes/library_search.h"
#include "userspace/probes/probes.h"

#include "gates.skel.h"

/* The first comes before the libraries' constructors, where glibc has it. */
#define EARLY_START "__libc_early_init"
#define START "__libc_start_main"

/* The first that the kernel accepts is used. */
enum hook {
	HOOK_TASK_WORK,
	HOOK_LSM,   /* none of its hooks runs in the child of a fork */
	HOOK_START, /* a probe in the C library of the launched process alone */
	HOOK_NONE,
};

struct gates {
	struct recorder *recorder;
	enum gate_files files;
	enum hook hook;
	struct gates_bpf *bpf; /* NULL with HOOK_NONE */
	int file_map;
	struct probes *start_probes;
	pid_t launched;		     /* 0 unless it has those probes */
	bool launched_has_started;   /* its present program is past them */
	GHashTable *unheld_children; /* the PIDs of those that have neither waited nor run exec */
	uint64_t missed;
	bool stopped;
};

static bool sees_mappings(const struct gates_bpf *bpf)
{
	munmap(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	return bpf->bss->saw_mapping;
}

static bool load(struct gates *gates, enum hook hook)
{
	struct gates_bpf *bpf = gates_bpf__open();

	if (!bpf)
		return false;
	bpf_program__set_flags(bpf->progs.wait_after_call, BPF_F_SLEEPABLE);
	bpf_program__set_autoload(bpf->progs.wait_after_call, hook == HOOK_TASK_WORK);
	bpf_program__set_autoload(bpf->progs.wait_at_file, hook == HOOK_LSM);
	bpf_program__set_autoload(bpf->progs.wait_at_start, hook == HOOK_START);
	links_prepare_program(bpf->progs.wait_at_start);
	bpf->rodata->waits_at_new_files = gates->files == GATES_AT_NEW_FILES_TOO;
	if (bpf_map__reuse_fd(bpf->maps.gate_files, gates->file_map) ||
	    !recorder_load(gates->recorder, bpf->skeleton, NULL) || gates_bpf__attach(bpf) ||
	    (hook == HOOK_LSM && !sees_mappings(bpf))) {
		gates_bpf__destroy(bpf);
		return false;
	}
	gates->bpf = bpf;
	gates->hook = hook;
	return true;
}

struct gates *gates_create(struct recorder *recorder, enum gate_files files, GError **error)
{
	const int map = bpf_map_create(BPF_MAP_TYPE_HASH, "gate_files", sizeof(struct gate_file),
				       sizeof(bool), MAX_GATE_FILES, NULL);

	if (map < 0) {
		fail_errno(error, "cannot create a BPF map");
		return NULL;
	}

	const struct gates gates = { recorder, files, HOOK_NONE, .file_map = map,
				     .unheld_children = g_hash_table_new(NULL, NULL) };

	return g_memdup2(&gates, sizeof(gates));
}

void gates_destroy(struct gates *gates)
{
	if (!gates)
		return;
	gates_stop(gates);
	probes_destroy(gates->start_probes);
	gates_bpf__destroy(gates->bpf);
	close(gates->file_map);
	g_hash_table_unref(gates->unheld_children);
	g_free(gates);
}

static bool is_start(const char *name)
{
	return g_str_equal(name, EARLY_START) || g_str_equal(name, START);
}

static bool probe_start(void *context, int fd, const char *path)
{
	struct gates *gates = context;
	struct probe probe = { probes_file(gates->start_probes, fd, path),
			       .part = PROBE_INSTRUCTION, .pid = gates->launched };

	if (probe.file)
		probe.address = linkage_function(probe.file->linkage, EARLY_START);
	if (probe.file && !probe.address)
		probe.address = linkage_function(probe.file->linkage, START);
	return probe.address && probes_attach(gates->start_probes, &probe, NULL);
}

/* A filter by PID follows exec. */
static void hold_launched_at_start(struct gates *gates)
{
	static const char *const libraries[] = { "libc.so.6", NULL };
	const struct target *target = recorder_target(gates->recorder);
	g_autoptr(GArray) pids = target_processes(target);

	if (target_kind(target) != TARGET_COMMAND || !pids->len || !load(gates, HOOK_START))
		return;
	gates->launched = g_array_index(pids, pid_t, 0);
	gates->start_probes = probes_create(gates->bpf->progs.wait_at_start, is_start);
	library_search_run(&(struct library_search){ libraries, probe_start, gates }, target);
}

void gates_start(struct gates *gates)
{
	static const char *const descriptions[] = {
		[HOOK_TASK_WORK] = "at fork and when code is mapped",
		[HOOK_LSM] = "when code is mapped",
		[HOOK_START] = "only the launched process, at its start",
		[HOOK_NONE] = "never",
	};

	if (!load(gates, HOOK_TASK_WORK) && !load(gates, HOOK_LSM))
		hold_launched_at_start(gates);
	recorder_set_fact(gates->recorder, "waiting_for_probes", "%s", descriptions[gates->hook]);
}

static void open_until(struct gates *gates, uint64_t time)
{
	if (gates->bpf && gates->bpf->bss->handled_until < time)
		gates->bpf->bss->handled_until = time;
}

void gates_stop(struct gates *gates)
{
	gates->stopped = true;
	open_until(gates, UINT64_MAX);
	if (gates->bpf)
		gates_bpf__detach(gates->bpf);
	if (gates->start_probes)
		probes_close(gates->start_probes);
}

static struct gate_file key_of(int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	return (struct gate_file){ status.st_ino, status.st_size };
}

static bool is_watched(const struct gates *gates, int fd)
{
	const struct gate_file key = key_of(fd);
	bool waits;

	return !bpf_map_lookup_elem(gates->file_map, &key, &waits) && waits;
}

bool gates_watch(struct gates *gates, int fd)
{
	const struct gate_file key = key_of(fd);

	if (is_watched(gates, fd))
		return false;
	bpf_map_update_elem(gates->file_map, &key, &(bool){ true }, BPF_ANY);
	return true;
}

bool gates_hold_mappings(const struct gates *gates)
{
	return gates->hook <= HOOK_LSM;
}

bool gates_hold_children(const struct gates *gates)
{
	return gates->hook == HOOK_TASK_WORK;
}

static bool runs_watched_file(const struct gates *gates, const struct tracked_process *process)
{
	for (guint i = 0; i < process->space.mappings->len; i++) {
		const struct mapped_file *file = address_space_at(&process->space, i)->file;

		if (file && is_watched(gates, file->fd))
			return true;
	}
	return false;
}

static void notice_file(struct gates *gates, pid_t pid, int fd)
{
	const struct gate_file key = key_of(fd);

	if (is_watched(gates, fd))
		gates->missed += !gates_hold_mappings(gates) &&
				 (pid != gates->launched || gates->launched_has_started);
	else if (gates->files == GATES_AT_NEW_FILES_TOO)
		bpf_map_update_elem(gates->file_map, &key, &(bool){ false }, BPF_NOEXIST);
}

void gates_notice_task(struct gates *gates, const struct record_header *record)
{
	const pid_t pid = (pid_t)record->pid;
	const struct tracked_process *process = recorder_process(gates->recorder, pid);

	if (record->type == RECORD_MAP && process) {
		const struct mapping *mapping = address_space_find(
			&process->space, ((const struct map_record *)record)->start);

		if (mapping && mapping->file)
			notice_file(gates, pid, mapping->file->fd);
	} else if (record->type == RECORD_FORK && record->pid == record->tid) {
		if (process && !gates->stopped && runs_watched_file(gates, process))
			g_hash_table_add(gates->unheld_children, GINT_TO_POINTER(pid));
	} else if (record->type == RECORD_NAME && ((const struct name_record *)record)->exec) {
		g_hash_table_remove(gates->unheld_children, GINT_TO_POINTER(pid));
		gates->launched_has_started &= pid != gates->launched;
	} else if (record->type == RECORD_EXIT && (!process || process->ended_at)) {
		gates->missed += g_hash_table_remove(gates->unheld_children, GINT_TO_POINTER(pid));
	}
}

bool gates_is_request(const struct record_header *record)
{
	return record->type == RECORD_GATE || record->type == RECORD_GATE_IN_CHILD;
}

bool gates_answer(struct gates *gates, const struct record_header *request)
{
	if (request->type == RECORD_GATE_IN_CHILD)
		g_hash_table_remove(gates->unheld_children, GINT_TO_POINTER(request->pid));
	else if ((pid_t)request->pid == gates->launched)
		gates->launched_has_started = true;
	open_until(gates, request->time);
	return !gates->bpf->bss->timeouts;
}

uint64_t gates_missed(const struct gates *gates)
{
	return gates->missed + (gates->bpf ? gates->bpf->bss->timeouts : 0) +
	       (gates->stopped ? g_hash_table_size(gates->unheld_children) : 0);
}

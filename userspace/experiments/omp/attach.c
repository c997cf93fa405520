#include "userspace/experiments/omp/attach.h"

#include <bpf/bpf.h>
#include <signal.h>

#include "base/text.h"
#include "omp.skel.h"
#include "userspace/experiments/omp/paths.h"
#include "userspace/probes/library_search.h"

/* The first pattern that matches counts. */
static const struct runtime_function {
	const char *pattern;
	enum omp_group group;
	enum omp_role role;
	enum probe_part part;
} functions[] = {
	{ "GOMP_parallel_*start", .role = OMP_ROLES }, /* of gcc before 4.9 */
	{ "GOMP_parallel_end", .role = OMP_ROLES },
	{ "GOMP_parallel*", GROUP_REGIONS, ROLE_GOMP_FORK, PROBE_EXITS },
	{ "__kmpc_fork_call", GROUP_REGIONS, ROLE_KMP_FORK, PROBE_EXITS },
	{ "GOMP_task", GROUP_TASKS, ROLE_GOMP_NEW_TASK, PROBE_ENTRY },
	{ "GOMP_taskloop*", GROUP_TASKS, ROLE_GOMP_NEW_TASK, PROBE_ENTRY },
	{ "__kmpc_omp_task_alloc", GROUP_TASKS, ROLE_KMP_NEW_TASK, PROBE_ENTRY },
	{ "GOMP_barrier*", GROUP_BARRIERS, ROLE_BARRIER },
	{ "GOMP_loop_end", GROUP_BARRIERS, ROLE_IMPLICIT_BARRIER },
	{ "GOMP_sections_end", GROUP_BARRIERS, ROLE_IMPLICIT_BARRIER },
	{ "GOMP_*_end_cancel", GROUP_BARRIERS, ROLE_IMPLICIT_BARRIER },
	{ "GOMP_single_copy_*", GROUP_BARRIERS, ROLE_REDUCTION },
	{ "__kmpc_barrier", GROUP_BARRIERS, ROLE_KMP_BARRIER },
	{ "__kmpc_cancel_barrier", GROUP_BARRIERS, ROLE_KMP_BARRIER },
	{ "__kmpc_copyprivate", GROUP_BARRIERS, ROLE_REDUCTION },
	{ "__kmpc_reduce*", GROUP_BARRIERS, ROLE_REDUCTION },
	{ "__kmpc_end_reduce", GROUP_BARRIERS, ROLE_REDUCTION },
	{ "GOMP_critical_start", GROUP_CRITICAL, ROLE_CRITICAL },
	{ "GOMP_critical_end", GROUP_CRITICAL, ROLE_END_CRITICAL, PROBE_ENTRY },
	{ "GOMP_critical_name_start", GROUP_CRITICAL, ROLE_NAMED_CRITICAL },
	{ "GOMP_critical_name_end", GROUP_CRITICAL, ROLE_END_NAMED_CRITICAL, PROBE_ENTRY },
	{ "__kmpc_critical*", GROUP_CRITICAL, ROLE_KMP_CRITICAL },
	{ "__kmpc_end_critical", GROUP_CRITICAL, ROLE_KMP_END_CRITICAL, PROBE_ENTRY },
	{ "omp_set_*lock*", GROUP_LOCKS, ROLE_LOCK },
	{ "omp_test_*lock*", GROUP_LOCKS, ROLE_TRY_LOCK },
	{ "omp_unset_*lock*", GROUP_LOCKS, ROLE_UNLOCK, PROBE_ENTRY },
};

static const struct runtime_function *find_function(const char *name)
{
	if (!g_str_has_prefix(name, "GOMP_") && !g_str_has_prefix(name, "__kmpc_") &&
	    !g_str_has_prefix(name, "omp_"))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
		if (text_matches(functions[i].pattern, name))
			return functions[i].role == OMP_ROLES ? NULL : &functions[i];
	return NULL;
}

static bool is_wanted(const char *name)
{
	return find_function(name);
}

static void note_refusal(struct omp *omp, pid_t pid, const char *why)
{
	if (kill(pid, 0))
		return;
	omp->gaps[OMP_GAP_UNPROBED]++;
	if (!omp->first_refusal)
		omp->first_refusal = g_strdup(why);
}

static void attach(struct omp *omp, struct probe probe)
{
	g_autoptr(GError) error = NULL;

	if (probes_attach(omp->probes, &probe, &error))
		return;
	/* A function that is one jump has no exit apart from its entry. */
	if (probe.part == PROBE_ENTRY || probe.flavor == ROLE_GOMP_BODY ||
	    probe.flavor == ROLE_KMP_BODY || probe.flavor == ROLE_TASK) {
		probe.part = PROBE_INSTRUCTION;
		if (probes_attach(omp->probes, &probe, NULL))
			return;
	}
	note_refusal(omp, probe.pid, error->message);
}

static struct probe probe_of(struct probe_file *file, const char *name, pid_t pid)
{
	const struct runtime_function *function = find_function(name);

	return (struct probe){ .file = file,
			       .address = linkage_function(file->linkage, name),
			       .function = function->group,
			       .flavor = function->role,
			       .part = function->part,
			       .pid = pid };
}

static bool is_runtime(const struct probe_file *file)
{
	return file && (linkage_function(file->linkage, "GOMP_parallel") ||
			linkage_function(file->linkage, "__kmpc_fork_call"));
}

/* All of them, since a library that comes later is not waited for. */
static void attach_region_entries(struct omp *omp, struct probe_file *runtime, pid_t pid)
{
	GHashTableIter names;
	const char *name;

	g_hash_table_iter_init(&names, runtime->linkage->functions);
	while (g_hash_table_iter_next(&names, (void **)&name, NULL)) {
		struct probe probe = probe_of(runtime, name, pid);

		probe.part = PROBE_ENTRY;
		if (probe.function == GROUP_REGIONS)
			attach(omp, probe);
	}
}

static bool take_library(void *context, int fd, const char *path)
{
	struct omp *omp = context;
	struct probe_file *file = probes_file(omp->probes, fd, path);

	return is_runtime(file) && gates_watch(omp->gates, fd);
}

bool omp_attach_init(struct omp *omp, GError **error)
{
	static const char *const libraries[] = { "libgomp*.so*", "libomp.so*", "libiomp5.so",
						 NULL };
	const struct library_search search = { libraries, take_library, omp };

	omp->probes = probes_create(omp->bpf->progs.probe_omp, is_wanted);
	probes_keep_to_returns(omp->probes);
	omp->attached = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	omp->gates = gates_create(omp->recorder, GATES_AT_WATCHED_FILES, error);
	if (omp->gates)
		library_search_run(&search, recorder_target(omp->recorder));
	return omp->gates;
}

void omp_attach_deinit(struct omp *omp)
{
	gates_destroy(omp->gates);
	probes_destroy(omp->probes);
	g_clear_pointer(&omp->attached, g_hash_table_unref);
}

static struct probe_file *file_of(struct omp *omp, const struct mapping *mapping)
{
	return mapping && mapping->file
		       ? probes_file(omp->probes, mapping->file->fd, mapping->file->path)
		       : NULL;
}

/* The set of the process's addresses that have been seen to. */
static GHashTable *probed_code_of(struct omp *omp, pid_t pid)
{
	GHashTable *code = g_hash_table_lookup(omp->attached, GINT_TO_POINTER(pid));

	if (!code) {
		code = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(omp->attached, GINT_TO_POINTER(pid), code);
	}
	return code;
}

/* A program with a runtime linked in imports nothing, and holds what it uses. */
static void attach_used(struct omp *omp, pid_t pid, struct probe_file *runtime,
			const struct probe_file *user)
{
	GHashTableIter names;
	const char *name;

	if (is_runtime_path(binary_path(user->binary)))
		return;
	g_hash_table_iter_init(&names,
			       user == runtime ? user->linkage->functions : user->linkage->imports);
	while (g_hash_table_iter_next(&names, (void **)&name, NULL))
		if (linkage_function(runtime->linkage, name))
			attach(omp, probe_of(runtime, name, pid));
}

void omp_attach_process(struct omp *omp, pid_t pid, bool is_new)
{
	const struct tracked_process *tracked = recorder_process(omp->recorder, pid);
	g_autoptr(GPtrArray) files = g_ptr_array_new();

	for (guint i = 0; tracked && !tracked->ended_at && i < tracked->space.mappings->len; i++) {
		struct probe_file *file = file_of(omp, address_space_at(&tracked->space, i));

		if (file)
			g_ptr_array_add(files, file);
	}
	for (guint i = 0; i < files->len; i++) {
		struct probe_file *runtime = files->pdata[i];

		if (!is_runtime(runtime))
			continue;
		omp->found_runtime = true;
		probed_code_of(omp, pid);
		for (guint k = 0; k < files->len; k++)
			attach_used(omp, pid, runtime, files->pdata[k]);
		attach_region_entries(omp, runtime, pid);
		omp->gaps[OMP_GAP_LATE_PROCESS] += gates_watch(omp->gates, runtime->fd) && is_new;
	}
}

void omp_attach_mapping(struct omp *omp, const struct map_record *record)
{
	const pid_t pid = (pid_t)record->header.pid;
	const struct tracked_process *tracked = recorder_process(omp->recorder, pid);

	if (tracked && file_of(omp, address_space_find(&tracked->space, record->start)))
		omp_attach_process(omp, pid, true);
}

static void attach_address(struct omp *omp, const struct omp_record *record, enum omp_role role)
{
	const pid_t pid = (pid_t)record->header.pid;
	const struct tracked_process *tracked = recorder_process(omp->recorder, pid);
	const struct mapping *mapping =
		tracked ? address_space_find(&tracked->space, record->code) : NULL;
	struct probe probe = { .file = file_of(omp, mapping),
			       .function = record->group,
			       .flavor = role,
			       .part = role == ROLE_RETURN ? PROBE_INSTRUCTION : PROBE_WHOLE,
			       .pid = pid };

	if (!mapping || !probe.file ||
	    !binary_address_at(probe.file->binary, mapping->info.offset,
			       mapping->info.end - mapping->info.start, &probe.address)) {
		note_refusal(omp, pid, "an outlined function lies in no file that uses OpenMP");
		return;
	}
	probe.address += record->code - mapping->info.start;
	attach(omp, probe);
}

void omp_attach_code(struct omp *omp, const struct omp_record *record, enum omp_role role)
{
	const struct probed_code key = { record->header.pid, record->code };
	const uint8_t done = true;

	if (!g_hash_table_add(probed_code_of(omp, (pid_t)key.pid), GSIZE_TO_POINTER(key.address)))
		return;
	omp_attach_process(omp, (pid_t)key.pid, true);
	if (role != OMP_ROLES)
		attach_address(omp, record, role);
	bpf_map_update_elem(bpf_map__fd(omp->bpf->maps.omp_probed), &key, &done, BPF_ANY);
}

void omp_detach_process(struct omp *omp, pid_t pid)
{
	GHashTable *code = g_hash_table_lookup(omp->attached, GINT_TO_POINTER(pid));
	GHashTableIter addresses;
	void *address;

	if (!code)
		return;
	probes_detach_process(omp->probes, pid);
	g_hash_table_iter_init(&addresses, code);
	while (g_hash_table_iter_next(&addresses, &address, NULL))
		bpf_map_delete_elem(bpf_map__fd(omp->bpf->maps.omp_probed),
				    &(struct probed_code){ pid, GPOINTER_TO_SIZE(address) });
	g_hash_table_remove(omp->attached, GINT_TO_POINTER(pid));
}

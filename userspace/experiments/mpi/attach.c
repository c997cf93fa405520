#include "userspace/experiments/mpi/attach.h"

#include <bpf/bpf.h>
#include <signal.h>

#include "base/mpi_names.h"
#include "mpi.skel.h"

/* A trap visits the probes of all processes, so past this many, one set serves the rest. */
#define MAX_PROCESSES_WITH_LINKS 16
/* A small job's grid can have more dimensions and neighbours than ranks. */
#define SHORTEST_RANK_ARRAY 16

static void attach_function(struct mpi *mpi, struct probe_file *library, const struct mpi_abi *abi,
			    const struct mpi_function *function, pid_t pid)
{
	const struct probe probe = {
		.file = library,
		.address = mpi_function_address(library->linkage, function->name),
		.function = function->number,
		.flavor = abi->flavor | (pid == EVERY_PROCESS ? FLAVOR_SHARED : 0),
		.pid = pid,
	};
	struct call_description *known = &mpi->descriptions[abi->flavor][function->number];
	const struct call_description description = mpi_function_describe(function, abi);
	const uint32_t index = abi->flavor * MAX_PROBED_FUNCTIONS + function->number;
	g_autoptr(GError) error = NULL;

	if (!probe.address)
		return;
	if (memcmp(known, &description, sizeof(description)) != 0) {
		*known = description;
		bpf_map_update_elem(bpf_map__fd(mpi->bpf->maps.descriptions), &index, known,
				    BPF_ANY);
	}
	if (probes_attach(mpi->probes, &probe, &error) || (pid != EVERY_PROCESS && kill(pid, 0)))
		return;
	mpi->gaps[GAP_UNPROBED_FUNCTION]++;
	if (!mpi->first_refusal)
		mpi->first_refusal = g_strdup_printf("%s: %s", function->name, error->message);
}

static void attach_starts(struct mpi *mpi, struct probe_file *library, pid_t pid)
{
	const struct mpi_abi *abi = mpi_abi_of(library->linkage);

	mpi->found_library = true;
	for (uint32_t i = 0; i < mpi->functions.defined_count; i++) {
		const struct mpi_function *function = mpi->functions.by_number->pdata[i];

		if (function->is_gate)
			attach_function(mpi, library, abi, function, pid);
	}
}

/* So that a process's probes are on before it comes to the end of MPI_Init. */
static void prepare_functions(struct mpi *mpi, struct probe_file *library)
{
	for (uint32_t i = 0; i < mpi->functions.defined_count; i++) {
		const struct mpi_function *function = mpi->functions.by_number->pdata[i];
		const uint64_t address = mpi_function_address(library->linkage, function->name);

		if (address)
			probes_prepare(mpi->probes, library, address);
	}
}

bool attach_gate(struct mpi *mpi, int fd, const char *path)
{
	struct probe_file *file = probes_file(mpi->probes, fd, path);

	if (!file || !mpi_abi_of(file->linkage))
		return false;
	gates_watch(mpi->gates, fd);
	if (target_kind(recorder_target(mpi->recorder)) != TARGET_PROCESSES)
		prepare_functions(mpi, file);
	return true;
}

static void attach_to(struct mpi *mpi, const struct mpi_process *process,
		      const struct mpi_function *function)
{
	if (function && !function->is_gate)
		attach_function(mpi, process->library, process->abi, function,
				process->own_links ? process->pid : EVERY_PROCESS);
}

static void attach_imports(struct mpi *mpi, const struct mpi_process *process,
			   const struct probe_file *file)
{
	GHashTableIter imports;
	const char *symbol;

	if (!file || is_part_of_mpi(binary_path(file->binary)))
		return;
	g_hash_table_iter_init(&imports, file->linkage->imports);
	while (g_hash_table_iter_next(&imports, (void **)&symbol, NULL)) {
		g_autofree char *name = mpi_name_of_binding(symbol);

		if (name && mpi_function_address(process->library->linkage, name))
			attach_to(mpi, process, mpi_functions_get(&mpi->functions, name));
	}
}

static struct probe_file *file_of(struct mpi *mpi, const struct mapping *mapping)
{
	return mapping && mapping->file
		       ? probes_file(mpi->probes, mapping->file->fd, mapping->file->path)
		       : NULL;
}

/* A program that uses such a variable has the copy that counts. */
uint64_t variable_address(struct mpi *mpi, const struct tracked_process *tracked,
			  const struct probe_file *library, const char *name)
{
	uint64_t found = 0;

	for (guint i = 0; i < tracked->space.mappings->len; i++) {
		const struct mapping *mapping = address_space_at(&tracked->space, i);
		const struct mapping_info *info = &mapping->info;
		const struct probe_file *file = file_of(mpi, mapping);
		const uint64_t variable = file ? linkage_variable(file->linkage, name) : 0;
		uint64_t start;

		if (variable && (!found || file != library) &&
		    binary_address_at(file->binary, info->offset, info->end - info->start, &start))
			found = variable + info->start - start;
	}
	return found;
}

static struct probe_file *library_of(struct mpi *mpi, const struct tracked_process *tracked)
{
	struct probe_file *library = NULL;

	for (guint i = 0; i < tracked->space.mappings->len; i++) {
		struct probe_file *file = file_of(mpi, address_space_at(&tracked->space, i));
		const struct mpi_abi *abi = file ? mpi_abi_of(file->linkage) : NULL;

		/* An unknown one beside a known one is a layer on top of it. */
		if (abi && (!library || abi->flavor != FLAVOR_UNKNOWN))
			library = file;
	}
	return library;
}

static struct mpi_process *add_process(struct mpi *mpi, const struct tracked_process *tracked,
				       struct probe_file *library, bool is_new)
{
	struct mpi_process *process = g_new0(struct mpi_process, 1);
	const struct mpi_abi *abi = mpi_abi_of(library->linkage);

	process->pid = tracked->pid;
	process->library = library;
	process->abi = abi;
	process->expects_init = is_new;
	process->own_links = mpi->processes_with_links < MAX_PROCESSES_WITH_LINKS &&
			     target_kind(recorder_target(mpi->recorder)) != TARGET_NODE;
	mpi->processes_with_links += process->own_links;
	for (int i = 0; i < PREDEFINED_HANDLES; i++)
		process->handles[i] =
			abi->handles[i].symbol
				? variable_address(mpi, tracked, library, abi->handles[i].symbol)
				: abi->handles[i].value;
	mpi->gaps[GAP_UNKNOWN_LIBRARY] += abi->flavor == FLAVOR_UNKNOWN;
	recorder_set_fact(mpi->recorder, "mpi_library", "%s (%s)", binary_path(library->binary),
			  abi->name);
	g_hash_table_insert(mpi->processes, GINT_TO_POINTER(tracked->pid), process);
	gates_watch(mpi->gates, library->fd);
	attach_starts(mpi, library, tracked->pid);
	return process;
}

/*
 * Probes what the program imports. Where probes are quick to remove, it also probes every function
 * that perfk understands, since a program may look them up while it runs.
 */
static void attach_functions(struct mpi *mpi, const struct mpi_process *process,
			     const struct tracked_process *tracked)
{
	const bool imports_nothing = !is_part_of_mpi(binary_path(process->library->binary)) &&
				     process->abi->flavor != FLAVOR_UNKNOWN;

	for (guint i = 0; i < tracked->space.mappings->len; i++)
		attach_imports(mpi, process, file_of(mpi, address_space_at(&tracked->space, i)));
	for (uint32_t i = 0;
	     (links_are_quick() || imports_nothing) && i < mpi->functions.defined_count; i++)
		attach_to(mpi, process, mpi->functions.by_number->pdata[i]);
}

void publish_process(struct mpi *mpi, const struct mpi_process *process)
{
	const struct mpi_process_state state = {
		process->world_size ? MAX(process->world_size, SHORTEST_RANK_ARRAY) : 0,
		process->own_links
	};

	bpf_map_update_elem(bpf_map__fd(mpi->bpf->maps.mpi_processes), &process->pid, &state,
			    BPF_ANY);
}

void attach_process(struct mpi *mpi, pid_t pid, bool is_new)
{
	const struct tracked_process *tracked = recorder_process(mpi->recorder, pid);
	struct mpi_process *process = g_hash_table_lookup(mpi->processes, GINT_TO_POINTER(pid));

	if (!tracked || tracked->ended_at)
		return;
	if (!process) {
		struct probe_file *library = library_of(mpi, tracked);

		if (!library)
			return;
		process = add_process(mpi, tracked, library, is_new);
	}
	process->rank = tracked->identity ? tracked->identity->rank : NO_RANK;
	process->world_size = tracked->identity ? tracked->identity->job_size : 0;
	attach_functions(mpi, process, tracked);
	publish_process(mpi, process);
}

void attach_mapping(struct mpi *mpi, const struct map_record *record)
{
	const pid_t pid = (pid_t)record->header.pid;
	const struct tracked_process *tracked = recorder_process(mpi->recorder, pid);
	const struct mpi_process *process =
		g_hash_table_lookup(mpi->processes, GINT_TO_POINTER(pid));
	struct probe_file *file =
		tracked ? file_of(mpi, address_space_find(&tracked->space, record->start)) : NULL;

	if (process)
		attach_imports(mpi, process, file);
	if (!file || !mpi_abi_of(file->linkage))
		return;
	if (!gates_watch(mpi->gates, file->fd) && gates_hold_mappings(mpi->gates))
		attach_starts(mpi, file, pid);
	else
		attach_process(mpi, pid, true);
}

/* The child of a rank may not call MPI. That of another process may start it. */
void attach_child(struct mpi *mpi, const struct fork_record *record)
{
	const pid_t pid = (pid_t)record->header.pid;
	const struct tracked_process *tracked = recorder_process(mpi->recorder, pid);
	const struct mpi_process *parent =
		g_hash_table_lookup(mpi->processes, GINT_TO_POINTER(record->parent_pid));
	struct probe_file *library = tracked ? library_of(mpi, tracked) : NULL;

	if (!library || (parent && parent->has_called))
		return;
	if (gates_hold_children(mpi->gates))
		attach_starts(mpi, library, pid);
	else
		attach_process(mpi, pid, true);
}

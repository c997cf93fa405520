#include "userspace/experiments/mem/allocator.h"

#include "base/text.h"
#include "bpf/mem_alloc.h"
#include "userspace/probes/library_search.h"

/* Only files that define malloc get probes. */
static const struct allocator_function {
	const char *name;
	enum allocator_role role;
	bool has_overloads; /* whose names begin with this one */
} functions[] = {
	{ "malloc", ALLOCATOR_SIZED },
	{ "calloc", ALLOCATOR_COUNTED },
	{ "realloc", ALLOCATOR_RESIZING },
	{ "reallocarray", ALLOCATOR_RECOUNTING },
	{ "posix_memalign", ALLOCATOR_STORING },
	{ "aligned_alloc", ALLOCATOR_ALIGNED },
	{ "memalign", ALLOCATOR_ALIGNED },
	{ "valloc", ALLOCATOR_SIZED },
	{ "pvalloc", ALLOCATOR_SIZED },
	{ "free", ALLOCATOR_FREEING },
	{ "free_sized", ALLOCATOR_FREEING },
	{ "free_aligned_sized", ALLOCATOR_FREEING },
	/* An allocator's own operators new and delete need not pass through malloc and free. */
	{ "_Znwm", ALLOCATOR_SIZED, true },
	{ "_Znam", ALLOCATOR_SIZED, true },
	{ "_ZdlPv", ALLOCATOR_FREEING, true },
	{ "_ZdaPv", ALLOCATOR_FREEING, true },
	{ "mallocx", ALLOCATOR_SIZED },
	{ "rallocx", ALLOCATOR_RESIZING },
	{ "dallocx", ALLOCATOR_FREEING },
	{ "sdallocx", ALLOCATOR_FREEING },
};

/* Tells a C library from the other allocators, which are mapped before it. */
#define START "__libc_start_main"

/* Placement new and delete, which only hand back what they are given. */
static bool is_placement(const char *parameters)
{
	return g_str_equal(parameters, "Pv") || g_str_equal(parameters, "S_");
}

static const struct allocator_function *find_function(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		const struct allocator_function *function = &functions[i];

		if (*name != *function->name || !g_str_has_prefix(name, function->name))
			continue;

		const char *rest = name + strlen(function->name);

		if (!*rest || (function->has_overloads && !is_placement(rest)))
			return function;
	}
	return NULL;
}

static bool is_wanted(const char *name)
{
	return find_function(name) || g_str_equal(name, START);
}

static bool has_allocator(const struct probe_file *file)
{
	return file && linkage_function(file->linkage, "malloc");
}

static bool take_library(void *context, int fd, const char *path)
{
	struct allocator_probes *probes = context;

	return has_allocator(probes_file(probes->probes, fd, path)) &&
	       gates_watch(probes->gates, fd);
}

bool allocator_probes_init(struct allocator_probes *probes, struct recorder *recorder,
			   const struct bpf_program *program, GError **error)
{
	static const char *const libraries[] = { "libc.so.6", NULL };

	*probes =
		(struct allocator_probes){ probes_create(program, is_wanted),
					   gates_create(recorder, GATES_AT_WATCHED_FILES, error) };
	if (probes->gates)
		library_search_run(&(struct library_search){ libraries, take_library, probes },
				   recorder_target(recorder));
	return probes->gates;
}

void allocator_probes_deinit(struct allocator_probes *probes)
{
	g_clear_pointer(&probes->gates, gates_destroy);
	g_clear_pointer(&probes->probes, probes_destroy);
}

static struct probe_file *file_of(struct allocator_probes *probes, const struct mapping *mapping)
{
	return mapping && mapping->file
		       ? probes_file(probes->probes, mapping->file->fd, mapping->file->path)
		       : NULL;
}

bool allocator_probes_watch(struct allocator_probes *probes, const struct mapping *mapping,
			    bool *is_late)
{
	const struct probe_file *file = file_of(probes, mapping);

	if (!has_allocator(file))
		return false;
	*is_late = gates_watch(probes->gates, file->fd) && linkage_function(file->linkage, START);
	return true;
}

static int compare_probes(const void *left, const void *right)
{
	const struct probe *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static bool attach_file(struct allocator_probes *probes, struct probe_file *file, pid_t pid,
			GError **error)
{
	g_autoptr(GArray) set = g_array_new(false, false, sizeof(struct probe));
	g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
	GHashTableIter names;
	const char *name;
	void *address;

	g_hash_table_iter_init(&names, file->linkage->functions);
	while (g_hash_table_iter_next(&names, (void **)&name, &address)) {
		const struct allocator_function *function = find_function(name);

		if (!function || !g_hash_table_add(addresses, address))
			continue;

		struct probe probe = { file, GPOINTER_TO_SIZE(address), .flavor = function->role,
				       .pid = pid };

		/* A function that is one jump has no exit of its own, but may reach another's. */
		if (!probes_prepare(probes->probes, file, probe.address))
			probe.part = PROBE_INSTRUCTION;
		else if (function->role == ALLOCATOR_FREEING)
			probe.part = PROBE_ENTRY;
		g_array_append_val(set, probe);
	}
	g_array_sort(set, compare_probes);
	return probes_attach_together(probes->probes, (struct probe *)set->data, set->len, error);
}

bool allocator_probes_attach(struct allocator_probes *probes, const struct tracked_process *process,
			     GError **error)
{
	bool found = false;

	for (guint i = 0; i < process->space.mappings->len; i++) {
		struct probe_file *file = file_of(probes, address_space_at(&process->space, i));

		if (!has_allocator(file))
			continue;
		gates_watch(probes->gates, file->fd);
		if (!attach_file(probes, file, process->pid, error))
			return false;
		found = true;
	}
	return found || fail(error, "no file of %s has a symbol for malloc", process->name);
}

static bool is_allocator_function(const char *name)
{
	static const char *const prefixes[] = { "__GI_", "__libc_", "__", "tc_", "je_" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			name += strlen(prefixes[i]);
	return find_function(name) || g_str_has_prefix(name, "operator new") ||
	       g_str_equal(name, "_mid_memalign");
}

static const char *object_name(const struct catalog *catalog, const struct frame *frame)
{
	const char *path = catalog_string(catalog, catalog_object(catalog, frame->object)->path);
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

struct allocation_site allocation_site_of(struct recorder *recorder, node_id stack)
{
	const struct catalog *catalog = recorder_catalog(recorder);
	struct allocation_site site = { stack, MADE_BY_PROGRAM };

	recorder_name_frames(recorder);
	for (node_id id = stack; id != ROOT_NODE; id = catalog_node(catalog, id)->parent) {
		const struct node *node = catalog_node(catalog, id);
		const struct frame *frame = catalog_frame(catalog, node->frame);
		const char *object = object_name(catalog, frame);
		const bool allocates =
			frame->site_count &&
			is_allocator_function(catalog_string(
				catalog,
				catalog_function(catalog, frame->sites[0].function)->name));

		if (id == stack && g_str_has_prefix(object, "ld-"))
			site.maker = MADE_BY_LOADER;
		else if (allocates && site.maker == MADE_BY_PROGRAM)
			site.maker = text_matches("libc.so*", object) ||
						     text_matches("libc-*.so", object)
					     ? MADE_BY_GLIBC
					     : MADE_BY_OTHER_ALLOCATOR;
		if ((allocates || id == stack) && node->parent != ROOT_NODE)
			site.path = node->parent;
	}
	return site;
}

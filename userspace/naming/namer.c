#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "symbolize/kallsyms.h"
#include "symbolize/perf_map.h"
#include "symbolize/resolver.h"
#include "userspace/naming.h"

/* Listing its symbols costs the kernel tens of milliseconds. */
#define KALLSYMS_LIFETIME (30 * NS_PER_SECOND)
#define ALIAS_BITS 24

struct namer_kind {
	void (*prepare)(struct namer *namer, enum naming_depth depth);
	/* Appends at least one struct place; or none, to leave the frame as it is. */
	void (*locate)(struct namer *namer, const struct frame *frame, GArray *places);
};

struct namer {
	const struct namer_kind *kind;
	struct resolver *resolver;
	struct kallsyms *kallsyms;
	int64_t kallsyms_time;
	GThread *loader; /* of the first kallsyms */
	atomic_bool loading;
	GHashTable *aliases; /* by kernel address */
	GArray *addresses;   /* by alias, from the first */
	uint64_t first_alias;
	struct perf_map *map;
	const struct file_source *files;
	int pid;
	GError *problem;
};

static struct namer *namer_create(struct namer namer)
{
	return g_memdup2(&namer, sizeof(namer));
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	g_clear_pointer(&namer->loader, g_thread_join);
	resolver_destroy(namer->resolver);
	kallsyms_destroy(namer->kallsyms);
	g_clear_pointer(&namer->aliases, g_hash_table_unref);
	g_clear_pointer(&namer->addresses, g_array_unref);
	perf_map_destroy(namer->map);
	g_clear_error(&namer->problem);
	g_free(namer);
}

static void prepare_binary(struct namer *namer, enum naming_depth depth)
{
	resolver_prepare(namer->resolver, depth == NAMING_LINES);
}

static void locate_in_binary(struct namer *namer, const struct frame *frame, GArray *places)
{
	resolver_places(namer->resolver, frame->address, places);
}

struct namer *namer_for_binary(struct binary *binary, struct unwind_table *table,
			       const struct file_source *files, const struct debug_search *search)
{
	static const struct namer_kind kind = { prepare_binary, locate_in_binary };
	const struct debug_places places = { files, search ? *search : (struct debug_search){ 0 } };

	return namer_create((struct namer){ &kind, resolver_create(binary, table, &places) });
}

static void read_kallsyms(struct namer *namer)
{
	FILE *list = fopen("/proc/kallsyms", "re");

	kallsyms_destroy(namer->kallsyms);
	namer->kallsyms = kallsyms_read(list);
	namer->kallsyms_time = clock_ns(CLOCK_MONOTONIC);
	if (list)
		fclose(list);
	if (kallsyms_empty(namer->kallsyms) && !namer->problem)
		fail(&namer->problem,
		     "/proc/kallsyms hides the kernel's addresses (see kernel.kptr_restrict)");
}

static void *load_kallsyms(void *context)
{
	struct namer *namer = context;

	setpriority(PRIO_PROCESS, gettid(), 0); /* the agent's threads run ahead of the job */
	read_kallsyms(namer);
	namer->loading = false;
	return NULL;
}

bool namer_is_busy(const struct namer *namer)
{
	return namer->loading;
}

static void prepare_kernel(struct namer *namer, enum naming_depth depth)
{
	g_clear_pointer(&namer->loader, g_thread_join);
	if (!namer->kallsyms)
		read_kallsyms(namer);
}

static void locate_in_kernel(struct namer *namer, const struct frame *frame, GArray *places)
{
	const uint64_t address =
		g_array_index(namer->addresses, uint64_t, frame->address - namer->first_alias);
	struct place place = { 0 };

	/* Other code may have taken the place of a module or BPF program since. */
	if (frame->site_count)
		return;
	if (!namer->problem && !kallsyms_is_built_in(namer->kallsyms, address) &&
	    clock_ns(CLOCK_MONOTONIC) - namer->kallsyms_time > KALLSYMS_LIFETIME)
		read_kallsyms(namer);
	if (!kallsyms_find(namer->kallsyms, address, &place.routine))
		place.routine.name = "[kernel]";
	g_array_append_val(places, place);
}

struct namer *namer_for_kernel(void)
{
	static const struct namer_kind kind = { prepare_kernel, locate_in_kernel };
	struct namer *namer = namer_create((struct namer){
		&kind,
		.aliases = g_hash_table_new(NULL, NULL),
		.addresses = g_array_new(false, false, sizeof(uint64_t)),
		/* Frames of different recordings must not pass for the same one. */
		.first_alias = (uint64_t)g_random_int() << ALIAS_BITS | 1,
	});

	namer->loading = true;
	namer->loader = g_thread_try_new("perfk-kallsyms", load_kallsyms, namer, NULL);
	if (!namer->loader)
		namer->loading = false;
	return namer;
}

uint64_t namer_alias(struct namer *kernel, uint64_t address)
{
	uint64_t alias =
		GPOINTER_TO_SIZE(g_hash_table_lookup(kernel->aliases, GSIZE_TO_POINTER(address)));

	if (!alias) {
		alias = kernel->first_alias + kernel->addresses->len;
		g_array_append_val(kernel->addresses, address);
		g_hash_table_insert(kernel->aliases, GSIZE_TO_POINTER(address),
				    GSIZE_TO_POINTER(alias));
	}
	return alias;
}

static void prepare_jit(struct namer *namer, enum naming_depth depth)
{
	g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", namer->pid);
	AUTO_FD int fd = namer->files ? namer->files->open(namer->files->context, path) : -1;
	GError **problem = namer->problem ? NULL : &namer->problem;
	struct stat map;

	if (fd < 0 || fstat(fd, &map))
		return;
	/* Anyone may write to /tmp, and a file stays there after its process id is used again. */
	if (map.st_uid != namer->files->user && map.st_uid != 0)
		fail(problem, "%s belongs to another user than the process", path);
	else
		perf_map_update(namer->map, fd, problem);
}

static void locate_in_jit(struct namer *namer, const struct frame *frame, GArray *places)
{
	const char *name = perf_map_find(namer->map, frame->address);
	const struct place place = { .routine.name = name ?: "[jit]" };

	if (name || !frame->site_count)
		g_array_append_val(places, place);
}

struct namer *namer_for_jit(const struct file_source *files, int pid)
{
	static const struct namer_kind kind = { prepare_jit, locate_in_jit };

	return namer_create(
		(struct namer){ &kind, .map = perf_map_create(), .files = files, .pid = pid });
}

/* Whether the places would tell less than the frame does already. */
static bool is_worse(const struct catalog *catalog, const struct frame *frame, const GArray *places)
{
	if (!frame->site_count)
		return false;

	const struct place *real = &g_array_index(places, struct place, 0);
	const struct function *known = catalog_function(catalog, frame->sites[0].function);

	if (known->unnamed)
		return real->routine.unnamed && !real->file;
	return real->routine.unnamed || places->len < frame->site_count ||
	       (known->file != EMPTY_STRING && !real->routine.file) ||
	       (frame->sites[0].line && !real->line);
}

static struct site intern_site(struct catalog *catalog, object_id object, const struct place *place)
{
	const struct function function = {
		.name = catalog_intern_string(catalog, place->routine.name),
		.linkage_name = catalog_intern_string(catalog, place->routine.linkage_name),
		.object = object,
		.file = catalog_intern_string(catalog, place->routine.file),
		.line = place->routine.line,
		.unnamed = place->routine.unnamed,
	};

	return (struct site){ catalog_intern_function(catalog, &function),
			      catalog_intern_string(catalog, place->file), place->line };
}

void namer_name(struct namer *namer, struct catalog *catalog, const frame_id *frames, size_t count,
		enum naming_depth depth)
{
	g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct place));
	g_autoptr(GArray) sites = g_array_new(false, false, sizeof(struct site));

	if (count)
		namer->kind->prepare(namer, depth);
	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = catalog_frame(catalog, frames[i]);

		namer->kind->locate(namer, frame, g_array_set_size(places, 0));
		if (!places->len || is_worse(catalog, frame, places))
			continue;
		g_array_set_size(sites, places->len);
		for (guint k = 0; k < places->len; k++)
			g_array_index(sites, struct site, k) = intern_site(
				catalog, frame->object, &g_array_index(places, struct place, k));
		catalog_set_sites(catalog, frames[i], (struct site *)sites->data, sites->len);
	}
}

void namer_release(struct namer *namer)
{
	if (namer->resolver)
		resolver_release(namer->resolver);
}

const char *namer_problem(const struct namer *namer)
{
	if (namer->resolver)
		return resolver_problem(namer->resolver);
	return namer->problem ? namer->problem->message : NULL;
}

#include "analyze/calling_site.h"

#include "analyze/model.h"
#include "base/text.h"

enum layer {
	LAYER_SYSTEM,
	LAYER_RUNTIME,
	LAYER_PROGRAM,
};

/* How the files' names begin. */
static const char *const system_libraries[] = {
	"libc.so", "libc-", "ld-", "libpthread", "librt.", "[vdso]", NULL,
};
static const char *const runtime_libraries[] = {
	"libstdc++",   "libc++",  "libgfortran", "libifcore", "libflang", "libmpi",  "libopen-pal",
	"libopen-rte", "libmca_", "mca_",	 "libgomp",   "libomp.",  "libiomp", NULL,
};

/* How the names of other tools' regions begin, which have no file to tell by. */
static const char *const runtime_regions[] = {
	"MPI_", "PMPI_", "omp_", "!$omp barrier", "!$omp implicit barrier", "!$omp critical", NULL,
};

static bool is_among(const char *name, const char *const *prefixes)
{
	while (*prefixes && !g_str_has_prefix(name, *prefixes))
		prefixes++;
	return *prefixes;
}

static const struct frame *frame_at(const struct catalog *catalog, node_id node)
{
	return catalog_frame(catalog, catalog_node(catalog, node)->frame);
}

static enum layer layer_of_object(const struct catalog *catalog, object_id object)
{
	const enum object_kind kind = catalog_object(catalog, object)->kind;
	const char *name = object_name(catalog, object);

	if (kind == OBJECT_KERNEL || kind == OBJECT_MARKER || is_among(name, system_libraries))
		return LAYER_SYSTEM;
	return is_among(name, runtime_libraries) ? LAYER_RUNTIME : LAYER_PROGRAM;
}

/* Any other program's paths begin in the C library. */
static bool is_linked_statically(const struct catalog *catalog, node_id node)
{
	object_id seen = NO_ID;

	for (; node != ROOT_NODE; node = catalog_node(catalog, node)->parent) {
		const object_id object = frame_at(catalog, node)->object;

		if (object != seen && layer_of_object(catalog, object) != LAYER_PROGRAM)
			return false;
		seen = object;
	}
	return true;
}

/* A program's own file holds library code too: inlined from a header, or linked statically. */
static enum layer layer_in_program(const struct catalog *catalog, const struct site *site,
				   bool is_static, bool is_leaf)
{
	const char *name = function_name(catalog, site->function);

	if (!*object_name(catalog, catalog_function(catalog, site->function)->object)) {
		const bool is_fortran_mpi = text_matches("mpi_*_", name) && is_leaf;

		return is_fortran_mpi || is_among(name, runtime_regions) ? LAYER_RUNTIME
									 : LAYER_PROGRAM;
	}
	if (site->line)
		return g_str_has_prefix(catalog_string(catalog, site->file), "/usr/include/")
			       ? LAYER_RUNTIME
			       : LAYER_PROGRAM;
	if (is_static ? is_leaf || name[0] == '_' : g_str_equal(name, "_start"))
		return LAYER_SYSTEM;
	return LAYER_PROGRAM;
}

struct calling_site find_calling_site(const struct catalog *catalog, node_id node)
{
	const bool is_static = is_linked_statically(catalog, node);
	struct calling_site best = { leaf_site(catalog, node), NO_ID };
	enum layer best_layer = LAYER_SYSTEM;
	function_id callee = NO_ID;

	for (node_id at = node; at != ROOT_NODE; at = catalog_node(catalog, at)->parent) {
		const struct frame *frame = frame_at(catalog, at);
		const enum layer of_object = layer_of_object(catalog, frame->object);

		for (uint32_t i = frame->site_count; i-- > 0; callee = frame->sites[i].function) {
			const struct site *site = &frame->sites[i];
			const enum layer layer =
				of_object == LAYER_PROGRAM
					? layer_in_program(catalog, site, is_static, at == node)
					: of_object;

			if (layer > best_layer) {
				best = (struct calling_site){ site, callee };
				best_layer = layer;
			}
			if (layer == LAYER_PROGRAM)
				return best;
		}
	}
	return best;
}

const struct site *calling_site(const struct catalog *catalog, node_id node)
{
	return node == ROOT_NODE ? NULL : find_calling_site(catalog, node).site;
}

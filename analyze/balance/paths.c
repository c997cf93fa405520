#include "analyze/balance/paths.h"

#include <math.h>

#include "analyze/mpi/names.h"
#include "base/mpi_names.h"
#include "base/text.h"
#include "store/id_index.h"

/* Added to the expected maximum, in standard deviations. */
#define NOISE_MARGIN 1.5

enum owner {
	OWNER_PROGRAM,
	OWNER_SYSTEM, /* works for whoever called it */
	OWNER_MPI,
	OWNER_OPENMP,
	OWNER_INTERPRETER,
};

static const struct {
	const char *pattern;
	enum owner owner;
} libraries[] = {
	{ "libc.so*", OWNER_SYSTEM },	  { "libc-*", OWNER_SYSTEM },
	{ "ld-*", OWNER_SYSTEM },	  { "libpthread*", OWNER_SYSTEM },
	{ "librt.*", OWNER_SYSTEM },	  { "[vdso]", OWNER_SYSTEM },
	{ "libstdc++*", OWNER_SYSTEM },	  { "libgomp*", OWNER_OPENMP },
	{ "libomp.*", OWNER_OPENMP },	  { "libomp-*", OWNER_OPENMP },
	{ "libiomp*", OWNER_OPENMP },	  { "libopen-rte*", OWNER_MPI },
	{ "libpmix*", OWNER_MPI },

	{ "python*", OWNER_INTERPRETER }, { "libpython*", OWNER_INTERPRETER },
};

static enum owner owner_of(const struct catalog *catalog, object_id object)
{
	if (catalog_object(catalog, object)->kind == OBJECT_KERNEL)
		return OWNER_SYSTEM;
	if (is_part_of_mpi(object_name(catalog, object)))
		return OWNER_MPI;
	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		if (text_matches(libraries[i].pattern, object_name(catalog, object)))
			return libraries[i].owner;
	return OWNER_PROGRAM;
}

bool is_mpi_startup(const char *function)
{
	static const char *const names[] = {
		"MPI_Init",	    "MPI_Init_thread",	    "MPI_Finalize",
		"MPI_Session_init", "MPI_Session_finalize", NULL
	};

	return g_strv_contains(names, function);
}

/* What Score-P and TAU call the regions in which OpenMP's threads wait. */
static bool is_openmp_wait(const char *name)
{
	static const char *const prefixes[] = {
		"!$omp barrier",
		"!$omp implicit barrier",
		"!$omp ibarrier",
		"!$omp critical @",
		"!$omp ordered @",
		"!$omp taskwait",
		"!$omp flush",
		"omp_set_lock",
		"omp_set_nest_lock",
		"OpenMP_Sync_Region",
		"OpenMP_Barrier",
		"OpenMP_Implicit_Barrier",
		"OpenMP_Explicit_Barrier",
		"OpenMP_Wait_Barrier",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_ascii_strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

static struct path enter_program(const struct catalog *catalog, struct path path,
				 function_id function)
{
	const char *name = function_name(catalog, function);

	/* A team's threads reach a region's body on different ways. */
	if (path.kind == PATH_OPENMP || strstr(name, "._omp_fn.") ||
	    strstr(name, ".omp_outlined") || g_str_has_prefix(name, "!$omp parallel"))
		path = (struct path){ .in_region = true };
	path.chain = hash_mix(path.chain + function + 1) | 1;
	return path;
}

static struct path extend(const struct catalog *catalog, struct path path, node_id id,
			  enum owner owner, const char *mpi_function)
{
	const struct frame *frame = catalog_frame(catalog, catalog_node(catalog, id)->frame);

	if (!path.mpi_call && (mpi_function || owner == OWNER_MPI)) {
		path.kind = path.chain ? PATH_MPI : PATH_HELPER;
		path.mpi_call = id;
	}
	if (mpi_function && is_mpi_startup(mpi_function))
		path.kind = PATH_STARTUP;
	if (path.mpi_call || owner == OWNER_SYSTEM || !frame->site_count)
		return path;
	if (owner == OWNER_OPENMP ||
	    is_openmp_wait(function_name(catalog, frame->sites[0].function))) {
		path.kind = PATH_OPENMP;
		return path;
	}
	path.interpreted |= owner == OWNER_INTERPRETER;
	return enter_program(catalog, path, frame->sites[0].function);
}

struct path *classify_paths(const struct catalog *catalog)
{
	const uint32_t count = catalog_count(catalog, TABLE_NODES);
	const uint32_t objects = catalog_count(catalog, TABLE_OBJECTS);
	g_autofree struct sampled_call *calls = find_sampled_calls(catalog);
	g_autofree enum owner *owners = g_new0(enum owner, objects + 1);
	struct path *paths = g_new0(struct path, count);

	for (object_id id = 0; id < objects; id++)
		owners[id] = owner_of(catalog, id);
	for (node_id id = ROOT_NODE + 1; id < count; id++) {
		const struct node *node = catalog_node(catalog, id);

		paths[id] = extend(catalog, paths[node->parent], id,
				   owners[catalog_frame(catalog, node->frame)->object],
				   calls[id].function);
	}
	return paths;
}

struct cpu_split split_cpu(const struct selection *selection, const struct path *paths,
			   thread_id thread)
{
	const metric_id cpu = model_work_metric(selection->model);
	struct cpu_split split = { 0 };
	size_t count = 0;
	const struct cell *cells =
		cpu == NO_ID ? NULL : selection_cells(selection, cpu, thread, &count);

	for (size_t i = 0; i < count; i++) {
		const struct path *path = &paths[cells[i].node];

		split.all += cells[i].value;
		split.of_kind[path->kind] += cells[i].value;
		if (path->kind == PATH_USEFUL && path->in_region)
			split.in_regions += cells[i].value;
	}
	return split;
}

static bool feeds(const struct catalog *catalog, const struct stream *stream, metric_id metric)
{
	for (uint32_t i = 0; i < stream->field_count; i++)
		for (metric_id fed = stream->fields[i].metric; fed != NO_ID;
		     fed = catalog_metric(catalog, fed)->parent)
			if (fed == metric)
				return true;
	return stream->count_metric == metric;
}

double sample_weight(const struct selection *selection, metric_id metric)
{
	const struct catalog *catalog = selection->catalog;

	for (stream_id id = 0; id < catalog_count(catalog, TABLE_STREAMS); id++) {
		const struct stream *stream = catalog_stream(catalog, id);

		if (stream->kind != STREAM_SAMPLES || !feeds(catalog, stream, metric))
			continue;

		const double samples =
			stream->count_metric == NO_ID
				? (double)reader_event_count(selection->model->reader, id)
				: selection_sum(selection, stream->count_metric);
		/* The waits in `time` are measured. */
		const metric_id cpu = catalog_find_metric(catalog, "cpu");
		const bool holds_cpu =
			cpu != NO_ID && catalog_metric(catalog, cpu)->parent == metric;

		return samples > 0 ? selection_sum(selection, holds_cpu ? cpu : metric) / samples
				   : 0;
	}
	return 0;
}

double noise_limit(double amounts)
{
	return sqrt(2 * log(MAX(amounts, 2))) + NOISE_MARGIN;
}

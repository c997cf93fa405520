#include "analyze/cubepl/regions.h"

#include "analyze/model.h"
#include "analyze/mpi/names.h"
#include "base/mpi_names.h"
#include "base/text.h"

/* The first that fits a function's name counts. Those with "!$" come from Score-P's profiles. */
static const struct {
	const char *pattern, *paradigm, *role;
} kinds[] = {
	{ "!$omp parallel*", "openmp", "parallel" },
	{ "!$omp implicit barrier*", "openmp", "implicit barrier" },
	{ "!$omp barrier*", "openmp", "barrier" },
	{ "!$omp critical sblock*", "openmp", "critical sblock" },
	{ "!$omp critical*", "openmp", "critical" },
	{ "!$omp atomic*", "openmp", "atomic" },
	{ "!$omp flush*", "openmp", "flush" },
	{ "!$omp ordered sblock*", "openmp", "ordered sblock" },
	{ "!$omp ordered*", "openmp", "ordered" },
	{ "!$omp do*", "openmp", "loop" },
	{ "!$omp for*", "openmp", "loop" },
	{ "!$omp master*", "openmp", "master" },
	{ "!$omp *", "openmp", "code" },
	{ "*._omp_fn.*", "openmp", "parallel" },
	{ "*.omp_outlined*", "openmp", "parallel" },
	{ "GOMP_barrier*", "openmp", "barrier" },
	{ "GOMP_critical*", "openmp", "critical" },
	{ "GOMP_atomic*", "openmp", "atomic" },
	{ "GOMP_ordered*", "openmp", "ordered" },
	{ "GOMP_*", "openmp", "wrapper" },
	{ "gomp_*", "openmp", "wrapper" },
	{ "__kmpc_barrier*", "openmp", "barrier" },
	{ "__kmpc_critical*", "openmp", "critical" },
	{ "__kmpc_atomic*", "openmp", "atomic" },
	{ "__kmpc_ordered*", "openmp", "ordered" },
	{ "__kmp*", "openmp", "wrapper" },
	{ "omp_*_lock*", "openmp", "wrapper" },
	{ "pthread_*", "pthread", "wrapper" },
};

/* An imported region has its paradigm in place of a binary. */
static const char *const paradigms[] = { "mpi",	     "openmp", "pthread",     "shmem",
					 "cuda",     "hip",    "opencl",      "openacc",
					 "kokkos",   "io",     "memory",      "libwrap",
					 "sampling", "user",   "measurement", NULL };

static const char *mpi_role(const char *name)
{
	static const char *const collectives[] = {
		[COLLECTIVE_BARRIER] = "barrier",	[COLLECTIVE_ALL_TO_ALL] = "all2all",
		[COLLECTIVE_ONE_TO_ALL] = "one2all",	[COLLECTIVE_ALL_TO_ONE] = "all2one",
		[COLLECTIVE_SCAN] = "other collective",
	};
	const struct call_meaning meaning = meaning_of_call(name);

	if (meaning.role == ROLE_OTHER || meaning.role == ROLE_INIT)
		return g_str_has_suffix(name, "robe") ? "point2point" : "function";
	if (meaning.role == ROLE_COLLECTIVE || meaning.role == ROLE_NONBLOCKING_COLLECTIVE)
		return collectives[meaning.kind];
	return "point2point";
}

struct region region_of_function(const struct catalog *catalog, function_id function)
{
	const object_id object = catalog_function(catalog, function)->object;
	const char *name = function_name(catalog, function), *file = object_name(catalog, object);
	const char *in_c = mpi_name_in_c(name, is_mpi_library(file));

	if (in_c && !g_str_equal(in_c, UNNAMED_MPI_FUNCTION))
		return (struct region){ in_c, "mpi", mpi_role(in_c) };
	if (is_part_of_mpi(file))
		return (struct region){ name, "mpi", "function" };
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if ((*kinds[i].pattern == *name || *kinds[i].pattern == '*') &&
		    text_matches(kinds[i].pattern, name))
			return (struct region){ name, kinds[i].paradigm, kinds[i].role };
	if (g_str_has_prefix(file, "libgomp") || g_str_has_prefix(file, "libiomp") ||
	    text_matches("libomp.*", file))
		return (struct region){ name, "openmp", "wrapper" };
	return (struct region){ name, g_strv_contains(paradigms, file) ? file : "compiler",
				"function" };
}

#include "base/mpi_names.h"

#include <glib.h>
#include <string.h>

#include "base/text.h"

char *mpi_name_of_binding(const char *symbol)
{
	static const char *const prefixes[] = { "mpi_", "pmpi_", "ompi_", "pmpir_" };
	static const char *const suffixes[] = {
		"_", "_", "_large", "_f08ts", "_f08", "_f", "_cptr"
	};
	g_autofree char *lower = g_ascii_strdown(symbol, -1);

	/* Open MPI's inner functions begin with "ompi_" too. */
	if (g_str_has_prefix(lower, "ompi_") && !g_str_has_suffix(lower, "_f"))
		return NULL;
	if (lower[strspn(lower, G_CSET_a_2_z G_CSET_DIGITS "_")])
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		if (g_str_has_suffix(lower, suffixes[i]))
			lower[strlen(lower) - strlen(suffixes[i])] = '\0';
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		const char *rest =
			g_str_has_prefix(lower, prefixes[i]) ? lower + strlen(prefixes[i]) : "";

		if (*rest)
			return g_strdup_printf("MPI_%c%s", g_ascii_toupper(*rest), rest + 1);
	}
	return NULL;
}

static bool is_named(const char *path, const char *const *patterns)
{
	const char *slash = strrchr(path, '/');

	while (*patterns && !text_matches(*patterns, slash ? slash + 1 : path))
		patterns++;
	return *patterns != NULL;
}

bool is_mpi_poll(const char *function)
{
	static const char *const patterns[] = { "MPI_Test",
						"MPI_Testa*",
						"MPI_Testsome",
						"MPI_I*probe",
						"MPI_Request_get_status*",
						"MPI_Win_test",
						"MPI_Parrived",
						NULL };

	return is_named(function, patterns);
}

bool is_mpi_library(const char *path)
{
	static const char *const patterns[] = { "libmpi.so*",  "libmpi_*",   "libmpich*",
						"libmpifort*", "libmpicxx*", "libfmpich*",
						NULL };

	return is_named(path, patterns);
}

bool is_part_of_mpi(const char *path)
{
	static const char *const patterns[] = { "libopen-pal.so*", "libompi*", "libmca_common*",
						"mca_*.so", NULL };

	return is_mpi_library(path) || is_named(path, patterns);
}

#include "analyze/traffic_losses.h"

/* Beside enum traffic_source: MPI's calls are all there, though some lack their partners. */
#define ONLY_ARGUMENTS (TRAFFIC_ALL + 1)

/* Other experiments use some of these names too, for losses that do not matter here. */
static unsigned sources_hit_by(const struct catalog *catalog, const struct loss *loss)
{
	static const struct {
		const char *name;
		unsigned sources;
	} kinds[] = {
		{ "lost_calls", TRAFFIC_MPI },
		{ "unknown_requests", TRAFFIC_MPI },
		{ "unknown_library", TRAFFIC_MPI },
		{ "unknown_communicators", TRAFFIC_MPI | ONLY_ARGUMENTS },
		{ "unknown_peers", TRAFFIC_MPI | ONLY_ARGUMENTS },
		{ "paused_measurement", TRAFFIC_MPI },
		{ "lost_events", TRAFFIC_PROGRAM },
		{ "shed_functions", TRAFFIC_PROGRAM },
		{ "unreadable_values", TRAFFIC_PROGRAM },
		{ "unended_calls", TRAFFIC_PROGRAM },
		{ "cut_calls", TRAFFIC_PROGRAM },
		{ "inlined_functions", TRAFFIC_PROGRAM },
		{ "missing_functions", TRAFFIC_PROGRAM },
		{ "late_probes", TRAFFIC_ALL },
		{ "slow_probes", TRAFFIC_ALL },
		{ "unprobed_functions", TRAFFIC_ALL },
		{ "unfollowed_processes", TRAFFIC_ALL },
	};
	const char *experiment = catalog_string(catalog, loss->experiment);
	const unsigned own = g_str_equal(experiment, "mpi")	 ? TRAFFIC_MPI
			     : g_str_equal(experiment, "events") ? TRAFFIC_PROGRAM
			     : *experiment			 ? 0
								 : TRAFFIC_ALL;

	for (size_t i = 0; loss->amount != 0 && i < G_N_ELEMENTS(kinds); i++)
		if (g_str_equal(kinds[i].name, catalog_string(catalog, loss->name)))
			return kinds[i].sources & (own | ONLY_ARGUMENTS);
	return 0;
}

bool lacks_mpi_calls(const struct catalog *catalog)
{
	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_LOSSES); i++)
		if ((sources_hit_by(catalog, catalog_loss(catalog, i)) & ~TRAFFIC_PROGRAM) ==
		    TRAFFIC_MPI)
			return true;
	return false;
}

char *describe_traffic_losses(const struct catalog *catalog, unsigned sources)
{
	const struct loss *cause = NULL;

	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_LOSSES); i++) {
		const struct loss *loss = catalog_loss(catalog, i);

		/* Shedding and a full ring leave calls unended, and have a way out to name. */
		if (sources_hit_by(catalog, loss) & sources &&
		    (!cause || g_str_equal(catalog_string(catalog, cause->name), "unended_calls")))
			cause = loss;
	}
	return cause ? g_strdup_printf("%.0f %s", cause->amount,
				       catalog_string(catalog, cause->text))
		     : NULL;
}

/* The finding for a trace whose MPI calls take long although nobody waits in them. */
#include "analyze/calling_site.h"
#include "analyze/findings/findings.h"
#include "analyze/format.h"
#include "analyze/mpi/names.h"
#include "analyze/views/pairs.h"

#define MUCH_TRANSFER 0.3

/* By function. Not those that start or end MPI, nor polls, whose waiting no pattern can see. */
static bool *find_data_movers(const struct catalog *catalog)
{
	const uint32_t count = catalog_count(catalog, TABLE_FUNCTIONS);
	bool *moves_data = g_new(bool, count);

	for (function_id id = 0; id < count; id++) {
		const struct call_meaning meaning = meaning_of_call(function_name(catalog, id));

		moves_data[id] =
			meaning.role != ROLE_OTHER && meaning.role != ROLE_INIT && !meaning.polls;
	}
	return moves_data;
}

/* Adds a thread's time in those calls, less its wait states, to each node. Gives the sum. */
static double add_transfer(const struct selection *selection, metric_id mpi_time, thread_id thread,
			   const bool *moves_data, double *by_node)
{
	const struct catalog *catalog = selection->catalog;
	double sum = 0;

	for (metric_id metric = 0; metric < catalog_count(catalog, TABLE_METRICS); metric++) {
		if (metric != mpi_time && catalog_metric(catalog, metric)->parent != mpi_time)
			continue;

		size_t count = 0;
		const struct cell *cells = selection_cells(selection, metric, thread, &count);

		for (size_t i = 0; i < count; i++) {
			const double value = metric == mpi_time ? cells[i].value : -cells[i].value;

			if (!moves_data[leaf_site(catalog, cells[i].node)->function])
				continue;
			by_node[cells[i].node] += value;
			sum += value;
		}
	}
	return sum;
}

bool find_transfer_findings(const struct selection *selection, GArray *findings, GError **error)
{
	const struct catalog *catalog = selection->catalog;
	const metric_id mpi_time = catalog_find_metric(catalog, "mpi_time");
	const metric_id waiting = catalog_find_metric(catalog, "late_sender");

	/* With calls left unmatched, waiting would pass for transfer. */
	if (mpi_time == NO_ID || waiting == NO_ID ||
	    catalog_metric(catalog, waiting)->flags & (METRIC_ESTIMATED | METRIC_INCOMPLETE))
		return true;

	const uint32_t nodes = catalog_count(catalog, TABLE_NODES);
	g_autofree double *by_node = g_new0(double, nodes);
	g_autofree bool *moves_data = find_data_movers(catalog);
	const double duration = selected_duration(selection);
	double least = INFINITY;
	node_id top = ROOT_NODE;

	for (uint32_t i = 0; i < selection->thread_count; i++) {
		const double seconds = add_transfer(selection, mpi_time, selection->threads[i],
						    moves_data, by_node);

		least = seconds > 0 ? MIN(least, seconds) : least;
	}
	for (node_id node = 0; node < nodes; node++)
		top = by_node[node] > by_node[top] ? node : top;
	if (top == ROOT_NODE || !isfinite(least) || least < MUCH_TRANSFER * duration)
		return true;

	g_autofree char *share = format_share(least, duration);
	const function_id caller = calling_site(catalog, top)->function;
	const struct finding finding = {
		.kind = "transfer",
		.gain = least,
		.function = caller,
		.text = g_strdup_printf(
			"each rank spends at least %s of the run in MPI without waiting "
			"for another, most in the %s in %s",
			share, function_name(catalog, leaf_site(catalog, top)->function),
			function_name(catalog, caller)),
		.advice =
			g_strdup("send fewer or smaller messages, or overlap them with work; check "
				 "the network, and that ranks share no CPU"),
		.options = g_strdup("-v mpisites"),
	};

	g_array_append_val(findings, finding);
	return true;
}

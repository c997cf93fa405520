#include "userspace/experiments/mpi/gaps.h"

static const struct {
	const char *name, *text;
} gaps[MPI_GAPS] = {
	[GAP_UNKNOWN_SIZE] = { "unknown_sizes", ("of the calls have no bytes, since the size of "
						 "their datatype or communicator was not seen") },
	[GAP_BOUNDED_SIZE] = { "bounded_sizes", "of the receives hid their size: a trace infers "
						"it, sums use the buffer's" },
	[GAP_UNKNOWN_SOURCE] = { "unknown_sources", "of the receives from MPI_ANY_SOURCE ignored "
						    "the status that names it" },
	[GAP_UNKNOWN_COMMUNICATOR] = { "unknown_communicators", "of the calls used a communicator "
								"whose making was not seen" },
	[GAP_LOCAL_COMMUNICATOR] = { "local_communicators",
				     ("of the calls used a communicator made after an attach or a "
				      "loss, and cannot be matched with calls on other hosts") },
	[GAP_UNREAD_REQUESTS] = { "unknown_requests",
				  "of the calls started or completed requests that are not known" },
	[GAP_FORGOTTEN_REQUEST] = { "forgotten_requests",
				    ("of the requests have no end, since thousands of open sends "
				     "shared their handle") },
	[GAP_UNTIMED_CALL] = { "untimed_calls", "of the calls have no time, since an exception or "
						"longjmp left them" },
	[GAP_UNFOLLOWED_CALL] = { "partly_timed_calls",
				  ("of the calls lack the time after a jump through a pointer, as "
				   "in Open MPI's MPI_Start") },
	[GAP_LATE_PROCESS] = { "late_probes",
			       ("of the processes were probed only after MPI_Init began, and may "
				"lack "
				"their first calls; name the library with --mpi-library") },
	[GAP_UNKNOWN_LIBRARY] = { "unknown_library", ("of the processes use an MPI that is neither "
						      "Open MPI nor of MPICH's "
						      "family: calls and times are there, but no "
						      "bytes, peers or messages") },
	[GAP_UNPROBED_FUNCTION] = { "unprobed_functions", "of the functions could not be probed" },
};

static void mark_incomplete(struct mpi *mpi, const char *why)
{
	for (size_t i = 0; i < G_N_ELEMENTS(mpi->metrics); i++)
		catalog_mark_metric(recorder_catalog(mpi->recorder), mpi->metrics[i],
				    METRIC_INCOMPLETE, why);
}

void publish_gaps(struct mpi *mpi)
{
	struct recorder *recorder = mpi->recorder;
	const uint64_t lost = recorder_counter(recorder, COUNTER_LOST_RECORDS) +
			      recorder_counter(recorder, COUNTER_NO_THREAD_STATE);

	for (int gap = 0; gap < MPI_GAPS; gap++) {
		g_autofree char *text =
			gap == GAP_UNPROBED_FUNCTION && mpi->first_refusal
				? g_strdup_printf("%s; the first is %s", gaps[gap].text,
						  mpi->first_refusal)
				: g_strdup(gaps[gap].text);

		recorder_set_loss(recorder, gaps[gap].name, UNIT_COUNT, (double)mpi->gaps[gap],
				  text);
	}
	recorder_set_loss(recorder, "lost_calls", UNIT_COUNT, (double)lost,
			  "of the calls found the ring full; a lower --budget helps");
	recorder_set_loss(
		recorder, "slow_probes", UNIT_COUNT,
		(double)recorder_counter(recorder, COUNTER_GATE_TIMEOUTS),
		"of the processes left MPI_Init before their probes were on, and may lack "
		"their first calls");
	if (lost || mpi->shedding.count)
		mark_incomplete(mpi,
				lost ? "the calls that were lost are missing"
				     : "shed calls are missing; `-v mpi` estimates their time");
}

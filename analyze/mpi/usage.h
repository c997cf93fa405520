/* What each thread's MPI calls add up to, for each call path: measured, or else from samples. */
#pragma once

#include "analyze/file_totals.h"
#include "analyze/mpi/streams.h"

struct mpi_sums {
	double calls, bytes, seconds;
	double estimated; /* the part of `seconds` that comes from samples */
	double sizes[SIZE_BINS];
};

struct mpi_cell {
	thread_id thread;
	node_id node;	      /* ends in the MPI function */
	const char *function; /* interned */
	struct mpi_sums sums;
};

struct mpi_usage {
	struct mpi_streams streams;
	GHashTable *cells;
	GPtrArray **by_thread; /* of struct mpi_cell; NULL for a thread without any */
	uint32_t thread_count;
	bool is_measured, has_calls, has_bytes; /* none, if there are only samples */
	bool has_waits;				/* beside those samples */
};

/* Of the selected threads, paths and time. */
struct mpi_usage *mpi_usage_create(const struct selection *selection, GError **error);
void mpi_usage_destroy(struct mpi_usage *usage);
typedef struct mpi_usage MpiUsage;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MpiUsage, mpi_usage_destroy)

/* NULL if that call was not selected. */
struct mpi_cell *mpi_usage_find(const struct mpi_usage *usage, thread_id thread, node_id node,
				const char *function);
/* Counts calls of a CALL_SIZE_CLASS; a negative number takes them back. */
void mpi_sums_count_size(struct mpi_sums *sums, int64_t size_class, double calls);

/* What the matching sends tell of receives whose status was ignored, where that is certain. */
#pragma once

#include "analyze/mpi/matching.h"
#include "analyze/mpi/usage.h"

/* For the call that started the receive. */
struct correction {
	int64_t extra_bytes;
	int32_t source; /* each is MPI_NONE unless the send tells it */
	int64_t tag;
	bool size_inferred;
};

struct correction correction_of(const struct matched_message *message);
/* Their sum; `bytes` alone if sizes are so absurd that it overflows. */
int64_t corrected_bytes(int64_t bytes, int64_t extra);

struct inference_count {
	double hidden, inferred;
};

struct inference_counts {
	struct inference_count sizes, sources;
};

/* Corrects the bytes and sizes of the selected calls, if they were traced. */
bool infer_usage(struct mpi_usage *usage, const struct selection *selection,
		 struct inference_counts *counts, GError **error);

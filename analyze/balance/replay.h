/* Replays an MPI trace on a network that costs nothing. Memory follows the threads alone. */
#pragma once

#include "analyze/model.h"

struct replay_outcome {
	double seconds; /* that the run would take */
	/* Messages and collective calls, and those among them that could not hold anyone up. */
	uint64_t links, missed_links;
	bool saw_all; /* else calls may have been paired with the wrong partners */
};

/* Work counts as far as --time and --phase leave it. */
bool replay_ideally(const struct model *model, struct replay_outcome *outcome, GError **error);

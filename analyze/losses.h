/* Losses that arise after recording: in an import, a merge or an export. */
#pragma once

#include "store/catalog.h"

/* Adds to the loss of the same host, experiment and name. Of two ratios, the larger stays. */
void unite_loss(struct catalog *catalog, struct loss loss);
/* The same for a count. It does nothing for 0. */
void add_loss(struct catalog *catalog, host_id host, const char *experiment, const char *name,
	      double count, const char *text);
bool has_loss(const struct catalog *catalog, const char *name);

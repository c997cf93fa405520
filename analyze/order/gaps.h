/* What a recording lacks of its traffic: the one source of "cannot tell". */
#pragma once

#include "analyze/traffic_losses.h"
#include "store/reader.h"

/* The sources that were recorded in some form, be it only as sums. */
unsigned recorded_traffic(struct reader *reader);

/*
 * NULL if every event of these sources is there. Else the first reason why not, as a clause for
 * rule_doubt(). A source that was never recorded is a reason only if the other is missing too.
 */
char *describe_traffic_gaps(struct reader *reader, unsigned sources);

/* Likewise, if the program went on after the recording. What was recorded until then is whole. */
char *describe_early_end(const struct catalog *catalog);

/* Finds and reads the streams that hold every occurrence. */
#pragma once

#include "store/reader.h"

/* NO_ID if the stream is missing, or holds only samples or sums. */
stream_id find_trace(const struct catalog *catalog, const char *name);

/* Hands over the events of two streams, each of which may be NO_ID, in time order. */
bool scan_in_order(struct reader *reader, stream_id first, stream_id second,
		   void (*take)(void *context, const struct event *event), void *context,
		   GError **error);

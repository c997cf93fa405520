#include "analyze/traces.h"

#include "analyze/mpi/streams.h"

stream_id find_trace(const struct catalog *catalog, const char *name)
{
	const stream_id id = catalog_find_stream(catalog, name);

	return id != NO_ID && catalog_stream(catalog, id)->kind == STREAM_TRACE ? id : NO_ID;
}

bool scan_in_order(struct reader *reader, stream_id first, stream_id second,
		   void (*take)(void *context, const struct event *event), void *context,
		   GError **error)
{
	g_autofree bool *streams = only_streams(reader_catalog(reader), first, second);
	g_autoptr(EventScan) scan =
		event_scan_open(reader, &(struct event_filter){ streams, NULL, ALL_TIME, true });
	GError *failure = NULL;

	for (const struct event *event; (event = event_scan_next(scan, &failure));)
		take(context, event);
	return pass_failure(failure, error);
}

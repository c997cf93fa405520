/* A sample stands for the period before it. A function's slice lasts while samples show it. */
#include "analyze/export/perfetto_json.h"
#include "analyze/mpi/streams.h"
#include "store/flow/graph.h"

#define SAMPLE_STREAM "cpu"
#define PERIOD_FIELD "period"

struct open_stack {
	GArray *functions; /* of function_id, the outermost first; NULL before the first sample */
	struct track track;
	int64_t end;
};

stream_id find_sample_stream(const struct catalog *catalog)
{
	const stream_id stream = catalog_find_stream(catalog, SAMPLE_STREAM);

	/* Their times were not kept. */
	if (flow_is_declared(catalog))
		return NO_ID;
	return stream != NO_ID && catalog_find_field(catalog, stream, PERIOD_FIELD) >= 0 ? stream
											 : NO_ID;
}

static void close_down_to(struct trace_json *json, struct open_stack *stack, unsigned depth)
{
	for (unsigned i = stack->functions->len; i-- > depth;) {
		const function_id function = g_array_index(stack->functions, function_id, i);

		trace_open(json, 'E', stack->track, stack->end,
			   function_name(json->catalog, function));
		trace_text(json, "cat", "samples");
		trace_close(json);
	}
	g_array_set_size(stack->functions, depth);
}

/* The innermost first. */
static void list_functions(const struct catalog *catalog, node_id id, GArray *functions)
{
	g_array_set_size(functions, 0);
	for (; id != ROOT_NODE; id = catalog_node(catalog, id)->parent) {
		const struct frame *frame =
			catalog_frame(catalog, catalog_node(catalog, id)->frame);

		for (uint32_t i = frame->site_count; i-- > 0;)
			g_array_append_val(functions, frame->sites[i].function);
	}
}

static void take_sample(struct trace_json *json, struct open_stack *stack, const GArray *path,
			int64_t time, int64_t period)
{
	const int64_t earliest = MAX(json->selection->model->range.from, 0);
	const int64_t start = time - CLAMP(period, 0, MAX(time, earliest) - earliest);
	unsigned shared = 0;

	/* Samples jitter: only a longer gap means that the thread was off the CPU. */
	if (stack->functions->len == 0 || start > time_after(stack->end, period / 2)) {
		close_down_to(json, stack, 0);
		stack->end = MAX(stack->end, start);
	}
	while (shared < MIN(path->len, stack->functions->len) &&
	       g_array_index(stack->functions, function_id, shared) ==
		       g_array_index(path, function_id, path->len - 1 - shared))
		shared++;
	close_down_to(json, stack, shared);
	for (unsigned i = path->len - shared; i-- > 0;) {
		const function_id function = g_array_index(path, function_id, i);

		trace_open(json, 'B', stack->track, stack->end,
			   function_name(json->catalog, function));
		trace_text(json, "cat", "samples");
		trace_close(json);
		g_array_append_val(stack->functions, function);
	}
	stack->end = MAX(stack->end, time);
}

bool trace_samples(struct trace_json *json, GError **error)
{
	const struct catalog *catalog = json->catalog;
	const stream_id stream = find_sample_stream(catalog);
	const uint32_t threads = catalog_count(catalog, TABLE_THREADS);

	if (stream == NO_ID)
		return true;

	const int period = catalog_find_field(catalog, stream, PERIOD_FIELD);
	g_autofree bool *streams = only_streams(catalog, stream, NO_ID);
	g_autofree struct open_stack *stacks = g_new0(struct open_stack, threads + 1);
	g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(function_id));
	GError *failure = NULL;

	g_autoptr(SelectionScan) scan = selection_scan_open(json->selection, streams, false);

	for (const struct event *event = NULL;
	     !ferror(json->out) && (event = selection_scan_next(scan, &failure));) {
		struct open_stack *stack = &stacks[event->thread];

		if (!stack->functions)
			*stack = (struct open_stack){
				g_array_new(FALSE, FALSE, sizeof(function_id)),
				trace_track(json, event->thread, g_intern_static_string("samples")),
				INT64_MIN,
			};
		list_functions(catalog, event->node, path);
		take_sample(json, stack, path, event->time, event->fields[period]);
	}
	for (thread_id id = 0; id < threads; id++) {
		if (!stacks[id].functions)
			continue;
		close_down_to(json, &stacks[id], 0);
		g_array_unref(stacks[id].functions);
	}
	return pass_failure(failure, error);
}

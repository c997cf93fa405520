#include "userspace/recorder.h"

#include "base/clock.h"
#include "userspace/agent.h"
#include "userspace/capture/clock.h"

/* A probe that began within a period may add to its sums a little after. */
#define SUM_GRACE_NS (100 * NS_PER_MS)

const struct session_options *recorder_options(const struct recorder *recorder)
{
	return recorder->agent->options;
}

const struct target *recorder_target(const struct recorder *recorder)
{
	return recorder->agent->target;
}

struct catalog *recorder_catalog(const struct recorder *recorder)
{
	return recorder->agent->catalog;
}

bool recorder_has_bpf(const struct recorder *recorder)
{
	return recorder->agent->kernel;
}

bool recorder_load(struct recorder *recorder, struct bpf_object_skeleton *skeleton, GError **error)
{
	return kernel_load(recorder->agent->kernel, skeleton, recorder->number, error);
}

bool recorder_add_rings(struct recorder *recorder, const struct perf_events *events,
			const struct perf_event_attr *attr, size_t size, GError **error)
{
	return drain_add_perf_rings(recorder->agent->drain, events, attr, size, recorder->number,
				    error);
}

void recorder_follow_cpus(struct recorder *recorder, struct perf_events *events)
{
	hotplug_follow(recorder->agent->hotplug, events);
}

metric_id recorder_define_metric(struct recorder *recorder, const char *name, enum unit unit,
				 metric_id parent, const char *description)
{
	return catalog_define_metric(recorder->agent->catalog, name, unit, parent, description);
}

metric_id recorder_time_metric(struct recorder *recorder)
{
	return recorder_define_metric(recorder, "time", UNIT_SECONDS, NO_ID, "time of all threads");
}

stream_id recorder_define_stream(struct recorder *recorder, const char *name, enum stream_kind kind,
				 metric_id count_metric, const struct field_definition *fields,
				 size_t field_count)
{
	return catalog_define_stream(recorder->agent->catalog, name, recorder->experiment->name,
				     kind, count_metric, fields, field_count);
}

int64_t recorder_time(const struct recorder *recorder, uint64_t time)
{
	return time > recorder->agent->time_zero ? (int64_t)(time - recorder->agent->time_zero) : 0;
}

static node_id tally(struct recorder *recorder, struct stack stack, uint64_t count)
{
	struct stack_tally *tally = &recorder->tally;

	tally->total += count;
	tally->cut[stack.cut] += count;
	tally->guessed += stack.guessed * count;
	tally->by_agent += stack.by_agent * count;
	return stack.node;
}

static struct tracked_process *place_thread(struct recorder *recorder, struct origin origin,
					    struct event *event)
{
	struct agent *agent = recorder->agent;
	struct tracked_process *process = tracker_process(agent->tracker, origin.pid, origin.time);

	if (process) {
		event->thread = tracker_thread(agent->tracker, process, origin.tid, origin.time);
		event->time = recorder_time(recorder, origin.time);
	}
	return process;
}

void recorder_map_paths(struct recorder *recorder, path_mapper *map, void *context)
{
	recorder->agent->map_path = map;
	recorder->agent->map_context = context;
}

static void map_path(const struct agent *agent, uint64_t time, struct event *event)
{
	if (agent->map_path)
		event->node = agent->map_path(agent->map_context, event->thread, time, event->node);
}

bool recorder_place_sample(struct recorder *recorder, const struct record_header *record,
			   size_t size, struct event *event)
{
	struct agent *agent = recorder->agent;
	const struct origin origin = { (pid_t)record->pid, (pid_t)record->tid, record->time };
	struct tracked_process *process = place_thread(recorder, origin, event);

	if (!process || size < sizeof(struct stack_record))
		return false;
	event->node = tally(recorder,
			    stacks_resolve(agent->stacks, agent->tracker, process,
					   (const struct stack_record *)record, size),
			    1);
	map_path(agent, origin.time, event);
	return true;
}

void recorder_move_sample(struct recorder *recorder, struct code *code, uint64_t address,
			  struct event *event)
{
	struct catalog *catalog = recorder->agent->catalog;
	const struct node last = *catalog_node(catalog, event->node);

	if (event->node != ROOT_NODE && catalog_frame(catalog, last.frame)->object == code->object)
		event->node = catalog_intern_node(
			catalog, last.parent, codes_frame(recorder->agent->codes, code, address));
}

bool recorder_place(struct recorder *recorder, struct origin origin, uint64_t count,
		    struct event *event)
{
	const struct tracked_process *process = place_thread(recorder, origin, event);

	if (!process)
		return false;
	event->node = tally(recorder, stacks_recall(recorder->agent->stacks, process, origin.stack),
			    count);
	map_path(recorder->agent, origin.time, event);
	return true;
}

bool recorder_place_under(struct recorder *recorder, struct origin origin, const char *marker,
			  struct event *event)
{
	struct catalog *catalog = recorder->agent->catalog;

	if (!place_thread(recorder, origin, event))
		return false;
	event->node =
		catalog_intern_node(catalog, ROOT_NODE, catalog_intern_marker(catalog, marker));
	return true;
}

struct tracked_process *recorder_process(struct recorder *recorder, pid_t pid)
{
	return tracker_process(recorder->agent->tracker, pid, recorder->agent->now);
}

struct tracked_process *recorder_find_process(struct recorder *recorder, pid_t pid)
{
	return tracker_find(recorder->agent->tracker, pid);
}

struct code *recorder_bind_code(struct recorder *recorder, struct tracked_process *process,
				struct mapping *mapping)
{
	stacks_bind(recorder->agent->stacks, process, mapping);
	return mapping->code;
}

frame_id recorder_code_frame(struct recorder *recorder, struct code *code, uint64_t address)
{
	return codes_frame(recorder->agent->codes, code, address);
}

thread_id recorder_thread(struct recorder *recorder, struct tracked_process *process, pid_t tid,
			  uint64_t time)
{
	return tracker_thread(recorder->agent->tracker, process, tid, time);
}

void recorder_name_frames(struct recorder *recorder)
{
	codes_name_promptly(recorder->agent->codes);
}

uint64_t recorder_now(const struct recorder *recorder)
{
	return recorder->agent->now;
}

void recorder_take_sums(struct recorder *recorder, const struct bpf_map *map, sum_handler *handle,
			void *context)
{
	const struct agent *agent = recorder->agent;

	take_sums(map, agent->detached ? UINT64_MAX : agent->now - SUM_GRACE_NS, handle, context);
}

void recorder_post(struct recorder *recorder, struct record_header *record, size_t size)
{
	record->experiment = recorder->number;
	record->time = record_clock();
	drain_post(recorder->agent->drain, record, size);
}

void recorder_post_stack(struct recorder *recorder, const struct remote_stack *stack)
{
	g_autoptr(GByteArray) record =
		remote_stack_record(stack, !recorder_options(recorder)->no_stacks);

	drain_post(recorder->agent->drain, (const struct record_header *)record->data, record->len);
}

void recorder_emit(struct recorder *recorder, const struct event *event)
{
	struct agent *agent = recorder->agent;

	if (agent->failure)
		return;
	writer_append(agent->writer, event);
	agent->events++;
}

uint64_t recorder_counter(const struct recorder *recorder, uint32_t counter)
{
	const struct kernel *kernel = recorder->agent->kernel;

	return kernel ? kernel_counter(kernel, recorder->number, counter) : 0;
}

void recorder_set_loss(struct recorder *recorder, const char *name, enum unit unit, double amount,
		       const char *text)
{
	agent_set_loss(recorder->agent, recorder->experiment->name, name, unit, amount, text);
}

void recorder_set_fact(struct recorder *recorder, const char *name, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *value = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	catalog_set_fact(recorder->agent->catalog, recorder->agent->host, FACT_RECORDING, name,
			 "%s", value);
}

void recorder_notice(struct recorder *recorder, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	agent_notice(recorder->agent, "%s", text);
}

void recorder_publish_tally(struct recorder *recorder)
{
	const char *const causes[CUT_COUNT] = {
		[CUT_TOO_DEEP] = ("deeper than " G_STRINGIFY(MAX_USER_FRAMES) " frames"),
		[CUT_COPY_ENDED] = recorder_has_bpf(recorder)
					   ? "not copied whole, before their rules were loaded"
				   : MACHINE_IS_X86_64
					   ? "larger than --stack-size, which --sudo lifts"
					   : "larger than --stack-size",
		[CUT_NO_RULE] = "in code without unwind information",
		[CUT_NO_ROOM] = "taken while the ring was full",
		[CUT_STALE_RULES] = "in code that had just been replaced",
		[CUT_FOREIGN] = "of 32-bit programs",
	};
	const struct stack_tally *tally = &recorder->tally;
	g_autoptr(GString) text =
		g_string_new(tally->total - tally->cut[CUT_NONE] == 1
				     ? "stack is truncated, short of its thread's entry"
				     : "stacks are truncated, short of their thread's entry");
	const char *separator = ": ";

	if (!tally->total)
		return;
	for (int cut = CUT_NONE + 1; cut < CUT_COUNT; cut++) {
		if (!tally->cut[cut])
			continue;
		g_string_append_printf(text, "%s%s", separator, causes[cut]);
		separator = "; ";
	}
	recorder_set_loss(recorder, "truncated_stacks", UNIT_COUNT,
			  (double)(tally->total - tally->cut[CUT_NONE]), text->str);
	recorder_set_loss(
		recorder, "guessed_stacks", UNIT_COUNT, (double)tally->guessed,
		"of the stacks followed the frame pointer through code without unwind information, "
		"and may skip a caller");
}

/* `record --events`: the program's own events, from probes that a file of definitions names. */
#include "store/program_events.h"
#include "userspace/capture/clock.h"
#include "userspace/experiments/events/attach.h"
#include "userspace/experiments/events/calls.h"
#include "userspace/experiments/events/places.h"
#include "userspace/experiments/table.h"

#include "events.skel.h"

static const struct {
	const char *name, *text;
} gaps[EVENT_GAPS] = {
	[EVENT_GAP_UNREADABLE] = { "unreadable_values",
				   "of the events lack a value, or were left out for lack of their "
				   "condition: memory was unreadable, or there was no rank or "
				   "result" },
	[EVENT_GAP_UNENDED] = { "unended_calls", "of the probed calls were not seen to end, so "
						 "their spans and exits are missing" },
	[EVENT_GAP_CUT] = { "cut_calls", "of the probed calls outlasted their thread or the "
					 "recording, where their spans end" },
	[EVENT_GAP_UNPROBED] = { "unprobed_functions",
				 "of the events' places could not be probed" },
	[EVENT_GAP_INLINED] = { "inlined_functions", "of the probed functions are also inlined, "
						     "and those calls give no events" },
	[EVENT_GAP_MISSING] = { "missing_functions",
				"of the events' functions and probes were in no recorded process" },
};

static void events_destroy(void *state)
{
	struct events *events = state;

	gates_destroy(events->gates);
	places_deinit(events);
	probes_destroy(events->probes);
	events_bpf__destroy(events->bpf);
	shedding_deinit(&events->shedding);
	g_hash_table_unref(events->threads);
	g_hash_table_unref(events->processes);
	definitions_destroy(events->definitions);
	for (int gap = 0; gap < EVENT_GAPS; gap++)
		g_free(events->first_causes[gap]);
	g_free(events);
}

static void define_stream(struct events *events)
{
	const struct definitions *all = events->definitions;
	struct field_definition fields[MAX_STREAM_FIELDS];

	for (uint32_t i = 0; i < all->field_count; i++)
		fields[i] = (struct field_definition){ all->fields[i].name, all->fields[i].kind,
						       NO_ID };
	events->stream = recorder_define_stream(events->recorder, PROGRAM_EVENTS_STREAM,
						STREAM_TRACE, NO_ID, fields, all->field_count);
}

static bool prepare(struct events *events, GError **error)
{
	const struct session_options *options = recorder_options(events->recorder);

	events->definitions = definitions_parse(options->events_path, options->events_text, error);
	if (!events->definitions)
		return false;
	events->bpf = events_bpf__open();
	if (!events->bpf)
		return fail_errno(error, "cannot open the BPF program of --events");
	define_stream(events);
	shedding_init(&events->shedding, events->recorder, "events",
		      &events->bpf->rodata_budget->budget_settings);
	links_prepare_program(events->bpf->progs.probe_events);
	if (!recorder_load(events->recorder, events->bpf->skeleton, error))
		return false;
	events->probes = probes_create(events->bpf->progs.probe_events, NULL);
	probes_keep_to_returns(events->probes);
	probes_keep_to_starts(events->probes);
	events->gates = gates_create(events->recorder, GATES_AT_NEW_FILES_TOO, error);
	return events->gates && events_attach_early(events, error);
}

static void *events_create(struct recorder *recorder, const char *argument, GError **error)
{
	struct events *events = g_new0(struct events, 1);

	events->recorder = recorder;
	events->processes = g_hash_table_new(NULL, NULL);
	places_init(events);
	event_calls_init(events);
	if (!prepare(events, error))
		g_clear_pointer(&events, events_destroy);
	return events;
}

static bool events_start(void *state, GError **error)
{
	struct events *events = state;

	events->bpf->data->stopped = false;
	gates_start(events->gates);

	g_autoptr(GArray) pids = target_processes(recorder_target(events->recorder));

	for (guint i = 0; i < pids->len; i++)
		events_attach_process(events, g_array_index(pids, pid_t, i));
	return true;
}

static void shed(struct events *events, const struct over_budget_record *record)
{
	const struct event_place *place = events->places->pdata[record->function];

	shedding_apply(&events->shedding, events->probes, record,
		       place ? g_array_index(place->bindings, struct binding, 0).event->place->text
			     : "the catching of exceptions");
}

static void events_handle(void *state, const struct record_header *record, size_t size)
{
	const struct events *events = state;

	if (gates_is_request(record))
		gates_answer(events->gates, record);
	else if (record->type == RECORD_OVER_BUDGET)
		shed(state, (const struct over_budget_record *)record);
	else if (record->type == RECORD_EVENT_REQUEST)
		events_attach_answer(state, (const struct request_record *)record);
	else
		event_calls_take(state, (const struct event_record *)record, size);
}

/* Probes stay over an exec: they name a file and a pid, which both may come again. */
static void events_notice_task(void *state, const struct record_header *record)
{
	struct events *events = state;
	const pid_t pid = (pid_t)record->pid;
	const bool exec = record->type == RECORD_NAME && ((const struct name_record *)record)->exec;

	if (record->type == RECORD_MAP ||
	    (record->type == RECORD_FORK && record->pid == record->tid))
		events_attach_process(events, pid);
	gates_notice_task(events->gates, record);
	if (record->type != RECORD_EXIT && !exec)
		return;
	event_calls_end_thread(events, (pid_t)record->tid, record->time);

	const struct tracked_process *process = recorder_process(events->recorder, pid);

	if (!exec && (!process || process->ended_at))
		events_detach_process(events, pid);
}

static void events_tick(void *state)
{
	struct events *events = state;
	struct recorder *recorder = events->recorder;

	for (int gap = 0; gap < EVENT_GAPS; gap++) {
		g_autofree char *text =
			g_strjoin("; first, ", gaps[gap].text, events->first_causes[gap], NULL);

		recorder_set_loss(recorder, gaps[gap].name, UNIT_COUNT, (double)events->gaps[gap],
				  text);
	}
	recorder_set_loss(
		recorder, "lost_events", UNIT_COUNT,
		(double)(recorder_counter(recorder, COUNTER_LOST_RECORDS) +
			 recorder_counter(recorder, COUNTER_EVENT_NO_STATE)),
		"of the program's own events found the ring full; a lower --budget helps");
	recorder_set_loss(recorder, "late_probes", UNIT_COUNT, (double)gates_missed(events->gates),
			  "times a process ran before its probes were on, and may lack events");
	recorder_set_loss(recorder, "slow_probes", UNIT_COUNT,
			  (double)recorder_counter(recorder, COUNTER_EVENT_HOLD_TIMEOUTS),
			  "times a thread waited in vain for a probe, and may lack events");
}

static void events_stop(void *state)
{
	struct events *events = state;

	events->bpf->data->stopped = true;
	events->stopped_at = record_clock();
	gates_stop(events->gates);
	probes_close(events->probes);
}

static void events_finish(void *state)
{
	struct events *events = state;

	event_calls_end_all(events, events->stopped_at);
	places_report_missing(events);
}

const struct experiment events_experiment = {
	.name = "events",
	.needs_bpf = true,
	.has_probes = true,
	.create = events_create,
	.start = events_start,
	.handle = events_handle,
	.notice_task = events_notice_task,
	.tick = events_tick,
	.stop = events_stop,
	.finish = events_finish,
	.destroy = events_destroy,
};

/* The counters experiment: hardware and software events, per thread or per call path. */
#include "base/clock.h"
#include "userspace/experiments/counters/method.h"
#include "userspace/experiments/table.h"

static const struct {
	const char *name, *pathless;
} modes[MODE_COUNT] = {
	[MODE_TOTAL] = { "total", WHOLE_THREAD_NAME },
	[MODE_SAMPLE] = { "sample", "[unsampled]" },
	[MODE_OVERFLOW] = { "overflow" },
};

struct counting {
	struct ledger ledger;
	const struct method *method;
	void *state;
};

struct perf_event_attr sample_clock(const struct recorder *recorder)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_SECOND / recorder_options(recorder)->frequency,
	};
}

bool fail_on_event(const struct counter_event *event, GError **error)
{
	g_prefix_error(error, "cannot count %s: ", event->name);
	return false;
}

static enum counter_mode mode_named(const char *word)
{
	enum counter_mode mode = 0;

	while (mode < MODE_COUNT && g_ascii_strcasecmp(word, modes[mode].name))
		mode++;
	return mode;
}

/* `mode` stays MODE_COUNT if no word names one. */
static struct counter_plan *read_argument(const char *argument, enum counter_mode *mode,
					  GError **error)
{
	g_auto(GStrv) words = g_strsplit(argument ? argument : "", ",", 0);
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (size_t i = 0; words[i]; i++) {
		const enum counter_mode named = mode_named(g_strstrip(words[i]));

		if (named == MODE_COUNT) {
			if (*words[i])
				g_ptr_array_add(names, words[i]);
		} else if (*mode == MODE_COUNT || *mode == named) {
			*mode = named;
		} else {
			fail_usage(error, "counters has one mode at a time: choose '%s' or '%s'",
				   modes[*mode].name, modes[named].name);
			return NULL;
		}
	}
	g_ptr_array_add(names, NULL);
	return counter_plan_create((const char *const *)names->pdata, error);
}

static bool settle_mode(const struct counter_plan *plan, enum counter_mode *mode, GError **error)
{
	for (unsigned i = 0; i < plan->metric_count; i++) {
		if (!plan->metrics[i].period)
			continue;
		if (*mode != MODE_COUNT && *mode != MODE_OVERFLOW)
			return fail_usage(error,
					  "%s has a period, which only the mode 'overflow' uses: "
					  "leave out '%s' or the period",
					  plan->metrics[i].name, modes[*mode].name);
		*mode = MODE_OVERFLOW;
	}
	if (*mode == MODE_COUNT)
		*mode = MODE_SAMPLE;
	return true;
}

static bool prepare(struct counting *counting, struct recorder *recorder, const char *argument,
		    GError **error)
{
	enum counter_mode mode = MODE_COUNT;
	g_autoptr(CounterPlan) plan = read_argument(argument, &mode, error);
	struct ledger *ledger = &counting->ledger;

	if (!plan || !settle_mode(plan, &mode, error))
		return false;
	if (plan->notice)
		recorder_notice(recorder, "%s", plan->notice);
	recorder_set_fact(recorder, "counted_in",
			  plan->user_only ? "user mode" : "user and kernel mode");
	ledger_init(ledger, recorder, g_steal_pointer(&plan));
	if (mode == MODE_OVERFLOW)
		counting->method = &overflow_method;
	else
		counting->method = recorder_has_bpf(recorder) ? &per_cpu_method : &inherited_method;
	counting->state = g_malloc0(counting->method->state_size);
	if (!counting->method->prepare(counting->state, ledger, &mode, error))
		return false;
	if (!recorder_has_bpf(recorder) &&
	    !ledger_open_reference(ledger, mode != MODE_OVERFLOW, error))
		return false;
	ledger->pathless = modes[mode].pathless;
	recorder_set_fact(recorder, "counters_mode", "%s", modes[mode].name);
	if (mode == MODE_SAMPLE)
		recorder_set_fact(recorder, "frequency", "%d",
				  recorder_options(recorder)->frequency);
	return true;
}

static void counters_destroy(void *state)
{
	struct counting *counting = state;

	if (counting->state)
		counting->method->destroy(counting->state);
	g_free(counting->state);
	ledger_deinit(&counting->ledger);
	g_free(counting);
}

static void *counters_create(struct recorder *recorder, const char *argument, GError **error)
{
	struct counting *counting = g_new0(struct counting, 1);

	if (prepare(counting, recorder, argument, error))
		return counting;
	counters_destroy(counting);
	return NULL;
}

static bool counters_start(void *state, GError **error)
{
	struct counting *counting = state;

	return counting->method->start(counting->state, error) &&
	       (!counting->ledger.reference ||
		perf_events_enable(counting->ledger.reference, error));
}

static void counters_handle(void *state, const struct record_header *record, size_t size)
{
	struct counting *counting = state;

	counting->method->handle(counting->state, record, size);
}

static void counters_notice_task(void *state, const struct record_header *record)
{
	struct counting *counting = state;

	if (counting->method->notice_task)
		counting->method->notice_task(counting->state, record);
}

static void counters_tick(void *state)
{
	struct counting *counting = state;

	counting->method->tick(counting->state);
	ledger_tick(&counting->ledger);
}

static void counters_stop(void *state)
{
	struct counting *counting = state;

	perf_events_disable(counting->ledger.reference);
	counting->method->stop(counting->state);
}

static void counters_finish(void *state)
{
	struct counting *counting = state;

	counting->method->finish(counting->state);
	ledger_finish(&counting->ledger);
}

const struct experiment counters_experiment = {
	.name = "counters",
	.argument = "[=[total|sample|overflow,]EVENT[/PERIOD],...]",
	.summary = "hardware and software events, by call path or by thread",
	.is_portable = true,
	.create = counters_create,
	.start = counters_start,
	.handle = counters_handle,
	.notice_task = counters_notice_task,
	.tick = counters_tick,
	.stop = counters_stop,
	.finish = counters_finish,
	.destroy = counters_destroy,
};

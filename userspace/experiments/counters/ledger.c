#include "userspace/experiments/counters/ledger.h"

#include <unistd.h>

#include "base/clock.h"

#define MEASURE_INTERVAL_NS (100 * NS_PER_MS)
/* An event's descriptors start, stop and are read one by one, which leaves this much in doubt. */
#define SKEW_SHARE 0.005

struct held_counts {
	struct record_header origin; /* its pid is 0 while nothing is held */
	struct counts counts;
};

G_STATIC_ASSERT(MAX_COUNTERS <= MAX_READINGS && MAX_COUNTERS <= MAX_STREAM_FIELDS);

bool is_software_event(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

void ledger_init(struct ledger *ledger, struct recorder *recorder, struct counter_plan *plan)
{
	struct field_definition fields[MAX_COUNTERS];

	*ledger = (struct ledger){ .recorder = recorder, .plan = plan };
	ledger->held = g_array_new(false, true, sizeof(struct held_counts));
	counter_plan_define(plan, recorder_catalog(recorder));
	for (unsigned i = 0; i < plan->metric_count; i++) {
		const struct counter_metric *metric = &plan->metrics[i];

		fields[i] = (struct field_definition){ metric->name, metric->kind, metric->id };
	}
	ledger->stream = recorder_define_stream(recorder, "counters", STREAM_SUMS, NO_ID, fields,
						plan->metric_count);
}

void ledger_deinit(struct ledger *ledger)
{
	g_clear_pointer(&ledger->reference, perf_events_close);
	g_clear_pointer(&ledger->held, g_array_unref);
	g_clear_pointer(&ledger->plan, counter_plan_destroy);
}

static bool needs_counter(const struct counter_event *event)
{
	return event->attr.type != PERF_TYPE_SOFTWARE;
}

bool ledger_open_reference(struct ledger *ledger, bool on_tasks, GError **error)
{
	const struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_TASK_CLOCK,
					       .inherit = on_tasks,
					       .exclude_kernel = true,
					       .exclude_hv = true };
	bool needed = false;

	for (unsigned i = 0; i < ledger->plan->event_count; i++)
		needed |= needs_counter(&ledger->plan->events[i]);
	return !needed || (ledger->reference = perf_events_open(
				   &clock, REACH_TARGET, recorder_target(ledger->recorder), error));
}

void ledger_charge(struct ledger *ledger, struct event place, const struct counts *counts)
{
	const struct counter_plan *plan = ledger->plan;
	int64_t fields[MAX_COUNTERS] = { 0 };
	bool any = false;

	for (unsigned i = 0; i < plan->metric_count; i++) {
		for (unsigned j = 0; j < plan->event_count; j++)
			fields[i] += plan->metrics[i].weights[j] * counts->of[j];
		any |= fields[i] != 0;
	}
	place.stream = ledger->stream;
	place.fields = fields;
	if (any)
		recorder_emit(ledger->recorder, &place);
}

void ledger_charge_pathless(struct ledger *ledger, const struct record_header *origin,
			    const struct counts *counts)
{
	const struct origin thread = { (pid_t)origin->pid, (pid_t)origin->tid, origin->time };
	struct event place = { 0 };

	if (recorder_place_under(ledger->recorder, thread, ledger->pathless, &place))
		ledger_charge(ledger, place, counts);
}

static struct held_counts *held_on(struct ledger *ledger, uint32_t cpu)
{
	if (cpu >= ledger->held->len)
		g_array_set_size(ledger->held, cpu + 1);
	return &g_array_index(ledger->held, struct held_counts, cpu);
}

/* Counts whose stack was lost still belong to their thread. */
static void release(struct ledger *ledger, struct held_counts *held)
{
	if (held->origin.pid)
		ledger_charge_pathless(ledger, &held->origin, &held->counts);
	held->origin.pid = 0;
}

void ledger_hold(struct ledger *ledger, const struct record_header *origin,
		 const struct counts *counts)
{
	struct held_counts *held = held_on(ledger, origin->cpu);

	release(ledger, held);
	*held = (struct held_counts){ *origin, *counts };
}

void ledger_charge_held(struct ledger *ledger, const struct record_header *sample,
			struct event place)
{
	struct held_counts *held = held_on(ledger, sample->cpu);

	if (held->origin.pid && held->origin.tid == sample->tid) {
		ledger_charge(ledger, place, &held->counts);
		held->origin.pid = 0;
	}
}

bool read_single(int fd, struct reading *reading, uint64_t *id)
{
	struct {
		struct reading reading;
		uint64_t id;
	} data;

	if (read(fd, &data, sizeof(data)) != sizeof(data))
		return false;
	*reading = data.reading;
	*id = data.id;
	return true;
}

static struct reading total_of(const struct perf_events *events)
{
	struct reading total = { 0 }, one;
	uint64_t id;

	for (guint i = 0; i < events->events->len; i++) {
		if (!read_single(g_array_index(events->events, struct perf_event, i).fd, &one, &id))
			continue;
		total.count += one.count;
		total.enabled += one.enabled;
		total.running += one.running;
	}
	return total;
}

void ledger_measure(struct ledger *ledger, struct perf_events *const *events, bool force)
{
	const uint64_t now = recorder_now(ledger->recorder);

	if (!force && ledger->measured_at && now - ledger->measured_at < MEASURE_INTERVAL_NS)
		return;
	ledger->measured_at = now;

	const uint64_t reference = ledger->reference ? perf_events_count(ledger->reference) : 0;

	for (unsigned i = 0; i < ledger->plan->event_count; i++) {
		const bool may_wait = needs_counter(&ledger->plan->events[i]) ||
				      (ledger->grouped && ledger->reference);
		struct reading *total = &ledger->totals[i];

		if (!force && !may_wait)
			continue;
		*total = total_of(events[i]);
		if (ledger->reference)
			total->enabled = reference;
		if (!may_wait || (double)total->running > (double)total->enabled * (1 - SKEW_SHARE))
			total->enabled = total->running;
	}
}

/* The least share of its time for which one of the metric's events was counting. */
static double counted_share(const struct ledger *ledger, const struct counter_metric *metric)
{
	double share = 1;

	for (unsigned i = 0; i < ledger->plan->event_count; i++) {
		const struct reading *total = &ledger->totals[i];

		if (metric->weights[i] && scaling_is_needed(total))
			share = MIN(share, (double)total->running / (double)total->enabled);
	}
	return share;
}

void ledger_tick(struct ledger *ledger)
{
	for (unsigned i = 0; i < ledger->plan->metric_count; i++) {
		const struct counter_metric *metric = &ledger->plan->metrics[i];
		const double share = counted_share(ledger, metric);

		if (share <= 0 || share >= 1)
			continue;

		g_autofree char *caveat = g_strdup_printf(
			"%sscaled up from %d%% of the time: the events took turns on the counters",
			ledger->plan->user_only ? "user mode only, and " : "", (int)(share * 100));

		catalog_mark_metric(recorder_catalog(ledger->recorder), metric->id,
				    METRIC_ESTIMATED, caveat);
	}
}

void ledger_finish(struct ledger *ledger)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	for (guint cpu = 0; cpu < ledger->held->len; cpu++)
		release(ledger, held_on(ledger, cpu));
	for (unsigned i = 0; i < ledger->plan->metric_count; i++) {
		const struct counter_metric *metric = &ledger->plan->metrics[i];

		if (counted_share(ledger, metric) > 0)
			continue;
		catalog_mark_metric(recorder_catalog(ledger->recorder), metric->id,
				    METRIC_INCOMPLETE, "not counted: it never got a counter");
		g_strv_builder_add(builder, metric->name);
	}

	g_auto(GStrv) names = g_strv_builder_end(builder);
	g_autofree char *list = g_strjoinv(", ", names);
	g_autofree char *text = g_strdup_printf(
		"metrics were not counted, since the counters were never free for them: %s; "
		"record fewer events at a time",
		list);

	recorder_set_loss(ledger->recorder, "uncounted_metrics", UNIT_COUNT, g_strv_length(names),
			  text);
}

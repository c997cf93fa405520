#include "userspace/experiments/counters/events.h"

#include "userspace/experiments/counters/advice.h"
#include "userspace/experiments/counters/sets.h"
#include "userspace/experiments/counters/trial.h"
#include "userspace/system.h"

enum {
	LONGEST_NAME = 400,
	MAX_WORDS = 200, /* each is tried on the kernel, even a repeated one */
};

static bool fail_too_many(GError **error)
{
	return fail_usage(error, "at most %d events and metrics can be counted in one run",
			  MAX_COUNTERS);
}

/* Its index in the plan; MAX_COUNTERS if there is no room. */
static unsigned intern_event(struct counter_plan *plan, const struct counter_event *event)
{
	unsigned i = 0;

	/* The structure has no padding, and all that was not set is 0. */
	while (i < plan->event_count &&
	       memcmp((const char *)&plan->events[i].attr, (const char *)&event->attr,
		      sizeof(event->attr)) != 0)
		i++;
	if (i == plan->event_count && i < MAX_COUNTERS)
		plan->events[plan->event_count++] =
			(struct counter_event){ g_strdup(event->name), event->attr };
	return i;
}

static bool add_counter(struct counter_plan *plan, const struct counter *counter, uint64_t period,
			GError **error)
{
	for (unsigned i = 0; i < plan->metric_count; i++) {
		struct counter_metric *known = &plan->metrics[i];

		if (!g_str_equal(known->name, counter->name))
			continue;
		if (period && known->period && period != known->period)
			return fail_usage(error, "%s has two periods: give it one", known->name);
		known->period = MAX(known->period, period);
		return true;
	}
	if (plan->metric_count == MAX_COUNTERS)
		return fail_too_many(error);

	const bool is_time = event_is_clock(&counter->events[0].attr);
	struct counter_metric *metric = &plan->metrics[plan->metric_count++];

	*metric = (struct counter_metric){
		.name = g_strdup(counter->name),
		.description =
			g_strconcat(counter->description,
				    plan->user_only && !is_time ? ", in user mode" : "", NULL),
		.unit = is_time ? UNIT_SECONDS : UNIT_COUNT,
		.kind = is_time ? FIELD_NANOSECONDS : FIELD_INTEGER,
		.period = period,
		.id = NO_ID,
	};
	for (unsigned i = 0; i < counter->count; i++) {
		if (counter->weights[i] == 0)
			continue;

		const unsigned event = intern_event(plan, &counter->events[i]);

		if (event == MAX_COUNTERS)
			return fail_too_many(error);
		metric->weights[event] += counter->weights[i];
	}
	return true;
}

static bool refuse(const char *name, const GError *reason, GError **error)
{
	g_autofree char *similar =
		reason->code == PERFK_ERROR_USAGE ? similar_counter_names(name) : NULL;

	if (similar)
		return fail_usage(error, "cannot count '%s': %s; did you mean: %s", name,
				  reason->message, similar);

	g_autofree char *sets = counting_sets();
	g_autofree char *events = counting_perf_events();
	g_autofree char *presets = counting_presets();

	g_set_error(error, PERFK_ERROR, reason->code,
		    "cannot count '%s': %s. These count here: %s%s%s; and the sets: %s", name,
		    reason->message, events, *presets ? ", " : "", presets, sets);
	return false;
}

static bool add_event_name(struct counter_plan *plan, const char *name, uint64_t period,
			   GError **error)
{
	g_autoptr(GError) reason = NULL;
	g_autoptr(Counter) counter = counter_try(name, &reason);

	return counter ? add_counter(plan, counter, period, error) : refuse(name, reason, error);
}

static bool add_name(struct counter_plan *plan, const char *name, uint64_t period, GError **error)
{
	const struct counter_set *set = counter_set_find(name);

	if (!set)
		return add_event_name(plan, name, period, error);

	g_autoptr(GError) reason = NULL;
	g_auto(GStrv) members = counter_set_choose(set, &reason);

	if (!members)
		return refuse(set->name, reason, error);
	for (size_t i = 0; members[i]; i++)
		if (!add_event_name(plan, members[i], period, error))
			return false;
	return true;
}

static bool add_word(struct counter_plan *plan, const char *word, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(word, "/", 2);
	guint64 period = 0;

	if (strlen(word) > LONGEST_NAME)
		return fail_usage(error, "a counter's name has at most %d characters",
				  LONGEST_NAME);
	if (!parts[0] || (!*g_strstrip(parts[0]) && !parts[1]))
		return true;
	if (parts[1] && (!*parts[0] || !g_ascii_string_to_unsigned(g_strstrip(parts[1]), 10, 1,
								   INT64_MAX, &period, NULL)))
		return fail_usage(error,
				  "'%s' is not NAME/PERIOD: a period is a whole number of events "
				  "above 0, as in cycles/1000000",
				  word);
	return add_name(plan, parts[0], period, error);
}

static bool add_default(struct counter_plan *plan, GError **error)
{
	g_autoptr(GError) reason = NULL;

	if (hardware_counts(&reason))
		return add_name(plan, "ipc", 0, error);
	plan->notice = g_strconcat(reason->message, ": counting software events instead", NULL);
	return add_name(plan, "software", 0, error);
}

struct counter_plan *counter_plan_create(const char *const *words, GError **error)
{
	g_autoptr(CounterPlan) plan = g_new0(struct counter_plan, 1);

	if (words && g_strv_length((char **)words) > MAX_WORDS) {
		fail_usage(error, "a list of counters has at most %d names", MAX_WORDS);
		return NULL;
	}
	if (!system_can_sample_own(error))
		return NULL;
	plan->user_only = !system_can_sample_kernel(NULL);
	for (size_t i = 0; words && words[i]; i++)
		if (!add_word(plan, words[i], error))
			return NULL;
	if (plan->metric_count == 0 && !add_default(plan, error))
		return NULL;
	counter_plan_add_ratios(plan);
	return g_steal_pointer(&plan);
}

void counter_plan_destroy(struct counter_plan *plan)
{
	if (!plan)
		return;
	for (unsigned i = 0; i < MAX_COUNTERS; i++) {
		g_free(plan->events[i].name);
		g_free(plan->metrics[i].name);
		g_free(plan->metrics[i].description);
		g_free(plan->ratios[i].name);
		g_free(plan->ratios[i].formula);
		g_free(plan->ratios[i].description);
	}
	g_free(plan->notice);
	g_free(plan);
}

static metric_id define(struct catalog *catalog, const char *name, const char *description,
			enum unit unit, const char *formula)
{
	const struct metric metric = {
		.name = catalog_intern_string(catalog, name),
		.description = catalog_intern_string(catalog, description),
		.formula = catalog_intern_string(catalog, formula),
		.unit = unit,
		.parent = NO_ID,
	};

	return catalog_intern_metric(catalog, &metric);
}

void counter_plan_define(struct counter_plan *plan, struct catalog *catalog)
{
	for (unsigned i = 0; i < plan->metric_count; i++) {
		struct counter_metric *metric = &plan->metrics[i];

		metric->id = define(catalog, metric->name, metric->description, metric->unit, NULL);
	}
	for (unsigned i = 0; i < plan->ratio_count; i++) {
		const struct counter_ratio *ratio = &plan->ratios[i];

		define(catalog, ratio->name, ratio->description, UNIT_RATIO, ratio->formula);
	}
}

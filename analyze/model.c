#include "analyze/model.h"

#include "analyze/data/structures.h"
#include "analyze/data/variable.h"
#include "analyze/derived/derived.h"
#include "analyze/diagnosis.h"
#include "analyze/format.h"
#include "analyze/import/import.h"
#include "analyze/load/phases.h"
#include "analyze/losses.h"
#include "analyze/merge/runs.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/combine.h"
#include "store/event_batch.h"
#include "store/flow/graph.h"

static void survey_hosts(struct model *model)
{
	const uint32_t hosts = catalog_count(model->catalog, TABLE_HOSTS);

	model->has_stacks = hosts == 0;
	for (host_id id = 0; id < hosts; id++) {
		const struct host *host = catalog_host(model->catalog, id);

		model->span.from = id ? MIN(model->span.from, host->start) : host->start;
		model->span.to = id ? MAX(model->span.to, host->end) : host->end;
		if (g_strcmp0(catalog_find_fact(model->catalog, id, "stacks"), "none") != 0)
			model->has_stacks = true;
	}
}

static bool holds_scaling_models(const struct model *model)
{
	return catalog_count(model->catalog, TABLE_METRICS) > 0 &&
	       catalog_metric(model->catalog, 0)->type == VALUE_SCALING;
}

struct model *model_open(const char *path, struct time_range range, GError **error)
{
	return model_open_from(path, NULL, range, NULL, error);
}

struct model *model_open_from(const char *path, const struct reader *opened,
			      struct time_range range, const char *phase, GError **error)
{
	g_autoptr(Model) model = g_new0(struct model, 1);

	model->path = g_strdup(path);
	model->range = range;
	model->reader = opened ? reader_reopen(opened, error) : recording_open(path, error);
	if (!model->reader)
		return NULL;
	model->catalog = reader_catalog(model->reader);
	survey_hosts(model);
	model->is_profile =
		(model_fact(model, IMPORTED_FROM_FACT) || holds_scaling_models(model)) &&
		model->span.to <= model->span.from &&
		catalog_count(model->catalog, TABLE_STREAMS) == 0;
	if ((model->is_profile || model_is_mean(model)) &&
	    (phase || range.from != ALL_TIME.from || range.to != ALL_TIME.to)) {
		fail_usage(error,
			   "%s is a profile, which has sums but no times: --time and --phase need "
			   "a recording or a trace",
			   path);
		return NULL;
	}
	if (flow_is_stored(model->reader) && (phase || range.from > 0 || range.to != INT64_MAX)) {
		fail_usage(error,
			   "%s was recorded with --flow, which keeps no times to select by; record "
			   "without it",
			   path);
		return NULL;
	}
	/* An unfinished recording's events may be newer than its hosts' ends. */
	if (reader_state(model->reader) == RECORDING_FINISHED && range.from > model->span.to) {
		fail_usage(error, "--time begins after the end of %s, which is %.3f seconds long",
			   path, (double)model->span.to / NS_PER_SECOND);
		return NULL;
	}
	if (phase) {
		model->phase = phase_filter_create(model, phase, error);
		if (!model->phase)
			return NULL;
	}
	model->profile = phase ? profile_of_phase(model, error)
			       : reader_profile(model->reader, range, error);
	return model->profile ? g_steal_pointer(&model) : NULL;
}

void model_close(struct model *model)
{
	if (!model)
		return;
	derived_destroy(model->derived);
	model_forget_diagnosis(model);
	g_clear_pointer(&model->profile, profile_destroy);
	phase_filter_destroy(model->phase);
	variable_filter_destroy(model->variable);
	g_clear_pointer(&model->reader, reader_close);
	g_free(model->path);
	g_free(model);
}

int64_t model_time_within(const struct model *model, thread_id thread, int64_t from, int64_t to)
{
	from = MAX(from, model->range.from);
	to = MIN(to, model->range.to);
	if (model->phase)
		return intervals_overlap(model_phase_of(model, thread),
					 (struct time_range){ from, to });
	return to > from ? to - from : 0;
}

bool model_holds(const struct model *model, thread_id thread, int64_t time)
{
	return time >= model->range.from && time < model->range.to &&
	       (!model->phase || intervals_hold(model_phase_of(model, thread), time));
}

int64_t model_event_time(const struct model *model, const struct event *event, int64_t duration)
{
	const struct time_range own = { event->time, time_after(event->time, duration) };
	const int calls = model->phase ? model->phase->calls_fields[event->stream] : -1;

	if (calls < 0 || event->fields[calls] <= 1)
		return model_time_within(model, event->thread, own.from, own.to);

	const struct time_range left = common_range(own, model->range);

	return left.to > left.from && intervals_hold(model_phase_of(model, event->thread), own.from)
		       ? left.to - left.from
		       : 0;
}

int64_t model_event_end(const struct model *model, const struct event *event)
{
	return event_end(catalog_stream(model->catalog, event->stream), event->time, event->fields);
}

const struct intervals *model_phase_of(const struct model *model, thread_id thread)
{
	return &model->phase->by_process[catalog_thread(model->catalog, thread)->process];
}

const char *model_fact(const struct model *model, const char *name)
{
	const char *value = NULL;

	for (host_id host = 0; !value && host < catalog_count(model->catalog, TABLE_HOSTS); host++)
		value = catalog_find_fact(model->catalog, host, name);
	return value;
}

const char *model_why_flat(const struct model *model)
{
	return model->is_profile ? "is a flat profile" : "was recorded with --no-stacks";
}

bool model_is_mean(const struct model *model)
{
	return has_loss(model->catalog, AVERAGED_RUNS_LOSS);
}

/* 0 for a minimum or maximum. */
static double sum_of(const struct model *model, metric_id metric)
{
	size_t count = 0;
	const struct cell *cells = profile_cells(model->profile, metric, &count);
	double sum = 0;

	for (size_t i = 0; metric_is_summed(model->catalog, metric) && i < count; i++)
		sum += cells[i].value;
	return sum;
}

metric_id model_only_child(const struct model *model, metric_id metric)
{
	metric_id child = NO_ID;

	for (metric_id id = 0; id < catalog_count(model->catalog, TABLE_METRICS); id++) {
		if (catalog_metric(model->catalog, id)->parent != metric)
			continue;
		if (child != NO_ID)
			return NO_ID;
		child = id;
	}
	return child != NO_ID && sum_of(model, child) >= sum_of(model, metric) * (1 - 1e-9) ? child
											    : NO_ID;
}

metric_id model_region_time(const struct model *model)
{
	/* Scalasca's `time` also holds that of idle threads. */
	const metric_id execution = catalog_find_metric(model->catalog, "execution");
	const metric_id time =
		execution == NO_ID ? catalog_find_metric(model->catalog, "time") : execution;

	if (time == NO_ID || catalog_metric(model->catalog, time)->formula ||
	    !model_fact(model, IMPORTED_FROM_FACT))
		return NO_ID;
	return time;
}

metric_id model_work_metric(const struct model *model)
{
	const metric_id time = model_region_time(model);

	return time == NO_ID ? catalog_find_metric(model->catalog, "cpu") : time;
}

/* What tells most about the accesses to data: their time, the first cache's misses, or reads. */
static metric_id default_data_metric(const struct model *model)
{
	static const char *const patterns[] = { "mem_time", "*_l1_misses", "mem_reads" };
	const struct catalog *catalog = model->catalog;

	if (catalog_find_stream(catalog, ACCESSES_STREAM) == NO_ID)
		return NO_ID;
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		for (metric_id id = 0; id < catalog_count(catalog, TABLE_METRICS); id++)
			if (text_matches(patterns[i], metric_name(catalog, id)) &&
			    is_data_metric(catalog, id) && sum_of(model, id) > 0)
				return id;
	return NO_ID;
}

metric_id model_default_metric(const struct model *model)
{
	const uint32_t count = catalog_count(model->catalog, TABLE_METRICS);
	metric_id metric = 0;

	if (count == 0)
		return NO_ID;
	if (holds_scaling_models(model))
		return 0;
	while (metric < count && sum_of(model, metric) == 0)
		metric++;
	if (metric == count)
		metric = 0;

	const metric_id child = model_only_child(model, metric);
	const metric_id cpu = catalog_find_metric(model->catalog, "cpu");
	const metric_id of_data = default_data_metric(model);

	if (of_data != NO_ID && (model->variable || cpu == NO_ID || sum_of(model, cpu) == 0))
		return of_data;
	if (cpu == NO_ID && model_region_time(model) != NO_ID)
		return metric;
	/* In the sum with waits, threads that sleep for ever would hide all work. */
	if (cpu != NO_ID && catalog_metric(model->catalog, cpu)->parent == metric &&
	    sum_of(model, cpu) > 0)
		return cpu;
	return child == NO_ID ? metric : child;
}

const char *function_name(const struct catalog *catalog, function_id function)
{
	return catalog_string(catalog, catalog_function(catalog, function)->name);
}

const char *object_name(const struct catalog *catalog, object_id object)
{
	return path_tail(catalog_string(catalog, catalog_object(catalog, object)->path));
}

const char *metric_name(const struct catalog *catalog, metric_id metric)
{
	return catalog_string(catalog, catalog_metric(catalog, metric)->name);
}

const struct site *leaf_site(const struct catalog *catalog, node_id node)
{
	const struct frame *frame = catalog_frame(catalog, catalog_node(catalog, node)->frame);

	return &frame->sites[frame->site_count - 1];
}

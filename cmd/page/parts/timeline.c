/*
 * What the timeline draws over the streams: the sections "timeline:messages", ":waits", ":path"
 * and ":phases". Each lists spans by location and start, and says how many there were in all.
 */
#include <math.h>

#include "analyze/causes/critical_path.h"
#include "analyze/export/messages.h"
#include "analyze/load/phases.h"
#include "analyze/patterns/results.h"
#include "base/clock.h"
#include "base/compare.h"
#include "cmd/page/page.h"
#include "store/id_index.h"

enum {
	DETAILS = 3,
	MOST_MEGABYTES = 100, /* more spans would slow every drawing */
};

struct span {
	uint32_t location;
	struct time_range time;
	int64_t details[DETAILS];
	uint64_t weight; /* when there are too many, the heaviest stay */
};

struct spans {
	struct page *page;
	GArray *kept;
	uint32_t most;
	int64_t total, undrawable;
	uint64_t least_weight;
};

struct overlay {
	const char *section;
	uint32_t most; /* for each megabyte that the page may take */
	bool (*collect)(struct spans *spans, GError **error);
	const char *details[DETAILS];
	/* Gives the page's id for the first detail, so that only what is kept gets one. */
	uint32_t (*first_id)(struct page *page, uint32_t id);
};

static int heaviest_first(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(b->weight, a->weight);
}

/* A span comes before those within it, and a pattern before those that refine it. */
static int in_drawing_order(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(a->location, b->location) ?: COMPARE(a->time.from, b->time.from)
		?: COMPARE(b->time.to, a->time.to) ?: COMPARE(a->details[1], b->details[1]);
}

static void drop_lightest(struct spans *spans)
{
	if (spans->kept->len <= spans->most)
		return;
	g_array_sort(spans->kept, heaviest_first);
	g_array_set_size(spans->kept, spans->most);
	spans->least_weight = g_array_index(spans->kept, struct span, spans->most - 1).weight;
}

static void offer(struct spans *spans, const struct span *span)
{
	spans->total++;
	if (span->weight < spans->least_weight)
		return;
	g_array_append_vals(spans->kept, span, 1);
	if (spans->kept->len >= 2 * spans->most)
		drop_lightest(spans);
}

/* Cuts it to the page's time, and weighs it by its length. */
static void offer_on_thread(struct spans *spans, thread_id thread, struct span span)
{
	span.location = page_location(spans->page, thread);
	span.time = common_range(span.time, spans->page->selection->model->range);
	if (span.location == NO_ID || span.time.from >= span.time.to)
		return;
	span.weight = (uint64_t)span.time.to - (uint64_t)span.time.from;
	offer(spans, &span);
}

/* Their weights are random, so that those that stay show the traffic as it was. */
static void take_message(void *context, const struct matched_message *message, bool sent,
			 bool received)
{
	struct spans *spans = context;
	const struct traced_call *send = &message->send.start, *receive = &message->receive.end;

	if (!sent || !received) {
		spans->undrawable++;
		return;
	}
	offer(spans, &(struct span){ page_location(spans->page, send->thread),
				     { send->enter, arrival_time(receive) },
				     { page_location(spans->page, receive->thread), message->bytes,
				       message->tag },
				     hash_mix((uint64_t)spans->total) });
}

static bool collect_messages(struct spans *spans, GError **error)
{
	return visit_selected_messages(spans->page->selection, take_message, spans, error);
}

static void take_wait(void *context, metric_id metric, const struct pattern_instance *instance)
{
	struct spans *spans = context;
	const struct selection *selection = spans->page->selection;
	const int64_t start = MAX(instance->start, selection->model->range.from);
	const uint32_t cause =
		instance->cause == NO_ID ? NO_ID : page_location(spans->page, instance->cause);

	if (selection_holds_path(selection, instance->node))
		offer_on_thread(
			spans, instance->thread,
			(struct span){
				.time = { start, time_after(start, llround(instance->seconds *
									   NS_PER_SECOND)) },
				.details = { instance->node, metric, (int32_t)cause } });
}

static bool collect_waits(struct spans *spans, GError **error)
{
	const struct pattern_results *results = spans->page->selection->model->patterns;

	return !results || pattern_results_visit(results, take_wait, spans, error);
}

static void take_segment(void *spans, const struct path_segment *segment)
{
	offer_on_thread(spans, segment->thread,
			(struct span){ .time = { segment->from, segment->to } });
}

static bool collect_path(struct spans *spans, GError **error)
{
	const struct model *model = spans->page->selection->model;

	return !model->causes || catalog_find_metric(model->catalog, "critical_path") == NO_ID ||
	       causes_visit_path(model->causes, take_segment, spans, error);
}

static void take_pass(void *spans, const struct phase_pass *pass)
{
	offer_on_thread(spans, pass->thread,
			(struct span){ .time = pass->time, .details = { pass->name } });
}

static bool collect_phases(struct spans *spans, GError **error)
{
	return visit_phases(spans->page->selection->model->reader, take_pass, spans, error);
}

/* A span takes about eight bytes of the page. */
static const struct overlay overlays[] = {
	{ "timeline:messages", 7000, collect_messages, { "peer", "bytes", "tag" } },
	{ "timeline:waits", 8000, collect_waits, { "node", "metric", "cause" }, page_node },
	{ "timeline:path", 2000, collect_path },
	{ "timeline:phases", 3000, collect_phases, { "name" }, page_string },
};

static void add_spans(const struct spans *spans, const struct overlay *overlay)
{
	g_autoptr(Section) section = section_create();
	struct numbers *locations = section_column(section, "location", CODING_STEPS);
	struct numbers *times = section_column(section, "time", CODING_STEPS);
	struct numbers *durations = section_column(section, "duration", CODING_INTEGERS);
	struct numbers *details[DETAILS] = {};

	for (size_t d = 0; d < DETAILS && overlay->details[d]; d++)
		details[d] = section_column(section, overlay->details[d], CODING_INTEGERS);
	for (guint i = 0; i < spans->kept->len; i++) {
		struct span span = g_array_index(spans->kept, struct span, i);

		if (overlay->first_id)
			span.details[0] = overlay->first_id(spans->page, (uint32_t)span.details[0]);
		numbers_add(locations, span.location);
		numbers_add(times, span.time.from);
		numbers_add(durations,
			    (int64_t)((uint64_t)span.time.to - (uint64_t)span.time.from));
		for (size_t d = 0; d < DETAILS && details[d]; d++)
			numbers_add(details[d], span.details[d]);
	}
	json_object_set_new(section->json, "total", json_integer(spans->total));
	json_object_set_new(section->json, "undrawable", json_integer(spans->undrawable));
	/* --phase may take a piece out of a wait, which then seems to end early. */
	json_object_set_new(section->json, "whole",
			    json_boolean(spans->total == spans->kept->len &&
					 !spans->page->selection->model->phase));
	page_add_section(spans->page, overlay->section, section);
}

bool add_timeline(struct page *page, GError **error)
{
	const uint32_t megabytes = CLAMP(page->most_bytes / 1000000, 1, MOST_MEGABYTES);

	for (size_t i = 0; i < G_N_ELEMENTS(overlays); i++) {
		g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct span));
		struct spans spans = { page, kept, overlays[i].most * megabytes };

		if (!overlays[i].collect(&spans, error))
			return false;
		drop_lightest(&spans);
		g_array_sort(kept, in_drawing_order);
		if (spans.total || spans.undrawable)
			add_spans(&spans, &overlays[i]);
	}
	return true;
}

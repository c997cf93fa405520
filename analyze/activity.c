#include "analyze/activity.h"

#include "analyze/format.h"
#include "analyze/grouping.h"
#include "analyze/mpi/streams.h"
#include "base/clock.h"
#include "store/flow/graph.h"

#define STRIP_WIDTH 40
#define MOSTLY 0.75
#define PARTLY 0.25

const struct wait_cause wait_causes[WAIT_CAUSES] = {
	{ "wait_io", "I/O", 'i' },
	{ "wait_lock", "lock", 'l' },
	{ "wait_sleep", "sleep", 's' },
	{ "wait_fault", "fault", 'f' },
	{ "wait_runnable", "runnable", 'r' },
	{ "wait_other", "other", 'o' },
};

/* A strip's layers are the causes, and then these. */
enum {
	RUNNING = WAIT_CAUSES,
	ALIVE,
	LAYERS
};

/* Nanoseconds of all of a group's threads, in one place of the strip. */
struct slot {
	float time[LAYERS];
};

struct strips {
	const struct model *model;
	const struct catalog *catalog;
	struct time_range range;
	double step; /* nanoseconds for each slot */
	bool exact;  /* from the scheduler, not from samples */
	metric_id metrics[ALIVE];
	struct slot **rows_by_thread;
	struct slot *slots;
};

double sum_named(const struct selection *selection, const char *metric)
{
	const metric_id id = catalog_find_metric(selection->catalog, metric);

	return id == NO_ID ? 0 : selection_sum(selection, id);
}

/* The share of some slots' time that --phase leaves. */
static double share_in_phase(const struct strips *strips, thread_id thread, double first,
			     double last)
{
	const int64_t from = strips->range.from + (int64_t)(first * strips->step);
	const int64_t to = strips->range.from + (int64_t)(last * strips->step);

	return to > from ? (double)model_time_within(strips->model, thread, from, to) /
				   (double)(to - from)
			 : 0;
}

/* Spreads an amount evenly over `length` nanoseconds. --phase cuts it if it `lasts` for those. */
static void spread(struct strips *strips, thread_id thread, int layer, double amount, double from,
		   double length, bool lasts)
{
	const double start = (from - (double)strips->range.from) / strips->step;
	const double width = MAX(length, 1) / strips->step;

	for (int i = (int)CLAMP(start, 0, STRIP_WIDTH); i < STRIP_WIDTH && i < start + width; i++) {
		const double first = MAX(i, start), last = MIN(i + 1, start + width);
		const double share = lasts && strips->model->phase
					     ? share_in_phase(strips, thread, first, last)
					     : 1;

		strips->rows_by_thread[thread][i].time[layer] +=
			(float)(share * amount * (last - first) / width);
	}
}

static int layer_of(const struct strips *strips, metric_id metric)
{
	for (int layer = 0; metric != NO_ID && layer < ALIVE; layer++)
		if (strips->metrics[layer] == metric)
			return layer;
	return -1;
}

/* Sums lie in the middle of their `span`, and samples in that of their period. */
static void add_event(struct strips *strips, const struct event *event, int span_field)
{
	const struct stream *stream = catalog_stream(strips->catalog, event->stream);

	for (uint32_t i = 0; i < stream->field_count; i++) {
		const int layer =
			event->fields[i] > 0 ? layer_of(strips, stream->fields[i].metric) : -1;
		const double amount = (double)event->fields[i];
		const double length = span_field < 0 ? amount : (double)event->fields[span_field];
		const bool lasts = stream->fields[i].kind == FIELD_DURATION;
		const double lead = lasts ? 0 : length / 2;

		if (layer >= 0)
			spread(strips, event->thread, layer, amount, (double)event->time - lead,
			       length, lasts);
	}
}

static bool add_events(struct strips *strips, const struct selection *selection, GError **error)
{
	const uint32_t count = catalog_count(strips->catalog, TABLE_STREAMS);
	g_autofree bool *wanted = g_new0(bool, count + 1);
	g_autofree int *span_fields = g_new0(int, count + 1);
	GError *failure = NULL;

	for (stream_id id = 0; id < count; id++) {
		const struct stream *stream = catalog_stream(strips->catalog, id);

		span_fields[id] = catalog_find_field(strips->catalog, id, "span");
		for (uint32_t i = 0; i < stream->field_count; i++)
			wanted[id] |= layer_of(strips, stream->fields[i].metric) >= 0;
	}

	g_autoptr(SelectionScan) scan = selection_scan_open(selection, wanted, false);

	for (const struct event *event; (event = selection_scan_next(scan, &failure));)
		add_event(strips, event, span_fields[event->stream]);
	return pass_failure(failure, error);
}

static void add_lives(struct strips *strips, const struct selection *group, struct slot *row)
{
	for (uint32_t i = 0; i < group->thread_count; i++) {
		const struct thread *thread = catalog_thread(strips->catalog, group->threads[i]);
		const double life = (double)thread->end - (double)thread->start;

		strips->rows_by_thread[group->threads[i]] = row;
		spread(strips, group->threads[i], ALIVE, life, (double)thread->start, life, true);
	}
}

struct strips *strips_create(const struct selection *selection, const GPtrArray *groups,
			     GError **error)
{
	const struct catalog *catalog = selection->catalog;
	const struct model *model = selection->model;
	g_autoptr(Strips) strips = g_new0(struct strips, 1);

	strips->model = model;
	strips->catalog = catalog;
	strips->range = (struct time_range){ MAX(model->range.from, model->span.from),
					     MIN(model->range.to, model->span.to) };
	strips->step = MAX((double)strips->range.to - (double)strips->range.from, 1) / STRIP_WIDTH;
	/* Exact running time has no call paths for --function to choose from. */
	strips->exact = catalog_find_metric(catalog, "running") != NO_ID;
	strips->metrics[RUNNING] = catalog_find_metric(
		catalog, strips->exact && !selection->focus ? "running" : "cpu");
	for (int cause = 0; cause < WAIT_CAUSES; cause++)
		strips->metrics[cause] = catalog_find_metric(catalog, wait_causes[cause].metric);
	strips->rows_by_thread = g_new0(struct slot *, catalog_count(catalog, TABLE_THREADS) + 1);
	strips->slots = g_new0(struct slot, (size_t)groups->len * STRIP_WIDTH + 1);
	for (size_t i = 0; i < groups->len; i++)
		add_lives(strips, &((const struct group *)groups->pdata[i])->selection,
			  strips->slots + i * STRIP_WIDTH);
	return add_events(strips, selection, error) ? g_steal_pointer(&strips) : NULL;
}

void strips_destroy(struct strips *strips)
{
	if (!strips)
		return;
	g_free(strips->rows_by_thread);
	g_free(strips->slots);
	g_free(strips);
}

bool strips_have_data(const struct strips *strips)
{
	return strips->exact ||
	       (strips->metrics[RUNNING] != NO_ID && !flow_is_declared(strips->catalog));
}

static char letter_for(const struct slot *slot)
{
	const float *time = slot->time;
	int cause = 0;

	if (time[ALIVE] <= 0)
		return ' ';
	if (time[RUNNING] >= MOSTLY * time[ALIVE])
		return '#';
	for (int other = 1; other < WAIT_CAUSES; other++)
		if (time[other] > time[cause])
			cause = other;

	const bool runs_partly = time[RUNNING] >= PARTLY * time[ALIVE];

	if (time[cause] <= 0)
		return runs_partly ? '+' : '.';
	if (runs_partly)
		return g_ascii_toupper(wait_causes[cause].letter);
	return wait_causes[cause].letter;
}

char *strips_draw(const struct strips *strips, size_t group)
{
	char letters[STRIP_WIDTH + 1] = { 0 };

	for (size_t i = 0; i < STRIP_WIDTH; i++)
		letters[i] = letter_for(&strips->slots[group * STRIP_WIDTH + i]);
	return g_strdup_printf("|%s|", letters);
}

char *strips_legend(const struct strips *strips)
{
	g_autofree char *step = format_amount(strips->step / NS_PER_SECOND, UNIT_SECONDS);
	GString *legend = g_string_new(NULL);

	g_string_printf(legend, "%s a place: # running, ", step);
	if (!strips->exact)
		return g_string_free(
			g_string_append(legend, "+ partly, . hardly or not (from CPU samples)"),
			FALSE);
	for (int cause = 0; cause < WAIT_CAUSES; cause++)
		g_string_append_printf(legend, "%c %s, ", wait_causes[cause].letter,
				       wait_causes[cause].word);
	return g_string_free(g_string_append(legend, ". unknown; a capital ran partly"), FALSE);
}

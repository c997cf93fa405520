/* The chart of a selection's traffic. */
#include "analyze/chart/building.h"
#include "analyze/format.h"
#include "analyze/mpi/streams.h"
#include "analyze/order/causal.h"
#include "analyze/order/lanes.h"
#include "analyze/traces.h"
#include "store/program_events.h"

enum {
	/* Read past the last step: causal order is not quite that of the clocks. */
	LOOK_AHEAD = 20000,
};

struct tracing {
	const struct selection *selection;
	struct chart *chart;
	struct chart_limits limits;
	struct causal_scan *scan;
	bool *threads;	     /* by id: whether it is shown */
	uint32_t *last_step; /* by lifeline: the index of its latest step, plus 1 */
	GHashTable *sends;   /* by serial: the index of each whose receive has not come */
	GHashTable *bars;    /* by a collective's id: the index of its latest step */
	GArray *entries;     /* of struct causal_event: collectives that have not been left */
	bool is_full;
	int64_t cut_time;
};

static void tracing_deinit(struct tracing *tracing)
{
	chart_destroy(tracing->chart);
	causal_close(tracing->scan);
	g_free(tracing->threads);
	g_free(tracing->last_step);
	g_hash_table_unref(tracing->sends);
	g_hash_table_unref(tracing->bars);
	g_array_unref(tracing->entries);
}

typedef struct tracing Tracing;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tracing, tracing_deinit)

static bool find_index(GHashTable *table, uint64_t key, uint32_t *index)
{
	void *value = NULL;
	const bool found = g_hash_table_lookup_extended(table, GSIZE_TO_POINTER(key), NULL, &value);

	*index = GPOINTER_TO_UINT(value);
	return found;
}

static void index_last_step(const struct tracing *tracing, GHashTable *table, uint64_t key)
{
	g_hash_table_insert(table, GSIZE_TO_POINTER(key),
			    GUINT_TO_POINTER(tracing->chart->steps->len - 1));
}

static bool choose_lifelines(struct tracing *tracing, GError **error)
{
	const struct selection *selection = tracing->selection;
	struct chart *chart = tracing->chart;
	struct lane_map map = { 0 };
	const bool mapped = lane_map_init(
		&map, selection->model->reader,
		catalog_find_stream(selection->catalog, PROGRAM_EVENTS_STREAM), error);

	for (uint32_t i = 0; mapped && i < selection->thread_count; i++) {
		const uint32_t lane = map.of_thread[selection->threads[i]];

		tracing->threads[selection->threads[i]] = true;
		if (lane != NO_ID)
			chart_add_lifeline(chart, g_array_index(map.ranks, int32_t, lane));
	}
	lane_map_deinit(&map);
	if (chart->lifelines->len > tracing->limits.lifelines) {
		chart_remark(chart,
			     "the chart holds the first %u of %u ranks; --rank chooses others",
			     tracing->limits.lifelines, chart->lifelines->len);
		g_array_set_size(chart->lifelines, tracing->limits.lifelines);
	}
	tracing->last_step = g_new0(uint32_t, chart->lifelines->len + 1);
	return mapped;
}

static bool is_selected(const struct tracing *tracing, const struct causal_event *event)
{
	return tracing->threads[event->thread] &&
	       model_holds(tracing->selection->model, event->thread, event->time) &&
	       chart_lifeline(tracing->chart, event->rank) >= 0 &&
	       selection_holds_path(tracing->selection, event->node);
}

static uint32_t *last_step_of(const struct tracing *tracing, int32_t rank)
{
	return &tracing->last_step[chart_lifeline(tracing->chart, rank)];
}

static void add_detail(GString *details, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add_detail(GString *details, const char *format, ...)
{
	va_list arguments;

	if (details->len)
		g_string_append(details, ", ");
	va_start(arguments, format);
	g_string_append_vprintf(details, format, arguments);
	va_end(arguments);
}

static const char *label_of(struct chart *chart, const struct chart_step *step,
			    const struct causal_event *event)
{
	g_autoptr(GString) details = g_string_new(event->label);

	if (step->kind == CHART_COLLECTIVE && step->peer >= 0)
		add_detail(details, "root %d", step->peer);
	if (event->source == TRAFFIC_PROGRAM && event->id != -1)
		add_detail(details, "id %" G_GINT64_FORMAT, event->id);
	if (step->tag >= 0)
		add_detail(details, "tag %" G_GINT64_FORMAT, step->tag);
	if (step->bytes >= 0) {
		g_autofree char *size = format_amount((double)step->bytes, UNIT_BYTES);

		add_detail(details, "%s", size);
	}
	if (isfinite(event->value)) {
		g_autofree char *value = format_plain(event->value);

		add_detail(details, "value %s", value);
	}
	return chart_printf(chart, "%s", details->str);
}

static char *action_of(const struct chart_step *step, const struct causal_event *event)
{
	static const char *const edges[] = {
		[SPAN_NONE] = "", [SPAN_ENTRY] = " begins", [SPAN_EXIT] = " ends"
	};

	if (step->kind == CHART_COLLECTIVE)
		return g_strdup(event->name);
	if (event->kind == CAUSAL_ENTER)
		return g_strdup_printf("enters %s", event->name);
	if (step->kind == CHART_NOTE)
		return g_strconcat(event->type, edges[event->edge], NULL);
	if (step->peer < 0)
		return g_strdup(event->type);
	return g_strdup_printf(step->kind == CHART_SEND ? "send to %d" : "receive from %d",
			       step->peer);
}

/* A receive's own size may be just that of its buffer, and its source and tag wildcards. */
static void take_envelope(struct chart_step *step, const struct causal_event *event)
{
	const struct causal_event *known = event->send ?: event;

	step->peer = event->send ? event->send->rank : MAX(event->peer, NO_RANK);
	step->tag = known->tag;
	/* The members of a collective may each give another size. */
	if (step->kind != CHART_COLLECTIVE && event->kind != CAUSAL_ENTER &&
	    !(known->flags & (MESSAGE_SIZE_IS_BOUND | MESSAGE_SIZE_UNKNOWN)))
		step->bytes = known->bytes;
}

/* NULL once the chart is full. */
static struct chart_step *add_step(struct tracing *tracing, enum chart_step_kind kind,
				   const struct causal_event *event)
{
	struct chart *chart = tracing->chart;

	if (chart->steps->len == tracing->limits.steps) {
		if (!tracing->is_full)
			tracing->cut_time = event->time;
		tracing->is_full = true;
		return NULL;
	}

	struct chart_step *step =
		chart_add_step(chart, kind, tracing->selection->catalog, event->node);

	step->rank = event->rank;
	step->time = event->time;
	step->name = chart_printf(chart, "%s", event->name);
	take_envelope(step, event);
	step->label = label_of(chart, step, event);

	g_autofree char *action = action_of(step, event);

	step->text = chart_printf(chart, "%s%s%s", action, *step->label ? ", " : "", step->label);
	*last_step_of(tracing, event->rank) = chart->steps->len;
	return step;
}

static void take_receive(struct tracing *tracing, const struct causal_event *event, bool selected)
{
	struct chart_step *step = selected ? add_step(tracing, CHART_RECEIVE, event) : NULL;
	uint32_t send;

	if (!event->send)
		return;
	if (step)
		step->fate = FATE_ELSEWHERE;
	if (!find_index(tracing->sends, event->send->serial, &send))
		return;
	g_hash_table_remove(tracing->sends, GSIZE_TO_POINTER(event->send->serial));
	chart_step_at(tracing->chart, send)->fate = FATE_ELSEWHERE;
	if (step)
		chart_join(tracing->chart, send, tracing->chart->steps->len - 1);
}

static void forget_entry(struct tracing *tracing, uint64_t serial)
{
	for (guint i = 0; i < tracing->entries->len; i++)
		if (g_array_index(tracing->entries, struct causal_event, i).serial == serial) {
			g_array_remove_index(tracing->entries, i);
			return;
		}
}

/* A rank joins the others' bar, unless it has a step below that: then the bar is split. */
static void take_leave(struct tracing *tracing, const struct causal_event *event)
{
	uint32_t *last = last_step_of(tracing, event->rank);
	uint32_t bar;

	if (find_index(tracing->bars, (uint64_t)event->id, &bar) && *last <= bar) {
		*last = bar + 1;
	} else if (add_step(tracing, CHART_COLLECTIVE, event)) {
		if (event->id != -1)
			index_last_step(tracing, tracing->bars, (uint64_t)event->id);
	} else {
		return;
	}
	chart_add_member(chart_step_at(tracing->chart, *last - 1), event->rank);
	forget_entry(tracing, event->serial);
}

static void take_event(struct tracing *tracing, const struct causal_event *event, bool selected)
{
	if (event->kind == CAUSAL_RECEIVE)
		take_receive(tracing, event, selected);
	else if (!selected)
		return;
	else if (event->kind == CAUSAL_SEND && add_step(tracing, CHART_SEND, event))
		index_last_step(tracing, tracing->sends, event->serial);
	else if (event->kind == CAUSAL_USER)
		add_step(tracing, CHART_NOTE, event);
	else if (event->kind == CAUSAL_LEAVE)
		take_leave(tracing, event);
	else if (event->kind == CAUSAL_ENTER && !tracing->is_full)
		g_array_append_val(tracing->entries, *event);
}

static void mark_lost(struct tracing *tracing)
{
	const GPtrArray *lost = causal_unreceived(tracing->scan);
	uint32_t send;

	for (guint i = 0; !causal_doubt(tracing->scan) && i < lost->len; i++)
		if (find_index(tracing->sends,
			       ((const struct causal_event *)lost->pdata[i])->serial, &send))
			chart_step_at(tracing->chart, send)->fate = FATE_LOST;
}

/* Reads on while a message is on its way, if the end could prove that it never arrives. */
static bool follow(struct tracing *tracing, GError **error)
{
	g_autoptr(GError) failure = NULL;
	size_t beyond = 0;

	for (const struct causal_event *event; (event = causal_next(tracing->scan, &failure));) {
		take_event(tracing, event, is_selected(tracing, event));
		if (!tracing->is_full && event->time < tracing->selection->model->range.to)
			beyond = 0;
		else if (++beyond > LOOK_AHEAD &&
			 (!g_hash_table_size(tracing->sends) || causal_doubt(tracing->scan)))
			return true;
	}
	if (failure) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return false;
	}
	mark_lost(tracing);
	return true;
}

static void add_remarks(const struct tracing *tracing)
{
	struct chart *chart = tracing->chart;
	g_autofree char *cut = chart_range_from(tracing->cut_time);

	if (tracing->is_full)
		chart_remark(
			chart,
			"no chart holds more than %u steps; --time %s goes on after those, and "
			"--rank narrows it",
			chart->steps->len, cut);
	if (chart->steps->len == 0)
		chart_remark(chart, "the selection holds no messages, collectives or events");
	if (causal_doubt(tracing->scan))
		chart_remark(chart, "the chart may lack steps: %s", causal_doubt(tracing->scan));
}

struct chart *chart_of_selection(const struct selection *selection, struct chart_limits limits,
				 GError **error)
{
	const struct catalog *catalog = selection->catalog;
	g_autofree char *filters = selection_describe(selection);
	g_autofree char *title =
		g_strdup_printf(*filters ? "Message sequence (%s)" : "Message sequence%s", filters);
	g_auto(Tracing) tracing = {
		.selection = selection,
		.chart = chart_create(title),
		.limits = limits,
		.threads = g_new0(bool, catalog_count(catalog, TABLE_THREADS) + 1),
		.sends = g_hash_table_new(NULL, NULL),
		.bars = g_hash_table_new(NULL, NULL),
		.entries = g_array_new(FALSE, FALSE, sizeof(struct causal_event)),
	};

	if (find_trace(catalog, MPI_CALLS_STREAM) == NO_ID &&
	    find_trace(catalog, PROGRAM_EVENTS_STREAM) == NO_ID) {
		chart_remark(tracing.chart,
			     "%s holds no trace of messages: record with `-e mpi --trace`, or with "
			     "--events for another message library",
			     selection->model->path);
		return g_steal_pointer(&tracing.chart);
	}
	tracing.scan = causal_open(selection->model->reader, (struct causal_options){ 0 }, error);
	if (!tracing.scan || !choose_lifelines(&tracing, error) || !follow(&tracing, error))
		return NULL;
	for (guint i = 0; i < tracing.entries->len; i++)
		add_step(&tracing, CHART_NOTE,
			 &g_array_index(tracing.entries, struct causal_event, i));
	chart_finish(tracing.chart);
	add_remarks(&tracing);
	return g_steal_pointer(&tracing.chart);
}

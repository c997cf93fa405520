/* The recording's description. Filters and --by apply to what is counted, not to the facts. */
#include "analyze/views/columns.h"
#include "analyze/views/pairs.h"
#include "analyze/views/views.h"
#include "store/flow/graph.h"

static const struct {
	const char *key, *title;
} fact_sections[] = {
	[FACT_JOB] = { "job", "Job" },
	[FACT_SYSTEM] = { "system", "System" },
	[FACT_RECORDING] = { "recording", "Recording" },
	[FACT_COST] = { "cost", "Cost of perfk" },
};

static struct result *add_section(struct report *report, const char *key, const char *title)
{
	struct result *pairs = add_pairs_table(report, title);

	report_label(report, report->results->len - 1, (struct label){ "section", { key, NAN } });
	return pairs;
}

/* Facts are text, but a name can give one a unit. */
static void put_fact(struct result *pairs, const char *name, const char *text)
{
	char *end = NULL;
	const double number = g_ascii_strtod(text, &end);
	const bool is_number = end != text && !*end && isfinite(number);

	if (is_number && g_str_has_suffix(name, "_seconds"))
		put_amount_pair(pairs, name, number, UNIT_SECONDS, NULL);
	else if (is_number && g_str_has_suffix(name, "_bytes"))
		put_amount_pair(pairs, name, number, UNIT_BYTES, NULL);
	else
		put_text_pair(pairs, name, text);
}

/* Adds a table for each section, in the order of fact_sections. */
static void add_host_sections(struct report *report, const struct catalog *catalog, host_id host)
{
	const char *name = catalog_string(catalog, catalog_host(catalog, host)->name);
	const size_t first = report->results->len;

	for (size_t i = 0; i < G_N_ELEMENTS(fact_sections); i++) {
		g_autofree char *title = g_strdup_printf("%s on %s", fact_sections[i].title, name);
		const bool is_named = i == FACT_SYSTEM || catalog_count(catalog, TABLE_HOSTS) > 1;

		add_section(report, fact_sections[i].key,
			    is_named ? title : fact_sections[i].title);
	}
	report_label(report, first, (struct label){ "host", { name, NAN } });
}

static void add_facts(const struct selection *selection, struct report *report)
{
	const struct catalog *catalog = selection->catalog;
	const uint32_t hosts = catalog_count(catalog, TABLE_HOSTS);
	g_autofree bool *selected = g_new0(bool, hosts + 1);
	g_autofree size_t *first_table = g_new0(size_t, hosts + 1);

	for (uint32_t i = 0; i < selection->thread_count; i++) {
		const struct thread *thread = catalog_thread(catalog, selection->threads[i]);

		selected[catalog_process(catalog, thread->process)->host] = true;
	}
	for (host_id host = 0; host < hosts; host++) {
		selected[host] |= !selection->query->ranks && !selection->query->threads;
		first_table[host] = report->results->len;
		if (selected[host])
			add_host_sections(report, catalog, host);
	}
	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_FACTS); i++) {
		const struct fact *fact = catalog_fact(catalog, i);

		if (fact->host < hosts && selected[fact->host])
			put_fact(report->results->pdata[first_table[fact->host] + fact->section],
				 catalog_string(catalog, fact->name),
				 catalog_string(catalog, fact->value));
	}
}

static void add_file(const struct selection *selection, struct report *report)
{
	static const char *const states[] = {
		[RECORDING_FINISHED] = "finished",
		[RECORDING_INTERRUPTED] = "interrupted",
		[RECORDING_LIVE] = "live",
	};
	const struct reader *reader = selection->model->reader;
	struct result *pairs = add_section(report, "file", "File");

	put_text_pair(pairs, "path", selection->model->path);
	/* The rest would describe the copy that was made to read it. */
	if (selection->model->is_profile)
		return;
	put_text_pair(pairs, "state", states[reader_state(reader)]);
	put_amount_pair(pairs, "format_version", reader_format_version(reader), UNIT_COUNT, NULL);
	put_amount_pair(pairs, "size", (double)reader_file_size(reader), UNIT_BYTES, NULL);
	if (flow_is_stored(reader))
		put_amount_pair(pairs, "flow_bytes", (double)flow_stored_bytes(reader), UNIT_BYTES,
				NULL);
	for (stream_id id = 0; id < catalog_count(selection->catalog, TABLE_STREAMS); id++) {
		const struct stream *stream = catalog_stream(selection->catalog, id);
		g_autofree char *name = g_strconcat(
			catalog_string(selection->catalog, stream->name), "_events", NULL);

		/* Graphs are no events. */
		if (id != catalog_find_stream(selection->catalog, FLOW_STREAM))
			put_amount_pair(pairs, name, (double)reader_event_count(reader, id),
					UNIT_COUNT, NULL);
	}
}

static double total_of(const struct selection *selection, metric_id metric)
{
	struct selection one = *selection;
	const double sum = selection_sum(selection, metric);

	one.metrics = &metric;
	one.metric_count = 1;
	return known_value(&one, selection_shown(&one, 0), &sum);
}

static bool add_contents(const struct selection *selection, struct report *report, GError **error)
{
	static const char *const counts[][2] = {
		{ "hosts", "host" },
		{ "ranks", "rank" },
		{ "processes", "process" },
		{ "threads", "thread" },
	};
	const struct catalog *catalog = selection->catalog;
	struct result *pairs = add_section(report, "contents", "Contents");

	if (!selection->model->is_profile)
		put_amount_pair(pairs, "duration", selected_duration(selection), UNIT_SECONDS,
				NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		put_amount_pair(pairs, counts[i][0],
				(double)count_locations(selection, counts[i][1]), UNIT_COUNT, NULL);

	pairs = add_section(report, "metrics", "Metrics");
	for (metric_id id = 0; id < catalog_count(catalog, TABLE_METRICS); id++) {
		const struct metric *metric = catalog_metric(catalog, id);
		const double total = metric->formula ? NAN : total_of(selection, id);

		if (!isfinite(total))
			put_text_pair(pairs, metric_name(catalog, id),
				      metric->formula ? catalog_string(catalog, metric->formula)
						      : "no value");
		else
			put_amount_pair(pairs, metric_name(catalog, id), total, metric->unit,
					catalog_string(catalog, metric->description));
	}
	return true;
}

bool view_info(const struct selection *selection, struct report *report, GError **error)
{
	add_facts(selection, report);
	add_file(selection, report);
	if (!view_run_groups(add_contents, selection, report, error))
		return false;
	put_caveats(add_section(report, "losses", "Losses"), selection);
	return true;
}

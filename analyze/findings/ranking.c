#include "analyze/findings/ranking.h"

#include "analyze/format.h"
#include "analyze/views/columns.h"
#include "analyze/views/pairs.h"
#include "base/text.h"

/* A finding gains this share of the run, and more than a busy machine loses now and then. */
#define LEAST_SHARE 0.05
#define LEAST_SECONDS 0.05

/* Those that know most about a function come first. */
static const struct {
	finder *find;
	bool needs_diagnosis;
} finders[] = {
	{ find_delay_findings, true },	  { find_pattern_findings, true },
	{ find_transfer_findings, true }, { find_balance_findings },
	{ find_waiting_findings },	  { find_region_findings },
	{ find_locality_findings },
};

double length_of_run(const struct selection *selection)
{
	return selection->model->is_profile ? longest_region_time(selection)
					    : selected_duration(selection);
}

double least_gain_of(const struct selection *selection)
{
	return MAX(LEAST_SHARE * length_of_run(selection), LEAST_SECONDS);
}

static void finding_deinit(void *pointer)
{
	struct finding *finding = pointer;

	g_free(finding->text);
	g_free(finding->advice);
	g_free(finding->options);
}

static int larger_gain_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (isnan(a->gain) || isnan(b->gain))
		return !isnan(b->gain) - !isnan(a->gain)
			       ?: (a->miss_share < b->miss_share) - (a->miss_share > b->miss_share);
	return (a->gain < b->gain) - (a->gain > b->gain);
}

/* Looks at those from `first` on. `named` is the set of functions that have a finding. */
static void weed_out(GArray *findings, guint first, double least_gain, GHashTable *named)
{
	struct finding *all = (struct finding *)findings->data;
	guint kept = first;

	for (guint i = first; i < findings->len; i++) {
		const struct finding finding = all[i];

		if (isnan(finding.gain) ||
		    (finding.gain >= least_gain &&
		     (finding.function == NO_ID ||
		      g_hash_table_add(named, GUINT_TO_POINTER(finding.function))))) {
			all[i] = all[kept];
			all[kept++] = finding;
		}
	}
	g_array_set_size(findings, kept);
}

GArray *rank_findings(const struct selection *selection, struct report *report)
{
	const double least_gain = least_gain_of(selection);
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	GArray *findings = g_array_new(FALSE, FALSE, sizeof(struct finding));

	g_array_set_clear_func(findings, finding_deinit);
	for (size_t i = 0; i < G_N_ELEMENTS(finders); i++) {
		const guint first = findings->len;
		g_autoptr(GError) error = NULL;

		if (finders[i].needs_diagnosis && !selection->model->patterns)
			continue;
		if (!finders[i].find(selection, findings, &error)) {
			report_note(report, "findings may be missing: %s", error->message);
			g_array_set_size(findings, first);
		}
		weed_out(findings, first, least_gain, named);
	}
	g_array_sort(findings, larger_gain_first);
	return findings;
}

char *finding_command(const struct selection *selection, const struct finding *finding)
{
	const struct query *query = selection->query;
	const char *path = selection->model->path;
	/* A name that begins with a dash would read as an option. */
	g_autofree char *argument = g_strconcat(*path == '-' ? "./" : "", path, NULL);
	const char *const filters[][2] = { { "--time", query->time }, { "--phase", query->phase } };
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "perfk", "report", argument, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
		if (filters[i][1])
			g_strv_builder_add_many(builder, filters[i][0], filters[i][1], NULL);
	for (char **file = query->patterns; file && *file; file++)
		g_strv_builder_add_many(builder, "--patterns", *file, NULL);

	g_auto(GStrv) words = g_strv_builder_end(builder);
	g_autofree char *start = text_shell_join((const char *const *)words);

	return g_strjoin(" ", start, finding->options, NULL);
}

static void put_line(struct result *result, uint32_t depth, const char *head, const char *text)
{
	result_row(result)->depth = depth;
	result_text(result, head);
	result_text(result, text);
}

void add_findings_text(struct report *report, const struct selection *selection,
		       const GArray *findings, size_t count, bool whole)
{
	static const struct column columns[] = {
		{ "gain", COLUMN_AMOUNT },
		{ "finding", COLUMN_PROSE },
	};
	const char *order = findings->len && isnan(g_array_index(findings, struct finding, 0).gain)
				    ? "their share of cache misses"
				    : "the most time to gain";
	g_autofree char *title =
		!whole && findings->len > 1
			? g_strdup_printf("Findings, by %s (-v findings has all %u)", order,
					  findings->len)
			: g_strdup_printf("Findings, by %s", order);
	struct result *result = report_add(report, title);

	result->headless = true;
	result->crowding = whole ? CROWDED_STAYS : CROWDED_LOSES_TREES;
	ADD_COLUMNS(result, columns, COLUMN_TEXT_ONLY);
	for (size_t i = 0; i < count; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);
		g_autofree char *gain = isnan(finding->gain)
						? g_strdup("cache")
						: format_amount(finding->gain, UNIT_SECONDS);
		g_autofree char *command = finding_command(selection, finding);

		put_line(result, 0, gain, finding->text);
		if (whole && finding->advice)
			put_line(result, 1, "try", finding->advice);
		put_line(result, 1, "see", command);
	}
}

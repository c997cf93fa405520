/* Unites the facts and losses of the files that describe one host. */
#include "analyze/losses.h"
#include "analyze/merge/merge.h"
#include "analyze/merge/translation.h"

#define SEPARATOR " | "
#define MAX_VALUES 4

static char *keep_first(const char *known, const char *added)
{
	return g_strdup(known);
}

static char *keep_last(const char *known, const char *added)
{
	return g_strdup(added);
}

static char *keep_larger(const char *known, const char *added)
{
	return g_strdup(g_ascii_strtod(added, NULL) > g_ascii_strtod(known, NULL) ? added : known);
}

static char *keep_earlier(const char *known, const char *added)
{
	return g_strdup(strcmp(added, known) < 0 ? added : known);
}

static char *format_like(const char *known, double number)
{
	return g_strdup(g_ascii_formatd((char[G_ASCII_DTOSTR_BUF_SIZE]){ 0 },
					G_ASCII_DTOSTR_BUF_SIZE,
					strchr(known, '.') ? "%.3f" : "%.0f", number));
}

static char *add_up(const char *known, const char *added)
{
	return format_like(known, g_ascii_strtod(known, NULL) + g_ascii_strtod(added, NULL));
}

static char *list_distinct(const char *known, const char *added)
{
	g_auto(GStrv) values = g_strsplit(known, SEPARATOR, -1);
	const guint count = g_strv_length(values);

	if (g_str_equal(known, added) || count > MAX_VALUES ||
	    g_strv_contains((const char *const *)values, added))
		return g_strdup(known);
	return g_strconcat(known, SEPARATOR, count < MAX_VALUES ? added : "...", NULL);
}

typedef char *uniter(const char *known, const char *added);

static uniter *uniter_of(enum fact_section section, const char *name)
{
	static const char *const totals[] = { "target_cpu_seconds", "stacks_walked_in_kernel",
					      "stacks_finished_by_agent", "rule_pages_loaded",
					      NULL };

	if (section == FACT_COST || g_strv_contains(totals, name))
		return add_up;
	if (g_str_equal(name, "started"))
		return keep_earlier;
	return section == FACT_SYSTEM ? keep_first : list_distinct;
}

/* Its recorders ran one after another, not side by side. */
static uniter *uniter_in_series(enum fact_section section, const char *name)
{
	if (g_str_equal(name, "agent_peak_bytes"))
		return keep_larger;
	return g_str_equal(name, "outcome") ? keep_last : uniter_of(section, name);
}

static void translate_fact(struct translation *translation, const struct fact *fact)
{
	static const char *const of_the_clock[] = { CLOCK_FACTS, NULL };
	const host_id host = translation->placements[fact->host].host;
	const char *name = catalog_string(translation->from, fact->name);
	const char *value = catalog_string(translation->from, fact->value);
	const char *known = catalog_find_fact(translation->to, host, name);

	if (g_strv_contains(of_the_clock, name))
		return;

	uniter *unite =
		(translation->survivors ? uniter_in_series : uniter_of)(fact->section, name);
	g_autofree char *united = known ? unite(known, value) : NULL;

	catalog_set_fact(translation->to, host, fact->section, name, "%s", united ?: value);
}

static void translate_loss(const struct catalog *from, struct catalog *to, host_id host,
			   struct loss loss)
{
	string_id *const texts[] = { &loss.experiment, &loss.name, &loss.text };

	if (g_str_equal(catalog_string(from, loss.experiment), MERGE_EXPERIMENT))
		return;
	loss.host = host;
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		*texts[i] = catalog_intern_string(to, catalog_string(from, *texts[i]));
	unite_loss(to, loss);
}

void translate_losses(const struct catalog *from, struct catalog *to, host_id host)
{
	for (uint32_t i = 0; i < catalog_count(from, TABLE_LOSSES); i++)
		translate_loss(from, to, host, *catalog_loss(from, i));
}

void translate_description(struct translation *translation)
{
	const struct catalog *from = translation->from;

	for (uint32_t i = 0; i < catalog_count(from, TABLE_FACTS); i++)
		translate_fact(translation, catalog_fact(from, i));
	for (uint32_t i = 0; i < catalog_count(from, TABLE_LOSSES); i++) {
		const struct loss *loss = catalog_loss(from, i);

		translate_loss(from, translation->to, translation->placements[loss->host].host,
			       *loss);
	}
	for (uint32_t i = 0; i < catalog_count(from, TABLE_SOURCE_LINES); i++) {
		const struct source_line *source = catalog_source_line(from, i);
		const string_id file = translate_string(translation, source->file);

		if (!catalog_find_source(translation->to, file, source->line))
			catalog_set_source(translation->to, file, source->line,
					   catalog_string(from, source->text));
	}
}

void average_description(struct catalog *catalog, uint32_t runs)
{
	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_FACTS); i++) {
		const struct fact fact = *catalog_fact(catalog, i);
		const char *name = catalog_string(catalog, fact.name);
		const char *sum = catalog_string(catalog, fact.value);

		if (uniter_of(fact.section, name) != add_up)
			continue;

		g_autofree char *mean = format_like(sum, g_ascii_strtod(sum, NULL) / runs);

		catalog_set_fact(catalog, fact.host, fact.section, name, "%s", mean);
	}
	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_LOSSES); i++) {
		struct loss loss = *catalog_loss(catalog, i);

		loss.amount /= loss.unit == UNIT_RATIO ? 1 : runs;
		catalog_set_loss(catalog, &loss);
	}
}

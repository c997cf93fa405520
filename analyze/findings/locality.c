/* Findings from the first level of a simulated cache. A simulation tells misses, but no time. */
#include <math.h>
#include <string.h>

#include "analyze/data/caches.h"
#include "analyze/findings/findings.h"
#include "analyze/format.h"
#include "base/text.h"

/* A finding explains this share of all misses, and more of them than any program's start has. */
#define LEAST_SHARE 0.15
#define LEAST_MISSES 10000
/* It also concerns this share of all accesses: a cache that hardly misses needs no advice. */
#define LEAST_MISS_RATIO 0.01
/* Shorter steps are rather those over an array of structs. */
#define LONG_STRIDE 256
#define MOSTLY 0.6

struct search {
	const struct selection *selection;
	const struct structure_index *index;
	const struct cache_level *level;
	double misses, least; /* of all structures; that a finding needs */
	bool *explained;      /* by a structure's number */
	GArray *findings;
};

static double part_of(const struct search *search, const struct data_row *row, enum cache_part part)
{
	return data_value(row, search->level->slots[part]);
}

static bool wastes_lines(const struct search *search, const struct data_row *row)
{
	return part_of(search, row, PART_MISSES) >= search->least &&
	       part_of(search, row, PART_UNUSED) >= MOSTLY * part_of(search, row, PART_FETCHED);
}

/* Takes the finding's strings, and adds the share of the misses to its text. */
static void add_finding(struct search *search, struct finding finding, double misses)
{
	g_autofree char *what = finding.text;
	const char *level = search->level->name;
	const int cache = (int)(strlen(level) - strlen("_l1"));

	finding.gain = NAN;
	finding.miss_share = misses / search->misses;
	finding.text = g_strdup_printf("%s: %.0f%% of L1 misses in the simulated %.*s cache", what,
				       100 * finding.miss_share, cache, level);
	g_array_append_val(search->findings, finding);
}

static char *options_for(const struct search *search, const char *view, const char *name)
{
	g_autofree char *metric = g_strconcat(search->level->name, "_misses", NULL);

	return text_shell_join(
		(const char *const[]){ "-v", view, "-m", metric, "--variable", name, NULL });
}

static char *place_of(const struct catalog *catalog, const struct site *site)
{
	return site->line
		       ? g_strdup_printf("at %s:%u", path_tail(catalog_string(catalog, site->file)),
					 site->line)
		       : g_strconcat("in ", function_name(catalog, site->function), NULL);
}

static void find_stride(struct search *search, const struct data_row *line)
{
	const struct catalog *catalog = search->selection->catalog;
	const double stride = fabs(usual_stride(line));

	if (!(stride > LONG_STRIDE) || !wastes_lines(search, line) || line->site.function == NO_ID)
		return;

	g_autofree char *name = qualified_name(catalog, line->structure);
	g_autofree char *bytes = format_amount(stride, UNIT_BYTES);
	g_autofree char *place = place_of(catalog, &line->site);

	search->explained[line->structure->number] = true;
	add_finding(search,
		    (struct finding){
			    .kind = "stride",
			    .function = line->site.function,
			    .text = g_strdup_printf("`%s` is walked with a stride of %s %s", name,
						    bytes, place),
			    .advice = g_strdup("interchange or block the loops, or change the "
					       "layout, so that the inner loop takes neighbours"),
			    .options = options_for(search, "lines", name),
		    },
		    part_of(search, line, PART_MISSES));
}

/* By a structure's number: its conflict misses, if most misses are such and others cause them. */
static double *conflicts_with_others(const struct search *search, const GPtrArray *structures,
				     const GPtrArray *evictions)
{
	const guint count = search->index->structures->len;
	g_autofree double *others_lead = g_new0(double, count + 1);
	double *conflicts = g_new0(double, count + 1);

	for (guint i = 0; i < evictions->len; i++) {
		const struct eviction *eviction = evictions->pdata[i];

		others_lead[eviction->of->number] +=
			eviction->by == eviction->of ? -eviction->lines : eviction->lines;
	}
	for (guint i = 0; i < structures->len; i++) {
		const struct data_row *row = structures->pdata[i];
		const uint32_t number = row->structure->number;
		const double misses = part_of(search, row, PART_CONFLICT);

		if (!search->explained[number] && others_lead[number] > 0 &&
		    misses >= MOSTLY * part_of(search, row, PART_MISSES))
			conflicts[number] = misses;
	}
	return conflicts;
}

static void find_conflict(struct search *search, const GPtrArray *structures,
			  const GPtrArray *evictions)
{
	g_autofree double *conflicts = conflicts_with_others(search, structures, evictions);
	const struct eviction *worst = NULL;
	double misses = 0;
	guint sharers = 0;

	for (guint i = 0; !worst && i < evictions->len; i++) {
		const struct eviction *eviction = evictions->pdata[i];

		if (eviction->by != eviction->of && conflicts[eviction->of->number] > 0)
			worst = eviction;
	}
	/* Those with far fewer misses than the worst pair are only bystanders. */
	for (guint i = 0; worst && i < search->index->structures->len; i++) {
		if (conflicts[i] < LEAST_SHARE * conflicts[worst->of->number])
			continue;
		misses += conflicts[i];
		sharers += i != worst->by->number && i != worst->of->number;
		search->explained[i] = true;
	}
	if (!worst || misses < search->least)
		return;

	g_autofree char *by = qualified_name(search->selection->catalog, worst->by);
	g_autofree char *of = qualified_name(search->selection->catalog, worst->of);
	g_autofree char *more = sharers ? g_strdup_printf(", as do %u more", sharers) : NULL;

	add_finding(
		search,
		(struct finding){
			.kind = "cache_conflict",
			.function = NO_ID,
			.text = g_strdup_printf("`%s` and `%s` compete for the same sets%s", by, of,
						more ?: ""),
			.advice = g_strdup("pad them by a cache line, so that they do not lie a "
					   "multiple of a way's size apart"),
			.options = g_strdup("-v evictions"),
		},
		misses);
}

static void find_unused(struct search *search, const struct data_row *row)
{
	const struct catalog *catalog = search->selection->catalog;

	if (search->explained[row->structure->number] || !wastes_lines(search, row) ||
	    g_str_equal(catalog_string(catalog, row->structure->key.kind), KIND_UNKNOWN))
		return;

	g_autofree char *name = qualified_name(catalog, row->structure);
	const double unused =
		part_of(search, row, PART_UNUSED) / part_of(search, row, PART_FETCHED);

	add_finding(search,
		    (struct finding){
			    .kind = "unused_lines",
			    .function = NO_ID,
			    .text = g_strdup_printf("%.0f%% of the bytes fetched for `%s` are "
						    "evicted unused",
						    100 * unused, name),
			    .advice = g_strdup("keep together what is used together: split the hot "
					       "members into arrays of their own, or sort the "
					       "accesses"),
			    .options = options_for(search, "data", name),
		    },
		    part_of(search, row, PART_MISSES));
}

static bool search_level(struct search *search, GError **error)
{
	const struct selection *selection = search->selection;
	const struct structure_index *index = search->index;
	g_autoptr(GPtrArray) structures =
		sum_data(index, selection, SPLIT_STRUCTURES | ONLY_SIMULATED, error);
	g_autoptr(GPtrArray) lines =
		structures ? sum_data(index, selection, SPLIT_LINES | ONLY_SIMULATED, error) : NULL;
	g_autoptr(GPtrArray) evictions =
		lines ? sum_evictions(index, selection, search->level, error) : NULL;
	double accesses = 0;

	if (!evictions)
		return false;
	for (guint i = 0; i < structures->len; i++) {
		accesses += part_of(search, structures->pdata[i], PART_ACCESSES);
		search->misses += part_of(search, structures->pdata[i], PART_MISSES);
	}
	search->least =
		fmax(LEAST_MISSES, fmax(LEAST_SHARE * search->misses, LEAST_MISS_RATIO * accesses));
	for (guint i = 0; i < lines->len; i++)
		find_stride(search, lines->pdata[i]);
	find_conflict(search, structures, evictions);
	for (guint i = 0; i < structures->len; i++)
		find_unused(search, structures->pdata[i]);
	return true;
}

bool find_locality_findings(const struct selection *selection, GArray *findings, GError **error)
{
	/* Under --variable, the misses of the others are not known, and so no share is. */
	if (catalog_find_stream(selection->catalog, STRIDES_STREAM) == NO_ID ||
	    selection->query->variable)
		return true;

	g_autoptr(StructureIndex) index = structure_index_create(selection->model, error);

	if (!index)
		return false;

	g_autoptr(GArray) levels = cache_levels(index, selection->model);
	g_autofree bool *explained = g_new0(bool, index->structures->len + 1);
	struct search search = { selection, index,
				 chosen_level(levels, data_order_of(index, selection)),
				 .explained = explained, .findings = findings };

	while (search.level && !search.level->is_first && search.level != (void *)levels->data)
		search.level--;
	return !search.level || !search.level->is_first || search_level(&search, error);
}

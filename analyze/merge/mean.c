/* The runs' definitions are all open at once, to be matched; their profiles, one at a time. */
#include "analyze/import/import.h"
#include "analyze/losses.h"
#include "analyze/merge/common_code.h"
#include "analyze/merge/common_locations.h"
#include "analyze/merge/copy.h"
#include "analyze/merge/product.h"
#include "analyze/merge/remarks.h"
#include "analyze/merge/runs.h"
#include "store/combine.h"
#include "store/metric_symbol.h"

/* A sum's deviation cannot be had from its terms', so it takes each run's own values. */
#define MOST_KEPT_RUNS 32

struct run {
	struct model *model; /* without a profile */
	struct placement *placements;
	struct translation translation;
};

struct mean {
	struct run *runs;
	uint32_t count;
	struct product result;
	uint32_t *runs_of_metric;
	metric_id kept, first_copy; /* the metric whose runs are kept, or NO_ID, and where */
};

static void mean_deinit(struct mean *mean)
{
	for (uint32_t i = 0; i < mean->count; i++) {
		translation_deinit(&mean->runs[i].translation);
		g_free(mean->runs[i].placements);
		model_close(mean->runs[i].model);
	}
	g_free(mean->runs);
	g_free(mean->runs_of_metric);
	product_deinit(&mean->result);
}

typedef struct mean Mean;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mean, mean_deinit)

static guint count_ranks(const struct catalog *catalog)
{
	g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);

	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++)
		if (catalog_process(catalog, id)->rank != NO_RANK)
			g_hash_table_add(ranks,
					 GINT_TO_POINTER(catalog_process(catalog, id)->rank));
	return g_hash_table_size(ranks);
}

static bool check_run(const struct model *run, const struct model *first, GError **error)
{
	const guint ranks = count_ranks(run->catalog), first_ranks = count_ranks(first->catalog);

	if (!catalog_count(run->catalog, TABLE_THREADS))
		return fail(error, "%s holds nothing; leave it out", run->path);
	if (model_is_mean(run))
		return fail(error, "%s is a mean already; name the runs that it was made of",
			    run->path);
	if (ranks != first_ranks)
		return fail(error,
			    "%s has %u ranks and %s has %u, so they are no repeats of one run; "
			    "`perfk diff` compares them",
			    first->path, first_ranks, run->path, ranks);
	if (!are_same_experiments(model_fact(run, "experiments"), model_fact(first, "experiments")))
		return fail(error,
			    "%s and %s had different experiments; average each kind by itself",
			    first->path, run->path);
	return reader_check_revision(run->reader, error);
}

static bool open_runs(struct mean *mean, const char *const *paths, GError **error)
{
	for (uint32_t i = 0; i < mean->count; i++) {
		struct model *model = mean->runs[i].model = g_new0(struct model, 1);

		model->path = g_strdup(paths[i]);
		model->reader = recording_open(paths[i], error);
		if (!model->reader)
			return false;
		model->catalog = reader_catalog(model->reader);
		if (!check_run(model, mean->runs[0].model, error))
			return false;
	}
	return true;
}

/* The hosts are the first run's. A later run's further ones count as the last. */
static void place_hosts(struct mean *mean, uint32_t index)
{
	struct run *run = &mean->runs[index];
	struct catalog *to = mean->result.catalog;
	const uint32_t count = catalog_count(run->model->catalog, TABLE_HOSTS);

	run->placements = g_new0(struct placement, count);
	run->translation =
		(struct translation){ run->model->path, run->model->catalog, to, run->placements };
	translation_init(&run->translation);
	for (host_id id = 0; id < count; id++) {
		struct host own = *catalog_host(run->model->catalog, id);

		if (index == 0) {
			own.name = translate_string(&run->translation, own.name);
			catalog_add_host(to, &own);
		}
		run->placements[id].host = MIN(id, catalog_count(to, TABLE_HOSTS) - 1);
		if (run->placements[id].host == id) {
			average_time(&catalog_edit_host(to, id)->start, own.start, index + 1);
			average_time(&catalog_edit_host(to, id)->end, own.end, index + 1);
		}
	}
}

static struct identities *identify_code(const struct mean *mean)
{
	g_autofree struct side *sides = g_new0(struct side, mean->count);

	for (uint32_t i = 0; i < mean->count; i++)
		sides[i].selection.model = mean->runs[i].model;
	return identities_create(sides, mean->count);
}

static void unite_code_and_locations(struct mean *mean)
{
	struct identities *identities = identify_code(mean);
	g_autoptr(CommonCode) code = common_code_create(identities);
	g_autoptr(CommonLocations) locations = common_locations_create();
	struct catalog *to = mean->result.catalog;

	for (uint32_t i = 0; i < mean->count; i++) {
		struct run *run = &mean->runs[i];

		place_hosts(mean, i);
		common_code_translate(code, &run->translation, i);
		common_locations_translate(locations, &run->translation);
		translate_description(&run->translation);
	}
	identities_destroy(identities);
	average_description(to, mean->count);
	for (uint32_t i = 0; i < mean->count; i++)
		note_state(mean->runs[i].model->reader, &mean->runs[i].translation);
	add_loss(to, 0, "", AVERAGED_RUNS_LOSS, mean->count,
		 "runs were averaged: values and losses are means for one run, and there are no "
		 "events");
	add_loss(to, 0, "", "unmatched_threads",
		 common_locations_count_rare(locations, mean->count),
		 "of the threads were not in every run, and count as idle in the others");
	add_loss(to, 0, "", "pooled_code", common_code_has_pooled(code),
		 "or more stripped objects differ between the runs, so the functions of each count "
		 "as one; `perfk symbolize` the runs first");
}

static bool unite_metrics(struct mean *mean, GError **error)
{
	struct catalog *to = mean->result.catalog;

	for (uint32_t i = 0; i < mean->count; i++)
		if (!translate_metrics(&mean->runs[i].translation, error))
			return false;
	mean->runs_of_metric = g_new0(uint32_t, catalog_count(to, TABLE_METRICS) + 1);
	for (const struct run *run = mean->runs; run < mean->runs + mean->count; run++)
		for (metric_id id = 0; id < catalog_count(run->model->catalog, TABLE_METRICS); id++)
			mean->runs_of_metric[run->translation.ids[TABLE_METRICS][id]]++;

	const string_id caveat = catalog_intern_string(to, "averaged over only some of the runs");

	for (metric_id id = 0; id < catalog_count(to, TABLE_METRICS); id++) {
		struct metric *metric = catalog_edit_metric(to, id);

		if (metric->type == VALUE_INTEGER)
			metric->type = VALUE_DOUBLE;
		if (mean->runs_of_metric[id] < mean->count) {
			metric->flags |= METRIC_INCOMPLETE;
			metric->caveat = metric->caveat ?: caveat;
		}
	}
	return true;
}

static void add_beside(struct catalog *catalog, metric_id model, const char *suffix,
		       const char *description, const char *formula)
{
	g_autofree char *name = g_strconcat(metric_name(catalog, model), ":", suffix, NULL);
	const struct metric metric = {
		catalog_intern_string(catalog, name),
		catalog_intern_string(catalog, description),
		.formula = catalog_intern_string(catalog, formula),
		.unit = catalog_metric(catalog, model)->unit,
		.unit_name = catalog_metric(catalog, model)->unit_name,
		.parent = NO_ID,
	};

	catalog_intern_metric(catalog, &metric);
}

static bool can_keep_runs(const struct mean *mean, metric_id metric)
{
	const struct catalog *catalog = mean->result.catalog;
	g_autofree char *prefix = g_strconcat(metric_name(catalog, metric), ":", NULL);

	for (metric_id id = 0; id < catalog_count(catalog, TABLE_METRICS); id++)
		if (g_str_has_prefix(metric_name(catalog, id), prefix))
			return false;
	return mean->count <= MOST_KEPT_RUNS && mean->runs_of_metric[metric] == mean->count &&
	       metric_is_summed(catalog, metric) && !catalog_metric(catalog, metric)->formula;
}

/* NAME:run1 and so on, and NAME:deviation. */
static void keep_runs_of(struct mean *mean, metric_id metric)
{
	struct catalog *catalog = mean->result.catalog;
	g_autofree char *symbol = metric_symbol(metric_name(catalog, metric));
	g_autoptr(GString) formula = g_string_new("sqrt((");

	mean->kept = metric;
	mean->first_copy = catalog_count(catalog, TABLE_METRICS);
	for (uint32_t i = 0; i < mean->count; i++) {
		g_autofree char *suffix = g_strdup_printf("run%u", i + 1);
		g_autofree char *description = g_strconcat("in ", mean->runs[i].model->path, NULL);

		add_beside(catalog, metric, suffix, description, NULL);
		g_string_append_printf(formula, "%s(metric::%s:%s() - metric::%s())^2",
				       i ? " + " : "", symbol, suffix, symbol);
	}
	g_string_append_printf(formula, ") / %u)", mean->count - 1);
	add_beside(catalog, metric, "deviation", "standard deviation between the runs",
		   formula->str);
}

static void add_values(struct mean *mean, uint32_t index, metric_id own)
{
	const struct run *run = &mean->runs[index];
	uint32_t *const *ids = run->translation.ids;
	const metric_id metric = ids[TABLE_METRICS][own];
	const enum value_type type = catalog_metric(mean->result.catalog, metric)->type;
	const double divisor = is_summed(type) ? mean->runs_of_metric[metric] : 1;
	struct profile *profile = writer_profile(mean->result.writer);
	size_t count = 0;
	const struct cell *cells = profile_cells(run->model->profile, own, &count);

	for (size_t i = 0; i < count; i++) {
		const struct cell cell = { ids[TABLE_NODES][cells[i].node],
					   ids[TABLE_THREADS][cells[i].thread],
					   cells[i].value / divisor };

		profile_combine(profile, metric, type, cell);
		if (metric == mean->kept)
			profile_add(profile, mean->first_copy + index, cell.node, cell.thread,
				    cells[i].value);
	}
}

static bool add_run(struct mean *mean, uint32_t index, GError **error)
{
	struct run *run = &mean->runs[index];
	struct model *model = run->model;
	const uint32_t metrics = catalog_count(model->catalog, TABLE_METRICS);

	model->profile = reader_profile(model->reader, ALL_TIME, error);
	if (!model->profile)
		return false;
	if (index == 0 && metrics > 0) {
		const metric_id usual =
			run->translation.ids[TABLE_METRICS][model_default_metric(model)];

		if (can_keep_runs(mean, usual))
			keep_runs_of(mean, usual);
	}
	for (metric_id id = 0; id < metrics; id++)
		add_values(mean, index, id);
	g_clear_pointer(&model->profile, profile_destroy);
	return true;
}

struct reader *merge_mean(const char *const *paths, const char *path, GError **error)
{
	const uint32_t count = g_strv_length((char **)paths);
	g_auto(Mean) mean = { g_new0(struct run, count), count, .kept = NO_ID };

	g_assert(count > 1);
	if (!open_runs(&mean, paths, error) || !product_init(&mean.result, path, NULL, error))
		return NULL;
	unite_code_and_locations(&mean);
	if (!unite_metrics(&mean, error))
		return NULL;
	for (uint32_t i = 0; i < count; i++)
		if (!add_run(&mean, i, error))
			return NULL;
	return product_finish(&mean.result, error);
}

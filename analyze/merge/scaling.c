/* Stores what `perfk diff --scaling` fits, for each call path, as metrics of one location. */
#include "analyze/diff/scaling.h"
#include "analyze/diff/inputs.h"
#include "analyze/import/import.h"
#include "analyze/losses.h"
#include "analyze/merge/product.h"
#include "analyze/merge/runs.h"
#include "analyze/merge/translation.h"
#include "store/composite.h"

static void add_location(struct catalog *catalog, const struct diff_inputs *inputs)
{
	const string_id name = catalog_intern_string(catalog, "model");
	const host_id host = catalog_add_host(catalog, &(struct host){ name });
	const struct process process = { host, .parent = NO_ID, .rank = NO_RANK, .name = name };

	catalog_add_thread(
		catalog, &(struct thread){ catalog_add_process(catalog, &process), .name = name });
	add_loss(catalog, host, "", "fitted_runs", inputs->count,
		 "runs were fitted: values are models for one rank, and predict it in a job "
		 "of " G_STRINGIFY(SCALING_RANKS) " ranks");
	for (uint32_t i = 0; i < inputs->count; i++) {
		const struct catalog *from = inputs->models[i]->catalog;

		translate_losses(from, catalog, host);
		if (!inputs->models[i]->has_stacks)
			catalog_set_fact(catalog, host, FACT_RECORDING, "stacks", "none");
	}
}

static node_id add_path(struct catalog *catalog, node_id parent, const struct sheet_row *row)
{
	struct import import = { .catalog = catalog };
	const struct region region = { row->names[0], .object = row->names[1] };

	return catalog_intern_node(
		catalog, parent,
		g_str_equal(region.name, TRUNCATED_NAME)
			? catalog_intern_marker(catalog, TRUNCATED_NAME)
			: import_frame(&import, import_function(&import, &region), NULL, 0));
}

static void add_term(struct product *result, metric_id metric, node_id node,
		     struct scaling_term term)
{
	if (term.coefficient != 0)
		profile_add(writer_profile(result->writer),
			    scaling_part(result->catalog, metric, term.numerator, term.denominator,
					 term.log_exponent),
			    node, 0, term.coefficient);
}

static bool add_models(struct product *result, const struct comparison *comparison,
		       const struct sheet *sheet, GError **error)
{
	struct catalog *catalog = result->catalog;
	const struct column quantity = sheet_quantity(sheet, 0);
	const struct metric metric = {
		catalog_intern_string(catalog, quantity.key),
		catalog_intern_string(catalog, "of one rank, by the number of ranks p"),
		.unit = quantity.unit,
		.parent = NO_ID,
		.type = VALUE_SCALING,
	};
	g_autofree node_id *nodes = g_new0(node_id, sheet->rows->len + 1);
	struct composite model;

	if (!composite_define(catalog, &metric, &model, error))
		return false;
	for (guint i = 0; i < sheet->rows->len; i++) {
		struct sheet_row *row = sheet->rows->pdata[i];
		const struct scaling_model fit = scaling_model_of(comparison, sheet, row);

		nodes[i] =
			add_path(catalog, row->parent ? nodes[row->parent->index] : ROOT_NODE, row);
		add_term(result, model.metric, nodes[i],
			 (struct scaling_term){ fit.constant, 0, 1 });
		for (uint32_t k = 0; k < fit.term_count; k++)
			add_term(result, model.metric, nodes[i], fit.terms[k]);
	}
	return true;
}

struct reader *merge_scaling(const char *const *paths, const char *path, GError **error)
{
	const uint32_t count = g_strv_length((char **)paths);
	const struct diff_options options = { "tree", .floor = DEFAULT_NOISE_FLOOR };
	g_autofree struct diff_input *wanted = g_new0(struct diff_input, count);

	for (uint32_t i = 0; i < count; i++)
		wanted[i].path = paths[i];

	g_autoptr(DiffInputs) inputs = diff_inputs_open(wanted, count, &options, error);
	g_autoptr(Comparison) comparison =
		inputs ? comparison_create(diff_selections(inputs), count, &options, "rank", error)
		       : NULL;

	if (!comparison || !check_rank_counts(comparison, error))
		return NULL;

	g_autoptr(Sheet) sheet = sheet_create(comparison->subject, comparison->identities,
					      comparison->sides, count, error);
	g_auto(Product) result = { 0 };

	if (!sheet || !product_init(&result, path, NULL, error))
		return NULL;
	add_location(result.catalog, inputs);
	return add_models(&result, comparison, sheet, error) ? product_finish(&result, error)
							     : NULL;
}

#include "analyze/diff/comparison.h"
#include "analyze/format.h"
#include "analyze/grouping.h"

/* The groups of --by that stand for each other: one for each side, or NULL. */
struct peers {
	const struct group *named_by;
	const struct group *groups[];
};

static bool has_host(const struct catalog *catalog, const char *name)
{
	for (host_id id = 0; id < catalog_count(catalog, TABLE_HOSTS); id++)
		if (g_strcmp0(catalog_string(catalog, catalog_host(catalog, id)->name), name) == 0)
			return true;
	return false;
}

/* What stays the same from run to run: ids never do, and hosts only may. */
static char *lasting_name(const struct comparison *comparison, const struct group *group)
{
	GString *name = g_string_new(NULL);

	for (uint32_t i = 0; i < group->label_count; i++) {
		const struct label *label = &group->labels[i];
		bool lasts = g_str_equal(label->key, "host") && group->label_count == 1;

		for (uint32_t side = 0; lasts && side < comparison->count; side++)
			lasts = has_host(comparison->sides[side].selection.catalog,
					 label->value.text);
		if (lasts || g_str_equal(label->key, "user") || g_str_equal(label->key, "job") ||
		    g_str_equal(label->key, "cgroup"))
			g_string_append(name, label->value.text);
		if (g_str_equal(label->key, "rank"))
			g_string_append_printf(name, "%.0f", label->value.number);
	}
	return g_string_free(name, FALSE);
}

/* Groups of one lasting name are paired in their order. `splits` keeps them. */
static GPtrArray *pair_groups(const struct comparison *comparison, GPtrArray *splits)
{
	GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							      (GDestroyNotify)g_ptr_array_unref);

	for (uint32_t side = 0; side < comparison->count; side++) {
		const struct selection *selection = &comparison->sides[side].selection;
		GPtrArray *groups = selection_split(selection, selection->by);

		g_ptr_array_add(splits, groups);
		for (size_t i = 0; i < groups->len; i++) {
			g_autofree char *name = lasting_name(comparison, groups->pdata[i]);
			GPtrArray *alike = g_hash_table_lookup(by_name, name);
			size_t at = 0;

			if (!alike) {
				alike = g_ptr_array_new();
				g_hash_table_insert(by_name, g_strdup(name), alike);
			}
			while (at < alike->len && ((struct peers *)alike->pdata[at])->groups[side])
				at++;
			if (at == alike->len) {
				struct peers *peers = g_malloc0(sizeof(*peers) +
								comparison->count * sizeof(void *));

				peers->named_by = groups->pdata[i];
				g_ptr_array_add(alike, peers);
				g_ptr_array_add(all, peers);
			}
			((struct peers *)alike->pdata[at])->groups[side] = groups->pdata[i];
		}
	}
	return all;
}

static void label_group(struct report *report, size_t first, const struct group *group)
{
	for (size_t label = group->label_count; label-- > 0;)
		report_label(report, first, group->labels[label]);
	for (size_t i = first; i < report->results->len; i++)
		((struct result *)report->results->pdata[i])->group =
			g_string_chunk_insert_const(report->strings, group->title);
}

static bool compare_sides(const struct comparison *comparison, struct report *report,
			  GError **error)
{
	g_autoptr(Sheet) sheet = NULL;

	if (comparison->subject->collect) {
		sheet = comparison_sheet(comparison, comparison->sides, report, error);
		if (!sheet)
			return false;
		if (sheet->rows->len == 0 && comparison->group_count == 1)
			report_note(report, "no input has anything in the %s view",
				    comparison->subject->name);
	}
	for (uint32_t side = 1; side < comparison->count; side++) {
		const size_t first = report->results->len;

		add_totals(comparison, side, report);
		for (uint32_t i = 0; sheet && i < sheet_quantity_count(sheet); i++)
			add_changes(comparison, sheet, side, i, report);
		report_label(report, first, (struct label){ "input", { NULL, side + 1 } });
	}
	return true;
}

static bool compare_groups(const struct comparison *comparison, struct report *report,
			   GError **error)
{
	g_autoptr(GPtrArray) splits =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GPtrArray) all = pair_groups(comparison, splits);
	g_autofree struct side *parts = g_new0(struct side, comparison->count);
	struct comparison part = *comparison;

	part.sides = parts;
	part.group_count = all->len;
	for (size_t i = 0; i < all->len; i++) {
		const struct peers *peers = all->pdata[i];
		const size_t first = report->results->len;

		for (uint32_t side = 0; side < comparison->count; side++) {
			const struct group *group = peers->groups[side];

			parts[side] = side_part(&comparison->sides[side],
						group ? &group->selection : NULL);
		}
		if (!compare_sides(&part, report, error))
			return false;
		label_group(report, first, peers->named_by);
	}
	return true;
}

static void explain_noise(const struct diff_options *options, struct report *report)
{
	g_autofree char *floor = format_share(options->floor, 1);
	struct result *result = report_add(report, NULL);

	result->headless = true;
	result_column(result, (struct column){ "remark", COLUMN_PROSE,
					       .flags = COLUMN_TEXT_ONLY | COLUMN_FAINT });
	result_row(result);
	result_printf(
		result,
		"Noise is what sampling explains, and a floor of %s. Runs also vary for other "
		"reasons: compare two of the same code, and set --noise to what they show.",
		floor);
}

struct report *diff_compare(const struct selection *const *inputs, uint32_t count,
			    const struct diff_options *options, GError **error)
{
	g_autoptr(Comparison) comparison = comparison_create(inputs, count, options, NULL, error);
	g_autoptr(Report) report = report_create();

	if (!comparison || !(inputs[0]->by ? compare_groups(comparison, report, error)
					   : compare_sides(comparison, report, error)))
		return NULL;
	if (!check_formulas(inputs, count, error))
		return NULL;
	explain_noise(options, report);
	note_inputs(comparison, report);
	for (uint32_t i = 0; i < count; i++)
		grouping_note_unknowns(inputs[i]->by, inputs[i], report);
	return g_steal_pointer(&report);
}

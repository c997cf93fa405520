/* The views that can be compared, and how each finds its rows. */
#include "analyze/call_tree.h"
#include "analyze/diff/sheet.h"

static void add_node(struct sheet *sheet, struct sheet_row *row, const struct call_tree *tree,
		     uint32_t index)
{
	const struct tree_node *node = &tree->nodes[index];

	values_combine(sheet_sums(sheet, row, row->side, EXTENT_SELF), node->self, tree->types,
		       tree->metric_count);
	if (index < row->covered)
		return;
	values_combine(sheet_sums(sheet, row, row->side, EXTENT_TOTAL), node->total, tree->types,
		       tree->metric_count);
	row->covered = node->end;
}

static struct call_tree *tree_of(const struct sheet *sheet, uint32_t side)
{
	const struct selection summing = side_summing(&sheet->sides[side]);

	return call_tree_create(&summing, TREE_FUNCTIONS);
}

static bool collect_functions(struct sheet *sheet, uint32_t side, GError **error)
{
	g_autoptr(CallTree) tree = tree_of(sheet, side);

	for (uint32_t i = 1; i < tree->count; i++) {
		const function_id function = tree->nodes[i].site.function;
		struct sheet_row *row =
			sheet_row(sheet, function_key(sheet->identities, side, function), side);

		sheet_name_function(sheet, row, function);
		add_node(sheet, row, tree, i);
	}
	return true;
}

static bool collect_objects(struct sheet *sheet, uint32_t side, GError **error)
{
	const struct catalog *catalog = sheet->sides[side].selection.catalog;
	g_autoptr(CallTree) tree = tree_of(sheet, side);

	for (uint32_t i = 1; i < tree->count; i++) {
		const function_id function = tree->nodes[i].site.function;
		const object_id object = catalog_function(catalog, function)->object;
		struct sheet_row *row =
			sheet_row(sheet, object_key(sheet->identities, side, object), side);

		row->names[0] = object_name(catalog, object);
		add_node(sheet, row, tree, i);
	}
	return true;
}

static bool collect_paths(struct sheet *sheet, uint32_t side, GError **error)
{
	g_autoptr(CallTree) tree = tree_of(sheet, side);
	g_autofree struct sheet_row **rows = g_new0(struct sheet_row *, tree->count);

	for (uint32_t i = 1; i < tree->count; i++) {
		const function_id function = tree->nodes[i].site.function;
		struct sheet_row *parent = rows[tree->nodes[i].parent];
		g_autofree char *key =
			g_strdup_printf("%u %s", parent ? parent->index : NO_ID,
					function_key(sheet->identities, side, function));

		/* How deep the calls within stripped code go depends on the build. */
		if (parent && function_is_pooled(sheet->identities, side, function) &&
		    function_key(sheet->identities, side, function) ==
			    function_key(sheet->identities, side,
					 tree->nodes[tree->nodes[i].parent].site.function)) {
			rows[i] = parent;
		} else {
			rows[i] = sheet_row(sheet, key, side);
			rows[i]->parent = parent;
			sheet_name_function(sheet, rows[i], function);
		}
		add_node(sheet, rows[i], tree, i);
	}
	return true;
}

/* Gives the place of each wanted column among those for programs; false if one is missing. */
static bool find_columns(const struct result *result, const struct column *wanted, size_t most,
			 size_t *places)
{
	for (size_t i = 0; i < most && wanted[i].key; i++) {
		for (places[i] = 0; places[i] < result->columns->len; places[i]++) {
			const struct column *column = result_column_at(result, places[i]);

			if (!(column->flags & COLUMN_TEXT_ONLY) &&
			    g_strcmp0(column->key, wanted[i].key) == 0)
				break;
		}
		if (places[i] == result->columns->len)
			return false;
	}
	return true;
}

/* The names of the stripped functions whose addresses mean nothing in the other builds. */
static GHashTable *find_pooled(const struct sheet *sheet, uint32_t side)
{
	const struct catalog *catalog = sheet->sides[side].selection.catalog;
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

	for (function_id id = 0; id < catalog_count(catalog, TABLE_FUNCTIONS); id++)
		if (function_is_pooled(sheet->identities, side, id))
			g_hash_table_add(names, (char *)function_name(catalog, id));
	return names;
}

static void read_table(struct sheet *sheet, uint32_t side, const struct result *result,
		       GHashTable *pooled)
{
	const struct subject *subject = sheet->subject;
	size_t name_places[SHEET_NAMES] = { 0 }, amount_places[MOST_AMOUNTS] = { 0 };

	if (!find_columns(result, subject->names, SHEET_NAMES, name_places) ||
	    !find_columns(result, subject->amounts, MOST_AMOUNTS, amount_places))
		return;
	for (size_t r = 0; r < result->rows->len; r++) {
		const char *names[SHEET_NAMES] = { "", "" };

		for (size_t i = 0; i < SHEET_NAMES && subject->names[i].key; i++) {
			const char *text = result_value_at(result, r, name_places[i]).text;

			if (text && g_hash_table_contains(pooled, text)) {
				text = POOLED_NAME;
				sheet->has_pooled = true;
			}
			names[i] = g_string_chunk_insert_const(sheet->strings, text ? text : "");
		}

		g_autofree char *key = g_strconcat(names[0], "\n", names[1], NULL);
		struct sheet_row *row = sheet_row(sheet, key, side);

		for (size_t i = 0; i < SHEET_NAMES; i++)
			row->names[i] = names[i];
		for (size_t i = 0; i < MOST_AMOUNTS && subject->amounts[i].key; i++) {
			const double amount = result_value_at(result, r, amount_places[i]).number;

			sheet_sums(sheet, row, side, EXTENT_SELF)[i] += amount;
			sheet->lacks[side][i] = isnan(amount) && (r == 0 || sheet->lacks[side][i]);
		}
	}
}

static bool collect_tables(struct sheet *sheet, uint32_t side, GError **error)
{
	const struct view *view = view_find(sheet->subject->name, error);
	g_autoptr(Report) report =
		view ? view_run(view, &sheet->sides[side].selection, error) : NULL;
	g_autoptr(GHashTable) pooled = find_pooled(sheet, side);

	for (size_t i = 0; report && i < report->results->len; i++)
		read_table(sheet, side, report->results->pdata[i], pooled);
	return report != NULL;
}

#define FUNCTION \
	{ \
		"function", COLUMN_SYMBOL \
	}
#define OBJECT \
	{ \
		"object", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY \
	}
#define SECONDS(key) \
	{ \
		key, COLUMN_AMOUNT, UNIT_SECONDS \
	}
#define BYTES(key) \
	{ \
		key, COLUMN_AMOUNT, UNIT_BYTES \
	}
#define COUNT(key) \
	{ \
		key, COLUMN_AMOUNT, UNIT_COUNT \
	}

static const struct subject subjects[] = {
	{ "functions", "Functions", collect_functions, SUBJECT_TOTALS, { FUNCTION, OBJECT } },
	{ "lines", "Lines", collect_lines, SUBJECT_PLACES, { FUNCTION, OBJECT } },
	{ "objects", "Objects", collect_objects, SUBJECT_TOTALS, { { "object", COLUMN_TEXT } } },
	{ "tree",
	  "Call paths",
	  collect_paths,
	  SUBJECT_TREE,
	  { { "function", COLUMN_SYMBOL, .flags = COLUMN_INDENTED }, OBJECT } },
	{ "summary" }, /* the totals alone */
	{ "mpi",
	  "MPI functions",
	  collect_tables,
	  0,
	  { FUNCTION },
	  { SECONDS("seconds"), COUNT("calls"), BYTES("bytes") } },
	{ "mpisites",
	  "MPI call sites",
	  collect_tables,
	  0,
	  { FUNCTION, { "caller", COLUMN_SYMBOL } },
	  { SECONDS("seconds"), COUNT("calls"), BYTES("bytes") } },
	{ "files",
	  "Files",
	  collect_tables,
	  0,
	  { { "path", COLUMN_PATH } },
	  { SECONDS("seconds"), BYTES("read_bytes"), BYTES("write_bytes") } },
	{ "waits", "Waits", collect_tables, 0, { FUNCTION }, { SECONDS("wait") } },
	{ "omp",
	  "OpenMP constructs",
	  collect_tables,
	  0,
	  { { "construct", COLUMN_TEXT }, FUNCTION },
	  { SECONDS("seconds"), SECONDS("wait") } },
	{ "patterns",
	  "Patterns",
	  collect_tables,
	  0,
	  { { "pattern", COLUMN_TEXT }, FUNCTION },
	  { SECONDS("seconds"), COUNT("instances") } },
};

const struct subject *subject_find(const char *name, GError **error)
{
	g_autoptr(GError) unknown = NULL;
	const struct subject *subject =
		name ? FIND_CHOICE(subjects, "view", name, &unknown) : subjects;

	if (!subject && view_find(name, NULL))
		fail_usage(error, "the %s view cannot be compared%s", name,
			   g_strrstr(unknown->message, "; "));
	else if (!subject)
		g_propagate_error(error, g_steal_pointer(&unknown));
	return subject;
}

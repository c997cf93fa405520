/* Cube 4 profiles, as Score-P and Scalasca write them. */
#include "analyze/import/cubex_layout.h"
#include "analyze/import/cubex_values.h"
#include "analyze/losses.h"

static const struct {
	const char *name, *text;
} losses[CUBEX_LOSSES] = {
	[CUBEX_SKIPPED_METRICS] = { "skipped_metrics", "metrics were not read: perfk does not know "
						       "their type of value, "
						       "such as SCALE_FUNC" },
	[CUBEX_UNREAL_VALUES] = { "skipped_values", "values were infinite or no number, and are "
						    "left out" },
	[CUBEX_NEGATIVE_VALUES] = { "negative_values",
				    "inclusive values are less than those of their callees, which "
				    "leaves a self value below 0" },
};

bool is_cubex(const struct file_head *head)
{
	if (head->is_directory)
		return false;
	if (cubex_archive_begins(head->bytes, head->size))
		return true;
	if (!g_str_has_suffix(head->path, ".cubex") && !g_str_has_suffix(head->path, ".cubex.gz"))
		return false;

	/* By its name, a damaged one gets the right message. */
	g_autoptr(Reader) recording = reader_open(head->path, NULL);

	return !recording;
}

/* Each root is numbered; then all callees of a cnode are, before any of theirs. */
static void order_inclusively(const GArray *array, uint32_t *order, uint32_t *positions)
{
	const struct cubex_cnode *cnodes = (const struct cubex_cnode *)array->data;
	uint32_t next = 0;

	for (uint32_t i = 0; i < array->len; i++) {
		if (cnodes[i].parent == NO_ID)
			order[positions[i] = next++] = i;
		for (uint32_t callee = i + 1; callee < cnodes[i].end; callee = cnodes[callee].end)
			order[positions[callee] = next++] = callee;
	}
}

/* Names are repeated in each frame's identity, which a small file must not multiply for ever. */
static bool count_names(struct cubex *cubex, function_id id, string_id more, GError **error)
{
	const struct catalog *catalog = cubex->import->catalog;
	const struct function *function = catalog_function(catalog, id);
	const string_id names[] = { function->name, function->linkage_name, function->file, more };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (!cubex_archive_expand(cubex->archive, strlen(catalog_string(catalog, names[i])),
					  error))
			return false;
	return true;
}

static function_id with_parameters(struct catalog *catalog, function_id id, string_id parameters)
{
	struct function function = *catalog_function(catalog, id);
	g_autofree char *name = g_strdup_printf("%s (%s)", catalog_string(catalog, function.name),
						catalog_string(catalog, parameters));

	function.name = catalog_intern_string(catalog, name);
	return catalog_intern_function(catalog, &function);
}

static function_id function_at(const struct catalog *catalog, node_id node)
{
	return catalog_frame(catalog, catalog_node(catalog, node)->frame)->sites[0].function;
}

static node_id add_node(struct cubex *cubex, node_id parent, struct site site, GError **error)
{
	struct import *import = cubex->import;
	const string_id file = site.file ?: catalog_function(import->catalog, site.function)->file;

	if (!count_names(cubex, site.function, site.file, error))
		return NO_ID;
	return import_node(import, parent,
			   import_frame(import, site.function,
					catalog_string(import->catalog, file), site.line),
			   error);
}

/* Cube keeps the line of a call with the callee, and perfk in the caller's frame. */
static node_id add_cnode(struct cubex *cubex, const struct cubex_cnode *cnode, GError **error)
{
	struct catalog *catalog = cubex->import->catalog;
	node_id caller = cnode->parent == NO_ID ? ROOT_NODE : cubex->nodes[cnode->parent];
	void *found = NULL;

	if (!g_hash_table_lookup_extended(cubex->anchor->functions,
					  GUINT_TO_POINTER(cnode->region_id), NULL, &found)) {
		fail(error, "a call path names the region %u, which is not defined",
		     cnode->region_id);
		return NO_ID;
	}

	function_id function = GPOINTER_TO_UINT(found);

	if (cubex->is_own && cnode->parent == NO_ID &&
	    g_str_equal(catalog_string(catalog, catalog_function(catalog, function)->name),
			CUBEX_ROOT_NAME))
		return ROOT_NODE;
	if (cnode->parameters)
		function = with_parameters(catalog, function, cnode->parameters);
	if (caller != ROOT_NODE && cnode->line)
		caller = add_node(
			cubex, catalog_node(catalog, caller)->parent,
			(struct site){ function_at(catalog, caller), cnode->file, cnode->line },
			error);
	return caller == NO_ID ? NO_ID : add_node(cubex, caller, (struct site){ function }, error);
}

/* What the recording that perfk exported had lost is still missing. */
static void note_remark(struct catalog *catalog, const char *name, const char *remark)
{
	g_autofree char *text = g_strconcat("remark from the export: ", remark, NULL);

	add_loss(catalog, 0, "", name, 1, text);
}

static void describe(struct catalog *catalog, const char *key, const char *value)
{
	if (g_str_has_prefix(key, CUBEX_REMARK_KEY))
		note_remark(catalog, key + strlen(CUBEX_OWN_KEY), value);
	else if (g_str_equal(key, CUBEX_COMMAND_KEY))
		catalog_set_fact(catalog, 0, FACT_JOB, "command", "%s", value);
	else if (*key && !g_str_has_prefix(key, CUBEX_OWN_KEY))
		catalog_set_fact(catalog, 0, FACT_RECORDING, key, "%s", value);
}

static void describe_all(const struct cubex *cubex)
{
	struct catalog *catalog = cubex->import->catalog;
	const string_id *pairs = (const string_id *)cubex->anchor->attributes->data;

	for (size_t i = 0; i < cubex->anchor->attributes->len; i += 2)
		describe(catalog, catalog_string(catalog, pairs[i]),
			 catalog_string(catalog, pairs[i + 1]));
	/* No loss: they hold no values, and nearly every file has one. */
	if (cubex->anchor->topologies)
		catalog_set_fact(catalog, 0, FACT_RECORDING, "topologies", "%u, not read",
				 cubex->anchor->topologies);
	for (enum cubex_loss kind = 0; kind < CUBEX_LOSSES; kind++)
		add_loss(catalog, 0, "", losses[kind].name, cubex->losses[kind], losses[kind].text);
}

static bool read_anchor(struct import *import, struct cubex_archive *archive,
			struct cubex_anchor *anchor, GError **error)
{
	g_autoptr(GString) stored = cubex_archive_anchor(archive, error);

	if (!stored)
		return false;

	g_autoptr(GString) xml = cubex_repair_xml(stored);

	if (cubex_anchor_parse(import, xml, anchor, error))
		return true;
	g_prefix_error(error, CUBEX_ANCHOR ": ");
	return false;
}

bool import_cubex(struct import *import, GError **error)
{
	g_autoptr(CubexArchive) archive = cubex_archive_open(import->path, error);
	g_auto(CubexAnchor) anchor = { 0 };

	if (!archive || !read_anchor(import, archive, &anchor, error))
		return false;

	const uint32_t count = anchor.cnodes->len;
	const char *creator = cubex_anchor_attribute(&anchor, import->catalog, CUBEX_CREATOR_KEY);
	g_autofree node_id *nodes = g_new0(node_id, count + 1);
	g_autofree uint32_t *order = g_new0(uint32_t, count + 1);
	g_autofree uint32_t *positions = g_new0(uint32_t, count + 1);
	struct cubex cubex = {
		.import = import,
		.archive = archive,
		.anchor = &anchor,
		.nodes = nodes,
		.inclusive_order = order,
		.inclusive_positions = positions,
		.is_own = g_strcmp0(creator, CUBEX_CREATOR) == 0,
	};

	for (uint32_t i = 0; i < count; i++) {
		nodes[i] = add_cnode(&cubex, &g_array_index(anchor.cnodes, struct cubex_cnode, i),
				     error);
		if (nodes[i] == NO_ID)
			return false;
	}
	order_inclusively(anchor.cnodes, order, positions);
	if (!cubex_read_metrics(&cubex, error))
		return false;
	describe_all(&cubex);
	return true;
}

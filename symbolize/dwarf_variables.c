#include "symbolize/dwarf_variables.h"

#include <dwarf.h>

#include "symbolize/dwarf_names.h"
#include "symbolize/sections.h"
#include "symbolize/spans.h"

#define MAX_NESTING 256
#define MAX_PREFIX 1024

struct unit {
	Dwarf_Die die;
	GArray *functions; /* of Dwarf_Die; NULL until it is indexed */
	GArray *spans;	   /* of the functions */
};

struct global {
	Dwarf_Die die;
	uint64_t address;
	const char *prefix;
};

struct dwarf_variables {
	struct dwarf_file *file;
	struct shapes *shapes;
	struct dwarf_names *names; /* of files alone */
	uint64_t first_code;
	GArray *units, *unit_spans;
	GArray *globals;
	GArray *global_spans;	/* NULL until all units are indexed */
	GHashTable *variables;	/* by the address of an entry's bytes */
	GHashTable *commons;	/* of Dwarf_Die, by symbol */
	GHashTable *placements; /* by pc */
	GStringChunk *strings;
};

static void add_ranges(const struct dwarf_variables *index, Dwarf_Die *die, GArray *spans,
		       uint32_t value)
{
	Dwarf_Addr base, start, end;

	/* Code that the linker dropped stays in the DWARF, at or near address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start >= index->first_code)
			spans_add(spans, start, end, value);
}

static void clear_unit(void *pointer)
{
	struct unit *unit = pointer;

	g_clear_pointer(&unit->functions, g_array_unref);
	g_clear_pointer(&unit->spans, g_array_unref);
}

struct dwarf_variables *dwarf_variables_create(struct dwarf_file *file)
{
	struct dwarf_variables *index = g_new(struct dwarf_variables, 1);
	Dwarf *dwarf = dwarf_file_dwarf(file);
	struct unit unit = { 0 };

	*index = (struct dwarf_variables){
		.file = file,
		.shapes = shapes_create(file),
		.names = dwarf_names_create(NULL),
		.first_code = first_code_address(dwarf_getelf(dwarf)),
		.units = g_array_new(false, false, sizeof(struct unit)),
		.unit_spans = spans_create(),
		.globals = g_array_new(false, false, sizeof(struct global)),
		.variables = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.commons = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
		.placements =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		.strings = g_string_chunk_new(1024),
	};
	g_array_set_clear_func(index->units, clear_unit);
	for (Dwarf_CU *next = NULL;
	     !dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit.die, NULL);) {
		if (!unit.die.addr)
			continue;
		add_ranges(index, &unit.die, index->unit_spans, ~index->units->len);
		g_array_append_val(index->units, unit);
	}
	spans_index(index->unit_spans);
	return index;
}

void dwarf_variables_destroy(struct dwarf_variables *index)
{
	if (!index)
		return;
	g_hash_table_unref(index->placements);
	g_hash_table_unref(index->commons);
	g_hash_table_unref(index->variables);
	g_clear_pointer(&index->global_spans, g_array_unref);
	g_array_unref(index->globals);
	g_array_unref(index->unit_spans);
	g_array_unref(index->units);
	g_string_chunk_free(index->strings);
	dwarf_names_destroy(index->names);
	shapes_destroy(index->shapes);
	dwarf_file_close(index->file);
	g_free(index);
}

struct shapes *dwarf_variables_shapes(const struct dwarf_variables *index)
{
	return index->shapes;
}

struct walk {
	struct dwarf_variables *index;
	void *last; /* bad sibling links could otherwise lead over an entry many times */
	struct unit *unit;
	GString *prefix;
	uint64_t pc;
	struct placement frame_base;
	GArray *placements;
};

/* With `child` all zeros, gives the first. */
static bool walk_on(struct walk *walk, Dwarf_Die *parent, Dwarf_Die *child, int depth)
{
	if (depth > MAX_NESTING ||
	    (child->addr ? dwarf_siblingof(child, child) : dwarf_child(parent, child)) ||
	    child->addr <= walk->last)
		return false;
	walk->last = child->addr;
	return true;
}

static void add_global(struct walk *walk, Dwarf_Die *die)
{
	struct global global = { *die, placement_address(die) };

	if (!global.address)
		return;
	global.prefix = g_string_chunk_insert_const(walk->index->strings, walk->prefix->str);
	g_array_append_val(walk->index->globals, global);
}

static void add_common_block(struct dwarf_variables *index, Dwarf_Die *die)
{
	const char *symbol = die_string(die, DW_AT_linkage_name);

	if (symbol && dwarf_diename(die) && !g_hash_table_contains(index->commons, symbol))
		g_hash_table_insert(index->commons, (void *)symbol, g_memdup2(die, sizeof(*die)));
}

static void index_below(struct walk *walk, Dwarf_Die *parent, int depth)
{
	const size_t length = walk->prefix->len;

	for (Dwarf_Die die = { 0 }; walk_on(walk, parent, &die, depth);) {
		g_autofree char *outer = NULL;
		const int tag = dwarf_tag(&die);

		switch (tag) {
		case DW_TAG_variable:
			add_global(walk, &die);
			continue;
		case DW_TAG_subprogram:
			if (dwarf_hasattr(&die, DW_AT_declaration))
				continue;
			add_ranges(walk->index, &die, walk->unit->spans,
				   walk->unit->functions->len);
			g_array_append_val(walk->unit->functions, die);
			break;
		case DW_TAG_common_block: /* it is the same in every procedure that declares it */
			add_common_block(walk->index, &die);
			outer = g_strdup(walk->prefix->str);
			g_string_truncate(walk->prefix, 0);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
			break;
		default:
			continue;
		}
		if (dwarf_diename(&die) && length < MAX_PREFIX)
			g_string_append(g_string_append(walk->prefix, dwarf_diename(&die)), "::");
		index_below(walk, &die, depth + 1);
		if (outer)
			g_string_assign(walk->prefix, outer);
		g_string_truncate(walk->prefix, length);
	}
}

static struct unit *indexed_unit(struct dwarf_variables *index, guint number)
{
	struct unit *unit = &g_array_index(index->units, struct unit, number);
	Dwarf_Die root;

	if (unit->functions)
		return unit;

	g_autoptr(GString) prefix = g_string_new(NULL);

	unit->functions = g_array_new(false, false, sizeof(Dwarf_Die));
	unit->spans = spans_create();
	if (dwarf_file_full_unit(index->file, &unit->die, &root, NULL))
		index_below(&(struct walk){ index, .unit = unit, .prefix = prefix }, &root, 0);
	spans_index(unit->spans);
	return unit;
}

/* NULL for one without a name or a type. */
static const struct variable *variable_of(struct dwarf_variables *index, Dwarf_Die *die,
					  const char *prefix)
{
	struct variable *variable = g_hash_table_lookup(index->variables, die->addr);

	if (variable || !dwarf_diename(die))
		return variable;

	const struct shape *shape = shapes_of(index->shapes, die);

	if (!shape)
		return NULL;

	g_autofree char *name = g_strconcat(prefix, dwarf_diename(die), NULL);

	variable = g_new(struct variable, 1);
	*variable = (struct variable){ g_string_chunk_insert_const(index->strings, name), shape,
				       shape->size };
	g_hash_table_insert(index->variables, die->addr, variable);
	return variable;
}

/* Only for the globals that are asked for, since a file's name costs its unit's line table. */
static const struct variable *with_definition(struct dwarf_variables *index, Dwarf_Die *die)
{
	struct variable *variable = g_hash_table_lookup(index->variables, die->addr);

	if (!variable->line) {
		variable->file = dwarf_names_file(index->names, die, DW_AT_decl_file);
		variable->line = die_number(die, DW_AT_decl_line);
	}
	return variable;
}

static void index_globals(struct dwarf_variables *index)
{
	index->global_spans = spans_create();
	for (guint i = 0; i < index->units->len; i++)
		indexed_unit(index, i);
	for (guint i = 0; i < index->globals->len; i++) {
		struct global *global = &g_array_index(index->globals, struct global, i);
		const struct variable *variable = variable_of(index, &global->die, global->prefix);

		if (variable)
			spans_add(index->global_spans, global->address,
				  global->address + variable->size, ~i);
	}
	spans_index(index->global_spans);
}

const struct variable *dwarf_variables_global(struct dwarf_variables *index,
					      struct data_search *search)
{
	if (!index->global_spans)
		index_globals(index);

	const struct span *span =
		spans_find_within(index->global_spans, search->address, &search->extent);

	if (!span)
		return NULL;
	search->start = span->start;
	return with_definition(index,
			       &g_array_index(index->globals, struct global, ~span->value).die);
}

const struct variable *dwarf_variables_common(struct dwarf_variables *index, const char *symbol,
					      struct extent block, struct data_search *search)
{
	Dwarf_Die *common = g_hash_table_lookup(index->commons, symbol);

	if (!common)
		return NULL;

	g_autofree char *prefix = g_strconcat(dwarf_diename(common), "::", NULL);
	const struct variable *found = NULL;
	struct data_search narrowed = *search;
	uint64_t next = block.start;
	struct walk walk = { index };

	for (Dwarf_Die die = { 0 }; walk_on(&walk, common, &die, 0);) {
		const struct variable *variable = variable_of(index, &die, prefix);

		if (!variable || !variable->size)
			return NULL;
		if (extent_narrow(&narrowed.extent, search->address,
				  (struct extent){ next, next + variable->size })) {
			found = with_definition(index, &die);
			narrowed.start = next;
		}
		next += variable->size;
	}
	if (next != block.end)
		return NULL;
	*search = narrowed;
	return found;
}

static Dwarf_Die *function_at(struct dwarf_variables *index, uint64_t pc)
{
	const struct span *span = spans_find(index->unit_spans, pc);
	const struct unit *unit = span ? indexed_unit(index, ~span->value) : NULL;

	span = unit ? spans_find(unit->spans, pc) : NULL;
	return span ? &g_array_index(unit->functions, Dwarf_Die, span->value) : NULL;
}

uint64_t dwarf_variables_entry(struct dwarf_variables *index, uint64_t pc)
{
	Dwarf_Die *function = function_at(index, pc);
	Dwarf_Addr base, start, end;

	return function && dwarf_ranges(function, 0, &base, &start, &end) > 0 &&
			       start >= index->first_code
		       ? start
		       : 0;
}

static bool is_in_scope(Dwarf_Die *scope, uint64_t pc)
{
	if (dwarf_hasattr(scope, DW_AT_low_pc) || dwarf_hasattr(scope, DW_AT_ranges))
		return dwarf_haspc(scope, pc) > 0;
	return dwarf_tag(scope) == DW_TAG_lexical_block;
}

static void place_below(struct walk *walk, Dwarf_Die *parent, unsigned inlining, int depth)
{
	for (Dwarf_Die die = { 0 }; walk_on(walk, parent, &die, depth);) {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
			const struct placement whole = {
				dwarf_hasattr(&die, DW_AT_location) && !placement_address(&die)
					? variable_of(walk->index, &die, "")
					: NULL,
				.inlining = inlining,
			};

			if (whole.variable)
				placements_append(walk->placements, &die, walk->pc,
						  walk->frame_base, whole);
		} else if (tag == DW_TAG_GNU_formal_parameter_pack ||
			   ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
			    is_in_scope(&die, walk->pc))) {
			place_below(walk, &die, inlining + (tag == DW_TAG_inlined_subroutine),
				    depth + 1);
		}
	}
}

const GArray *dwarf_variables_at(struct dwarf_variables *index, uint64_t pc)
{
	GArray *placements = g_hash_table_lookup(index->placements, GSIZE_TO_POINTER(pc));
	Dwarf_Die *function = placements ? NULL : function_at(index, pc);

	if (!function)
		return placements;
	placements = g_array_new(false, false, sizeof(struct placement));
	place_below(&(struct walk){ index, .pc = pc,
				    .frame_base = placement_of_frame_base(function, pc),
				    .placements = placements },
		    function, 0, 0);
	g_hash_table_insert(index->placements, GSIZE_TO_POINTER(pc), placements);
	return placements;
}

/* Asks every reader in symbolize/ about a file, at addresses spread over its code and data. */
#include "tests/corruption/driver.h"

#include "symbolize/holders.h"
#include "symbolize/linkage.h"
#include "symbolize/probe_sites.h"
#include "symbolize/resolver.h"
#include "symbolize/symbol_search.h"
#include "symbolize/thread_entries.h"
#include "symbolize/usdt.h"
#include "symbolize/variables.h"

#include <fcntl.h>
#include <stdio.h>

#define MAX_CODE_BYTES 8192
#define CODE_STEP 3
#define MAX_DATA_ADDRESS (1 << 20)
#define MAX_SEARCHES 2000
#define MAX_FUNCTIONS 40
#define STACK_ADDRESS 0x7ff000000000
#define STACK_WORDS 64
#define TYPE_DEPTH 3

static const struct debug_places places = { &own_files };

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than TYPE_DEPTH */
static void read_type(struct dwarf_file *file, Dwarf_Die type, int depth)
{
	Dwarf_Die element;
	int64_t size, first_index;

	if (depth > TYPE_DEPTH)
		return;
	type_complete(file, &type);
	printf("type of %d bytes\n", type_scalar(&type).size);
	if (type_elements(file, &type, &element, &size, &first_index))
		read_type(file, element, depth + 1);
	if (!type_is_structure(&type))
		return;

	g_autoptr(GArray) members = type_members(file, &type);

	for (guint i = 0; i < members->len; i++)
		read_type(file, g_array_index(members, struct member, i).type, depth + 1);
}

static void read_parameters(struct dwarf_file *file, const struct found_symbol *symbol)
{
	Dwarf_Die function;
	struct parameter parameter;

	if (!variables_find_function(file, symbol->address, &function))
		return;

	g_autoptr(GPtrArray) names = variables_parameter_names(&function);

	printf("inlined %d\n", variables_is_inlined(&function));
	for (char **name = (char **)names->pdata; *name; name++)
		if (variables_find_parameter(&function, symbol->address, symbol->is_clone, *name,
					     &parameter, NULL))
			read_type(file, parameter.type, 0);
}

static void add_name(void *names, const char *name)
{
	g_ptr_array_add(names, g_strdup(name));
}

static void read_functions(struct binary *binary, struct unwind_table *table)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	struct dwarf_file *file = dwarf_file_open_with_locations(&places, binary, NULL);

	symbol_search_list(binary, add_name, names);
	for (guint i = 0; i < MIN(names->len, MAX_FUNCTIONS); i++) {
		g_autoptr(GArray) found = symbol_search(binary, names->pdata[i], STT_FUNC);

		if (!found->len)
			continue;

		const struct found_symbol *symbol = &g_array_index(found, struct found_symbol, 0);
		g_autoptr(GArray) sites =
			probe_sites_find(binary, table, symbol->address, i % 4, NULL);

		printf("%s has %u sites\n", symbol->symbol, sites ? sites->len : 0);
		if (file)
			read_parameters(file, symbol);
	}
	dwarf_file_close(file);
}

static bool any_name(const char *name)
{
	return true;
}

static void read_tables(struct binary *binary)
{
	g_autoptr(GArray) probes = usdt_probes(binary), entries = thread_entries_find(binary);
	g_autofree char *search_path = linkage_search_path(binary);

	printf("%s %s\n", binary_id(binary), search_path ?: "");
	linkage_destroy(linkage_read(binary, any_name));
	for (guint i = 0; i < probes->len; i++) {
		const struct usdt_probe *probe = &g_array_index(probes, struct usdt_probe, i);
		g_auto(GStrv) arguments = g_strsplit(probe->arguments, " ", -1);
		struct storage storage;

		for (char **argument = arguments; *argument; argument++)
			printf("usdt %s:%s %d\n", probe->provider, probe->name,
			       storage_parse(*argument, &storage, NULL));
	}
}

static void read_names(struct binary *binary, struct unwind_table *table, struct extent code)
{
	struct resolver *resolver = resolver_create(binary, table, &places);
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct place));

	resolver_prepare(resolver, true);
	for (uint64_t address = code.start; address < code.end; address += CODE_STEP) {
		resolver_places(resolver, address, g_array_set_size(found, 0));
		g_assert_cmpuint(found->len, >, 0);
		for (guint i = 0; i < found->len; i++) {
			const struct place *place = &g_array_index(found, struct place, i);

			printf("%s at %s:%u\n", place->routine.name, place->file ?: "",
			       place->line);
		}
	}
	resolver_destroy(resolver);
}

static bool find_code(void *table, uint64_t address, struct unwind_code *code)
{
	*code = (struct unwind_code){ table };
	return true;
}

static void read_rules(struct unwind_table *table, struct extent code)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct unwind_row));
	uint64_t stack[STACK_WORDS], frames[4];
	const struct stack_piece piece = { STACK_ADDRESS, stack, sizeof(stack) };
	struct unwind_request request = { .registers.known = (1 << DWARF_REGISTERS) - 1,
					  .pieces = &piece,
					  .piece_count = 1,
					  .find_code = find_code,
					  .context = table };

	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = code.start + i * (code.end - code.start) / STACK_WORDS;
	for (size_t i = 0; i < DWARF_REGISTERS; i++)
		request.registers.value[i] = STACK_ADDRESS;
	unwind_table_rows(table, code.start, code.end, rows);
	for (guint i = 0; i < rows->len; i++) {
		request.registers.value[DWARF_RIP] =
			g_array_index(rows, struct unwind_row, i).address;
		unwind_stack(&request, frames, G_N_ELEMENTS(frames));
	}
}

static void print_variable(const struct variable *variable, const struct data_search *search)
{
	if (!variable)
		return;

	const struct extent whole = { search->start, search->start + variable->size };

	printf("variable %s.%s\n", variable->name,
	       shape_part_at(variable->shape, whole, search->address).path);
}

static void read_data(struct data_index *index, struct unwind_table *table, struct extent code)
{
	struct data_search search = { .address = code.end };

	for (int i = 0; i < MAX_SEARCHES && search.address < MAX_DATA_ADDRESS; i++) {
		search.extent = ALL_ADDRESSES;
		print_variable(data_index_global(index, &search), &search);
		search.address +=
			MAX((MIN(search.extent.end, MAX_DATA_ADDRESS) - search.address) / 2, 4);
	}
	for (uint64_t pc = code.start; pc < code.end; pc++) {
		struct frame_bases frame = { .pc = pc,
					     .sp = STACK_ADDRESS,
					     .bp = STACK_ADDRESS + 128 };

		holder_follow(&(struct holder){ 0 }, index, table, pc);
		if (pc % CODE_STEP)
			continue;
		frame_bases_complete(&frame, table, 0, false);
		search = (struct data_search){ STACK_ADDRESS + pc % 128, ALL_ADDRESSES };
		print_variable(data_index_local(index, &frame, &search), &search);
	}
}

bool read_elf(char **arguments, GError **error)
{
	struct binary *binary = binary_open(open(arguments[0], O_RDONLY), arguments[0], error);

	if (!binary)
		return false;

	struct unwind_table *table = unwind_table_create(binary);
	struct data_index *index = data_index_create(binary, &places);
	struct extent code;

	read_tables(binary);
	read_functions(binary, table);
	if (binary_code_extent(binary, 0, &code.start, &code.end)) {
		code.end = code.start + MIN(code.end - code.start, MAX_CODE_BYTES);
		read_names(binary, table, code);
		read_rules(table, code);
		read_data(index, table, code);
	}
	unwind_table_destroy(table);
	data_index_destroy(index);
	return true;
}

#include "symbolize/resolver.h"

#include <inttypes.h>

#include "symbolize/dwarf_index.h"
#include "symbolize/plt.h"
#include "symbolize/sections.h"
#include "symbolize/unwind_cfi.h"

struct resolver {
	struct binary *binary;
	struct unwind_table *table;
	struct cfi *cfi; /* tells the gaps between functions; NULL until one is met */
	struct debug_places places;
	bool changed; /* the binary was overwritten, and is read no more */
	struct binary *symbol_file;
	struct symbols *symbols;
	bool sought_dwarf;
	struct dwarf_file *dwarf;
	struct dwarf_index *index;
	GStringChunk *strings;
	GError *problem;
};

struct resolver *resolver_create(struct binary *binary, struct unwind_table *table,
				 const struct debug_places *places)
{
	struct resolver *resolver = g_new(struct resolver, 1);

	*resolver = (struct resolver){ binary, table, .places = *places,
				       .strings = g_string_chunk_new(256) };
	return resolver;
}

void resolver_release(struct resolver *resolver)
{
	g_clear_pointer(&resolver->index, dwarf_index_destroy);
	g_clear_pointer(&resolver->dwarf, dwarf_file_close);
	g_clear_pointer(&resolver->cfi, cfi_destroy);
	resolver->sought_dwarf = false;
}

static void forget_symbols(struct resolver *resolver)
{
	resolver_release(resolver);
	g_clear_pointer(&resolver->symbols, symbols_destroy);
	g_clear_pointer(&resolver->symbol_file, binary_close);
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	forget_symbols(resolver);
	g_string_chunk_free(resolver->strings);
	g_clear_error(&resolver->problem);
	g_free(resolver);
}

/* Only the first problem is kept. */
static GError **problem_slot(struct resolver *resolver)
{
	return resolver->problem ? NULL : &resolver->problem;
}

static void load_symbols(struct resolver *resolver, bool may_download)
{
	struct binary *binary = resolver->binary;
	struct debug_places places = resolver->places;
	const struct binary *files[2];
	size_t count = 0;

	places.search.debuginfod &= may_download;
	if (resolver->changed || !debug_file_has(binary, DEBUG_SYMBOLS))
		resolver->symbol_file = debug_file_of(&places, binary, DEBUG_SYMBOLS);
	if (resolver->symbol_file) {
		files[count++] = resolver->symbol_file;
	} else if (!resolver->changed) {
		files[count++] = binary;
		resolver->symbol_file = debug_file_embedded(binary);
		if (resolver->symbol_file)
			files[count++] = resolver->symbol_file;
	}
	resolver->symbols = symbols_create(files, count);
}

static void check_section_table(struct resolver *resolver)
{
	Elf *elf = binary_elf(resolver->binary);
	GElf_Ehdr file;
	GElf_Shdr header;

	if (gelf_getehdr(elf, &file) && file.e_shoff &&
	    (!gelf_getshdr(elf_nextscn(elf, NULL), &header) || !section_name(elf, &header)))
		fail(problem_slot(resolver),
		     "it is a malformed ELF file: its sections cannot be read");
}

void resolver_prepare(struct resolver *resolver, bool lines)
{
	if (!resolver->changed && binary_changed(resolver->binary)) {
		resolver->changed = true;
		fail(problem_slot(resolver), "it was overwritten while in use; give the original "
					     "to `perfk symbolize --debug-dir`");
		forget_symbols(resolver);
	}
	if (resolver->symbol_file && binary_changed(resolver->symbol_file))
		forget_symbols(resolver);
	/* A download may take long, so it waits for the lines. */
	if (lines && !resolver->sought_dwarf && resolver->places.search.debuginfod)
		forget_symbols(resolver);
	if (!resolver->symbols) {
		if (!resolver->changed)
			check_section_table(resolver);
		load_symbols(resolver, lines);
	}
	if (!lines || resolver->sought_dwarf)
		return;
	resolver->sought_dwarf = true;
	resolver->dwarf =
		dwarf_file_open(&resolver->places, resolver->binary, problem_slot(resolver));
	if (resolver->dwarf)
		resolver->index =
			dwarf_index_create(resolver->dwarf, resolver->symbols, &resolver->problem);
}

/* Where the code around `address` begins that has neither a symbol nor unwind information. */
static uint64_t start_of_stretch(struct resolver *resolver, uint64_t address)
{
	uint64_t start = symbols_end_before(resolver->symbols, address);
	GElf_Shdr section;

	if (resolver->changed)
		return start;
	if (section_of_code_at(binary_elf(resolver->binary), address, &section))
		start = MAX(start, section.sh_addr);
	if (!resolver->cfi)
		resolver->cfi = cfi_create(resolver->binary);

	const struct cfi_span gap = cfi_find(resolver->cfi, address);

	return MAX(start, gap.start);
}

static struct routine routine_at(struct resolver *resolver, uint64_t address)
{
	const struct symbol *symbol = symbols_find(resolver->symbols, address);

	if (symbol && symbol->sized)
		return symbol->routine;

	const char *stub = resolver->changed ? NULL
					     : plt_name(resolver->binary, resolver->symbols,
							address, resolver->strings);

	if (stub)
		return (struct routine){ .name = stub };

	uint64_t start, end;
	const bool bounded =
		resolver->table && unwind_table_function(resolver->table, address, &start, &end);

	/* A symbol without a size counts only where no unlisted function can lie in between. */
	if (symbol && (bounded ? start <= symbol->start : symbols_complete(resolver->symbols)))
		return symbol->routine;

	g_autofree char *object = g_path_get_basename(binary_path(resolver->binary));
	g_autofree char *name = g_strdup_printf(
		"%s+0x%" PRIx64, object, bounded ? start : start_of_stretch(resolver, address));

	return (struct routine){ .name = g_string_chunk_insert(resolver->strings, name),
				 .unnamed = true };
}

void resolver_places(struct resolver *resolver, uint64_t address, GArray *places)
{
	const guint first = places->len;

	g_string_chunk_clear(resolver->strings);
	if (resolver->index)
		dwarf_index_places(resolver->index, address, places);
	if (places->len == first)
		g_array_append_vals(places, &(struct place){ 0 }, 1);

	struct routine *real = &g_array_index(places, struct place, first).routine;

	if (!real->name)
		*real = routine_at(resolver, address);
	if (symbols_malformed(resolver->symbols))
		fail(problem_slot(resolver), "its symbol table is malformed");
}

const char *resolver_problem(const struct resolver *resolver)
{
	return resolver->problem ? resolver->problem->message : NULL;
}

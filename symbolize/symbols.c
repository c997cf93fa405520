#include "symbolize/symbols.h"

#include <string.h>

#include "symbolize/demangle.h"
#include "symbolize/sections.h"
#include "symbolize/spans.h"

#define MAX_ALIASES 64

struct table {
	const struct binary *file;
	size_t names; /* the section of its strings */
};

struct entry {
	uint32_t name;
	uint8_t table;
	bool sized, local;
};

struct symbols {
	GArray *tables, *entries;
	GArray *spans, *unsized; /* their values index `entries` */
	GHashTable *found;	 /* from a span to its struct symbol */
	GStringChunk *strings;
	bool complete, malformed;
};

/* Not elf_getdata_rawchunk(): in libelf 0.188, each call searches a list of all earlier pieces. */
char *symbol_name_read(const struct binary *file, size_t table, size_t offset)
{
	Elf *elf = binary_elf(file);
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(elf, table), &header) || offset >= header.sh_size)
		return NULL;
	if (header.sh_flags & SHF_COMPRESSED)
		return g_strdup(elf_strptr(elf, table, offset));
	for (size_t size = 128; size <= (size_t)4 * MAX_SYMBOL_LENGTH; size *= 8) {
		g_autofree char *piece = g_malloc(size);
		const size_t got = binary_read(file, header.sh_offset + offset, piece,
					       MIN(size, header.sh_size - offset));

		if (memchr(piece, 0, got))
			return g_steal_pointer(&piece);
	}
	return NULL;
}

static void add_symbol(struct symbols *symbols, Elf *elf, const GElf_Sym *symbol)
{
	const int type = GELF_ST_TYPE(symbol->st_info);
	const struct entry entry = { symbol->st_name, (uint8_t)(symbols->tables->len - 1),
				     symbol->st_size != 0,
				     GELF_ST_BIND(symbol->st_info) == STB_LOCAL };
	GElf_Shdr section;

	/* Assembly often leaves out the type. A local label without a size is no function. */
	if (type != STT_FUNC && type != STT_GNU_IFUNC &&
	    (type != STT_NOTYPE || (entry.local && !entry.sized)))
		return;
	if (!symbol->st_name || !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;
	if (entry.sized)
		spans_add(symbols->spans, symbol->st_value, symbol->st_value + symbol->st_size,
			  symbols->entries->len);
	else
		spans_add(symbols->unsized, symbol->st_value, section.sh_addr + section.sh_size,
			  symbols->entries->len);
	g_array_append_val(symbols->entries, entry);
}

static void add_table(struct symbols *symbols, const struct binary *file, GElf_Word type)
{
	Elf *elf = binary_elf(file);
	GElf_Shdr header;
	Elf_Scn *section = section_of_type(elf, type, &header);

	if (!section)
		return;

	const struct table table = { file, header.sh_link };
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	symbols->malformed |= !data;
	symbols->complete |= data && type == SHT_SYMTAB;
	g_array_append_val(symbols->tables, table);
	/* The first symbol is all zeros by definition. */
	symbols->malformed |= gelf_getsym(data, 0, &symbol) && (symbol.st_name || symbol.st_info);
	for (int i = 0; gelf_getsym(data, i, &symbol); i++)
		add_symbol(symbols, elf, &symbol);
}

struct symbols *symbols_create(const struct binary *const *files, size_t count)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	symbols->tables = g_array_new(false, false, sizeof(struct table));
	symbols->entries = g_array_new(false, false, sizeof(struct entry));
	symbols->spans = spans_create();
	symbols->unsized = spans_create();
	symbols->found = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	symbols->strings = g_string_chunk_new(1024);
	for (size_t i = 0; i < count; i++) {
		add_table(symbols, files[i], SHT_SYMTAB);
		add_table(symbols, files[i], SHT_DYNSYM);
	}
	spans_index(symbols->spans);
	spans_index(symbols->unsized);
	return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
	if (!symbols)
		return;
	g_array_unref(symbols->tables);
	g_array_unref(symbols->entries);
	g_array_unref(symbols->spans);
	g_array_unref(symbols->unsized);
	g_hash_table_unref(symbols->found);
	g_string_chunk_free(symbols->strings);
	g_free(symbols);
}

bool symbols_complete(const struct symbols *symbols)
{
	return symbols->complete;
}

bool symbols_malformed(const struct symbols *symbols)
{
	return symbols->malformed;
}

static const struct span *last_up_to(const GArray *spans, uint64_t address)
{
	const guint count = spans_up_to(spans, address);

	return count ? &g_array_index(spans, struct span, count - 1) : NULL;
}

/* A symbol without a size ends, at the latest, where the next one begins. */
static const struct span *find_unsized(const struct symbols *symbols, uint64_t address)
{
	const struct span *span = last_up_to(symbols->unsized, address);
	const struct span *sized = last_up_to(symbols->spans, address);

	return span && address < span->end && (!sized || sized->start < span->start) ? span : NULL;
}

/* "cfree@GLIBC_2.2.5" is kept for old programs; "free@@GLIBC_2.2.5" is the one in use. */
static int obscurity(const struct entry *entry, const char *name)
{
	return entry->local ? 2 : strchr(name, '@') && !strstr(name, "@@");
}

static char *best_alias(struct symbols *symbols, const GArray *spans, const struct span *span)
{
	const struct span *alias = last_up_to(spans, span->start);
	char *best = NULL;
	int best_obscurity = INT_MAX;
	const ptrdiff_t count = MIN(alias - (const struct span *)spans->data + 1, MAX_ALIASES);

	for (ptrdiff_t i = 0; i < count && alias[-i].start == span->start; i++) {
		const struct entry *entry =
			&g_array_index(symbols->entries, struct entry, alias[-i].value);
		const struct table *table =
			&g_array_index(symbols->tables, struct table, entry->table);
		g_autofree char *name = symbol_name_read(table->file, table->names, entry->name);

		symbols->malformed |= !name;
		if (!name || !*name || alias[-i].end < span->end)
			continue;

		/* Which aliases are local depends on the link, so the spelling comes first. */
		const int rank = (int)MIN(strspn(name, "_"), 2) * 3 + obscurity(entry, name);

		if (rank < best_obscurity ||
		    (rank == best_obscurity && best && symbol_is_better_known(name, best))) {
			g_free(best);
			best = g_steal_pointer(&name);
			best_obscurity = rank;
		}
	}
	return best;
}

const struct symbol *symbols_find(struct symbols *symbols, uint64_t address)
{
	const struct span *sized = spans_find(symbols->spans, address);
	const struct span *span = sized ?: find_unsized(symbols, address);
	struct symbol *symbol = NULL;

	if (!span || g_hash_table_lookup_extended(symbols->found, span, NULL, (void **)&symbol))
		return symbol;

	g_autofree char *name =
		best_alias(symbols, sized ? symbols->spans : symbols->unsized, span);

	if (name) {
		symbol = g_new(struct symbol, 1);
		*symbol = (struct symbol){ span->start, sized != NULL,
					   routine_of_symbol(name, symbols->strings) };
	}
	g_hash_table_insert(symbols->found, (void *)span, symbol);
	return symbol;
}

uint64_t symbols_end_before(const struct symbols *symbols, uint64_t address)
{
	const struct span *span = last_up_to(symbols->spans, address);

	return !span ? 0 : span->end <= address ? span->end : span->start;
}

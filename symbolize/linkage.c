#include "symbolize/linkage.h"

#include <string.h>

#include "symbolize/sections.h"

/* A library keeps older versions of a symbol for the programs that were linked against them. */
static bool is_old_version(Elf_Data *versions, int index)
{
	const GElf_Versym hidden = 0x8000;
	GElf_Versym version;

	return gelf_getversym(versions, index, &version) && version & hidden;
}

static void add_symbols(struct linkage *linkage, Elf *elf, GElf_Word type,
			bool (*wanted)(const char *name))
{
	GElf_Shdr header;
	Elf_Scn *section = section_of_type(elf, type, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	Elf_Scn *versioning =
		type == SHT_DYNSYM ? section_of_type(elf, SHT_GNU_versym, &(GElf_Shdr){ 0 }) : NULL;
	Elf_Data *versions = versioning ? elf_getdata(versioning, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		const int kind = GELF_ST_TYPE(symbol.st_info);

		if (!name || !wanted(name) ||
		    (is_old_version(versions, i) && linkage_function(linkage, name)))
			continue;

		char *unversioned = g_strndup(name, strcspn(name, "@"));

		if (symbol.st_shndx == SHN_UNDEF)
			g_hash_table_add(linkage->imports, unversioned);
		else
			g_hash_table_insert(kind == STT_FUNC ? linkage->functions
							     : linkage->variables,
					    unversioned, GSIZE_TO_POINTER(symbol.st_value));
	}
}

struct linkage *linkage_read(const struct binary *binary, bool (*wanted)(const char *name))
{
	struct linkage *linkage = g_new(struct linkage, 1);
	Elf *elf = binary_elf(binary);
	GElf_Shdr header;

	linkage->functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	linkage->variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	linkage->imports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (section_named(elf, ".interp", &header) || !section_of_type(elf, SHT_DYNSYM, &header))
		add_symbols(linkage, elf, SHT_SYMTAB, wanted);
	add_symbols(linkage, elf, SHT_DYNSYM, wanted);
	return linkage;
}

void linkage_destroy(struct linkage *linkage)
{
	if (!linkage)
		return;
	g_hash_table_unref(linkage->functions);
	g_hash_table_unref(linkage->variables);
	g_hash_table_unref(linkage->imports);
	g_free(linkage);
}

uint64_t linkage_function(const struct linkage *linkage, const char *name)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(linkage->functions, name));
}

uint64_t linkage_variable(const struct linkage *linkage, const char *name)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(linkage->variables, name));
}

uint64_t linkage_slot_target(const struct binary *binary, uint64_t slot)
{
	struct relocation relocation;
	const GElf_Sym *symbol = &relocation.symbol;

	if (!relocation_at(binary_elf(binary), slot, &relocation) || symbol->st_shndx == SHN_UNDEF)
		return 0;
	return GELF_ST_TYPE(symbol->st_info) == STT_FUNC ? symbol->st_value : 0;
}

char *linkage_search_path(const struct binary *binary)
{
	Elf *elf = binary_elf(binary);
	GElf_Shdr header;
	Elf_Scn *section = section_of_type(elf, SHT_DYNAMIC, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH)
			return g_strdup(elf_strptr(elf, header.sh_link, entry.d_un.d_val));
	return NULL;
}

#include "symbolize/sections.h"

#include <glib.h>
#include <string.h>

const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);
}

Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(section_name(elf, header) ?: "", name))
			return section;
	return NULL;
}

Elf_Scn *section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

Elf_Scn *section_of_code_at(Elf *elf, GElf_Addr address, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && (header->sh_flags & SHF_EXECINSTR) &&
		    address - header->sh_addr < header->sh_size)
			return section;
	return NULL;
}

uint64_t first_code_address(Elf *elf)
{
	uint64_t first = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			first = MIN(first, header.sh_addr);
	return first;
}

bool relocation_at(Elf *elf, GElf_Addr address, struct relocation *relocation)
{
	static const char *const tables[] = { ".rela.plt", ".rela.dyn" };

	*relocation = (struct relocation){ 0 };
	for (size_t t = 0; t < G_N_ELEMENTS(tables); t++) {
		GElf_Shdr header;
		Elf_Scn *section = section_named(elf, tables[t], &header);
		Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; data && gelf_getrela(data, i, &relocation->entry); i++) {
			if (relocation->entry.r_offset != address)
				continue;

			Elf_Scn *symbols = elf_getscn(elf, header.sh_link);

			if (gelf_getshdr(symbols, &header) &&
			    gelf_getsym(elf_getdata(symbols, NULL),
					(int)GELF_R_SYM(relocation->entry.r_info),
					&relocation->symbol))
				relocation->names = header.sh_link;
			return true;
		}
	}
	return false;
}

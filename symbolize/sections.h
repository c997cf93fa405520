/* Looking up the sections of an ELF file. Each gives NULL for what is missing or malformed. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

const char *section_name(Elf *elf, const GElf_Shdr *header);
/* Only a section that has content: a separate debug file also lists those that it lacks. */
Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header);
Elf_Scn *section_of_code_at(Elf *elf, GElf_Addr address, GElf_Shdr *header);
/* UINT64_MAX without code. */
uint64_t first_code_address(Elf *elf);

struct relocation {
	GElf_Rela entry;
	GElf_Sym symbol; /* all zeros without one */
	size_t names;	 /* the section with the symbol's name */
};

/* How the dynamic linker fills the word at an address, such as a slot of the GOT. */
bool relocation_at(Elf *elf, GElf_Addr address, struct relocation *relocation);

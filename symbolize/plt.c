#include "symbolize/plt.h"

#include "symbolize/demangle.h"
#include "symbolize/machine_code.h"
#include "symbolize/sections.h"

static const char *const stub_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt", NULL };

static const char *target_of_slot(const struct binary *binary, struct symbols *symbols,
				  uint64_t slot, GStringChunk *strings)
{
	struct relocation relocation;

	if (!relocation_at(binary_elf(binary), slot, &relocation))
		return NULL;
	if (GELF_R_TYPE(relocation.entry.r_info) == MACHINE_IRELATIVE) {
		const struct symbol *resolver =
			symbols_find(symbols, (uint64_t)relocation.entry.r_addend);

		return resolver ? resolver->routine.name : NULL;
	}

	g_autofree char *name =
		symbol_name_read(binary, relocation.names, relocation.symbol.st_name);

	return name && *name ? routine_of_symbol(name, strings).name : NULL;
}

const char *plt_name(const struct binary *binary, struct symbols *symbols, uint64_t address,
		     GStringChunk *strings)
{
	Elf *elf = binary_elf(binary);
	GElf_Shdr header;
	Elf_Scn *section = section_of_code_at(elf, address, &header);

	if (!section)
		return NULL;

	const bool holds_stubs = g_strv_contains(stub_sections, section_name(elf, &header) ?: "");
	uint64_t slots[MAX_STUB_SLOTS];
	const size_t count = holds_stubs || MACHINE_HAS_STUBS_IN_TEXT
				     ? machine_stub_slots(binary, header.sh_addr, address, slots)
				     : 0;

	for (size_t i = 0; i < count; i++) {
		const char *target = target_of_slot(binary, symbols, slots[i], strings);

		if (target) {
			g_autofree char *name = g_strconcat(target, "@plt", NULL);

			return g_string_chunk_insert_const(strings, name);
		}
	}
	return holds_stubs ? "[plt]" : NULL;
}

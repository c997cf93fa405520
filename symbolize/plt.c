#include "symbolize/plt.h"

#include "base/cursor.h"
#include "symbolize/demangle.h"
#include "symbolize/sections.h"

static const char *const stub_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt", NULL };

static bool skip_bytes(struct cursor *code, const char *bytes)
{
	const size_t size = strlen(bytes);

	return cursor_left(code) >= size && !memcmp(code->next, bytes, size) &&
	       cursor_take(code, size);
}

/* Decodes "[endbr64] [bnd] jmp *SLOT(%rip)" at an offset into the section. */
static bool slot_of_stub(const Elf_Data *data, uint64_t base, uint64_t offset, uint64_t *slot)
{
	struct cursor code = cursor_over(data->d_buf, data->d_size);

	cursor_take(&code, offset);
	skip_bytes(&code, "\xf3\x0f\x1e\xfa");
	skip_bytes(&code, "\xf2");
	if (!skip_bytes(&code, "\xff\x25"))
		return false;

	const int32_t distance = (int32_t)cursor_u32(&code);

	*slot = base + (data->d_size - cursor_left(&code)) + (uint64_t)(int64_t)distance;
	return !code.failed;
}

static const char *target_of_slot(const struct binary *binary, struct symbols *symbols,
				  uint64_t slot, GStringChunk *strings)
{
	struct relocation relocation;

	if (!relocation_at(binary_elf(binary), slot, &relocation))
		return NULL;
	if (GELF_R_TYPE(relocation.entry.r_info) == R_X86_64_IRELATIVE) {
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

	if (!section || !g_strv_contains(stub_sections, section_name(elf, &header) ?: ""))
		return NULL;

	const Elf_Data *data = elf_getdata(section, NULL);

	if (!data || !data->d_buf)
		return NULL;
	/* Stubs take 8 or 16 bytes, and not every linker says which. */
	for (uint64_t size = 8; size <= 16; size *= 2) {
		uint64_t slot;

		if (!slot_of_stub(data, header.sh_addr, (address - header.sh_addr) & ~(size - 1),
				  &slot))
			continue;

		const char *target = target_of_slot(binary, symbols, slot, strings);

		if (target) {
			g_autofree char *name = g_strconcat(target, "@plt", NULL);

			return g_string_chunk_insert_const(strings, name);
		}
	}
	return "[plt]";
}

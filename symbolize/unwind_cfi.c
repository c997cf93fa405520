#include "symbolize/unwind_cfi.h"

#include <dwarf.h>
#include <stdlib.h>

#include "symbolize/machine_code.h"
#include "symbolize/sections.h"

struct cfi {
	struct binary *binary;
	Dwarf_CFI *eh_frame;
	struct fde_index *eh_index;
	/* Opened at the first gap in .eh_frame, since libdw then reads all debug sections. */
	bool debug_tried;
	Dwarf *dwarf;
	struct fde_index *debug_index;
};

static struct fde_index *index_from_segments(Elf *elf)
{
	uint64_t address = 0;
	GElf_Phdr segment;
	bool found = false;

	for (int i = 0; !found && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;

		const Elf_Data *header = elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
							      segment.p_filesz, ELF_T_BYTE);

		found = header && eh_frame_address(header, segment.p_vaddr, &address);
	}
	for (int i = 0; found && gelf_getphdr(elf, i, &segment); i++) {
		const uint64_t skipped = address - segment.p_vaddr;

		if (segment.p_type != PT_LOAD || skipped >= segment.p_filesz)
			continue;

		Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)(segment.p_offset + skipped),
						      segment.p_filesz - skipped, ELF_T_BYTE);

		return fde_index_create(elf, data, address, true);
	}
	return NULL;
}

struct cfi *cfi_create(struct binary *binary)
{
	struct cfi *cfi = g_new0(struct cfi, 1);
	Elf *elf = binary_elf(binary);
	GElf_Shdr header;

	cfi->binary = binary;
	cfi->eh_frame = dwarf_getcfi_elf(elf);
	if (!cfi->eh_frame)
		return cfi;

	Elf_Scn *section = section_named(elf, ".eh_frame", &header);

	cfi->eh_index =
		section ? fde_index_create(elf, elf_rawdata(section, NULL), header.sh_addr, true)
			: index_from_segments(elf);
	return cfi;
}

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	fde_index_destroy(cfi->eh_index);
	fde_index_destroy(cfi->debug_index);
	dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf);
	g_free(cfi);
}

static void open_debug_frame(struct cfi *cfi)
{
	Elf *elf = binary_elf(cfi->binary);
	GElf_Shdr header;
	Elf_Scn *section = section_named(elf, ".debug_frame", &header)
				   ?: section_named(elf, ".zdebug_frame", &header);

	cfi->debug_tried = true;
	if (!section || binary_changed(cfi->binary))
		return;
	/* This also decompresses the section. */
	cfi->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (dwarf_getcfi(cfi->dwarf))
		cfi->debug_index = fde_index_create(elf, elf_getdata(section, NULL), 0, false);
}

struct cfi_span cfi_find(struct cfi *cfi, uint64_t address)
{
	const struct cfi_span eh = fde_index_find(cfi->eh_index, address);

	if (eh.described)
		return eh;
	if (!cfi->debug_tried)
		open_debug_frame(cfi);

	struct cfi_span debug = fde_index_find(cfi->debug_index, address);

	debug.start = MAX(debug.start, eh.start);
	debug.end = MIN(debug.end, eh.end);
	return debug;
}

static struct location column_location(enum location_type type, uint64_t column, uint64_t offset)
{
	const unsigned number = register_of_column(column);

	return number < REGISTER_COUNT ? location_at(type, number, (int64_t)offset)
				       : (struct location){ 0 };
}

/* Reduces an operation that gives a register plus an offset. */
static struct location register_location(const Dwarf_Op *op, enum location_type type)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return column_location(type, op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_bregx)
		return column_location(type, op->number, op->number2);
	return (struct location){ 0 };
}

static struct location expression_location(const Dwarf_Op *ops, size_t count, bool saved)
{
	if (!count || count > UINT8_MAX)
		return (struct location){ 0 };
	return (struct location){ .type = saved ? LOCATION_SAVED_EXPRESSION
						: LOCATION_VALUE_EXPRESSION,
				  .op_count = (uint16_t)count,
				  .ops = ops };
}

static struct location cfa_location(Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count))
		return (struct location){ 0 };
	/* Only an expression of one operation can lie in the frame, which is short-lived. */
	if (count == 1)
		return register_location(ops, LOCATION_VALUE);
	if (count == 2 && ops[1].atom == DW_OP_deref)
		return register_location(ops, LOCATION_SAVED);
	return expression_location(ops, count, false);
}

/* libdw puts DW_OP_call_frame_cfa before an expression, and DW_OP_stack_value after a value. */
static struct location reduce_register_rule(const Dwarf_Op *ops, size_t count, bool lasting)
{
	if (count == 1 && ops[0].atom == DW_OP_regx)
		return column_location(LOCATION_VALUE, ops[0].number, 0);

	const bool saved = ops[count - 1].atom != DW_OP_stack_value;
	const enum location_type type = saved ? LOCATION_SAVED : LOCATION_VALUE;

	count -= !saved;
	if (ops[0].atom == DW_OP_call_frame_cfa && count == 1)
		return location_at(type, BASE_CFA, 0);
	if (ops[0].atom == DW_OP_call_frame_cfa && count == 2) {
		if (ops[1].atom == DW_OP_plus_uconst)
			return location_at(type, BASE_CFA, (int64_t)ops[1].number);
		return register_location(&ops[1], type);
	}
	return expression_location(ops, lasting ? count : 0, saved);
}

/* False where the register is undefined. */
static bool read_register_rule(Dwarf_Frame *frame, int column, struct location *location)
{
	const unsigned number = register_of_column((uint64_t)column);
	Dwarf_Op storage[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, column, storage, &ops, &count))
		return true;
	if (count)
		*location = reduce_register_rule(ops, count, ops != storage);
	/* libdw's defaults keep rax in rbx's place, so the ABI decides what needs no rule. */
	else if (CALLEE_SAVED & REGISTER_BIT(number))
		*location = location_at(LOCATION_VALUE, number, 0);
	else if (number == REGISTER_SP)
		*location = location_at(LOCATION_VALUE, BASE_CFA, 0);
	return count || !ops;
}

uint64_t cfi_rule(struct cfi *cfi, const struct cfi_span *span, uint64_t address,
		  struct unwind_rule *rule)
{
	Dwarf_CFI *source = span->in_debug_frame ? dwarf_getcfi(cfi->dwarf) : cfi->eh_frame;
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_Addr end;
	bool is_signal;

	*rule = (struct unwind_rule){ RULE_NONE };
	if (!span->sound || dwarf_cfi_addrframe(source, address, &frame))
		return span->end;

	/* Only the row's end is used: its start is stale after DW_CFA_restore_state. */
	const int return_column = dwarf_frame_info(frame, NULL, &end, &is_signal);

	if (return_column < 0)
		return span->end;
	rule->cfa = cfa_location(frame);
	/* A link register without a rule still holds the return address. The caller's is lost. */
	const unsigned link = register_of_column((uint64_t)return_column);

	for (unsigned number = 0; number < REGISTER_PC; number++)
		if (number != link)
			read_register_rule(frame, column_of_register(number),
					   &rule->caller[number]);
	if (link < REGISTER_PC)
		rule->caller[REGISTER_PC] = location_at(LOCATION_VALUE, link, 0);
	if (read_register_rule(frame, return_column, &rule->caller[REGISTER_PC]))
		rule->type = is_signal ? RULE_INTERRUPTED : RULE_CALL;
	else if (rule->cfa.type != LOCATION_UNKNOWN)
		rule->type = RULE_OUTERMOST;
	machine_amend_rule(rule);
	return end > address ? MIN(end, span->end) : span->end;
}

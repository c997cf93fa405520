#include "symbolize/unwind_index.h"

#include <dwarf.h>
#include <glib.h>

#include "base/cursor.h"
#include "symbolize/machine.h"

/* libdw allocates by register number and copies that for each remembered state. */
enum {
	MAX_REGISTER = 255,
	MAX_REMEMBERED = 64,
	MAX_INSTRUCTION_BYTES = 1 << 20
};

struct fde {
	uint64_t start;
	uint32_t size;
	uint32_t offset;
};

struct cie {
	Dwarf_Off offset;
	uint8_t encoding; /* of its FDEs' addresses */
	bool sized_augmentation, sound;
};

struct fde_index {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address;
	bool is_eh_frame;
	struct cie cie; /* the last one used */
	GArray *fdes;	/* by start */
};

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_absptr] = 8,
					  [DW_EH_PE_udata2] = 2,
					  [DW_EH_PE_udata4] = 4,
					  [DW_EH_PE_udata8] = 8 };
	const unsigned size = sizes[encoding & 7], unused_bits = 64 - 8 * size;
	uint64_t value = 0;

	if (!size) {
		cursor->failed |= (encoding & 0xf) != DW_EH_PE_uleb128;
		return cursor_varint(cursor);
	}
	cursor_copy(cursor, size, &value);
	if (encoding & DW_EH_PE_signed)
		return (uint64_t)((int64_t)(value << unused_bits) >> unused_bits);
	return value;
}

static uint64_t read_address(struct cursor *cursor, uint8_t encoding, const Elf_Data *data,
			     uint64_t data_address)
{
	const uint64_t here =
		data_address + (uint64_t)(cursor->next - (const uint8_t *)data->d_buf);
	const uint64_t value = read_encoded(cursor, encoding);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		return here + value;
	cursor->failed |= (encoding & 0xf0) != DW_EH_PE_absptr;
	return value;
}

bool eh_frame_address(const Elf_Data *header, uint64_t address, uint64_t *eh_frame)
{
	struct cursor cursor = cursor_over(header->d_buf, header->d_size);
	uint8_t fields[4]; /* the version and three encodings */

	cursor_copy(&cursor, sizeof(fields), fields);
	*eh_frame = read_address(&cursor, fields[1], header, address);
	return fields[0] == 1 && !cursor.failed;
}

/* r: a register, n: a LEB128 number, b: a block, a digit: so many bytes. */
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[DW_CFA_advance_loc] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rr",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "rn",
		[DW_CFA_def_cfa_register] = "r",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "rn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_AARCH64_negate_ra_state] = MACHINE_ELF == EM_AARCH64 ? "" : NULL,
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (opcode < DW_CFA_advance_loc)
		return operands[opcode];
	return (opcode & 0xc0) == DW_CFA_offset ? "n" : "";
}

static bool are_sound(struct cursor instructions)
{
	int remembered = 0;

	if (cursor_left(&instructions) > MAX_INSTRUCTION_BYTES)
		return false;
	while (cursor_left(&instructions)) {
		const uint8_t opcode = *instructions.next++;
		const char *operand = operands_of(opcode);

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!operand || remembered < 0 || remembered > MAX_REMEMBERED)
			return false;
		for (; *operand; operand++) {
			const uint64_t value = g_ascii_isdigit(*operand)
						       ? (uint64_t)(*operand - '0')
						       : cursor_varint(&instructions);

			if (*operand == 'r' && value > MAX_REGISTER)
				return false;
			if (*operand != 'r' && *operand != 'n')
				cursor_take(&instructions, value);
		}
	}
	return !instructions.failed;
}

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end)
{
	return start <= end ? cursor_over(start, (size_t)(end - start))
			    : (struct cursor){ end, end, true };
}

static uint8_t address_encoding(const Dwarf_CIE *cie)
{
	if (cie->augmentation[0] != 'z')
		return DW_EH_PE_absptr;

	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		uint8_t encoding = 0;

		if (strchr("LPR", *letter))
			cursor_copy(&data, 1, &encoding);
		if (*letter == 'R')
			return encoding;
		if (*letter == 'P')
			read_encoded(&data, encoding);
	}
	return DW_EH_PE_absptr;
}

static int read_entry(const struct fde_index *index, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	if (offset >= index->data->d_size)
		return 1;
	return dwarf_next_cfi(index->ident, index->data, index->is_eh_frame, offset, next, entry);
}

static bool select_cie(struct fde_index *index, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (index->cie.sound && index->cie.offset == offset)
		return true;
	if (read_entry(index, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return false;

	const struct cursor instructions =
		cursor_between(entry.cie.initial_instructions, entry.cie.initial_instructions_end);

	index->cie = (struct cie){
		.offset = offset,
		.encoding = address_encoding(&entry.cie),
		.sized_augmentation = entry.cie.augmentation[0] == 'z',
		.sound = cursor_left(&instructions) <= UINT8_MAX && are_sound(instructions),
	};
	return index->cie.sound;
}

static bool parse_fde(struct fde_index *index, const Dwarf_CFI_Entry *entry, struct fde *fde,
		      struct cursor *instructions)
{
	if (dwarf_cfi_cie_p(entry) || !select_cie(index, entry->fde.CIE_pointer))
		return false;
	*instructions = cursor_between(entry->fde.start, entry->fde.end);
	fde->start = read_address(instructions, index->cie.encoding, index->data, index->address);

	const uint64_t size = read_encoded(instructions, index->cie.encoding);

	fde->size = (uint32_t)size;
	if (index->cie.sized_augmentation)
		cursor_take(instructions, cursor_varint(instructions));
	/* Linkers move the entries of discarded functions to address 0. */
	return !instructions->failed && size <= UINT32_MAX && fde->start &&
	       fde->start + size > fde->start;
}

static int compare_starts(const void *a, const void *b)
{
	const struct fde *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

struct fde_index *fde_index_create(Elf *elf, Elf_Data *data, uint64_t address, bool is_eh_frame)
{
	if (!data || !data->d_buf || data->d_size > UINT32_MAX)
		return NULL;

	struct fde_index *index = g_new(struct fde_index, 1);

	*index = (struct fde_index){ .ident = (const unsigned char *)elf_getident(elf, NULL),
				     .data = data,
				     .address = address,
				     .is_eh_frame = is_eh_frame,
				     .fdes = g_array_new(false, false, sizeof(struct fde)) };
	for (Dwarf_Off offset = 0, next = 0;; offset = next) {
		struct fde fde = { .offset = (uint32_t)offset };
		struct cursor instructions;
		Dwarf_CFI_Entry entry;
		const int status = read_entry(index, offset, &next, &entry);

		if (status > 0 || next <= offset)
			break;
		if (!status && parse_fde(index, &entry, &fde, &instructions))
			g_array_append_val(index->fdes, fde);
	}
	g_array_sort(index->fdes, compare_starts);
	return index;
}

void fde_index_destroy(struct fde_index *index)
{
	if (!index)
		return;
	g_array_unref(index->fdes);
	g_free(index);
}

static struct cfi_span describe(struct fde_index *index, struct fde fde)
{
	struct cfi_span span = { .start = fde.start,
				 .end = fde.start + fde.size,
				 .described = true,
				 .in_debug_frame = !index->is_eh_frame };
	struct cursor instructions;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (read_entry(index, fde.offset, &next, &entry) ||
	    !parse_fde(index, &entry, &fde, &instructions))
		return span;
	while (cursor_left(&instructions) && *instructions.next == DW_CFA_nop)
		instructions.next++;
	span.constant = !cursor_left(&instructions);
	span.sound = are_sound(instructions);
	return span;
}

struct cfi_span fde_index_find(struct fde_index *index, uint64_t address)
{
	struct cfi_span gap = { .end = UINT64_MAX };

	if (!index)
		return gap;

	const struct fde *fdes = (const void *)index->fdes->data;
	size_t after = 0;

	for (size_t limit = index->fdes->len; after < limit;) {
		const size_t middle = (after + limit) / 2;

		if (fdes[middle].start <= address)
			after = middle + 1;
		else
			limit = middle;
	}
	if (after)
		gap.start = fdes[after - 1].start + fdes[after - 1].size;
	if (after < index->fdes->len)
		gap.end = fdes[after].start;
	return address < gap.start ? describe(index, fdes[after - 1]) : gap;
}

#include "symbolize/x86_decode.h"

#include "base/cursor.h"

#define MAX_INSTRUCTION 15

/*
 * What follows each opcode. m: ModRM; b, w: an immediate of 1 or 2 bytes; z: of 2 or 4, by operand
 * size; v: of 2, 4 or 8; B, Z: ModRM and b or z; q: an address; p: it is a prefix; x: invalid.
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzx."
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "pppppppppppppppp"
				     "................"
				     "xx.mppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "qqqq....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw...BZx.xx.bxx"
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbzzxb...."
				     "p.pp..mm......mm";
/* After 0x0f. */
static const char two_byte_forms[] = "mmmmx.....x.xm.B"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmxxmmmm"
				     "zzzzzzzzzzzzzzzz"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmxx...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

static int64_t read_signed(struct cursor *code, unsigned size)
{
	uint64_t value = 0;

	if (!size)
		return 0;
	cursor_copy(code, size, &value);
	return (int64_t)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

static unsigned read_byte(struct cursor *code)
{
	return (uint8_t)read_signed(code, 1);
}

/* Reads the prefixes and the opcode, and gives the form. */
static char read_opcode(struct cursor *code, struct x86_encoding *encoding)
{
	unsigned byte;

	while (one_byte_forms[byte = read_byte(code)] == 'p') {
		encoding->rex = (byte & 0xf0) == 0x40 ? byte : 0;
		encoding->short_operand |= byte == 0x66;
		encoding->segment |= byte == 0x64 || byte == 0x65;
	}
	encoding->vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
	if (encoding->vector) {
		encoding->map = byte == 0xc5 ? 1 : read_byte(code) & 7;
		cursor_take(code, byte == 0x62 ? 2 : 1);
		byte = read_byte(code);
	} else if (byte == 0x0f) {
		byte = read_byte(code);
		encoding->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
		if (encoding->map > 1)
			byte = read_byte(code);
	}
	encoding->opcode = byte;
	if (!encoding->map)
		return (char)(encoding->vector ? 'x' : one_byte_forms[byte]);
	if (encoding->map > 1)
		return encoding->map == 3 ? 'B' : 'm';
	return (char)(encoding->vector && two_byte_forms[byte] == 'x' ? 'm' : two_byte_forms[byte]);
}

static void read_modrm(struct cursor *code, struct x86_encoding *encoding)
{
	const unsigned modrm = read_byte(code), mode = modrm >> 6;
	unsigned base = modrm & 7;
	bool indexed = false;

	encoding->reg = (modrm >> 3 & 7) | (encoding->rex & REX_R ? 8 : 0);
	encoding->direct = mode == 3;
	encoding->rip_relative = mode == 0 && base == 5;
	if (!encoding->direct && base == 4) {
		const unsigned sib = read_byte(code);

		indexed = (sib >> 3 & 7) != 4 || encoding->rex & REX_X;
		base = sib & 7;
	}

	const bool baseless = mode == 0 && base == 5;

	encoding->base = base | (encoding->rex & REX_B ? 8 : 0);
	encoding->based = !encoding->direct && !baseless && !indexed && !encoding->segment;
	encoding->displacement = read_signed(code, mode == 2 || baseless ? 4 : mode == 1);
}

static unsigned immediate_size(const struct x86_encoding *encoding, char form)
{
	const unsigned by_operand = encoding->short_operand && !(encoding->rex & REX_W) ? 2 : 4;

	/* Of its group, only `test` has one. */
	if (!encoding->map && (encoding->opcode | 1) == 0xf7 && (encoding->reg & 7) < 2)
		return encoding->opcode == 0xf6 ? 1 : by_operand;
	switch (g_ascii_tolower(form)) {
	case 'b':
		return 1;
	case 'w':
		return 2;
	case 'z':
		return by_operand;
	case 'v':
		return encoding->rex & REX_W ? 8 : by_operand;
	case 'q':
		return 8;
	default:
		return 0;
	}
}

enum dwarf_register x86_dwarf_number(unsigned number)
{
	static const uint8_t low[] = { DWARF_RAX, DWARF_RCX, DWARF_RDX, DWARF_RBX,
				       DWARF_RSP, DWARF_RBP, DWARF_RSI, DWARF_RDI };

	return number < G_N_ELEMENTS(low) ? low[number] : number;
}

static struct x86_instruction effect(enum x86_operation operation, enum dwarf_register target,
				     enum dwarf_register source, int64_t offset)
{
	return (struct x86_instruction){ operation, 0, target, source, offset };
}

static struct x86_instruction plain(enum x86_operation operation, int64_t offset)
{
	return effect(operation, X86_NO_REGISTER, X86_NO_REGISTER, offset);
}

/* Moves and arithmetic on whole registers. */
static struct x86_instruction classify_wide(const struct x86_encoding *encoding)
{
	enum {
		ADD = 0,
		SUBTRACT = 5,
		COMPARE = 7
	};
	const enum dwarf_register reg = x86_dwarf_number(encoding->reg),
				  base = x86_dwarf_number(encoding->base);
	const unsigned variant = encoding->reg & 7;

	switch (encoding->opcode) {
	case 0x81:
	case 0x83:
		if (!encoding->direct || variant == COMPARE)
			break;
		if (variant != ADD && variant != SUBTRACT)
			return effect(X86_OVERWRITE, base, base, 0);
		return effect(X86_MOVE, base, base,
			      variant == ADD ? encoding->immediate : -encoding->immediate);
	case 0x89:
		if (!encoding->direct && !encoding->based)
			break;
		return effect(encoding->direct ? X86_MOVE : X86_STORE, base, reg,
			      encoding->displacement);
	case 0x8b:
	case 0x8d:
		if (!encoding->direct && !encoding->based)
			return effect(X86_OVERWRITE, reg, reg, 0);
		return effect(encoding->direct || encoding->opcode == 0x8d ? X86_MOVE : X86_LOAD,
			      reg, base, encoding->displacement);
	case 0x01:
	case 0x21:
	case 0x29:
	case 0x87: /* add, and, sub and xchg, into ModRM's operand */
		if (!encoding->direct)
			break;
		return effect(X86_OVERWRITE, base, base, 0);
	case 0x03:
	case 0x23:
	case 0x2b:
		return effect(X86_OVERWRITE, reg, reg, 0);
	default:
		break;
	}
	return plain(X86_OTHER, 0);
}

static enum x86_operation classify_group_ff(const struct x86_encoding *encoding)
{
	switch (encoding->reg & 7) {
	case 2:
		return X86_CALL;
	case 4:
		return encoding->rip_relative ? X86_JUMP_GOT : X86_JUMP_COMPUTED;
	case 6:
		return X86_PUSH;
	default:
		return X86_OTHER;
	}
}

static struct x86_instruction classify(const struct x86_encoding *encoding)
{
	const enum dwarf_register in_opcode =
		x86_dwarf_number((encoding->opcode & 7) | (encoding->rex & REX_B ? 8 : 0));

	if (encoding->vector)
		return plain(X86_OTHER, 0);
	switch (encoding->map << 8 | encoding->opcode) {
	case 0x50 ... 0x57:
		return effect(X86_PUSH, DWARF_RSP, in_opcode, 0);
	case 0x58 ... 0x5f:
		return effect(X86_POP, in_opcode, DWARF_RSP, 0);
	case 0x68:
	case 0x6a:
	case 0x9c:
		return plain(X86_PUSH, 0);
	case 0x8f:
	case 0x9d:
		return plain(X86_POP, 0);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return plain(X86_BRANCH, encoding->immediate);
	case 0xe9:
	case 0xeb:
		return plain(X86_JUMP, encoding->immediate);
	case 0xe8:
		return plain(X86_CALL, 0);
	case 0xc3:
		return plain(X86_RETURN, 0);
	case 0xc9:
		return plain(X86_LEAVE, 0);
	case 0xc2:
	case 0xcc:
	case 0xf4:
	case 0x10b:
		return plain(X86_TRAP, 0);
	case 0x90:
	case 0x11f:
		return plain(X86_PADDING, 0);
	case 0xff:
		return plain(classify_group_ff(encoding), 0);
	default:
		return !encoding->map && encoding->rex & REX_W ? classify_wide(encoding)
							       : plain(X86_OTHER, 0);
	}
}

struct x86_instruction x86_decode_fully(struct code_reader *reader, uint64_t address,
					struct x86_encoding *encoding)
{
	struct cursor code = code_reader_at(reader, address, MAX_INSTRUCTION);
	const uint8_t *first = code.next;

	*encoding = (struct x86_encoding){ 0 };

	const char form = read_opcode(&code, encoding);

	if (form == 'm' || form == 'B' || form == 'Z')
		read_modrm(&code, encoding);
	encoding->immediate = read_signed(&code, immediate_size(encoding, form));
	if (form == 'x' || code.failed)
		return plain(X86_INVALID, 0);

	struct x86_instruction instruction = classify(encoding);

	instruction.size = (unsigned)(code.next - first);
	return instruction;
}

struct x86_instruction x86_decode(struct code_reader *reader, uint64_t address)
{
	struct x86_encoding encoding;

	return x86_decode_fully(reader, address, &encoding);
}

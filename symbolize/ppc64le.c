/* Encodings are those of the Power ISA, frames those of the ELFv2 ABI. */
#include "symbolize/link_machine.h"
#include "symbolize/sections.h"

enum {
	/* A frame begins with the back chain. Its callee saves the link register at this offset. */
	LINK_SLOT = 16,
	TOC_BIAS = 0x8000,
	STUB_INSTRUCTIONS = 5,
};

enum opcode {
	OPCODE_ADDI = 14,
	OPCODE_ADDIS = 15,
	OPCODE_BC = 16,
	OPCODE_B = 18,
	OPCODE_LD = 58,
	OPCODE_STD = 62,
};

#define MTCTR_R12 0x7d8903a6
#define BCTR 0x4e800420

/* The vDSO describes its signal trampoline. */
const struct landmark_signature machine_landmarks[] = { { 0 } };

static struct link_instruction decode_branch(uint32_t word, uint32_t previous)
{
	const bool always = (bits_of(word, 21, 5) & 0x14) == 0x14;

	if (word & 1)
		return link_flow(LINK_CALL, 0);
	if (word >> 26 == OPCODE_B)
		return link_flow(LINK_JUMP, signed_bits_of(word, 2, 24));
	if (word >> 26 == OPCODE_BC)
		return link_flow(always ? LINK_JUMP : LINK_BRANCH, signed_bits_of(word, 2, 14));
	/* A function is entered with its address in r12. Any other bctr is a switch. */
	if (!bits_of(word, 10, 1) || (word == BCTR && previous == MTCTR_R12))
		return link_flow(LINK_RETURN, 0);
	return link_flow(always ? LINK_DEAD_END : LINK_OTHER, 0);
}

struct link_instruction link_decode(uint32_t word, uint32_t previous)
{
	const unsigned opcode = word >> 26, first = bits_of(word, 21, 5);
	const unsigned second = bits_of(word, 16, 5), base = second ?: NO_REGISTER;
	const int64_t immediate = signed_bits_of(word, 0, 16), offset = immediate & -4;

	if (opcode == OPCODE_B || opcode == OPCODE_BC || (word & 0xfc0003fe) == 0x4c000020)
		return decode_branch(word, previous);
	if (!opcode || word == 0x7fe00008) /* trap */
		return link_flow(LINK_DEAD_END, 0);
	if (opcode == OPCODE_ADDI || opcode == OPCODE_ADDIS)
		return link_move(first, base, immediate * (opcode == OPCODE_ADDI ? 1 : 0x10000));
	if ((opcode == OPCODE_LD || opcode == OPCODE_STD) && !(word & 2))
		return (struct link_instruction){ opcode == OPCODE_LD ? LINK_LOAD : LINK_STORE,
						  first,
						  NO_REGISTER,
						  base,
						  offset,
						  word & 1 ? offset : 0 };
	if ((word & 0xfc1fffff) == 0x7c0802a6) /* mflr */
		return link_move(first, REGISTER_LINK, 0);
	if ((word & 0xfc1fffff) == 0x7c0803a6) /* mtlr */
		return link_move(REGISTER_LINK, first, 0);
	if ((word & 0xfc0007fe) == 0x7c000378) /* or, which is also mr */
		return link_move(second, first == bits_of(word, 11, 5) ? first : NO_REGISTER, 0);
	/* These can write the stack pointer: add and subf; stdux, rotations and andi. */
	if ((word & 0xfc0007fe) == 0x7c000214 || (word & 0xfc0007fe) == 0x7c000050)
		return link_move(first, NO_REGISTER, 0);
	if ((word & 0xfc0007fe) == 0x7c00016a || opcode == 30 || opcode == 28)
		return link_move(second, NO_REGISTER, 0);
	return link_flow(LINK_OTHER, 0);
}

void machine_amend_rule(struct unwind_rule *rule)
{
}

/*
 * The chain ends with a null pointer, in a new thread's first frame. A program's _start makes such
 * a frame too, but jumps on with a return address of 0.
 */
bool machine_ends_stack(struct frame_state *frame, const struct unwind_rule *rule)
{
	uint64_t chain, next, link;

	if (!frame->after_call ||
	    !frame_read_word(frame, frame->registers.value[REGISTER_SP], &chain))
		return false;
	return !chain || (frame_read_word(frame, chain, &next) && !next &&
			  frame_read_word(frame, chain + LINK_SLOT, &link) && !link);
}

/* A leaf may have saved its caller's r31 below the stack pointer, where perf copies nothing. */
bool machine_find_cfa(struct frame_state *frame, const struct unwind_rule *rule)
{
	if (frame->after_call && rule->type == RULE_CALL && rule->cfa.type == LOCATION_VALUE &&
	    rule->cfa.base != REGISTER_SP)
		return frame_read_word(frame, frame->registers.value[REGISTER_SP], &frame->cfa);
	return frame_evaluate(frame, &rule->cfa, &frame->cfa);
}

bool machine_guess_caller(struct frame_state *frame, struct registers *caller)
{
	uint64_t *chain = &caller->value[REGISTER_SP];

	caller->known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
	return frame_read_word(frame, frame->registers.value[REGISTER_SP], chain) &&
	       frame_read_word(frame, *chain + LINK_SLOT, &caller->value[REGISTER_PC]);
}

/* A stub is "[std r2,24(r1)]; [addis r12,r2,HIGH]; ld r12,LOW(r12 or r2); mtctr r12; bctr". */
size_t machine_stub_slots(const struct binary *binary, uint64_t section_start, uint64_t address,
			  uint64_t slots[MAX_STUB_SLOTS])
{
	struct code_reader code = { binary };
	const uint64_t first = address & -(uint64_t)INSTRUCTION_BYTES;
	uint64_t at = first;
	GElf_Shdr got;

	while (code_word(&code, at) != BCTR)
		if ((at += INSTRUCTION_BYTES) == first + STUB_INSTRUCTIONS * INSTRUCTION_BYTES)
			return 0;

	const uint32_t high = code_word(&code, at - 3 * INSTRUCTION_BYTES);
	const uint32_t load = code_word(&code, at - 2 * INSTRUCTION_BYTES);
	const bool is_far = load >> 16 == 0xe98c && high >> 16 == 0x3d82;

	if (code_word(&code, at - INSTRUCTION_BYTES) != MTCTR_R12 ||
	    (!is_far && load >> 16 != 0xe982) || !section_named(binary_elf(binary), ".got", &got))
		return 0;
	slots[0] = got.sh_addr + TOC_BIAS + (uint64_t)signed_bits_of(load, 0, 16) +
		   (is_far ? (uint64_t)signed_bits_of(high, 0, 16) << 16 : 0);
	return 1;
}

/* Encodings are those of the Arm Architecture Reference Manual, frames those of AAPCS64. */
#include <signal.h>
#include <ucontext.h>

#include "symbolize/link_machine.h"

enum {
	FIRST_STUB_REGISTER = 16, /* x16 and x17 are the linker's */
	STUB_INSTRUCTIONS = 6,
};

#define BTI_C 0xd503245f

/* The kernel's frame has a siginfo_t at the stack pointer, and then the context. */
#define IN_CONTEXT(member) \
	{ \
		.type = LOCATION_SAVED, .base = REGISTER_SP, \
		.offset = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.member) \
	}
#define FIVE_IN_CONTEXT(first) \
	IN_CONTEXT(regs[first]), IN_CONTEXT(regs[(first) + 1]), IN_CONTEXT(regs[(first) + 2]), \
		IN_CONTEXT(regs[(first) + 3]), IN_CONTEXT(regs[(first) + 4])

static const struct unwind_rule signal_rule = {
	.type = RULE_SIGNAL,
	.cfa = IN_CONTEXT(sp),
	.caller = { FIVE_IN_CONTEXT(0), FIVE_IN_CONTEXT(5), FIVE_IN_CONTEXT(10),
		    FIVE_IN_CONTEXT(15), FIVE_IN_CONTEXT(20), FIVE_IN_CONTEXT(25),
		    IN_CONTEXT(regs[REGISTER_LINK]), IN_CONTEXT(sp), IN_CONTEXT(pc) },
};

const struct landmark_signature machine_landmarks[] = {
	/* __kernel_rt_sigreturn: mov x8, #SYS_rt_sigreturn; svc #0 */
	{ "\x68\x11\x80\xd2\x01\0\0\xd4", 8, 1, 9, &signal_rule },
	{ 0 },
};

/* In a transfer and in most arithmetic, 31 is the zero register and not the stack pointer. */
static unsigned general_register(uint32_t word, unsigned lowest)
{
	return bits_of(word, lowest, 5) == REGISTER_SP ? NO_REGISTER : bits_of(word, lowest, 5);
}

/* `indexing` is 1 to advance the base after the access, and 3 to advance it before. */
static struct link_instruction access_of(uint32_t word, bool is_general, int64_t offset,
					 unsigned indexing)
{
	return (struct link_instruction){
		.operation = bits_of(word, 22, 1) ? LINK_LOAD : LINK_STORE,
		.first = is_general ? general_register(word, 0) : NO_REGISTER,
		.second = NO_REGISTER,
		.base = bits_of(word, 5, 5),
		.offset = indexing == 1 ? 0 : offset,
		.advance = indexing & 1 ? offset : 0,
	};
}

static struct link_instruction decode_pair(uint32_t word)
{
	const bool is_vector = bits_of(word, 26, 1);
	const unsigned size = is_vector ? 4U << bits_of(word, 30, 2) : 4U << bits_of(word, 31, 1);
	const bool is_general = !is_vector && size == WORD_SIZE;
	struct link_instruction pair = access_of(
		word, is_general, signed_bits_of(word, 15, 7) * size, bits_of(word, 23, 2));

	if (is_general)
		pair.second = general_register(word, 10);
	return pair;
}

static struct link_instruction decode_data(uint32_t word)
{
	const unsigned target = bits_of(word, 0, 5);

	if ((word & 0xbf800000) == 0x91000000) { /* add or sub, with an immediate */
		const int64_t amount = (int64_t)bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1);

		return link_move(target, bits_of(word, 5, 5),
				 bits_of(word, 30, 1) ? -amount : amount);
	}
	if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		return link_move(general_register(word, 0), general_register(word, 16), 0);
	/* These can write the stack pointer: add and sub, extended; and, with a mask; addvl. */
	if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000 ||
	    (word & 0xffa0f800) == 0x04205000)
		return link_move(target, NO_REGISTER, 0);
	if ((word & 0x1c000000) == 0x10000000) /* any other with an immediate */
		return link_move(general_register(word, 0), NO_REGISTER, 0);
	if ((word & 0x3a000000) == 0x28000000)
		return decode_pair(word);
	if ((word & 0xff800000) == 0xf9000000) /* ldr or str, with a scaled offset */
		return access_of(word, true, (int64_t)bits_of(word, 10, 12) * WORD_SIZE, 0);
	if ((word & 0x3b200000) == 0x38000000) /* the same of any size, unscaled or indexed */
		return access_of(word, word >> 23 == 0xf8000000 >> 23, signed_bits_of(word, 12, 9),
				 bits_of(word, 10, 2));
	return link_flow(LINK_OTHER, 0);
}

struct link_instruction link_decode(uint32_t word, uint32_t previous)
{
	if ((word & 0xfffffbff) == 0xd65f0bff || word == 0xd65f03c0) /* retaa, retab or ret */
		return link_flow(LINK_RETURN, 0);
	if ((word & 0xfffffc1f) == 0xd61f0000) /* br */
		return link_flow((bits_of(word, 5, 5) & ~1U) == FIRST_STUB_REGISTER ? LINK_RETURN
										    : LINK_DEAD_END,
				 0);
	if ((word & 0xfc000000) == 0x94000000 || (word & 0xfeff0000) == 0xd63f0000) /* bl, blr */
		return link_flow(LINK_CALL, 0);
	if ((word & 0xfc000000) == 0x14000000)
		return link_flow(LINK_JUMP, signed_bits_of(word, 0, 26));
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cc, cbz */
		return link_flow(LINK_BRANCH, signed_bits_of(word, 5, 19));
	if ((word & 0x7e000000) == 0x36000000) /* tbz */
		return link_flow(LINK_BRANCH, signed_bits_of(word, 5, 14));
	/* udf, brk, and the other jumps through a register. */
	if (word >> 16 == 0 || (word & 0xffe0001f) == 0xd4200000 ||
	    (word & 0xfe000000) == 0xd6000000)
		return link_flow(LINK_DEAD_END, 0);
	return decode_data(word);
}

/* glibc's lazy resolvers leave the two words that the PLT has pushed out of their frame. */
void machine_amend_rule(struct unwind_rule *rule)
{
	if (location_equal(rule->caller[REGISTER_PC],
			   location_at(LOCATION_SAVED, BASE_CFA, WORD_SIZE)))
		rule->caller[REGISTER_SP] = location_at(LOCATION_VALUE, BASE_CFA, 2L * WORD_SIZE);
}

bool machine_ends_stack(struct frame_state *frame, const struct unwind_rule *rule)
{
	return false;
}

/*
 * A frame record can lie anywhere in its frame, so a guess leaves the caller's stack pointer open.
 * But x29 then points to the caller's own record, whose place its rule tells.
 */
bool machine_find_cfa(struct frame_state *frame, const struct unwind_rule *rule)
{
	const struct location *record = &rule->caller[REGISTER_FP];
	uint64_t *value = frame->registers.value;

	if (frame->is_guessed && rule->cfa.base == REGISTER_SP) {
		const int64_t above_sp =
			(int64_t)record->offset + (record->base == BASE_CFA ? rule->cfa.offset : 0);
		const uint64_t sp = value[REGISTER_FP] - (uint64_t)above_sp;

		if (record->type != LOCATION_SAVED || sp < value[REGISTER_SP])
			return false;
		value[REGISTER_SP] = sp;
	}
	return frame_evaluate(frame, &rule->cfa, &frame->cfa);
}

bool machine_guess_caller(struct frame_state *frame, struct registers *caller)
{
	return frame_follow_record(frame, caller);
}

/* A stub is "[bti c]; adrp x16, PAGE; ldr x17, [x16, OFFSET]", and up to four more. */
size_t machine_stub_slots(const struct binary *binary, uint64_t section_start, uint64_t address,
			  uint64_t slots[MAX_STUB_SLOTS])
{
	struct code_reader code = { binary };
	uint64_t at = address & -(uint64_t)INSTRUCTION_BYTES;

	if (code_word(&code, at) == BTI_C)
		at += INSTRUCTION_BYTES;
	for (int i = 0; i < STUB_INSTRUCTIONS && at >= section_start;
	     i++, at -= INSTRUCTION_BYTES) {
		const uint32_t page = code_word(&code, at);
		const uint32_t load = code_word(&code, at + INSTRUCTION_BYTES);

		if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
			continue;

		const int64_t pages = signed_bits_of(page, 5, 19) * 4 + bits_of(page, 29, 2);

		slots[0] = (((at >> 12) + (uint64_t)pages) << 12) +
			   (uint64_t)bits_of(load, 10, 12) * WORD_SIZE;
		return 1;
	}
	return 0;
}

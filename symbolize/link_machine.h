/*
 * What aarch64 and ppc64le share: instructions of one word, and a return address in a register.
 * link_machine.c follows such code to its return, for the functions of machine_code.h that infer.
 */
#pragma once

#include "symbolize/machine_code.h"

#define INSTRUCTION_BYTES 4
#define NO_REGISTER REGISTER_PC

enum link_operation {
	LINK_OTHER,
	LINK_MOVE,   /* first = base + offset; unknown if base is NO_REGISTER */
	LINK_LOAD,   /* first = [base + offset], and second from the next word */
	LINK_STORE,  /* the reverse */
	LINK_CALL,   /* overwrites the link register */
	LINK_BRANCH, /* may go to its own address plus offset */
	LINK_JUMP,
	LINK_RETURN, /* or a stub's jump, which leaves the same frame to another function */
	LINK_DEAD_END,
};

struct link_instruction {
	enum link_operation operation;
	unsigned first, second, base;
	int64_t offset;
	int64_t advance; /* added to base after a load or store */
};

/* The machine's file has this. `previous` is the word before. */
struct link_instruction link_decode(uint32_t word, uint32_t previous);

/* 0, which is no instruction, outside the code. */
static inline uint32_t code_word(struct code_reader *code, uint64_t address)
{
	struct cursor bytes = code_reader_at(code, address, INSTRUCTION_BYTES);

	return cursor_u32(&bytes);
}

static inline unsigned bits_of(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((1U << count) - 1);
}

static inline int64_t signed_bits_of(uint32_t word, unsigned lowest, unsigned count)
{
	const int64_t sign = INT64_C(1) << (count - 1);

	return ((int64_t)bits_of(word, lowest, count) ^ sign) - sign;
}

static inline struct link_instruction link_flow(enum link_operation operation, int64_t words)
{
	return (struct link_instruction){ operation, NO_REGISTER, NO_REGISTER, NO_REGISTER,
					  words * INSTRUCTION_BYTES };
}

static inline struct link_instruction link_move(unsigned target, unsigned source, int64_t offset)
{
	return (struct link_instruction){ LINK_MOVE, target, NO_REGISTER, source, offset };
}

/* Decodes x86-64 code as far as unwinding needs: lengths, control flow and moves of the stack. */
#pragma once

#include "symbolize/code_reader.h"
#include "symbolize/unwind.h"

enum x86_operation {
	X86_INVALID,
	X86_OTHER,
	X86_PADDING,
	X86_PUSH,      /* source */
	X86_POP,       /* target */
	X86_MOVE,      /* target = source + offset */
	X86_LOAD,      /* target = [source + offset] */
	X86_STORE,     /* [target + offset] = source */
	X86_OVERWRITE, /* target */
	X86_LEAVE,
	X86_CALL,
	X86_BRANCH, /* may go `offset` bytes past its end */
	/* These never go on to the next instruction. */
	X86_JUMP,
	X86_JUMP_GOT, /* through a pointer at a fixed address */
	X86_JUMP_COMPUTED,
	X86_RETURN,
	X86_TRAP,
};

#define X86_NO_REGISTER DWARF_RIP

struct x86_instruction {
	enum x86_operation operation;
	unsigned size;
	enum dwarf_register target, source;
	int64_t offset;
};

struct x86_instruction x86_decode(struct code_reader *reader, uint64_t address);

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

struct x86_encoding {
	unsigned map, opcode, rex;
	bool short_operand, segment, vector;
	unsigned reg, base; /* in the processor's numbering */
	bool direct;	    /* `base` is the operand itself */
	bool based;	    /* the operand is at base + displacement */
	bool rip_relative;
	int64_t displacement, immediate;
};

struct x86_instruction x86_decode_fully(struct code_reader *reader, uint64_t address,
					struct x86_encoding *encoding);
/* From the processor's numbering. */
enum dwarf_register x86_dwarf_number(unsigned number);

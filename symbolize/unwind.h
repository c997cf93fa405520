/* Walks a copied stack with libdw's call frame information. Addresses here are the process's. */
#pragma once

#include "symbolize/machine.h"
#include "symbolize/unwind_table.h"

/* x86-64's DWARF numbers, for its decoders and probes. */
enum dwarf_register {
	DWARF_RAX,
	DWARF_RDX,
	DWARF_RCX,
	DWARF_RBX,
	DWARF_RSI,
	DWARF_RDI,
	DWARF_RBP,
	DWARF_RSP,
	DWARF_R8,
	DWARF_R15 = 15,
	DWARF_RIP,
	DWARF_REGISTERS,
};

struct registers {
	uint64_t value[REGISTER_COUNT];
	uint64_t known; /* a bit for each */
};

struct stack_piece {
	uint64_t address;
	const void *bytes;
	size_t size;
};

/* The code at an address. */
struct unwind_code {
	struct unwind_table *table; /* NULL for code that has no file, such as a JIT's */
	uint64_t bias;		    /* the process's address minus the file's */
};

struct unwind_request {
	struct registers registers;
	bool after_call; /* the PC is a return address, not an interrupted instruction */
	const struct stack_piece *pieces;
	size_t piece_count;
	/* Called once for each frame, with its address. False where no code is mapped. */
	bool (*find_code)(void *context, uint64_t address, struct unwind_code *code);
	void *context;
	struct registers *states; /* gets each frame's registers, as many as frames; may be NULL */
};

enum unwind_end {
	UNWIND_END_ENTRY,     /* the stack is whole */
	UNWIND_END_TOO_DEEP,  /* `capacity` frames did not hold it */
	UNWIND_END_NO_MEMORY, /* the copy of the stack ended first */
	UNWIND_END_NO_RULE,   /* no rule, or one that led to no code or made no progress */
};

struct unwind_result {
	size_t count;
	enum unwind_end end;
	bool guessed; /* some step followed the frame pointer for want of a rule */
};

/*
 * Stores the frames, innermost first. An interrupted frame and the signal trampoline are given
 * by their own address, a caller by its return address minus 1. Past the first frame, an address
 * with no code is never stored.
 */
struct unwind_result unwind_stack(const struct unwind_request *request, uint64_t *frames,
				  size_t capacity);

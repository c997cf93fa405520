/* Reads the simple forms of DWARF's locations. Other forms count as unknown. */
#pragma once

#include "symbolize/shapes.h"

/* Thread-local variables get their offset plus this as an address, which no segment has. */
#define THREAD_LOCAL_BASE (UINT64_C(1) << 62)
#define PLACED_FROM_CFA 255

struct variable {
	const char *name;
	const struct shape *shape; /* NULL without DWARF */
	uint64_t size;
	const char *file; /* where a global is defined; NULL without DWARF, and for others */
	uint32_t line;
};

enum placed {
	PLACED_NOWHERE,
	PLACED_IN_REGISTER, /* `base` */
	PLACED_IN_MEMORY,   /* at `base` + `offset` */
	PLACED_INDIRECTLY,  /* at the address that is stored there */
};

/* Of a variable, or a piece of it. */
struct placement {
	const struct variable *variable;
	enum placed how;
	unsigned base; /* a DWARF register, or PLACED_FROM_CFA */
	int64_t offset;
	uint64_t skipped, size; /* the bytes of the variable before this piece, and in it */
	unsigned inlining;	/* how many inlined functions are around it */
};

/* What the offsets of a function's variables count from, at an instruction. */
struct placement placement_of_frame_base(Dwarf_Die *function, uint64_t pc);
/* Appends the pieces of a variable. `whole` gives its `variable` and `inlining`. */
void placements_append(GArray *placements, Dwarf_Die *die, uint64_t pc, struct placement frame_base,
		       struct placement whole);
/* The address of a static variable; else 0. */
uint64_t placement_address(Dwarf_Die *die);

/* How to get a caller's registers from a frame's: what the unwinder's parts share. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/unwind.h"

/* A base beside the registers: the frame's address, which is the caller's stack pointer. */
#define BASE_CFA REGISTER_COUNT
#define WORD_SIZE 8

enum location_type {
	LOCATION_UNKNOWN,
	LOCATION_VALUE, /* base + offset */
	LOCATION_SAVED, /* in memory at base + offset */
	LOCATION_VALUE_EXPRESSION,
	LOCATION_SAVED_EXPRESSION,
};

/* Has no padding, so that it can be compared as bytes. */
struct location {
	uint8_t type, base;
	uint16_t op_count;
	int32_t offset;
	const Dwarf_Op *ops; /* lives as long as the table */
};

enum rule_type {
	RULE_NONE,
	RULE_CALL,
	RULE_SIGNAL,	  /* the kernel's frame, with a ucontext_t */
	RULE_INTERRUPTED, /* any other frame whose caller made no call */
	RULE_CLONE,	  /* RULE_OUTERMOST where rax is 0, else RULE_CALL */
	RULE_OUTERMOST,
};

struct unwind_rule {
	uint64_t type; /* an enum rule_type, widened to leave no padding */
	struct location cfa, caller[REGISTER_COUNT];
};

/* Unknown if the offset does not fit. */
static inline struct location location_at(enum location_type type, unsigned base, int64_t offset)
{
	if (offset <= INT32_MIN || offset > INT32_MAX)
		return (struct location){ 0 };
	return (struct location){ .type = type, .base = (uint8_t)base, .offset = (int32_t)offset };
}

static inline bool location_equal(struct location a, struct location b)
{
	return a.type == b.type && a.base == b.base && a.offset == b.offset && a.ops == b.ops;
}

/*
 * The rule for an interrupted instruction or, with `in_call`, for a call's last byte. It is valid
 * until the table is next used.
 */
const struct unwind_rule *unwind_table_rule(struct unwind_table *table, uint64_t address,
					    bool in_call);

/* Code that is returned to without having called, known by its bytes. */
#pragma once

#include "symbolize/unwind_rule.h"

struct landmark {
	uint64_t start, end; /* takes in the byte before the return address */
	const struct unwind_rule *rule;
};

struct landmark_signature {
	const char *bytes;
	size_t size;
	/* The landmark's extent before the bytes and after their start. */
	unsigned before, after;
	const struct unwind_rule *rule;
};

/* Finds the first landmark that overlaps [start, end). */
bool landmark_find(const struct binary *binary, uint64_t start, uint64_t end,
		   struct landmark *landmark);

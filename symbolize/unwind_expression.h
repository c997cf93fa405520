/* Evaluates locations, and the DWARF expressions in them, on a copied stack. */
#pragma once

#include "symbolize/unwind_rule.h"

struct frame_state {
	const struct unwind_request *request;
	struct registers registers;
	bool after_call;
	bool is_guessed; /* its callee had no rule */
	uint64_t cfa;
	bool has_cfa;
	/* Set by a read that the copy cannot serve. */
	bool lacks_memory;
	uint64_t lacking_address;
};

bool frame_read_word(struct frame_state *frame, uint64_t address, uint64_t *value);
/* Takes the frame pointer to point to the caller's, and the return address to follow that. */
bool frame_follow_record(struct frame_state *frame, struct registers *caller);
bool frame_evaluate(struct frame_state *frame, const struct location *location, uint64_t *value);

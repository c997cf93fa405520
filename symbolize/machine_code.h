/* What each machine's file (x86_64.c, aarch64.c, ppc64le.c) knows of its code and its frames. */
#pragma once

#include "symbolize/code_reader.h"
#include "symbolize/landmarks.h"
#include "symbolize/unwind_expression.h"
#include "symbolize/unwind_index.h"

/* Ends with one of size 0. */
extern const struct landmark_signature machine_landmarks[];

/* The rule for code without call frame information; `address` is as for unwind_table_rule(). */
void machine_infer_rule(struct code_reader *code, const struct cfi_span *span, uint64_t address,
			bool in_call, struct unwind_rule *rule);
/* Corrects what call frame information is known to get wrong. */
void machine_amend_rule(struct unwind_rule *rule);
/* True if the function at an address starts by moving the stack pointer. */
bool machine_opens_frame(struct code_reader *code, uint64_t address);
/* The end of the code at a program's entry point, or `entry` if that is an ordinary function. */
uint64_t machine_entry_end(struct code_reader *code, const struct cfi_span *span, uint64_t entry);

/* True for a thread's first frame, where its rule is not RULE_OUTERMOST. */
bool machine_ends_stack(struct frame_state *frame, const struct unwind_rule *rule);
/* Sets `frame->cfa`. */
bool machine_find_cfa(struct frame_state *frame, const struct unwind_rule *rule);
/* Follows the chain of frame pointers. */
bool machine_guess_caller(struct frame_state *frame, struct registers *caller);

#define MAX_STUB_SLOTS 2
/* The slots that a linker's stub around an address may jump through, likeliest first. */
size_t machine_stub_slots(const struct binary *binary, uint64_t section_start, uint64_t address,
			  uint64_t slots[MAX_STUB_SLOTS]);

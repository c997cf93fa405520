/*
 * Rules for x86-64 code that has no call frame information: linkers' stubs, start-up files and
 * hand-written kernels. They come from following the code to its return.
 */
#pragma once

#include "symbolize/unwind_index.h"
#include "symbolize/unwind_rule.h"
#include "symbolize/x86_decode.h"

/* Instructions to follow for one rule, and for one gap's rows. */
#define X86_INFERENCE_BUDGET 16384

/* The rule at an instruction in `span`. Each instruction followed is taken from `budget`. */
void x86_infer_rule(struct code_reader *code, const struct cfi_span *span, uint64_t address,
		    unsigned *budget, struct unwind_rule *rule);
/* False if the rule before an instruction also holds after it, as far as rows can tell. */
bool x86_changes_rule(const struct x86_instruction *instruction);
/* False if padding or another function follows a call, as when it never returns. */
bool x86_call_returns(struct code_reader *code, uint64_t return_address);
/* True if the function at an address starts by moving rsp. */
bool x86_opens_frame(struct code_reader *code, uint64_t address);
/* The end of the code at a program's entry point, or `entry` if that is an ordinary function. */
uint64_t x86_entry_end(struct code_reader *code, const struct cfi_span *span, uint64_t entry);

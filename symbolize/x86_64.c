#include <ucontext.h>

#include "symbolize/machine_code.h"
#include "symbolize/x86_infer.h"

#define LONGEST_STUB_JUMP 11

#define IN_CONTEXT(name) \
	{ \
		.type = LOCATION_SAVED, .base = DWARF_RSP, \
		.offset = offsetof(ucontext_t, uc_mcontext.gregs[name]) \
	}

static const struct unwind_rule signal_rule = {
	.type = RULE_SIGNAL,
	.cfa = IN_CONTEXT(REG_RSP),
	.caller = { IN_CONTEXT(REG_RAX), IN_CONTEXT(REG_RDX), IN_CONTEXT(REG_RCX),
		    IN_CONTEXT(REG_RBX), IN_CONTEXT(REG_RSI), IN_CONTEXT(REG_RDI),
		    IN_CONTEXT(REG_RBP), IN_CONTEXT(REG_RSP), IN_CONTEXT(REG_R8),
		    IN_CONTEXT(REG_R9), IN_CONTEXT(REG_R10), IN_CONTEXT(REG_R11),
		    IN_CONTEXT(REG_R12), IN_CONTEXT(REG_R13), IN_CONTEXT(REG_R14),
		    IN_CONTEXT(REG_R15), IN_CONTEXT(REG_RIP) },
};
static const struct unwind_rule outermost_rule = { RULE_OUTERMOST };

const struct landmark_signature machine_landmarks[] = {
	/* __restore_rt: mov $SYS_rt_sigreturn,%rax; syscall. In the kernel, rip is past that. */
	{ "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, 1, 10, &signal_rule },
	/* makecontext's __start_context: mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
	{ "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff", 10, 1, 10, &outermost_rule },
	/* The child in musl's clone: xor %ebp,%ebp; pop %rdi; call *%r9 */
	{ "\x31\xed\x5f\x41\xff\xd1", 6, 0, 6, &outermost_rule },
	{ 0 },
};

void machine_infer_rule(struct code_reader *code, const struct cfi_span *span, uint64_t address,
			bool in_call, struct unwind_rule *rule)
{
	unsigned budget = X86_INFERENCE_BUDGET;

	*rule = (struct unwind_rule){ RULE_NONE };
	if (!in_call || x86_call_returns(code, address + 1))
		x86_infer_rule(code, span, address + in_call, &budget, rule);
}

void machine_amend_rule(struct unwind_rule *rule)
{
}

bool machine_opens_frame(struct code_reader *code, uint64_t address)
{
	return x86_opens_frame(code, address);
}

uint64_t machine_entry_end(struct code_reader *code, const struct cfi_span *span, uint64_t entry)
{
	return x86_entry_end(code, span, entry);
}

bool machine_ends_stack(struct frame_state *frame, const struct unwind_rule *rule)
{
	return rule->type == RULE_CLONE && frame->registers.known & REGISTER_BIT(DWARF_RAX) &&
	       !frame->registers.value[DWARF_RAX];
}

bool machine_find_cfa(struct frame_state *frame, const struct unwind_rule *rule)
{
	return frame_evaluate(frame, &rule->cfa, &frame->cfa);
}

bool machine_guess_caller(struct frame_state *frame, struct registers *caller)
{
	return frame_follow_record(frame, caller);
}

static bool skip_bytes(struct cursor *code, const char *bytes)
{
	const size_t size = strlen(bytes);

	return cursor_left(code) >= size && !memcmp(code->next, bytes, size) &&
	       cursor_take(code, size);
}

/* Decodes "[endbr64] [bnd] jmp *SLOT(%rip)". */
static bool slot_of_stub(const struct binary *binary, uint64_t address, uint64_t *slot)
{
	uint8_t bytes[LONGEST_STUB_JUMP];
	struct cursor code =
		cursor_over(bytes, binary_read_code(binary, address, bytes, sizeof(bytes)));

	skip_bytes(&code, "\xf3\x0f\x1e\xfa");
	skip_bytes(&code, "\xf2");
	if (!skip_bytes(&code, "\xff\x25"))
		return false;

	const int32_t distance = (int32_t)cursor_u32(&code);

	*slot = address + (uint64_t)(code.next - bytes) + (uint64_t)(int64_t)distance;
	return !code.failed;
}

size_t machine_stub_slots(const struct binary *binary, uint64_t section_start, uint64_t address,
			  uint64_t slots[MAX_STUB_SLOTS])
{
	size_t count = 0;

	/* Stubs take 8 or 16 bytes, and not every linker says which. */
	for (uint64_t size = 8; size <= 16; size *= 2)
		count += slot_of_stub(binary, address - (address - section_start) % size,
				      &slots[count]);
	return count;
}

#include "symbolize/unwind.h"

#include "symbolize/machine_code.h"

struct walk {
	struct frame_state frame;
	struct unwind_code code;
	bool callee_was_frameless;
};

static bool is_known(const struct registers *registers, unsigned number)
{
	return registers->known >> number & 1;
}

static uint64_t frame_address(const struct walk *walk)
{
	return walk->frame.registers.value[REGISTER_PC] - walk->frame.after_call;
}

static bool find_code(struct walk *walk)
{
	const struct unwind_request *request = walk->frame.request;

	walk->code = (struct unwind_code){ 0 };
	return request->find_code(request->context, frame_address(walk), &walk->code);
}

static const struct unwind_rule *find_rule(const struct walk *walk)
{
	static const struct unwind_rule none = { RULE_NONE };

	if (!walk->code.table)
		return &none;
	return unwind_table_rule(walk->code.table, frame_address(walk) - walk->code.bias,
				 walk->frame.after_call);
}

/*
 * Compilers leave a slot's rule in force after popping it. GCC does so even when the slot's base
 * is rbp and rbp was popped: with the CFA no longer found through rbp, such a rule is stale.
 */
static bool is_stale(const struct unwind_rule *rule, const struct location *location,
		     const struct frame_state *frame)
{
	const uint64_t *value = frame->registers.value;

	return rule->type == RULE_CALL && location->type == LOCATION_SAVED &&
	       location->base == REGISTER_FP && rule->cfa.type == LOCATION_VALUE &&
	       rule->cfa.base != REGISTER_FP &&
	       (value[REGISTER_FP] < value[REGISTER_SP] || value[REGISTER_FP] >= frame->cfa);
}

static bool recover_register(struct frame_state *frame, const struct unwind_rule *rule,
			     unsigned number, uint64_t *value)
{
	const struct registers *own = &frame->registers;

	if (!is_stale(rule, &rule->caller[number], frame)) {
		if (frame_evaluate(frame, &rule->caller[number], value))
			return true;
		/* A slot below the stack pointer was popped: the register holds its value again. */
		if (!frame->lacks_memory || frame->lacking_address >= own->value[REGISTER_SP])
			return false;
	}
	*value = own->value[number];
	return is_known(own, number);
}

static bool follow_rule(struct frame_state *frame, const struct unwind_rule *rule,
			struct registers *caller)
{
	frame->has_cfa = false;
	if (!machine_find_cfa(frame, rule))
		return false;
	frame->has_cfa = true;
	if (!frame_evaluate(frame, &rule->caller[REGISTER_PC], &caller->value[REGISTER_PC]) ||
	    !frame_evaluate(frame, &rule->caller[REGISTER_SP], &caller->value[REGISTER_SP]))
		return false;
	caller->known = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP);
	for (unsigned number = 0; number < REGISTER_PC; number++) {
		if (number != REGISTER_SP && rule->caller[number].type != LOCATION_UNKNOWN &&
		    recover_register(frame, rule, number, &caller->value[number]))
			caller->known |= REGISTER_BIT(number);
	}
	frame->lacks_memory = false;
	return true;
}

/*
 * A call's frame lies below its caller's. An interrupted frame may be an exception: it can have
 * popped its return address (vfork) or be changing stacks (longjmp). So may a signal's. And
 * where a call pushes nothing, a function can make one without a frame, though not two in a row:
 * on ppc64le, the C library so calls the vDSO.
 */
static bool makes_progress(const struct walk *walk, const struct unwind_rule *rule,
			   const struct registers *caller)
{
	const uint64_t *own = walk->frame.registers.value;

	if (caller->value[REGISTER_SP] > own[REGISTER_SP])
		return true;
	if (caller->value[REGISTER_SP] == own[REGISTER_SP] &&
	    caller->value[REGISTER_PC] == own[REGISTER_PC])
		return false;
	if (!walk->frame.after_call || rule->type == RULE_SIGNAL || rule->type == RULE_INTERRUPTED)
		return true;
	return !CALL_BYTES_PUSHED && caller->value[REGISTER_SP] == own[REGISTER_SP] &&
	       !walk->callee_was_frameless;
}

static bool step_to_caller(struct walk *walk, const struct unwind_rule *rule)
{
	struct registers caller = { 0 };
	const bool found = rule->type == RULE_NONE ? machine_guess_caller(&walk->frame, &caller)
						   : follow_rule(&walk->frame, rule, &caller);

	if (!found || !makes_progress(walk, rule, &caller))
		return false;
	caller.value[REGISTER_PC] = plain_return_address(caller.value[REGISTER_PC]);
	walk->callee_was_frameless =
		walk->frame.after_call &&
		caller.value[REGISTER_SP] == walk->frame.registers.value[REGISTER_SP];
	walk->frame.registers = caller;
	walk->frame.is_guessed = rule->type == RULE_NONE;
	walk->frame.after_call = rule->type != RULE_SIGNAL && rule->type != RULE_INTERRUPTED;
	return find_code(walk);
}

struct unwind_result unwind_stack(const struct unwind_request *request, uint64_t *frames,
				  size_t capacity)
{
	struct walk walk = { .frame = { .request = request,
					.registers = request->registers,
					.after_call = request->after_call } };
	struct unwind_result result = { .end = UNWIND_END_NO_RULE };

	if (!is_known(&request->registers, REGISTER_PC))
		return result;

	const bool in_code = find_code(&walk);

	while (result.count < capacity) {
		const struct unwind_rule *rule = find_rule(&walk);
		const bool guessing = rule->type == RULE_NONE;

		if (request->states)
			request->states[result.count] = walk.frame.registers;
		frames[result.count++] = rule->type == RULE_SIGNAL
						 ? walk.frame.registers.value[REGISTER_PC]
						 : frame_address(&walk);
		if (rule->type == RULE_OUTERMOST || machine_ends_stack(&walk.frame, rule)) {
			result.end = UNWIND_END_ENTRY;
			return result;
		}
		if (!in_code || !is_known(&walk.frame.registers, REGISTER_SP) ||
		    !step_to_caller(&walk, rule)) {
			if (walk.frame.lacks_memory && !guessing)
				result.end = UNWIND_END_NO_MEMORY;
			return result;
		}
		result.guessed |= guessing;
	}
	result.end = UNWIND_END_TOO_DEEP;
	return result;
}

#include "symbolize/unwind_expression.h"

#include <dwarf.h>

enum {
	MAX_OPERANDS = 32,
	MAX_STEPS = 256
};

/* A frame pointer further up than a usual stack is large is taken for some other value. */
#define MAX_GUESSED_FRAME (8U << 20)

struct machine {
	struct frame_state *frame;
	uint64_t stack[MAX_OPERANDS];
	size_t depth;
	bool failed;
};

/* The bytes may span pieces. */
static bool read_memory(struct frame_state *frame, uint64_t address, size_t size, uint64_t *value)
{
	const struct unwind_request *request = frame->request;
	size_t done = 0, index = 0;

	*value = 0;
	while (done < size && index < request->piece_count) {
		const struct stack_piece *piece = &request->pieces[index++];
		const uint64_t offset = address + done - piece->address;

		if (offset >= piece->size)
			continue;

		const size_t count = MIN(size - done, piece->size - offset);

		memcpy((char *)value + done, (const char *)piece->bytes + offset, count);
		done += count;
		index = 0;
	}
	if (done < size) {
		frame->lacks_memory = true;
		frame->lacking_address = address;
	}
	return done == size;
}

bool frame_read_word(struct frame_state *frame, uint64_t address, uint64_t *value)
{
	return read_memory(frame, address, WORD_SIZE, value);
}

static bool read_register(const struct frame_state *frame, uint64_t number, uint64_t *value)
{
	if (number >= REGISTER_COUNT || !(frame->registers.known >> number & 1))
		return false;
	*value = frame->registers.value[number];
	return true;
}

bool frame_follow_record(struct frame_state *frame, struct registers *caller)
{
	const uint64_t record = frame->registers.value[REGISTER_FP];

	frame->lacks_memory = false;
	if (!(frame->registers.known & REGISTER_BIT(REGISTER_FP)) || record % WORD_SIZE ||
	    record - frame->registers.value[REGISTER_SP] > MAX_GUESSED_FRAME)
		return false;
	caller->value[REGISTER_SP] = record + 2UL * WORD_SIZE;
	caller->known =
		REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP);
	return frame_read_word(frame, record, &caller->value[REGISTER_FP]) &&
	       frame_read_word(frame, record + WORD_SIZE, &caller->value[REGISTER_PC]);
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == MAX_OPERANDS)
		machine->failed = true;
	else
		machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
	if (below_top < machine->depth)
		return machine->stack[machine->depth - 1 - below_top];
	machine->failed = true;
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	const uint64_t value = peek(machine, 0);

	machine->depth -= machine->depth > 0;
	return value;
}

static uint64_t combine(struct machine *machine, uint8_t atom)
{
	const uint64_t b = pop(machine), a = pop(machine);

	switch (atom) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)((int64_t)a >> MIN(b, 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	default:
		machine->failed = true;
		return 0;
	}
}

static uint64_t register_plus(struct machine *machine, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	machine->failed |= !read_register(machine->frame, register_of_column(number), &value);
	return value + offset;
}

static uint64_t dereference(struct machine *machine, uint64_t size)
{
	uint64_t value = 0;

	if (size > WORD_SIZE || !read_memory(machine->frame, pop(machine), size, &value))
		machine->failed = true;
	return value;
}

/* Removes the operand under the top one. */
static uint64_t pop_second(struct machine *machine)
{
	const uint64_t top = pop(machine), second = pop(machine);

	push(machine, top);
	return second;
}

/* Takes an operation's operands, and gives its result. */
static uint64_t compute(struct machine *machine, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus(machine, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return register_plus(machine, op->number, op->number2);
	case DW_OP_call_frame_cfa:
		machine->failed |= !machine->frame->has_cfa;
		return machine->frame->cfa;
	case DW_OP_deref:
		return dereference(machine, WORD_SIZE);
	case DW_OP_deref_size:
		return dereference(machine, op->number);
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, op->number);
	case DW_OP_swap:
		return pop_second(machine);
	case DW_OP_plus_uconst:
		return pop(machine) + op->number;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	default:
		return combine(machine, op->atom);
	}
}

/* A branch counts bytes from its own end. One that meets no operation ends the expression. */
static size_t branch_target(const struct location *location, const Dwarf_Op *branch)
{
	const uint64_t offset = branch->offset + 3 + (uint64_t)(int16_t)branch->number;
	size_t index = 0;

	while (index < location->op_count && location->ops[index].offset != offset)
		index++;
	return index;
}

static bool run_expression(struct frame_state *frame, const struct location *location,
			   uint64_t *value)
{
	struct machine machine = { .frame = frame };

	for (size_t index = 0, steps = 0; index < location->op_count; steps++) {
		const Dwarf_Op *op = &location->ops[index++];

		if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
			if (op->atom == DW_OP_skip || pop(&machine))
				index = branch_target(location, op);
		} else if (op->atom == DW_OP_drop) {
			pop(&machine);
		} else if (op->atom != DW_OP_nop) {
			push(&machine, compute(&machine, op));
		}
		if (machine.failed || steps == MAX_STEPS)
			return false;
	}
	*value = pop(&machine);
	return !machine.failed;
}

static bool add_offset(const struct frame_state *frame, const struct location *location,
		       uint64_t *value)
{
	uint64_t base = frame->cfa;

	if (location->base == BASE_CFA ? !frame->has_cfa
				       : !read_register(frame, location->base, &base))
		return false;
	*value = base + (uint64_t)location->offset;
	return true;
}

bool frame_evaluate(struct frame_state *frame, const struct location *location, uint64_t *value)
{
	frame->lacks_memory = false;
	switch (location->type) {
	case LOCATION_VALUE:
		return add_offset(frame, location, value);
	case LOCATION_SAVED:
		return add_offset(frame, location, value) && frame_read_word(frame, *value, value);
	case LOCATION_VALUE_EXPRESSION:
		return run_expression(frame, location, value);
	case LOCATION_SAVED_EXPRESSION:
		return run_expression(frame, location, value) &&
		       frame_read_word(frame, *value, value);
	default:
		return false;
	}
}

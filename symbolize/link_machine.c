#include "symbolize/link_machine.h"

enum {
	MAX_STEPS = 16384,
	MAX_ALTERNATIVES = 64,
	MAX_SLOTS = 32,
	PROLOGUE_INSTRUCTIONS = 6,
	MAX_ENTRY_BYTES = 64,
};

/* One way through the code. Values are told in terms of the registers where it began. */
struct path {
	uint64_t address;
	struct location value[REGISTER_COUNT]; /* NO_REGISTER's is unknown */
	struct {
		struct location place, value;
	} stored[MAX_SLOTS];
	unsigned stored_count;
};

struct search {
	struct code_reader *code;
	const struct cfi_span *span;
	GHashTable *visited;
	GArray *alternatives; /* of struct path */
};

static const struct location unknown;

static struct location plus(struct location location, int64_t offset, enum location_type type)
{
	return location.type == LOCATION_VALUE
		       ? location_at(type, location.base, location.offset + offset)
		       : unknown;
}

static unsigned slot_of(const struct path *path, struct location place)
{
	unsigned slot = 0;

	while (slot < path->stored_count && !location_equal(path->stored[slot].place, place))
		slot++;
	return slot;
}

/* False if the path has stored more than it can remember. */
static bool transfer(struct path *path, bool loads, unsigned number, struct location place)
{
	const unsigned slot = slot_of(path, place);

	if (number == NO_REGISTER)
		return true;
	if (loads) {
		path->value[number] = slot < path->stored_count ? path->stored[slot].value : place;
	} else if (place.type && (place.base == REGISTER_SP || place.base == REGISTER_FP)) {
		if (slot == MAX_SLOTS)
			return false;
		path->stored[slot].place = place;
		path->stored[slot].value = path->value[number];
		path->stored_count += slot == path->stored_count;
	}
	return true;
}

static bool access_memory(struct path *path, const struct link_instruction *instruction)
{
	const struct location base = path->value[instruction->base];
	const bool loads = instruction->operation == LINK_LOAD;

	if (!transfer(path, loads, instruction->first,
		      plus(base, instruction->offset, LOCATION_SAVED)) ||
	    !transfer(path, loads, instruction->second,
		      plus(base, instruction->offset + WORD_SIZE, LOCATION_SAVED)))
		return false;
	if (instruction->advance)
		path->value[instruction->base] = plus(base, instruction->advance, LOCATION_VALUE);
	return true;
}

static void move(struct path *path, const struct link_instruction *instruction)
{
	const struct location source = path->value[instruction->base];

	if (instruction->first != NO_REGISTER)
		path->value[instruction->first] =
			instruction->offset ? plus(source, instruction->offset, LOCATION_VALUE)
					    : source;
}

static void forget_scratch_registers(struct path *path)
{
	for (unsigned number = 0; number < REGISTER_PC; number++)
		if (number != REGISTER_SP && !(CALLEE_SAVED & REGISTER_BIT(number)))
			path->value[number] = unknown;
}

static struct link_instruction decode_at(struct code_reader *code, uint64_t address)
{
	const uint32_t previous = code_word(code, address - INSTRUCTION_BYTES);

	return link_decode(code_word(code, address), previous);
}

/* True if the path reaches a return. */
static bool follow(struct search *search, struct path *path)
{
	while (path->address >= search->span->start && path->address < search->span->end &&
	       g_hash_table_size(search->visited) < MAX_STEPS &&
	       g_hash_table_add(search->visited, GSIZE_TO_POINTER(path->address))) {
		const struct link_instruction instruction = decode_at(search->code, path->address);
		const uint64_t target = path->address + (uint64_t)instruction.offset;

		path->address += INSTRUCTION_BYTES;
		switch (instruction.operation) {
		case LINK_MOVE:
			move(path, &instruction);
			break;
		case LINK_LOAD:
		case LINK_STORE:
			if (!access_memory(path, &instruction))
				return false;
			break;
		case LINK_CALL:
			forget_scratch_registers(path);
			break;
		case LINK_BRANCH:
			if (search->alternatives->len < MAX_ALTERNATIVES) {
				struct path taken = *path;

				taken.address = target;
				g_array_append_val(search->alternatives, taken);
			}
			break;
		case LINK_JUMP:
			path->address = target;
			break;
		case LINK_RETURN:
			return true;
		case LINK_DEAD_END:
			return false;
		case LINK_OTHER:
			break;
		}
	}
	return false;
}

static bool rule_at_return(const struct path *path, struct unwind_rule *rule)
{
	if (!path->value[REGISTER_SP].type || !path->value[REGISTER_LINK].type)
		return false;
	rule->type = RULE_CALL;
	rule->cfa = path->value[REGISTER_SP];
	for (unsigned number = 0; number < REGISTER_PC; number++)
		if (CALLEE_SAVED & REGISTER_BIT(number))
			rule->caller[number] = path->value[number];
	rule->caller[REGISTER_SP] = location_at(LOCATION_VALUE, BASE_CFA, 0);
	rule->caller[REGISTER_PC] = path->value[REGISTER_LINK];
	return true;
}

void machine_infer_rule(struct code_reader *code, const struct cfi_span *span, uint64_t address,
			bool in_call, struct unwind_rule *rule)
{
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) alternatives = g_array_new(false, false, sizeof(struct path));
	struct search search = { code, span, visited, alternatives };
	struct path path = { .address = address + in_call };

	for (unsigned number = 0; number < REGISTER_PC; number++)
		path.value[number] = location_at(LOCATION_VALUE, number, 0);
	if (in_call)
		forget_scratch_registers(&path);
	*rule = (struct unwind_rule){ RULE_NONE };
	while (!(follow(&search, &path) && rule_at_return(&path, rule)) && alternatives->len) {
		path = g_array_index(alternatives, struct path, alternatives->len - 1);
		g_array_set_size(alternatives, alternatives->len - 1);
	}
}

bool machine_opens_frame(struct code_reader *code, uint64_t address)
{
	for (int i = 0; i < PROLOGUE_INSTRUCTIONS; i++, address += INSTRUCTION_BYTES) {
		const struct link_instruction instruction = decode_at(code, address);

		if (instruction.operation >= LINK_JUMP)
			return false;
		if (instruction.operation == LINK_MOVE
			    ? instruction.first == REGISTER_SP
			    : instruction.base == REGISTER_SP && instruction.advance)
			return true;
	}
	return false;
}

uint64_t machine_entry_end(struct code_reader *code, const struct cfi_span *span, uint64_t entry)
{
	const uint64_t limit = MIN(span->end, entry + MAX_ENTRY_BYTES);
	struct unwind_rule rule;
	uint64_t end = entry;

	/* Older linkers give a library the start of its text as an entry point. */
	machine_infer_rule(code, span, entry, false, &rule);
	for (bool goes_on = rule.type == RULE_NONE; goes_on && end < limit;
	     end += INSTRUCTION_BYTES)
		goes_on = decode_at(code, end).operation < LINK_JUMP;
	return end;
}

#include "userspace/stacks/stacks.h"

#include "base/cursor.h"
#include "symbolize/unwind.h"

#define MAX_PIECES DUMP_PAGES

_Static_assert(DUMP_REGISTERS == REGISTER_COUNT, "dumps hold the unwinder's registers");

struct process_stacks {
	struct code *jit;
	GHashTable *by_key; /* of struct keyed_stack */
	/* Of the map that the kernel has. */
	uint32_t version;
	uint64_t replaced_at;
};

struct keyed_stack {
	uint64_t key;
	struct stack stack;
};

struct stacks {
	struct catalog *catalog;
	struct codes *codes;
	struct rules *rules;
	GHashTable *outdated; /* processes whose map in the kernel needs renewing */
	uint32_t last_version;
};

/* One record on its way to a call path. */
struct resolution {
	struct stacks *stacks;
	struct tracker *tracker;
	struct tracked_process *process;
	const struct stack_record *record;
	struct stack stack;
	size_t depth;
	uint64_t frames[MAX_USER_FRAMES + 1]; /* innermost first */
};

struct stacks *stacks_create(struct catalog *catalog, struct codes *codes, struct rules *rules)
{
	const struct stacks stacks = { catalog, codes, rules, g_hash_table_new(NULL, NULL) };

	return g_memdup2(&stacks, sizeof(stacks));
}

void stacks_destroy(struct stacks *stacks)
{
	if (!stacks)
		return;
	g_hash_table_unref(stacks->outdated);
	g_free(stacks);
}

static struct process_stacks *state_of(struct tracked_process *process)
{
	if (!process->stacks) {
		process->stacks = g_new0(struct process_stacks, 1);
		process->stacks->by_key =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	}
	return process->stacks;
}

void stacks_forget_process(struct stacks *stacks, struct tracked_process *process)
{
	g_autofree struct process_stacks *state = g_steal_pointer(&process->stacks);

	g_hash_table_remove(stacks->outdated, process);
	if (!state)
		return;
	if (state->jit)
		codes_retire(stacks->codes, state->jit);
	g_hash_table_unref(state->by_key);
}

void stacks_notice_mapping(struct stacks *stacks, struct tracked_process *process)
{
	const struct process_stacks *state = process->stacks;

	if (state && state->version && state->replaced_at != process->space.replaced_at)
		g_hash_table_add(stacks->outdated, process);
}

void stacks_publish(struct stacks *stacks, uint64_t as_of)
{
	GHashTableIter outdated;
	struct tracked_process *process;

	g_hash_table_iter_init(&outdated, stacks->outdated);
	while (g_hash_table_iter_next(&outdated, (void **)&process, NULL)) {
		struct process_stacks *state = state_of(process);

		if (!state->version || state->replaced_at != process->space.replaced_at)
			state->version = ++stacks->last_version;
		state->replaced_at = process->space.replaced_at;
		if (!process->ended_at)
			rules_publish(stacks->rules, process, state->version, as_of);
		g_hash_table_iter_remove(&outdated);
	}
}

void stacks_bind(struct stacks *stacks, struct tracked_process *process, struct mapping *mapping)
{
	if (!mapping->code)
		codes_bind(stacks->codes, process, &state_of(process)->jit, mapping);
}

static struct mapping *find_mapping(struct resolution *resolution, uint64_t address)
{
	struct tracked_process *process = resolution->process;
	struct mapping *mapping = address_space_find(&process->space, address);

	if (mapping)
		stacks_bind(resolution->stacks, process, mapping);
	return mapping;
}

/* Also sees to it that the kernel can pass this address next time. */
static bool find_code(void *context, uint64_t address, struct unwind_code *code)
{
	struct resolution *resolution = context;
	struct stacks *stacks = resolution->stacks;
	struct mapping *mapping = find_mapping(resolution, address);

	if (!mapping)
		return false;
	*code = (struct unwind_code){ mapping->code->table, mapping->bias };
	if (stacks->rules) {
		rules_load(stacks->rules, mapping->code, address - mapping->bias);
		if (!mapping->in_kernel_map || !resolution->record->rules_as_of)
			g_hash_table_add(stacks->outdated, resolution->process);
		mapping->in_kernel_map = true;
	}
	return true;
}

/* Splits a dump at its unreadable pages. */
static size_t read_pieces(struct cursor *in, const struct stack_dump *dump,
			  struct stack_piece *pieces)
{
	size_t count = 0;
	unsigned page = 0;

	for (size_t part = 0; part < G_N_ELEMENTS(dump->parts); part++) {
		const uint64_t start = dump->parts[part].address, total = dump->parts[part].size;
		bool continues = false;

		for (uint64_t at = 0; at < total && page < DUMP_PAGES; at += PAGE_BYTES, page++) {
			const size_t size = MIN(PAGE_BYTES, total - at);
			const void *bytes = cursor_take(in, size);
			const bool readable = bytes && !(dump->unreadable >> page & 1);

			if (readable && continues)
				pieces[count - 1].size += size;
			else if (readable)
				pieces[count++] = (struct stack_piece){ start + at, bytes, size };
			continues = readable;
		}
	}
	return count;
}

static void finish_walk(struct resolution *resolution, struct cursor *in)
{
	static const enum stack_cut cuts[] = {
		[UNWIND_END_ENTRY] = CUT_NONE,
		[UNWIND_END_TOO_DEEP] = CUT_TOO_DEEP,
		[UNWIND_END_NO_MEMORY] = CUT_COPY_ENDED,
		[UNWIND_END_NO_RULE] = CUT_NO_RULE,
	};
	struct stack_piece pieces[MAX_PIECES];
	struct stack_dump dump;

	cursor_copy(in, sizeof(dump), &dump);

	struct unwind_request request = {
		.registers.known = dump.known_registers,
		.after_call = dump.after_call,
		.pieces = pieces,
		.piece_count = read_pieces(in, &dump, pieces),
		.find_code = find_code,
		.context = resolution,
	};

	memcpy(request.registers.value, dump.registers, sizeof(dump.registers));
	if (!resolution->depth && !find_mapping(resolution, resolution->record->stopped_at))
		tracker_rescan(resolution->tracker, resolution->process,
			       resolution->record->header.time);

	const struct unwind_result result =
		unwind_stack(&request, resolution->frames + resolution->depth,
			     MAX_USER_FRAMES - resolution->depth);

	/* What the kernel took for a return address need not be one. */
	if (!resolution->depth || result.count != 1 ||
	    find_mapping(resolution, resolution->frames[resolution->depth]))
		resolution->depth += result.count;
	resolution->stack.cut = cuts[result.end];
	resolution->stack.guessed |= result.guessed;
	resolution->stack.by_agent = true;
}

/* Ends the stack at the first frame that the kernel left by a rule for code that had gone. */
static bool cut_at_stale_rule(struct resolution *resolution)
{
	const struct address_space *space = &resolution->process->space;
	const uint64_t as_of = resolution->record->rules_as_of;

	for (size_t i = 0; space->replaced_at > as_of && i < resolution->depth; i++) {
		const struct mapping *mapping = address_space_find(space, resolution->frames[i]);

		if (!mapping || mapping->mapped_at > as_of) {
			resolution->depth = i + 1;
			resolution->stack.cut = CUT_STALE_RULES;
			return true;
		}
	}
	return false;
}

/* Completes the user frames. Gives the name of the frame to put above them, or NULL. */
static const char *complete_user_frames(struct resolution *resolution, struct cursor *in)
{
	const struct stack_record *record = resolution->record;
	struct unwind_code code;

	if (cut_at_stale_rule(resolution))
		return TRUNCATED_NAME;
	switch (record->end) {
	case STACK_WHOLE:
		return NULL;
	case STACK_DUMPED:
		finish_walk(resolution, in);
		return resolution->stack.cut ? TRUNCATED_NAME : NULL;
	case STACK_TOO_DEEP:
		resolution->stack.cut = CUT_TOO_DEEP;
		return TRUNCATED_NAME;
	case STACK_NO_ROOM:
		find_code(resolution, record->stopped_at, &code);
		resolution->frames[resolution->depth++] = record->stopped_at;
		resolution->stack.cut = CUT_NO_ROOM;
		return TRUNCATED_NAME;
	case STACK_FOREIGN:
		resolution->frames[resolution->depth++] = record->stopped_at;
		resolution->stack.cut = CUT_FOREIGN;
		return TRUNCATED_NAME;
	case STACK_NOT_WALKED:
		if (!record->kernel_count)
			resolution->frames[resolution->depth++] = record->stopped_at;
		return NULL;
	case STACK_IN_EXEC:
		return "[exec]";
	case STACK_IN_EXIT:
		return "[exit]";
	default:
		return "[kernel thread]";
	}
}

static node_id build_path(struct resolution *resolution, const char *marker,
			  const uint64_t *kernel_frames)
{
	struct catalog *catalog = resolution->stacks->catalog;
	struct codes *codes = resolution->stacks->codes;
	const struct mapping *mapping = NULL;
	node_id node = ROOT_NODE;

	if (marker)
		node = catalog_intern_node(catalog, node, catalog_intern_marker(catalog, marker));
	for (size_t i = resolution->depth; i-- > 0;) {
		const uint64_t address = resolution->frames[i];

		if (!mapping || address < mapping->info.start || address >= mapping->info.end)
			mapping = find_mapping(resolution, address);
		node = catalog_intern_node(
			catalog, node,
			mapping ? codes_frame(codes, mapping->code, address - mapping->bias)
				: catalog_intern_marker(catalog, "[unknown]"));
	}
	for (size_t i = resolution->record->kernel_count; i-- > 0;)
		node = catalog_intern_node(
			catalog, node,
			codes_frame(codes, codes_kernel(codes), kernel_frames[i] - (i > 0)));
	return node;
}

static struct stack lost_stack(struct stacks *stacks)
{
	const frame_id marker = catalog_intern_marker(stacks->catalog, TRUNCATED_NAME);

	return (struct stack){ catalog_intern_node(stacks->catalog, ROOT_NODE, marker),
			       CUT_NO_ROOM };
}

struct stack stacks_resolve(struct stacks *stacks, struct tracker *tracker,
			    struct tracked_process *process, const struct stack_record *record,
			    size_t size)
{
	struct cursor in = cursor_over(record + 1, size - sizeof(*record));
	struct resolution resolution; /* not cleared as a whole: its frames are 10 KB */

	resolution.stacks = stacks;
	resolution.tracker = tracker;
	resolution.process = process;
	resolution.record = record;
	resolution.stack = (struct stack){ .guessed = record->guessed };
	resolution.depth = MIN(record->user_count, MAX_USER_FRAMES);
	cursor_copy(&in, resolution.depth * sizeof(uint64_t), resolution.frames);

	const uint64_t *kernel_frames = cursor_take(&in, record->kernel_count * sizeof(uint64_t));

	if (in.failed)
		return lost_stack(stacks);

	const char *marker = complete_user_frames(&resolution, &in);

	resolution.stack.node = build_path(&resolution, marker, kernel_frames);
	if (record->key) {
		const struct keyed_stack keyed = { record->key, resolution.stack };

		g_hash_table_add(state_of(process)->by_key, g_memdup2(&keyed, sizeof(keyed)));
	}
	return resolution.stack;
}

struct stack stacks_recall(struct stacks *stacks, const struct tracked_process *process,
			   uint64_t key)
{
	const struct keyed_stack *keyed =
		process->stacks ? g_hash_table_lookup(process->stacks->by_key, &key) : NULL;

	return keyed ? keyed->stack : lost_stack(stacks);
}

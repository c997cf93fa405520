#include "userspace/experiments/mem/tracing_replay.h"

#include "userspace/experiments/mem/heap.h"

#define KIND_SHIFT 16

_Static_assert(WIRE_READS >> KIND_SHIFT == ACCESS_READ && WIRE_WRITES >> KIND_SHIFT == ACCESS_WRITE,
	       "a definition holds the kind of access");

static struct heap_call heap_call(const struct replay *replay, const struct traced_space *space)
{
	return (struct heap_call){ .pid = space->pid,
				   .thread = space->running->id,
				   .time = recorder_time(replay->mem->recorder, space->time),
				   .path = ROOT_NODE };
}

static bool allocates(const struct traced_call *call)
{
	return call->kind == CALL_ALLOCATOR || call->kind == CALL_INNER_ALLOCATOR;
}

/* Where new calls malloc, or jumps to it, the program's own call stands for both. */
static void enter_allocator(struct traced_thread *thread, uint64_t size)
{
	struct traced_call *call = traced_innermost(thread);

	if (!call || call->kind != CALL_PLAIN)
		return;
	call->kind = thread->calls->len > 1 && allocates(call - 1) ? CALL_INNER_ALLOCATOR
								   : CALL_ALLOCATOR;
	call->requested = size;
}

static bool is_in_allocator(const struct traced_thread *thread)
{
	for (guint i = 0; i < thread->calls->len; i++)
		if (allocates(traced_call_at(thread, i)))
			return true;
	return false;
}

static void change_heap(struct replay *replay, struct traced_space *space, struct wire_entry entry)
{
	struct heap_call call = heap_call(replay, space);
	struct heap *heap = replay->mem->heap;

	if (!entry.value)
		return;
	if (entry.tag == WIRE_RESULT || entry.tag == WIRE_MAP)
		call.path = traced_path_node(replay->keys->catalog, space->running);
	if (entry.tag == WIRE_RESULT)
		heap_allocate(heap, &call, entry.value,
			      traced_innermost(space->running)->requested);
	else if (entry.tag == WIRE_RELEASE)
		heap_free(heap, &call, entry.value);
	else if (entry.tag == WIRE_UNMAP)
		heap_unmap(heap, &call, entry.value, space->argument);
	else if (!is_in_allocator(space->running))
		heap_map(heap, &call, entry.value, space->argument);
	space->epochs[EPOCH_HEAP]++;
}

static struct traced_path callee_path(const struct replay *replay,
				      const struct traced_thread *thread, frame_id frame,
				      uint32_t recursion)
{
	return recorder_options(replay->mem->recorder)->no_stacks
		       ? traced_path_alone(replay->keys->catalog, frame)
		       : traced_path_extend(thread, frame, recursion);
}

static void enter_signal(struct replay *replay, struct traced_space *space, uint64_t interrupted)
{
	struct traced_thread *thread = space->running;
	const frame_id frame = traced_space_frame(space, replay->mem->recorder, interrupted);
	const struct traced_path path =
		callee_path(replay, thread, frame, traced_path_recursion(thread, frame));

	traced_thread_call(thread,
			   &(struct traced_call){ .slot = space->argument - sizeof(uint64_t),
						  .pc = interrupted,
						  .path = path,
						  .kind = CALL_SIGNAL });
}

/* False for an entry that is not the running thread's. */
static bool follow_thread(struct replay *replay, struct traced_space *space,
			  struct wire_entry entry)
{
	struct traced_thread *thread = space->running;

	switch (entry.tag) {
	case WIRE_THREAD_END:
		traced_space_end_thread(space);
		return true;
	case WIRE_STACK:
		thread->stack_start = space->argument;
		thread->stack_end = entry.value;
		traced_space_change_layout(space);
		return true;
	case WIRE_THREAD_POINTER:
		thread->pointer = entry.value;
		traced_space_change_layout(space);
		return true;
	case WIRE_JUMP:
		traced_thread_leave(thread, entry.value, true);
		return true;
	case WIRE_SIGNAL:
		enter_signal(replay, space, entry.value);
		return true;
	case WIRE_SIGNAL_END:
		traced_thread_leave_signal(thread);
		return true;
	case WIRE_ALLOCATOR:
		enter_allocator(thread, entry.value);
		return true;
	case WIRE_RELEASE:
	case WIRE_MAP:
	case WIRE_UNMAP:
		change_heap(replay, space, entry);
		return true;
	default:
		return false;
	}
}

static void follow(struct replay *replay, struct traced_space *space, struct wire_entry entry)
{
	if (entry.tag == WIRE_RESULT)
		space->result = entry.value;
	else if (entry.tag & WIRE_DEFINITION)
		g_array_append_vals(space->sites,
				    &(struct traced_site){ entry.value, entry.tag, NO_ID }, 1);
	else if (entry.tag == WIRE_ARGUMENT)
		space->argument = entry.value;
	else if (entry.tag == WIRE_THREAD)
		traced_space_switch(space, replay->mem->recorder, (pid_t)entry.value);
	else if (entry.tag == WIRE_NEW_CODE)
		traced_space_change_layout(space);
	else if (!space->running || !follow_thread(replay, space, entry))
		replay->notice(replay->context, space, entry);
}

static void follow_call(struct replay *replay, struct traced_space *space,
			struct access_context *context, uint64_t slot)
{
	struct traced_thread *thread = space->running;
	const struct traced_site *site = traced_site_at(space, context->site);

	if (context->recursion == NO_ID)
		context->recursion = traced_path_recursion(thread, site->frame);
	traced_thread_call(thread,
			   &(struct traced_call){ .slot = slot,
						  .pc = site->instruction,
						  .path = callee_path(replay, thread, site->frame,
								      context->recursion) });
}

static void follow_return(struct replay *replay, struct traced_space *space, uint64_t slot)
{
	const struct traced_call *call = traced_innermost(space->running);

	if (call && call->kind == CALL_ALLOCATOR && call->slot == slot)
		change_heap(replay, space, (struct wire_entry){ space->result, WIRE_RESULT });
	traced_thread_leave(space->running, slot + 1, false);
}

static inline struct access follow_access(struct replay *replay, struct traced_space *space,
					  uint32_t site, uint64_t address)
{
	const uint32_t definition = traced_site_at(space, site)->definition;

	if (definition & WIRE_CALLS)
		traced_thread_leave(space->running, address + 1, false);
	space->running->last_site = site;

	struct access_context *context = access_keys_find(replay->keys, space, address);

	if (definition & WIRE_CALLS)
		follow_call(replay, space, context, address);
	else if (definition & WIRE_RETURNS)
		follow_return(replay, space, address);
	return (struct access){ address, context->key, definition & WIRE_SIZE_MASK,
				definition >> KIND_SHIFT & (ACCESS_READ | ACCESS_WRITE) };
}

static void feed(struct replay *replay, const struct traced_space *space, size_t count)
{
	struct access_counts *counts = replay->keys->counts;

	for (size_t i = 0; i < count; i++) {
		const struct access access = replay->accesses[i];

		counts[access.key].reads += !!(access.kind & ACCESS_READ);
		counts[access.key].writes += !!(access.kind & ACCESS_WRITE);
	}
	replay->access_count += count;
	if (count)
		modules_feed(replay->modules,
			     &(struct access_batch){ replay->accesses, count, space->running->id,
						     space->number, space->time });
}

void replay_packet(struct replay *replay, struct traced_space *space,
		   const struct wire_entry *entries, size_t count)
{
	size_t accesses = 0;

	for (const struct wire_entry *entry = entries; entry < entries + count; entry++) {
		const uint32_t site = entry->tag - WIRE_FIRST_SITE;

		if (G_LIKELY(site < space->sites->len && space->running)) {
			replay->accesses[accesses++] =
				follow_access(replay, space, site, entry->value);
			continue;
		}
		if (entry->tag == WIRE_THREAD || entry->tag == WIRE_THREAD_END) {
			feed(replay, space, accesses);
			accesses = 0;
		}
		follow(replay, space, *entry);
	}
	feed(replay, space, accesses);
}

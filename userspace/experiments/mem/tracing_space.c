#include "userspace/experiments/mem/tracing_space.h"

static void free_thread(void *pointer)
{
	struct traced_thread *thread = pointer;

	g_array_unref(thread->calls);
	g_free(thread);
}

struct traced_space *traced_space_create(uint32_t number, pid_t pid)
{
	const struct traced_space space = {
		.number = number,
		.pid = pid,
		.sites = g_array_new(false, false, sizeof(struct traced_site)),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
	};

	return g_memdup2(&space, sizeof(space));
}

void traced_space_destroy(struct traced_space *space)
{
	if (!space)
		return;
	g_array_unref(space->sites);
	g_hash_table_unref(space->threads);
	g_free(space);
}

void traced_space_switch(struct traced_space *space, struct recorder *recorder, pid_t tid)
{
	static int last_serial;

	space->running = g_hash_table_lookup(space->threads, GINT_TO_POINTER(tid));
	if (space->running)
		return;

	const struct traced_thread thread = {
		.id = recorder_thread(recorder, space->process, tid, space->time),
		.serial = g_atomic_int_add(&last_serial, 1) + 1,
		.calls = g_array_new(false, false, sizeof(struct traced_call)),
	};

	space->running = g_memdup2(&thread, sizeof(thread));
	g_hash_table_insert(space->threads, GINT_TO_POINTER(tid), space->running);
}

static gboolean is_same(void *tid, void *thread, void *other)
{
	return thread == other;
}

void traced_space_end_thread(struct traced_space *space)
{
	g_hash_table_foreach_remove(space->threads, is_same, g_steal_pointer(&space->running));
	traced_space_change_layout(space);
}

void traced_space_inherit(struct traced_space *space, struct recorder *recorder,
			  const struct traced_space *parent)
{
	const struct traced_thread *forking = parent->running;

	g_array_append_vals(space->sites, parent->sites->data, parent->sites->len);
	traced_space_switch(space, recorder, space->pid);
	if (!forking)
		return;

	struct traced_thread *thread = space->running;

	g_array_append_vals(thread->calls, forking->calls->data, forking->calls->len);
	thread->path = forking->path;
	thread->stack_start = forking->stack_start;
	thread->stack_end = forking->stack_end;
	thread->pointer = forking->pointer;
}

void traced_space_change_layout(struct traced_space *space)
{
	space->epochs[EPOCH_LAYOUT]++;
	space->epochs[EPOCH_HEAP]++;
}

frame_id traced_space_frame(const struct traced_space *space, struct recorder *recorder,
			    uint64_t instruction)
{
	struct mapping *mapping = address_space_find(&space->process->space, instruction);

	if (!mapping)
		return catalog_intern_marker(recorder_catalog(recorder), "[unknown]");

	struct code *code = recorder_bind_code(recorder, space->process, mapping);

	return recorder_code_frame(recorder, code, instruction - mapping->bias);
}

static gboolean stack_holds(void *tid, void *value, void *address)
{
	const struct traced_thread *thread = value;

	return *(uint64_t *)address - thread->stack_start < thread->stack_end - thread->stack_start;
}

struct traced_thread *traced_space_stack_owner(const struct traced_space *space, uint64_t address)
{
	return stack_holds(NULL, space->running, &address)
		       ? space->running
		       : g_hash_table_find(space->threads, stack_holds, &address);
}

void traced_thread_call(struct traced_thread *thread, const struct traced_call *call)
{
	g_array_append_vals(thread->calls, call, 1);
	thread->path = call->path.hash;
}

static void keep_calls(struct traced_thread *thread, guint depth)
{
	if (depth == thread->calls->len)
		return;
	g_array_set_size(thread->calls, depth);
	thread->path = depth ? traced_call_at(thread, depth - 1)->path.hash : 0;
}

void traced_thread_leave(struct traced_thread *thread, uint64_t limit, bool is_jump)
{
	guint depth = thread->calls->len;

	while (depth && traced_call_at(thread, depth - 1)->slot < limit &&
	       (is_jump || traced_call_at(thread, depth - 1)->kind != CALL_SIGNAL))
		depth--;
	keep_calls(thread, depth);
}

void traced_thread_leave_signal(struct traced_thread *thread)
{
	for (guint depth = thread->calls->len; depth-- > 0;)
		if (traced_call_at(thread, depth)->kind == CALL_SIGNAL) {
			keep_calls(thread, depth);
			return;
		}
}

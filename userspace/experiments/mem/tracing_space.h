/* A traced address space: its instructions, and its threads with their stacks of calls. */
#pragma once

#include "userspace/experiments/mem/data_map.h"

/* An access of an instruction. */
struct traced_site {
	uint64_t instruction;
	uint32_t definition; /* its tag */
	frame_id frame;	     /* NO_ID until it runs */
};

enum call_kind {
	CALL_PLAIN,
	CALL_SIGNAL,
	CALL_ALLOCATOR,
	CALL_INNER_ALLOCATOR, /* called by another */
};

struct traced_path {
	uint64_t hash;
	frame_id frame;	 /* of its last call */
	uint32_t parent; /* the depth of the call whose path it extends; 0 for none */
	node_id node;	 /* NO_ID until it is needed */
};

struct traced_call {
	uint64_t slot; /* where its return address is */
	uint64_t pc;
	uint64_t requested;	 /* bytes, of an allocator */
	struct traced_path path; /* under which the callee runs */
	enum call_kind kind;
};

struct traced_thread {
	thread_id id;
	uint32_t serial; /* never 0, and never used again */
	uint64_t path;	 /* the hash of the innermost call's; 0 outside all calls */
	uint32_t last_site;
	uint64_t stack_start, stack_end, pointer;
	GArray *calls; /* of struct traced_call, outermost first */
};

/* Each counts the changes that outdate some of the data map's answers. */
enum epoch {
	EPOCH_LAYOUT, /* code and threads */
	EPOCH_HEAP,   /* those, and blocks */
	EPOCHS,
};

enum space_end {
	SPACE_UNFINISHED,
	SPACE_COMPLETE,
	SPACE_UNTRACED, /* complete, but its process goes on without Valgrind */
};

struct traced_space {
	uint32_t number;
	pid_t pid;
	struct tracked_process *process; /* valid during one record */
	uint64_t time;			 /* of that record */
	GArray *sites;			 /* of struct traced_site, from WIRE_FIRST_SITE on */
	GHashTable *threads;		 /* by tid */
	struct traced_thread *running;	 /* may be NULL */
	uint64_t epochs[EPOCHS];
	uint64_t argument, result;
	enum space_end end; /* if its connection were to close now */
};

struct traced_space *traced_space_create(uint32_t number, pid_t pid);
void traced_space_destroy(struct traced_space *space);

void traced_space_switch(struct traced_space *space, struct recorder *recorder, pid_t tid);
void traced_space_end_thread(struct traced_space *space);
/* Gives a forked child its parent's sites, and the stack of the thread that forked. */
void traced_space_inherit(struct traced_space *space, struct recorder *recorder,
			  const struct traced_space *parent);
void traced_space_change_layout(struct traced_space *space);
frame_id traced_space_frame(const struct traced_space *space, struct recorder *recorder,
			    uint64_t instruction);
/* NULL unless the address is on a thread's stack. */
struct traced_thread *traced_space_stack_owner(const struct traced_space *space, uint64_t address);

static inline struct traced_site *traced_site_at(const struct traced_space *space, uint32_t index)
{
	return &g_array_index(space->sites, struct traced_site, index);
}

static inline struct traced_call *traced_call_at(const struct traced_thread *thread, guint index)
{
	return &g_array_index(thread->calls, struct traced_call, index);
}

/* NULL outside all calls. */
static inline struct traced_call *traced_innermost(const struct traced_thread *thread)
{
	return thread->calls->len ? traced_call_at(thread, thread->calls->len - 1) : NULL;
}

void traced_thread_call(struct traced_thread *thread, const struct traced_call *call);
/* Leaves the calls whose slots are below `limit`. Only a jump leaves a signal handler so. */
void traced_thread_leave(struct traced_thread *thread, uint64_t limit, bool is_jump);
void traced_thread_leave_signal(struct traced_thread *thread);

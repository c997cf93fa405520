/* Reads a thread's registers and memory from outside, without stopping or signalling it. */
#pragma once

#include <sys/types.h>

#include "symbolize/unwind.h"

struct thread_state {
	struct registers registers; /* of a sleeping thread, only rsp and rip */
	bool sleeps;
	size_t size;
	uint8_t stack[8192]; /* a running thread's, from rsp up, as it was with these registers */
};

bool thread_state_read(pid_t tid, struct thread_state *state);

/* Gives the count, which is less where the memory ends. */
size_t read_process_memory(pid_t pid, uint64_t address, void *buffer, size_t size);

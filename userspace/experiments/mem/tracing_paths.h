/*
 * The call paths of a traced thread. A large program takes millions, most of them once, so a path
 * is known by a hash and enters the catalog only when something is to be counted under it.
 */
#pragma once

#include "userspace/experiments/mem/tracing_space.h"

/* A recursive call goes on under its first occurrence, or paths would grow with the run time. */
#define NO_RECURSION 0

/* How many calls of the thread's path lead back to one from this frame, that one included. */
uint32_t traced_path_recursion(const struct traced_thread *thread, frame_id frame);

/* The path under which the thread goes on, after a call or a signal at that frame. */
struct traced_path traced_path_extend(const struct traced_thread *thread, frame_id frame,
				      uint32_t recursion);
/* Likewise, where callers are not wanted. */
struct traced_path traced_path_alone(struct catalog *catalog, frame_id frame);

node_id traced_path_node(struct catalog *catalog, const struct traced_thread *thread);
/* A frame whose callers are left out. */
node_id truncated_node(struct catalog *catalog, frame_id frame);

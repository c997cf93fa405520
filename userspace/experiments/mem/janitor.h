/* Removes the Valgrind tool's directory once nothing needs it, also after perfk was killed. */
#pragma once

#include <stdbool.h>

/* Whether a process runs with the tool from there. Each of its execs needs the tool again. */
bool janitor_sees_users(const char *directory);

/*
 * Starts a process that outlives perfk, waits for the last user and calls `remove`. Call it while
 * perfk has one thread, and before the command is forked.
 */
void janitor_start(const char *directory, void (*remove)(const char *directory));

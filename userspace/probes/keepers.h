/*
 * Keeps descriptors whose closing waits for the kernel. Threads with descriptor tables of their own
 * hold them, so they close in parallel, also when perfk is killed. Any thread may call these.
 */
#pragma once

#include "base/error.h"

/* Takes the descriptor over, and gives a ticket for it; or 0. */
guint keepers_take(int fd, GError **error);
/* Returns at once. */
void keepers_close(guint ticket);
/* Waits for all that keepers_close() was given. */
void keepers_await_closing(void);

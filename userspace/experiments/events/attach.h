/* Puts the probes on each of the target's processes by itself, so that other jobs meet none. */
#pragma once

#include "userspace/experiments/events/state.h"

/* Fails if a definition does not fit one of the command's programs. */
bool events_attach_early(struct events *events, GError **error);
void events_attach_process(struct events *events, pid_t pid);
/* Does what a held thread waits for, and lets it go on. */
void events_attach_answer(struct events *events, const struct request_record *request);
void events_detach_process(struct events *events, pid_t pid);

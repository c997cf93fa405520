/*
 * Holds a target's new process until the experiment has handled its fork and its mappings, and so
 * has given it probes of its own. A probe for every process would do too, but kills the programs
 * of other jobs that run under Valgrind.
 */
#pragma once

#include "userspace/recorder.h"

enum gate_files {
	GATES_AT_WATCHED_FILES,
	GATES_AT_NEW_FILES_TOO, /* those that the experiment has not seen mapped yet */
};

struct gates;

struct gates *gates_create(struct recorder *recorder, enum gate_files files, GError **error);
void gates_destroy(struct gates *gates);
/* Before the experiment probes the processes that are there. */
void gates_start(struct gates *gates);
void gates_stop(struct gates *gates);

/* From now on, a process waits when it has mapped this file. False if that was so before. */
bool gates_watch(struct gates *gates, int fd);

/* Whether this kernel can hold a process that maps a file, and the child of a fork. */
bool gates_hold_mappings(const struct gates *gates);
bool gates_hold_children(const struct gates *gates);

/* Give it each task record, after the experiment's own work on it. */
void gates_notice_task(struct gates *gates, const struct record_header *record);
bool gates_is_request(const struct record_header *record);
/* Lets the thread go on. False if it may have done so already. */
bool gates_answer(struct gates *gates, const struct record_header *request);

/* How often a process ran a watched file without having waited. */
uint64_t gates_missed(const struct gates *gates);

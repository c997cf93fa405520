/* Attaches a BPF program to places in a file, in the way that this kernel offers. */
#pragma once

#include <bpf/libbpf.h>
#include <sys/types.h>

#include "base/error.h"

/* In place of a PID: every process that maps the file. */
#define EVERY_PROCESS 0

struct link_request {
	int program, file;
	pid_t pid;
	const uint64_t *offsets, *cookies;
	uint32_t count;
	uint64_t semaphore; /* with one offset: where the counter lies that the kernel raises */
};

/* Whether the kernel has uprobe_multi, with which probes attach and detach quickly. */
bool links_are_quick(void);

/* Before the program is loaded. */
void links_prepare_program(struct bpf_program *program);

/* A program that does nothing, for measuring what the probes themselves cost. */
int links_load_empty_program(void);

/* An array of descriptors that hold the probes. */
GArray *links_open(const struct link_request *request, GError **error);
/* Likewise, but other threads keep the descriptors: see keepers.h. */
GArray *links_attach(const struct link_request *request, GError **error);

/* Takes the array over. Each close waits for the kernel, so they run in parallel, later. */
void links_detach(GArray *links);
/* Waits for all that links_detach() was given. */
void links_await_detachment(void);

/* The allocator's functions: probes on them, and their frames in call paths. */
#pragma once

#include "userspace/probes/gates.h"
#include "userspace/probes/probes.h"

struct allocator_probes {
	struct probes *probes;
	struct gates *gates;
};

/* Has the gates watch the C libraries that it finds. */
bool allocator_probes_init(struct allocator_probes *probes, struct recorder *recorder,
			   const struct bpf_program *program, GError **error);
void allocator_probes_deinit(struct allocator_probes *probes);

/* Whether the file has an allocator. `is_late` is for a C library at which nothing waited yet. */
bool allocator_probes_watch(struct allocator_probes *probes, const struct mapping *mapping,
			    bool *is_late);
/* Probes each allocator that the process has mapped. Fails too if there is none. */
bool allocator_probes_attach(struct allocator_probes *probes, const struct tracked_process *process,
			     GError **error);

enum allocation_maker {
	MADE_BY_PROGRAM,
	MADE_BY_GLIBC, /* its allocator, whose mappings hold one block each */
	MADE_BY_OTHER_ALLOCATOR,
	MADE_BY_LOADER,
};

struct allocation_site {
	node_id path; /* it ends at the call of the allocator, or of mmap */
	enum allocation_maker maker;
};

struct allocation_site allocation_site_of(struct recorder *recorder, node_id stack);

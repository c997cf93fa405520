/* Charges sampled accesses and page faults to data structures, and writes their streams. */
#pragma once

#include "bpf/mem_sample.h"
#include "userspace/experiments/mem/mem.h"

struct sampled_streams;

struct sampled_streams *sampled_streams_create(const struct mem *mem, bool from_pmu,
					       GError **error);
void sampled_streams_destroy(struct sampled_streams *streams);

/* Notes on the metrics of reads that the PMU sees only a part of them. */
void sampled_streams_mark_reads(const struct sampled_streams *streams);

/* `place` has the thread, time and call path that were found for `stack`. */
void sampled_streams_add(struct sampled_streams *streams, const struct access_record *access,
			 const struct stack_record *stack, struct event place);

/* Records what could not be charged so far. */
void sampled_streams_tick(const struct sampled_streams *streams);

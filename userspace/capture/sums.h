/* Fetches the sums that BPF programs keep: see bpf/sums.bpf.h. */
#pragma once

#include <bpf/libbpf.h>
#include <stdint.h>

#include "bpf/records.h"

typedef void entry_handler(void *context, const void *key, const void *value);

/* Hands on a copy of each entry of a hash map, which its programs may change meanwhile. */
void for_each_entry(const struct bpf_map *map, entry_handler *handle, void *context);

typedef void sum_handler(void *context, const struct sum_key *key, const void *value);

/* Hands on and removes the entries whose period ended by `until`, earliest period first. */
void take_sums(const struct bpf_map *map, uint64_t until, sum_handler *handle, void *context);

static inline uint64_t sum_time(const struct sum_key *key)
{
	return (uint64_t)key->period << SUM_PERIOD_BITS;
}

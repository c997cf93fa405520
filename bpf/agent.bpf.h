/*
 * The way to the agent: settings, the ring and the loss counters. A map whose name begins with
 * "pk_" is one map for all of perfk's BPF objects.
 */
#pragma once

#include "bpf/kernel.bpf.h"
#include "bpf/records.h"

#define WAKE_INTERVAL_NS 1000000
#define MOST_RING_TRIES 4

const volatile struct settings settings SEC(".rodata.settings") = {};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} pk_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, MAX_EXPERIMENTS);
	__type(key, __u32);
	__type(value, struct counters);
} pk_counters SEC(".maps");

/*
 * For the top of each program on a uprobe. From Linux 6.13, those get one stack for each CPU,
 * although they can be preempted: threads then overwrite each other's pointers, and the kernel
 * crashes. A program with a tail call is spared that, even if the verifier removes the call as
 * dead.
 */
static __always_inline void keep_own_stack(void *context)
{
	if (settings.scope > SCOPE_NODE)
		bpf_tail_call(context, NULL, 0);
}

static __always_inline struct counters *own_counters(void)
{
	const __u32 row = settings.experiment;

	return bpf_map_lookup_elem(&pk_counters, &row);
}

static __always_inline void count(__u32 counter)
{
	struct counters *counters = own_counters();

	if (counters && counter < COUNTERS)
		__sync_fetch_and_add(&counters->count[counter], 1);
}

/* A wake-up costs an interrupt, so the agent comes by itself unless it is needed now. */
static __always_inline __u64 wake_flags(__u64 now, bool urgent)
{
	const bool checks_fill = !(now * GOLDEN_RATIO >> 60); /* one record in 16 */

	if (!urgent && (!checks_fill ||
			bpf_ringbuf_query(&pk_ring, BPF_RB_AVAIL_DATA) < settings.ring_size / 8))
		return BPF_RB_NO_WAKEUP;

	struct counters *counters = own_counters();

	if (!counters || now - counters->woke_at < WAKE_INTERVAL_NS)
		return BPF_RB_NO_WAKEUP;
	counters->woke_at = now;
	return BPF_RB_FORCE_WAKEUP;
}

/*
 * A PMU's program runs in an NMI, where the ring refuses at once if another CPU has its lock. So a
 * failure is worth another try while there is room.
 */
static __always_inline bool may_try_again(__u32 tries)
{
	return tries < MOST_RING_TRIES &&
	       bpf_ringbuf_query(&pk_ring, BPF_RB_AVAIL_DATA) < settings.ring_size / 2;
}

static __always_inline bool send_from_nmi(void *record, __u64 size, __u64 flags)
{
#pragma nounroll
	for (__u32 tries = 1; bpf_ringbuf_output(&pk_ring, record, size, flags); tries++)
		if (!may_try_again(tries))
			return false;
	return true;
}

/* Sends a record that begins with a header, or counts it as lost. */
static __always_inline bool send_record(struct record_header *record, __u64 size)
{
	if (!bpf_ringbuf_output(&pk_ring, record, size, wake_flags(record->time, false)))
		return true;
	count(COUNTER_LOST_RECORDS);
	return false;
}

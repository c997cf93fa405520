/* Notices when probes take more than their share of a thread's time, and which are to blame. */
#pragma once

#include "bpf/target.bpf.h"
#include "bpf/uprobe.h"

/* A function is blamed once it has had this many of a thread's recent hits. */
#define BLAMED_HITS 32
/* What a quiet thread can save up, and what it gets while the agent removes the blamed probes. */
#define LARGEST_CREDIT_NS 1000000000
#define SHEDDING_CREDIT_NS 2000000
#define SUSPECTS 8
/* Polls tell little, so they are shed after a quarter of the credit, which leaves the rest. */
#define POLL_SURCHARGE 3

const volatile struct budget_settings budget_settings SEC(".rodata.budget") = {};

/* Part of a thread's state; all zeros at first. */
struct budget {
	__s64 credit;
	__s64 surcharge; /* what polls were charged beyond their cost */
	__u64 updated_at;
	struct {
		__u32 function, hits;
	} suspects[SUSPECTS];
};

/* Functions that share a place wear each other down, so that the most frequent one keeps it. */
static __always_inline bool blame(struct budget *budget, __u32 function)
{
	__u64 index = function;

	OPAQUE(index);

	typeof(&budget->suspects[0]) suspect = &budget->suspects[index % SUSPECTS];

	if (suspect->function != function && suspect->hits) {
		suspect->hits--;
		return false;
	}
	suspect->function = function;
	return ++suspect->hits >= BLAMED_HITS;
}

/* Call it for each hit, with a time that is recent. True if it has asked the agent to shed. */
static __always_inline bool charge_budget(struct budget *budget, union cookie cookie, __u32 pid,
					  __u32 tid, __u64 now, bool is_poll)
{
	if (!budget_settings.share)
		return false;
	budget->credit = budget->updated_at ? budget->credit + (__s64)((now - budget->updated_at) *
								       budget_settings.share / 1024)
					    : budget_settings.allowance;
	budget->updated_at = now;
	if (budget->credit > LARGEST_CREDIT_NS)
		budget->credit = LARGEST_CREDIT_NS;

	const __s64 cost =
		cookie.stepped ? budget_settings.stepped_cost : budget_settings.emulated_cost;
	const __s64 surcharge = is_poll ? cost * POLL_SURCHARGE : 0;

	budget->credit -= cost + surcharge;
	budget->surcharge += surcharge;
	if (budget->credit >= 0 || !blame(budget, cookie.function))
		return false;
	budget->credit += budget->surcharge;
	budget->surcharge = 0;
	__builtin_memset(budget->suspects, 0, sizeof(budget->suspects));
	if (!is_poll && budget->credit > 0)
		return false;
	if (budget->credit < SHEDDING_CREDIT_NS)
		budget->credit = SHEDDING_CREDIT_NS;

	struct over_budget_record record = {
		{ RECORD_OVER_BUDGET, settings.experiment, pid, tid, 0, now }, cookie.function
	};

	return !bpf_ringbuf_output(&pk_ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
}

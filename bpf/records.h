/* What the BPF programs and the agent share: settings, maps' contents and ring records. */
#pragma once

#include <linux/types.h>

enum target_scope {
	SCOPE_TREE, /* the processes in the `processes` map, which grows by fork */
	SCOPE_CGROUP,
	SCOPE_NODE,
};

struct settings {
	__u32 agent_pid;
	__u32 ring_size;
	__u8 scope;
	__u8 nested;	 /* perfk is not in the initial PID namespace */
	__u8 no_stacks;	 /* take the innermost frame alone */
	__u8 experiment; /* the number that this object's records carry */
};

/* PIDs everywhere are those of perfk's namespace, and times are CLOCK_MONOTONIC. */
struct process_state {
	__u64 seen_at;	   /* when it was forked or first met */
	__u64 changed_at;  /* rules from before this time may describe code that is gone */
	__u64 code_pages;  /* mm->exec_vm when last looked at */
	__u64 held;	   /* the launched process, which is still perfk until its exec */
	__u64 cgroup, uid; /* as last sent in an owner_record; no cgroup has the id 0 */
};

/* Each experiment has its own row of these, on each CPU. */
enum counter {
	COUNTER_LOST_RECORDS,	/* the ring was full */
	COUNTER_LOST_SUMS,	/* a map of sums was full */
	COUNTER_LOST_PROCESSES, /* the `processes` map was full */
	COUNTER_OWN,		/* from here on, the experiment's to define */
	COUNTERS = 15,
};

#define MAX_EXPERIMENTS 16

struct counters {
	__u64 count[COUNTERS];
	__u64 woke_at;
};

/* Unwind rules */

#define PAGE_BITS 12
#define PAGE_BYTES (1 << PAGE_BITS)
#define RULE_POOL_SIZE (1 << 19)
#define MAX_RULE_PAGES (1 << 15)
#define MAX_CODE_RANGES 128
#define MAX_CFA_OFFSET ((1 << 27) - 1)
#define SLOT_UNCHANGED (-32768)

/* symbolize/unwind_table.h explains these. */
enum rule_kind {
	RULE_ASK_AGENT,
	RULE_SP,
	RULE_BP,
	RULE_BX,
	RULE_BP_INDIRECT,
	RULE_PLT,
	RULE_SIGNAL,
	RULE_OUTERMOST,
	RULE_GUESS, /* follow the frame pointer */
};

struct rule {
	__s32 cfa;		/* the offset times 16, plus the kind */
	__s16 bp_slot, bx_slot; /* in words, or SLOT_UNCHANGED */
};

struct pooled_rule {
	struct rule rule;
	__u64 start; /* within its page */
};

struct page_key {
	__u32 object, page;
};

struct page_rules {
	__u32 first, count; /* in the pool */
};

#define OBJECT_WITHOUT_RULES 0

struct code_range {
	__u64 start, bias;
	__u32 size, object;
};

/* The executable mappings of a process that its stacks have passed through, by address. */
struct code_map {
	__u64 as_of; /* it reflects every mapping made before this time */
	__u32 version, count;
	struct code_range ranges[MAX_CODE_RANGES];
};

/* Records */

#define CORE_EXPERIMENT 0

enum record_type {
	RECORD_STACK,
	RECORD_FORK, /* this and the next four come from perf events: see task_records.h */
	RECORD_EXIT,
	RECORD_NAME,
	RECORD_MAP,
	RECORD_LOST,
	RECORD_OWNER,
	RECORD_OWN = 16, /* from here on, the experiment's to define */
};

struct record_header {
	__u16 type, experiment;
	__u32 pid, tid, cpu;
	__u64 time; /* when it was written: records are handled in this order */
};

/* Whose the process is from now on. */
struct owner_record {
	struct record_header header;
	__u64 cgroup; /* its id in the v2 hierarchy */
	__u64 uid;
};

#define MAX_USER_FRAMES 1280
#define MAX_KERNEL_FRAMES 127

enum stack_end {
	STACK_WHOLE,
	STACK_TOO_DEEP,
	STACK_DUMPED,	  /* a stack_dump follows, to go on from */
	STACK_NO_ROOM,	  /* it needed a dump, which the ring had no room for */
	STACK_FOREIGN,	  /* not a 64-bit process */
	STACK_NOT_WALKED, /* by request */
	STACK_IN_EXEC,	  /* this and the next two have no user stack */
	STACK_IN_EXIT,
	STACK_KERNEL_THREAD,
};

/*
 * Followed by the user frames, then the kernel frames, both innermost first. User frames are as
 * unwind_stack() gives them; kernel frames after the first are return addresses.
 */
struct stack_record {
	struct record_header header;
	__u64 key;   /* by which later records of this process name the stack; or 0 */
	__u64 value; /* which of its experiment's events took a sample */
	__u64 rules_as_of;
	__u64 stopped_at; /* the frame after the last, for STACK_NO_ROOM to STACK_NOT_WALKED */
	__u16 user_count, kernel_count;
	__u8 end, guessed;
	__u16 unused;
};

/* Without BPF, the agent makes such records on other machines too. */
#if defined(__aarch64__)
#define DUMP_REGISTERS 33
typedef __u64 dump_word;
#elif defined(__powerpc64__)
#define DUMP_REGISTERS 34
typedef __u64 dump_word;
#else
#define DUMP_REGISTERS 17
typedef __u32 dump_word;
#endif
#define DUMP_PAGES 64

/* Followed by the bytes of both parts. */
struct stack_dump {
	__u64 registers[DUMP_REGISTERS]; /* by DWARF number */
	dump_word known_registers, after_call;
	struct {
		__u64 address, size;
	} parts[2];
	__u64 unreadable; /* a bit for each page of the bytes */
};

/* Sums are kept by periods of 268 ms, so that one which has ended can be fetched without a race. */
#define SUM_PERIOD_BITS 28

struct sum_key {
	__u32 pid, tid;
	__u64 stack;
	__u64 subject; /* this and `kind` are the experiment's to define */
	__u32 kind, period;
};

_Static_assert(sizeof(struct rule) == 8, "a cache entry is a rule and a tag in 16 bytes");
_Static_assert(sizeof(struct record_header) == 24, "records have no padding");
_Static_assert(sizeof(struct stack_record) == 64, "records have no padding");
_Static_assert(sizeof(struct stack_dump) == 8UL * DUMP_REGISTERS + 2 * sizeof(dump_word) + 40,
	       "records have no padding");

/*
 * What the events program and the agent share. The program knows nothing of the user's
 * definitions: at each probed place it follows a recipe, and sends the values of its steps.
 */
#pragma once

#include "bpf/uprobe.h"

#define MAX_STEPS 64
#define MAX_TEXTS 4
#define TEXT_BYTES 128
#define MAX_CONSTANTS 64
#define EVENT_REGISTERS 16

/* A cookie's flavor. Its function is the number of a place. */
enum event_role {
	EVENT_ROLE_INSTANT,
	EVENT_ROLE_CALL,   /* the entry and the exits of a function */
	EVENT_ROLE_RETURN, /* where a call returns to that ended in a jump to another file */
	EVENT_ROLE_CATCH,
	EVENT_ROLE_START, /* a static program waits here until its rank has been read */
};

enum step_operation {
	STEP_NUMBER,
	STEP_REGISTER, /* `number` is its DWARF number */
	STEP_CONSTANT, /* `number` is an index into the process's constants */
	STEP_ADD,
	STEP_MULTIPLY,
	STEP_NARROW, /* to `size` bytes */
	STEP_LOAD,   /* `size` bytes from `left` plus `number` */
	STEP_TEXT,   /* from `left`, at most `right` bytes, into text `number` */
};

/* `left` and `right` are earlier steps, or the step's own index for none. */
struct step {
	__u8 operation, left, right, size, is_signed, at_exit;
	__u16 unused;
	__s64 number;
};

struct recipe {
	__u32 step_count, text_count;
	struct step steps[MAX_STEPS];
};

/* Addresses of variables, and the rank. */
struct process_constants {
	__u64 known; /* a bit for each */
	__u64 values[MAX_CONSTANTS];
};

struct readings {
	__u64 entered_at;
	__u64 known; /* a bit for each step */
	__u64 values[MAX_STEPS];
};

enum event_record_type {
	RECORD_EVENT_ENTER = RECORD_OWN,
	RECORD_EVENT_LEAVE,
	RECORD_EVENT_CATCH,
	RECORD_EVENT_REQUEST,
};

/* Without texts, it is sent only up to its last value. */
struct event_record {
	struct record_header header;
	__u64 place, sp, stack;
	struct readings readings;
	char texts[MAX_TEXTS][TEXT_BYTES];
};

/* A probe where a place returns to; with neither, the probes on all that the process has mapped. */
struct wish {
	__u32 pid, place;
	__u64 address;
};

struct request_record {
	struct record_header header;
	struct wish wish;
};

enum event_counter {
	COUNTER_EVENT_NO_STATE = COUNTER_OWN,
	COUNTER_EVENT_HOLD_TIMEOUTS,
};

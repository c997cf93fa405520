/*
 * From an address to a data structure. The map shows each process as it is now, so it must be
 * told of changes and asked about accesses in the order in which they happened. Addresses are the
 * process's, times are those of events, and only the worker may call.
 */
#pragma once

#include "store/memory.h"
#include "userspace/recorder.h"

/* A structure or a member of one, the same in all processes. Ids count up from DATA_UNKNOWN. */
typedef uint32_t data_id;

#define DATA_UNKNOWN ((data_id)0)

struct data_map;

/* In the experiment's `create`: it defines the stream of structures. */
struct data_map *data_map_create(struct recorder *recorder);
void data_map_destroy(struct data_map *map);

/* Defines a data stream: the key fields, and after them `fields`. */
stream_id data_map_define_stream(struct recorder *recorder, const char *name, enum stream_kind kind,
				 const struct field_definition *fields, size_t field_count);
/* Sets the first DATA_KEY_FIELDS of an event's fields. */
void data_map_fill_key(const struct data_map *map, data_id id, int64_t *fields);
/* The whole structure, of a member's id or of its own. */
data_id data_map_whole(const struct data_map *map, data_id id);

enum block_kind {
	BLOCK_ALLOCATED, /* by malloc and its like */
	BLOCK_MAPPED,	 /* by mmap. Allocated blocks that lie in it hide that part. */
	BLOCK_KINDS,
};

struct data_block {
	enum block_kind kind;
	uint64_t address, size;
};

/*
 * `call` gives the thread, time and call path. Blocks of the same kind that were in the way count
 * as freed. A realloc is a free and an allocation. Gives the block's structure.
 */
data_id data_map_allocate(struct data_map *map, struct tracked_process *process,
			  const struct event *call, struct data_block block);
/* An allocated block needs no size, and an unknown one is ignored. Any range may be unmapped. */
void data_map_free(struct data_map *map, pid_t pid, int64_t time, struct data_block block);

/* A new process inherits its parent's blocks. */
void data_map_fork(struct data_map *map, pid_t parent, pid_t child, int64_t time);
/* At a process's exec or exit: writes its structures, and forgets it. */
void data_map_end(struct data_map *map, pid_t pid, int64_t time);
/* Calls those two as task records tell. For a mode whose accesses are in order with these. */
void data_map_notice_task(struct data_map *map, const struct record_header *record);
/* In the experiment's `finish`: ends all processes. */
void data_map_finish(struct data_map *map);

/*
 * Registers that are not known are 0. One of `sp`, `bp` and `cfa` in the innermost frame is enough
 * as far as unwind rules lead without reading the stack; with every `cfa`, all frames are found.
 * An innermost frame with a `cfa` but no `sp` is taken to hold any address below that.
 */
struct data_frame {
	uint64_t pc;  /* of a caller: its return address minus 1 */
	uint64_t cfa; /* the caller's stack pointer before the call */
	uint64_t sp, bp;
};

struct data_access {
	struct tracked_process *process;
	thread_id thread;
	int64_t time;
	uint64_t address;
	/* Innermost first, of the thread whose stack may hold the address. There may be none. */
	const struct data_frame *frames;
	size_t frame_count;
	uint64_t thread_pointer; /* the base of fs, for thread-local variables; or 0 */
};

struct data_place {
	data_id id;
	/*
	 * The answer holds from `start` up to `end`. With a `period`, as in an array of structures,
	 * it holds only for the first `width` bytes of each period from `start` on.
	 */
	uint64_t start, end;
	uint32_t period, width;
	/*
	 * On the stack, it holds while the frame with this index has the same pc and CFA; else this
	 * is -1. Every answer ends when a block in its range is allocated or freed, or when the
	 * process maps code. data_map_version() changes with each block.
	 */
	int32_t frame;
};

struct data_place data_map_find(struct data_map *map, const struct data_access *access);
uint64_t data_map_version(const struct data_map *map);
/* Whether it is certain that no block came or went in the place's range since that version. */
bool data_map_spared(const struct data_map *map, const struct data_place *place, uint64_t version);

static inline bool data_place_holds(const struct data_place *place, uint64_t address)
{
	const uint64_t offset = address - place->start;

	return offset < place->end - place->start &&
	       (!place->period || offset % place->period < place->width);
}

/* What the builders of MPI's compounds share. */
#pragma once

#include "analyze/mpi/names.h"
#include "analyze/patterns/trace_pass.h"
#include "base/pool.h"
#include "store/communicators.h"

enum call_trait {
	CALL_IS_KNOWN = 1 << 0,
	CALL_NEVER_WAITS = 1 << 1,
	CALL_PROBES = 1 << 2, /* it waits for a message, and leaves it to a later receive */
	CALL_INITIALIZES = 1 << 3,
	CALL_FINALIZES = 1 << 4,
	CALL_IS_COLLECTIVE = 1 << 5, /* and blocks */
	CALL_SYNCHRONIZES = 1 << 6,
};

/* A call that starts or ends messages or non-blocking collectives, until all are judged. */
struct open_call {
	struct bill *bill;
	uint32_t references;
	uint32_t cancellations; /* of receives, which thus need no send */
	bool missed;		/* one of them lacks a part */
	thread_id thread;
	int64_t enter, leave;
	struct traced_call probe; /* that came before this receive; its thread may be NO_ID */
};

struct mpi_thread {
	struct open_call *latest; /* or NULL */
	struct traced_call probe; /* that no receive has followed yet */
};

struct mpi_pass {
	struct model *model;
	struct compound_sink sink;
	struct mpi_streams streams;
	struct communicators *communicators;
	struct mpi_thread *threads;
	uint8_t *traits; /* by the function's string */
	struct pool open_calls, sendings, held_messages;
	GHashTable *inboxes;	     /* by rank */
	GArray *starting, *stopping; /* the struct participant of MPI_Init and MPI_Finalize */
	double judged, missed;	     /* nanoseconds of calls */
	uint64_t clock_violations;
};

extern const struct compound_type message_type, collective_type;

unsigned learn_traits(struct mpi_pass *pass, string_id function);

static inline unsigned traits_of(struct mpi_pass *pass, const struct traced_call *call)
{
	return pass->traits[call->function] ?: learn_traits(pass, call->function);
}

static inline bool can_wait(struct mpi_pass *pass, const struct traced_call *call)
{
	return call->thread != NO_ID && !(traits_of(pass, call) & CALL_NEVER_WAITS);
}

static inline uint64_t time_of(const struct mpi_pass *pass, const struct traced_call *call)
{
	return (uint64_t)model_time_within(pass->model, call->thread, call->enter, call->leave);
}

/* `open` may be NULL. */
static inline struct role role_of_call(const struct traced_call *call, int32_t rank,
				       struct open_call *open)
{
	return (struct role){ call->thread, call->node,	 rank,
			      call->enter,  call->leave, open ? &open->bill : NULL };
}

/* Drops a reference, if there is a call. The last one settles its bill. */
void release_call(struct mpi_pass *pass, struct open_call *call, bool missed);

/* Gives the note for a send's start. It takes the reference. */
void *open_sending(struct mpi_pass *pass, struct open_call *call, int32_t destination);
/* Handlers for the matcher. */
void take_message(void *context, const struct matched_message *message);
void take_unmatched(void *context, const struct matched_message *message);
void take_collective(void *context, const struct collective_instance *instance);

/* Judges and empties the pass's `starting` or `stopping`. */
void take_gathering(struct mpi_pass *pass, GArray *members);

/* What the builders of threads' and files' compounds share. */
#pragma once

#include "analyze/mpi/streams.h"
#include "analyze/patterns/compound.h"
#include "analyze/traces.h"
#include "base/clock.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NOBODY ((struct role){ NO_ID, ROOT_NODE, NO_RANK })

struct trace_pass {
	struct model *model;
	struct compound_sink sink;
	double judged, missed; /* seconds of calls */
};

static inline double in_seconds(int64_t nanoseconds)
{
	return (double)nanoseconds / NS_PER_SECOND;
}

static inline double role_seconds(const struct role *role)
{
	return ((double)role->leave - (double)role->enter) / NS_PER_SECOND;
}

static inline struct role role_of_event(const struct trace_pass *pass, const struct event *event,
					int64_t duration)
{
	return (struct role){ event->thread, event->node,
			      process_of_thread(pass->model->catalog, event->thread)->rank,
			      event->time, time_after(event->time, duration) };
}

static inline void trace_pass_count(struct trace_pass *pass, const struct role *call, bool judged)
{
	*(judged ? &pass->judged : &pass->missed) +=
		in_seconds(model_time_within(pass->model, call->thread, call->enter, call->leave));
}

static inline void trace_pass_give(const struct trace_pass *pass, struct compound compound)
{
	pass->sink.take(pass->sink.context, &compound);
}

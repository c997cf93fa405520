/* Charges each wait to its causes, by the delay costs of Böhme, Geimer and Wolf. */
#pragma once

#include "analyze/causes/lane.h"

/* What one thread's extra time in one call path cost those who waited in one call. In seconds. */
struct delay {
	thread_id thread;
	node_id node, waited;
	double short_term; /* waiting for this thread itself */
	double long_term;  /* and for those whom that made late */
	double longer;	   /* its extra time, over the waiter that was earliest each time */
	double pooled;	   /* the part of both costs that samples of like intervals placed */
	double guessed;	   /* and that whose samples were too few to single out a function */
};

struct delays;

struct delays *delays_create(struct course *course, metric_id unexplained);
void delays_destroy(struct delays *delays);

/* In time order, when both lanes have just been cut at the wait's end. */
void delays_add(struct delays *delays, const struct stall *stall, const struct lane *waiter,
		const struct lane *cause);
/* Adds nanoseconds that have no known cause to that metric, below the call that waited. */
void delays_give_up(struct delays *delays, thread_id waiter, node_id node, double time);
/* Appends struct delay, in the order of their threads. */
bool delays_finish(struct delays *delays, struct spool *found, GError **error);

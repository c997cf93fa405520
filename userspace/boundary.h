/*
 * The moment at which one session of a series hands over to the next. It lies in memory that
 * their processes share, so create it before forking either. Times are those of record_clock().
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define NOT_YET_CUT UINT64_MAX

struct boundary;

/* `is_first` if no session comes before it. */
struct boundary *boundary_create(bool is_first, GError **error);
/* Each process destroys its own view. */
void boundary_destroy(struct boundary *boundary);

/* Fixes its time to now, unless that is fixed already, and gives it. */
uint64_t boundary_cut(struct boundary *boundary);
/* NOT_YET_CUT, also for NULL, promises that its time will be later than this call. */
uint64_t boundary_time(struct boundary *boundary);

/* For the earlier session: whether the later one is ready, and notice that it begins to detach. */
bool boundary_is_due(const struct boundary *boundary);
void boundary_leave(struct boundary *boundary);

/*
 * For the later session: gives the time from which the records are its own. One that is attached
 * already cuts at once. Any other waits until the earlier one has detached and cut.
 */
uint64_t boundary_take_over(struct boundary *boundary, bool is_attached);
/* For how many nanoseconds, up to `attached_at`, neither session was wholly attached. */
uint64_t boundary_gap(const struct boundary *boundary, uint64_t attached_at);

/*
 * Tells how much CPU time a sample of the cycle counter stands for. That changes with the clock
 * speed, and grows while the event takes turns with others.
 */
#pragma once

#include <stdint.h>

#include "bpf/records.h"

struct pace;

/* `period` is the guess to begin with. All times are nanoseconds. */
struct pace *pace_create(int64_t period);
void pace_destroy(struct pace *pace);

/* `thread` is an index. `cpu_time` is the scheduler's count for it, which may lag by a second. */
int64_t pace_by_cpu_time(struct pace *pace, uint32_t thread, uint64_t cpu_time);

/* For events on tasks, without that count. It takes a pause of under half a period for work. */
int64_t pace_by_gap(struct pace *pace, uint32_t thread, const struct record_header *sample);

#pragma once

#include <stdint.h>

/* Now, on the clock of all records: CLOCK_MONOTONIC without a time namespace's offset. */
uint64_t record_clock(void);

/* A reader refuses times beyond these, so that analyses can add and subtract them unchecked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* 73 years: a merged host's clock may have stood at 1970. */
#define LATEST_TIME (INT64_C(1) << 61)
/* Two years, twice the longest recording. */
#define LONGEST_DURATION (INT64_C(1) << 56)

static inline bool is_within(int64_t time, int64_t limit)
{
	return time >= -limit && time <= limit;
}

#pragma once

#include <stdint.h>

/* For sorting ranks and ids upwards. */
static inline int compare_int32(const void *left, const void *right)
{
	const int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;

	return (a > b) - (a < b);
}

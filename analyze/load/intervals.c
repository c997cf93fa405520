#include "analyze/load/intervals.h"

#include <stdlib.h>

#include "base/bisect.h"

void intervals_deinit(struct intervals *set)
{
	g_free(set->ranges);
	g_free(set->before);
}

void intervals_add(struct intervals *set, struct time_range range)
{
	if (range.to <= range.from)
		return;
	if (set->count == set->room) {
		set->room = 2 * set->room + 1;
		set->ranges = g_renew(struct time_range, set->ranges, set->room);
	}
	set->ranges[set->count++] = range;
}

static int compare_starts(const void *left, const void *right)
{
	const struct time_range *a = left, *b = right;

	return (a->from > b->from) - (a->from < b->from);
}

static uint64_t length_of(struct time_range range)
{
	return (uint64_t)range.to - (uint64_t)range.from;
}

void intervals_seal(struct intervals *set)
{
	size_t last = 0;

	if (set->count == 0)
		return;
	qsort(set->ranges, set->count, sizeof(*set->ranges), compare_starts);
	set->before = g_new0(uint64_t, set->count);
	for (size_t i = 1; i < set->count; i++) {
		if (set->ranges[i].from <= set->ranges[last].to) {
			set->ranges[last].to = MAX(set->ranges[last].to, set->ranges[i].to);
			continue;
		}
		set->before[last + 1] = set->before[last] + length_of(set->ranges[last]);
		set->ranges[++last] = set->ranges[i];
	}
	set->count = last + 1;
}

size_t intervals_find(const struct intervals *set, int64_t time)
{
	return COUNT_LEADING(i, set->count, set->ranges[i].to <= time);
}

bool intervals_hold(const struct intervals *set, int64_t time)
{
	const size_t index = intervals_find(set, time);

	return index < set->count && set->ranges[index].from <= time;
}

static uint64_t length_before(const struct intervals *set, int64_t time)
{
	const size_t index = MIN(intervals_find(set, time), set->count - 1);
	const struct time_range range = set->ranges[index];

	return set->before[index] +
	       length_of((struct time_range){ range.from, CLAMP(time, range.from, range.to) });
}

int64_t intervals_overlap(const struct intervals *set, struct time_range range)
{
	if (set->count == 0 || range.to <= range.from)
		return 0;

	const uint64_t length = length_before(set, range.to) - length_before(set, range.from);

	return (int64_t)MIN(length, INT64_MAX);
}

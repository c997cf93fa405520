#include "analyze/causes/times.h"

#include <math.h>

/* Samples that fall short by this many standard deviations show time off the CPU. */
#define OFF_CPU_DEVIATIONS 3
/* And by this share: fewer are missing when the machine merely loses ticks. */
#define OFF_CPU_SHARE 0.05

void times_deinit(struct times *times)
{
	g_free(times->items);
	*times = (struct times){};
}

static uint32_t *slot_of(struct paths *paths, const struct time_item *item)
{
	return &g_array_index(paths->slots, uint32_t, (size_t)item->node * TIME_KINDS + item->kind);
}

void times_merge(struct times *times, struct paths *paths)
{
	uint32_t kept = 0;

	if (paths->slots->len < paths->classes->len * TIME_KINDS)
		g_array_set_size(paths->slots, paths->classes->len * TIME_KINDS);
	for (uint32_t i = 0; i < times->count; i++) {
		const struct time_item item = times->items[i];
		uint32_t *slot = slot_of(paths, &item);

		if (*slot) {
			times->items[*slot - 1].time += item.time;
		} else if (item.time > 0) {
			times->items[kept++] = item;
			*slot = kept;
		}
	}
	times->count = kept;
	for (uint32_t i = 0; i < kept; i++)
		*slot_of(paths, &times->items[i]) = 0;
}

void times_make_room(struct times *times, struct paths *paths)
{
	times_merge(times, paths);

	/* Room for half as many again pays for the next merge. There may be very many of these. */
	const uint32_t wanted = times->count + times->count / 2 + 4;

	if (wanted <= times->capacity)
		return;
	times->capacity = wanted;
	times->items = g_renew(struct time_item, times->items, times->capacity);
}

void times_add_all(struct times *times, struct paths *paths, const struct times *more,
		   double weight)
{
	for (uint32_t i = 0; i < more->count; i++) {
		struct time_item item = more->items[i];

		item.time *= weight;
		times_add(times, paths, item);
	}
}

double times_sum(const struct times *times, enum time_kind kind)
{
	double sum = 0;

	for (uint32_t i = 0; i < times->count; i++)
		if (times->items[i].kind == kind)
			sum += times->items[i].time;
	return sum;
}

double times_estimated(const struct times *times)
{
	return times_sum(times, TIME_SCALED) + times_sum(times, TIME_GAP);
}

void times_resolve(struct times *times, struct paths *paths, double grain)
{
	const double gaps = times_sum(times, TIME_GAP), sampled = times_sum(times, TIME_SAMPLE);
	const bool off_cpu =
		gaps - sampled > MAX(OFF_CPU_DEVIATIONS * sqrt(gaps * grain), OFF_CPU_SHARE * gaps);

	for (uint32_t i = 0; i < times->count; i++) {
		struct time_item *item = &times->items[i];

		if (item->kind == TIME_EXACT || item->kind == TIME_SCALED)
			continue;
		if (item->kind == TIME_SAMPLE) {
			item->time *= off_cpu ? 1 : gaps / sampled;
		} else if (off_cpu) {
			item->node = paths_off_cpu(paths, item->node);
			item->time *= 1 - sampled / gaps;
		} else if (sampled > 0) {
			item->time = 0;
		}
		item->kind = TIME_SCALED;
	}
	times_merge(times, paths);
}

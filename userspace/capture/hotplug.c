#include "userspace/capture/hotplug.h"

#include <sys/stat.h>

#include "userspace/capture/clock.h"
#include "userspace/system.h"

struct hotplug {
	GPtrArray *followed;  /* of struct perf_events */
	GArray *incarnations; /* of uint64_t, by CPU: the one on which the events are open, or 0 */
	uint64_t looked_at, unwatched_ns;
};

/*
 * The kernel makes this directory anew whenever the CPU comes online, so its inode also tells of
 * an absence that was too short to be seen.
 */
static uint64_t incarnation_of(int cpu)
{
	g_autofree char *path = g_strdup_printf("/sys/devices/system/cpu/cpu%d/topology", cpu);
	struct stat directory;

	return stat(path, &directory) ? 1 : directory.st_ino;
}

static uint64_t *known_incarnation(struct hotplug *hotplug, int cpu)
{
	g_array_set_size(hotplug->incarnations, MAX(hotplug->incarnations->len, (guint)cpu + 1));
	return &g_array_index(hotplug->incarnations, uint64_t, cpu);
}

struct hotplug *hotplug_create(void)
{
	struct hotplug *hotplug = g_new0(struct hotplug, 1);
	g_autoptr(GArray) cpus = system_online_cpus();

	hotplug->followed = g_ptr_array_new();
	hotplug->incarnations = g_array_new(false, true, sizeof(uint64_t));
	hotplug->looked_at = record_clock();
	for (guint i = 0; i < cpus->len; i++) {
		const int cpu = g_array_index(cpus, int, i);

		*known_incarnation(hotplug, cpu) = incarnation_of(cpu);
	}
	return hotplug;
}

void hotplug_destroy(struct hotplug *hotplug)
{
	if (!hotplug)
		return;
	g_ptr_array_unref(hotplug->followed);
	g_array_unref(hotplug->incarnations);
	g_free(hotplug);
}

void hotplug_follow(struct hotplug *hotplug, struct perf_events *events)
{
	if (!events)
		return;
	events->roster = hotplug->followed;
	g_ptr_array_add(hotplug->followed, events);
}

bool hotplug_catch_up(struct hotplug *hotplug)
{
	g_autoptr(GArray) cpus = system_online_cpus();
	const uint64_t previous_look = hotplug->looked_at;
	bool reopened = false;

	hotplug->looked_at = record_clock();
	for (guint i = 0; i < cpus->len; i++) {
		const int cpu = g_array_index(cpus, int, i);
		const uint64_t incarnation = incarnation_of(cpu);
		uint64_t *known = known_incarnation(hotplug, cpu);
		bool had_gap = false, has_gap = false;

		for (guint j = 0; *known != incarnation && j < hotplug->followed->len; j++) {
			const enum perf_cover cover =
				perf_events_cover(hotplug->followed->pdata[j], cpu, incarnation);

			had_gap |= cover != COVER_UNBROKEN;
			has_gap |= cover == COVER_MISSING;
			reopened |= cover == COVER_REOPENED;
		}
		if (had_gap)
			hotplug->unwatched_ns += record_clock() - previous_look;
		if (!has_gap)
			*known = incarnation;
	}
	return reopened;
}

uint64_t hotplug_unwatched_ns(const struct hotplug *hotplug)
{
	return hotplug->unwatched_ns;
}

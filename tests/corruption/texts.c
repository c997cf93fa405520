/* The recorder's text inputs, without a recording. Each prints what it understood. */
#include "tests/corruption/driver.h"

#include "base/fd.h"
#include "cmd/record/options.h"
#include "symbolize/perf_map.h"
#include "userspace/experiments/choice.h"
#include "userspace/experiments/counters/events.h"
#include "userspace/experiments/events/definitions.h"
#include "userspace/experiments/fpe/settings.h"
#include "userspace/experiments/mem/modules/geometry.h"

#include <fcntl.h>
#include <stdio.h>

#define MAX_JIT_ADDRESS 0x10000
#define JIT_STEP 0x100

bool read_events(char **arguments, GError **error)
{
	g_autofree char *text = source_read(arguments[0], error);
	g_autoptr(Definitions) all = text ? definitions_parse(arguments[0], text, error) : NULL;

	for (guint i = 0; all && i < all->events->len; i++) {
		const struct definition *event = all->events->pdata[i];

		printf("%s is %s at %s: %u inputs, %u fields\n", event->name, event->type,
		       event->place->text, event->inputs->len, event->assignments->len);
	}
	return all != NULL;
}

bool read_perf_map(char **arguments, GError **error)
{
	AUTO_FD int fd = open(arguments[0], O_RDONLY);
	struct perf_map *map = perf_map_create();
	const bool read = perf_map_update(map, fd, error);

	for (uint64_t address = 0; read && address < MAX_JIT_ADDRESS; address += JIT_STEP)
		if (perf_map_find(map, address))
			puts(perf_map_find(map, address));
	perf_map_destroy(map);
	return read;
}

bool read_caches(char **arguments, GError **error)
{
	g_autoptr(GArray) all = hierarchies_parse((const char **)arguments, HOST_CACHES, error);

	for (guint i = 0; all && i < all->len; i++) {
		const struct hierarchy *hierarchy = &g_array_index(all, struct hierarchy, i);

		for (uint32_t level = 0; level < hierarchy->level_count; level++) {
			g_autofree char *text = geometry_describe(&hierarchy->levels[level]);

			printf("%s: %s\n", hierarchy->name, text);
		}
	}
	return all != NULL;
}

bool read_counters(char **arguments, GError **error)
{
	g_auto(GStrv) words = g_strsplit(arguments[0], ",", -1);
	g_autoptr(CounterPlan) plan = counter_plan_create((const char **)words, error);

	for (unsigned i = 0; plan && i < plan->metric_count; i++)
		puts(plan->metrics[i].name);
	return plan != NULL;
}

bool read_record_options(char **arguments, GError **error)
{
	g_autoptr(RecordOptions) options = record_options_parse(arguments, error);
	g_autoptr(GArray) choices =
		options ? choose_experiments(options->session.experiments, error) : NULL;

	for (guint i = 0; choices && i < choices->len; i++) {
		const struct choice *choice = &g_array_index(choices, struct choice, i);

		printf("%s=%s\n", choice->experiment->name, choice->argument ?: "");
		if (g_str_equal(choice->experiment->name, "fpe") &&
		    !fpe_settings_parse(choice->argument, &(struct fpe_settings){ 0 }, error))
			return false;
	}
	return choices != NULL;
}

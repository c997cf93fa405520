#include "userspace/probes/budget.h"

#include "base/clock.h"
#include "userspace/probes/x86_cost.h"

/* A short burst, as in a small test, is recorded whole. */
#define ALLOWANCE_NS (100 * NS_PER_MS)
/* What a probe's program takes, roughly, as a share of the trap that starts it. */
#define PROGRAM_SHARE 0.5

void budget_configure(struct recorder *recorder, struct budget_settings *settings)
{
	const double percent = recorder_options(recorder)->budget_percent;

	if (percent <= 0) {
		recorder_set_fact(recorder, "budget", "off");
		return;
	}

	const struct trap_costs costs = measure_trap_costs();

	settings->emulated_cost = (uint32_t)(costs.emulated * (1 + PROGRAM_SHARE));
	settings->stepped_cost = (uint32_t)(costs.stepped + costs.emulated * PROGRAM_SHARE);
	settings->share = MAX((uint32_t)(percent * 1024 / 100), 1);
	settings->allowance = ALLOWANCE_NS;
	recorder_set_fact(recorder, "budget", "%g%%", percent);
}

void shedding_init(struct shedding *shedding, struct recorder *recorder, const char *name,
		   struct budget_settings *settings)
{
	const struct field_definition function = { "shed_function", FIELD_STRING, NO_ID };
	g_autofree char *stream = g_strconcat(name, "_shed", NULL);

	shedding->recorder = recorder;
	shedding->names = g_string_new(NULL);
	shedding->stream =
		recorder_define_stream(recorder, stream, STREAM_SUMS, NO_ID, &function, 1);
	budget_configure(recorder, settings);
}

void shedding_deinit(struct shedding *shedding)
{
	if (shedding->names)
		g_string_free(shedding->names, true);
}

bool shedding_apply(struct shedding *shedding, struct probes *probes,
		    const struct over_budget_record *record, const char *function)
{
	struct recorder *recorder = shedding->recorder;
	const struct record_header *header = &record->header;
	const int64_t name = catalog_intern_string(recorder_catalog(recorder), function);
	struct event event = { .stream = shedding->stream, .fields = &name };

	if (probes_is_shed(probes, record->function))
		return false;
	probes_shed(probes, record->function);
	shedding->since[record->function] = header->time;
	if (recorder_place_under(
		    recorder,
		    (struct origin){ (pid_t)header->pid, (pid_t)header->tid, header->time },
		    "[probes shed]", &event))
		recorder_emit(recorder, &event);
	g_string_append_printf(shedding->names, "%s%s from %.2f s", shedding->count++ ? ", " : "",
			       function,
			       (double)recorder_time(recorder, header->time) / NS_PER_SECOND);

	g_autofree char *text = g_strdup_printf("of the functions had too many calls for the "
						"budget, so the later ones are not "
						"counted (%s); --budget off keeps all",
						shedding->names->str);

	recorder_set_loss(recorder, "shed_functions", UNIT_COUNT, shedding->count, text);
	return true;
}

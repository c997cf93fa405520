/* The fpe experiment: floating-point exceptions, from sticky flags or from traps. */
#include "symbolize/machine.h"
#include "userspace/experiments/fpe/findings.h"
#include "userspace/experiments/fpe/mode.h"
#include "userspace/experiments/table.h"

struct fpe {
	const struct fpe_mode *mode;
	void *source; /* the mode's state */
	struct findings *findings;
};

static void *fpe_create(struct recorder *recorder, const char *argument, GError **error)
{
	struct fpe_settings settings;

	if (!fpe_settings_parse(argument, &settings, error))
		return NULL;

	struct fpe fpe = { MACHINE_IS_X86_64 && settings.trap ? &fpe_trap_mode : &fpe_flag_mode };

	fpe.source = fpe.mode->create(recorder, &settings, error);
	if (!fpe.source)
		return NULL;
	fpe.findings = findings_create(recorder, settings.trap);
	recorder_set_fact(recorder, "fpe_mode", "%s", fpe.mode->name);
	return g_memdup2(&fpe, sizeof(fpe));
}

static void fpe_destroy(void *state)
{
	struct fpe *fpe = state;

	fpe->mode->destroy(fpe->source);
	findings_destroy(fpe->findings);
	g_free(fpe);
}

static bool fpe_start(void *state, GError **error)
{
	struct fpe *fpe = state;

	return fpe->mode->start(fpe->source, error);
}

static void fpe_handle(void *state, const struct record_header *record, size_t size)
{
	struct fpe *fpe = state;

	if (size < sizeof(struct fpe_record))
		return;
	findings_add(fpe->findings, (const struct fpe_record *)record);
	if (fpe->mode->handled)
		fpe->mode->handled(fpe->source);
}

static void fpe_tick(void *state)
{
	struct fpe *fpe = state;

	fpe->mode->tick(fpe->source);
	findings_tick(fpe->findings);
}

static void fpe_stop(void *state)
{
	struct fpe *fpe = state;

	fpe->mode->stop(fpe->source);
}

static void fpe_finish(void *state)
{
	struct fpe *fpe = state;

	findings_finish(fpe->findings);
}

const struct experiment fpe_experiment = {
	.name = "fpe",
	.argument = "[=trap[,KIND...][,cap=N]]",
	.summary = "floating-point exceptions: which threads had them or, with trap, which lines",
	.create = fpe_create,
	.start = fpe_start,
	.handle = fpe_handle,
	.tick = fpe_tick,
	.stop = fpe_stop,
	.finish = fpe_finish,
	.destroy = fpe_destroy,
};

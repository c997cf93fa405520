#include "analyze/patterns/omp_compounds.h"

#include "store/regions.h"

const struct compound_type *const omp_compound_types[] = { &team_barrier_type, &lock_handover_type,
							   &idle_stretch_type, NULL };

struct omp_pass {
	struct trace_pass pass;
	stream_id calls, shed, samples;
	stream_id stretches; /* an imported trace's: exact, and so taken instead of samples */
	int period_field;
	string_id names[OMP_CONSTRUCTS];
	struct omp_teams *teams;
	struct omp_locks *locks;
	struct omp_idling *idling;
};

static enum omp_construct construct_of(const struct omp_pass *omp, const struct event *event)
{
	enum omp_construct construct = 0;

	while (construct < OMP_CONSTRUCTS && omp->names[construct] != event->fields[OMP_FUNCTION])
		construct++;
	return construct;
}

static void survey(void *context, const struct event *event)
{
	struct omp_pass *omp = context;

	if (event->stream == omp->shed) {
		omp_idling_survey_shedding(omp->idling, event);
	} else if (construct_of(omp, event) == CONSTRUCT_REGION) {
		const struct omp_team *team = omp_teams_join(omp->teams, event);

		if (team)
			omp_idling_survey_team(omp->idling, team);
	}
}

static void take_region(struct omp_pass *omp, const struct event *event)
{
	const struct omp_team *team = omp_teams_join(omp->teams, event);

	omp_idling_take_region(omp->idling, event);
	if (team)
		omp_idling_take_team(omp->idling, team);
}

static void take(void *context, const struct event *event)
{
	struct omp_pass *omp = context;

	if (event->stream == omp->stretches) {
		omp_idling_take_stretch(omp->idling, event);
		return;
	}
	if (event->stream == omp->samples) {
		omp_idling_take_sample(omp->idling, event, event->fields[omp->period_field]);
		return;
	}

	const enum omp_construct construct = construct_of(omp, event);

	if (construct == CONSTRUCT_REGION)
		take_region(omp, event);
	else if (construct <= CONSTRUCT_REDUCTION)
		omp_teams_meet(omp->teams, event, construct);
	else if (construct < OMP_CONSTRUCTS)
		omp_locks_take(omp->locks, event, construct);
}

static bool has_fields(const struct catalog *catalog, stream_id id, uint32_t count)
{
	return id == NO_ID || (catalog_stream(catalog, id)->field_count >= count &&
			       catalog_stream(catalog, id)->fields[0].kind == FIELD_STRING);
}

/* The time before a first region is lost to all workers that come later, so teams come first. */
static bool survey_teams(struct omp_pass *omp, GError **error)
{
	omp->teams = omp_teams_create(&omp->pass);

	const bool done =
		scan_in_order(omp->pass.model->reader, omp->calls, omp->shed, survey, omp, error);

	omp_teams_destroy(omp->teams);
	return done;
}

static bool build(struct omp_pass *omp, GError **error)
{
	omp->teams = omp_teams_create(&omp->pass);
	omp->locks = omp_locks_create(&omp->pass);

	const stream_id paths = omp->stretches == NO_ID ? omp->samples : omp->stretches;
	const bool done =
		scan_in_order(omp->pass.model->reader, omp->calls, paths, take, omp, error);

	omp_teams_destroy(omp->teams);
	omp_locks_destroy(omp->locks);
	return done;
}

bool build_omp_compounds(struct model *model, struct compound_sink sink, GError **error)
{
	struct catalog *catalog = model->catalog;
	struct omp_pass omp = { { model, sink },
				find_trace(catalog, OMP_STREAM),
				catalog_find_stream(catalog, OMP_SHED_STREAM),
				catalog_find_stream(catalog, "cpu"),
				catalog_find_stream(catalog, STRETCHES_STREAM) };

	if (omp.calls == NO_ID)
		return true;
	if (!has_fields(catalog, omp.calls, OMP_FIELDS) || !has_fields(catalog, omp.shed, 1))
		return fail(error, "%s is damaged: its omp events lack fields", model->path);
	if (omp.stretches != NO_ID &&
	    (catalog_stream(catalog, omp.stretches)->field_count < STRETCH_FIELDS ||
	     !reader_event_count(model->reader, omp.stretches)))
		omp.stretches = NO_ID;
	if (omp.samples != NO_ID)
		omp.period_field = catalog_find_field(catalog, omp.samples, "period");
	if (omp.period_field < 0)
		omp.samples = NO_ID;
	for (int i = 0; i < OMP_CONSTRUCTS; i++)
		omp.names[i] = catalog_intern_string(catalog, omp_constructs[i].name);
	omp.idling = omp_idling_create(&omp.pass);

	const bool done = survey_teams(&omp, error) && build(&omp, error);

	omp_idling_destroy(omp.idling);
	sink.cover(sink.context, "OpenMP", omp.pass.judged, omp.pass.missed);
	return done;
}

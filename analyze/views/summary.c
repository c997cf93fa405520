#include "analyze/summary/sections.h"
#include "analyze/views/views.h"

struct section {
	const char *name;
	view_function *run;
	bool for_each_group, of_experiment;
	enum crowding beside_findings;
};

static const struct section sections[] = {
	{ "job", summarize_job },
	{ "usage", summarize_usage },
	{ "functions", summarize_functions, true, false, CROWDED_SHRINKS },
	{ "hotpath", summarize_hot_path, true, false, CROWDED_VANISHES },
	{ "mpi", summarize_mpi, true, true, CROWDED_SHRINKS },
	{ "omp", summarize_omp, true, true, CROWDED_SHRINKS },
	{ "waits", summarize_waits, true, true, CROWDED_SHRINKS },
	{ "counters", summarize_counters, true, true },
	{ "files", summarize_files, true, true },
	{ "data", summarize_data, true, true },
	{ "fpe", summarize_fpe, true, true },
	{ "quality", summarize_quality },
};

bool summarize_experiments(const struct selection *selection, struct report *report, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
		if (sections[i].of_experiment && !sections[i].run(selection, report, error))
			return false;
	return true;
}

/* A section that cannot be read fails the command only after the others were printed. */
static void add_section(const struct section *section, const struct selection *selection,
			struct report *report)
{
	const guint first = report->results->len;
	g_autoptr(GError) error = NULL;

	if (!(section->for_each_group ? view_run_groups(section->run, selection, report, &error)
				      : section->run(selection, report, &error))) {
		g_ptr_array_set_size(report->results, (gint)first);
		g_propagate_prefixed_error(&report_add(report, NULL)->error,
					   g_steal_pointer(&error),
					   "the summary lacks its %s section: ", section->name);
		return;
	}
	report_label(report, first, (struct label){ "section", { section->name, NAN } });
}

bool view_summary(const struct selection *selection, struct report *report, GError **error)
{
	if (!summarize_findings(selection, report, error))
		return false;

	const bool has_findings = report->results->len > 0;

	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		const size_t first = report->results->len;

		add_section(&sections[i], selection, report);
		for (size_t r = first; has_findings && r < report->results->len; r++)
			((struct result *)report->results->pdata[r])->crowding =
				sections[i].beside_findings;
	}
	return true;
}

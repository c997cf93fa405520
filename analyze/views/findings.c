#include "analyze/findings/ranking.h"
#include "analyze/summary/sections.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"

enum {
	SUMMARY_FINDINGS = 3
};

static void add_data(struct report *report, const struct selection *selection,
		     const GArray *findings)
{
	static const struct column columns[] = {
		{ "kind", COLUMN_TEXT },
		{ "gain", COLUMN_AMOUNT, UNIT_SECONDS },
		{ "share", COLUMN_AMOUNT, UNIT_RATIO },
		{ "function", COLUMN_SYMBOL },
		{ "finding", COLUMN_TEXT },
		{ "advice", COLUMN_TEXT },
		{ "command", COLUMN_TEXT },
		{ "miss_share", COLUMN_AMOUNT, UNIT_RATIO },
	};
	struct result *result = report_add(report, NULL);

	ADD_COLUMNS(result, columns, COLUMN_DATA_ONLY);
	for (size_t i = 0; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);
		g_autofree char *command = finding_command(selection, finding);

		result_row(result);
		result_text(result, finding->kind);
		result_number(result, finding->gain);
		result_number(result, finding->gain / length_of_run(selection));
		result_text(result, finding->function == NO_ID
					    ? NULL
					    : function_name(selection->catalog, finding->function));
		result_text(result, finding->text);
		result_text(result, finding->advice);
		result_text(result, command);
		result_number(result, isnan(finding->gain) ? finding->miss_share : NAN);
	}
}

static const char *meaning_of_none(const struct selection *selection)
{
	if (selection->model->is_profile || model_is_mean(selection->model))
		return ", but a profile cannot show wait states: those need a trace";
	if (is_idle_without_reason(selection))
		return ", but the job was mostly off the CPU: record with -e cpu,wait to see why";
	return ": no known kind of waste takes a notable part of this run";
}

bool view_findings(const struct selection *selection, struct report *report, GError **error)
{
	g_autoptr(GArray) findings = rank_findings(selection, report);

	add_findings_text(report, selection, findings, findings->len, true);
	add_data(report, selection, findings);
	if (!findings->len)
		report_note(report, "no findings%s", meaning_of_none(selection));
	return true;
}

bool summarize_findings(const struct selection *selection, struct report *report, GError **error)
{
	g_autoptr(GArray) findings = rank_findings(selection, report);

	if (findings->len)
		add_findings_text(report, selection, findings, MIN(findings->len, SUMMARY_FINDINGS),
				  false);
	return true;
}

#include "cmd/printing.h"

#include "analyze/reporting.h"

void printing_deinit(struct printing *printing)
{
	g_free(printing->view);
	g_free(printing->format_name);
	g_free(printing->rows);
}

void add_printing_options(GOptionContext *context, struct printing *printing, struct query *query)
{
	const GOptionEntry entries[] = {
		{ "view", 'v', 0, G_OPTION_ARG_FILENAME, &printing->view,
		  "What to show: one of the views below, by default the first", "VIEW" },
		{ "by", 0, 0, G_OPTION_ARG_FILENAME, &query->by,
		  "Show each host, rank, process, thread, user, job or cgroup apart", "GROUP" },
		{ "rows", 'n', 0, G_OPTION_ARG_FILENAME, &printing->rows,
		  "The most rows of each table; 0 for all", "ROWS" },
		{ "format", 0, 0, G_OPTION_ARG_FILENAME, &printing->format_name,
		  "text (the default), csv or json", "FORMAT" },
		G_OPTION_ENTRY_NULL,
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

bool printing_prepare(struct printing *printing, GError **error)
{
	printing->format =
		render_format_find(printing->format_name ? printing->format_name : "text", error);
	return printing->format && parse_row_limit(printing->rows, &printing->limit, error);
}

bool print_report(const struct printing *printing, struct report *report, GError **error)
{
	report_limit_rows(report, printing->limit, printing->format->for_people);
	if (printing->format->for_people && !printing->limit)
		render_fit_screen(report, stdout);
	printing->format->render(report, stdout);
	if (!finish_output(stdout, "standard output", error) ||
	    !report_check_sources(report, error))
		return false;
	render_notes(report, stderr);
	return true;
}

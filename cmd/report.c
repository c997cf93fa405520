#include <stdlib.h>

#include "analyze/reporting.h"
#include "cmd/commands.h"
#include "cmd/printing.h"
#include "cmd/query_options.h"

struct report_options {
	struct query query;
	struct printing printing;
	char *path;
};

static void report_options_deinit(struct report_options *options)
{
	query_deinit(&options->query);
	g_free(options->path);
	printing_deinit(&options->printing);
}

typedef struct report_options ReportOptions;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportOptions, report_options_deinit)

static char *help_footer(void)
{
	GString *text = g_string_new("Views:\n");
	size_t count = 0;
	const struct view *views = view_list(&count);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "  %-11s %s\n", views[i].name, views[i].description);
	g_string_append(text, "\nExamples:\n"
			      "  perfk report\n"
			      "  perfk report -v functions --by rank --time 10:\n"
			      "  perfk report -v callers --function memcpy\n"
			      "  perfk report run.perfk -v lines --format csv > lines.csv\n");
	return g_string_free(text, FALSE);
}

static bool parse_options(char **argv, struct report_options *options, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("[FILE]");
	g_autofree char *footer = help_footer();

	g_option_context_set_summary(
		context, "Shows where the time went in FILE, by default " DEFAULT_RECORDING ".");
	g_option_context_set_description(context, footer);
	add_printing_options(context, &options->printing, &options->query);
	add_query_options(context, &options->query);
	options->path = parse_with_recording(context, argv, error);
	return options->path != NULL;
}

static bool print_view(struct report_options *options, GError **error)
{
	struct printing *printing = &options->printing;
	const struct view *view = view_find(printing->view ? printing->view : "summary", error);

	if (!view || !printing_prepare(printing, error))
		return false;

	g_auto(Reporting) reporting = { 0 };

	return reporting_init(&reporting, options->path, &options->query, view,
			      (struct row_limit){ printing->limit, printing->format->for_people },
			      error) &&
	       print_report(printing, reporting.report, error);
}

bool print_view_of(const char *path, const char *view, GError **error)
{
	g_auto(ReportOptions) options = { .path = g_strdup(path), .printing.view = g_strdup(view) };

	return print_view(&options, error);
}

int command_report(int argc, char **argv)
{
	g_auto(ReportOptions) options = { 0 };
	g_autoptr(GError) error = NULL;

	if (!parse_options(argv, &options, &error) || !print_view(&options, &error))
		return report_error(error);
	return EXIT_SUCCESS;
}

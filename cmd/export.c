#include <stdlib.h>

#include "analyze/export/export.h"
#include "cmd/commands.h"
#include "cmd/query_options.h"
#include "cmd/render/render.h"

struct export_options {
	struct query query;
	char *path, *format, *output;
};

static void export_options_deinit(struct export_options *options)
{
	query_deinit(&options->query);
	g_free(options->path);
	g_free(options->format);
	g_free(options->output);
}

typedef struct export_options ExportOptions;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExportOptions, export_options_deinit)

static char *help_footer(void)
{
	GString *text = g_string_new("Formats:\n");
	size_t count = 0;
	const struct export_format *formats = export_format_list(&count);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "  %-11s %s\n", formats[i].name,
				       formats[i].description);
	g_string_append(text, "\nExamples:\n"
			      "  perfk export --to folded | flamegraph.pl > flames.svg\n"
			      "  perfk export run.perfk --to folded --rank 0 -o rank0.folded\n"
			      "  perfk export run.perfk --to perfetto --time 2:2.5 -o run.json\n"
			      "  perfk export run.perfk --to sqlite    (writes run.sqlite)\n");
	return g_string_free(text, FALSE);
}

static bool parse_options(char **argv, struct export_options *options, GError **error)
{
	const GOptionEntry entries[] = {
		{ "to", 0, 0, G_OPTION_ARG_FILENAME, &options->format, "The format to write",
		  "FORMAT" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
		  "Write here; - is standard output, the default for text", "OUT" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("[FILE] --to FORMAT");
	g_autofree char *footer = help_footer();

	g_option_context_set_summary(context, "Writes FILE, by default " DEFAULT_RECORDING
					      ", in another tool's format.");
	g_option_context_set_description(context, footer);
	g_option_context_add_main_entries(context, entries, NULL);
	add_query_options(context, &options->query);
	options->path = parse_with_recording(context, argv, error);
	if (options->path && !options->format)
		return fail_usage(error, "export needs a format, such as --to folded");
	return options->path != NULL;
}

int command_export(int argc, char **argv)
{
	g_auto(ExportOptions) options = { 0 };
	g_autoptr(GError) error = NULL;

	if (!parse_options(argv, &options, &error))
		return report_error(error);

	g_autoptr(Report) report =
		export_run(options.path, &options.query, options.format, options.output, &error);

	if (!report)
		return report_error(error);
	render_notes(report, stderr);
	return EXIT_SUCCESS;
}

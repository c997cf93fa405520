#include <stdlib.h>
#include <sys/stat.h>

#include "analyze/analysis.h"
#include "analyze/check/running.h"
#include "analyze/export/output.h"
#include "cmd/commands.h"
#include "cmd/printing.h"
#include "cmd/query_options.h"

static const int exit_statuses[] = {
	[VERDICT_HOLDS] = EXIT_SUCCESS,
	[VERDICT_VIOLATED] = EXIT_FAILURE,
	[VERDICT_CANNOT_TELL] = 3,
};

static const char help_footer[] =
	"Exit status: 0 if every rule holds, 1 on a violation, 2 on an error, and 3 if\n"
	"the recording lacks too much to tell.\n"
	"\n"
	"Examples:\n"
	"  perfk record -e mpi --trace -o run.perfk -- mpirun -n 4 ./solver\n"
	"  perfk check run.perfk\n"
	"  perfk check run.perfk barrier --chart\n";

struct check_command {
	struct query query;
	struct printing printing;
	char **arguments; /* the recording, and perhaps a model */
	gboolean chart;
	char *svg;
};

static void check_command_deinit(struct check_command *command)
{
	query_deinit(&command->query);
	printing_deinit(&command->printing);
	g_strfreev(command->arguments);
	g_free(command->svg);
}

typedef struct check_command CheckCommand;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CheckCommand, check_command_deinit)

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool parse_options(char **argv, struct check_command *command, GError **error)
{
	const GOptionEntry entries[] = {
		{ "rows", 'n', 0, G_OPTION_ARG_FILENAME, &command->printing.rows,
		  "The most kinds of violation to show of each rule; 0 for all", "KINDS" },
		{ "format", 0, 0, G_OPTION_ARG_FILENAME, &command->printing.format_name,
		  "text (the default), csv or json", "FORMAT" },
		{ "chart", 0, 0, G_OPTION_ARG_NONE, &command->chart,
		  "Draw each violation as a message sequence chart" },
		{ "svg", 0, 0, G_OPTION_ARG_FILENAME, &command->svg,
		  "Also write those charts to this file, as SVG", "OUT" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("FILE [MODEL]");

	g_option_context_set_summary(context,
				     "Finds hangs and faults in the recorded messages. With a "
				     "MODEL, which is a file or\nthe name of one that perfk ships, "
				     "checks the rules of that model instead.");
	g_option_context_set_description(context, help_footer);
	g_option_context_add_main_entries(context, entries, NULL);
	command->arguments = parse_with_recordings(context, argv, error);
	if (command->arguments && g_strv_length(command->arguments) > 2)
		return fail_usage(error,
				  "check takes one recording and one model, but also got '%s'",
				  command->arguments[2]);
	if (!command->arguments || !printing_prepare(&command->printing, error))
		return false;
	if (command->chart && !command->printing.format->for_people)
		return fail_usage(error, "--chart draws text; with another --format, use --svg");
	for (char **input = command->arguments; command->svg && *input; input++)
		if (is_same_file(command->svg, *input))
			return fail_usage(error, "--svg would overwrite %s; name another file",
					  *input);
	return true;
}

/* Without violations it is written too, so that no earlier run's charts stay. */
static bool write_svg(const char *path, const struct catalog *catalog, const GArray *groups,
		      GError **error)
{
	if (!export_check_link(path, error))
		return false;

	g_autoptr(GPtrArray) charts = g_ptr_array_new_with_free_func((GDestroyNotify)chart_destroy);
	FILE *out = fopen(path, "we");

	if (!out)
		return fail_errno(error, "cannot write %s", path);
	for (guint i = 0; i < groups->len; i++)
		g_ptr_array_add(charts, chart_of_group(catalog, groups, i));
	chart_write_svg((struct chart *const *)charts->pdata, charts->len, out);

	const bool written = finish_output(out, path, error);

	if (fclose(out) && written)
		return fail_errno(error, "cannot write %s", path);
	return written;
}

static bool present(const struct check_command *command, const struct selection *selection,
		    const struct verdicts *verdicts, GError **error)
{
	const struct printing *printing = &command->printing;
	const size_t usual = printing->format->for_people ? USUAL_GROUPS : SIZE_MAX;
	g_autoptr(GArray) groups = group_violations(selection->catalog, verdicts,
						    printing->limit ? printing->limit : usual);
	g_autoptr(Report) report =
		report_verdicts(selection->catalog, verdicts, groups, command->chart);

	return print_report(printing, report, error) &&
	       (!command->svg || write_svg(command->svg, selection->catalog, groups, error));
}

static bool run(const struct check_command *command, enum verdict *verdict, GError **error)
{
	g_autoptr(Model) model = model_open_for(command->arguments[0], &command->query, 0, error);
	g_autoptr(Selection) selection =
		model ? selection_create(model, &command->query, error) : NULL;
	g_autoptr(Verdicts) verdicts =
		selection ? check_recording(selection, command->arguments[1], error) : NULL;

	if (!verdicts)
		return false;
	*verdict = overall_verdict(verdicts);
	return present(command, selection, verdicts, error);
}

int command_check(int argc, char **argv)
{
	g_auto(CheckCommand) command = { 0 };
	g_autoptr(GError) error = NULL;
	enum verdict verdict;

	if (parse_options(argv, &command, &error) && run(&command, &verdict, &error))
		return exit_statuses[verdict];
	report_error(error);
	return EXIT_USAGE; /* whatever the error, since 1 means a violation */
}

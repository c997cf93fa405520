#include <stdlib.h>

#include "analyze/diff/inputs.h"
#include "analyze/diff/options.h"
#include "cmd/commands.h"
#include "cmd/printing.h"
#include "cmd/query_options.h"

static const char help_footer[] =
	"Views: functions, lines, objects, tree, summary, mpi, mpisites, files, waits, omp, "
	"patterns\n"
	"\n"
	"Examples:\n"
	"  perfk diff old.perfk new.perfk\n"
	"  perfk diff old.perfk new.perfk --function solve --fail-above 10\n"
	"  perfk diff run.perfk --rank 0 --rank 1-7 -v tree\n"
	"  perfk diff --scaling 4.perfk 8.perfk 16.perfk 32.perfk\n";

struct diff_command {
	struct query query;
	struct repeated_filters repeated;
	struct printing printing;
	char **paths;
	struct diff_words words;
};

static void diff_command_deinit(struct diff_command *command)
{
	query_deinit(&command->query);
	printing_deinit(&command->printing);
	g_strfreev(command->repeated.ranks);
	g_strfreev(command->repeated.threads);
	g_strfreev(command->repeated.time);
	g_strfreev(command->repeated.phase);
	g_strfreev(command->paths);
	diff_words_deinit(&command->words);
}

typedef struct diff_command DiffCommand;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DiffCommand, diff_command_deinit)

static bool parse_options(char **argv, struct diff_command *command, GError **error)
{
	const GOptionEntry entries[] = {
		{ "fail-above", 0, 0, G_OPTION_ARG_FILENAME, &command->words.fail_above,
		  "Exit with 1 if a total grew by more than this, beyond noise", "PERCENT" },
		{ "noise", 0, 0, G_OPTION_ARG_FILENAME, &command->words.noise,
		  "How much runs of the same code differ; the default is 5", "PERCENT" },
		{ "normalize", 0, 0, G_OPTION_ARG_FILENAME, &command->words.normalize,
		  "Compare each total, or its mean per rank or per second", "total|rank|second" },
		{ "scaling", 0, 0, G_OPTION_ARG_NONE, &command->words.scaling,
		  "Fit the growth over three or more rank counts" },
		{ "predict", 0, 0, G_OPTION_ARG_FILENAME, &command->words.predict,
		  "With --scaling: the job size to predict for", "RANKS" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("FILE FILE...");

	g_option_context_set_summary(context,
				     "Compares each FILE with the first. To compare parts of one, "
				     "repeat\n--rank, --thread, --time or --phase.");
	g_option_context_set_description(context, help_footer);
	add_printing_options(context, &command->printing, &command->query);
	add_repeatable_query_options(context, &command->query, &command->repeated);
	g_option_context_add_main_entries(context, entries, NULL);
	command->paths = parse_with_recordings(context, argv, error);
	return command->paths && printing_prepare(&command->printing, error);
}

/* What is given once holds for all inputs. Gives 0 on error. */
static uint32_t count_inputs(const struct diff_command *command, GError **error)
{
	const struct {
		const char *name;
		char **values;
	} lists[] = {
		{ "FILE", command->paths },
		{ "--rank", command->repeated.ranks },
		{ "--thread", command->repeated.threads },
		{ "--time", command->repeated.time },
		{ "--phase", command->repeated.phase },
	};
	const char *counted = NULL;
	uint32_t count = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		const uint32_t length = lists[i].values ? g_strv_length(lists[i].values) : 0;

		if (length < 2)
			continue;
		if (counted && length != count)
			return fail_usage(error,
					  "%s is given %u times, but %s %u times: give each once, "
					  "or once for each input",
					  counted, count, lists[i].name, length);
		counted = lists[i].name;
		count = length;
	}
	if (count == 0)
		fail_usage(error, "diff needs two recordings, or one with --rank, --thread, --time "
				  "or --phase given twice");
	return count;
}

static char *value_for(char **values, uint32_t input)
{
	return values ? values[values[1] ? input : 0] : NULL;
}

static struct diff_inputs *open_inputs(const struct diff_command *command,
				       const struct diff_options *options, GError **error)
{
	const uint32_t count = count_inputs(command, error);
	g_autofree struct diff_input *wanted = g_new0(struct diff_input, count);

	for (uint32_t i = 0; i < count; i++) {
		wanted[i] = (struct diff_input){ value_for(command->paths, i), command->query };
		wanted[i].query.ranks = value_for(command->repeated.ranks, i);
		wanted[i].query.threads = value_for(command->repeated.threads, i);
		wanted[i].query.time = value_for(command->repeated.time, i);
		wanted[i].query.phase = value_for(command->repeated.phase, i);
	}
	return count ? diff_inputs_open(wanted, count, options, error) : NULL;
}

static bool run(struct diff_command *command, GError **error)
{
	struct diff_options options = { 0 };
	double limit = 0;

	if (!diff_options_parse(&command->words, command->printing.view, &options, &limit, error))
		return false;

	g_autoptr(DiffInputs) inputs = open_inputs(command, &options, error);

	if (!inputs)
		return false;

	g_autoptr(Report) report = (command->words.scaling ? diff_scaling : diff_compare)(
		diff_selections(inputs), inputs->count, &options, error);

	return report && print_report(&command->printing, report, error) &&
	       (!command->words.fail_above ||
		diff_check_growth(diff_selections(inputs), inputs->count, &options, limit, error));
}

int command_diff(int argc, char **argv)
{
	g_auto(DiffCommand) command = { 0 };
	g_autoptr(GError) error = NULL;

	if (!parse_options(argv, &command, &error) || !run(&command, &error))
		return report_error(error);
	return EXIT_SUCCESS;
}

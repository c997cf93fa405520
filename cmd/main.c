#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/record/agent.h"
#include "cmd/record/last_resort.h"
#include "cmd/shortcuts.h"
#include "userspace/experiments/fpe/guardian.h"

static int command_help(int argc, char **argv);

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary; /* NULL for one that only perfk itself calls */
} commands[] = {
	{ "record", command_record, "Record a command, running processes, a cgroup or the node" },
	{ "report", command_report, "Show where the time went" },
	{ "diff", command_diff, "Show what changed between runs, ranks or times" },
	{ "check", command_check,
	  "Find hangs and faults in the traffic, or check it against a model" },
	{ "merge", command_merge, "Join the recordings of a job's nodes or ranks into one" },
	{ "view", command_view, "Write one page that explores a recording in a browser" },
	{ "export", command_export, "Write a recording in another tool's format" },
	{ "symbolize", command_symbolize,
	  "Add names and lines from debug information found later" },
	{ "doctor", command_doctor, "Say what can be recorded here, and how to get the rest" },
	{ "help", command_help, "Show a command's options and examples" },
	{ SUDO_AGENT_COMMAND, command_sudo_agent, NULL },
	{ LAST_RESORT_COMMAND, command_record_await, NULL },
	{ GUARDIAN_COMMAND, command_fpe_guardian, NULL },
	{ KEEPER_COMMAND, command_file_keeper, NULL },
};

static const char examples[] =
	"  perfk record -- ./solver input.dat       Record a run into " DEFAULT_RECORDING "\n"
	"  perfk record --sudo -- mpirun -np 4 app  Record all ranks, with whole stacks\n"
	"  perfk record -p 4242 -d 30               Record a running process for 30 s\n"
	"  perfk report                             Show the hot functions and the hot path\n"
	"  perfk report -v tree                     Show the call tree\n"
	"  perfk export --to folded >stacks.txt     Write the input for a flame graph\n";

static void print_usage(FILE *out)
{
	fputs("Usage: perfk COMMAND [OPTION...]\n\n"
	      "perfk watches unmodified programs from the kernel, and says where their time "
	      "went.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (commands[i].summary)
			fprintf(out, "  %-11s%s\n", commands[i].name, commands[i].summary);
	fputs("\nTo record a command and report on it in one step:\n", out);
	for (const struct shortcut *shortcut = shortcuts; shortcut->name; shortcut++)
		fprintf(out, "  %-11s%s\n", shortcut->name, shortcut->summary);
	fprintf(out,
		"\nExamples:\n%s\n"
		"`perfk help COMMAND` lists a command's options. `perfk --version` gives the "
		"version.\n",
		examples);
}

static const char *nearest_command(const char *typed)
{
	const char *nearest = NULL;
	size_t least = 3;

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		const char *name = commands[i].name;
		const bool shortened = strlen(typed) >= 3 && g_str_has_prefix(name, typed);
		const size_t distance = shortened ? 0 : text_edit_distance(typed, name);

		if (commands[i].summary && distance < least) {
			least = distance;
			nearest = name;
		}
	}
	return nearest;
}

static int reject_command(const char *typed)
{
	g_autofree char *program = g_find_program_in_path(typed);
	const char *nearest = nearest_command(typed);
	g_autoptr(GError) error = NULL;

	if (nearest)
		fail_usage(&error, "there is no command '%s'. Did you mean '%s'?", typed, nearest);
	else if (program)
		fail_usage(&error, "there is no command '%s'. To record it: perfk record -- %s",
			   typed, typed);
	else
		fail_usage(&error, "there is no command '%s'. `perfk --help` lists them.", typed);
	return report_error(error);
}

static void name_program(const char *command)
{
	g_autofree char *name = g_strconcat("perfk ", command, NULL);

	g_set_prgname(name);
}

static int dispatch(int argc, char **argv)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!g_str_equal(argv[0], commands[i].name))
			continue;
		name_program(argv[0]);
		return commands[i].run(argc, argv);
	}
	for (const struct shortcut *shortcut = shortcuts; shortcut->name; shortcut++) {
		if (g_str_equal(argv[0], shortcut->name)) {
			name_program(argv[0]);
			return run_shortcut(shortcut, argv);
		}
	}
	return reject_command(argv[0]);
}

static bool asks_for_help(const char *word)
{
	return g_strv_contains((const char *[]){ "help", "--help", "-h", NULL }, word);
}

static int command_help(int argc, char **argv)
{
	if (argc > 1 && !asks_for_help(argv[1]))
		return dispatch(2, (char *[]){ argv[1], "--help", NULL });
	print_usage(stdout);
	return status_after_output(EXIT_SUCCESS);
}

/*
 * A file opened in the place of a closed standard stream would receive perfk's messages. The
 * stand-ins fail as closed descriptors do, and are closed again in a launched command.
 */
static void occupy_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	occupy_closed_streams();
	/* Only the character set: numbers are written alike in every locale. */
	setlocale(LC_CTYPE, "");
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (g_str_equal(argv[1], "--version")) {
		puts("perfk " PERFK_VERSION);
		return status_after_output(EXIT_SUCCESS);
	}
	return (asks_for_help(argv[1]) ? command_help : dispatch)(argc - 1, argv + 1);
}

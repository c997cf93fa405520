#include "cmd/record/options.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "userspace/experiment.h"
#include "userspace/experiments/events/definitions.h"
#include "userspace/experiments/mem/tracing_command.h"
#include "userspace/process/credentials.h"

#define MAX_DURATION_NS (NS_PER_SECOND * 3600 * 24 * 366)
#define MAX_KEPT_FILES 1000000
#define MAX_STACK_SIZE 65528 /* the kernel's limit */

static const char examples[] =
	"Examples:\n"
	"  perfk record -- ./solver input.dat\n"
	"  perfk record --sudo -o melt.perfk -- mpirun -np 4 lmp -in in.melt\n"
	"  perfk record -p 4242,4243 -d 30 -F 997\n"
	"  sudo perfk record -G system.slice/slurmstepd.scope/job_1234 -o 'job.%h.perfk'\n"
	"  sudo perfk record -a -d 2m\n"
	"  sudo perfk record -a --rotate 10m --keep 144 -o /var/lib/perfk/%h.perfk\n";

static bool parse_number(const char *option, const char *text, const char *what, int most,
			 int *number, GError **error)
{
	g_autofree char *bare = g_strstrip(g_strdup(text));
	gint64 value;

	if (!g_ascii_string_to_signed(bare, 10, 1, most, &value, NULL))
		return fail_usage(error, "%s takes %s from 1 to %d, not '%s'", option, what, most,
				  text);
	*number = (int)value;
	return true;
}

static gboolean take_frequency(const char *option, const char *text, void *data, GError **error)
{
	struct record_options *options = data;

	return parse_number(option, text, "a number of samples a second", MAX_FREQUENCY,
			    &options->session.frequency, error);
}

static gboolean take_stack_size(const char *option, const char *text, void *data, GError **error)
{
	struct record_options *options = data;

	return parse_number(option, text, "a number of bytes", MAX_STACK_SIZE,
			    &options->session.stack_size, error);
}

/* 0 for what is no time, or more than a year. */
static int64_t parse_time(const char *text)
{
	static const struct {
		const char *suffix;
		double seconds;
	} units[] = {
		{ "", 1 },     { "ms", 1e-3 }, { "s", 1 },	   { "m", 60 },
		{ "min", 60 }, { "h", 3600 },  { "d", 24 * 3600 },
	};
	g_autofree char *lowered = g_ascii_strdown(text, -1);
	char *suffix;
	const double number = g_ascii_strtod(lowered, &suffix);

	g_strstrip(suffix);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		const double ns = number * (units[i].seconds * NS_PER_SECOND);

		if (g_str_equal(suffix, units[i].suffix) && ns > 0 && ns <= MAX_DURATION_NS)
			return (int64_t)ns;
	}
	return 0;
}

static gboolean take_duration(const char *option, const char *text, void *data, GError **error)
{
	struct record_options *options = data;

	options->duration_ns = parse_time(text);
	return options->duration_ns >= NS_PER_MS ||
	       fail_usage(error,
			  "%s takes a time from 1ms to a year, such as 30, 1.5s, 500ms, 10m or 2h, "
			  "not '%s'",
			  option, text);
}

static gboolean take_rotation(const char *option, const char *text, void *data, GError **error)
{
	struct record_options *options = data;

	options->rotate_ns = parse_time(text);
	return options->rotate_ns >= NS_PER_SECOND ||
	       fail_usage(error,
			  "%s takes a time from 1s to a year, such as 90, 30s, 10m or 1h, not '%s'",
			  option, text);
}

static gboolean take_keep(const char *option, const char *text, void *data, GError **error)
{
	struct record_options *options = data;

	return parse_number(option, text, "a number of files", MAX_KEPT_FILES, &options->keep,
			    error);
}

static gboolean take_budget(const char *option, const char *text, void *data, GError **error)
{
	struct record_options *options = data;
	g_autofree char *bare = g_strstrip(g_strdup(text));
	char *rest;
	const double percent = g_ascii_strtod(bare, &rest);

	g_strstrip(rest);
	if (g_ascii_strcasecmp(bare, "off") &&
	    !(percent >= 0.1 && percent <= 100 && (!*rest || g_str_equal(rest, "%"))))
		return fail_usage(error, "%s takes a percentage from 0.1 to 100, or off, not '%s'",
				  option, text);
	options->session.budget_percent = percent;
	return true;
}

/* White space separates ids too, as in the output of pgrep and pidof. */
static gboolean take_pids(const char *option, const char *text, void *data, GError **error)
{
	struct record_options *options = data;
	g_auto(GStrv) words = g_strsplit_set(text, ", \t\r\n", 0);
	const guint before = options->pids->len;

	for (size_t i = 0; words[i]; i++) {
		pid_t pid = 0;

		if (!words[i][0])
			continue;
		if (!parse_number(option, words[i], "process ids", G_MAXINT, &pid, error))
			return false;
		g_array_append_val(options->pids, pid);
	}
	return options->pids->len > before || fail_usage(error, "%s names no process", option);
}

static gboolean take_cgroup(const char *option, const char *text, void *data, GError **error)
{
	struct record_options *options = data;

	if (options->cgroup)
		return fail_usage(error, "%s takes one cgroup: name one that holds both", option);
	options->cgroup = g_strstrip(g_strdup(text));
	return options->cgroup[0] || fail_usage(error, "%s names no cgroup", option);
}

static char *describe_experiments(void)
{
	GString *text = g_string_new("Experiments:\n");

	for (size_t i = 0; experiments[i]; i++) {
		const struct experiment *experiment = experiments[i];
		g_autofree char *usage = g_strconcat(experiment->name, experiment->argument, NULL);

		g_string_append_printf(text, "  %-28s %s%s\n", usage, experiment->summary,
				       experiment->needs_bpf ? " (needs root)" : "");
	}
	g_string_append_printf(text, "\n%s", examples);
	return g_string_free(text, FALSE);
}

static bool takes_value(const GOptionEntry *entries, char letter, const char *name)
{
	for (const GOptionEntry *entry = entries; entry->long_name; entry++)
		if (name ? g_str_equal(entry->long_name, name) : entry->short_name == letter)
			return entry->arg != G_OPTION_ARG_NONE;
	return false;
}

/*
 * Copies perfk's own words, and gives the place where the command starts. GOption must not see the
 * command's options, and needs "-F99" spelled as "-F 99".
 */
static char *const *split_off_command(char *const *argv, const GOptionEntry *entries,
				      GStrvBuilder *own)
{
	g_strv_builder_add(own, *argv++);
	while (*argv && (*argv)[0] == '-' && (*argv)[1]) {
		const char *word = *argv++;

		if (g_str_equal(word, "--"))
			break;

		const bool is_long = word[1] == '-';
		const char *last = word + 1;

		while (!is_long && last[1] && !takes_value(entries, *last, NULL))
			last++;

		g_autofree char *option =
			is_long ? g_strdup(word) : g_strndup(word, (size_t)(last + 1 - word));

		g_strv_builder_add(own, option);
		if (!is_long && last[1])
			g_strv_builder_add(own, last + 1);
		else if (*argv && takes_value(entries, *last, is_long ? word + 2 : NULL))
			g_strv_builder_add(own, *argv++);
	}
	return argv;
}

static bool parse_words(struct record_options *options, char *const *argv,
			const GOptionEntry *entries, GError **error)
{
	g_autoptr(GOptionContext) context =
		g_option_context_new("([--] COMMAND... | -p PID,... | -G CGROUP | -a)");
	GOptionGroup *group = g_option_group_new("record", "", "", options, NULL);
	g_autofree char *description = describe_experiments();
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_option_group_add_entries(group, entries);
	g_option_context_set_main_group(context, group);
	g_option_context_set_summary(
		context, "Records a command with all that it starts, running processes, "
			 "a cgroup or the node.");
	g_option_context_set_description(context, description);
	options->command = split_off_command(argv, entries, builder);

	g_auto(GStrv) own = g_strv_builder_end(builder);

	options->own_words = g_strdupv(own);
	if (g_option_context_parse_strv(context, &own, error))
		return true;
	if (g_error_matches(*error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION)) {
		g_autoptr(GError) cause = g_steal_pointer(error);

		fail_usage(error, "%s. `perfk help record` lists the options.", cause->message);
	}
	return false;
}

static bool choose_target(struct record_options *options, bool node, GError **error)
{
	const struct {
		bool given;
		const char *name;
	} choices[] = {
		[TARGET_COMMAND] = { options->command[0] != NULL, "a command" },
		[TARGET_PROCESSES] = { options->pids->len > 0, "-p" },
		[TARGET_CGROUP] = { options->cgroup != NULL, "-G" },
		[TARGET_NODE] = { node, "-a" },
	};
	const char *chosen = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
		if (!choices[i].given)
			continue;
		if (chosen)
			return fail_usage(
				error,
				"give either %s or %s, not both\n"
				"Commas join process ids (-p 12,13), and -d limits the time.",
				chosen, choices[i].name);
		chosen = choices[i].name;
		options->target = (enum target_kind)i;
	}
	return chosen ||
	       fail_usage(error, "say what to record: -- COMMAND, -p PID, -G CGROUP or -a");
}

static bool check_tracing(const struct record_options *options, GError **error)
{
	if (!tracing_is_chosen(options->session.experiments))
		return !options->session.caches ||
		       fail_usage(error, "--cache needs every access: add -e mem=trace");
	if (options->target != TARGET_COMMAND)
		return fail_usage(error,
				  "mem=trace needs a command, since Valgrind cannot attach to "
				  "a running process; -e mem can");
	return !options->sudo || fail_usage(error, "mem=trace needs no root: leave out --sudo");
}

static bool check_series(const struct record_options *options, GError **error)
{
	if (!options->rotate_ns)
		return !options->keep ||
		       fail_usage(error, "--keep counts the files of a series: add --rotate");
	if (options->target == TARGET_COMMAND)
		return fail_usage(error, "--rotate attaches anew for each file, so it launches no "
					 "command: start that first, and name it with -p or -G");
	return !options->sudo ||
	       fail_usage(error, "--rotate does not go with --sudo: run `sudo perfk record`");
}

static bool parse_into(struct record_options *options, char *const *argv, GError **error)
{
	struct session_options *session = &options->session;
	struct {
		gboolean node, force, no_stacks, no_source, sudo, no_bpf, debuginfod, quiet;
		gboolean trace, flow;
	} flags = { 0 };
	/* File names pass through GOption as the bytes that they are, in any locale. */
	const int raw = G_OPTION_FLAG_FILENAME;
	const GOptionEntry entries[] = {
		{ "pid", 'p', raw, G_OPTION_ARG_CALLBACK, take_pids,
		  "Record running processes and their descendants", "PID,..." },
		{ "cgroup", 'G', raw, G_OPTION_ARG_CALLBACK, take_cgroup,
		  "Record a cgroup v2 and those below it", "CGROUP" },
		{ "all", 'a', 0, G_OPTION_ARG_NONE, &flags.node, "Record the whole node" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
		  "Write FILE, not " DEFAULT_RECORDING " (%h host, %p pid, %j job)", "FILE" },
		{ "force", 0, 0, G_OPTION_ARG_NONE, &flags.force,
		  "Replace the file that -o names" },
		{ "owner", 0, 0, G_OPTION_ARG_FILENAME, &options->owner,
		  "As root, write the file with this user's rights", "USER" },
		{ "experiment", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &session->experiments,
		  "What to measure (default: cpu)", "NAME,..." },
		{ "trace", 0, 0, G_OPTION_ARG_NONE, &flags.trace,
		  "Keep each event, not just sums" },
		{ "flow", 0, 0, G_OPTION_ARG_NONE, &flags.flow,
		  "Keep the order of MPI and I/O calls, as a small graph" },
		{ "events", 0, 0, G_OPTION_ARG_FILENAME, &session->events_path,
		  "Also record the program's own events, as FILE defines them", "FILE" },
		{ "cache", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &session->caches,
		  "With -e mem=trace, simulate these caches", "CACHE,..." },
		{ "frequency", 'F', raw, G_OPTION_ARG_CALLBACK, take_frequency,
		  "Samples a second (default: " G_STRINGIFY(DEFAULT_FREQUENCY) ")", "HZ" },
		{ "duration", 'd', raw, G_OPTION_ARG_CALLBACK, take_duration,
		  "Stop recording after this time (or 500ms, 10m, 2h)", "SECONDS" },
		{ "rotate", 0, raw, G_OPTION_ARG_CALLBACK, take_rotation,
		  "Begin a new file this often, such as 30s, 10m or 1h", "DURATION" },
		{ "keep", 0, raw, G_OPTION_ARG_CALLBACK, take_keep,
		  "With --rotate, delete all but the newest N closed files", "N" },
		{ "budget", 0, raw, G_OPTION_ARG_CALLBACK, take_budget,
		  "The most that probes may slow a thread (default: " G_STRINGIFY(
			  DEFAULT_BUDGET_PERCENT) ")",
		  "PERCENT|off" },
		{ "mpi-library", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &session->mpi_libraries,
		  "Expect the job to load this MPI library", "FILE" },
		{ "sudo", 0, 0, G_OPTION_ARG_NONE, &flags.sudo,
		  "Record as root, but run the command as it is" },
		{ "no-stacks", 0, 0, G_OPTION_ARG_NONE, &flags.no_stacks,
		  "Keep only the sampled instruction, not its callers" },
		{ "no-source", 0, 0, G_OPTION_ARG_NONE, &flags.no_source,
		  "Keep no source text in the recording" },
		{ "no-bpf", 0, 0, G_OPTION_ARG_NONE, &flags.no_bpf,
		  "Sample as an ordinary user would, even as root" },
		{ "stack-size", 0, raw, G_OPTION_ARG_CALLBACK, take_stack_size,
		  "Stack to copy with each sample taken without BPF", "BYTES" },
		{ "debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &session->debug.directories,
		  "Also look for debug information in DIR", "DIR" },
		{ "debuginfod", 0, 0, G_OPTION_ARG_NONE, &flags.debuginfod,
		  "Fetch debug information from DEBUGINFOD_URLS" },
		{ "quiet", 'q', 0, G_OPTION_ARG_NONE, &flags.quiet, "Print nothing but errors" },
		{ NULL },
	};

	if (!parse_words(options, argv, entries, error))
		return false;
	if (options->owner && flags.sudo)
		return fail_usage(error, "with --sudo the file is your own: leave out --owner");
	if (flags.trace && flags.flow)
		return fail_usage(error, "choose --trace or --flow: a trace gives the graph too");
	options->force = flags.force;
	options->sudo = flags.sudo;
	options->quiet = flags.quiet;
	session->no_stacks = flags.no_stacks;
	session->no_source = flags.no_source;
	session->no_bpf = flags.no_bpf;
	session->trace = flags.trace;
	session->flow = flags.flow;
	session->debug.debuginfod = flags.debuginfod;
	for (char **directory = session->debug.directories; directory && *directory; directory++)
		if (!g_file_test(*directory, G_FILE_TEST_IS_DIR))
			return fail_usage(error, "--debug-dir: %s is not a directory", *directory);
	return choose_target(options, flags.node, error) && check_tracing(options, error) &&
	       check_series(options, error);
}

struct record_options *record_options_parse(char *const *argv, GError **error)
{
	g_autoptr(RecordOptions) options = g_new0(struct record_options, 1);
	g_autofree char *words = text_shell_join((const char *const *)argv);

	options->session.frequency = DEFAULT_FREQUENCY;
	options->session.budget_percent = DEFAULT_BUDGET_PERCENT;
	options->session.invocation = g_strconcat("perfk ", words, NULL);
	options->pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	options->arguments = argv + 1;
	options->rank = NO_RANK;
	return parse_into(options, argv, error) ? g_steal_pointer(&options) : NULL;
}

bool record_options_read_events(struct record_options *options, GError **error)
{
	struct session_options *session = &options->session;
	g_autoptr(Definitions) definitions = NULL;

	if (!session->events_path)
		return true;
	if (!credentials_enter(credentials_of_invoker(), error))
		return false;
	session->events_text = source_read(session->events_path, error);
	credentials_leave();
	if (session->events_text)
		definitions = definitions_parse(session->events_path, session->events_text, error);
	if (!definitions)
		(*error)->code = PERFK_ERROR_USAGE;
	return definitions;
}

void record_options_free(struct record_options *options)
{
	if (!options)
		return;
	g_strfreev(options->session.experiments);
	g_strfreev(options->session.mpi_libraries);
	g_strfreev(options->session.caches);
	g_free(options->session.trace_directory);
	g_strfreev(options->session.debug.directories);
	g_free((char *)options->session.invocation);
	g_free(options->session.other_ranks);
	g_free(options->session.events_path);
	g_free(options->session.events_text);
	g_free(options->output);
	g_free(options->owner);
	g_free(options->rank_output);
	g_strfreev(options->own_words);
	g_array_unref(options->pids);
	g_free(options->cgroup);
	g_free(options);
}

struct target *record_options_target(const struct record_options *options, pid_t perfk,
				     pid_t command, GError **error)
{
	switch (options->target) {
	case TARGET_COMMAND:
		return target_for_command(command, (const char *const *)options->command);
	case TARGET_PROCESSES:
		return target_for_processes(options->pids, perfk, error);
	case TARGET_CGROUP:
		return target_for_cgroup(options->cgroup, error);
	case TARGET_NODE:
		break;
	}
	return target_for_node();
}

#include "cmd/record.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/own_program.h"
#include "cmd/commands.h"
#include "cmd/record/agent.h"
#include "cmd/record/last_resort.h"
#include "cmd/record/output.h"
#include "cmd/record/ranks.h"
#include "cmd/record/series.h"
#include "cmd/record/signals.h"
#include "cmd/record/status_line.h"
#include "store/job_facts.h"
#include "store/keeper.h"
#include "userspace/boundary.h"
#include "userspace/capture/clock.h"
#include "userspace/experiments/mem/tracing_command.h"
#include "userspace/process/credentials.h"
#include "userspace/target/launch.h"

#define NEWS_INTERVAL_NS (250 * NS_PER_MS)
/* Short runs, and programs that take over the screen as they start, get no status line. */
#define STATUS_DELAY_NS (500 * NS_PER_MS)

struct recording {
	struct record_options *options;
	struct output *output;
	struct launch *launch; /* NULL without a command */
	GStrv traced_command;  /* NULL unless it runs under Valgrind */
	struct target *target;
	struct agent *agent;
	const struct series_part *part; /* NULL without --rotate */
};

static void say(const struct recording *recording, const char *message)
{
	g_autoptr(GError) notice = g_error_new_literal(PERFK_ERROR, PERFK_ERROR_FAILED, message);

	status_line_hide();
	/* What one rank has to say, all have. Each file keeps its own losses. */
	if (recording->options->rank > 0)
		return;
	if (!recording->options->quiet || g_str_has_prefix(message, NOTICE_WARNING))
		report_error(notice);
}

static bool work_for(const char *owner, GError **error)
{
	static const char *keeper[] = { NULL, KEEPER_COMMAND, NULL };

	keeper[0] = own_program_for_child();
	keepers_enable(keeper);
	return credentials_set_owner(owner, error);
}

static bool hold_command(struct recording *recording, GError **error)
{
	struct record_options *options = recording->options;

	if (tracing_is_chosen(options->session.experiments)) {
		const char *directory = options->session.trace_directory =
			tracing_directory_create(error);

		if (directory)
			recording->traced_command =
				tracing_wrap_command(options->command, directory, error);
		if (!recording->traced_command)
			return false;
	}
	recording->launch = launch_create(recording->traced_command ?: options->command, error);
	return recording->launch;
}

static bool read_options(struct recording *recording, char *const *argv, GError **error)
{
	struct record_options *options = recording->options = record_options_parse(argv, error);

	return options && (!options->owner || work_for(options->owner, error)) &&
	       record_options_read_events(options, error);
}

/* Does all that can fail before a file is touched. */
static bool prepare(struct recording *recording, GError **error)
{
	struct record_options *options = recording->options;

	ranks_adapt_options(options, getpid());
	if (options->target == TARGET_COMMAND && !hold_command(recording, error))
		return false;

	const pid_t command = recording->launch ? launch_pid(recording->launch) : 0;

	signals_ignore_write_faults();
	recording->output = options->rank_output
				    ? output_create_for_rank(options->rank_output, error)
				    : output_create(options->output, options->force, error);
	if (recording->output)
		recording->target = record_options_target(options, getpid(), command, error);
	if (!recording->target)
		return false;
	recording->agent = options->sudo && geteuid() != 0
				   ? agent_create_sudo(options, command, error)
				   : agent_create_local(options, recording->target, error);
	if (!recording->agent)
		return false;
	signals_watch(command);
	return true;
}

/* Prints the agent's notices, and gives the rest of its news. */
static struct agent_news take_news(const struct recording *recording)
{
	struct agent_news news = recording->agent->news(recording->agent);
	g_auto(GStrv) notices = g_steal_pointer(&news.notices);

	for (size_t i = 0; notices && notices[i]; i++)
		say(recording, notices[i]);
	return news;
}

static bool start(struct recording *recording, GError **error)
{
	g_autoptr(GError) leftover = NULL;

	take_news(recording); /* warnings, before anything is attached */
	if (!output_make_room(recording->output, error) ||
	    !recording->agent->start(recording->agent, output_path(recording->output), error))
		return false;
	output_mark_created(recording->output);
	take_news(recording); /* ahead of the command's own output */
	if (recording->launch && !launch_release(recording->launch, error))
		return false;
	if (recording->launch)
		last_resort_arm(launch_pid(recording->launch));
	if (!output_keep(recording->output, &leftover))
		report_error(leftover);
	return true;
}

static char *describe_signal(const char *event, int number)
{
	return g_strdup_printf("%s signal %d (%s)", event, number, g_strsignal(number));
}

/* NULL while the target goes on and nobody has asked for the end. */
static char *find_outcome(const struct recording *recording)
{
	struct command_end end;

	if (recording->launch && launch_ended(recording->launch, &end))
		return end.signal
			       ? describe_signal("the command was killed by", end.signal)
			       : g_strdup_printf("the command exited with status %d", end.status);
	if (signals_end_request())
		return describe_signal(ENDED_BY_SIGNAL, signals_end_request());
	return g_strdup(target_end(recording->target)
				?: (recording->part ? series_part_outcome(recording->part) : NULL));
}

/* Returns when the recording is to end, with the reason. */
static char *follow(const struct recording *recording)
{
	const struct record_options *options = recording->options;
	const struct series_part *part = recording->part;
	const uint64_t started = part ? part->origin ?: boundary_time(part->begin) : record_clock();
	const bool shows_status = !options->quiet && options->rank == NO_RANK && !part;

	for (;;) {
		const struct agent_news news = take_news(recording);
		const int64_t elapsed = (int64_t)(record_clock() - started);
		const int64_t left =
			options->duration_ns ? options->duration_ns - elapsed : INT64_MAX;
		char *outcome = find_outcome(recording);

		if (outcome)
			return outcome;
		if (news.stopped)
			return g_strdup(ENDED_BY_AGENT);
		if (left <= 0)
			return g_strdup_printf(ENDED_BY_TIME_LIMIT " of %g s was reached",
					       (double)options->duration_ns / NS_PER_SECOND);
		if (shows_status && elapsed >= STATUS_DELAY_NS)
			status_line_show(&news.status, recording->launch != NULL);
		signals_wait(target_end_fd(recording->target), MIN(left, NEWS_INTERVAL_NS));
	}
}

/* Closes the file, and frees all that the recording took from the machine. */
static bool finish(struct recording *recording, const char *outcome)
{
	g_autoptr(GError) error = NULL;

	status_line_hide();

	const bool finished = recording->agent->finish(recording->agent, outcome, &error);

	take_news(recording);
	if (!finished)
		report_error(error);
	g_clear_pointer(&recording->agent, agent_destroy);
	return finished;
}

static struct command_end await_command(const struct recording *recording, const char *outcome)
{
	struct command_end end;

	if (launch_ended(recording->launch, &end))
		return end;

	g_autofree char *message =
		g_strdup_printf("recording has ended: %s. Waiting for the command (pid %d).",
				outcome, launch_pid(recording->launch));

	say(recording, message);
	return launch_wait(recording->launch);
}

static bool show_as_invoker(const struct recording *recording, show_recording *show,
			    const void *context)
{
	g_autoptr(GError) error = NULL;

	if (recording->options->rank != NO_RANK) {
		g_autofree char *note =
			ranks_closing_note(recording->options, output_path(recording->output));

		say(recording, note);
	} else if (credentials_enter(credentials_of_invoker(), &error)) {
		show(stderr, output_path(recording->output), context, &error);
		credentials_leave();
	}
	if (error)
		report_error(error);
	return !error;
}

static int record_part(void *context, const struct series_part *part)
{
	struct recording *recording = context;
	struct record_options *options = recording->options;
	g_autoptr(GError) error = NULL;
	int status;

	recording->part = part;
	options->session.series = part->name;
	options->session.begin = part->begin;
	options->session.end = part->end;
	options->quiet |= part->origin != 0; /* the first has said it all */
	if ((recording->output = output_create(part->pattern, false, &error)) &&
	    (recording->agent = agent_create_local(options, recording->target, &error)) &&
	    start(recording, &error)) {
		g_autofree char *outcome = follow(recording);

		status = finish(recording, outcome) ? EXIT_SUCCESS : EXIT_FAILURE;
	} else {
		status = report_error(error);
	}
	agent_destroy(recording->agent);
	output_destroy(recording->output);
	return status;
}

static int record_series(struct recording *recording)
{
	g_autoptr(GError) error = NULL;

	signals_ignore_write_faults();
	recording->target = record_options_target(recording->options, getpid(), 0, &error);
	return recording->target
		       ? series_run(recording->options, recording->target, record_part, recording)
		       : report_error(error);
}

static struct command_end run(struct recording *recording, char *const *argv, show_recording *show,
			      const void *context)
{
	g_autoptr(GError) error = NULL;

	if (!read_options(recording, argv, &error))
		return (struct command_end){ report_error(error) };
	if (recording->options->rotate_ns)
		return (struct command_end){ record_series(recording) };
	if (!prepare(recording, &error) || !start(recording, &error)) {
		const int status = report_error(error);

		return (struct command_end){ error->domain == LAUNCH_ERROR ? error->code : status };
	}

	g_autofree char *outcome = follow(recording);
	const bool finished = finish(recording, outcome);
	struct command_end end = { finished ? EXIT_SUCCESS : EXIT_FAILURE };

	if (recording->launch)
		end = await_command(recording, outcome);
	if (finished && !recording->options->quiet && !show_as_invoker(recording, show, context) &&
	    !recording->launch)
		end.status = EXIT_FAILURE;
	return end;
}

int record_and_show(char *const *argv, show_recording *show, const void *context)
{
	struct recording recording = { 0 };
	const struct command_end end = run(&recording, argv, show, context);

	signals_stop_forwarding();
	last_resort_disarm();
	agent_destroy(recording.agent);
	output_destroy(recording.output);
	target_destroy(recording.target);
	launch_destroy(recording.launch);
	g_strfreev(recording.traced_command);
	if (recording.options)
		tracing_directory_remove(recording.options->session.trace_directory);
	record_options_free(recording.options);
	if (end.signal)
		signals_die_of(end.signal);
	return end.status;
}

int command_record(int argc, char **argv)
{
	return record_and_show(argv, print_closing_summary, NULL);
}

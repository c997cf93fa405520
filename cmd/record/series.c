#include "cmd/record/series.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/record/series_files.h"
#include "cmd/record/signals.h"
#include "store/job_facts.h"
#include "userspace/boundary.h"
#include "userspace/capture/clock.h"

#define POLL_NS (250 * NS_PER_MS)

struct child {
	pid_t pid; /* 0 for none */
	char *path;
};

struct series {
	const struct record_options *options;
	struct target *target;
	part_recorder *record;
	void *context;
	struct series_files *files;
	struct child current, previous;
	struct boundary *begin, *end; /* of the current child */
	uint64_t origin;	      /* 0 until the first child records */
	char *early;		      /* the last file, if it was closed before the one before it */
	uint32_t written;
	int status;
	bool ending;
};

const char *series_part_outcome(const struct series_part *part)
{
	if (boundary_is_due(part->end))
		return ENDED_BY_ROTATION;
	/* PR_SET_PDEATHSIG would not outlast a change of credentials. */
	return getppid() == part->supervisor ? NULL : ENDED_BY_AGENT ": its parent was killed";
}

static void complain(struct series *series, GError *error)
{
	series->status = report_error(error);
	g_error_free(error);
}

static bool start_child(struct series *series, GError **error)
{
	struct boundary *end = boundary_create(false, error);

	if (!end)
		return false;

	g_autofree char *path = series_files_next(series->files);
	g_autoptr(GString) pattern = g_string_new(path);

	g_string_replace(pattern, "%", "%%", 0);

	const struct series_part part = { pattern->str,	  series_files_name(series->files),
					  series->end,	  end,
					  series->origin, getpid() };
	const pid_t pid = fork();

	if (pid == 0)
		_exit(series->record(series->context, &part));
	if (pid < 0) {
		fail_errno(error, "cannot start the recorder of %s", path);
		boundary_destroy(end);
		return false;
	}
	boundary_destroy(series->begin);
	series->begin = series->end;
	series->end = end;
	series->previous = series->current;
	series->current = (struct child){ pid, g_steal_pointer(&path) };
	return true;
}

static void accept_file(struct series *series, const char *path)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *printable = text_printable(path);

	series->written++;
	if (!series->options->quiet)
		fprintf(stderr, "perfk: recorded %s\n", printable);
	/* An old file that stays is no reason to stop recording. */
	if (!series_files_add(series->files, path, &error))
		report_error(error);
}

/* Whether it has just ended. `end` is the boundary after its file. */
static bool reap(struct series *series, struct child *child, struct boundary *end)
{
	GError *error = NULL;
	int status;

	if (!child->pid || waitpid(child->pid, &status, WNOHANG) == 0)
		return false;
	/* The next child may be waiting for this one. */
	boundary_leave(end);
	boundary_cut(end);
	if (WIFSIGNALED(status)) {
		fail(&error, "the recorder of %s was killed by signal %d (%s)", child->path,
		     WTERMSIG(status), g_strsignal(WTERMSIG(status)));
		complain(series, error);
	} else if (WEXITSTATUS(status) != EXIT_SUCCESS) {
		series->status = WEXITSTATUS(status);
	} else if (series->previous.pid && child != &series->previous) {
		series->early = g_steal_pointer(&child->path);
	} else {
		accept_file(series, child->path);
	}
	g_free(child->path);
	*child = (struct child){ 0 };
	return true;
}

static void end_series(struct series *series)
{
	const pid_t children[] = { series->previous.pid, series->current.pid };

	for (size_t i = 0; !series->ending && i < G_N_ELEMENTS(children); i++)
		if (children[i])
			kill(children[i], signals_end_request() ?: SIGTERM);
	series->ending = true;
}

/* Nanoseconds until the next child is due, if that is known. */
static int64_t time_to_next(struct series *series)
{
	const struct record_options *options = series->options;
	const uint64_t began = boundary_time(series->begin);

	/* While one file is still being closed, the next grows longer: memory stays bounded. */
	if (series->ending || series->previous.pid || began == NOT_YET_CUT ||
	    target_end(series->target))
		return INT64_MAX;
	series->origin = series->origin ?: began;

	const uint64_t periods = (began - series->origin) / options->rotate_ns + 1;
	const int64_t offset = (int64_t)periods * options->rotate_ns;

	if (options->duration_ns && offset >= options->duration_ns)
		return INT64_MAX;
	return (int64_t)(series->origin + offset - record_clock());
}

static void supervise(struct series *series)
{
	for (int64_t wait = 0;; wait = time_to_next(series)) {
		GError *error = NULL;

		if (wait > 0)
			signals_wait(-1, MIN(wait, POLL_NS));
		else if (!start_child(series, &error))
			complain(series, error);
		reap(series, &series->previous, series->begin);
		/* Without a successor, only the end of the target or of the time ends a child. */
		if (reap(series, &series->current, series->end) || series->status ||
		    signals_end_request())
			end_series(series);
		if (!series->current.pid && !series->previous.pid)
			break;
	}
	if (series->early)
		accept_file(series, series->early);
	g_free(series->early);
}

int series_run(const struct record_options *options, struct target *target, part_recorder *record,
	       void *context)
{
	g_autoptr(GError) error = NULL;
	struct series series = { options, target, record, context };

	series.files = series_files_create(options->output, target_description(target),
					   options->keep, &error);
	if (series.files && (series.end = boundary_create(true, &error))) {
		signals_watch(0);
		supervise(&series);
	} else {
		series.status = report_error(error);
	}
	if (series.written > 1 && !options->quiet)
		fputs("perfk: `perfk report DIRECTORY` shows the series as one, if that holds no "
		      "other recordings\n",
		      stderr);
	series_files_destroy(series.files);
	boundary_destroy(series.begin);
	boundary_destroy(series.end);
	return series.status;
}

#include "userspace/experiments/mem/janitor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/fd.h"
#include "userspace/process/procfs.h"
#include "valgrind/wire.h"

/* Valgrind's own options come first. */
#define OPTIONS_BYTES 16384
#define PAUSE_US 500000

static bool uses(pid_t pid, const char *directory)
{
	g_autofree char *option = g_strconcat(WIRE_DIRECTORY_OPTION "=", directory, NULL);
	AUTO_FD int process = procfs_open_live(pid);
	g_autoptr(GString) words = procfs_read(process, "cmdline", OPTIONS_BYTES);

	return words && memmem(words->str, words->len, option, strlen(option) + 1);
}

/* 0 if there is none. */
static pid_t find_user(const char *directory)
{
	g_autoptr(GArray) pids = procfs_processes();

	for (guint i = 0; i < pids->len; i++)
		if (uses(g_array_index(pids, pid_t, i), directory))
			return g_array_index(pids, pid_t, i);
	return 0;
}

bool janitor_sees_users(const char *directory)
{
	return find_user(directory);
}

/* It looks twice, since a process has no arguments for a moment during an exec. */
static void await_last_user(const char *directory)
{
	for (int misses = 0; misses < 2 && !access(directory, F_OK);) {
		const pid_t user = find_user(directory);

		misses = user ? 0 : misses + 1;
		do
			g_usleep(PAUSE_US);
		while (user && uses(user, directory));
	}
}

/* It must hold none of the job's pipes open, and get none of the signals for its group. */
G_NORETURN static void run(int lifeline, const char *directory, void (*remove)(const char *))
{
	char nothing;

	setsid();
	prctl(PR_SET_NAME, "tool-janitor");
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	(void)!chdir("/");
	(void)!TEMP_FAILURE_RETRY(read(STDIN_FILENO, &nothing, 1));
	await_last_user(directory);
	remove(directory);
	_exit(0);
}

void janitor_start(const char *directory, void (*remove)(const char *directory))
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return;

	/* The other end stays open while perfk lives, and in the command until its exec. */
	AUTO_FD int lifeline = ends[0];
	const pid_t child = fork();

	if (child == 0) {
		if (fork() == 0)
			run(lifeline, directory, remove);
		_exit(0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

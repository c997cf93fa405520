#include "userspace/target/launch.h"

#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/fd.h"
#include "userspace/process/credentials.h"

G_DEFINE_QUARK(launch_error, launch_error)

/*
 * Over the socket, the child sends an errno (0 once it is ready), waits for a byte, and sends
 * another errno if its exec fails. An exec that succeeds closes the socket.
 */
struct launch {
	const char *program;
	pid_t pid;
	int socket;
	bool running;
};

static void send_errno(int socket, int value)
{
	TEMP_FAILURE_RETRY(send(socket, &value, sizeof(value), MSG_NOSIGNAL));
}

/* 0 also when the socket was closed. */
static int receive_errno(int socket)
{
	int value = 0;

	TEMP_FAILURE_RETRY(recv(socket, &value, sizeof(value), 0));
	return value;
}

/* Undoes what sudo did to the identity of the process. */
static bool become(const struct credentials *user)
{
	static const char *const set_by_sudo[] = { "SUDO_COMMAND", "SUDO_GID",	"SUDO_HOME",
						   "SUDO_UID",	   "SUDO_USER", "MAIL" };
	const struct passwd *account = getpwuid(user->uid);

	if (account) {
		setenv("HOME", account->pw_dir, true);
		setenv("SHELL", account->pw_shell, true);
		setenv("USER", account->pw_name, true);
		setenv("LOGNAME", account->pw_name, true);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(set_by_sudo); i++)
		unsetenv(set_by_sudo[i]);
	return credentials_become(user);
}

G_NORETURN static void run_child(char *const *command, int socket)
{
	const struct credentials *invoker = credentials_of_invoker();
	char go;

	if (invoker && !become(invoker)) {
		send_errno(socket, errno);
		_exit(LAUNCH_CANNOT_RUN);
	}
	/* While it is held, Yama is to let perfk's other children trace it, as fpe=trap needs. */
	prctl(PR_SET_PTRACER, getppid());
	send_errno(socket, 0);
	if (TEMP_FAILURE_RETRY(recv(socket, &go, sizeof(go), 0)) > 0) {
		prctl(PR_SET_PTRACER, 0);
		execvp(command[0], command);
		send_errno(socket, errno);
	}
	_exit(LAUNCH_CANNOT_RUN);
}

struct launch *launch_create(char *const *command, GError **error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
		fail_errno(error, "cannot start %s", command[0]);
		return NULL;
	}

	AUTO_FD int parent_end = ends[0];
	AUTO_FD int child_end = ends[1];
	/* While SIGCHLD is ignored, the kernel throws a child's exit status away. */
	const sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	const pid_t pid = fork();

	if (pid < 0) {
		fail_errno(error, "cannot start %s", command[0]);
		return NULL;
	}
	if (pid == 0) {
		signal(SIGCHLD, inherited);
		close_fd(&parent_end);
		run_child(command, child_end);
	}
	close_fd(&child_end);

	g_autoptr(Launch) launch = g_new(struct launch, 1);

	*launch = (struct launch){ command[0], pid, g_steal_fd(&parent_end), false };
	errno = receive_errno(launch->socket);
	if (errno) {
		fail_errno(error, "cannot run %s as the user who called sudo", command[0]);
		return NULL;
	}
	return g_steal_pointer(&launch);
}

void launch_destroy(struct launch *launch)
{
	if (!launch)
		return;
	close_fd(&launch->socket);
	TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, launch->running ? WNOHANG : 0));
	g_free(launch);
}

pid_t launch_pid(const struct launch *launch)
{
	return launch->pid;
}

static bool exists_in_path(const char *program)
{
	g_auto(GStrv) directories = g_strsplit(g_getenv("PATH") ?: "", ":", 0);

	for (size_t i = 0; directories[i]; i++) {
		g_autofree char *path = g_build_filename(directories[i], program, NULL);

		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return true;
	}
	return false;
}

/* Says more than errno does, where that misleads. */
static const char *explain_exec_failure(const char *program, int cause)
{
	g_autofree char *found = g_find_program_in_path(program);
	const bool searched = !strchr(program, '/');

	if (cause == EACCES && g_file_test(program, G_FILE_TEST_IS_DIR))
		return "it is a directory";
	if (cause != ENOENT)
		return g_strerror(cause);
	if (found)
		return "the interpreter on its #! line, or its dynamic loader, is missing "
		       "(DOS line ends in a script have this effect)";
	if (!searched)
		return g_strerror(cause);
	if (g_file_test(program, G_FILE_TEST_IS_REGULAR))
		return "command not found in PATH; put ./ before the name of a file that is here";
	if (credentials_of_invoker())
		return "command not found in the PATH that sudo set; "
		       "`perfk record --sudo` keeps your own";
	return "command not found";
}

bool launch_release(struct launch *launch, GError **error)
{
	/* A child that was killed while held counts as a command that ran and was killed. */
	TEMP_FAILURE_RETRY(send(launch->socket, "", 1, MSG_NOSIGNAL));

	int cause = receive_errno(launch->socket);

	/* execvp() also says EACCES when all it met was a directory that it may not search. */
	if (cause == EACCES && !strchr(launch->program, '/') && !exists_in_path(launch->program))
		cause = ENOENT;
	close_fd(&launch->socket);
	launch->running = cause == 0;
	if (cause)
		g_set_error(error, LAUNCH_ERROR,
			    cause == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_RUN,
			    "cannot run %s: %s", launch->program,
			    explain_exec_failure(launch->program, cause));
	return launch->running;
}

static bool peek_end(const struct launch *launch, int flags, struct command_end *end)
{
	siginfo_t info = { 0 };

	TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)launch->pid, &info, WEXITED | WNOWAIT | flags));
	if (!info.si_pid)
		return false;
	*end = info.si_code == CLD_EXITED ? (struct command_end){ .status = info.si_status }
					  : (struct command_end){ .signal = info.si_status };
	return true;
}

bool launch_ended(const struct launch *launch, struct command_end *end)
{
	return peek_end(launch, WNOHANG, end);
}

struct command_end launch_wait(const struct launch *launch)
{
	struct command_end end = { .status = EXIT_FAILURE };

	peek_end(launch, 0, &end);
	return end;
}

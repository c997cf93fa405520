#include "cmd/record/last_resort.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/own_program.h"
#include "cmd/commands.h"
#include "cmd/record/signals.h"
#include "userspace/system/limits.h"

static pid_t armed_in; /* perfk, and not a child of it; 0 unless armed */
static char command_pid[16];
static const char *program;

/* The exec ends perfk's other threads and detaches it, and the command stays its child. */
static void start_anew(void)
{
	if (getpid() != armed_in)
		return;
	signals_block();
	execl(program, "perfk", LAST_RESORT_COMMAND, command_pid, NULL);
}

static void on_crash(int number)
{
	start_anew();
	raise(number);
}

void last_resort_arm(pid_t command)
{
	static const int crashes[] = { SIGSEGV, SIGABRT, SIGTRAP };
	const struct sigaction once = { .sa_handler = on_crash, .sa_flags = SA_RESETHAND };

	if (!limits_bound_memory())
		return;
	g_snprintf(command_pid, sizeof(command_pid), "%d", command);
	program = own_program_for_child();
	armed_in = getpid();
	for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
		sigaction(crashes[i], &once, NULL);
	atexit(start_anew);
}

void last_resort_disarm(void)
{
	armed_in = 0;
}

int command_record_await(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	siginfo_t end = { 0 };
	guint64 command;

	if (!g_ascii_string_to_unsigned(argc == 2 ? argv[1] : "", 10, 1, G_MAXINT, &command,
					&error))
		return report_error(error);
	signals_ignore_write_faults();
	signals_watch((pid_t)command);
	fail(&error,
	     "perfk crashed, probably for lack of memory: raise `ulimit -Hv` and "
	     "`ulimit -Hd`. The file keeps what was written, and the command is not affected.");
	report_error(error);
	if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)command, &end, WEXITED | WNOWAIT)))
		return EXIT_FAILURE;
	if (end.si_code != CLD_EXITED)
		signals_die_of(end.si_status);
	return end.si_status;
}

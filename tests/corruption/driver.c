/*
 * Runs perfk's commands in forks of one process, since loading the libraries and the sanitizers
 * takes longer than most commands. A request is a line of words between tabs. The answer is a line
 * with the wait status, and the command's output is in the files `stdout` and `stderr`.
 */
#include "tests/corruption/driver.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_CPU_SECONDS 10
#define MAX_RESIDENT_KB (1 << 20)
#define MAX_WALL_SECONDS 600
#define CHECK_MICROSECONDS 50000

/* The linker's names, for --wrap=main. */
int perfk_main(int argc, char **argv) __asm__("__real_main");
int driver_main(void) __asm__("__wrap_main");

static const struct {
	const char *name;
	bool (*run)(char **arguments, GError **error);
} commands[] = {
	{ "mutate", mutate_recording },
	{ "read-elf", read_elf },
	{ "read-events", read_events },
	{ "read-perf-map", read_perf_map },
	{ "read-caches", read_caches },
	{ "read-counters", read_counters },
	{ "read-record-options", read_record_options },
};

/* The sanitizers' shadow memory rules RLIMIT_AS out. They print the stack of an abort. */
static void check_limits(int signal)
{
	static const char message[] = "over the limit on time or memory\n";
	struct rusage usage;

	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a bare system call */
	getrusage(RUSAGE_SELF, &usage);
	if (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec >= MAX_CPU_SECONDS ||
	    usage.ru_maxrss > MAX_RESIDENT_KB) {
		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
		abort();
	}
}

static int run(char **argv)
{
	const struct timeval period = { .tv_usec = CHECK_MICROSECONDS };

	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	dup2(creat("stdout", 0600), STDOUT_FILENO);
	dup2(creat("stderr", 0600), STDERR_FILENO);
	signal(SIGPROF, check_limits);
	setitimer(ITIMER_PROF, &(struct itimerval){ period, period }, NULL);
	alarm(MAX_WALL_SECONDS);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		g_autoptr(GError) error = NULL;

		if (!g_str_equal(argv[1], commands[i].name))
			continue;
		if (commands[i].run(argv + 2, &error))
			return EXIT_SUCCESS;
		fprintf(stderr, "perfk: %s\n", error->message);
		return EXIT_FAILURE;
	}
	return perfk_main((int)g_strv_length(argv), argv);
}

int driver_main(void)
{
	g_autofree char *line = NULL;
	size_t capacity = 0;

	for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
		line[length - 1] = 0;

		const pid_t child = fork();
		int status;

		if (child == 0) {
			status = run(g_strsplit(line, "\t", -1));
			fflush(stdout);
			_exit(status); /* without the slow search for leaks */
		}
		if (child < 0 || waitpid(child, &status, 0) != child)
			return EXIT_FAILURE;
		dprintf(STDOUT_FILENO, "%d\n", status);
	}
	return EXIT_SUCCESS;
}

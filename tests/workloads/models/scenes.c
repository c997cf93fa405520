/* Small programs on the example library, which bring out the defects that tests plant in it. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../examples/sockets/huddle.h"

enum {
	MEMBERS = 3,
	SHARED = 7
};

/* Rank 3 comes once another has left, or gives up. The recording does not see this pipe. */
static int has_left[2];

static void straggler(int rank)
{
	if (rank == MEMBERS)
		poll(&(struct pollfd){ has_left[0], POLLIN }, 1, 20000);
	huddle_barrier(); /* the straggler's barrier */
	if (write(has_left[1], "", 1) != 1)
		exit(1);
}

static void meeting(int rank)
{
	huddle_barrier(); /* the only barrier */
}

static void one_writer(int rank)
{
	if (rank == 1)
		huddle_write(SHARED, 42); /* the only write */
	huddle_barrier();
	huddle_read(SHARED); /* the only read */
	huddle_barrier();
}

static void two_writers(int rank)
{
	if (rank != MEMBERS)
		huddle_write(SHARED, rank); /* the rival writes */
	huddle_barrier();
}

/* Has each kind of event before and after the pause, in which all but rank 1 are in a barrier. */
static void pausing(int rank)
{
	one_writer(rank);
	if (rank == 1) {
		fputs("ready\n", stderr);
		getchar();
	}
	huddle_barrier();
	one_writer(rank);
}

/* Far more events than a budget allows, in so little time. */
static void flood(int rank)
{
	one_writer(rank);
	for (int turn = 0; rank == 1 && turn < 3000000; turn++)
		huddle_read(SHARED);
	one_writer(rank);
}

/* Stops the recorder, which is the hub's parent, and meanwhile overfills its ring. */
static pid_t recorder;

static void overflow(int rank)
{
	sleep(3); /* Where a new process cannot be held, its probes come late. */
	one_writer(rank);
	if (rank == 1) {
		kill(recorder, SIGSTOP);
		for (int turn = 0; turn < 40000; turn++)
			huddle_read(SHARED);
	}
	one_writer(rank);
	if (rank == 1)
		kill(recorder, SIGCONT);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*member)(int rank);
	} scenes[] = {
		{ "straggler", straggler },   { "meeting", meeting },
		{ "one_writer", one_writer }, { "two_writers", two_writers },
		{ "pausing", pausing },	      { "flood", flood },
		{ "overflow", overflow },
	};

	recorder = getppid();
	for (size_t i = 0; argc == 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(scenes[i].name, argv[1]) == 0 && pipe(has_left) == 0) {
			huddle_run(MEMBERS, scenes[i].member);
			return 0;
		}
	}
	return 2;
}

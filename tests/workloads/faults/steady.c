/*
 * Gives every experiment something to see, in rounds that each check their own results. It prints
 * "running" after the first, and "finished" before it exits with status 7.
 *
 *   steady           until a file named "stop" exists
 *   steady ROUNDS    that many, 0.1 s of work and 0.1 s of sleep, between two checkpoints
 */
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "burn.h"

#ifndef DEPTH
#define DEPTH 0
#endif

enum {
	STATUS = 7,
	TERMS = 100,
	PAGE = 4096
};

static int sink;

FRAME long step(long round)
{
	long *terms = malloc(TERMS * sizeof(*terms)), sum = 0;

	for (int i = 0; i < TERMS; i++)
		((volatile long *)terms)[i] = round + i;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
	for (int i = 0; i < TERMS; i++)
		sum += terms[i];
	free(terms);
	return sum;
}

FRAME void touch_page(void)
{
	char *page = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(page != MAP_FAILED, "mmap");
	*(volatile char *)page = 1;
	munmap(page, PAGE);
}

/* A deep stack makes large records. */
FRAME void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		touch_page();
}

FRAME void play(long round)
{
	volatile double zero = 0;

	check(step(round) == TERMS * round + TERMS * (TERMS - 1) / 2, "the sum");
	check(isinf(1 / zero), "the quotient");
	check(write(sink, "x", 1) == 1, "write");
	descend(DEPTH);
#ifdef WITH_MPI
	long copy = -1;

	MPI_Allreduce(&round, &copy, 1, MPI_LONG, MPI_SUM, MPI_COMM_SELF);
	check(copy == round, "the reduction");
#endif
}

static void *idle(void *unused)
{
	return NULL;
}

static void have_offspring(void)
{
	pthread_t thread;
	int status;

	check(!pthread_create(&thread, NULL, idle, NULL) && !pthread_join(thread, NULL), "thread");
	if (fork() == 0) {
		touch_page();
		_exit(STATUS);
	}
	check(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == STATUS, "the child");
}

static void say(const char *word)
{
#ifdef WITH_MPI
	int rank;

	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank)
		return;
#endif
	puts(word);
	fflush(stdout);
}

static void play_until_stopped(void)
{
	for (long round = 1; access("stop", F_OK) != 0; round++) {
		play(round);
		if (round % 16 == 0)
			have_offspring();
		check(usleep(5000) == 0, "usleep");
	}
}

FRAME void rest(void)
{
	usleep(100000);
}

FRAME void play_counted(long rounds)
{
	checkpoint("ready");
	for (long round = 0; round < rounds; round++)
		play(round);
	BURN(0.1);
	rest();
	checkpoint("done");
}

FRAME int main(int argc, char **argv)
{
#ifdef WITH_MPI
	MPI_Init(&argc, &argv);
#endif
	sink = open("/dev/null", O_WRONLY);
	/* No page is to be touched for the first time between the checkpoints. */
	play(0);
	BURN(0.001);
	usleep(1);
	say("running");
	if (argc > 1)
		play_counted(atol(argv[1]));
	else
		play_until_stopped();
	play(0);
	say("finished");
#ifdef WITH_MPI
	MPI_Finalize();
#endif
	return STATUS;
}

/*
 * Reads three arrays for 70%, 20% and 10% of its time, after a thread has touched each first.
 * Arguments: "global" or "heap", the seconds, and anything more to wait for input at the start.
 */
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "burn.h"

#ifndef PAGES
#define PAGES 2048
#endif
#define COUNT (PAGES * 4096 / sizeof(double))
#define LARGE_ODD_STEP 4099

double hot[COUNT], warm[COUNT], cool[COUNT];
static double *arrays[3] = { hot, warm, cool };

FRAME static double *make_hot(void)
{
	return malloc(sizeof(hot));
}

FRAME static double *make_warm(void)
{
	return malloc(sizeof(warm));
}

FRAME static double *make_cool(void)
{
	return malloc(sizeof(cool));
}

/* Side by side, so that their faults alternate. */
FRAME static void *fill_two(void *unused)
{
	prctl(PR_SET_NAME, "filler");
	for (size_t i = 0; i < COUNT; i += 512)
		arrays[0][i] = arrays[1][i] = 1;
	return unused;
}

FRAME static void fill_last(void)
{
	for (size_t i = 0; i < COUNT; i += 512)
		arrays[2][i] = 1;
}

/* Each address depends on the last value, so the loads take the time even in a large cache. */
FRAME static size_t sweep(register const double *array, double seconds)
{
	const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
	register size_t at = 0;

	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		for (register int i = 0; i < 100000; i++)
			at = (at + LARGE_ODD_STEP + 2 * (long)array[at]) % COUNT;
	return at;
}

int main(int argc, char **argv)
{
	static const double shares[] = { 0.7, 0.2, 0.1 };
	pthread_t filler;
	size_t sum = 0;

	check(argc > 2 && !prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), "start");
	if (argc > 3)
		checkpoint("ready");
	if (!strcmp(argv[1], "heap")) {
		arrays[0] = make_hot();
		arrays[1] = make_warm();
		arrays[2] = make_cool();
	}
	check(!pthread_create(&filler, NULL, fill_two, NULL) && !pthread_join(filler, NULL),
	      "thread");
	fill_last();
	for (int i = 0; i < 3; i++)
		sum += sweep(arrays[i], shares[i] * atof(argv[2]));
	return sum >= 3 * COUNT;
}

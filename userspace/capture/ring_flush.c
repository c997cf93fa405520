#include "userspace/capture/ring_flush.h"

#include <sched.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/fd.h"
#include "userspace/capture/perf_records.h"

#define MAX_CPUS 8192

/* Renaming the thread, even to the name that it has, makes a record where it runs. */
static void rename_self_on(int cpu)
{
	cpu_set_t home[MAX_CPUS / CPU_SETSIZE], there[MAX_CPUS / CPU_SETSIZE] = { 0 };
	char name[16] = "";

	CPU_SET_S(cpu, sizeof(there), there);
	if (sched_getaffinity(0, sizeof(home), home) || sched_setaffinity(0, sizeof(there), there))
		return;
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, name);
	sched_setaffinity(0, sizeof(home), home);
}

void ring_flush_losses(int fd, int cpu)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true,
					.exclude_hv = true,
					.comm = true,
					.use_clockid = true,
					.clockid = CLOCK_MONOTONIC };

	perf_records_ask_for_origins(&attr);

	AUTO_FD int own =
		(int)syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (own >= 0 && !ioctl(own, PERF_EVENT_IOC_SET_OUTPUT, fd))
		rename_self_on(cpu);
}

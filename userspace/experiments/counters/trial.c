#include "userspace/experiments/counters/trial.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/fd.h"
#include "symbolize/machine.h"
#include "userspace/system.h"
#include "userspace/system/probe.h"

enum {
	LOAD_BYTES = 1 << 20,
	LOAD_STEPS = 20000,
};

#define BIT(event) (UINT64_C(1) << (event))

/* Software events that the scheduler raises, in kernel mode. */
#define IN_KERNEL_ONLY \
	(BIT(PERF_COUNT_SW_CONTEXT_SWITCHES) | BIT(PERF_COUNT_SW_CPU_MIGRATIONS) | \
	 BIT(PERF_COUNT_SW_CGROUP_SWITCHES))
#define FIXED_UP (BIT(PERF_COUNT_SW_ALIGNMENT_FAULTS) | BIT(PERF_COUNT_SW_EMULATION_FAULTS))
#define NEVER_RAISED \
	((MACHINE_IS_X86_64 ? FIXED_UP : 0) | BIT(PERF_COUNT_SW_DUMMY) | \
	 BIT(PERF_COUNT_SW_BPF_OUTPUT))

static bool is_software(const struct perf_event_attr *attr, uint64_t events)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config < 64 &&
	       (events & BIT(attr->config));
}

/* Faults pages in, misses the first cache and mispredicts branches. */
static void run_load(void)
{
	uint8_t *memory =
		mmap(NULL, LOAD_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	volatile uint8_t *bytes = memory;
	uint32_t state = 1;

	if (memory == MAP_FAILED)
		return;
	for (int i = 0; i < LOAD_STEPS; i++) {
		state = state * 1664525 + 1013904223;
		if (state >> 31)
			bytes[(state >> 8) % LOAD_BYTES]++;
	}
	munmap(memory, LOAD_BYTES);
}

/* For any other event, a count of 0 proves nothing. */
static bool load_raises(const struct perf_event_attr *attr)
{
	const uint64_t cache_and_operation = attr->config & 0xffff;

	if (attr->exclude_user)
		return false;
	if (attr->type == PERF_TYPE_HARDWARE)
		return attr->config != PERF_COUNT_HW_CACHE_MISSES;
	if (attr->type == PERF_TYPE_HW_CACHE)
		return cache_and_operation == PERF_COUNT_HW_CACHE_L1D ||
		       cache_and_operation == PERF_COUNT_HW_CACHE_DTLB;
	return is_software(attr, BIT(PERF_COUNT_SW_TASK_CLOCK) | BIT(PERF_COUNT_SW_PAGE_FAULTS) |
					 BIT(PERF_COUNT_SW_PAGE_FAULTS_MIN));
}

static bool counts_under_load(struct perf_event_attr attr, GError **error)
{
	struct {
		uint64_t count, time_running;
	} reading = { 0 };

	attr.disabled = true;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;

	AUTO_FD int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 && (errno == ENOENT || errno == EOPNOTSUPP || errno == EINVAL))
		return fail(error, "this processor and kernel do not have the event");
	if (fd < 0)
		return fail_errno(error, "the kernel does not open the event");
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	run_load();
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	if (read(fd, &reading, sizeof(reading)) != sizeof(reading))
		return fail_errno(error, "the event cannot be read");
	if (reading.count == 0 && load_raises(&attr))
		return fail(error, "the event opens, but counts nothing");
	return reading.time_running > 0 ||
	       fail(error, "the event opens, but gets no counter: another tool holds them all");
}

static bool probe_hardware(GError **error)
{
	g_autoptr(Counter) cycles = counter_resolve("cycles", SCOPE_USER, NULL);

	return counts_under_load(cycles->events[0].attr, NULL) ||
	       fail(error, "no hardware counter counts on this machine (a virtual machine needs a "
			   "virtual PMU)");
}

bool hardware_counts(GError **error)
{
	static struct probe probe = { probe_hardware };

	return probe_passes(&probe, error);
}

static bool event_counts(const struct perf_event_attr *attr, GError **error)
{
	const bool in_kernel_only = is_software(attr, IN_KERNEL_ONLY);

	if (is_software(attr, NEVER_RAISED))
		return fail(error, "the kernel never raises this event on " MACHINE_NAME);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return fail(error, "it is a tracepoint, not a counter");
	if (attr->type != PERF_TYPE_SOFTWARE && !hardware_counts(error))
		return false;
	if ((in_kernel_only || !attr->exclude_kernel) && !system_can_sample_kernel(error)) {
		g_prefix_error(error, "it counts in kernel mode, and ");
		return false;
	}
	if (in_kernel_only && attr->exclude_kernel)
		return fail(error, "it never occurs in user mode: leave out the modifier");
	return counts_under_load(*attr, error);
}

struct counter *counter_try(const char *name, GError **error)
{
	g_autoptr(Counter) counter = counter_resolve(
		name, system_can_sample_kernel(NULL) ? SCOPE_ALL : SCOPE_USER, error);

	for (unsigned i = 0; counter && i < counter->count; i++)
		if (!event_counts(&counter->events[i].attr, error))
			return NULL;
	return g_steal_pointer(&counter);
}

void keep_counting_names(GPtrArray *names)
{
	for (guint i = names->len; i-- > 0;) {
		g_autoptr(Counter) counter = counter_try(names->pdata[i], NULL);

		if (!counter)
			g_ptr_array_remove_index(names, i);
	}
}

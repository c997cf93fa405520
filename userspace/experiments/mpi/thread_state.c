#include "userspace/experiments/mpi/thread_state.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/fd.h"
#include "bpf/records.h"
#include "userspace/capture/sampled_registers.h"
#include "userspace/process/procfs.h"

#define PERIOD_NS 1003010
#define RING_BYTES ((size_t)(1 + 4) * PAGE_BYTES)
/* A thread that yields gets little of a busy CPU, and any may fall asleep instead. */
#define ATTEMPTS 60
#define ATTEMPT_MS 50

struct sample {
	struct perf_event_header header;
	uint64_t abi, registers[G_N_ELEMENTS(sampled_registers)], size;
	uint8_t stack[sizeof(((struct thread_state *)NULL)->stack)];
	uint64_t filled;
};

size_t read_process_memory(pid_t pid, uint64_t address, void *buffer, size_t size)
{
	const struct iovec local = { buffer, size }, remote = { (void *)(uintptr_t)address, size };
	const ssize_t count = process_vm_readv(pid, &local, 1, &remote, 1, 0);

	return MAX(count, 0);
}

/* The file holds "running", or a system call's number and arguments, and then rsp and rip. */
static bool read_sleeping(int directory, struct thread_state *state)
{
	g_autoptr(GString) text = procfs_read(directory, "syscall", SIZE_MAX);

	if (!text)
		return false;

	g_auto(GStrv) words = g_strsplit(text->str, " ", 0);
	const guint count = g_strv_length(words);

	if (count < 3)
		return false;
	state->registers.value[REGISTER_SP] = g_ascii_strtoull(words[count - 2], NULL, 0);
	state->registers.value[REGISTER_PC] = g_ascii_strtoull(words[count - 1], NULL, 0);
	state->registers.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
	state->size = 0;
	state->sleeps = true;
	return true;
}

static bool take_sample(const struct sample *sample, struct thread_state *state)
{
	if (sample->header.type != PERF_RECORD_SAMPLE || sample->header.size != sizeof(*sample) ||
	    sample->abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	state->sleeps = false;
	state->registers.known = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(sampled_registers); i++) {
		state->registers.value[sampled_registers[i].dwarf] = sample->registers[i];
		state->registers.known |= REGISTER_BIT(sampled_registers[i].dwarf);
	}
	state->size = MIN(sample->filled, sizeof(state->stack));
	memcpy(state->stack, sample->stack, state->size);
	return true;
}

static bool read_running(pid_t tid, int directory, struct thread_state *state)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.sample_period = PERIOD_NS,
					.sample_type =
						PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
					.sample_stack_user = sizeof(state->stack),
					.wakeup_events = 1,
					.disabled = true };

	for (size_t i = 0; i < G_N_ELEMENTS(sampled_registers); i++)
		attr.sample_regs_user |= UINT64_C(1) << sampled_registers[i].perf;

	AUTO_FD int fd =
		(int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	/* Being writable, the ring keeps its first record. */
	uint8_t *ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		return false;
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	for (int i = 0; i < ATTEMPTS; i++)
		if (poll(&(struct pollfd){ fd, POLLIN }, 1, ATTEMPT_MS) > 0 ||
		    read_sleeping(directory, state))
			break;
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);

	const bool taken = take_sample((const struct sample *)(ring + PAGE_BYTES), state);

	munmap(ring, RING_BYTES);
	return taken || state->sleeps;
}

bool thread_state_read(pid_t tid, struct thread_state *state)
{
	AUTO_FD int directory = procfs_open(tid);

	state->sleeps = false;
	return read_sleeping(directory, state) || read_running(tid, directory, state);
}

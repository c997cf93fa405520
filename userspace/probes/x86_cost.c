#include "userspace/probes/x86_cost.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/fd.h"
#include "userspace/probes/links.h"
#include "userspace/process/procfs.h"

#define ROUNDS 5
#define CALLS_PER_ROUND 40
/* For when perfk cannot probe itself: those of a virtual machine. */
#define USUAL_EMULATED_NS 1000
#define USUAL_STEPPED_NS 5000

/* The kernel emulates a push, and steps over a return. */
void perfk_emulated_probe(void);
void perfk_stepped_probe(void);
#if defined(__x86_64__)
__asm__(".pushsection .text\n"
	"perfk_emulated_probe: push %rbx; pop %rbx; ret\n"
	"perfk_stepped_probe: ret\n"
	".popsection");
#else
/* No probe is ever set here. */
void perfk_emulated_probe(void)
{
}

void perfk_stepped_probe(void)
{
}
#endif

struct own_code {
	uint64_t address, offset;
	char file[64]; /* not /proc/self/exe, which may be a bundled loader */
};

static void find_offset(void *context, const struct mapping_info *mapping)
{
	struct own_code *code = context;

	if (code->address < mapping->start || code->address >= mapping->end)
		return;
	code->offset = code->address - mapping->start + mapping->offset;
	snprintf(code->file, sizeof(code->file), "/proc/self/map_files/%" PRIx64 "-%" PRIx64,
		 mapping->start, mapping->end);
}

static double cost_of(void (*function)(void), double usual)
{
	AUTO_FD int program = links_load_empty_program();
	const uint64_t cookie = 0;
	struct own_code code = { (uintptr_t)function };
	int64_t best = INT64_MAX;

	procfs_mappings(getpid(), find_offset, &code, NULL);

	AUTO_FD int file = open(code.file, O_RDONLY | O_CLOEXEC);
	GArray *links = file >= 0 ? links_attach(&(struct link_request){ program, file, getpid(),
									 &code.offset, &cookie, 1 },
						 NULL)
				  : NULL;

	if (!links)
		return usual;
	for (int round = 0; round < ROUNDS; round++) {
		const int64_t start = clock_ns(CLOCK_MONOTONIC);

		for (int i = 0; i < CALLS_PER_ROUND; i++)
			function();

		const int64_t taken = clock_ns(CLOCK_MONOTONIC) - start;

		best = MIN(best, taken);
	}
	links_detach(links);
	return (double)best / CALLS_PER_ROUND;
}

struct trap_costs measure_trap_costs(void)
{
	static struct trap_costs costs;

	if (!costs.emulated)
		costs = (struct trap_costs){ cost_of(perfk_emulated_probe, USUAL_EMULATED_NS),
					     cost_of(perfk_stepped_probe, USUAL_STEPPED_NS) };
	return costs;
}

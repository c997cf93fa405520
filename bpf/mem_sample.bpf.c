/* Samples of data accesses, with their stacks. Each source gets a copy of this object. */
#include "bpf/mem_sample.h"
#include "bpf/stack.bpf.h"

#include <linux/bpf_perf_event.h>

/* In each period of about a second, a CPU takes its first faults all, and then ever fewer. */
#define FAULT_PERIOD_BITS 30
#define FAULTS_ALL_TAKEN 256
#define TAKEN_PER_DOUBLING 64

#define LARGEST_LINKED_FRAME (64 << 20)

/* Of enum perf_event_sample_format. */
#define HAS_ADDRESS (1 << 3)
#define HAS_WEIGHT (1 << 14)
#define HAS_DATA_SOURCE (1 << 15)

const volatile __u32 source = SOURCE_TIMER;

/* The program's context does not show the latency and the data source, but leads to them. */
struct perf_sample_data___kernel {
	__u64 sample_flags, addr;
	union perf_sample_weight___kernel {
		__u64 full;
	} KERNEL_TYPE weight;
	union perf_mem_data_src___kernel {
		__u64 val;
	} KERNEL_TYPE data_src;
} KERNEL_TYPE;

struct bpf_perf_event_data_kern___kernel {
	struct perf_sample_data___kernel *data;
} KERNEL_TYPE;

struct sampling_state {
	__u64 period, faults, stride, chosen;
	struct access_record access;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sampling_state);
} states SEC(".maps");

/*
 * The faults that this one stands for, or 0. It takes one at random from each run of `stride`: at
 * a fixed place, it would see only one of two arrays that are filled side by side.
 */
static __always_inline __u64 weigh_fault(struct sampling_state *state)
{
	const __u64 period = bpf_ktime_get_ns() >> FAULT_PERIOD_BITS;

	if (state->period != period) {
		state->period = period;
		state->faults = 0;
	}

	const __u64 number = state->faults++;

	if (number < FAULTS_ALL_TAKEN)
		return 1;
	if (!(number & (number - 1)))
		state->stride = number / TAKEN_PER_DOUBLING;

	const __u64 place = number & (state->stride - 1);

	if (!place)
		state->chosen = bpf_get_prandom_u32() & (state->stride - 1);
	return place == state->chosen ? state->stride : 0;
}

/*
 * Linux 6.1 runs the program before it clears what the PMU has left unset, such as the latency of
 * a hit with IBS. Kernels without the flags clear everything first.
 */
static __always_inline void read_measured(const struct bpf_perf_event_data *context,
					  struct access_record *access)
{
	const struct bpf_perf_event_data_kern___kernel *whole = (const void *)context;
	const struct perf_sample_data___kernel *data = BPF_CORE_READ(whole, data);
	const __u64 set = bpf_core_field_exists(data->sample_flags)
				  ? BPF_CORE_READ(data, sample_flags)
				  : ~0ULL;

	access->address = set & HAS_ADDRESS ? BPF_CORE_READ(data, addr) : 0;
	if (source < SOURCE_PMU)
		return;
	access->latency = set & HAS_WEIGHT ? BPF_CORE_READ(data, weight.full) : 0;
	access->data_source = set & HAS_DATA_SOURCE ? BPF_CORE_READ(data, data_src.val) : 0;
}

/* False for a sample that is not wanted. */
static __always_inline bool read_sample(struct bpf_perf_event_data *context,
					struct sampling_state *state)
{
	struct access_record *access = &state->access;

	access->source = source;
	access->pc = PT_REGS_IP(&context->regs);
	access->weight = context->sample_period;
	if (source == SOURCE_FAULTS) {
		/* The fetch of an instruction touches no data. */
		if (context->addr - access->pc < LONGEST_INSTRUCTION)
			return false;
		access->weight = weigh_fault(state);
		if (!access->weight)
			return false;
	} else if (is_kernel_address(access->pc)) {
		return false;
	}
	if (source != SOURCE_TIMER)
		read_measured(context, access);
	return true;
}

static __always_inline void read_links(struct access_record *access)
{
	__u64 below = access->registers[DUMP_SP], bp = access->registers[DUMP_BP];

	__builtin_memset(access->links, 0, sizeof(access->links));
	for (int i = 0; i < FRAME_LINKS; i++) {
		struct frame_link *link = &access->links[i];

		if (bp - below > LARGEST_LINKED_FRAME ||
		    bpf_probe_read_user(link, sizeof(*link), (const void *)bp))
			return;
		below = bp + sizeof(*link);
		bp = link->bp;
	}
}

/* No kernel frames: the kernel would then refuse this program on a precise event. */
static __always_inline bool send_access(struct access_record *access, struct walk *walk,
					const struct target *target)
{
	struct walker *walker = walk->walker;

	dump_all_registers(target->task, user_registers(target->task), &walker->dump);
	__builtin_memcpy(access->registers, walker->dump.registers, sizeof(access->registers));
	access->thread_pointer = thread_pointer(target->task);
	read_links(access);
	fill_header(&access->header, target, RECORD_ACCESS, bpf_ktime_get_ns());
	if (!send_from_nmi(access, sizeof(*access), BPF_RB_NO_WAKEUP))
		return false;
	fill_header(&walker->record.header, target, RECORD_STACK, access->header.time + 1);
	walker->record.value = access->header.time;
	take_user_stack(walk, target);
	return send_stack(walker);
}

SEC("perf_event")
int sample_access(struct bpf_perf_event_data *context)
{
	const __u32 zero = 0;
	struct target target;
	struct walk walk;

	if (!find_target(&target) || why_no_user_stack(target.task) != STACK_WHOLE)
		return 0;

	struct sampling_state *state = bpf_map_lookup_elem(&states, &zero);

	if (state && read_sample(context, state) && find_walker(0, &walk) &&
	    !send_access(&state->access, &walk, &target))
		count(source == SOURCE_FAULTS ? COUNTER_LOST_TOUCHES : COUNTER_LOST_ACCESSES);
	return 0;
}

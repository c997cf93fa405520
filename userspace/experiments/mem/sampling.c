/* The mem experiment's samples: data addresses from the PMU or a timer, and page faults. */
#include "base/clock.h"
#include "mem_sample.skel.h"
#include "userspace/experiments/mem/sampling_pmu.h"
#include "userspace/experiments/mem/sampling_streams.h"
#include "userspace/experiments/sampler.h"

struct source {
	struct mem_sample_bpf *bpf;
	struct sampler sampler;
	struct perf_events *leader;
};

struct sampling {
	struct recorder *recorder;
	struct source sources[ACCESS_SOURCES];
	struct sampled_streams *streams;
	bool skips_loads;
	GArray *waiting; /* by CPU, the access_record whose stack comes next */
};

static void close_source(struct source *source)
{
	sampler_deinit(&source->sampler);
	g_clear_pointer(&source->leader, perf_events_close);
	g_clear_pointer(&source->bpf, mem_sample_bpf__destroy);
}

static void sampling_destroy(void *state)
{
	struct sampling *sampling = state;

	for (int i = 0; i < ACCESS_SOURCES; i++)
		close_source(&sampling->sources[i]);
	sampled_streams_destroy(sampling->streams);
	g_array_unref(sampling->waiting);
	g_free(sampling);
}

static bool open_in_group(struct source *source, const struct target *target,
			  const struct perf_event_attr *leader, struct perf_event_attr attr,
			  GError **error)
{
	if (target_kind(target) == TARGET_NODE)
		return fail(error, "this processor's loads are not sampled for a whole node");
	source->leader = perf_events_open(leader, REACH_TASKS, target, error);
	if (!source->leader)
		return false;
	attr.inherit = true;
	source->sampler.events = perf_events_open_beside(&attr, source->leader, true, error);
	return source->sampler.events &&
	       perf_events_attach_program(source->sampler.events,
					  bpf_program__fd(source->bpf->progs.sample_access), error);
}

/* `leader` is NULL for an event that needs no group. */
static bool open_source(struct sampling *sampling, enum access_source kind,
			struct perf_event_attr attr, const struct perf_event_attr *leader,
			GError **error)
{
	struct recorder *recorder = sampling->recorder;
	const struct session_options *options = recorder_options(recorder);
	struct source *source = &sampling->sources[kind];

	source->bpf = mem_sample_bpf__open();
	if (!source->bpf)
		return fail_errno(error, "cannot open the BPF program that samples data addresses");
	source->bpf->rodata->source = kind;
	if (!recorder_load(recorder, source->bpf->skeleton, error))
		return false;
	if (leader)
		return open_in_group(source, recorder_target(recorder), leader, attr, error);
	source->sampler.on_tasks = options->is_rank;
	return sampler_init(&source->sampler, recorder, attr, options->frequency,
			    source->bpf->progs.sample_access, error);
}

/* The rate of accesses is not known, so the kernel adjusts the period, which each sample tells. */
static bool open_pmu(struct sampling *sampling, GError **error)
{
	struct memory_events events;

	if (!memory_events_find(PMU_DIRECTORY, &events, error))
		return false;
	events.loads.freq = events.stores.freq = true;
	events.loads.sample_freq = events.stores.sample_freq =
		recorder_options(sampling->recorder)->frequency;
	if (!open_source(sampling, SOURCE_PMU, events.loads,
			 events.has_leader ? &events.leader : NULL, error) ||
	    (events.has_stores &&
	     !open_source(sampling, SOURCE_PMU_STORES, events.stores, NULL, error))) {
		close_source(&sampling->sources[SOURCE_PMU]);
		close_source(&sampling->sources[SOURCE_PMU_STORES]);
		return false;
	}
	recorder_set_fact(sampling->recorder, "mem_method", "%s", events.method);
	sampling->skips_loads = events.skips_loads;
	return true;
}

static bool open_timer(struct sampling *sampling, const GError *why, GError **error)
{
	const struct perf_event_attr timer = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_SECOND / recorder_options(sampling->recorder)->frequency,
		.exclude_kernel = true,
	};

	recorder_set_fact(sampling->recorder, "mem_method",
			  "decoded timer samples: a time-weighted estimate");
	recorder_set_fact(sampling->recorder, "mem_without_pmu", "%s", why->message);
	return open_source(sampling, SOURCE_TIMER, timer, NULL, error);
}

static void *sampling_create(const struct mem *mem, GError **error)
{
	/* The BPF program sees every fault, and chooses among them. */
	const struct perf_event_attr faults = { .type = PERF_TYPE_SOFTWARE,
						.config = PERF_COUNT_SW_PAGE_FAULTS,
						.sample_period = 1,
						.sample_type = PERF_SAMPLE_ADDR };
	struct sampling *sampling = g_new0(struct sampling, 1);
	g_autoptr(GError) no_pmu = NULL;

	sampling->recorder = mem->recorder;
	sampling->waiting = g_array_new(false, true, sizeof(struct access_record));

	const bool has_pmu = open_pmu(sampling, &no_pmu);

	if ((has_pmu || open_timer(sampling, no_pmu, error)) &&
	    open_source(sampling, SOURCE_FAULTS, faults, NULL, error))
		sampling->streams = sampled_streams_create(mem, has_pmu, error);
	if (!sampling->streams) {
		sampling_destroy(sampling);
		return NULL;
	}
	if (sampling->skips_loads)
		sampled_streams_mark_reads(sampling->streams);
	return sampling;
}

/* Those that start and stop a source; NULL for one that is not in use. */
static struct perf_events *switch_of(const struct source *source)
{
	return source->leader ? source->leader : source->sampler.events;
}

static bool sampling_start(void *state, GError **error)
{
	struct sampling *sampling = state;

	for (int i = 0; i < ACCESS_SOURCES; i++) {
		struct perf_events *events = switch_of(&sampling->sources[i]);

		if (events && !perf_events_enable(events, error))
			return false;
	}
	return true;
}

static void sampling_handle(void *state, const struct record_header *record, size_t size)
{
	struct sampling *sampling = state;
	const struct stack_record *stack = (const struct stack_record *)record;
	struct event place = { 0 };

	if (record->type != RECORD_ACCESS && record->type != RECORD_STACK)
		return;
	if (record->cpu >= sampling->waiting->len)
		g_array_set_size(sampling->waiting, record->cpu + 1);

	struct access_record *access =
		&g_array_index(sampling->waiting, struct access_record, record->cpu);

	if (record->type == RECORD_ACCESS)
		*access = *(const struct access_record *)record;
	else if (!stack->key && stack->value == access->header.time &&
		 recorder_place_sample(sampling->recorder, record, size, &place))
		sampled_streams_add(sampling->streams, access, stack, place);
}

static void sampling_tick(void *state)
{
	const struct sampling *sampling = state;
	struct recorder *recorder = sampling->recorder;

	recorder_set_loss(recorder, "lost_accesses", UNIT_COUNT,
			  (double)recorder_counter(recorder, COUNTER_LOST_ACCESSES),
			  "of the samples of data addresses found the ring full; a lower -F helps");
	recorder_set_loss(recorder, "lost_touches", UNIT_COUNT,
			  (double)recorder_counter(recorder, COUNTER_LOST_TOUCHES),
			  "of the samples of page faults found the ring full");
	sampled_streams_tick(sampling->streams);
}

static void sampling_stop(void *state)
{
	struct sampling *sampling = state;

	for (int i = 0; i < ACCESS_SOURCES; i++)
		perf_events_disable(switch_of(&sampling->sources[i]));
}

const struct mem_part sampling_part = {
	.create = sampling_create,
	.start = sampling_start,
	.handle = sampling_handle,
	.tick = sampling_tick,
	.stop = sampling_stop,
	.destroy = sampling_destroy,
};

#include "userspace/experiments/mem/sampling_streams.h"

#include "base/clock.h"
#include "userspace/experiments/mem/data_map.h"
#include "userspace/experiments/mem/sampling_pmu.h"
#include "userspace/experiments/mem/sampling_x86.h"
#include "userspace/stacks/code.h"

#define MOST_FRAMES 64
/* Above the latency, some processors put other figures. */
#define LATENCY_MASK UINT32_MAX

enum {
	TIMER_PERIOD = ACCESS_FIELDS,
	TIMER_FIELDS,
};

enum {
	PMU_LATENCY = ACCESS_FIELDS,
	PMU_LEVEL,
	PMU_SERVED, /* one for each known level */
	PMU_FIELDS = PMU_SERVED + LEVEL_UNKNOWN,
};

static const struct {
	const char *name, *metric, *description;
} levels[] = {
	[LEVEL_L1] = { "l1", "mem_from_l1", "reads that L1 served, estimated" },
	[LEVEL_FILL_BUFFER] = { "fill_buffer", "mem_from_fill_buffer",
				"reads of a line on its way into L1, estimated" },
	[LEVEL_L2] = { "l2", "mem_from_l2", "reads that L2 served, estimated" },
	[LEVEL_L3] = { "l3", "mem_from_l3", "reads that L3 served, estimated" },
	[LEVEL_MEMORY] = { "memory", "mem_from_memory",
			   "reads that local memory served, estimated" },
	[LEVEL_REMOTE] = { "remote", "mem_from_remote",
			   "reads that another node served, estimated" },
	[LEVEL_UNKNOWN] = { "unknown" },
};

static const struct {
	const char *name, *text;
} uncharged[ACCESS_VERDICTS] = {
	[VERDICT_OVERWRITTEN] = { "overwritten_addresses",
				  "of sampled time is charged to no data: it went to loads that "
				  "overwrite their own address, as in following pointers" },
	[VERDICT_SCATTERED] = { "gathered_addresses",
				"of sampled time is charged to no data: it went to gathers and "
				"scatters" },
	[VERDICT_UNDECODED] = { "undecoded_instructions",
				"of sampled time is charged to no data: its instructions are in no "
				"file, or unknown to the decoder" },
};

struct sampled_streams {
	struct recorder *recorder;
	struct data_map *map;
	struct access_decoder *decoder; /* NULL with the PMU */
	stream_id accesses, touches;
	uint64_t nanoseconds[ACCESS_VERDICTS];
};

struct sample {
	const struct access_record *record;
	struct data_access access;
	struct event event;
};

static struct field_definition count_field(struct recorder *recorder, const char *name,
					   const char *metric, const char *description)
{
	return (struct field_definition){ name, FIELD_INTEGER,
					  recorder_define_metric(recorder, metric, UNIT_COUNT,
								 NO_ID, description) };
}

static stream_id define_timer_stream(struct recorder *recorder)
{
	const struct field_definition fields[] = {
		count_field(recorder, "reads", "mem_reads",
			    "samples in reads: a time-weighted estimate, not a count of reads"),
		count_field(recorder, "writes", "mem_writes",
			    "samples in writes: a time-weighted estimate, not a count of writes"),
		{ "period", FIELD_NANOSECONDS,
		  recorder_define_metric(recorder, "mem_time", UNIT_SECONDS, NO_ID,
					 "CPU time in instructions that access memory, sampled") },
	};

	return data_map_define_stream(recorder, ACCESSES_STREAM, STREAM_SAMPLES, fields,
				      G_N_ELEMENTS(fields));
}

static stream_id define_pmu_stream(struct recorder *recorder)
{
	struct field_definition fields[PMU_FIELDS - DATA_KEY_FIELDS] = {
		count_field(recorder, "reads", "mem_reads", "reads, estimated from samples"),
		count_field(recorder, "writes", "mem_writes", "writes, estimated from samples"),
		count_field(recorder, "latency", "mem_latency",
			    "cycles that reads took, estimated"),
		{ "level", FIELD_STRING, NO_ID },
	};

	for (int i = 0; i < LEVEL_UNKNOWN; i++)
		fields[PMU_SERVED - DATA_KEY_FIELDS + i] = count_field(
			recorder, levels[i].name, levels[i].metric, levels[i].description);
	return data_map_define_stream(recorder, ACCESSES_STREAM, STREAM_SAMPLES, fields,
				      G_N_ELEMENTS(fields));
}

struct sampled_streams *sampled_streams_create(const struct mem *mem, bool from_pmu, GError **error)
{
	struct recorder *recorder = mem->recorder;
	struct sampled_streams streams = { recorder, mem->map };

	if (!from_pmu) {
		streams.decoder = access_decoder_create(error);
		if (!streams.decoder)
			return NULL;
	}
	streams.accesses = from_pmu ? define_pmu_stream(recorder) : define_timer_stream(recorder);

	const struct field_definition faults =
		count_field(recorder, "faults", "first_touches", "page faults on data, estimated");

	streams.touches =
		data_map_define_stream(recorder, TOUCHES_STREAM, STREAM_SAMPLES, &faults, 1);
	return g_memdup2(&streams, sizeof(streams));
}

void sampled_streams_destroy(struct sampled_streams *streams)
{
	if (streams)
		access_decoder_destroy(streams->decoder);
	g_free(streams);
}

static void mark_partial(struct catalog *catalog, const char *metric)
{
	catalog_mark_metric(catalog, catalog_find_metric(catalog, metric), METRIC_INCOMPLETE,
			    "the processor follows only a random part of the loads: shares hold, "
			    "but totals are too low, also beside writes");
}

void sampled_streams_mark_reads(const struct sampled_streams *streams)
{
	struct catalog *catalog = recorder_catalog(streams->recorder);

	mark_partial(catalog, "mem_reads");
	mark_partial(catalog, "mem_latency");
	for (int i = 0; i < LEVEL_UNKNOWN; i++)
		mark_partial(catalog, levels[i].metric);
}

/* A link counts only if it holds the return address of a frame that the walk has found. */
static size_t list_frames(const struct access_record *access, const struct stack_record *stack,
			  struct data_frame *frames)
{
	const __u64 *walked = (const __u64 *)(stack + 1);
	const size_t count = CLAMP(stack->user_count, 1, MOST_FRAMES);
	size_t link = 0;

	frames[0] = (struct data_frame){ .pc = access->registers[DWARF_RIP],
					 .sp = access->registers[DWARF_RSP],
					 .bp = access->registers[DWARF_RBP] };
	for (size_t i = 1; i < count; i++) {
		frames[i] = (struct data_frame){ .pc = walked[i] };
		if (link < FRAME_LINKS && access->links[link].return_address == walked[i] + 1)
			frames[i].bp = access->links[link++].bp;
	}
	return count;
}

static void charge(const struct sampled_streams *streams, struct sample *sample, uint64_t address,
		   int64_t *fields)
{
	struct event event = sample->event;

	sample->access.address = address;
	data_map_fill_key(streams->map, data_map_find(streams->map, &sample->access).id, fields);
	event.fields = fields;
	recorder_emit(streams->recorder, &event);
}

static const struct mapping *code_at(const struct sample *sample, uint64_t pc)
{
	const struct mapping *mapping = address_space_find(&sample->access.process->space, pc);

	return mapping && mapping->code ? mapping : NULL;
}

static void add_timer_sample(struct sampled_streams *streams, struct sample *sample)
{
	const struct access_record *record = sample->record;
	const struct mapping *mapping = code_at(sample, record->registers[DWARF_RIP]);
	const uint64_t pc = record->registers[DWARF_RIP] - (mapping ? mapping->bias : 0);
	const struct code *code = mapping ? mapping->code : &(struct code){ 0 };
	const struct access_recipe *recipe = access_recipe_at(
		streams->decoder, &(struct sampled_code){ code->serial, code->binary, code->table },
		pc);

	streams->nanoseconds[recipe->verdict] += record->weight;
	if (mapping && recipe->count && recipe->behind)
		recorder_move_sample(streams->recorder, mapping->code, pc - recipe->behind,
				     &sample->event);
	for (size_t i = 0; i < recipe->count; i++) {
		const struct memory_operand *operand = &recipe->operands[i];
		int64_t fields[TIMER_FIELDS] = {
			[ACCESS_READS] = operand->reads,
			[ACCESS_WRITES] = operand->writes,
			[TIMER_PERIOD] = (int64_t)(record->weight / recipe->count),
		};

		charge(streams, sample,
		       operand_address(operand, (const uint64_t *)record->registers,
				       record->thread_pointer),
		       fields);
	}
}

static void add_pmu_sample(const struct sampled_streams *streams, struct sample *sample)
{
	const struct access_record *record = sample->record;
	const struct data_source source = data_source_decode(record->data_source);
	const struct mapping *mapping = code_at(sample, record->pc);
	const int64_t weight = (int64_t)record->weight;
	int64_t fields[PMU_FIELDS] = { 0 };

	/* IBS tags operations of any kind. */
	if (!source.reads && !source.writes)
		return;
	fields[source.writes ? ACCESS_WRITES : ACCESS_READS] = weight;
	fields[PMU_LATENCY] =
		source.writes ? 0 : weight * (int64_t)(record->latency & LATENCY_MASK);
	fields[PMU_LEVEL] = catalog_intern_string(recorder_catalog(streams->recorder),
						  levels[source.level].name);
	/* Of a store, most processors tell only whether it hit. */
	if (!source.writes && source.level != LEVEL_UNKNOWN)
		fields[PMU_SERVED + source.level] = weight;
	/* The stack is from the interrupt, a little after the access. */
	if (mapping)
		recorder_move_sample(streams->recorder, mapping->code, record->pc - mapping->bias,
				     &sample->event);
	charge(streams, sample, record->address, fields);
}

void sampled_streams_add(struct sampled_streams *streams, const struct access_record *access,
			 const struct stack_record *stack, struct event place)
{
	struct data_frame frames[MOST_FRAMES];
	struct sample sample = {
		.record = access,
		.access = { .process =
				    recorder_process(streams->recorder, (pid_t)stack->header.pid),
			    .thread = place.thread,
			    .time = place.time,
			    .frames = frames,
			    .frame_count = list_frames(access, stack, frames),
			    .thread_pointer = access->thread_pointer },
		.event = place,
	};

	if (!sample.access.process || stack->end == STACK_FOREIGN)
		return;
	sample.event.stream =
		access->source == SOURCE_FAULTS ? streams->touches : streams->accesses;
	if (access->source == SOURCE_FAULTS)
		charge(streams, &sample, access->address,
		       (int64_t[]){ [DATA_KEY_FIELDS] = (int64_t)access->weight });
	else if (access->source == SOURCE_TIMER)
		add_timer_sample(streams, &sample);
	else
		add_pmu_sample(streams, &sample);
}

void sampled_streams_tick(const struct sampled_streams *streams)
{
	if (!streams->decoder)
		return;
	for (int verdict = 0; verdict < ACCESS_VERDICTS; verdict++)
		if (uncharged[verdict].name)
			recorder_set_loss(streams->recorder, uncharged[verdict].name, UNIT_SECONDS,
					  (double)streams->nanoseconds[verdict] / NS_PER_SECOND,
					  uncharged[verdict].text);
	recorder_set_fact(streams->recorder, "mem_seconds_without_access", "%.3f",
			  (double)streams->nanoseconds[VERDICT_NO_ACCESS] / NS_PER_SECOND);
}

#include "userspace/capture/perf_records.h"

#include "base/cursor.h"
#include "userspace/capture/sampled_registers.h"
#include "userspace/capture/task_records.h"

#define ORIGIN_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* Begins a sample, and ends every other record. */
struct sample_id {
	uint32_t pid, tid;
	uint64_t time;
};

struct perf_event_attr perf_records_task_event(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = ORIGIN_FIELDS,
		.sample_id_all = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.watermark = true,
		.wakeup_watermark = 1,
	};
}

void perf_records_ask_for_origins(struct perf_event_attr *attr)
{
	attr->sample_id_all = true;
	attr->sample_type |= ORIGIN_FIELDS;
}

void perf_records_ask_for_stacks(struct perf_event_attr *attr, uint32_t stack_size)
{
	perf_records_ask_for_origins(attr);
	/* Not PERF_SAMPLE_PERIOD: it makes a software event ignore its period and sample always. */
	attr->sample_type |= PERF_SAMPLE_IP;
	if (attr->read_format == GROUP_READ_FORMAT)
		attr->sample_type |= PERF_SAMPLE_READ;
	if (!stack_size)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_user = true;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->sample_stack_user = stack_size;
	for (size_t i = 0; i < G_N_ELEMENTS(sampled_registers); i++)
		attr->sample_regs_user |= UINT64_C(1) << sampled_registers[i].perf;
}

static uint16_t read_kernel_frames(struct cursor *in, uint64_t *frames)
{
	uint16_t count = 0;

	for (uint64_t left = cursor_u64(in); left && !in->failed; left--) {
		const uint64_t address = cursor_u64(in);

		if (address < (uint64_t)PERF_CONTEXT_MAX && count < MAX_KERNEL_FRAMES)
			frames[count++] = address;
	}
	return count;
}

/* Gives the stack's bytes, where there is a dump. */
static const void *read_user_state(struct cursor *in, struct stack_record *record,
				   struct stack_dump *dump)
{
	const uint64_t abi = cursor_u64(in);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE) {
		record->end = STACK_KERNEL_THREAD;
		return NULL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(sampled_registers); i++) {
		dump->registers[sampled_registers[i].dwarf] = cursor_u64(in);
		dump->known_registers |= REGISTER_BIT(sampled_registers[i].dwarf);
	}

	const uint64_t room = cursor_u64(in);
	const void *bytes = cursor_take(in, room);
	const uint64_t filled = room ? cursor_u64(in) : 0;

	record->end = abi == PERF_SAMPLE_REGS_ABI_64 ? STACK_DUMPED : STACK_FOREIGN;
	dump->parts[0].address = dump->registers[REGISTER_SP];
	dump->parts[0].size = MIN(filled, room);
	return bytes;
}

static void add_read(struct batch *batch, struct record_header header, const void *values,
		     uint64_t count)
{
	const size_t size = count * sizeof(struct read_value);

	if (!values || (int32_t)header.pid <= 0)
		return;

	struct read_record *out = batch_add(batch, sizeof(*out) + size);

	*out = (struct read_record){ header, count };
	memcpy(out->values, values, size);
}

static void translate_group(struct cursor *in, struct record_header header, struct batch *batch)
{
	const uint64_t count = (uint16_t)cursor_u64(in);

	header.type = RECORD_SAMPLE_READ;
	add_read(batch, header, cursor_take(in, count * sizeof(struct read_value)), count);
}

static void translate_read(struct cursor *in, struct record_header header, struct batch *batch)
{
	struct read_value value;

	header.type = RECORD_FINAL_READ;
	header.pid = cursor_u32(in);
	header.tid = cursor_u32(in);
	value.value = cursor_u64(in);
	cursor_take(in, 2 * sizeof(uint64_t)); /* the times enabled and running */
	value.id = cursor_u64(in);
	if (!in->failed)
		add_read(batch, header, &value, 1);
}

static void translate_sample(const struct perf_event_header *raw, struct cursor *in,
			     const struct perf_event_attr *attr, struct record_header header,
			     struct batch *batch)
{
	const uint64_t pc = cursor_u64(in);
	struct stack_record record = { .stopped_at = pc, .end = STACK_NOT_WALKED };
	struct stack_dump dump = { 0 };
	uint64_t frames[MAX_KERNEL_FRAMES] = { pc };
	const void *bytes = NULL;

	header.type = RECORD_STACK;
	header.pid = cursor_u32(in);
	header.tid = cursor_u32(in);
	header.time = cursor_u64(in);
	record.header = header;
	record.value = attr->sig_data;
	if (attr->sample_type & PERF_SAMPLE_READ)
		translate_group(in, header, batch);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER) {
		record.kernel_count = read_kernel_frames(in, frames);
		bytes = read_user_state(in, &record, &dump);
		record.stopped_at = dump.registers[REGISTER_PC];
	} else if ((raw->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
		record.kernel_count = 1;
	}
	/* The PID is 0 for the idle task and outside perfk's namespace, and -1 once released. */
	if (in->failed || (int32_t)header.pid <= 0)
		return;

	const size_t frames_size = record.kernel_count * sizeof(*frames);
	const size_t dump_size = record.end == STACK_DUMPED ? sizeof(dump) + dump.parts[0].size : 0;
	uint8_t *out = batch_add(batch, sizeof(record) + frames_size + dump_size);

	out = mempcpy(out, &record, sizeof(record));
	out = mempcpy(out, frames, frames_size);
	if (dump_size)
		memcpy(mempcpy(out, &dump, sizeof(dump)), bytes, dump.parts[0].size);
}

static void add_copy(struct batch *batch, const void *record, size_t size)
{
	memcpy(batch_add(batch, size), record, size);
}

static void translate_task(const struct perf_event_header *raw, struct cursor *in,
			   struct record_header header, struct batch *batch)
{
	struct fork_record record = { header };

	record.header.type = raw->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
	record.header.pid = cursor_u32(in);
	record.parent_pid = cursor_u32(in);
	record.header.tid = cursor_u32(in);
	record.parent_tid = cursor_u32(in);
	if ((int32_t)record.header.pid > 0)
		add_copy(batch, &record, sizeof(record));
}

static void translate_name(const struct perf_event_header *raw, struct cursor *in,
			   struct record_header header, struct batch *batch)
{
	struct name_record record = { header, .exec = raw->misc & PERF_RECORD_MISC_COMM_EXEC };

	record.header.type = RECORD_NAME;
	record.header.pid = cursor_u32(in);
	record.header.tid = cursor_u32(in);
	cursor_copy(in, MIN(cursor_left(in), sizeof(record.name) - 1), record.name);
	if ((int32_t)record.header.pid > 0)
		add_copy(batch, &record, sizeof(record));
}

static void translate_map(struct cursor *in, struct record_header header, struct batch *batch)
{
	struct map_record record = { header };

	record.header.type = RECORD_MAP;
	record.header.pid = cursor_u32(in);
	record.header.tid = cursor_u32(in);
	record.start = cursor_u64(in);
	record.end = record.start + cursor_u64(in);
	record.offset = cursor_u64(in);
	record.major = cursor_u32(in);
	record.minor = cursor_u32(in);
	record.inode = cursor_u64(in);
	record.generation = cursor_u64(in);
	cursor_take(in, 2 * sizeof(uint32_t)); /* prot and flags */
	if (in->failed || (int32_t)record.header.pid <= 0)
		return;

	const size_t length = strnlen((const char *)in->next, cursor_left(in));
	struct map_record *out = batch_add(batch, sizeof(record) + length + 1);

	*out = record;
	memcpy(out->path, in->next, length);
	out->path[length] = '\0';
}

static void translate_lost(struct cursor *in, struct record_header header, struct batch *batch)
{
	struct lost_record record = { header };

	record.header.type = RECORD_LOST;
	cursor_u64(in); /* the event's id */
	record.count = cursor_u64(in);
	add_copy(batch, &record, sizeof(record));
}

static void translate_throttle(struct record_header header, struct batch *batch)
{
	header.type = RECORD_THROTTLED;
	add_copy(batch, &header, sizeof(header));
}

void perf_records_translate(const struct perf_event_header *record,
			    const struct perf_event_attr *attr, uint8_t experiment, uint32_t cpu,
			    struct batch *batch)
{
	struct cursor in = cursor_over(record + 1, record->size - sizeof(*record));
	struct record_header header = { .experiment = experiment, .cpu = cpu };
	struct sample_id origin;

	if (record->type == PERF_RECORD_SAMPLE) {
		translate_sample(record, &in, attr, header, batch);
		return;
	}
	if (cursor_left(&in) < sizeof(origin))
		return;
	in.end -= sizeof(origin);
	memcpy(&origin, in.end, sizeof(origin));
	header.time = origin.time;
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		translate_task(record, &in, header, batch);
	else if (record->type == PERF_RECORD_COMM)
		translate_name(record, &in, header, batch);
	else if (record->type == PERF_RECORD_MMAP2)
		translate_map(&in, header, batch);
	else if (record->type == PERF_RECORD_LOST)
		translate_lost(&in, header, batch);
	else if (record->type == PERF_RECORD_READ)
		translate_read(&in, header, batch);
	else if (record->type == PERF_RECORD_THROTTLE && experiment != CORE_EXPERIMENT)
		translate_throttle(header, batch);
}

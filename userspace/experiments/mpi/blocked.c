#include "userspace/experiments/mpi/blocked.h"

#include <fcntl.h>

#include "base/mpi_names.h"
#include "userspace/experiments/mpi/thread_state.h"
#include "userspace/experiments/mpi/x86_arguments.h"
#include "userspace/process/procfs.h"

#define MAX_FRAMES 128
#define LIVE_STACK_BYTES (256 << 10)
/* Stack keys of the agent's own are even. */
#define FIRST_KEY (UINT64_C(0x6d7069) << 40)

struct snapshot_record {
	struct record_header header;
	uint64_t stack;
	const struct mpi_function *function; /* NULL if it is not known */
	struct message message;
};

struct code_file {
	struct binary *binary;
	struct unwind_table *table;
	const struct probe_file *probed; /* NULL unless it has to do with MPI */
};

struct inspection {
	struct mpi *mpi;
	const struct mpi_process *process;
	const struct tracked_process *tracked;
	GHashTable *files; /* of struct code_file, by struct mapped_file */
};

void blocked_init(struct mpi *mpi)
{
	static const struct field_definition fields[BLOCKED_FIELDS] = {
		[BLOCKED_KIND] = { "kind", FIELD_INTEGER, NO_ID },
		[BLOCKED_FUNCTION] = { "function", FIELD_STRING, NO_ID },
		[BLOCKED_COMMUNICATOR] = { "communicator", FIELD_INTEGER, NO_ID },
		[BLOCKED_PEER] = { "peer", FIELD_INTEGER, NO_ID },
		[BLOCKED_TAG] = { "tag", FIELD_INTEGER, NO_ID },
		[BLOCKED_FLAGS] = { "flags", FIELD_INTEGER, NO_ID },
		[BLOCKED_REQUEST] = { "request", FIELD_INTEGER, NO_ID },
	};

	mpi->blocked = recorder_define_stream(mpi->recorder, MPI_BLOCKED_STREAM, STREAM_SUMS, NO_ID,
					      fields, BLOCKED_FIELDS);
}

static void write_event(const struct mpi *mpi, struct event event, enum mpi_blocked_kind kind,
			const struct mpi_function *function, const struct message *message)
{
	const int64_t fields[BLOCKED_FIELDS] = {
		[BLOCKED_KIND] = kind,
		[BLOCKED_FUNCTION] = catalog_intern_string(recorder_catalog(mpi->recorder),
							   function ? function->name : NULL),
		[BLOCKED_COMMUNICATOR] = message->communicator,
		[BLOCKED_PEER] = message->peer,
		[BLOCKED_TAG] = message->tag,
		[BLOCKED_FLAGS] = message->flags,
		[BLOCKED_REQUEST] = message->request,
	};

	event.stream = mpi->blocked;
	event.fields = fields;
	recorder_emit(mpi->recorder, &event);
}

void blocked_write_awaited(const struct mpi_call *call, int64_t request)
{
	write_event(call->mpi, call->event.place, BLOCKED_AWAITED, call->function,
		    &(struct message){ MPI_NONE, MPI_NONE, MPI_NONE, .request = request });
}

void blocked_take_snapshot(struct mpi *mpi, const struct record_header *record)
{
	const struct snapshot_record *snapshot = (const struct snapshot_record *)record;
	const struct origin origin = { (pid_t)record->pid, (pid_t)record->tid, record->time,
				       snapshot->stack };
	struct event event;

	if (recorder_place(mpi->recorder, origin, 1, &event))
		write_event(mpi, event, BLOCKED_SNAPSHOT, snapshot->function, &snapshot->message);
}

static void destroy_file(void *pointer)
{
	struct code_file *file = pointer;

	g_clear_pointer(&file->table, unwind_table_destroy);
	g_clear_pointer(&file->binary, binary_close);
	g_free(file);
}

/* The file whose code is at an address, and by how much it was moved; or NULL. */
static const struct code_file *file_at(const struct inspection *inspection, uint64_t address,
				       uint64_t *bias)
{
	const struct mapping *mapping = address_space_find(&inspection->tracked->space, address);
	struct mapped_file *mapped = mapping ? mapping->file : NULL;
	struct code_file *file = g_hash_table_lookup(inspection->files, mapped);
	uint64_t start;

	if (!mapped || mapped->fd < 0)
		return NULL;
	if (!file) {
		file = g_new0(struct code_file, 1);
		file->binary =
			binary_open(fcntl(mapped->fd, F_DUPFD_CLOEXEC, 0), mapped->path, NULL);
		file->table = file->binary ? unwind_table_create(file->binary) : NULL;
		file->probed = probes_file(inspection->mpi->probes, mapped->fd, mapped->path);
		g_hash_table_insert(inspection->files, mapped, file);
	}
	if (!file->binary || !binary_address_at(file->binary, mapping->info.offset,
						mapping->info.end - mapping->info.start, &start))
		return NULL;
	*bias = mapping->info.start - start;
	return file;
}

static bool find_code(void *context, uint64_t address, struct unwind_code *code)
{
	const struct inspection *inspection = context;
	const struct code_file *file = file_at(inspection, address, &code->bias);

	code->table = file ? file->table : NULL;
	return address_space_find(&inspection->tracked->space, address);
}

static const struct mpi_function *function_at(const struct inspection *inspection, uint64_t address)
{
	const struct mpi_functions *functions = &inspection->mpi->functions;
	const struct probe_file *library = inspection->process->library;
	uint64_t bias;
	const struct code_file *file = file_at(inspection, address, &bias);

	if (!file || file->probed != library)
		return NULL;
	for (guint i = 0; i < functions->by_number->len; i++) {
		const struct mpi_function *function = functions->by_number->pdata[i];

		if (mpi_function_address(library->linkage, function->name) == address - bias)
			return function;
	}
	return NULL;
}

static bool argument_of(const struct recovered_call *call, const struct mpi_function *function,
			char role, uint64_t *value)
{
	const char *signature = function->definition->signature, *found = strchr(signature, role);

	if (!found || !(call->known & 1U << (found - signature)))
		return false;
	*value = call->arguments[found - signature];
	return true;
}

/* Only the world's ranks can be told after an attach, and only values that it can have count. */
static void read_message(const struct mpi_process *process, const struct recovered_call *call,
			 const struct mpi_function *function, struct message *message)
{
	const struct mpi_abi *abi = process->abi;
	const bool receives = strchr(function->definition->signature, 'P');
	uint64_t communicator, peer, tag;

	if (abi->flavor == FLAVOR_UNKNOWN || !argument_of(call, function, 'm', &communicator))
		return;
	if (abi->handle_size == sizeof(uint32_t))
		communicator = (uint32_t)communicator;
	if (communicator != process->handles[HANDLE_WORLD])
		return;
	message->communicator = WORLD_COMMUNICATOR;
	if (argument_of(call, function, receives ? 'G' : 'g', &tag) && (int32_t)tag >= 0)
		message->tag = (int32_t)tag;
	if (!argument_of(call, function, receives ? 'P' : 'p', &peer))
		return;
	if (receives && (int32_t)peer == abi->any_source)
		message->flags |= MESSAGE_ANY_SOURCE;
	else if ((int32_t)peer >= 0 && (int32_t)peer < process->world_size)
		message->peer = (int32_t)peer;
}

/* Whether this frame has called one of MPI's functions. Then it fills the record in. */
static bool read_caller(struct inspection *inspection, const struct registers *caller,
			struct snapshot_record *record)
{
	const uint64_t address = caller->value[REGISTER_PC] - 1;
	struct recovered_call call;
	struct unwind_code code;
	uint64_t start, end;

	if (!find_code(inspection, address, &code) || !code.table ||
	    !unwind_table_function(code.table, address - code.bias, &start, &end) ||
	    !recover_call(inspection->process->pid, caller, start + code.bias, end + code.bias,
			  &call))
		return false;
	record->function = function_at(inspection, call.target);
	if (record->function)
		read_message(inspection->process, &call, record->function, &record->message);
	return record->function;
}

static bool is_in_mpi(const struct inspection *inspection, uint64_t address)
{
	uint64_t bias;
	const struct code_file *file = file_at(inspection, address, &bias);

	return file && is_part_of_mpi(binary_path(file->binary));
}

static void post_snapshot(struct inspection *inspection, pid_t tid,
			  const struct thread_state *state)
{
	const pid_t pid = inspection->process->pid;
	const uint64_t sp = state->registers.value[REGISTER_SP];
	g_autofree uint8_t *live = g_malloc(LIVE_STACK_BYTES);
	const struct stack_piece pieces[] = {
		{ sp, state->stack, state->size },
		{ sp + state->size, live,
		  read_process_memory(pid, sp + state->size, live, LIVE_STACK_BYTES) },
	};
	struct registers states[MAX_FRAMES];
	uint64_t frames[MAX_FRAMES];
	const struct unwind_request request = { .registers = state->registers,
						.pieces = pieces,
						.piece_count = G_N_ELEMENTS(pieces),
						.find_code = find_code,
						.context = inspection,
						.states = states };
	const struct unwind_result unwound = unwind_stack(&request, frames, MAX_FRAMES);
	struct remote_stack stack = { pid, tid, FIRST_KEY + 2 * (uint64_t)tid, state->registers };
	struct snapshot_record record = {
		.header = { .type = RECORD_MPI_SNAPSHOT, .pid = pid, .tid = tid },
		.stack = stack.key,
		.message = { MPI_NONE, MPI_NONE, MPI_NONE },
	};
	bool steady = state->sleeps;

	/* A spinning thread's inner frames change, so its stack is taken from MPI's entry on. */
	for (size_t i = unwound.count; i-- && !record.function;) {
		if (!is_in_mpi(inspection, frames[i]))
			continue;
		if (!steady) {
			stack.registers = states[i];
			stack.registers.value[REGISTER_PC] = frames[i];
			steady = true;
		}
		if (i + 1 < unwound.count && !unwound.guessed)
			read_caller(inspection, &states[i + 1], &record);
	}
	if (!steady)
		return;
	recorder_post_stack(inspection->mpi->recorder, &stack);
	recorder_post(inspection->mpi->recorder, &record.header, sizeof(record));
}

static void inspect_process(struct inspection *inspection)
{
	g_autoptr(GArray) threads = procfs_threads(inspection->process->pid);
	struct thread_state state;

	for (guint i = 0; threads && i < threads->len; i++) {
		const pid_t tid = g_array_index(threads, pid_t, i);

		if (thread_state_read(tid, &state))
			post_snapshot(inspection, tid, &state);
	}
}

void blocked_post_snapshots(struct mpi *mpi)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(NULL, NULL, NULL, destroy_file);
	GHashTableIter processes;
	const struct mpi_process *process;

	g_hash_table_iter_init(&processes, mpi->processes);
	while (g_hash_table_iter_next(&processes, NULL, (void **)&process)) {
		struct inspection inspection = { mpi, process,
						 recorder_process(mpi->recorder, process->pid),
						 files };

		if (inspection.tracked && !process->has_called && !process->expects_init)
			inspect_process(&inspection);
	}
}

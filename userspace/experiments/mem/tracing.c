/* -e mem=trace: the life of each traced address space, and what the trace lacks. */
#include <inttypes.h>

#include "base/clock.h"
#include "userspace/experiments/mem/heap.h"
#include "userspace/experiments/mem/tracing_command.h"
#include "userspace/experiments/mem/tracing_replay.h"
#include "userspace/experiments/mem/tracing_socket.h"
#include "userspace/process/credentials.h"

#define EVEX_PREFIX 0x62
#define MOST_LOG_LINES 5
/* A flush may write events for every key, so many keys wait until enough accesses repay that. */
#define FEW_KEYS 50000
#define ACCESSES_PER_FLUSHED_KEY 200
#define LONGEST_FLUSH_PERIOD_NS (30 * NS_PER_SECOND)

struct tracing {
	struct recorder *recorder;
	struct trace_socket *socket;
	GHashTable *spaces; /* by connection */
	uint32_t space_count;
	uint64_t unfinished, untraced, undecoded;
	uint64_t flushed_at, flushed_accesses;
	char *first_undecoded;
	bool is_finished;
	struct replay replay;
};

static gboolean has_pid(void *connection, void *space, void *pid)
{
	return ((struct traced_space *)space)->pid == GPOINTER_TO_INT(pid);
}

static void inherit(struct tracing *tracing, struct traced_space *space, pid_t parent_pid)
{
	const struct traced_space *parent =
		g_hash_table_find(tracing->spaces, has_pid, GINT_TO_POINTER(parent_pid));

	if (!parent || parent == space)
		return;
	traced_space_inherit(space, tracing->recorder, parent);
	heap_fork(tracing->replay.mem->heap, parent_pid, space->pid,
		  recorder_time(tracing->recorder, space->time));
}

static char *describe_instruction(struct tracing *tracing, const struct traced_space *space,
				  uint64_t address)
{
	const struct catalog *catalog = recorder_catalog(tracing->recorder);
	const frame_id id = traced_space_frame(space, tracing->recorder, address);
	const struct frame *frame = catalog_frame(catalog, id);
	const uint32_t bytes = GUINT32_FROM_BE((uint32_t)space->argument);

	return g_strdup_printf(
		"%s (bytes %08" PRIx32 "...) at %s+0x%" PRIx64,
		bytes >> 24 == EVEX_PREFIX ? "an AVX-512 instruction" : "an instruction", bytes,
		catalog_string(catalog, catalog_object(catalog, frame->object)->path),
		frame->address);
}

static void notice_undecoded(struct tracing *tracing, const struct traced_space *space,
			     uint64_t address)
{
	if (tracing->undecoded++)
		return;
	tracing->first_undecoded = describe_instruction(tracing, space, address);
	recorder_notice(tracing->recorder,
			NOTICE_WARNING "Valgrind lacks %s, so the program gets SIGILL there. Build "
				       "it for -march=x86-64-v3, or sample with -e mem.",
			tracing->first_undecoded);
}

static void notice(void *context, struct traced_space *space, struct wire_entry entry)
{
	struct tracing *tracing = context;

	if (entry.tag == WIRE_FORKED)
		inherit(tracing, space, (pid_t)entry.value);
	else if (entry.tag == WIRE_UNDECODED)
		notice_undecoded(tracing, space, entry.value);
	else if (entry.tag == WIRE_END)
		space->end = entry.value == WIRE_END_UNTRACED ? SPACE_UNTRACED : SPACE_COMPLETE;
}

static void tracing_destroy(void *state)
{
	struct tracing *tracing = state;

	trace_socket_destroy(tracing->socket);
	g_clear_pointer(&tracing->replay.modules, modules_destroy);
	access_keys_destroy(tracing->replay.keys);
	g_hash_table_unref(tracing->spaces);
	g_free(tracing->first_undecoded);
	g_free(tracing);
}

static void *tracing_create(const struct mem *mem, GError **error)
{
	const char *directory = recorder_options(mem->recorder)->trace_directory;
	struct tracing *tracing = g_new0(struct tracing, 1);
	struct replay *replay = &tracing->replay;

	tracing->recorder = mem->recorder;
	tracing->spaces =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)traced_space_destroy);
	replay->mem = mem;
	replay->notice = notice;
	replay->context = tracing;
	replay->keys = access_keys_create(mem->recorder, mem->map);
	replay->modules = modules_create(mem->recorder, &replay->keys->sites, error);
	if (replay->modules)
		tracing->socket = trace_socket_create(mem->recorder, directory, error);
	if (!tracing->socket) {
		tracing_destroy(tracing);
		return NULL;
	}
	recorder_set_fact(mem->recorder, "mem_method",
			  "every access, under Valgrind: counts are exact, times mean nothing");
	recorder_notice(mem->recorder, "the command runs under Valgrind, many times slower and one "
				       "thread at a time: its times mean nothing");
	return tracing;
}

static bool tracing_start(void *state, GError **error)
{
	return trace_socket_start(((struct tracing *)state)->socket, error);
}

static void end_space(struct tracing *tracing, const struct traced_space *space)
{
	tracing->unfinished += space->end == SPACE_UNFINISHED;
	tracing->untraced += space->end == SPACE_UNTRACED;
	modules_end_space(tracing->replay.modules, space->number, space->time);
	heap_end_process(tracing->replay.mem->heap, space->pid,
			 recorder_time(tracing->recorder, space->time));
}

static void tracing_handle(void *state, const struct record_header *header, size_t size)
{
	struct tracing *tracing = state;
	const struct trace_record *record = (const struct trace_record *)header;
	void *connection = GINT_TO_POINTER(record->connection);
	struct traced_space *space = g_hash_table_lookup(tracing->spaces, connection);

	if (!space) {
		space = traced_space_create(tracing->space_count++, (pid_t)header->pid);
		g_hash_table_insert(tracing->spaces, connection, space);
	}
	space->time = header->time;
	if (header->type == RECORD_TRACE_CLOSED) {
		end_space(tracing, space);
		g_hash_table_remove(tracing->spaces, connection);
	} else {
		space->process = recorder_process(tracing->recorder, space->pid);
		space->end = SPACE_UNFINISHED; /* an exec may have failed */
		if (space->process)
			replay_packet(&tracing->replay, space, record->entries, record->count);
	}
	trace_socket_acknowledge(tracing->socket, record);
}

static void publish_losses(struct tracing *tracing)
{
	struct recorder *recorder = tracing->recorder;
	g_autofree char *undecoded =
		g_strconcat("times a program got SIGILL since Valgrind lacks an instruction; the "
			    "first was ",
			    tracing->first_undecoded, NULL);

	recorder_set_loss(recorder, "unfinished_traces", UNIT_COUNT, (double)tracing->unfinished,
			  "traces lack their end: the process was killed, Valgrind failed, or "
			  "the recording ended first");
	recorder_set_loss(recorder, "untraced_programs", UNIT_COUNT, (double)tracing->untraced,
			  "privileged or 32-bit programs ran untraced, with all that they started");
	recorder_set_loss(recorder, "unknown_instructions", UNIT_COUNT, (double)tracing->undecoded,
			  undecoded);
	recorder_set_loss(recorder, "truncated_accesses", UNIT_COUNT,
			  (double)tracing->replay.keys->folded_accesses,
			  "accesses on rare call paths count without their callers; their data, "
			  "function and line are exact");
}

static void flush(struct tracing *tracing, bool is_last)
{
	const uint64_t now = recorder_now(tracing->recorder);

	tracing->flushed_at = now;
	tracing->flushed_accesses = tracing->replay.access_count;
	access_keys_flush(tracing->replay.keys, now);
	modules_flush(tracing->replay.modules, now, is_last);
	publish_losses(tracing);
}

static bool is_flush_due(const struct tracing *tracing)
{
	const uint64_t keys = tracing->replay.keys->sites.count;

	return keys <= FEW_KEYS ||
	       tracing->replay.access_count - tracing->flushed_accesses >=
		       keys * ACCESSES_PER_FLUSHED_KEY ||
	       recorder_now(tracing->recorder) - tracing->flushed_at >= LONGEST_FLUSH_PERIOD_NS;
}

static void tracing_tick(void *state)
{
	struct tracing *tracing = state;

	if (!tracing->is_finished && is_flush_due(tracing))
		flush(tracing, false);
}

static void tracing_stop(void *state)
{
	trace_socket_stop(((struct tracing *)state)->socket);
}

static void unwrap_command_lines(struct catalog *catalog)
{
	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++) {
		const char *line =
			catalog_string(catalog, catalog_process(catalog, id)->command_line);

		catalog_edit_process(catalog, id)->command_line =
			catalog_intern_string(catalog, tracing_unwrap_command_line(line));
	}
}

/* Its own failures, and system calls that it lacks. It also describes the program's crashes. */
static void relay_valgrinds_complaints(struct recorder *recorder)
{
	g_autofree char *path =
		g_build_filename(recorder_options(recorder)->trace_directory, WIRE_LOG_NAME, NULL);
	g_autofree char *log = NULL;
	int relayed = 0;

	if (!credentials_enter(credentials_of_invoker(), NULL))
		return;
	g_file_get_contents(path, &log, NULL, NULL);
	credentials_leave();

	g_auto(GStrv) lines = g_strsplit(log ?: "", "\n", 0);

	for (size_t i = 0; lines[i] && relayed < MOST_LOG_LINES; i++)
		if (g_regex_match_simple(
			    "unhandled .* syscall|^(valgrind|vex|perfk): |out of memory", lines[i],
			    G_REGEX_RAW, 0)) {
			recorder_notice(recorder, NOTICE_WARNING "Valgrind said: %s", lines[i]);
			relayed++;
		}
}

static void tracing_finish(void *state)
{
	struct tracing *tracing = state;

	tracing->is_finished = true;
	flush(tracing, true);
	unwrap_command_lines(recorder_catalog(tracing->recorder));
	relay_valgrinds_complaints(tracing->recorder);
	recorder_set_loss(tracing->recorder, "untraced_command", UNIT_COUNT, !tracing->space_count,
			  "times the command was not traced: Valgrind did not start it");
}

const struct mem_part tracing_part = {
	.create = tracing_create,
	.start = tracing_start,
	.handle = tracing_handle,
	.tick = tracing_tick,
	.stop = tracing_stop,
	.finish = tracing_finish,
	.destroy = tracing_destroy,
};

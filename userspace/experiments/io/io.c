/* The io experiment: system calls on files, pipes and sockets, by call path and by file. */
#include <bpf/bpf.h>

#include "base/fd.h"
#include "base/text.h"
#include "io.skel.h"
#include "userspace/experiments/io/stream.h"
#include "userspace/experiments/table.h"

struct io {
	struct recorder *recorder;
	struct io_bpf *bpf;
	struct io_paths *paths;
	struct io_stream *stream;
	uint64_t mappings;
	const struct io_path *first_mapped;
};

static const struct {
	uint32_t counter;
	const char *name, *text;
} counted_losses[] = {
	{ COUNTER_LOST_RECORDS, "lost_calls",
	  "of the I/O calls went missing in a full ring, with their time and bytes" },
	{ IO_COUNTER_NO_RETURN, "lost_returns",
	  "of the I/O calls went missing: no return was seen" },
	{ IO_COUNTER_NO_ENTRY, "calls_without_start",
	  "of the I/O calls went missing: no start was seen, as for a call that began before the "
	  "recording or that a seccomp filter refused" },
	{ IO_COUNTER_BLOCKED_THROUGHOUT, "calls_blocked_throughout",
	  "of the I/O calls went missing, blocked from before the recording until after it" },
	{ IO_COUNTER_UNFINISHED, "unfinished_calls",
	  "of the I/O calls had not returned at the end: the time until then counts, but no "
	  "bytes" },
	{ IO_COUNTER_FOREIGN, "unseen_32_bit_calls",
	  "or more system calls were 32-bit ones, whose I/O is not seen" },
	{ IO_COUNTER_IO_URING, "unseen_io_uring",
	  "of the calls set up or entered an io_uring, whose I/O is not seen" },
	{ IO_COUNTER_AIO, "unseen_aio",
	  "of the calls set up or submitted Linux AIO (io_submit), whose I/O is not seen" },
};

/* Mappings that are no I/O of the program's. */
static const char *const routine_mappings[] = {
	/* the C library's tables */
	"*/ld.so.cache",
	"*/gconv-modules.cache",
	"*/lib/locale/*",
	"*/locale/*.mo",
	"*/nscd/*",
	"/var/lib/sss/mc/*",
	/* shared memory, which Open MPI and PMIx keep in their session directories */
	"/dev/shm/*",
	"/memfd:*",
	"*/ompi.*/*",
	"*/prte.*/*",
	"*/pmix_dstor_*",
};

static void destroy(void *state)
{
	struct io *io = state;

	io_bpf__destroy(io->bpf);
	io_stream_destroy(io->stream);
	io_paths_destroy(io->paths);
	g_free(io);
}

static void *create(struct recorder *recorder, const char *argument, GError **error)
{
	if (argument) {
		fail_usage(error, "the io experiment takes no argument: leave out =%s", argument);
		return NULL;
	}

	struct io *io = g_new0(struct io, 1);

	io->recorder = recorder;
	io->paths = io_paths_create(recorder_catalog(recorder));
	io->stream = io_stream_create(recorder, io->paths);
	io->bpf = io_bpf__open();
	if (!io->bpf) {
		fail_errno(error, "cannot open the BPF programs for I/O");
	} else {
		io->bpf->rodata->tracing =
			recorder_options(recorder)->trace || recorder_options(recorder)->flow;
		if (recorder_load(recorder, io->bpf->skeleton, error))
			return io;
	}
	destroy(io);
	return NULL;
}

static bool start(void *state, GError **error)
{
	struct io *io = state;

	if (io_bpf__attach(io->bpf))
		return fail_errno(error, "cannot attach to the tracepoints of system calls");
	io->bpf->bss->recording = true;
	return true;
}

static void notice_mapping(struct io *io, const struct io_path *path)
{
	for (size_t i = 0; path && i < G_N_ELEMENTS(routine_mappings); i++)
		if (text_matches(routine_mappings[i], path->text))
			return;
	io->mappings++;
	if (!io->first_mapped)
		io->first_mapped = path;
}

static void handle(void *state, const struct record_header *header, size_t size)
{
	struct io *io = state;
	const struct io_record *record = (const struct io_record *)header;

	if (header->type == RECORD_IO_PATH)
		io_paths_add(io->paths, header, size);
	else if (header->type == RECORD_IO_CALL && size >= sizeof(*record))
		io_stream_add_call(io->stream, record);
	else if (header->type == RECORD_IO_MAPPING && size >= sizeof(*record))
		notice_mapping(io, io_paths_find(io->paths, record->path));
}

static void add_sum(void *stream, const struct sum_key *key, const void *sum)
{
	io_stream_add_sum(stream, key, sum);
}

static void publish_losses(const struct io *io)
{
	g_autofree char *mapped = g_strdup_printf(
		"of the mmap calls mapped a data file, whose I/O is then not seen; the first: %s",
		io->first_mapped ? io->first_mapped->text : "an unknown one");

	for (size_t i = 0; i < G_N_ELEMENTS(counted_losses); i++)
		recorder_set_loss(io->recorder, counted_losses[i].name, UNIT_COUNT,
				  (double)recorder_counter(io->recorder, counted_losses[i].counter),
				  counted_losses[i].text);
	recorder_set_loss(io->recorder, "unseen_mmap", UNIT_COUNT, (double)io->mappings, mapped);
	recorder_set_loss(
		io->recorder, "skipped_probes", UNIT_COUNT,
		(double)(skipped_runs(io->bpf->progs.enter_io) +
			 skipped_runs(io->bpf->progs.leave_io)),
		"of the node's system calls went past a busy probe: I/O calls may be missing");
	io_stream_publish_losses(io->stream);
}

static void tick(void *state)
{
	struct io *io = state;

	recorder_take_sums(io->recorder, io->bpf->maps.sums, add_sum, io->stream);
	io_stream_flush(io->stream);
	publish_losses(io);
}

/* The iterator prints nothing. The kernel breaks off after a million tasks, to be asked again. */
static bool cut_off_calls(const struct io *io)
{
	AUTO_FD int tasks = bpf_iter_create(bpf_link__fd(io->bpf->links.cut_off_io));
	ssize_t size;
	char unused;

	while ((size = read(tasks, &unused, 1)) < 0 && (errno == EAGAIN || errno == EINTR))
		;
	return !size;
}

static void stop(void *state)
{
	struct io *io = state;

	if (io->bpf->bss->recording) {
		io->bpf->bss->recording = false;
		if (!cut_off_calls(io))
			recorder_notice(
				io->recorder,
				"I/O calls that had not returned at the end are missing: %s",
				g_strerror(errno));
	}
	io_bpf__detach(io->bpf);
}

const struct experiment io_experiment = {
	.name = "io",
	.summary = "system calls for I/O: time, calls and bytes, by call path and by file",
	.needs_bpf = true,
	.flow_loss_counters = 1 << COUNTER_LOST_RECORDS | 1 << IO_COUNTER_NO_RETURN,
	.create = create,
	.start = start,
	.handle = handle,
	.tick = tick,
	.stop = stop,
	.destroy = destroy,
};

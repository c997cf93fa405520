/* The mpi experiment: each call of an unmodified job, from probes on its MPI library. */
#include <bpf/bpf.h>

#include "store/layout.h"
#include "userspace/capture/clock.h"
#include "userspace/experiments/mpi/attach.h"
#include "userspace/experiments/mpi/blocked.h"
#include "userspace/experiments/mpi/communicators.h"
#include "userspace/experiments/mpi/datatypes.h"
#include "userspace/experiments/mpi/gaps.h"
#include "userspace/experiments/mpi/records.h"
#include "userspace/experiments/mpi/requests.h"
#include "userspace/experiments/mpi/search.h"
#include "userspace/experiments/table.h"

#include "mpi.skel.h"

static void forget_process(struct mpi *mpi, pid_t pid)
{
	g_autofree struct mpi_process *process = NULL;

	probes_detach_process(mpi->probes, pid);
	if (!g_hash_table_steal_extended(mpi->processes, GINT_TO_POINTER(pid), NULL,
					 (void **)&process))
		return;
	bpf_map_delete_elem(bpf_map__fd(mpi->bpf->maps.mpi_processes), &pid);
	mpi->processes_with_links -= process->own_links;
	requests_destroy(mpi, process);
	communicators_forget_process(process);
	datatypes_forget_process(process);
}

static void forget_processes(struct mpi *mpi)
{
	g_autoptr(GList) pids = g_hash_table_get_keys(mpi->processes);

	for (const GList *pid = pids; pid; pid = pid->next)
		forget_process(mpi, GPOINTER_TO_INT(pid->data));
}

static void mpi_destroy(void *state)
{
	struct mpi *mpi = state;

	forget_processes(mpi);
	communicators_deinit(mpi);
	gates_destroy(mpi->gates);
	probes_destroy(mpi->probes);
	mpi_bpf__destroy(mpi->bpf);
	shedding_deinit(&mpi->shedding);
	summing_destroy(mpi->calls);
	summing_destroy(mpi->messages);
	mpi_functions_deinit(&mpi->functions);
	g_hash_table_unref(mpi->processes);
	g_hash_table_unref(mpi->pieces);
	g_hash_table_unref(mpi->call_sites);
	g_clear_pointer(&mpi->steps, g_array_unref);
	g_free(mpi->first_refusal);
	g_free(mpi);
}

static void define_streams(struct mpi *mpi)
{
	struct recorder *recorder = mpi->recorder;
	struct catalog *catalog = recorder_catalog(recorder);
	const enum stream_kind kind = mpi->trace ? STREAM_TRACE : STREAM_SUMS;

	/* The first metric is the one that views show. */
	mpi->metrics[0] = layout_metric(catalog, mpi_call_layout[CALL_DURATION].metric);
	mpi->metrics[1] = layout_metric(catalog, mpi_call_layout[CALL_CALLS].metric);
	mpi->metrics[2] = layout_metric(catalog, mpi_call_layout[CALL_BYTES].metric);

	const struct stream_layout calls = { MPI_CALLS_STREAM, "mpi", kind, mpi_call_layout,
					     CALL_FIELDS };
	const struct stream_layout messages = { MPI_MESSAGES_STREAM, "mpi", kind,
						mpi_message_layout, MESSAGE_FIELDS };

	mpi->calls = summing_create(recorder, layout_stream(catalog, &calls),
				    1 << CALL_CALLS | 1 << CALL_DURATION | 1 << CALL_BYTES);
	mpi->messages = summing_create(recorder, layout_stream(catalog, &messages),
				       1 << MESSAGE_COUNT | 1 << MESSAGE_BYTES);
}

static bool prepare(struct mpi *mpi, GError **error)
{
	mpi->bpf = mpi_bpf__open();
	if (!mpi->bpf)
		return fail_errno(error, "cannot open the mpi experiment's BPF program");
	define_streams(mpi);
	communicators_init(mpi);
	blocked_init(mpi);
	shedding_init(&mpi->shedding, mpi->recorder, "mpi",
		      &mpi->bpf->rodata_budget->budget_settings);
	links_prepare_program(mpi->bpf->progs.probe_mpi);
	if (!recorder_load(mpi->recorder, mpi->bpf->skeleton, error))
		return false;
	mpi->probes = probes_create(mpi->bpf->progs.probe_mpi, is_mpi_symbol);
	mpi->gates = gates_create(mpi->recorder, GATES_AT_WATCHED_FILES, error);
	return mpi->gates && attach_gates_ahead(mpi, error);
}

static void *mpi_create(struct recorder *recorder, const char *argument, GError **error)
{
	if (argument) {
		fail_usage(error, "the mpi experiment takes no argument, such as '%s'", argument);
		return NULL;
	}

	struct mpi *mpi = g_new0(struct mpi, 1);

	mpi->recorder = recorder;
	mpi->trace = recorder_options(recorder)->trace;
	if (recorder_options(recorder)->flow)
		mpi->steps = g_array_new(FALSE, FALSE, sizeof(struct flow_step));
	mpi->processes = g_hash_table_new(NULL, NULL);
	mpi->pieces = g_hash_table_new_full(NULL, NULL, NULL, free_pieces);
	mpi->call_sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	mpi_functions_init(&mpi->functions);
	if (!recorder_has_bpf(recorder))
		recorder_notice(recorder,
				"without BPF, the time in MPI is estimated from samples, and "
				"calls and bytes are missing%s",
				MACHINE_IS_X86_64 ? "; --sudo gets them" : "");
	else if (!prepare(mpi, error))
		g_clear_pointer(&mpi, mpi_destroy);
	return mpi;
}

static bool mpi_start(void *state, GError **error)
{
	struct mpi *mpi = state;

	if (!mpi->bpf)
		return true;
	gates_start(mpi->gates);

	g_autoptr(GArray) pids = target_processes(recorder_target(mpi->recorder));

	for (guint i = 0; i < pids->len; i++)
		attach_process(mpi, g_array_index(pids, pid_t, i), false);
	return true;
}

static void shed(struct mpi *mpi, const struct over_budget_record *record)
{
	const struct mpi_function *function = mpi->functions.by_number->pdata[record->function];
	GHashTableIter processes;
	void *process;

	if (function->is_gate ||
	    !shedding_apply(&mpi->shedding, mpi->probes, record, function->name))
		return;
	if (mpi->steps)
		recorder_mark_shed(mpi->recorder, function->name, record->header.time);
	g_hash_table_iter_init(&processes, mpi->processes);
	while (g_hash_table_iter_next(&processes, NULL, &process))
		requests_abandon(mpi, process);
}

static void mpi_handle(void *state, const struct record_header *record, size_t size)
{
	struct mpi *mpi = state;

	if (record->type == RECORD_MPI_CALL)
		take_call(mpi, (const struct mpi_call_record *)record);
	else if (record->type == RECORD_MPI_PIECE)
		take_piece(mpi, (const struct mpi_piece_record *)record);
	else if (record->type == RECORD_MPI_GATE ||
		 (gates_is_request(record) && !gates_answer(mpi->gates, record)))
		attach_process(mpi, (pid_t)record->pid, true);
	else if (record->type == RECORD_MPI_SNAPSHOT)
		blocked_take_snapshot(mpi, record);
	else if (record->type == RECORD_OVER_BUDGET)
		shed(mpi, (const struct over_budget_record *)record);
}

static void mpi_notice_task(void *state, const struct record_header *record)
{
	struct mpi *mpi = state;
	const pid_t pid = (pid_t)record->pid;

	if (!mpi->bpf)
		return;
	if (record->type == RECORD_MAP)
		attach_mapping(mpi, (const struct map_record *)record);
	else if (record->type == RECORD_FORK && record->pid == record->tid)
		attach_child(mpi, (const struct fork_record *)record);

	const bool exec = record->type == RECORD_NAME && ((const struct name_record *)record)->exec;

	if (record->type != RECORD_EXIT && !exec)
		return;
	if (g_hash_table_contains(mpi->processes, GINT_TO_POINTER(pid)))
		close_thread(mpi, (pid_t)record->tid, record->time);

	const struct tracked_process *process = recorder_process(mpi->recorder, pid);

	if (exec || !process || process->ended_at)
		forget_process(mpi, pid);
}

static void mpi_tick(void *state)
{
	struct mpi *mpi = state;

	if (!mpi->bpf)
		return;
	summing_flush(mpi->calls);
	summing_flush(mpi->messages);
	publish_gaps(mpi);
}

static void mpi_stop(void *state)
{
	struct mpi *mpi = state;

	if (!mpi->bpf)
		return;
	blocked_post_snapshots(mpi);
	mpi->bpf->bss->stopped = true;
	mpi->stopped_at = record_clock();
	gates_stop(mpi->gates);
	probes_close(mpi->probes);
}

static void mpi_finish(void *state)
{
	struct mpi *mpi = state;

	if (!mpi->bpf)
		return;
	close_all_threads(mpi, mpi->stopped_at);
	forget_processes(mpi);
	if (!mpi->found_library)
		recorder_notice(mpi->recorder, "no recorded process loaded an MPI library");
}

const struct experiment mpi_experiment = {
	.name = "mpi",
	.summary = "MPI calls, their time and bytes, and who talks to whom; brings cpu along",
	.has_probes = true,
	.flow_loss_counters = 1 << COUNTER_LOST_RECORDS | 1 << COUNTER_NO_THREAD_STATE,
	.needs_samples = true,
	.is_portable = true,
	.create = mpi_create,
	.start = mpi_start,
	.handle = mpi_handle,
	.notice_task = mpi_notice_task,
	.tick = mpi_tick,
	.stop = mpi_stop,
	.finish = mpi_finish,
	.destroy = mpi_destroy,
};

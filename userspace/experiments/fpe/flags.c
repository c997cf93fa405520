/* The default mode: BPF programs read each thread's sticky flags, and change nothing. */
#include <bpf/bpf.h>

#include "base/clock.h"
#include "base/fd.h"
#include "bpf/fpe.h"
#include "fpe.skel.h"
#include "userspace/experiments/fpe/mode.h"
#include "userspace/experiments/fpe/visitor.h"
#include "userspace/system.h"

struct flags {
	struct recorder *recorder;
	struct fpe_bpf *bpf;
	struct perf_events *timers;
	struct visitor *visitor;
	int unreachable_cpus;
};

static void flags_destroy(void *state)
{
	struct flags *flags = state;

	perf_events_close(flags->timers);
	fpe_bpf__destroy(flags->bpf);
	g_free(flags);
}

static bool fail_without_bpf(const struct recorder *recorder, GError **error)
{
	static const char other_way[] =
		"-e fpe=trap needs no BPF and no privileges, and also finds the lines";
	g_autoptr(GError) obstacle = NULL;

	if (recorder_options(recorder)->no_bpf || system_can_use_bpf(&obstacle))
		return fail_usage(error,
				  "the fpe experiment reads flags with BPF: leave out --no-bpf. %s",
				  other_way);
	return fail(error, "the fpe experiment reads flags with BPF: %s. %s", obstacle->message,
		    other_way);
}

static bool prepare(struct flags *flags, GError **error)
{
	const struct perf_event_attr timer = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_CPU_CLOCK,
					       .sample_period = VISIT_INTERVAL_MS * NS_PER_MS,
					       .exclude_idle = true };
	const struct target *target = recorder_target(flags->recorder);

	if (!recorder_has_bpf(flags->recorder))
		return fail_without_bpf(flags->recorder, error);
	flags->bpf = fpe_bpf__open();
	if (!flags->bpf)
		return fail_errno(error, "cannot open the fpe experiment's BPF programs");
	bpf_program__set_autoload(flags->bpf->progs.list_flags,
				  target_kind(target) != TARGET_COMMAND);
	if (!recorder_load(flags->recorder, flags->bpf->skeleton, error))
		return false;
	flags->timers = perf_events_open(&timer, REACH_ALL_CPUS, target, error);
	recorder_follow_cpus(flags->recorder, flags->timers);
	return flags->timers &&
	       perf_events_attach_program(flags->timers,
					  bpf_program__fd(flags->bpf->progs.find_running), error);
}

static void *flags_create(struct recorder *recorder, const struct fpe_settings *settings,
			  GError **error)
{
	struct flags *flags = g_new0(struct flags, 1);

	flags->recorder = recorder;
	if (prepare(flags, error))
		return flags;
	flags_destroy(flags);
	return NULL;
}

static bool post_earlier_flags(struct flags *flags, GError **error)
{
	g_autoptr(GArray) pids = target_processes(recorder_target(flags->recorder));
	g_autoptr(GHashTable) members = g_hash_table_new(g_int_hash, g_int_equal);
	struct bpf_link *link = bpf_program__attach_iter(flags->bpf->progs.list_flags, NULL);
	AUTO_FD int list = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	struct fpe_record record;

	if (list < 0)
		fail_errno(error, "cannot read the flags of running threads");
	bpf_link__destroy(link);
	for (guint i = 0; i < pids->len; i++)
		if (g_array_index(pids, pid_t, i) != getpid())
			g_hash_table_add(members, &g_array_index(pids, pid_t, i));
	while (list >= 0 && read(list, &record, sizeof(record)) == sizeof(record))
		if (g_hash_table_contains(members, &record.header.pid))
			recorder_post(flags->recorder, &record.header, sizeof(record));
	return list >= 0;
}

static bool flags_start(void *state, GError **error)
{
	struct flags *flags = state;
	struct fpe_bpf *bpf = flags->bpf;

	if (bpf_program__autoload(bpf->progs.list_flags) && !post_earlier_flags(flags, error))
		return false;
	if (!(bpf->links.note_inherited = bpf_program__attach(bpf->progs.note_inherited)) ||
	    !(bpf->links.path_on_return = bpf_program__attach(bpf->progs.path_on_return)) ||
	    !(bpf->links.path_on_leaving = bpf_program__attach(bpf->progs.path_on_leaving)) ||
	    !(bpf->links.read_flags = bpf_program__attach(bpf->progs.read_flags)))
		return fail_errno(error, "cannot attach to the kernel's FPU tracepoints");
	flags->visitor = visitor_start(bpf->bss->wants_visit, error);
	return flags->visitor && perf_events_enable(flags->timers, error);
}

static void flags_tick(void *state)
{
	struct flags *flags = state;
	struct recorder *recorder = flags->recorder;
	const uint64_t lost = recorder_counter(recorder, COUNTER_LOST_RECORDS) +
			      recorder_counter(recorder, COUNTER_FPE_LOST_THREADS) +
			      skipped_runs_of_all(flags->bpf->obj);

	recorder_set_loss(
		recorder, "lost_flag_readings", UNIT_COUNT, (double)lost,
		"readings of flags were lost to a full ring or table, or to a busy probe; a "
		"flag that stays set is seen later");
	recorder_set_loss(recorder, "unvisited_cpus", UNIT_COUNT,
			  g_atomic_int_get(&flags->unreachable_cpus),
			  "CPUs lie outside perfk's cpuset: flags there were seen only when their "
			  "thread left the CPU by itself");
}

static void flags_stop(void *state)
{
	struct flags *flags = state;

	perf_events_disable(flags->timers);
	if (flags->visitor)
		g_atomic_int_set(&flags->unreachable_cpus,
				 (int)visitor_stop(g_steal_pointer(&flags->visitor)));
	fpe_bpf__detach(flags->bpf);
}

const struct fpe_mode fpe_flag_mode = {
	.name = "flags",
	.create = flags_create,
	.start = flags_start,
	.tick = flags_tick,
	.stop = flags_stop,
	.destroy = flags_destroy,
};

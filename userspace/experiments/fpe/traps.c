/* Trap mode, on perfk's side: starts the guardian, and copies the stack at each of its findings. */
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/fd.h"
#include "base/own_program.h"
#include "bpf/fpe.h"
#include "userspace/experiments/fpe/guardian.h"
#include "userspace/experiments/fpe/mode.h"
#include "userspace/system.h"

/* Copied stacks are large: the job waits, within reason, while this many are still to be walked. */
#define MAX_BACKLOG 512
#define BACKLOG_WAIT_US 1000
#define BACKLOG_WAITS 1000

struct traps {
	struct recorder *recorder;
	struct fpe_settings settings;
	int socket;
	GPid guardian;
	GThread *listener;
	unsigned refused; /* processes */
	bool guardian_stays;
	int backlog, capped, cut_short; /* atomic */
};

static void traps_destroy(void *state)
{
	struct traps *traps = state;

	close_fd(&traps->socket);
	if (traps->guardian)
		TEMP_FAILURE_RETRY(
			waitpid(traps->guardian, NULL, traps->guardian_stays ? WNOHANG : 0));
	g_free(traps);
}

/* By exec, since a fork of a process with threads may not even allocate memory. */
static bool start_guardian(struct traps *traps, GError **error)
{
	const char *const words[] = { own_program_for_child(), GUARDIAN_COMMAND, NULL };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_errno(error, "cannot start the guardian process");
	traps->socket = ends[0];

	AUTO_FD int far_end = ends[1];

	return g_spawn_async_with_fds("/", (char **)words, NULL,
				      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
					      G_SPAWN_STDERR_TO_DEV_NULL,
				      NULL, NULL, &traps->guardian, far_end, -1, -1, error);
}

static bool fail_to_trace(pid_t pid, int cause, GError **error)
{
	g_autofree char *yama = system_read("/proc/sys/kernel/yama/ptrace_scope");
	const bool restricted = yama && !g_str_equal(yama, "0");
	g_autofree char *policy =
		restricted ? g_strdup_printf(", and kernel.yama.ptrace_scope is %s", yama) : NULL;

	return fail(error,
		    "fpe=trap cannot trace process %d: %s. It must have no debugger or other "
		    "tracer, and be yours%s. Try --sudo, or plain -e fpe, which traces nothing",
		    pid, g_strerror(cause), policy ?: "");
}

/* A process that cannot be traced is a loss, unless none can. */
static bool name_processes(struct traps *traps, GError **error)
{
	g_autoptr(GArray) pids = target_processes(recorder_target(traps->recorder));
	g_autoptr(GError) refusal = NULL;
	unsigned traced = 0;

	for (guint i = 0; i < pids->len; i++) {
		const pid_t pid = g_array_index(pids, pid_t, i);
		struct guardian_message message = { GUARDIAN_TRACE, pid,
						    .kinds = traps->settings.kinds,
						    .cap = traps->settings.cap };

		if (pid == getpid() || pid == traps->guardian)
			continue;
		if (!guardian_send(traps->socket, &message) ||
		    !guardian_receive(traps->socket, &message))
			return fail(error, "the guardian process of fpe=trap did not start");
		traced += !message.number;
		if (message.number && !traps->refused++)
			fail_to_trace(pid, message.number, &refusal);
	}
	if (refusal && !traced)
		return fail(error, "%s", refusal->message);
	if (refusal)
		recorder_notice(traps->recorder, "%s", refusal->message);
	return true;
}

static void describe(const struct traps *traps)
{
	g_autoptr(GString) kinds = g_string_new(NULL);

	for (size_t i = 0; i < FPE_KIND_COUNT; i++)
		if (traps->settings.kinds & fpe_kinds[i].bit)
			g_string_append_printf(kinds, "%s%s", kinds->len ? ", " : "",
					       fpe_kinds[i].name);
	recorder_set_fact(traps->recorder, "fpe_kinds", "%s", kinds->str);
	recorder_set_fact(traps->recorder, "fpe_cap", "%" PRIu64, traps->settings.cap);
	recorder_notice(traps->recorder,
			NOTICE_WARNING
			"fpe=trap traces the job. Killing perfk is safe, but the job dies at its "
			"next exception if the guardian (pid %d) gets SIGKILL, or if it restores a "
			"saved fenv_t after the recording. Meanwhile debuggers and setuid programs "
			"do not work in it, nor do traps that it enables in MXCSR alone.",
			traps->guardian);
	if (target_kind(recorder_target(traps->recorder)) == TARGET_CGROUP)
		recorder_notice(traps->recorder,
				"fpe=trap follows the cgroup's present processes "
				"and their descendants, not those that join later");
}

static void *traps_create(struct recorder *recorder, const struct fpe_settings *settings,
			  GError **error)
{
	if (target_kind(recorder_target(recorder)) == TARGET_NODE) {
		fail_usage(error, "fpe=trap would trace and change every process of the node: name "
				  "a command, -p or -G, or use plain -e fpe with -a");
		return NULL;
	}

	struct traps *traps = g_new(struct traps, 1);

	*traps = (struct traps){ recorder, *settings, .socket = -1 };
	if (!start_guardian(traps, error)) {
		traps_destroy(traps);
		return NULL;
	}
	describe(traps);
	return traps;
}

static void take_finding(struct traps *traps, const struct guardian_message *finding)
{
	/* Each thread has one key, which stands for its latest stack. */
	const struct remote_stack stack = { finding->pid, finding->tid, 2 * (uint64_t)finding->tid,
					    finding->registers, finding->stack_top };
	struct fpe_record record = {
		.header = { RECORD_FPE, .pid = finding->pid, .tid = finding->tid },
		.stack = finding->evidence == FPE_SEEN_AT_ATTACH ? 0 : stack.key,
		.kinds = finding->kinds,
		.evidence = finding->evidence,
	};

	for (int i = 0; i < BACKLOG_WAITS && g_atomic_int_get(&traps->backlog) > MAX_BACKLOG; i++)
		g_usleep(BACKLOG_WAIT_US);
	g_atomic_int_inc(&traps->backlog);
	if (record.stack)
		recorder_post_stack(traps->recorder, &stack);
	recorder_post(traps->recorder, &record.header, sizeof(record));
	guardian_send(traps->socket, &(struct guardian_message){ GUARDIAN_TAKEN });
}

static void cut_short(struct traps *traps, const char *cause)
{
	g_atomic_int_set(&traps->cut_short, true);
	recorder_notice(traps->recorder, "fpe=trap has ended early: %s", cause);
}

static void *listen_to_guardian(void *state)
{
	struct traps *traps = state;
	struct guardian_message message;

	while (guardian_receive(traps->socket, &message)) {
		switch (message.type) {
		case GUARDIAN_FINDING:
			take_finding(traps, &message);
			break;
		case GUARDIAN_CAPPED:
			g_atomic_int_set(&traps->capped, true);
			break;
		case GUARDIAN_IMPATIENT:
			cut_short(traps, "perfk stood still, and was holding the job up");
			break;
		case GUARDIAN_SIGNALLED:
			cut_short(traps, "the guardian got SIGTERM");
			break;
		default:
			traps->guardian_stays = message.number > 0;
			if (traps->guardian_stays)
				recorder_notice(
					traps->recorder,
					"the guardian (pid %d) stays with %d threads that may "
					"yet restore unmasked exceptions, and ends by itself",
					traps->guardian, message.number);
			return NULL;
		}
	}
	cut_short(traps, "the guardian was killed, and the job will die at its next exception");
	return NULL;
}

static bool traps_start(void *state, GError **error)
{
	struct traps *traps = state;

	if (!name_processes(traps, error))
		return false;
	traps->listener = g_thread_try_new("perfk-traps", listen_to_guardian, traps, error);
	if (traps->listener)
		guardian_send(traps->socket, &(struct guardian_message){ GUARDIAN_BEGIN });
	return traps->listener;
}

static void traps_handled(void *state)
{
	struct traps *traps = state;

	g_atomic_int_add(&traps->backlog, -1);
}

static void traps_tick(void *state)
{
	struct traps *traps = state;

	recorder_set_loss(traps->recorder, "trap_cap", UNIT_COUNT,
			  g_atomic_int_get(&traps->capped) ? (double)traps->settings.cap : 0,
			  "traps reached the cap, and later exceptions were not counted; raise it "
			  "with fpe=trap,cap=N, or name fewer kinds");
	recorder_set_loss(traps->recorder, "trapping_cut_short", UNIT_COUNT,
			  g_atomic_int_get(&traps->cut_short),
			  "times the guardian ended before the recording did, and later exceptions "
			  "were not counted");
	recorder_set_loss(traps->recorder, "untraced_processes", UNIT_COUNT, traps->refused,
			  "processes could not be traced, so their exceptions are missing");
}

static void traps_stop(void *state)
{
	struct traps *traps = state;

	shutdown(traps->socket, SHUT_WR);
	g_clear_pointer(&traps->listener, g_thread_join);
}

const struct fpe_mode fpe_trap_mode = {
	.name = "trap",
	.create = traps_create,
	.start = traps_start,
	.handled = traps_handled,
	.tick = traps_tick,
	.stop = traps_stop,
	.destroy = traps_destroy,
};

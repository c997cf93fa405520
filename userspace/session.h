/* One recording, from attaching to the closed file. It works on threads of its own. */
#pragma once

#include "userspace/naming.h"
#include "userspace/target/target.h"

#define DEFAULT_FREQUENCY 199
#define DEFAULT_BUDGET_PERCENT 5
#define MAX_FREQUENCY 10000

struct session_options {
	/* The -e arguments, each a list such as "cpu=cpu-clock,io". NULL for the default. */
	char **experiments;
	int frequency;	/* samples a second */
	int stack_size; /* bytes of stack copied with a sample without BPF; 0 to suit the rate */
	bool no_stacks, no_source;
	bool no_bpf; /* take the unprivileged path even as root */
	bool trace, flow;
	double budget_percent; /* of each thread's time, for probes on functions; 0 for no limit */
	char **mpi_libraries;  /* NULL, or NULL-terminated */
	char *events_path, *events_text; /* the definitions of --events, or NULL */
	char **caches; /* NULL, or the --cache arguments, each a list such as "ppc440,host" */
	char *trace_directory; /* with -e mem=trace: see tracing_command.h */
	bool is_rank;	       /* one of many perfks on the node, each around a rank */
	char *other_ranks;     /* NULL, or how to get the ranks that this recording will lack */
	struct debug_search debug;
	const char *invocation; /* perfk's own command line */
	/* For a file of a series, else NULL: its name, and the boundaries to its neighbours. */
	const char *series;
	struct boundary *begin, *end;
};

struct session_status {
	double seconds;
	uint64_t events, lost, file_size;
	uint32_t processes, threads; /* that are alive */
};

struct session;

/*
 * Checks the options and prepares all that can fail, without touching a file. It borrows its
 * arguments. Block the signals that the caller handles first: its threads inherit the mask.
 */
struct session *session_create(const struct session_options *options, struct target *target,
			       GError **error);
void session_destroy(struct session *session);
typedef struct session Session;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_destroy)

/* Creates `path`, which must not exist, as the invoking user, and starts recording. */
bool session_start(struct session *session, const char *path, GError **error);

/* Becomes readable when the session has stopped by itself, as on a full disk. */
int session_stopped_fd(const struct session *session);

struct session_status session_status(struct session *session);

/* A notice that begins so tells of possible harm to the job, and is shown even with --quiet. */
#define NOTICE_WARNING "warning: "

/* Messages for the user that arose since the last call, such as a fallback in use. */
GStrv session_take_notices(struct session *session);

/*
 * Stops, names what was recorded and closes the file. `outcome` says why recording ended, such as
 * "the command exited with status 0". After a failure the file keeps what was committed.
 */
bool session_finish(struct session *session, const char *outcome, GError **error);

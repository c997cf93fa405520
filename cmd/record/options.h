/* The command line of `record`. */
#pragma once

#include "userspace/session.h"

struct record_options {
	struct session_options session;
	char *output; /* as typed, or NULL */
	char *owner;
	bool force, sudo, quiet;
	int64_t duration_ns; /* 0 for no limit */
	int64_t rotate_ns;   /* 0 for one file */
	int keep;	     /* files of a series; 0 for all */

	enum target_kind target;
	char *const *command;
	GArray *pids; /* of pid_t */
	char *cgroup;

	int32_t rank;	   /* perfk's own, where a launcher started many; else NO_RANK */
	char *rank_output; /* the default file of a rank */

	char **own_words;	/* the subcommand's name and its options */
	char *const *arguments; /* all that followed the subcommand's name */
};

/* Borrows `argv`, which ends with NULL. For --help it prints the help and exits. */
struct record_options *record_options_parse(char *const *argv, GError **error);
void record_options_free(struct record_options *options);
typedef struct record_options RecordOptions;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordOptions, record_options_free)

/* Reads the file of --events as the user who ran perfk, and checks it. */
bool record_options_read_events(struct record_options *options, GError **error);

/* The target that the options name. `command` is the launched process, if there is one. */
struct target *record_options_target(const struct record_options *options, pid_t perfk,
				     pid_t command, GError **error);

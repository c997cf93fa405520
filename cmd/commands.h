/* The subcommands. Each gets its own name as argv[0] and returns perfk's exit status. */
#pragma once

#include <stdio.h>

#include "base/error.h"

#define DEFAULT_RECORDING "recording.perfk"
#define KEEPER_COMMAND "file-keeper"

enum {
	EXIT_USAGE = 2
};

int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_check(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_export(int argc, char **argv);
int command_view(int argc, char **argv);
int command_symbolize(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_fpe_guardian(int argc, char **argv);
int command_file_keeper(int argc, char **argv);

/* Prints "perfk: MESSAGE" to standard error, and gives the exit status that suits the error. */
int report_error(const GError *error);
/* Gives `status`, unless standard output could not be written: that is reported as an error. */
int status_after_output(int status);

/* What `record` ends with: the top functions, what was lost and the next command to run. */
bool print_closing_summary(FILE *out, const char *path, const void *unused, GError **error);
void print_next_command(FILE *out, const char *path);

/* As `perfk report PATH -v VIEW`. */
bool print_view_of(const char *path, const char *view, GError **error);

/*
 * Libraries crash or exit when memory runs out. A batch script would take perfk's end for the
 * command's, so under a limit on memory perfk then starts anew, only to wait for the command.
 */
#pragma once

#include <sys/types.h>

#define LAST_RESORT_COMMAND "record-await"

void last_resort_arm(pid_t command);
/* Call this before the command is reaped. */
void last_resort_disarm(void);

int command_record_await(int argc, char **argv);

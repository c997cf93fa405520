/* The process that writes the file of `record --owner`: see store/keeper.h. */
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "store/keeper.h"
#include "userspace/process/credentials.h"

int command_file_keeper(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct stat channel, file;
	sigset_t all;

	if (fstat(STDIN_FILENO, &channel) || !S_ISSOCK(channel.st_mode) ||
	    fstat(STDOUT_FILENO, &file)) {
		fail_usage(&error, "only `perfk record --owner` runs " KEEPER_COMMAND);
		return report_error(error);
	}
	if (!credentials_become_user(file.st_uid, &error))
		return report_error(error);
	/* What ends the recording must leave it time to close the file. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	keeper_serve();
	return EXIT_SUCCESS;
}

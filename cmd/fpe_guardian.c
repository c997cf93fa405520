/* The guardian process of `record -e fpe=trap`, which gets its socket as standard input. */
#include <stdlib.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "userspace/experiments/fpe/guardian.h"

int command_fpe_guardian(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	if (!MACHINE_IS_X86_64)
		return EXIT_FAILURE;
	return guardian_run(STDIN_FILENO, &error) ? EXIT_SUCCESS : report_error(error);
}

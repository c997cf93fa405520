/*
 * job_step CGROUP UID BEFORE AFTER: starts a task as slurmstepd does, but without an exec. The
 * child burns BEFORE seconds, joins the cgroup, becomes the user and burns AFTER seconds.
 */
#include <fcntl.h>
#include <sys/wait.h>

#include "burn.h"

int main(int argc, char **argv)
{
	int status = 0;

	check(argc == 5 && chdir(argv[1]) == 0, "usage");
	if (fork() > 0)
		return wait(&status) < 0 || status;
	BURN(atof(argv[3]));
	check(write(open("cgroup.procs", O_WRONLY), "0", 1) == 1, "cgroup.procs");
	check(setuid(atoi(argv[2])) == 0, "setuid");
	BURN(atof(argv[4]));
	return 0;
}

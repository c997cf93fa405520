/* old_kernel COMMAND...: runs it without the system calls that are newer than Linux 4.18. */
#include "old_kernel.h"

#include "burn.h"

int main(int argc, char **argv)
{
	check(pose_as_linux_4_18(), "seccomp");
	execvp(argv[1], argv + 1);
	check(0, argv[1]);
}

/*
 * The tarball's bin/perfk. A program names its loader by an absolute path, so one that can move
 * and brings its own glibc must be given to that loader by hand. This is no shell script, because
 * a shell would change the environment that a recorded command inherits.
 */
#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel names the process after this link. */
#define LOADER "lib/perfk/runtime/perfk"
#define PROGRAM "lib/perfk/program"

static char *in_tree(const char *self, const char *file)
{
	char *copy = strdup(self), *path;

	if (!copy || asprintf(&path, "%s/%s", dirname(dirname(copy)), file) < 0)
		err(EXIT_FAILURE, "cannot start");
	free(copy);
	return path;
}

int main(int argc, char **argv)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		err(EXIT_FAILURE, "cannot find its own files through /proc/self/exe");

	char *const first[] = { in_tree(self, LOADER), "--argv0", self, in_tree(self, PROGRAM) };
	const size_t count = sizeof(first) / sizeof(*first);
	char **words = calloc(count + (size_t)argc + 1, sizeof(*words));

	if (!words)
		err(EXIT_FAILURE, "cannot start");
	memcpy(words, first, sizeof(first));
	for (int i = 1; i < argc; i++)
		words[count + (size_t)i - 1] = argv[i];
	execv(words[0], words);
	err(EXIT_FAILURE, "cannot run %s (link to bin/perfk, do not copy it)", words[0]);
}

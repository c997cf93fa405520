/* Finds perfk itself, also where a bundled loader started it: see tarball/launcher.c. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/auxv.h>

/* Then /proc/self/exe is the loader, and argv[0] the launcher. */
static inline bool own_program_is_bundled(void)
{
	return !getauxval(AT_BASE) && g_path_is_absolute(program_invocation_name);
}

/* What a child executes to become another perfk. */
static inline const char *own_program_for_child(void)
{
	return own_program_is_bundled() ? program_invocation_name : "/proc/self/exe";
}

/* The same for any process, as a path that the caller frees. */
static inline char *own_program_path(GError **error)
{
	return own_program_is_bundled() ? g_strdup(program_invocation_name)
					: g_file_read_link("/proc/self/exe", error);
}

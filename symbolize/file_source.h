#pragma once

#include <sys/types.h>

/* How to open further files on a target's behalf: in its root, and with its user's rights. */
struct file_source {
	/* Gives a descriptor for reading a regular file, or -1. */
	int (*open)(void *context, const char *path);
	void *context;
	uid_t user;
};

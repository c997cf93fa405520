/* The names of a series' files, and the removal of its oldest, with the invoking user's rights. */
#pragma once

#include "base/error.h"

struct series_files;

/*
 * `pattern` is that of -o, or NULL, and `target` what is recorded, in words. `keep` is 0 for all.
 * It checks that files can be written, and changes none.
 */
struct series_files *series_files_create(const char *pattern, const char *target, int keep,
					 GError **error);
void series_files_destroy(struct series_files *files);

/* What each file must store as its SERIES_FACT. */
const char *series_files_name(const struct series_files *files);

/* A free path that tells the time. */
char *series_files_next(struct series_files *files);

/* Counts a file that has been closed, and deletes what is then too old. */
bool series_files_add(struct series_files *files, const char *path, GError **error);

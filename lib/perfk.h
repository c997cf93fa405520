/*
 * libperfk reads perfk's recordings, and the other tools' files that `perfk report` reads.
 * Build with `pkg-config --cflags --libs perfk`. docs/scripting.md has an example.
 *
 * Options are those of the command line, by their long names, in an array that ends with NULL:
 * { "metric=cpu", "rank=0-3", "derive=ipc=instructions/cycles", NULL }. NULL stands for none.
 *
 * A call that fails returns NULL or -1, and perfk_last_error() says why. Threads may share a
 * recording; a table belongs to one thread at a time. Tables and recordings may be closed in any
 * order. Names hold whatever bytes the recorded program had: they need not be UTF-8.
 */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct perfk_recording;
struct perfk_table;

const char *perfk_version(void);

/* The calling thread's last failure, in words. It lasts until that thread's next one. */
const char *perfk_last_error(void);
/* Its kind, as perfk's exit status: 2 if the request was wrong, else 1. 0 before any failure. */
int perfk_last_status(void);

/* The file stays open, and so may be renamed, replaced or removed. */
struct perfk_recording *perfk_open(const char *path);
/*
 * Another handle on the same file, whose calls all have these options. A later option replaces an
 * earlier one of its name, except that `derive` and `patterns` add up.
 */
struct perfk_recording *perfk_select(const struct perfk_recording *recording,
				     const char *const *options);
/* Accepts NULL. */
void perfk_close(struct perfk_recording *recording);

/* The rows of `perfk report -v VIEW --format json`. Those of `events` are read as they are used. */
struct perfk_table *perfk_report(const struct perfk_recording *recording, const char *view,
				 const char *const *options);
/* The data behind the views: "locations", "paths", "cells" or "caveats". */
struct perfk_table *perfk_list(const struct perfk_recording *recording, const char *name,
			       const char *const *options);
/* The rows of `perfk diff -v VIEW`: each input, with its own filters, against the first. */
struct perfk_table *perfk_diff(struct perfk_recording *const *inputs, size_t count,
			       const char *view, const char *const *options);
/* Does `perfk export --to FORMAT -o OUTPUT`. The table has only notes. */
struct perfk_table *perfk_export(const struct perfk_recording *recording, const char *format,
				 const char *output, const char *const *options);

size_t perfk_table_width(const struct perfk_table *table);
/* -1 if no column has this name. */
int perfk_table_find(const struct perfk_table *table, const char *name);
/*
 * A column's "name", its "unit" ("seconds", "bytes", "count", "ratio", or "" for none or several)
 * or its "type" ("text", "number" or "mixed"). NULL past the last column, or for another property.
 * The string lasts as long as the table.
 */
const char *perfk_table_column(const struct perfk_table *table, size_t column,
			       const char *property);
/*
 * Reads a row into two arrays of the table's width, either of which may be NULL. A place holds a
 * text, which lasts until the next call, or a number, or neither: the unused ones are NULL and NaN.
 * Returns 1, or 0 after the last row, or -1.
 */
int perfk_table_next(struct perfk_table *table, const char **texts, double *numbers);
/* What was lost, cut or estimated, a sentence each; NULL past the last. Show them to the user. */
const char *perfk_table_note(const struct perfk_table *table, size_t index);
/* Accepts NULL. */
void perfk_table_close(struct perfk_table *table);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

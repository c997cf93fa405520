#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A copy that is valid UTF-8 and cannot steer a terminal: control characters are spelled out. */
char *text_printable(const char *text);

/* With the wildcards * and ?. Unlike GLib's own function, it takes bytes that are not UTF-8. */
bool text_matches(const char *pattern, const char *text);

/* The words as one line for a shell, each quoted only where it needs to be. */
char *text_shell_join(const char *const *words);
/* Printable ASCII without quotes, backslashes and commas: CSV and JSON take it as it is. */
bool text_is_plain(const char *text);
/* The fewest insertions, deletions and replacements that turn one into the other, in any case. */
size_t text_edit_distance(const char *a, const char *b);

/* The commands that the driver adds to perfk's own. */
#pragma once

#include "base/error.h"

/* IN OUT SEED: copies a recording with damage that its checksums do not show. */
bool mutate_recording(char **arguments, GError **error);

/* Each takes a FILE, and reads it in every way that the recorder does. */
bool read_elf(char **arguments, GError **error);
bool read_events(char **arguments, GError **error);
bool read_perf_map(char **arguments, GError **error);
/* Each takes the option's TEXT. */
bool read_caches(char **arguments, GError **error);
bool read_counters(char **arguments, GError **error);
/* Takes the words of `record`, beginning with that one, and starts nothing. */
bool read_record_options(char **arguments, GError **error);

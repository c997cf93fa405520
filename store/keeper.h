/*
 * LMDB trusts the pages of its file. Where another user can write that file, a process with no
 * more than that user's rights, its keeper, runs LMDB instead of this one.
 */
#pragma once

#include <stddef.h>

struct keeper;
struct lmdb_entry;

/*
 * From now on, each file that is written gets a keeper. The command is borrowed, and must come to
 * keeper_serve(). Call this before there are threads, and ignore SIGPIPE.
 */
void keepers_enable(const char *const *command);

/* The keeper's side: requests come on standard input, and the file is standard output. */
void keeper_serve(void);

/* These give the codes of store/lmdb_log.h. `keeper` stays NULL unless keepers are enabled. */
int keeper_start(int fd, struct keeper **keeper);
int keeper_append(struct keeper *keeper, const struct lmdb_entry *entries, size_t count);
void keeper_stop(struct keeper *keeper);

/*
 * The file system as a process sees it: its root and mounts, with its user's rights. A view stays
 * usable after the process has gone. Views are counted, and processes with the same root, mounts
 * and user share one. Any thread may use them.
 */
#pragma once

#include "symbolize/file_source.h"
#include "userspace/process/procfs.h"

struct file_view;

/* NULL once the process is gone. */
struct file_view *file_view_of(pid_t pid);
/* perfk's own root, with the rights of the user who ran it. */
struct file_view *file_view_own(void);
/* A new reference. A view with root's rights gives one with that user's, and no groups. */
struct file_view *file_view_as(struct file_view *view, uid_t uid);
struct file_view *file_view_ref(struct file_view *view);
void file_view_unref(struct file_view *view);

/* Opens regular files only, never blocks on a FIFO, and follows no link out of the root. */
const struct file_source *file_view_source(struct file_view *view);
/* The same, with the cause of a failure in errno. */
int file_view_open(const struct file_view *view, const char *path);
/* Turns an O_PATH descriptor into a new one for reading, under the same rules. */
int file_view_reopen(const struct file_view *view, int handle);

/*
 * Opens the very file behind a mapping, even if it was deleted or replaced: through the process
 * while that lives, else by its path in `view` (which may be NULL). A file that is not the mapped
 * one is never returned. Gives -1 and the reason otherwise.
 */
int file_view_open_mapped(struct file_view *view, pid_t pid, const struct mapping_info *mapping,
			  GError **error);

#include "userspace/process/mapped_files.h"

#include <unistd.h>

/* A build runs the same compiler again and again: keep what was learnt of it for a while. */
#define IDLE_SWEEPS 5
#define DELETED_SUFFIX " (deleted)"

struct mapped_files {
	GMutex lock;
	GHashTable
		*current; /* by device and inode, which cannot be reused while we hold the file */
	GPtrArray *all;	  /* also those whose content has been overwritten since */
};

static guint hash_file(const void *file)
{
	return (guint)((const struct mapped_file *)file)->inode;
}

static gboolean same_file(const void *a, const void *b)
{
	const struct mapped_file *x = a, *y = b;

	return x->inode == y->inode && x->device == y->device;
}

static void close_file(void *pointer)
{
	struct mapped_file *file = pointer;

	close(file->fd);
	file_view_unref(file->view);
	g_free(file->path);
	g_free(file);
}

struct mapped_files *mapped_files_create(void)
{
	struct mapped_files *files = g_new0(struct mapped_files, 1);

	g_mutex_init(&files->lock);
	files->current = g_hash_table_new(hash_file, same_file);
	files->all = g_ptr_array_new_with_free_func(close_file);
	return files;
}

void mapped_files_destroy(struct mapped_files *files)
{
	if (!files)
		return;
	g_hash_table_unref(files->current);
	g_ptr_array_unref(files->all);
	g_mutex_clear(&files->lock);
	g_free(files);
}

struct mapped_file *mapped_file_ref(struct mapped_file *file)
{
	if (file)
		file->users++;
	return file;
}

void mapped_file_unref(struct mapped_file *file)
{
	if (file)
		file->users--;
}

static bool is_unchanged(const struct mapped_file *file)
{
	struct stat now;

	return !fstat(file->fd, &now) && now.st_size == file->opened.st_size &&
	       !memcmp(&now.st_mtim, &file->opened.st_mtim, sizeof(now.st_mtim));
}

static struct mapped_file *find(struct mapped_files *files, const struct mapped_file *key)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&files->lock);
	struct mapped_file *file = g_hash_table_lookup(files->current, key);

	if (!file || !is_unchanged(file))
		return NULL;
	file->idle_sweeps = 0;
	return mapped_file_ref(file);
}

/*
 * A file's owner wrote the paths in it, so root's rights must not open them. The view is root's
 * also for a user's process that ended before it was looked at.
 */
static struct file_view *view_for_paths_in(const struct stat *file, struct file_view *view)
{
	struct file_view *given = view ? file_view_ref(view) : file_view_own();
	struct file_view *limited = file_view_as(given, file->st_uid);

	file_view_unref(given);
	return limited;
}

struct mapped_file *mapped_files_open(struct mapped_files *files, struct file_view *view, pid_t pid,
				      const struct mapping_info *mapping, GError **error)
{
	struct mapped_file opened = { .device = (uint64_t)mapping->major << 32 | mapping->minor,
				      .inode = mapping->inode };
	struct mapped_file *file = find(files, &opened);

	if (file)
		return file;
	opened.fd = file_view_open_mapped(view, pid, mapping, error);
	if (opened.fd < 0)
		return NULL;
	fstat(opened.fd, &opened.opened);
	opened.view = view_for_paths_in(&opened.opened, view);
	opened.path = g_strdup(mapping->path);
	if (g_str_has_suffix(opened.path, DELETED_SUFFIX))
		opened.path[strlen(opened.path) - strlen(DELETED_SUFFIX)] = '\0';
	file = mapped_file_ref(g_memdup2(&opened, sizeof(opened)));

	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&files->lock);

	g_hash_table_add(files->current, file);
	g_ptr_array_add(files->all, file);
	return file;
}

static GPtrArray *take_idle(struct mapped_files *files)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&files->lock);
	GPtrArray *idle = g_ptr_array_new_with_free_func(close_file);

	for (guint i = files->all->len; i-- > 0;) {
		struct mapped_file *file = files->all->pdata[i];

		if (file->users || ++file->idle_sweeps < IDLE_SWEEPS)
			continue;
		if (g_hash_table_lookup(files->current, file) == file)
			g_hash_table_remove(files->current, file);
		g_ptr_array_add(idle, g_ptr_array_steal_index_fast(files->all, i));
	}
	return idle;
}

void mapped_files_sweep(struct mapped_files *files,
			void (*retire)(void *context, struct code *code), void *context)
{
	g_autoptr(GPtrArray) idle = take_idle(files);

	for (guint i = 0; i < idle->len; i++) {
		const struct mapped_file *file = idle->pdata[i];

		if (file->code)
			retire(context, file->code);
	}
}

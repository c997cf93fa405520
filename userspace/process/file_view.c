#include "userspace/process/file_view.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/fd.h"
#include "userspace/process/credentials.h"

struct file_view {
	struct file_source source;
	struct credentials user;
	char *key;
	unsigned references;
	int root;
	int mounts; /* keeps the namespace, and so the mounts below the root, in being */
	bool root_is_own;
};

/* Guards the table, and every view's count. */
G_LOCK_DEFINE_STATIC(views);
static GHashTable *views;

/* Their "regular" files block, act when read, or show perfk's own process to itself. */
static const unsigned long kernel_file_systems[] = {
	PROC_SUPER_MAGIC,   SYSFS_MAGIC,	 DEBUGFS_MAGIC, TRACEFS_MAGIC, SECURITYFS_MAGIC,
	CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,	NSFS_MAGIC,
};

static bool is_plain_file(int handle)
{
	struct stat status;
	struct statfs file_system;

	if (fstat(handle, &status) < 0 || fstatfs(handle, &file_system) < 0)
		return false;
	errno = S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
	for (size_t i = 0; i < G_N_ELEMENTS(kernel_file_systems); i++)
		if ((unsigned long)file_system.f_type == kernel_file_systems[i])
			return false;
	return S_ISREG(status.st_mode);
}

static int open_for_reading(int handle)
{
	char path[32];

	if (handle < 0 || !is_plain_file(handle))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, the holder of a lease could make this wait. */
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* Stays in the root by following no link and no "..". The kernel's names of mappings have none. */
static int resolve_plain_path(int root, const char *path)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);
	AUTO_FD int handle = fcntl(root, F_DUPFD_CLOEXEC, 0);

	for (char **name = names; *name && handle >= 0; name++) {
		AUTO_FD int directory = g_steal_fd(&handle);

		if (g_str_equal(*name, ".."))
			errno = EXDEV;
		else
			handle = openat(directory, **name ? *name : ".",
					O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	return g_steal_fd(&handle);
}

/* Gives an O_PATH descriptor, which opens no device and no FIFO. */
static int resolve(const struct file_view *view, const char *path)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int handle, tries = 16;

	/* Any rename or mount on the machine makes the kernel give up on a path with "..". */
	do
		handle = (int)syscall(SYS_openat2, view->root, path, &how, sizeof(how));
	while (handle < 0 && errno == EAGAIN && --tries);

	/* Before Linux 5.6, or under a seccomp filter of that age. */
	if (handle < 0 && (errno == ENOSYS || errno == EPERM))
		return view->root_is_own ? openat(view->root, path, O_PATH | O_CLOEXEC)
					 : resolve_plain_path(view->root, path);
	return handle;
}

int file_view_open(const struct file_view *view, const char *path)
{
	if (!credentials_enter(&view->user, NULL))
		return -1;

	AUTO_FD int handle = resolve(view, path);
	const int fd = open_for_reading(handle);
	credentials_leave();
	return fd;
}

int file_view_reopen(const struct file_view *view, int handle)
{
	if (!credentials_enter(&view->user, NULL))
		return -1;

	const int fd = open_for_reading(handle);
	credentials_leave();
	return fd;
}

static int open_from_source(void *view, const char *path)
{
	return file_view_open(view, path);
}

const struct file_source *file_view_source(struct file_view *view)
{
	return &view->source;
}

/* Equal for the same inode on the same mount, for as long as a descriptor holds it. */
static char *describe_place(int directory, const char *path)
{
	struct statx place = { 0 };

	statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID,
	      &place);
	return g_strdup_printf("%u:%u:%llu:%llu", place.stx_dev_major, place.stx_dev_minor,
			       place.stx_ino, place.stx_mnt_id);
}

static char *make_key(int root, int mounts, const struct credentials *user)
{
	g_autofree char *root_place = describe_place(root, "");
	g_autofree char *mounts_place = describe_place(mounts, "");
	GString *key = g_string_new(NULL);

	g_string_printf(key, "%s %s %u %u", root_place, mounts_place, user->uid, user->gid);
	for (size_t i = 0; i < user->group_count; i++)
		g_string_append_printf(key, ",%u", user->groups[i]);
	return g_string_free(key, FALSE);
}

static bool has_own_root(const struct file_view *view)
{
	AUTO_FD int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FD int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
	g_autofree char *key = make_key(root, mounts, &view->user);

	return g_str_equal(key, view->key);
}

/* Takes the descriptors if no view has the same already. */
static struct file_view *share_view(int *root, int *mounts, const struct credentials *user)
{
	g_autofree char *key = make_key(*root, *mounts, user);

	G_LOCK(views);
	if (!views)
		views = g_hash_table_new(g_str_hash, g_str_equal);
	struct file_view *view = g_hash_table_lookup(views, key);
	if (!view) {
		view = g_new(struct file_view, 1);
		*view = (struct file_view){
			.source = { open_from_source, view, user->uid },
			.user = *user,
			.key = g_steal_pointer(&key),
			.root = g_steal_fd(root),
			.mounts = g_steal_fd(mounts),
		};
		view->user.groups = g_memdup2(user->groups, user->group_count * sizeof(gid_t));
		view->root_is_own = has_own_root(view);
		g_hash_table_insert(views, view->key, view);
	}
	view->references++;
	G_UNLOCK(views);
	return view;
}

struct file_view *file_view_of(pid_t pid)
{
	AUTO_FD int process = procfs_open_live(pid);
	AUTO_FD int mounts = openat(process, "ns/mnt", O_RDONLY | O_CLOEXEC);
	AUTO_FD int root = openat(process, "root", O_PATH | O_CLOEXEC);
	if (mounts < 0 || root < 0)
		return NULL;

	g_autoptr(GString) status = procfs_read(process, "status", SIZE_MAX);
	struct credentials user;
	if (!credentials_parse(status, &user))
		return NULL;

	/* The owner gets what is read, also of root's processes in the job, such as its starter. */
	struct file_view *view = share_view(&root, &mounts, credentials_of_owner() ?: &user);
	g_free(user.groups);
	return view;
}

struct file_view *file_view_own(void)
{
	const struct credentials self = { .uid = geteuid(), .gid = getegid() };
	const struct credentials *invoker = credentials_of_invoker();
	AUTO_FD int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FD int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);

	return share_view(&root, &mounts, invoker ? invoker : &self);
}

struct file_view *file_view_as(struct file_view *view, uid_t uid)
{
	if (view->user.uid != 0 || uid == 0)
		return file_view_ref(view);

	AUTO_FD int root = fcntl(view->root, F_DUPFD_CLOEXEC, 0);
	AUTO_FD int mounts = fcntl(view->mounts, F_DUPFD_CLOEXEC, 0);

	return share_view(&root, &mounts, &(struct credentials){ uid, NOBODY_ID });
}

struct file_view *file_view_ref(struct file_view *view)
{
	if (view) {
		G_LOCK(views);
		view->references++;
		G_UNLOCK(views);
	}
	return view;
}

void file_view_unref(struct file_view *view)
{
	if (!view)
		return;

	G_LOCK(views);
	const bool last = --view->references == 0;
	if (last)
		g_hash_table_remove(views, view->key);
	G_UNLOCK(views);
	if (!last)
		return;

	close_fd(&view->root);
	close_fd(&view->mounts);
	g_free(view->user.groups);
	g_free(view->key);
	g_free(view);
}

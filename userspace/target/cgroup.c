#include "userspace/target/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/fd.h"
#include "userspace/process/procfs.h"

struct cgroup_mount {
	char *root; /* the cgroup that is mounted: in a container, often not the topmost */
	char *point;
};

static void clear_mount(void *element)
{
	struct cgroup_mount *mount = element;

	g_free(mount->root);
	g_free(mount->point);
}

/* Of struct cgroup_mount, and never empty. */
static GArray *read_mounts(GError **error)
{
	enum {
		ROOT_FIELD = 3,
		POINT_FIELD = 4
	};
	g_autoptr(GArray) mounts = g_array_new(FALSE, FALSE, sizeof(struct cgroup_mount));
	g_autofree char *text = NULL;

	g_array_set_clear_func(mounts, clear_mount);
	if (!g_file_get_contents("/proc/self/mountinfo", &text, NULL, error))
		return NULL;

	g_auto(GStrv) lines = g_strsplit(text, "\n", 0);

	for (size_t i = 0; lines[i]; i++) {
		g_auto(GStrv) fields = g_strsplit(lines[i], " ", 0);

		if (!strstr(lines[i], " - cgroup2 ") || g_strv_length(fields) <= POINT_FIELD)
			continue;

		const struct cgroup_mount mount = { g_strcompress(fields[ROOT_FIELD]),
						    g_strcompress(fields[POINT_FIELD]) };

		g_array_append_val(mounts, mount);
	}
	if (mounts->len)
		return g_steal_pointer(&mounts);
	fail(error, "-G needs the cgroup v2 hierarchy, which is not mounted here: use -p instead");
	return NULL;
}

/* What follows `directory` in `path`, or NULL if `path` is neither it nor below it. */
static const char *path_below(const char *path, const char *directory)
{
	const size_t length = g_str_equal(directory, "/") ? 0 : strlen(directory);

	if (strncmp(path, directory, length) != 0)
		return NULL;
	return path[length] == '/' || !path[length] ? path + length : NULL;
}

static bool is_on(const char *path, long file_system)
{
	struct statfs status;

	return statfs(path, &status) == 0 && status.f_type == file_system;
}

/* The canonical directory that the user means. */
static char *find_directory(const char *path, const char *mount_point, GError **error)
{
	const bool whole = g_path_is_absolute(path) &&
			   (is_on(path, CGROUP2_SUPER_MAGIC) || is_on(path, CGROUP_SUPER_MAGIC));
	g_autofree char *meant = whole ? g_strdup(path) : g_build_filename(mount_point, path, NULL);

	if (is_on(meant, CGROUP_SUPER_MAGIC)) {
		fail(error, "%s is a cgroup v1, and -G takes a cgroup v2: those are under %s", path,
		     mount_point);
		return NULL;
	}

	char *directory = is_on(meant, CGROUP2_SUPER_MAGIC) ? realpath(meant, NULL) : NULL;

	if (!directory)
		fail(error,
		     "there is no cgroup %s in the cgroup v2 hierarchy at %s\n"
		     "A process's own is on the 0:: line of /proc/PID/cgroup.",
		     path, mount_point);
	return directory;
}

static char *name_of(const char *directory, const GArray *mounts)
{
	/* Later mounts hide earlier ones. */
	for (guint i = mounts->len; i-- > 0;) {
		const struct cgroup_mount *mount = &g_array_index(mounts, struct cgroup_mount, i);
		const char *rest = path_below(directory, mount->point);

		if (rest)
			return g_build_filename(mount->root, rest, NULL);
	}
	return NULL;
}

struct cgroup *cgroup_open(const char *path, GError **error)
{
	g_autoptr(GArray) mounts = read_mounts(error);

	if (!mounts)
		return NULL;

	g_autofree char *directory =
		find_directory(path, g_array_index(mounts, struct cgroup_mount, 0).point, error);

	if (!directory)
		return NULL;

	g_autofree char *name = name_of(directory, mounts);

	if (!name) {
		fail(error, "cgroup %s is under no cgroup v2 mount of perfk's own", path);
		return NULL;
	}

	const int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0) {
		fail_errno(error, "cannot open cgroup %s", directory);
		return NULL;
	}

	struct cgroup *cgroup = g_new0(struct cgroup, 1);

	cgroup->name = g_steal_pointer(&name);
	cgroup->directory_fd = fd;
	cgroup->events_fd = openat(fd, "cgroup.events", O_RDONLY | O_CLOEXEC);
	cgroup_end(cgroup); /* notes whether it has processes already */
	return cgroup;
}

void cgroup_close(struct cgroup *cgroup)
{
	if (!cgroup)
		return;
	close_fd(&cgroup->events_fd);
	close_fd(&cgroup->directory_fd);
	g_free(cgroup->name);
	g_free(cgroup);
}

char *cgroup_name_of_id(uint64_t id)
{
	enum {
		FILEID_KERNFS = 0xfe /* include/linux/exportfs.h: the handle is the id */
	};
	g_autoptr(GArray) mounts = read_mounts(NULL);
	g_autofree struct file_handle *handle = g_malloc(sizeof(*handle) + sizeof(id));

	if (!mounts)
		return NULL;
	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));

	AUTO_FD int root = open(g_array_index(mounts, struct cgroup_mount, 0).point,
				O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FD int fd = open_by_handle_at(root, handle, O_PATH | O_CLOEXEC);

	if (fd < 0)
		return errno == ESTALE ? g_strdup("") : NULL;

	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *directory = g_file_read_link(link, NULL);

	return directory ? name_of(directory, mounts) : NULL;
}

bool cgroup_holds(const struct cgroup *cgroup, pid_t pid)
{
	g_autofree char *name = procfs_cgroup(pid);

	return name && path_below(name, cgroup->name);
}

const char *cgroup_end(struct cgroup *cgroup)
{
	char events[256] = { 0 };

	if (cgroup->events_fd < 0)
		return NULL;
	if (pread(cgroup->events_fd, events, sizeof(events) - 1, 0) < 0)
		return errno == ENODEV ? "the cgroup was removed" : NULL;
	if (!strstr(events, "populated 1"))
		return cgroup->had_processes ? "the cgroup became empty" : NULL;
	cgroup->had_processes = true;
	return NULL;
}

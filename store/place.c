#include "store/place.h"

#include "base/fd.h"

#include <fcntl.h>
#include <sys/stat.h>

struct place *place_open(const char *path, GError **error)
{
	g_autofree char *directory = g_path_get_dirname(path);
	const int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0) {
		fail_errno(error, "cannot write %s: directory %s", path, directory);
		return NULL;
	}

	struct place *place = g_new(struct place, 1);

	*place = (struct place){ fd, g_path_get_basename(path), g_strdup(path) };
	return place;
}

void place_close(struct place *place)
{
	if (!place)
		return;
	close_fd(&place->directory);
	g_free(place->name);
	g_free(place->path);
	g_free(place);
}

int place_create_file(const struct place *place, const char *name, bool *named)
{
	int fd = openat(place->directory, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);

	*named = fd < 0;
	if (*named)
		fd = openat(place->directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	/* LMDB opens the file anew, which a umask that binds the owner would prevent. */
	if (fd >= 0)
		(void)fchmod(fd, 0600);
	return fd;
}

bool place_name_file(const struct place *place, int fd, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	return linkat(AT_FDCWD, path, place->directory, name, AT_SYMLINK_FOLLOW) == 0;
}

bool place_holds(const struct place *place, int fd)
{
	struct stat named, held;

	return fstatat(place->directory, place->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstat(fd, &held) == 0 && named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

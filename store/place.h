/*
 * Where a recording lies. Root may write into a directory whose owner can swap names at any time,
 * so the directory is held open, and no link in it is followed.
 */
#pragma once

#include "base/error.h"

struct place {
	int directory;
	char *name;
	char *path; /* for messages */
};

struct place *place_open(const char *path, GError **error);
void place_close(struct place *place);
typedef struct place Place;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Place, place_close)

/*
 * Creates a file in the directory, for its owner alone. Gives its descriptor, or -1 and errno.
 * It has no name yet, so that a kill leaves nothing half written. Where the file system cannot do
 * that, as NFS cannot, it is `named` at once.
 */
int place_create_file(const struct place *place, const char *name, bool *named);
/* Gives such a file a name that is still free. Sets errno. */
bool place_name_file(const struct place *place, int fd, const char *name);

/* Whether the place's name still stands for this open file. */
bool place_holds(const struct place *place, int fd);

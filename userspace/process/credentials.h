/* Lets a root perfk touch files as another user. Only the calling thread changes. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define NOBODY_ID 65534 /* a user, and a group, that own nothing */

struct credentials {
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	size_t group_count;
};

/* Of the user in a /proc/PID/status. Free `groups` with g_free(). */
bool credentials_parse(const GString *status, struct credentials *credentials);

/* Lets root work for `user`, a name or number with an optional ":GID". Call it before threads. */
bool credentials_set_owner(const char *user, GError **error);

/* That owner, or NULL. */
const struct credentials *credentials_of_owner(void);

/* That owner, or the user behind sudo when perfk runs as root under it; else NULL. Never freed. */
const struct credentials *credentials_of_invoker(void);

/* These two change the whole process, for good. The first is safe between fork and exec. */
bool credentials_become(const struct credentials *credentials);
/* With the groups of the account, if there is one. Does nothing unless perfk is root. */
bool credentials_become_user(uid_t uid, GError **error);

/* Does nothing, and succeeds, for NULL or when perfk is not root. Calls do not nest. */
bool credentials_enter(const struct credentials *credentials, GError **error);
/* Preserves errno. */
void credentials_leave(void);

#include "userspace/process/credentials.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "userspace/process/procfs.h"

static struct credentials owner;

/* What the thread had before credentials_enter(). */
static _Thread_local struct credentials saved;
static _Thread_local bool entered;

bool credentials_parse(const GString *status, struct credentials *credentials)
{
	enum {
		REAL = 0,
		FILE_SYSTEM = 3
	};
	g_autoptr(GArray) uids = procfs_numbers(status, "Uid");
	g_autoptr(GArray) gids = procfs_numbers(status, "Gid");
	if (uids->len <= FILE_SYSTEM || gids->len <= FILE_SYSTEM)
		return false;

	/* Neither a set-user-ID program nor a daemon that works for a user lends root's rights. */
	const int which = g_array_index(uids, uid_t, REAL) != 0 ? REAL : FILE_SYSTEM;
	g_autoptr(GArray) groups = procfs_numbers(status, "Groups");
	credentials->uid = g_array_index(uids, uid_t, which);
	credentials->gid = g_array_index(gids, gid_t, which);
	credentials->groups = g_array_steal(groups, &credentials->group_count);
	return true;
}

static bool parse_id(const char *text, guint64 *id)
{
	/* The highest value means "leave unchanged" to the kernel. */
	return text && g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, id, NULL);
}

/* `name` may be a number, which needs no account if `group` is a number too. */
static bool look_up(const char *name, const char *group, struct credentials *found)
{
	char strings[16384];
	struct passwd entry, *user = NULL;
	guint64 uid, gid;

	if (parse_id(name, &uid))
		getpwuid_r(uid, &entry, strings, sizeof(strings), &user);
	else if (!getpwnam_r(name, &entry, strings, sizeof(strings), &user) && user)
		uid = user->pw_uid;
	else
		return false;
	if (!parse_id(group, &gid)) {
		if (!user)
			return false;
		gid = user->pw_gid;
	}

	/* A call with too little room tells how much it needs. */
	int count = 1;
	do {
		found->groups = g_renew(gid_t, found->groups, count);
		found->groups[0] = gid;
	} while (user && getgrouplist(user->pw_name, gid, found->groups, &count) < 0);
	found->uid = uid;
	found->gid = gid;
	found->group_count = count;
	return true;
}

static void *find_invoker(void *unused)
{
	static struct credentials invoker;
	const char *user = g_getenv("SUDO_UID");
	guint64 uid;

	if (geteuid() != 0 || !parse_id(user, &uid) || uid == 0)
		return NULL;
	return look_up(user, g_getenv("SUDO_GID"), &invoker) ? &invoker : NULL;
}

const struct credentials *credentials_of_owner(void)
{
	return owner.uid ? &owner : NULL;
}

const struct credentials *credentials_of_invoker(void)
{
	static GOnce once = G_ONCE_INIT;

	return credentials_of_owner() ?: g_once(&once, find_invoker, NULL);
}

bool credentials_set_owner(const char *user, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(user, ":", 2);
	guint64 gid;

	/* A rule that lets a user run perfk under sudo must not let them write as anyone. */
	if (geteuid() != 0 || credentials_of_invoker())
		return fail(error,
			    "--owner is for root itself; under sudo the file is the caller's");
	if (!parts[0] || (parts[1] && !parse_id(parts[1], &gid)) ||
	    !look_up(parts[0], parts[1], &owner))
		return fail_usage(error, "--owner takes a user of this node, or UID:GID, not '%s'",
				  user);
	return true;
}

bool credentials_become(const struct credentials *credentials)
{
	return setgroups(credentials->group_count, credentials->groups) == 0 &&
	       setgid(credentials->gid) == 0 && setuid(credentials->uid) == 0;
}

bool credentials_become_user(uid_t uid, GError **error)
{
	if (geteuid() != 0 || uid == 0)
		return true;

	g_autofree char *number = g_strdup_printf("%u", uid);
	struct credentials user = { uid, NOBODY_ID };

	look_up(number, NULL, &user);

	const bool changed =
		credentials_become(&user) || fail_errno(error, "cannot act as user %u", uid);

	g_free(user.groups);
	return changed;
}

static bool apply(const struct credentials *credentials)
{
	/* The C library's setgroups() would change every thread. */
	const bool has_groups =
		syscall(SYS_setgroups, credentials->group_count, credentials->groups) == 0;

	setfsgid(credentials->gid);
	setfsuid(credentials->uid);
	/* These two report no failure, but each returns the id that was in force. */
	return has_groups && (gid_t)setfsgid(-1) == credentials->gid &&
	       (uid_t)setfsuid(-1) == credentials->uid;
}

bool credentials_enter(const struct credentials *credentials, GError **error)
{
	g_assert(!entered);
	/* Root stays as it is: in a user namespace it may not even set its own groups again. */
	if (!credentials || credentials->uid == 0 || geteuid() != 0)
		return true;

	const int room = MAX(getgroups(0, NULL), 0);
	saved.uid = setfsuid(-1);
	saved.gid = setfsgid(-1);
	saved.groups = g_new(gid_t, room);
	const int count = getgroups(room, saved.groups);
	saved.group_count = MAX(count, 0);
	entered = true;
	if (apply(credentials))
		return true;

	credentials_leave();
	errno = EPERM;
	return fail_errno(error, "cannot act as user %u, which takes CAP_SETUID and CAP_SETGID",
			  credentials->uid);
}

void credentials_leave(void)
{
	const int cause = errno;

	if (entered) {
		/* This fails only for what entering could not change either. */
		apply(&saved);
		g_clear_pointer(&saved.groups, g_free);
		entered = false;
	}
	errno = cause;
}

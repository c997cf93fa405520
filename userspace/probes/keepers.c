#include "userspace/probes/keepers.h"

#include <sys/socket.h>

#include "base/fd.h"

#define KEEPERS 64
/* In place of a ticket: the keeper answers when it gets that far. */
#define ROLL_CALL 0

/* Their number, once started, is that of the tickets so far, up to KEEPERS. */
static int sockets[KEEPERS];
static guint last_ticket;
G_LOCK_DEFINE_STATIC(keepers);

union passed_fd {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* `fd` may be -1. */
static bool send_ticket(int socket, guint ticket, int fd)
{
	union passed_fd control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	const struct msghdr message = { .msg_iov = &(struct iovec){ &ticket, sizeof(ticket) },
					.msg_iovlen = 1,
					.msg_control = &control,
					.msg_controllen = fd < 0 ? 0 : sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) > 0;
}

static bool receive_ticket(int socket, guint *ticket, int *fd)
{
	union passed_fd control = { 0 };
	guint received = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ &received, sizeof(received) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	const bool succeeded = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) > 0;

	*ticket = received;
	*fd = -1;
	if (succeeded && control.header.cmsg_len)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return succeeded;
}

static void *keep(void *pointer)
{
	const int socket = GPOINTER_TO_INT(pointer);
	g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
	guint ticket;
	void *old;
	int fd;

	if (!close_range(socket + 1, ~0U, CLOSE_RANGE_UNSHARE) && socket)
		close_range(0, socket - 1, 0);
	while (receive_ticket(socket, &ticket, &fd)) {
		if (ticket == ROLL_CALL)
			send_ticket(socket, ROLL_CALL, -1);
		else if (fd >= 0)
			g_hash_table_insert(kept, GUINT_TO_POINTER(ticket), GINT_TO_POINTER(fd));
		else if (g_hash_table_steal_extended(kept, GUINT_TO_POINTER(ticket), NULL, &old))
			close(GPOINTER_TO_INT(old));
	}
	return NULL;
}

/* Both ends stay open, as the keeper lasts until the process ends. */
static bool start_keeper(int *socket, GError **error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_errno(error, "cannot create a pair of sockets");

	GThread *thread = g_thread_try_new("perfk-keep", keep, GINT_TO_POINTER(ends[1]), error);

	if (!thread) {
		close(ends[0]);
		close(ends[1]);
		return false;
	}
	g_thread_unref(thread);
	*socket = ends[0];
	return true;
}

guint keepers_take(int fd, GError **error)
{
	AUTO_FD int own = fd;
	guint ticket = 0;

	G_LOCK(keepers);
	if (last_ticket >= KEEPERS || start_keeper(&sockets[last_ticket], error))
		ticket = ++last_ticket;
	G_UNLOCK(keepers);
	if (!ticket || send_ticket(sockets[(ticket - 1) % KEEPERS], ticket, own))
		return ticket;
	fail_errno(error, "cannot hand a probe to another thread");
	return 0;
}

void keepers_close(guint ticket)
{
	send_ticket(sockets[(ticket - 1) % KEEPERS], ticket, -1);
}

void keepers_await_closing(void)
{
	guint ticket;
	int fd;

	G_LOCK(keepers);
	for (guint i = 0; i < MIN(last_ticket, KEEPERS); i++)
		if (send_ticket(sockets[i], ROLL_CALL, -1))
			receive_ticket(sockets[i], &ticket, &fd);
	G_UNLOCK(keepers);
}

#include "store/keeper.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/fd.h"
#include "store/lmdb_log.h"

/* A request is a count, and that many keys and values, each after its size. A code answers it. */
struct keeper {
	GPid pid;
	FILE *requests;
};

static const char *const *keeper_command;

void keepers_enable(const char *const *command)
{
	keeper_command = command;
}

int keeper_start(int fd, struct keeper **keeper)
{
	int ends[2];
	GPid pid;

	if (!keeper_command)
		return 0;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return errno;

	AUTO_FD int near_end = ends[0];
	AUTO_FD int far_end = ends[1];
	FILE *requests = fdopen(near_end, "w");

	if (!requests)
		return errno;
	g_steal_fd(&near_end);
	if (!g_spawn_async_with_fds("/", (char **)keeper_command, NULL,
				    G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
				    NULL, &pid, far_end, fd, -1, NULL)) {
		fclose(requests);
		return ECHILD;
	}
	*keeper = g_memdup2(&(struct keeper){ pid, requests }, sizeof(**keeper));
	return 0;
}

void keeper_stop(struct keeper *keeper)
{
	if (!keeper)
		return;
	/* Each commit has been answered, and its user may have stopped it. */
	kill(keeper->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
	fclose(keeper->requests);
	g_free(keeper);
}

static void send_bytes(FILE *out, const MDB_val *bytes)
{
	fwrite(&bytes->mv_size, sizeof(bytes->mv_size), 1, out);
	fwrite(bytes->mv_data, 1, bytes->mv_size, out);
}

int keeper_append(struct keeper *keeper, const struct lmdb_entry *entries, size_t count)
{
	int code;

	fwrite(&count, sizeof(count), 1, keeper->requests);
	for (size_t i = 0; i < count; i++) {
		send_bytes(keeper->requests, &entries[i].key);
		send_bytes(keeper->requests, &entries[i].value);
	}
	if (fflush(keeper->requests) || ferror(keeper->requests) ||
	    TEMP_FAILURE_RETRY(recv(fileno(keeper->requests), &code, sizeof(code), MSG_WAITALL)) !=
		    sizeof(code))
		return ECHILD;
	return code;
}

static bool receive_bytes(GPtrArray *buffers, MDB_val *bytes)
{
	if (!fread(&bytes->mv_size, sizeof(bytes->mv_size), 1, stdin))
		return false;
	bytes->mv_data = g_malloc(bytes->mv_size);
	g_ptr_array_add(buffers, bytes->mv_data);
	return fread(bytes->mv_data, 1, bytes->mv_size, stdin) == bytes->mv_size;
}

/* False once the other side is gone. `code` is that of the first failure. */
static bool serve_request(struct lmdb_log *log, int *code)
{
	size_t count;

	if (!fread(&count, sizeof(count), 1, stdin))
		return false;

	g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
	g_autofree struct lmdb_entry *entries = g_new(struct lmdb_entry, count);

	for (size_t i = 0; i < count; i++)
		if (!receive_bytes(buffers, &entries[i].key) ||
		    !receive_bytes(buffers, &entries[i].value))
			return false;
	if (!*code)
		*code = lmdb_log_append(log, entries, count);
	return send(STDIN_FILENO, code, sizeof(*code), MSG_NOSIGNAL) == sizeof(*code);
}

void keeper_serve(void)
{
	struct lmdb_log log = { 0 };
	int code = lmdb_log_open(&log, STDOUT_FILENO);

	while (serve_request(&log, &code))
		continue;
	lmdb_log_close(&log);
}

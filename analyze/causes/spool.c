#include "analyze/causes/spool.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
	MEMORY_LIMIT = 1 << 20
};

struct spool {
	size_t record_size, count;
	char *tail; /* what follows the file's bytes */
	size_t tail_size, file_size;
	int fd;
	GError *failure;
};

struct spool *spool_create(size_t record_size)
{
	struct spool *spool = g_new(struct spool, 1);

	*spool = (struct spool){ record_size, .tail = g_malloc(MEMORY_LIMIT), .fd = -1 };
	return spool;
}

void spool_destroy(struct spool *spool)
{
	if (!spool)
		return;
	close_fd(&spool->fd);
	g_clear_error(&spool->failure);
	g_free(spool->tail);
	g_free(spool);
}

static bool fail_file(struct spool *spool)
{
	return fail_errno(&spool->failure,
			  "cannot keep the trace's waits in %s (TMPDIR names another place)",
			  g_get_tmp_dir());
}

static bool write_tail(struct spool *spool)
{
	if (spool->fd < 0) {
		g_autofree char *path = g_build_filename(g_get_tmp_dir(), "perfk-XXXXXX", NULL);

		spool->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
		if (spool->fd < 0 || unlink(path) != 0)
			return fail_file(spool);
	}
	for (size_t done = 0; done < spool->tail_size;) {
		const ssize_t written =
			write(spool->fd, spool->tail + done, spool->tail_size - done);

		if (written < 0 && errno != EINTR)
			return fail_file(spool);
		done += MAX(written, 0);
	}
	spool->file_size += spool->tail_size;
	spool->tail_size = 0;
	return true;
}

void spool_append(struct spool *spool, const void *record)
{
	if (spool->failure ||
	    (spool->tail_size + spool->record_size > MEMORY_LIMIT && !write_tail(spool)))
		return;
	memcpy(spool->tail + spool->tail_size, record, spool->record_size);
	spool->tail_size += spool->record_size;
	spool->count++;
}

size_t spool_count(const struct spool *spool)
{
	return spool->count;
}

bool spool_check(const struct spool *spool, GError **error)
{
	return !spool->failure || fail(error, "%s", spool->failure->message);
}

static bool read_bytes(struct spool *spool, size_t offset, size_t size, char *into)
{
	const size_t stored = offset < spool->file_size ? MIN(size, spool->file_size - offset) : 0;

	if (stored && pread(spool->fd, into, stored, (off_t)offset) != (ssize_t)stored)
		return fail_file(spool);
	if (stored < size)
		memcpy(into + stored, spool->tail + (offset + stored - spool->file_size),
		       size - stored);
	return true;
}

void spool_cursor_init(struct spool_cursor *cursor, struct spool *spool, bool backward)
{
	*cursor = (struct spool_cursor){ spool, .end = spool->count, .backward = backward };
}

void spool_cursor_init_part(struct spool_cursor *cursor, struct spool *spool, size_t first,
			    size_t count)
{
	*cursor = (struct spool_cursor){ spool, first, MIN(first + count, spool->count) };
}

static bool refill(struct spool_cursor *cursor)
{
	const size_t size = cursor->spool->record_size;
	const size_t count = MIN(cursor->end - cursor->first, sizeof(cursor->buffer) / size);
	const size_t first = cursor->backward ? cursor->end - count : cursor->first;

	if (count == 0 || cursor->spool->failure ||
	    !read_bytes(cursor->spool, first * size, count * size, cursor->buffer))
		return false;
	if (cursor->backward)
		cursor->end -= count;
	else
		cursor->first += count;
	cursor->buffered = count;
	cursor->taken = 0;
	return true;
}

const void *spool_next(struct spool_cursor *cursor)
{
	if (cursor->taken == cursor->buffered && !refill(cursor))
		return NULL;

	const size_t index = cursor->taken++;

	return cursor->buffer + (cursor->backward ? cursor->buffered - 1 - index : index) *
					cursor->spool->record_size;
}

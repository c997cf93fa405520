#include "store/chunk_sink.h"

#include "store/keeper.h"
#include "store/lmdb_log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#define PACKING_BATCH_BYTES (4 << 20)
#define QUICK_LEVEL 1
#define THOROUGH_LEVEL 9

struct chunk_sink {
	char *path;
	enum sink_purpose purpose;
	int fd;
	struct keeper *keeper;
	struct lmdb_log log; /* unless there is a keeper */
	int failure;	     /* a code for mdb_strerror() */
	ZSTD_CCtx *zstd;
	GByteArray *compressed;
	GChecksum *keys;
	uint32_t next_sequence;
	GArray *waiting; /* struct lmdb_entry, whose key and value share one allocation */
	size_t waiting_bytes;
};

static void clear_entry(void *entry)
{
	g_free(((struct lmdb_entry *)entry)->key.mv_data);
}

static void add_header(struct chunk_sink *sink)
{
	g_autoptr(GByteArray) header = g_byte_array_new();

	g_byte_array_append(header, (const uint8_t *)FORMAT_MAGIC, sizeof(FORMAT_MAGIC));
	varint_append(header, FORMAT_VERSION);
	varint_append(header, FORMAT_REVISION);
	chunk_sink_add(sink, (struct chunk_key){ .kind = CHUNK_HEADER }, header->data, header->len);
}

struct chunk_sink *chunk_sink_create(int fd, const char *path, enum sink_purpose purpose)
{
	struct chunk_sink *sink = g_new0(struct chunk_sink, 1);

	sink->path = g_strdup(path);
	sink->purpose = purpose;
	sink->fd = fd;
	sink->compressed = g_byte_array_new();
	sink->keys = g_checksum_new(KEY_DIGEST);
	sink->waiting = g_array_new(FALSE, FALSE, sizeof(struct lmdb_entry));
	g_array_set_clear_func(sink->waiting, clear_entry);
	/* Some cluster file systems have no locks. Readers then take a live file as interrupted. */
	(void)fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
	sink->zstd = ZSTD_createCCtx();
	sink->failure = sink->zstd ? keeper_start(fd, &sink->keeper) : ENOMEM;
	if (!sink->failure && !sink->keeper)
		sink->failure = lmdb_log_open(&sink->log, fd);
	add_header(sink);
	return sink;
}

void chunk_sink_destroy(struct chunk_sink *sink)
{
	if (!sink)
		return;
	keeper_stop(sink->keeper);
	lmdb_log_close(&sink->log);
	ZSTD_freeCCtx(sink->zstd);
	g_array_unref(sink->waiting);
	g_checksum_free(sink->keys);
	g_byte_array_unref(sink->compressed);
	g_free(sink->path);
	g_free(sink);
}

static void write_waiting(struct chunk_sink *sink)
{
	struct lmdb_entry *entries = (struct lmdb_entry *)sink->waiting->data;
	const size_t count = sink->waiting->len;

	if (!sink->failure)
		sink->failure = sink->keeper ? keeper_append(sink->keeper, entries, count)
					     : lmdb_log_append(&sink->log, entries, count);
	g_array_set_size(sink->waiting, 0);
	sink->waiting_bytes = 0;
}

static int compress(struct chunk_sink *sink, enum chunk_kind kind, const void *content, size_t size)
{
	/* Events are mostly noise once in columns: a longer search finds nothing in them. */
	const bool thorough = sink->purpose == SINK_PACKING && kind != CHUNK_EVENTS;

	if (size > MAX_CHUNK_BYTES || sink->next_sequence == UINT32_MAX)
		return EOVERFLOW;
	ZSTD_CCtx_setParameter(sink->zstd, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(sink->zstd, ZSTD_c_compressionLevel,
			       thorough ? THOROUGH_LEVEL : QUICK_LEVEL);
	g_byte_array_set_size(sink->compressed, (guint)ZSTD_compressBound(size));
	size = ZSTD_compress2(sink->zstd, sink->compressed->data, sink->compressed->len, content,
			      size);
	if (ZSTD_isError(size))
		return ENOMEM;
	g_byte_array_set_size(sink->compressed, (guint)size);
	return 0;
}

void chunk_sink_add(struct chunk_sink *sink, struct chunk_key key, const void *content, size_t size)
{
	if (sink->waiting_bytes >= PACKING_BATCH_BYTES && sink->purpose == SINK_PACKING)
		write_waiting(sink);
	if (!sink->failure)
		sink->failure = compress(sink, key.kind, content, size);
	if (sink->failure)
		return;

	const GByteArray *frame = sink->compressed;
	uint8_t *bytes = g_malloc(MAX_KEY_BYTES + frame->len);

	key.sequence = sink->next_sequence++;
	memcpy(key.checksum, frame->data + frame->len - CHECKSUM_BYTES, CHECKSUM_BYTES);

	const size_t key_size = chunk_key_encode(&key, bytes);
	const struct lmdb_entry entry = {
		.key = { key_size, bytes },
		.value = { frame->len, memcpy(bytes + key_size, frame->data, frame->len) },
	};

	g_checksum_update(sink->keys, bytes, (gssize)key_size);
	g_array_append_val(sink->waiting, entry);
	sink->waiting_bytes += key_size + frame->len;
}

static const char *advice(int failure)
{
	switch (failure) {
	case ENOSPC:
	case EDQUOT:
		return "; the disk is full: free some room, or choose another place";
	case EFBIG:
		return "; raise the limit on file size (ulimit -f)";
	case ENOMEM:
		return "; raise the limit on address space (ulimit -v)";
	case ENODEV:
		return "; its file system cannot map files: choose another place";
	case ECHILD:
		return "; the process that writes it for its owner was killed, or did not start";
	case MDB_CORRUPTED:
		return "; another program has changed the file";
	default:
		return "";
	}
}

bool chunk_sink_commit(struct chunk_sink *sink, bool finished, GError **error)
{
	uint8_t commit[KEY_DIGEST_BYTES + 1];

	chunk_digest(sink->keys, commit);
	commit[KEY_DIGEST_BYTES] = finished;
	chunk_sink_add(sink, (struct chunk_key){ .kind = CHUNK_COMMIT }, commit, sizeof(commit));
	write_waiting(sink);
	if (!sink->failure)
		return true;
	fail(error, "cannot write %s: %s%s", sink->path, mdb_strerror(sink->failure),
	     advice(sink->failure));
	errno = sink->failure > 0 ? sink->failure : EIO;
	return false;
}

size_t chunk_sink_buffered(const struct chunk_sink *sink)
{
	return sink->waiting_bytes;
}

uint64_t chunk_sink_file_size(const struct chunk_sink *sink)
{
	struct stat file;

	return fstat(sink->fd, &file) == 0 ? (uint64_t)file.st_size : 0;
}

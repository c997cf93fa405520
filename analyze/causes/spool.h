/* Records of one size, written once and then read in either direction. */
#pragma once

#include "base/error.h"

/* Past a megabyte, they go to an unlinked temporary file. */
struct spool;

struct spool *spool_create(size_t record_size);
void spool_destroy(struct spool *spool);
typedef struct spool Spool;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_destroy)

void spool_append(struct spool *spool, const void *record);
size_t spool_count(const struct spool *spool);
/* Fails if any write or read did. Reading ends early then. */
bool spool_check(const struct spool *spool, GError **error);

struct spool_cursor {
	struct spool *spool;
	size_t first, end; /* the records that are not yet buffered */
	bool backward;
	size_t buffered, taken;
	_Alignas(8) char buffer[4096];
};

void spool_cursor_init(struct spool_cursor *cursor, struct spool *spool, bool backward);
/* Forward, over `count` records from number `first` on. */
void spool_cursor_init_part(struct spool_cursor *cursor, struct spool *spool, size_t first,
			    size_t count);
/* The record lasts until the next call. NULL at the end. */
const void *spool_next(struct spool_cursor *cursor);

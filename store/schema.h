/* How each table's entries are laid out in a file, and what makes one valid. */
#pragma once

#include "store/catalog.h"

#define MAX_MEMBERS 16

enum member_type {
	MEMBER_END,
	MEMBER_BOOL,
	MEMBER_INT32,
	MEMBER_UINT32,
	MEMBER_64_BITS,
	MEMBER_TIME,
	MEMBER_ENUM,
	MEMBER_ID,
	MEMBER_OPTIONAL_ID,
	MEMBER_PARENT, /* an earlier entry of the same table, or NO_ID */
};

struct member {
	enum member_type type;
	size_t offset;
	uint32_t bound; /* the table of an id, or the last value of an enum */
};

struct schema {
	const char *name;
	struct member members[MAX_MEMBERS];
	/* Of the list that ends a record: a frame's sites or a stream's fields. */
	struct member item_members[MAX_MEMBERS];
	size_t item_size;
	/* How many `members` revision 0 had, if there are more now. The others then read as 0. */
	size_t original_members;
};

const struct schema *schema_of(enum table table);

/* NO_ID is -1, and a double is its bits. */
uint64_t member_get(const struct member *member, const void *entry);
void member_set(const struct member *member, void *entry, uint64_t value);

const void *schema_items(enum table table, const void *entry, uint32_t *count);

bool schema_entry_is_valid(const struct catalog *catalog, enum table table, uint32_t id);

#include "store/schema.h"

#include "store/catalog_tables.h"
#include "store/time_limits.h"

#include <string.h>

#define NUMBER(type, member, kind) \
	{ \
		MEMBER_##kind, offsetof(struct type, member) \
	}
#define ENUM(type, member, last) \
	{ \
		MEMBER_ENUM, offsetof(struct type, member), last \
	}
#define ID(type, member, table) \
	{ \
		MEMBER_ID, offsetof(struct type, member), TABLE_##table \
	}
#define TEXT(type, member) ID(type, member, STRINGS)
#define METRIC(type, member) \
	{ \
		MEMBER_OPTIONAL_ID, offsetof(struct type, member), TABLE_METRICS \
	}
#define PARENT(type) \
	{ \
		MEMBER_PARENT, offsetof(struct type, parent) \
	}

/* The order of members is the file format. */
/* clang-format off */
static const struct schema schemas[TABLE_COUNT] = {
	[TABLE_STRINGS] = { "strings" },
	[TABLE_OBJECTS] = { "objects", {
		TEXT(object, path), TEXT(object, build_id), ENUM(object, kind, OBJECT_MARKER),
	} },
	[TABLE_FUNCTIONS] = { "functions", {
		TEXT(function, name), TEXT(function, linkage_name), ID(function, object, OBJECTS),
		TEXT(function, file), NUMBER(function, line, UINT32),
		NUMBER(function, unnamed, BOOL),
	} },
	[TABLE_FRAMES] = { "frames", {
		ID(frame, object, OBJECTS), NUMBER(frame, address, 64_BITS),
	}, {
		ID(site, function, FUNCTIONS), TEXT(site, file), NUMBER(site, line, UINT32),
	}, sizeof(struct site) },
	[TABLE_NODES] = { "call paths", {
		PARENT(node), ID(node, frame, FRAMES),
	} },
	[TABLE_HOSTS] = { "hosts", {
		TEXT(host, name), NUMBER(host, epoch, 64_BITS), NUMBER(host, start, TIME),
		NUMBER(host, end, TIME),
	} },
	[TABLE_PROCESSES] = { "processes", {
		ID(process, host, HOSTS), NUMBER(process, pid, INT32), PARENT(process),
		NUMBER(process, rank, INT32), NUMBER(process, job_size, INT32),
		NUMBER(process, uid, UINT32), TEXT(process, name), TEXT(process, command_line),
		TEXT(process, cgroup), TEXT(process, job), TEXT(process, variables),
		NUMBER(process, start, TIME), NUMBER(process, end, TIME),
	} },
	[TABLE_THREADS] = { "threads", {
		ID(thread, process, PROCESSES), NUMBER(thread, tid, INT32), TEXT(thread, name),
		NUMBER(thread, start, TIME), NUMBER(thread, end, TIME),
	} },
	[TABLE_METRICS] = { "metrics", {
		TEXT(metric, name), TEXT(metric, description), TEXT(metric, caveat),
		TEXT(metric, formula), ENUM(metric, unit, UNIT_RATIO), PARENT(metric),
		NUMBER(metric, flags, UINT32), ENUM(metric, type, VALUE_SCALING),
		TEXT(metric, title), TEXT(metric, unit_name),
		ENUM(metric, formula_kind, PREDERIVED_INCLUSIVE), TEXT(metric, formula_init),
		TEXT(metric, formula_plus), TEXT(metric, formula_minus),
		TEXT(metric, formula_aggregate),
	}, .original_members = 7 },
	[TABLE_STREAMS] = { "streams", {
		TEXT(stream, name), TEXT(stream, experiment), ENUM(stream, kind, STREAM_SUMS),
		METRIC(stream, count_metric),
	}, {
		TEXT(field, name), ENUM(field, kind, FIELD_REAL), METRIC(field, metric),
	}, sizeof(struct field) },
	[TABLE_FACTS] = { "facts", {
		ID(fact, host, HOSTS), ENUM(fact, section, FACT_COST), TEXT(fact, name),
		TEXT(fact, value),
	} },
	[TABLE_LOSSES] = { "losses", {
		ID(loss, host, HOSTS), TEXT(loss, experiment), TEXT(loss, name), TEXT(loss, text),
		ENUM(loss, unit, UNIT_RATIO), NUMBER(loss, amount, 64_BITS),
	} },
	[TABLE_SOURCE_LINES] = { "source lines", {
		TEXT(source_line, file), NUMBER(source_line, line, UINT32), TEXT(source_line, text),
	} },
};
/* clang-format on */

_Static_assert(sizeof(enum unit) == sizeof(uint32_t), "enums are copied as 32 bits");

const struct schema *schema_of(enum table table)
{
	return &schemas[table];
}

uint64_t member_get(const struct member *member, const void *entry)
{
	const char *at = (const char *)entry + member->offset;
	uint64_t wide;
	uint32_t narrow;

	if (member->type == MEMBER_BOOL)
		return *(const bool *)at;
	if (member->type == MEMBER_64_BITS || member->type == MEMBER_TIME) {
		memcpy(&wide, at, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, at, sizeof(narrow));
	if (member->type == MEMBER_INT32)
		return (uint64_t)(int64_t)(int32_t)narrow;
	return narrow == NO_ID && member->type != MEMBER_UINT32 ? UINT64_MAX : narrow;
}

void member_set(const struct member *member, void *entry, uint64_t value)
{
	char *at = (char *)entry + member->offset;
	const uint32_t narrow = (uint32_t)value;

	if (member->type == MEMBER_BOOL)
		*(bool *)at = value != 0;
	else if (member->type == MEMBER_64_BITS || member->type == MEMBER_TIME)
		memcpy(at, &value, sizeof(value));
	else
		memcpy(at, &narrow, sizeof(narrow));
}

const void *schema_items(enum table table, const void *entry, uint32_t *count)
{
	const struct frame *frame = entry;
	const struct stream *stream = entry;

	*count = 0;
	if (table == TABLE_FRAMES) {
		*count = frame->site_count;
		return frame->sites;
	}
	if (table == TABLE_STREAMS) {
		*count = stream->field_count;
		return stream->fields;
	}
	return NULL;
}

static bool member_is_valid(const struct catalog *catalog, const struct member *member,
			    const void *entry, uint32_t id)
{
	const uint64_t value = member_get(member, entry);

	switch (member->type) {
	case MEMBER_TIME:
		return is_within((int64_t)value, LATEST_TIME);
	case MEMBER_ENUM:
		return value <= member->bound;
	case MEMBER_ID:
		return value < catalog_count(catalog, member->bound);
	case MEMBER_OPTIONAL_ID:
		return value == UINT64_MAX || value < catalog_count(catalog, member->bound);
	case MEMBER_PARENT:
		return value == UINT64_MAX || value < id;
	default:
		return true;
	}
}

static bool members_are_valid(const struct catalog *catalog, const struct member *members,
			      const void *entry, uint32_t id)
{
	for (; members->type != MEMBER_END; members++)
		if (!member_is_valid(catalog, members, entry, id))
			return false;
	return true;
}

bool schema_entry_is_valid(const struct catalog *catalog, enum table table, uint32_t id)
{
	const struct schema *schema = &schemas[table];
	const void *entry = catalog_entry(catalog, table, id);
	uint32_t count;
	const char *items = schema_items(table, entry, &count);

	if (table == TABLE_NODES && catalog_node(catalog, id)->parent == NO_ID)
		return false;
	for (uint32_t i = 0; i < count; i++)
		if (!members_are_valid(catalog, schema->item_members, items + i * schema->item_size,
				       id))
			return false;
	return members_are_valid(catalog, schema->members, entry, id);
}

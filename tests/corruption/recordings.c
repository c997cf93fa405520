/* Decodes a recording, changes it, and encodes it with right checksums. */
#include "tests/corruption/driver.h"

#include "base/fd.h"
#include "store/catalog_tables.h"
#include "store/columns.h"
#include "store/definitions.h"
#include "store/event_batch.h"
#include "store/reader_source.h"
#include "store/time_limits.h"

#include <fcntl.h>
#include <math.h>

#define PROFILE_COLUMNS 3
#define MAX_JOB_SIZE 2048

/* A seed chooses one, since the first damage that a reader notices hides all the rest. */
enum damage {
	DAMAGE_BYTES,
	DAMAGE_ENTRIES,
	DAMAGE_STREAMS,
	DAMAGE_TEXT,
	DAMAGE_VALUES,
	DAMAGE_TIMES,
	DAMAGE_ORDER,
	DAMAGE_KINDS,
};

struct mutation {
	GRand *random;
	enum damage damage;
	bool extreme;
	int rarity; /* one in so many values is changed */
	struct catalog *catalog;
	struct chunk_sink *sink;
};

static uint32_t below(const struct mutation *mutation, uint64_t limit)
{
	return limit ? g_rand_int(mutation->random) % limit : 0;
}

static bool hits(const struct mutation *mutation)
{
	return below(mutation, mutation->rarity) == 0;
}

static uint64_t other_number(const struct mutation *mutation, uint64_t number)
{
	const uint64_t power = 1ULL << below(mutation, mutation->extreme ? 64 : 12);
	const uint64_t mild[] = { 0,	      -1ULL, below(mutation, 9), number + 1, number - 1,
				  number * 2, power };
	const uint64_t extreme[] = { INT64_MAX, INT64_MIN, INT32_MAX, (uint64_t)INT32_MIN,
				     power,	-power,	   power - 1, number ^ power };

	return mutation->extreme ? extreme[below(mutation, G_N_ELEMENTS(extreme))]
				 : mild[below(mutation, G_N_ELEMENTS(mild))];
}

/* The worst that a reader accepts is at its limit. */
static int64_t other_time(const struct mutation *mutation, int64_t time, int64_t limit)
{
	const int64_t other = (int64_t)other_number(mutation, (uint64_t)time);

	return CLAMP(other, -limit, limit);
}

static int64_t other_real(const struct mutation *mutation)
{
	const double reals[] = {
		0, -1, 0.5, 1e-320, 1e19, 1e308, -1e308, NAN, INFINITY, -INFINITY
	};

	return field_of_real(reals[below(mutation, mutation->extreme ? G_N_ELEMENTS(reals) : 3)]);
}

static uint32_t any_id(const struct mutation *mutation, enum table table)
{
	return below(mutation, catalog_count(mutation->catalog, table));
}

static uint64_t other_member(const struct mutation *mutation, const struct member *member,
			     const void *entry, uint32_t id)
{
	switch (member->type) {
	case MEMBER_TIME:
		return other_time(mutation, (int64_t)member_get(member, entry), LATEST_TIME);
	case MEMBER_ENUM:
		return below(mutation, member->bound + 1);
	case MEMBER_ID:
		return below(mutation, 4) ? any_id(mutation, member->bound) : 0;
	case MEMBER_OPTIONAL_ID:
		return below(mutation, 4) ? any_id(mutation, member->bound) : NO_ID;
	case MEMBER_PARENT:
		return id ? below(mutation, id) : NO_ID;
	default:
		return other_number(mutation, member_get(member, entry));
	}
}

static void mutate_members(const struct mutation *mutation, const struct member *members,
			   void *entry, uint32_t id)
{
	for (; members->type != MEMBER_END; members++)
		if (hits(mutation))
			member_set(members, entry, other_member(mutation, members, entry, id));
}

/* A job of a million ranks is no damage, and OTF2 rightly needs two files for each. */
static int32_t few_or_absurd(int32_t ranks)
{
	return ranks > MAX_JOB_SIZE && ranks < 1 << 23 ? MAX_JOB_SIZE : ranks;
}

static void mutate_table(const struct mutation *mutation, enum table table)
{
	const struct schema *schema = schema_of(table);

	for (uint32_t id = first_stored_id(table); id < catalog_count(mutation->catalog, table);
	     id++) {
		void *entry = catalog_entry(mutation->catalog, table, id);
		struct stream *stream = entry;
		struct process *process = entry;
		uint32_t count;
		char *items = (char *)schema_items(table, entry, &count);

		mutate_members(mutation, schema->members, entry, id);
		for (uint32_t i = 0; i < count; i++)
			mutate_members(mutation, schema->item_members,
				       items + i * schema->item_size, id);
		if (table == TABLE_STREAMS && hits(mutation))
			stream->field_count = below(mutation, stream->field_count);
		if (table == TABLE_PROCESSES) {
			process->rank = few_or_absurd(process->rank);
			process->job_size = few_or_absurd(process->job_size);
		}
	}
}

static void mutate_strings(const struct mutation *mutation)
{
	static const char *const texts[] = {
		"",  "-1",	"99999999999999999999", "nan", "%s%n",	 "\xff\xc3", "\n", "\"",
		"/", "<a&>;\\", "\x1b[2J\x01",		"[",   "a => b", "1e308",
	};

	for (string_id id = 1; id < catalog_count(mutation->catalog, TABLE_STRINGS); id++) {
		const char **entry = catalog_entry(mutation->catalog, TABLE_STRINGS, id);

		if (!hits(mutation))
			continue;

		g_autofree char *start = g_strndup(*entry, below(mutation, strlen(*entry) + 1));
		g_autofree char *text =
			g_strconcat(below(mutation, 2) ? start : "",
				    texts[below(mutation, G_N_ELEMENTS(texts))], NULL);

		*entry = g_string_chunk_insert(mutation->catalog->text, text);
	}
}

static void mutate_catalog(const struct mutation *mutation)
{
	for (enum table table = 0; table < TABLE_COUNT; table++)
		if (mutation->damage == (table == TABLE_STREAMS ? DAMAGE_STREAMS : DAMAGE_ENTRIES))
			mutate_table(mutation, table);
	if (mutation->damage == DAMAGE_TEXT)
		mutate_strings(mutation);
}

static int64_t other_field(const struct mutation *mutation, enum field_kind kind, int64_t value)
{
	switch (kind) {
	case FIELD_STRING:
		return any_id(mutation, TABLE_STRINGS);
	case FIELD_NODE:
		return any_id(mutation, TABLE_NODES);
	case FIELD_THREAD:
		return (int64_t)below(mutation,
				      catalog_count(mutation->catalog, TABLE_THREADS) + 1) -
		       1;
	case FIELD_DURATION:
	case FIELD_NANOSECONDS:
		return other_time(mutation, value, LONGEST_DURATION);
	case FIELD_REAL:
		return other_real(mutation);
	default:
		return (int64_t)other_number(mutation, (uint64_t)value);
	}
}

static int64_t *decode_rows(struct cursor content, size_t count, size_t width)
{
	int64_t *rows = g_new0(int64_t, count * width);

	for (size_t i = 0; i < width; i++) {
		struct column column;

		g_assert_true(column_open(&column, &content));
		for (size_t row = 0; row < count; row++)
			rows[row * width + i] = column_next(&column);
	}
	return rows;
}

static void mutate_event(const struct mutation *mutation, const struct stream *stream,
			 struct event *event, int64_t *fields)
{
	for (uint32_t i = 0; i < stream->field_count; i++) {
		const enum field_kind kind = stream->fields[i].kind;
		const bool is_time = kind == FIELD_DURATION || kind == FIELD_NANOSECONDS;

		if (mutation->damage == (is_time ? DAMAGE_TIMES : DAMAGE_VALUES) && hits(mutation))
			fields[i] = other_field(mutation, kind, fields[i]);
	}
	if (mutation->damage == DAMAGE_TIMES && hits(mutation))
		event->time = other_time(mutation, event->time, LATEST_TIME);
	if (mutation->damage == DAMAGE_ORDER && hits(mutation))
		event->thread = any_id(mutation, TABLE_THREADS);
	if (mutation->damage == DAMAGE_ORDER && hits(mutation))
		event->node = below(mutation, 2) ? any_id(mutation, TABLE_NODES) : ROOT_NODE;
}

static void copy_events(const struct mutation *mutation, const struct chunk_key *key,
			struct cursor content)
{
	const struct stream *stream = catalog_stream(mutation->catalog, key->subject);
	const size_t width = EVENT_FIELDS + stream->field_count;
	g_autofree int64_t *rows = decode_rows(content, key->count, width);
	g_autoptr(EventBatch) batch = event_batch_create(mutation->catalog, mutation->sink);

	for (int64_t *row = rows; row < rows + key->count * width; row += width) {
		struct event event = { key->subject, key->thread, (node_id)row[EVENT_NODE],
				       row[EVENT_TIME], row + EVENT_FIELDS };
		const bool recount = mutation->damage == DAMAGE_ORDER && hits(mutation);

		mutate_event(mutation, stream, &event, row + EVENT_FIELDS);
		for (uint32_t copies = recount ? 2 * below(mutation, 2) : 1; copies; copies--)
			event_batch_add(batch, &event);
	}
	event_batch_flush(batch);
}

static void copy_cells(const struct mutation *mutation, const struct chunk_key *key,
		       struct cursor content)
{
	g_autofree int64_t *rows = decode_rows(content, key->count, PROFILE_COLUMNS);
	g_autoptr(GByteArray) encoded = g_byte_array_new();

	for (size_t i = 0; mutation->damage == DAMAGE_VALUES && i < key->count; i++)
		if (hits(mutation))
			rows[(i + 1) * PROFILE_COLUMNS - 1] =
				(int64_t)GUINT64_SWAP_LE_BE(other_real(mutation));
	columns_encode(encoded, rows, key->count, PROFILE_COLUMNS);
	chunk_sink_add(mutation->sink, *key, encoded->data, encoded->len);
}

static void mutate_bytes(const struct mutation *mutation, uint8_t *bytes, size_t size)
{
	uint8_t *at = bytes + below(mutation, size);

	*at = (uint8_t)(mutation->extreme ? below(mutation, 256) : other_number(mutation, *at));
}

static bool copy_chunks(const struct mutation *mutation, struct chunk_source *source,
			GError **error)
{
	const bool raw = mutation->damage == DAMAGE_BYTES;
	const guint victim = 1 + below(mutation, source->chunks->len - 2);

	for (guint i = 1; i < source->chunks->len; i++) {
		const struct chunk *chunk = chunk_source_at(source, i);
		const uint8_t kind = chunk->key.kind;
		struct cursor content;
		g_autofree void *bytes = chunk_source_read(source, chunk, &content, error);

		if (!bytes)
			return false;
		if (kind == CHUNK_COMMIT || (kind == CHUNK_DEFINITIONS && !raw))
			continue;
		if ((raw && i == victim) ||
		    (kind == CHUNK_FLOW && mutation->damage >= DAMAGE_VALUES && below(mutation, 2)))
			mutate_bytes(mutation, bytes, cursor_left(&content));
		if (kind == CHUNK_EVENTS && !raw)
			copy_events(mutation, &chunk->key, content);
		else if (kind == CHUNK_PROFILE && !raw)
			copy_cells(mutation, &chunk->key, content);
		else
			chunk_sink_add(mutation->sink, chunk->key, bytes, cursor_left(&content));
	}
	return true;
}

bool mutate_recording(char **arguments, GError **error)
{
	const guint32 seed = (guint32)g_ascii_strtoull(arguments[2], NULL, 10);
	g_autoptr(Reader) reader = reader_open(arguments[0], error);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	AUTO_FD int fd = open(arguments[1], O_RDWR | O_CREAT | O_TRUNC, 0600);

	if (!reader)
		return false;

	g_autoptr(ChunkSink) sink = chunk_sink_create(fd, arguments[1], SINK_RECORDING);
	const struct mutation mutation = {
		.random = random,
		.damage = seed % DAMAGE_KINDS,
		.extreme = seed / DAMAGE_KINDS % 2,
		.rarity = 3 << g_rand_int_range(random, 0, 4),
		.catalog = reader_catalog(reader),
		.sink = sink,
	};
	const bool interrupted = below(&mutation, 3) == 0;

	mutate_catalog(&mutation);
	definitions_forget_saved(mutation.catalog);
	return (mutation.damage == DAMAGE_BYTES ||
		definitions_save(mutation.catalog, sink, error)) &&
	       copy_chunks(&mutation, reader_source(reader), error) &&
	       chunk_sink_commit(sink, !interrupted, error);
}

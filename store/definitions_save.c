#include "store/definitions.h"

#include "store/catalog_tables.h"

#define CHUNK_TARGET_BYTES (512 << 10)

struct saver {
	struct catalog *catalog;
	struct chunk_sink *sink;
	struct chunk_key key;
	struct history history;
	GByteArray *chunk, *record;
};

void definitions_forget_saved(struct catalog *catalog)
{
	for (enum table table = 0; table < TABLE_COUNT; table++) {
		catalog->tables[table].saved = first_stored_id(table);
		g_hash_table_remove_all(catalog->tables[table].edited);
	}
}

static void put_number(GByteArray *out, uint64_t value, uint64_t *previous)
{
	varint_append(out, zigzag(value - *previous));
	*previous = value;
}

static void put_members(GByteArray *out, const struct member *members, const void *entry,
			uint64_t *previous)
{
	for (size_t i = 0; members[i].type != MEMBER_END; i++)
		put_number(out, member_get(&members[i], entry), &previous[i]);
}

static void put_sized(GByteArray *out, const void *bytes, size_t size)
{
	varint_append(out, size);
	g_byte_array_append(out, bytes, (guint)size);
}

static void put_record(struct saver *saver, enum table table, uint32_t id)
{
	const struct schema *schema = schema_of(table);
	const void *entry = catalog_entry(saver->catalog, table, id);
	GByteArray *record = g_byte_array_set_size(saver->record, 0);
	uint32_t count;
	const char *items = schema_items(table, entry, &count);

	put_number(record, id, &saver->history.id);
	put_members(record, schema->members, entry, saver->history.members);
	if (table == TABLE_STRINGS) {
		const char *text = catalog_string(saver->catalog, id);

		put_sized(record, text, strlen(text));
	}
	if (schema->item_size)
		varint_append(record, count);
	for (uint32_t i = 0; i < count; i++)
		put_members(record, schema->item_members, items + i * schema->item_size,
			    saver->history.item_members);
	put_sized(saver->chunk, record->data, record->len);
	saver->key.count++;
}

static void end_chunk(struct saver *saver)
{
	if (!saver->key.count)
		return;
	chunk_sink_add(saver->sink, saver->key, saver->chunk->data, saver->chunk->len);
	g_byte_array_set_size(saver->chunk, 0);
	saver->key.count = 0;
	saver->history = (struct history){ 0 };
}

static bool save_entry(struct saver *saver, enum table table, uint32_t id, GError **error)
{
	/* Running processes can be found before their parents, which must not end a recording. */
	if (table == TABLE_PROCESSES && catalog_process(saver->catalog, id)->parent >= id)
		((struct process *)catalog_entry(saver->catalog, table, id))->parent = NO_ID;
	if (!schema_entry_is_valid(saver->catalog, table, id))
		return fail(error,
			    "cannot store entry %u of the %s: it refers to something undefined, "
			    "or to a time over 70 years away",
			    id, schema_of(table)->name);
	put_record(saver, table, id);
	if (saver->chunk->len >= CHUNK_TARGET_BYTES)
		end_chunk(saver);
	return true;
}

static int compare_ids(const void *left, const void *right)
{
	return (left > right) - (left < right);
}

static bool save_table(struct saver *saver, enum table table, GError **error)
{
	struct catalog_table *state = &saver->catalog->tables[table];
	g_autoptr(GList) edited = g_list_sort(g_hash_table_get_keys(state->edited), compare_ids);

	saver->key.subject = table;
	for (const GList *id = edited; id; id = id->next)
		if (!save_entry(saver, table, GPOINTER_TO_UINT(id->data), error))
			return false;
	g_hash_table_remove_all(state->edited);
	for (; state->saved < state->entries->len; state->saved++)
		if (!save_entry(saver, table, state->saved, error))
			return false;
	end_chunk(saver);
	return true;
}

bool definitions_save(struct catalog *catalog, struct chunk_sink *sink, GError **error)
{
	g_autoptr(GByteArray) chunk = g_byte_array_new();
	g_autoptr(GByteArray) record = g_byte_array_new();
	struct saver saver = {
		.catalog = catalog,
		.sink = sink,
		.key.kind = CHUNK_DEFINITIONS,
		.chunk = chunk,
		.record = record,
	};

	for (enum table table = 0; table < TABLE_COUNT; table++)
		if (!save_table(&saver, table, error))
			return false;
	return true;
}

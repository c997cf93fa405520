/* A table for each stream of events, whose fields are its columns. */
#include <string.h>

#include "analyze/export/messages.h"
#include "analyze/export/sqlite_rows.h"
#include "analyze/mpi/streams.h"

enum {
	FIXED_COLUMNS = 3
};

static const char *const stream_kinds[] = {
	[STREAM_SAMPLES] = "samples", [STREAM_TRACE] = "trace", [STREAM_SUMS] = "sums"
};

static const char *const column_types[] = {
	[FIELD_INTEGER] = "INTEGER",
	[FIELD_BYTES] = "INTEGER",
	[FIELD_NANOSECONDS] = "REAL",
	[FIELD_DURATION] = "REAL",
	[FIELD_STRING] = "TEXT",
	[FIELD_NODE] = "INTEGER REFERENCES call_paths",
	[FIELD_THREAD] = "INTEGER REFERENCES threads",
	[FIELD_REAL] = "REAL",
};

/* Names come from the file, so only letters, digits and underscores reach the SQL. */
static const char *identifier(GHashTable *taken, const char *prefix, const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);
	GString *word = g_string_new(prefix);

	g_string_append(word, g_strcanon(lower, G_CSET_a_2_z G_CSET_DIGITS, '_'));
	while (word->len == 0 || g_hash_table_contains(taken, word->str))
		g_string_append_c(word, '_');

	char *result = g_string_free(word, FALSE);

	g_hash_table_add(taken, result);
	return result;
}

static GHashTable *name_set(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void create_table(struct database *database, const struct stream *stream, const char *table)
{
	static const char *const fixed[FIXED_COLUMNS] = { "time", "thread", "call_path" };
	g_autoptr(GHashTable) taken = name_set();
	g_autoptr(GString) sql = g_string_new(NULL);

	for (size_t i = 0; i < FIXED_COLUMNS; i++)
		identifier(taken, "", fixed[i]);
	g_string_printf(sql, "CREATE TABLE %s (time REAL, thread %s, call_path %s", table,
			column_types[FIELD_THREAD], column_types[FIELD_NODE]);
	for (uint32_t i = 0; i < stream->field_count; i++) {
		const struct field *field = &stream->fields[i];

		g_string_append_printf(
			sql, ", \"%s\" %s",
			identifier(taken, "", catalog_string(database->catalog, field->name)),
			column_types[field->kind]);
	}
	database_run(database, g_string_append_c(sql, ')')->str);
}

static void put_field(struct table_writer *table, const struct field *field, int64_t raw)
{
	switch (field->kind) {
	case FIELD_STRING:
		put_string(table, (string_id)raw);
		break;
	case FIELD_NODE:
		put_call_path(table, (node_id)raw);
		break;
	case FIELD_REAL:
		put_real(table, real_of_field(raw));
		break;
	case FIELD_NANOSECONDS:
	case FIELD_DURATION:
		put_seconds(table, raw);
		break;
	default:
		/* -1 stands for none, but as a call's result for EPERM. */
		if (raw == -1 &&
		    !g_str_equal(catalog_string(table->database->catalog, field->name), "result"))
			put_null(table);
		else
			put_integer(table, raw);
	}
}

static void fill_table(struct database *database, stream_id id, const char *name)
{
	const struct stream *stream = catalog_stream(database->catalog, id);
	g_autofree bool *streams = only_streams(database->catalog, id, NO_ID);
	g_auto(TableWriter) table =
		table_open(database, name, FIXED_COLUMNS + (int)stream->field_count);

	g_autoptr(SelectionScan) scan = selection_scan_open(database->selection, streams, false);

	for (const struct event *event = NULL;
	     !database->error && (event = selection_scan_next(scan, &database->error));) {
		put_seconds(&table, event->time);
		put_integer(&table, event->thread);
		put_call_path(&table, event->node);
		for (uint32_t i = 0; i < stream->field_count; i++)
			put_field(&table, &stream->fields[i], event->fields[i]);
	}
}

static void put_call_time(struct table_writer *table, const struct traced_call *call, int64_t time)
{
	if (call->thread == NO_ID)
		put_null(table);
	else
		put_seconds(table, time);
}

static void put_call_place(struct table_writer *table, const struct traced_call *call)
{
	put_optional(table, call->thread, NO_ID);
	put_call_path(table, call->thread == NO_ID ? ROOT_NODE : call->node);
}

static void put_message(void *table, const struct matched_message *message, bool sent,
			bool received)
{
	const struct traced_call *send = &message->send.start, *receive = &message->receive.end;

	put_optional(table, message->send.rank, NO_RANK);
	put_optional(table, message->receive.rank, NO_RANK);
	put_optional(table, message->tag, MPI_NONE);
	put_optional(table, message->bytes, MPI_NONE);
	put_call_time(table, send, send->enter);
	put_call_time(table, receive, receive->leave);
	put_call_place(table, send);
	put_call_place(table, receive);
	put_integer(table, message->certain);
}

static void add_messages(struct database *database)
{
	g_auto(TableWriter) table = table_open(database, "messages", 11);
	g_autoptr(GError) error = NULL;

	if (!database->error &&
	    !visit_selected_messages(database->selection, put_message, &table, &error) &&
	    !database->error)
		database->error = g_steal_pointer(&error);
}

void database_add_events(struct database *database)
{
	const struct catalog *catalog = database->catalog;
	g_autoptr(GHashTable) taken = name_set();
	g_auto(TableWriter) streams = table_open(database, "streams", 3);
	g_autoptr(GString) view = g_string_new(
		"CREATE VIEW events (time, duration, stream, function, thread, call_path) AS "
		"SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0");

	for (stream_id id = 0; id < catalog_count(catalog, TABLE_STREAMS); id++) {
		const struct stream *stream = catalog_stream(catalog, id);
		const char *name = catalog_string(catalog, stream->name);
		const char *table = identifier(taken, "events_", name);

		put_text(&streams, name);
		put_text(&streams, stream_kinds[stream->kind]);
		put_text(&streams, table);
		create_table(database, stream, table);
		fill_table(database, id, table);
		if (stream->kind == STREAM_TRACE &&
		    catalog_find_field(catalog, id, "function") >= 0 &&
		    catalog_find_field(catalog, id, "duration") >= 0)
			g_string_append_printf(view,
					       "\nUNION ALL SELECT time, duration, '%s', function, "
					       "thread, call_path FROM %s",
					       table + strlen("events_"), table);
	}
	database_run(database, view->str);
	add_messages(database);
}

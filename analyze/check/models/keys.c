#include "analyze/check/models/keys.h"

#include <string.h>

#include "base/bisect.h"

static bool is_text(const struct key_list *list, uint32_t index)
{
	return list->keys[index].result.type == VALUE_TEXT;
}

void key_append(struct key *key, double number)
{
	/* Adding 0 turns -0 into 0. */
	key->values[key->count++].number = isnan(number) ? NAN : number + 0.0;
}

struct key key_prefix(const struct pass *pass, const struct key_list *list, uint32_t count)
{
	struct key key = { 0 };

	for (uint32_t i = 0; i < count; i++) {
		const union value value = expression_evaluate(pass->machine, &list->keys[i]);

		if (!is_text(list, i))
			key_append(&key, value.number);
		else
			key.values[key.count++].text =
				value.text ? g_string_chunk_insert_const(pass->texts, value.text)
					   : NULL;
	}
	return key;
}

struct key key_of(const struct pass *pass, const struct key_list *list)
{
	return key_prefix(pass, list, list->count);
}

gboolean key_equal(gconstpointer a, gconstpointer b)
{
	const struct key *left = a, *right = b;

	return left->count == right->count &&
	       memcmp((const char *)left->values, (const char *)right->values,
		      left->count * sizeof(union value)) == 0;
}

static guint key_hash(gconstpointer pointer)
{
	const struct key *key = pointer;
	uint64_t hash = 0;

	for (uint32_t i = 0; i < key->count; i++) {
		uint64_t bits;

		memcpy(&bits, &key->values[i], sizeof(bits));
		/* Small whole numbers differ in their high bits only. */
		hash = (hash ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	return (guint)hash;
}

static bool is_known(const struct key *key, const struct key_list *list, uint32_t index)
{
	return is_text(list, index) ? key->values[index].text != NULL
				    : !isnan(key->values[index].number);
}

bool key_is_known(const struct key *key, const struct key_list *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		if (!is_known(key, list, i))
			return false;
	return true;
}

char *key_describe(const struct key *key, const struct key_list *list)
{
	GString *text = g_string_new(NULL);

	for (uint32_t i = 0; i < list->count; i++) {
		if (!list->labels[i] || !is_known(key, list, i))
			continue;
		g_string_append_printf(text, "%s%s ", text->len ? ", " : " (", list->labels[i]);
		if (is_text(list, i))
			g_string_append_printf(text, "\"%s\"", key->values[i].text);
		else
			g_string_append_printf(text, "%.15g", key->values[i].number);
	}
	if (text->len)
		g_string_append_c(text, ')');
	return g_string_free(text, FALSE);
}

GHashTable *entries_create(GDestroyNotify free_entry)
{
	return g_hash_table_new_full(key_hash, key_equal, free_entry, NULL);
}

void *entries_add(GHashTable *table, const struct pass *pass, const struct key *key, size_t size)
{
	struct entry *entry = g_malloc0(size);

	*entry = (struct entry){ *key, pass->now.sequence };
	g_hash_table_add(table, entry);
	return entry;
}

static int compare_births(gconstpointer a, gconstpointer b)
{
	const struct entry *left = *(struct entry *const *)a, *right = *(struct entry *const *)b;

	return (left->born > right->born) - (left->born < right->born);
}

GPtrArray *entries_list(GHashTable *table)
{
	GPtrArray *entries = g_ptr_array_sized_new(g_hash_table_size(table));
	GHashTableIter iterator;
	void *entry;

	g_hash_table_iter_init(&iterator, table);
	while (g_hash_table_iter_next(&iterator, &entry, NULL))
		g_ptr_array_add(entries, entry);
	g_ptr_array_sort(entries, compare_births);
	return entries;
}

static void roster_destroy(void *roster)
{
	g_array_unref(((struct roster *)roster)->ranks);
	g_free(roster);
}

GHashTable *rosters_create(void)
{
	return entries_create(roster_destroy);
}

static guint count_lower(const struct roster *roster, int32_t rank)
{
	return COUNT_LEADING(i, roster->ranks->len, roster_rank(roster, i) < rank);
}

int roster_place(const struct roster *roster, int32_t rank)
{
	if (!roster)
		return -1;

	const guint place = count_lower(roster, rank);

	return place < roster->ranks->len && roster_rank(roster, place) == rank ? (int)place : -1;
}

void rosters_survey(GHashTable *rosters, const struct pass *pass, const struct selector *selector,
		    uint32_t count)
{
	if (!is_of_class(pass, selector->class))
		return;

	const struct key key = key_prefix(pass, &selector->keys, count);
	const int32_t rank = pass->now.rank;
	struct roster *roster = g_hash_table_lookup(rosters, &key);

	if (!roster) {
		roster = entries_add(rosters, pass, &key, sizeof(*roster));
		roster->ranks = g_array_new(FALSE, FALSE, sizeof(int32_t));
	}
	if (roster_place(roster, rank) < 0)
		g_array_insert_val(roster->ranks, count_lower(roster, rank), rank);
}

const struct roster *rosters_find(GHashTable *rosters, struct key key, uint32_t count)
{
	key.count = count;
	return g_hash_table_lookup(rosters, &key);
}

void backlog_push(struct backlog *backlog, void *item)
{
	if (backlog->end - backlog->first == backlog->capacity) {
		const size_t capacity = MAX(2 * backlog->capacity, 2);
		void **items = g_new(void *, capacity);

		for (uint64_t i = backlog->first; i < backlog->end; i++)
			items[i & (capacity - 1)] = backlog_at(backlog, i);
		g_free(backlog->items);
		backlog->items = items;
		backlog->capacity = capacity;
	}
	backlog->items[backlog->end++ & (backlog->capacity - 1)] = item;
}

void backlog_deinit(struct backlog *backlog, GDestroyNotify free_item)
{
	for (uint64_t i = backlog->first; i < backlog->end; i++)
		free_item(backlog_at(backlog, i));
	g_free(backlog->items);
}

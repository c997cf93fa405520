/* The modules on the stream of accesses, against naive models and against theory. */
#include "userspace/experiments/mem/modules/cache.h"
#include "userspace/experiments/mem/modules/reuse.h"
#include "userspace/experiments/mem/modules/strides.h"

#define KEYS 4
#define BASE UINT64_C(0x7f0000000000)

static const uint32_t structure_of[KEYS] = { 0, 1, 1, 2 };

struct totals {
	int64_t counts[MAX_CACHE_LEVELS][KEYS][CACHE_COUNTS];
	int64_t evictions[MAX_CACHE_LEVELS][KEYS][KEYS]; /* by key and evicted structure */
};

static struct hierarchy hierarchy_of(const char *text)
{
	g_autoptr(GArray) all = hierarchies_parse((const char *[]){ text, NULL }, "", NULL);

	g_assert_nonnull(all);
	return g_array_index(all, struct hierarchy, 0);
}

static GArray *stream_new(void)
{
	return g_array_new(false, false, sizeof(struct access));
}

static void add_read(GArray *stream, access_key key, uint64_t offset)
{
	g_array_append_vals(stream, &(struct access){ BASE + offset, key, 8, ACCESS_READ }, 1);
}

/* Some accesses span two or three lines. It is long enough for the stamps to run out twice. */
static GArray *random_stream(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	GArray *stream = stream_new();

	for (int i = 0; i < 120000; i++) {
		const int range = 64 << g_rand_int_range(random, 0, 10);
		const struct access access = { BASE + g_rand_int_range(random, 0, range),
					       g_rand_int_range(random, 0, KEYS),
					       1 << g_rand_int_range(random, 0, 8),
					       g_rand_int_range(random, 1, 4) };

		g_array_append_val(stream, access);
	}
	return stream;
}

static void note_eviction(void *context, uint64_t index G_GNUC_UNUSED, void *data)
{
	int64_t(*evictions)[KEYS] = context;
	const struct eviction *eviction = data;

	evictions[eviction->evictor][structure_of[eviction->evicted]] += eviction->lines;
}

static struct totals simulate(const char *text, const GArray *stream)
{
	const struct hierarchy hierarchy = hierarchy_of(text);
	struct level_counts counts[MAX_CACHE_LEVELS];
	struct totals totals = { 0 };
	g_autoptr(GArray) structures = g_array_new(false, false, sizeof(uint32_t));

	g_array_append_vals(structures, structure_of, KEYS);
	for (int i = 0; i < MAX_CACHE_LEVELS; i++)
		level_counts_init(&counts[i]);

	struct cache *cache = cache_create(&hierarchy, structures, counts);

	cache_feed(cache, (struct access *)stream->data, stream->len);
	cache_destroy(cache);
	for (uint32_t i = 0; i < MAX_CACHE_LEVELS; i++) {
		if (i < hierarchy.level_count)
			memcpy(totals.counts[i], counts[i].keys->data, sizeof(totals.counts[i]));
		sparse_foreach(&counts[i].evictions, note_eviction, totals.evictions[i]);
		level_counts_deinit(&counts[i]);
	}
	return totals;
}

/* The naive model: lists of lines, the newest first. */

#define MODEL_LINES 2048
#define MODEL_SETS 32

struct list {
	int length;
	uint16_t lines[MODEL_LINES];
};

/* Gives the line's position, or -1. */
static int list_remove(struct list *list, int line)
{
	for (int i = 0; i < list->length; i++) {
		if (list->lines[i] == line) {
			list->length--;
			memmove(&list->lines[i], &list->lines[i + 1],
				(list->length - i) * sizeof(*list->lines));
			return i;
		}
	}
	return -1;
}

/* Gives the line that drops out, or -1. */
static int list_push(struct list *list, int line, uint64_t capacity)
{
	memmove(&list->lines[1], list->lines, list->length++ * sizeof(*list->lines));
	list->lines[0] = line;
	return (uint64_t)list->length > capacity ? list->lines[--list->length] : -1;
}

struct model {
	struct hierarchy hierarchy;
	struct totals totals;
	struct model_level {
		struct list sets[MODEL_SETS], shadow;
		bool seen[MODEL_LINES], held[MODEL_LINES];
		access_key fetcher[MODEL_LINES];
	} levels[MAX_CACHE_LEVELS];
	bool touched[MODEL_LINES][64];
};

static struct list *model_set(struct model *model, int depth, int line)
{
	const struct geometry *geometry = &model->hierarchy.levels[depth];

	return &model->levels[depth]
			.sets[line % (geometry->size / geometry->line / geometry->ways)];
}

static void model_retire(struct model *model, int line)
{
	int64_t *counts = model->totals.counts[0][model->levels[0].fetcher[line]];

	for (uint64_t byte = 0; byte < model->hierarchy.levels[0].line; byte++) {
		counts[model->touched[line][byte] ? COUNT_USED : COUNT_UNUSED]++;
		model->touched[line][byte] = false;
	}
}

static int model_fill(struct model *model, int depth, int line, access_key key)
{
	struct model_level *level = &model->levels[depth];
	const int evicted =
		list_push(model_set(model, depth, line), line, model->hierarchy.levels[depth].ways);

	level->held[line] = true;
	if (evicted >= 0) {
		level->held[evicted] = false;
		model->totals.evictions[depth][key][structure_of[level->fetcher[evicted]]]++;
		if (depth == 0)
			model_retire(model, evicted);
	}
	return evicted;
}

static void model_shadow(struct model *model, int depth, int line)
{
	const struct geometry *geometry = &model->hierarchy.levels[depth];

	list_push(&model->levels[depth].shadow, line, geometry->size / geometry->line);
}

/* Takes the line out of the shadow, and notes the access's first miss. */
static void model_ask(struct model_level *level, int line, enum cache_count *outcome)
{
	const enum cache_count miss =
		list_remove(&level->shadow, line) >= 0 ? COUNT_CONFLICT : COUNT_CAPACITY;

	if (!level->held[line] && *outcome == COUNT_HITS)
		*outcome = level->seen[line] ? miss : COUNT_COLD;
	level->seen[line] = true;
}

static void model_line(struct model *model, int depth, int line, access_key key,
		       enum cache_count *outcomes)
{
	struct model_level *level = &model->levels[depth];
	const struct geometry *geometry = &model->hierarchy.levels[depth];

	model_ask(level, line, &outcomes[depth]);
	model_shadow(model, depth, line);
	if (level->held[line]) {
		if (geometry->replacement == REPLACE_LRU) {
			list_remove(model_set(model, depth, line), line);
			list_push(model_set(model, depth, line), line, geometry->ways);
		}
		return;
	}
	level->fetcher[line] = key;

	const int evicted = model_fill(model, depth, line, key);

	if (!geometry[1].holds_victims)
		return;
	model_ask(&level[1], line, &outcomes[depth + 1]);
	list_remove(model_set(model, depth + 1, line), line);
	level[1].held[line] = false;
	if (evicted >= 0) {
		level[1].fetcher[evicted] = level->fetcher[evicted];
		model_shadow(model, depth + 1, evicted);
		model_fill(model, depth + 1, evicted, key);
	}
}

static void model_access(struct model *model, struct access access)
{
	enum cache_count outcomes[MAX_CACHE_LEVELS] = { COUNT_HITS };
	const int start = (int)(access.address - BASE);

	for (int depth = 0; depth < (int)model->hierarchy.level_count; depth++) {
		const struct geometry *geometry = &model->hierarchy.levels[depth];
		const int size = (int)geometry->line;

		for (int byte = start; byte < start + access.size && !geometry->holds_victims;
		     byte++) {
			if (byte == start || byte % size == 0)
				model_line(model, depth, byte / size, access.key, outcomes);
			if (depth == 0)
				model->touched[byte / size][byte % size] = true;
		}
		model->totals.counts[depth][access.key][outcomes[depth]]++;
		if (outcomes[depth] == COUNT_HITS &&
		    !(geometry->writes_through && access.kind & ACCESS_WRITE))
			break;
	}
}

static void test_against_model(const void *text)
{
	g_autoptr(GArray) stream = random_stream();
	g_autofree struct model *model = g_new0(struct model, 1);
	const struct totals totals = simulate(text, stream);

	model->hierarchy = hierarchy_of(text);
	for (guint i = 0; i < stream->len; i++)
		model_access(model, g_array_index(stream, struct access, i));
	for (int line = 0; line < MODEL_LINES; line++)
		if (model->levels[0].held[line])
			model_retire(model, line);
	for (uint32_t depth = 0; depth < model->hierarchy.level_count; depth++)
		for (int count = 0; count < COUNT_USED; count++)
			g_assert_cmpint(totals.counts[depth][0][count], >, 0);
	g_assert_cmpmem(&totals, sizeof(totals), &model->totals, sizeof(totals));
}

static void walk_matrix(GArray *stream, uint64_t pitch, bool by_columns)
{
	for (uint64_t i = 0; i < 256; i++)
		for (uint64_t j = 0; j < 256; j++)
			add_read(stream, 0, 8 * (by_columns ? j * pitch + i : i * pitch + j));
}

static void test_rows_and_columns(void)
{
	static const struct {
		const char *cache;
		uint64_t pitch;
		bool by_columns;
		int64_t counts[COUNT_USED];
	} cases[] = {
		{ "32k:64:8", 256, false, { 57344, 8192, 0, 0 } },
		/* A column's 256 lines would fit, but they share two sets. Padding spreads them. */
		{ "32k:64:8", 256, true, { 0, 8192, 0, 57344 } },
		{ "32k:64:8", 264, true, { 57344, 8192, 0, 0 } },
		{ "8k:64:8", 264, true, { 0, 8192, 57344, 0 } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GArray) stream = stream_new();

		walk_matrix(stream, cases[i].pitch, cases[i].by_columns);

		const struct totals totals = simulate(cases[i].cache, stream);

		for (int count = 0; count < COUNT_USED; count++)
			g_assert_cmpint(totals.counts[0][0][count], ==, cases[i].counts[count]);
	}
}

static void test_structs_and_arrays(void)
{
	g_autoptr(GArray) stream = stream_new();

	for (uint64_t i = 0; i < 4096; i++) {
		add_read(stream, 0, 64 * i);
		add_read(stream, 1, (1 << 20) + 8 * i);
	}
	for (int64_t line = 64; line <= 256; line *= 4) {
		g_autofree char *cache = g_strdup_printf("32k:%d:8", (int)line);
		const struct totals totals = simulate(cache, stream);

		g_assert_cmpint(totals.counts[0][0][COUNT_COLD], ==, 64 / 8 * (32768 / line));
		g_assert_cmpint(totals.counts[0][0][COUNT_USED], ==, 32768);
		g_assert_cmpint(totals.counts[0][0][COUNT_UNUSED], ==, 229376);
		g_assert_cmpint(totals.counts[0][1][COUNT_COLD], ==, 32768 / line);
		g_assert_cmpint(totals.counts[0][1][COUNT_UNUSED], ==, 0);
	}
}

/* The greatest access comes when the uses of lines have all but filled a round. */
static void test_greatest_access(void)
{
	g_autoptr(GArray) stream = stream_new();

	for (uint64_t i = 0; i < USES_WANTED - 1; i++)
		add_read(stream, 0, 8 * i);
	g_array_append_vals(
		stream, &(struct access){ BASE + (1 << 20) + 7, 1, UINT16_MAX, ACCESS_READ }, 1);

	const struct totals totals = simulate("1k:8:2", stream);

	g_assert_cmpint(totals.counts[0][1][COUNT_COLD], ==, 1);
	g_assert_cmpint(totals.counts[0][1][COUNT_USED], ==, UINT16_MAX);
	g_assert_cmpint(totals.counts[0][1][COUNT_UNUSED], ==, 7 + 2);
}

/* Of nine lines in turn in eight ways, LRU hits none. At random, a miss comes after 4.5 uses. */
static void test_random_replacement(void)
{
	g_autoptr(GArray) stream = stream_new();

	for (uint64_t i = 0; i < 45000; i++)
		add_read(stream, 0, i % 9 * 64);

	const struct totals lru = simulate("512:64:full", stream);
	const struct totals random = simulate("512:64:full:random", stream);

	g_assert_cmpint(lru.counts[0][0][COUNT_HITS], ==, 0);
	g_assert_cmpfloat_with_epsilon(random.counts[0][0][COUNT_HITS], 35000, 300);
}

static void note_bucket(void *context, access_key key, int64_t distance, int64_t accesses)
{
	int64_t(*histograms)[REUSE_BUCKETS] = context;

	histograms[key][distance == REUSE_FIRST_USE ? FIRST_USE_BUCKET
						    : __builtin_ctzll(distance / REUSE_NEAREST)] +=
		accesses;
}

static int model_bucket(struct list *order, int line)
{
	const int position = list_remove(order, line);
	int bucket = 0;

	list_push(order, line, MODEL_LINES);
	while ((position + 1) * LOCALITY_LINE > REUSE_NEAREST << bucket)
		bucket++;
	return position < 0 ? FIRST_USE_BUCKET : bucket;
}

static void test_reuse_and_working_set(void)
{
	g_autoptr(GArray) stream = random_stream();
	int64_t expected[KEYS][REUSE_BUCKETS] = { 0 }, counted[KEYS][REUSE_BUCKETS] = { 0 };
	struct list order = { 0 }, window = { 0 };
	struct reuse_counts counts;
	struct reuse reuse;
	guint fed = 0;

	reuse_counts_init(&counts);
	reuse_init(&reuse);
	for (guint i = 0; i < stream->len; i++) {
		const struct access *access = &g_array_index(stream, struct access, i);
		const int start = (int)(access->address - BASE);
		int farthest = 0;

		for (int line = start / 64; line <= (start + access->size - 1) / 64; line++) {
			const int bucket = model_bucket(&order, line);

			farthest = MAX(farthest, bucket);
			model_bucket(&window, line);
		}
		expected[access->key][farthest]++;
		if (i % 777 == 0 || i + 1 == stream->len) {
			reuse_feed(&reuse, &counts, KEYS,
				   &g_array_index(stream, struct access, fed), i + 1 - fed);
			fed = i + 1;
			g_assert_cmpint(reuse_end_window(&reuse) / 64, ==, window.length);
			g_assert_cmpint(reuse.footprint / 64, ==, order.length);
			window.length = 0;
		}
	}
	reuse_counts_foreach(&counts, note_bucket, counted);
	g_assert_cmpint(counted[0][3], >, 0);
	g_assert_cmpmem(counted, sizeof(counted), expected, sizeof(expected));
	reuse_deinit(&reuse);
	reuse_counts_deinit(&counts);
}

static void test_strides(void)
{
	g_autoptr(GArray) stream = stream_new();
	g_autoptr(GArray) strides = strides_create();

	walk_matrix(stream, 1024, true);
	/* Key 1 goes backwards in every other step, after many steps that are all different. */
	for (uint64_t i = 0; i < 1200; i++) {
		add_read(stream, 1, 64 * i * i);
		if (i >= 200)
			add_read(stream, 1, 64 * i * i - 24);
	}
	strides_feed(strides, KEYS, (struct access *)stream->data, stream->len);

	const struct stride expected[] = { { 8192, 65280, 65535 }, { -24, 1000, 2199 }, { 0 } };

	for (access_key key = 0; key < G_N_ELEMENTS(expected); key++) {
		const struct stride stride = strides_dominant(strides, key);

		g_assert_cmpmem(&stride, sizeof(stride), &expected[key], sizeof(stride));
	}
}

int main(int argc, char **argv)
{
	/* BASE begins a line of each. With 3 or 5 sets it only turns their numbers around. */
	static const char *const hierarchies[] = {
		"1k:64:1",
		"1536:32:16:round-robin+10k:64:32",
		"1k:64:4:write-through+4k:64:4+8k:64:8:victim",
		"1k:64:2+2k:64:2:victim",
		"768:32:3+3k:64:3:write-through+7k:32:7",
	};

	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(hierarchies); i++) {
		g_autofree char *path = g_strconcat("/cache/model/", hierarchies[i], NULL);

		g_test_add_data_func(path, hierarchies[i], test_against_model);
	}
	g_test_add_func("/cache/rows-and-columns", test_rows_and_columns);
	g_test_add_func("/cache/structs-and-arrays", test_structs_and_arrays);
	g_test_add_func("/cache/greatest-access", test_greatest_access);
	g_test_add_func("/cache/random-replacement", test_random_replacement);
	g_test_add_func("/locality/reuse-and-working-set", test_reuse_and_working_set);
	g_test_add_func("/locality/strides", test_strides);
	return g_test_run();
}

/* The views, on a generated recording whose every number is known. */
#include <glib/gstdio.h>

#include "analyze/export/export.h"
#include "analyze/format.h"
#include "analyze/view.h"
#include "base/clock.h"
#include "store/writer.h"

#define DEPTH 100000

static char *path;

/* "f" is a frame; in "f+g", g is inlined into f. */
static node_id path_of(struct catalog *catalog, node_id node, const char *frames)
{
	const struct object program = { catalog_intern_string(catalog, "/bin/app") };
	const object_id object = catalog_intern_object(catalog, &program);
	g_auto(GStrv) words = g_strsplit(frames, " ", 0);

	for (size_t i = 0; words[i]; i++) {
		g_auto(GStrv) names = g_strsplit(words[i], "+", 2);
		const frame_id frame = catalog_intern_frame(catalog, object, g_str_hash(words[i]));
		struct site sites[2];
		uint32_t count = 0;

		for (; names[count]; count++) {
			const struct function function = {
				catalog_intern_string(catalog, names[count]), .object = object
			};

			sites[count] = (struct site){ catalog_intern_function(catalog, &function),
						      catalog_intern_string(catalog, "a.c"), 7 };
		}
		catalog_set_sites(catalog, frame, sites, count);
		node = catalog_intern_node(catalog, node, frame);
	}
	return node;
}

static void add_samples(struct writer *writer, thread_id thread, node_id node, int second,
			int count)
{
	for (int i = 0; i < count; i++)
		writer_append(writer,
			      &(struct event){ 0, thread, node, second * NS_PER_SECOND + i });
}

static metric_id define(struct catalog *catalog, const char *name, const char *formula)
{
	const struct metric metric = { catalog_intern_string(catalog, name),
				       .formula = catalog_intern_string(catalog, formula),
				       .parent = NO_ID };

	return catalog_intern_metric(catalog, &metric);
}

/* Stream 1 has counters by call path. Stream 2 has totals of threads, and is another experiment's.
 */
static void define_counters(struct catalog *catalog)
{
	static const char *const names[][2] = { { "l1-loads", "l1-misses" }, { "ticks", "ops" } };

	for (size_t s = 0; s < G_N_ELEMENTS(names); s++) {
		struct stream stream = { catalog_intern_string(catalog, names[s][0]),
					 catalog_intern_string(catalog, s ? "other" : "counters"),
					 .count_metric = NO_ID, .field_count = 2 };

		for (size_t i = 0; i < 2; i++)
			stream.fields[i] =
				(struct field){ catalog_intern_string(catalog, names[s][i]),
						FIELD_INTEGER, define(catalog, names[s][i], NULL) };
		catalog_add_stream(catalog, &stream);
	}
	catalog_edit_metric(catalog, catalog_find_metric(catalog, "l1-misses"))->flags =
		METRIC_ESTIMATED;
	define(catalog, "missed", "metric::l1_misses() / metric::l1_loads()");
	define(catalog, "kilo", "1000 * metric::ops() / metric::ticks()");
	catalog_edit_metric(catalog, define(catalog, "starved", NULL))->flags = METRIC_INCOMPLETE;
	define(catalog, "starved_rate", "metric::starved() / metric::l1_loads()");
	define(catalog, "future", "cbrt(metric::ops())");
	define(catalog, "orphan", "metric::ops() / metric::gone()");
}

static void add_counts(struct writer *writer, struct catalog *catalog)
{
	static const struct {
		stream_id stream;
		thread_id thread;
		const char *frames; /* NULL for the whole thread */
		int64_t values[2];
	} counts[] = {
		{ 1, 0, "main walk", { 100, 50 } },
		{ 1, 1, "main walk", { 300, 50 } },
		{ 1, 0, "main walk walk ns::dot", { 100, 100 } },
		{ 1, 0, "main solve", { 0, 50 } },
		{ 2, 0, NULL, { 4000, 8 } },
		{ 2, 1, NULL, { 1000, 12 } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
		const node_id node =
			counts[i].frames ? path_of(catalog, ROOT_NODE, counts[i].frames)
					 : catalog_intern_node(catalog, ROOT_NODE,
							       catalog_intern_marker(
								       catalog, WHOLE_THREAD_NAME));

		writer_append(writer, &(struct event){ counts[i].stream, counts[i].thread, node,
						       (int64_t)i, counts[i].values });
	}
}

/* Threads 0 and 1 are ranks; 2 and 3 have none. */
static void generate(void)
{
	g_autoptr(Catalog) catalog = catalog_create();
	const string_id name = catalog_intern_string(catalog, "samples");
	const metric_id samples =
		catalog_intern_metric(catalog, &(struct metric){ name, .parent = NO_ID });

	catalog_add_host(catalog, &(struct host){ .end = 4 * NS_PER_SECOND });
	catalog_add_stream(catalog, &(struct stream){ name, .count_metric = samples });
	define_counters(catalog);
	for (int i = 0; i < 4; i++) {
		const struct process process = { 0, 100 + i, NO_ID, i < 2 ? i : NO_RANK };

		catalog_add_thread(
			catalog,
			&(struct thread){ catalog_add_process(catalog, &process), 100 + i });
	}

	g_autoptr(Writer) writer = writer_create(path, catalog, NULL);
	node_id deep = ROOT_NODE;

	add_samples(writer, 0, path_of(catalog, ROOT_NODE, "main solve+ns::dot"), 0, 50);
	add_samples(writer, 0, path_of(catalog, ROOT_NODE, "main walk walk ns::dot"), 1, 20);
	add_samples(writer, 1, path_of(catalog, ROOT_NODE, "main walk"), 2, 10);
	add_samples(writer, 2, path_of(catalog, ROOT_NODE, "a;b\nc"), 3, 5);
	for (int i = 0; i < DEPTH; i++)
		deep = path_of(catalog, deep, "deep");
	add_samples(writer, 3, deep, 3, 1);
	add_counts(writer, catalog);
	g_assert_true(writer_finish(writer, NULL));
}

/* Compares the values of the columns named in `keys`, row by row, joined by spaces. */
static void expect(const char *view, struct query query, size_t limit, const char *keys,
		   const char *expected)
{
	struct time_range range;

	g_assert_true(parse_time_range(query.time, &range, NULL));

	g_autoptr(Model) model = model_open(path, range, NULL);
	g_autoptr(Selection) selection = selection_create(model, &query, NULL);
	g_autoptr(Report) report = view_run(view_find(view, NULL), selection, NULL);
	g_auto(GStrv) wanted = g_strsplit(keys, ",", 0);
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t t = 0; t < report->results->len; t++) {
		struct result *result = report->results->pdata[t];

		result_trim(result, limit ? limit : SIZE_MAX);
		for (size_t i = 0; i < result->values->len; i++) {
			const struct column *column =
				result_column_at(result, i % result->columns->len);
			const struct value value = g_array_index(result->values, struct value, i);

			if (!g_strv_contains((const char **)wanted, column->key))
				continue;
			if (value.text)
				g_string_append_printf(text, "%s ", value.text);
			else
				g_string_append_printf(text, "%g ", value.number);
		}
	}
	g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void test_functions(void)
{
	const char *keys = "function,self,total";

	expect("functions", (struct query){ .ranks = "0-1" }, 0, keys,
	       "ns::dot 70 70 walk 10 30 main 0 80 solve 0 50");
	expect("functions", (struct query){ .threads = "103" }, 0, keys, "deep 1 1");
	expect("functions", (struct query){ .time = "1:3000ms", .function = "DOT" }, 0, keys,
	       "ns::dot 20 20 main 0 20 walk 0 20");
	expect("objects", (struct query){ 0 }, 0, "object,self,total", "app 86 86");
	expect("lines", (struct query){ 0 }, 1, "file,function,self", "a.c ns::dot 70");
	expect("source", (struct query){ .function = "walk" }, 0, "self,total,line", "10 30 7");
}

/* As in a table of differences between flow graphs. */
static void test_rows_without_ancestors(void)
{
	g_autoptr(Report) report = report_create();
	struct result *result = report_add(report, NULL);

	result_column(result, (struct column){ "name", COLUMN_TEXT });
	*result_row(result) = (struct row){ .weight = 2, .depth = 3 };
	*result_row(result) = (struct row){ .weight = 1, .depth = 9 };
	*result_row(result) = (struct row){ .weight = 3, .depth = 1 };
	result_trim(result, 2);
	g_assert_cmpuint(result->left_out, ==, 1);
	g_assert_cmpfloat(result_row_at(result, 0)->weight, ==, 2);
	g_assert_cmpfloat(result_row_at(result, 1)->weight, ==, 3);
}

static void test_call_paths(void)
{
	const char *keys = "depth,total,function";

	expect("tree", (struct query){ .ranks = "0,1" }, 0, keys,
	       "0 80 main 1 50 solve 2 50 ns::dot 1 30 walk 2 20 walk 3 20 ns::dot");
	expect("tree", (struct query){ .threads = "103" }, 2, "depth", "0 99999");
	expect("hotpath", (struct query){ 0 }, 0, keys, "0 80 main 1 50 solve 2 50 ns::dot");
	expect("hotpath", (struct query){ 0 }, 2, "function", "main ns::dot");
	expect("hotpath", (struct query){ .threads = "103" }, 1, "depth", "0");
	expect("callers", (struct query){ .function = "ns::dot" }, 0, keys,
	       "0 70 ns::dot 1 50 solve 2 50 main 1 20 walk 2 20 main");
	expect("butterfly", (struct query){ .function = "walk" }, 0, "role,function,total",
	       "caller main 30 caller walk 20 focus walk 30 callee ns::dot 20 callee walk 20");
}

static void test_groups(void)
{
	expect("threads", (struct query){ .by = "rank" }, 0, "rank,total", "0 70 1 10 nan 6");
	expect("objects", (struct query){ .by = "process" }, 0, "self", "70 10 5 1");
}

/* Each is a ratio of sums: walk's is 100 / 400, not the mean of 50 / 100 and 50 / 300. */
static void test_ratios(void)
{
	const struct query missed = { .metrics = "missed" };

	expect("functions", missed, 0, "function,self,total",
	       "walk 0.25 0.4 ns::dot 1 1 main nan 0.5 solve nan nan");
	expect("functions", (struct query){ .metrics = "l1-misses,MISSED", .ranks = "0" }, 1,
	       "function,self:l1-misses,self:missed,total:missed,self:l1-loads", "ns::dot 100 1 1");
	expect("tree", missed, 0, "total", "0.5 0.4 1 1 nan");
	expect("hotpath", missed, 0, "total,function", "0.5 main 0.4 walk");
	expect("objects", missed, 0, "self", "0.5");
	expect("lines", missed, 0, "self", "0.25 1 nan");
	expect("threads", missed, 0, "total", "1 0.166667 nan nan");
	expect("callers", (struct query){ "missed", .function = "walk" }, 0, "total", "0.4 0.4");
	expect("butterfly", missed, 0, "total", "0.4 1 0.4 1 1");
	expect("source", (struct query){ "missed", .function = "walk" }, 0, "self,total",
	       "0.25 0.4");
	expect("threads", (struct query){ "kilo", .by = "host" }, 0, "total", "4");
}

static void test_counters(void)
{
	expect("counters", (struct query){ 0 }, 1,
	       "function,self:l1-loads,total:l1-misses,total:missed,estimated,~missed,total:kilo",
	       "walk 400 200 0.4 l1-misses missed 0.25");
	expect("counters", (struct query){ .by = "rank" }, 1, "self:missed", "0.5 0.166667");
	expect("counters", (struct query){ "kilo", .ranks = "0-1" }, 0, "thread,total",
	       "100 2 101 12");
	expect("counters", (struct query){ "kilo", .by = "host" }, 0, "kilo", "4");
	expect("counters", (struct query){ "l1-loads,starved,starved_rate" }, 1,
	       "self:l1-loads,self:starved,self:starved_rate", "400 nan nan");
}

static void test_folded(void)
{
	const struct query query = { .threads = "100-102" };
	g_autoptr(Model) model = model_open(path, ALL_TIME, NULL);
	g_autoptr(Selection) selection = selection_create(model, &query, NULL);
	g_autofree char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	g_assert_true(export_folded(selection, out, NULL));
	g_assert_cmpint(fclose(out), ==, 0);
	g_assert_cmpstr(text, ==,
			"main;solve;ns::dot 50\nmain;walk 10\nmain;walk;walk;ns::dot 20\n"
			"a:b\\x0ac 5\n");
}

/* A counter that never got its turn has no total, rather than 0. */
static void test_unmeasured(void)
{
	const struct query query = { "l1-loads,starved" };
	g_autoptr(Model) model = model_open(path, ALL_TIME, NULL);
	g_autoptr(Selection) selection = selection_create(model, &query, NULL);
	g_autoptr(Report) info = view_run(view_find("info", NULL), selection, NULL);
	struct result *metrics = info->results->pdata[info->results->len - 2];
	const metric_id starved = catalog_find_metric(model->catalog, "starved");
	g_autofree char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	g_assert_cmpstr(result_value_at(metrics, starved, 0).text, ==, "starved");
	g_assert_cmpstr(result_value_at(metrics, starved, 1).text, ==, "no value");
	g_assert_true(export_peri(selection, out, NULL));
	g_assert_cmpint(fclose(out), ==, 0);
	g_assert_nonnull(strstr(text, "<peri:metric id=\"0\">"));
	g_assert_null(strstr(text, "<peri:metric id=\"1\">"));
}

static void test_fractions_of_bytes(void)
{
	g_autofree char *mean = format_amount(7.9, UNIT_BYTES);
	g_autofree char *nothing = format_amount(-0.2, UNIT_BYTES);

	g_assert_cmpstr(mean, ==, "8 bytes");
	g_assert_cmpstr(nothing, ==, "0 bytes");
}

static void test_large_ratios(void)
{
	g_autofree char *small = format_amount(2.5, UNIT_RATIO);
	g_autofree char *large = format_amount(35361.641, UNIT_RATIO);

	g_assert_cmpstr(small, ==, "2.500");
	g_assert_cmpstr(large, ==, "35,362");
}

static void test_refusals(void)
{
	static const struct {
		struct query query;
		const char *says;
	} cases[] = {
		{ { .ranks = "0,2" }, "no rank 2; choose from: 0-1" },
		{ { .ranks = "3-1" }, "rising ranges" },
		{ { .metrics = "cycles" }, "choose from: samples" },
		{ { .function = "slove" }, "did you mean:\n  solve" },
		{ { .by = "core" }, "host, rank, process, thread" },
	};
	g_autoptr(Model) model = model_open(path, ALL_TIME, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		g_assert_null(selection_create(model, &cases[i].query, &error));
		g_assert_error(error, PERFK_ERROR, PERFK_ERROR_USAGE);
		g_assert_nonnull(g_strrstr(error->message, cases[i].says));
	}
}

static void test_unreadable_formulas(void)
{
	static const char *const cases[][2] = { { "future", "metric future" },
						{ "orphan", "gone" } };
	g_autoptr(Model) model = model_open(path, ALL_TIME, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		g_assert_null(
			selection_create(model, &(struct query){ (char *)cases[i][0] }, &error));
		g_assert_nonnull(g_strrstr(error->message, cases[i][1]));
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/views/functions", test_functions);
	g_test_add_func("/views/call-paths", test_call_paths);
	g_test_add_func("/views/rows-without-ancestors", test_rows_without_ancestors);
	g_test_add_func("/views/groups", test_groups);
	g_test_add_func("/views/ratios", test_ratios);
	g_test_add_func("/views/counters", test_counters);
	g_test_add_func("/views/unreadable-formulas", test_unreadable_formulas);
	g_test_add_func("/views/folded", test_folded);
	g_test_add_func("/views/unmeasured", test_unmeasured);
	g_test_add_func("/views/fractions-of-bytes", test_fractions_of_bytes);
	g_test_add_func("/views/large-ratios", test_large_ratios);
	g_test_add_func("/views/refusals", test_refusals);

	g_autofree char *directory = g_dir_make_tmp("perfk-views-XXXXXX", NULL);

	path = g_build_filename(directory, "views.perfk", NULL);
	generate();

	const int status = g_test_run();

	g_unlink(path);
	g_rmdir(directory);
	g_free(path);
	return status;
}

/* The views of data structures, on a generated recording with known values. */
#include <glib/gstdio.h>

#include "store/memory.h"
#include "tests/unit/mpi_recording.h"
#include "tests/unit/view_rows.h"

#define ALL ((struct query){ 0 })

static char *path;

/* Each of `fields` is NAME, NAME:METRIC or NAME:METRIC:PARENT. */
static stream_id stream_of_kind(struct catalog *catalog, const char *name, enum stream_kind kind,
				const char *fields)
{
	g_autofree char *all = g_strconcat("variable kind origin member ", fields, NULL);
	g_auto(GStrv) words = g_strsplit(all, " ", 0);
	struct stream stream = { catalog_intern_string(catalog, name), .kind = kind,
				 .count_metric = NO_ID, .field_count = g_strv_length(words) };

	for (size_t i = 0; words[i]; i++) {
		g_auto(GStrv) parts = g_strsplit(words[i], ":", 0);
		struct field *field = &stream.fields[i];

		*field =
			(struct field){ catalog_intern_string(catalog, parts[0]), .metric = NO_ID };
		if (g_regex_match_simple("variable|kind|member|type", parts[0], 0, 0))
			field->kind = FIELD_STRING;
		if (g_str_has_suffix(parts[0], "origin"))
			field->kind = FIELD_NODE;
		for (guint k = g_strv_length(parts); k-- > 1;)
			field->metric = catalog_intern_metric(
				catalog, &(struct metric){ catalog_intern_string(catalog, parts[k]),
							   .unit = g_str_equal(parts[k], "mem_time")
									   ? UNIT_SECONDS
									   : UNIT_COUNT,
							   .parent = field->metric });
	}
	return catalog_add_stream(catalog, &stream);
}

static stream_id data_stream(struct catalog *catalog, const char *name, const char *fields)
{
	return stream_of_kind(catalog, name, STREAM_SUMS, fields);
}

/* At the second of the rank's number. */
#define PLANT(stream, rank, node, ...) \
	writer_append(job.writer, &(struct event){ stream, rank, node, (rank)*INT64_C(1000000000), \
						   (int64_t[]){ __VA_ARGS__ } })

static void generate(void)
{
	struct mpi_recording job = mpi_recording_begin(
		path, (struct mpi_job){ 2, .length = 2000000000, .samples_only = true });
	struct catalog *catalog = job.catalog;
	const stream_id accesses =
		data_stream(catalog, ACCESSES_STREAM, "reads:mem_reads writes:mem_writes");
	const stream_id sizes =
		data_stream(catalog, STRUCTURES_STREAM, "size lifetime blocks type");
	const stream_id cache = data_stream(
		catalog, CACHE_STREAM_PREFIX "c_l1",
		"hits:c_l1_hits:c_l1_accesses cold:c_l1_cold:c_l1_misses:c_l1_accesses "
		"capacity:c_l1_capacity:c_l1_misses conflict:c_l1_conflict:c_l1_misses");
	const stream_id evictions =
		data_stream(catalog, EVICTIONS_STREAM_PREFIX "c_l1",
			    "evicted_variable evicted_kind evicted_origin lines");
	const stream_id strides = data_stream(catalog, STRIDES_STREAM, "stride matches steps");
	const stream_id reuse = data_stream(catalog, REUSE_STREAM, "distance accesses");
	const node_id solve = plant_frame(catalog, ROOT_NODE, "/bin/app", "solve", 41);
	const node_id load = plant_frame(catalog, ROOT_NODE, "/bin/app", "load", 7);
	const node_id first = plant_frame(catalog, solve, "/bin/app", "grow", 3);
	const node_id second = plant_frame(catalog, load, "/bin/app", "grow", 3);
	const int64_t grid = catalog_intern_string(catalog, "mesh::grid");
	const int64_t global = catalog_intern_string(catalog, KIND_GLOBAL);
	const int64_t heap = catalog_intern_string(catalog, KIND_HEAP);
	const int64_t x = catalog_intern_string(catalog, "x"),
		      y = catalog_intern_string(catalog, "y");

	PLANT(sizes, 0, ROOT_NODE, grid, global, 0, 0, 4096, 2000000000, 1, 0);
	PLANT(sizes, 1, ROOT_NODE, grid, global, 0, 0, 8192, 1000000000, 1, 0);
	PLANT(accesses, 0, solve, grid, global, 0, x, 100, 10);
	PLANT(accesses, 1, load, grid, global, 0, y, 200, 20);
	PLANT(accesses, 0, solve, 0, heap, first, 0, 50, 0);
	PLANT(accesses, 1, solve, 0, heap, second, 0, 5, 1);
	PLANT(cache, 0, solve, grid, global, 0, x, 104, 1, 2, 3);
	PLANT(cache, 0, solve, 0, heap, first, 0, 10, 40, 0, 0);
	PLANT(evictions, 0, solve, grid, global, 0, x, 0, heap, first, 4);
	PLANT(strides, 0, solve, grid, global, 0, x, 512, 100, 109);
	PLANT(strides, 0, solve, 0, heap, first, 0, 8, 20, 49);
	PLANT(reuse, 0, solve, grid, global, 0, x, REUSE_NEAREST, 60);
	PLANT(reuse, 0, solve, grid, global, 0, x, 4 * (int64_t)REUSE_NEAREST, 30);
	PLANT(reuse, 0, solve, grid, global, 0, x, REUSE_FIRST_USE, 10);
	mpi_recording_end(&job);
}

static void test_structures(void)
{
	expect_rows(path, "data", ALL, "variable,kind,reads,writes,stride,size,lifetime",
		    "mesh::grid global 300 30 512 8192 2; "
		    "grow (app.c:3) via solve (app.c:41) heap 50 0 - - -; "
		    "grow (app.c:3) via load (app.c:7) heap 5 1 - - -;",
		    NULL);
	expect_rows(path, "data", (struct query){ .metrics = "c_l1_misses" }, "reads,c_l1_misses",
		    "50 40; 300 6; 5 0;", NULL);
	expect_rows(path, "data", (struct query){ .metrics = "cpu" }, "reads", "300; 50; 5;",
		    "cpu is not known by data structure");
	expect_rows(path, "members", ALL, "member,reads", "y 200; x 100; - 50; - 5;", NULL);
}

static void test_filters(void)
{
	expect_rows(path, "data", (struct query){ .ranks = "0" }, "reads,size", "100 4096; 50 -;",
		    NULL);
	expect_rows(path, "data", (struct query){ .by = "rank" }, "reads", "100; 50; 200; 5;",
		    NULL);
	expect_rows(path, "data", (struct query){ .time = "0.5:" }, "reads", "200; 5;", NULL);
	expect_rows(path, "data", (struct query){ .function = "load" }, "reads", "200;", NULL);
}

static void test_variable(void)
{
	g_autoptr(GError) error = NULL;

	expect_rows(path, "lines", (struct query){ .metrics = "mem_reads", .variable = " GRID" },
		    "line,self", "7 200; 41 100;", NULL);
	expect_rows(path, "data", (struct query){ .variable = "app.c:3" }, "reads", "50; 5;", NULL);
	expect_rows(path, "caches", (struct query){ .variable = "grid" }, "misses", "6;", NULL);
	g_assert_null(model_open_for(path, &(struct query){ .variable = "gird" }, 0, &error));
	g_assert_nonnull(strstr(error->message, "no variable 'gird'"));
}

static void test_caches(void)
{
	expect_rows(path, "caches", ALL, "level,accesses,hits,misses,cold,capacity,conflict",
		    "c_l1 160 114 46 41 2 3;", NULL);
	expect_rows(path, "evictions", ALL, "variable,evicts,lines",
		    "mesh::grid grow (app.c:3) via solve (app.c:41) 4;", NULL);
	expect_rows(path, "reuse", ALL, "distance,accesses,miss_ratio",
		    "4096 60 0.4; 8192 0 0.4; 16384 30 0.1; - 10 -;", NULL);
	expect_rows(path, "workingset", ALL, "bytes", "", "-e mem=trace");
}

/* One array is read, and another only faults. */
static char *generate_samples(const char *access_fields)
{
	char *file = g_strconcat(path, ".sampled", NULL);
	struct mpi_recording job = mpi_recording_begin(
		file, (struct mpi_job){ 1, .length = 2000000000, .samples_only = true });
	struct catalog *catalog = job.catalog;
	const stream_id accesses =
		stream_of_kind(catalog, ACCESSES_STREAM, STREAM_SAMPLES, access_fields);
	const stream_id touches =
		stream_of_kind(catalog, TOUCHES_STREAM, STREAM_SAMPLES, "faults:first_touches");
	const int64_t global = catalog_intern_string(catalog, KIND_GLOBAL);

	PLANT(accesses, 0, ROOT_NODE, catalog_intern_string(catalog, "read"), global, 0, 0, 3, 0,
	      3);
	PLANT(touches, 0, ROOT_NODE, catalog_intern_string(catalog, "idle"), global, 0, 0, 7);
	mpi_recording_end(&job);
	return file;
}

/* That of the data view's first table, of which text shows `rows`. */
static void expect_title(const char *file, struct query query, const char *end, uint32_t rows)
{
	g_autoptr(Model) model = model_open_for(file, &query, 0, NULL);
	g_autoptr(Selection) selection = selection_create(model, &query, NULL);
	g_autoptr(Report) report = view_run(view_find("data", NULL), selection, NULL);
	const struct result *result = report->results->pdata[0];

	g_assert_cmpstr(strstr(result->title, ", "), ==, end);
	g_assert_cmpuint(result->default_rows, ==, rows);
}

static void test_estimates(void)
{
	g_autofree char *timer =
		generate_samples("reads:mem_reads writes:mem_writes period:mem_time");

	expect_title(path, ALL, ", counted exactly", 3);
	expect_title(timer, ALL, ", a time-weighted estimate", 1);
	expect_title(timer, (struct query){ .metrics = "first_touches" },
		     ", estimated from sampled page faults", 1);
	expect_rows(timer, "data", ALL, "variable,first_touches", "read 0; idle 7;", NULL);
	g_unlink(timer);

	g_autofree char *pmu =
		generate_samples("reads:mem_reads writes:mem_writes latency:mem_latency");

	expect_title(pmu, ALL, ", estimated from the PMU's samples", 1);
	g_unlink(pmu);
}

static void test_namesakes(void)
{
	g_autofree char *file = g_strconcat(path, ".namesakes", NULL);
	struct mpi_recording job = mpi_recording_begin(
		file, (struct mpi_job){ 1, .length = 2000000000, .samples_only = true });
	struct catalog *catalog = job.catalog;
	const stream_id accesses =
		data_stream(catalog, ACCESSES_STREAM, "reads:mem_reads writes:mem_writes");
	const node_id start =
		plant_frame(catalog, ROOT_NODE, "/lib/libc.so.6", "__libc_start_main", 1);
	const node_id top = plant_frame(catalog, start, "/bin/app", "main", 2);
	const node_id load = plant_frame(catalog, top, "/bin/app", "load", 7);
	const node_id save = plant_frame(catalog, top, "/bin/app", "save", 9);
	const int64_t buffer = catalog_intern_string(catalog, "buffer");
	const int64_t heap = catalog_intern_string(catalog, KIND_HEAP);

	PLANT(accesses, 0, top, buffer, heap, load, 0, 20, 0);
	PLANT(accesses, 0, top, buffer, heap, save, 0, 10, 0);
	mpi_recording_end(&job);
	expect_rows(file, "data", (struct query){ .variable = "buffer" }, "variable,reads",
		    "buffer 20; buffer 10;", NULL);
	expect_rows(file, "data", (struct query){ .variable = "buffer in save (app.c:9)" },
		    "reads,allocation", "10 save (app.c:9) via main (app.c:2);", NULL);
	g_unlink(file);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);

	g_autofree char *directory = g_dir_make_tmp("perfk-data-XXXXXX", NULL);

	path = g_build_filename(directory, "job.perfk", NULL);
	generate();
	g_test_add_func("/data/structures", test_structures);
	g_test_add_func("/data/filters", test_filters);
	g_test_add_func("/data/variable", test_variable);
	g_test_add_func("/data/caches", test_caches);
	g_test_add_func("/data/estimates", test_estimates);
	g_test_add_func("/data/namesakes", test_namesakes);

	const int status = g_test_run();

	g_unlink(path);
	g_rmdir(directory);
	g_free(path);
	return status;
}

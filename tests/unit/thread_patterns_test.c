/* The compounds of threads and files, judged by the built-in patterns, on generated traces. */
#include <glib/gstdio.h>

#include "analyze/patterns/pattern_set.h"
#include "base/clock.h"
#include "store/omp.h"
#include "tests/unit/mpi_recording.h"
#include "tests/unit/view_rows.h"

#define MS(count) ((int64_t)(count)*NS_PER_MS)
#define THREADS 4
#define ANY NO_ID

struct finding {
	const char *pattern, *function;
	thread_id thread, cause;
	double cost;
};

struct trace {
	char *path;
	struct mpi_recording recording;
	stream_id omp, shed, io;
	struct model *model;
	struct pattern_set *set;
	GArray *findings;
	double missed;
};

/* Threads that belong to one process are 0 to 3, and otherwise each is a rank. All last 1 s. */
static void begin(struct trace *trace, const void *one_process)
{
	struct catalog *catalog = catalog_create();

	g_assert_true(g_close(g_file_open_tmp(NULL, &trace->path, NULL), NULL));
	g_unlink(trace->path);
	plant_ranks(catalog, (struct mpi_job){ one_process ? 1 : THREADS, .length = MS(1000) });
	for (int i = 1; one_process && i < THREADS; i++)
		catalog_add_thread(catalog,
				   &(struct thread){ .tid = 100 + i, .start = 1, .end = MS(1000) });
	trace->recording = (struct mpi_recording){
		catalog, .samples = plant_stream(catalog, "cpu", STREAM_SAMPLES, "period")
	};
	trace->omp = plant_stream(catalog, OMP_STREAM, STREAM_TRACE,
				  "function calls executions duration waited held lock instance "
				  "team_size barrier in_region a b c d e");
	trace->shed = plant_stream(catalog, OMP_SHED_STREAM, STREAM_SUMS, "shed_function");
	trace->io = plant_stream(catalog, "io", STREAM_TRACE,
				 "function path kind calls duration reads read_bytes writes "
				 "write_bytes offset size");
	trace->recording.writer = writer_create(trace->path, catalog, NULL);
}

static void end(struct trace *trace, const void *unused)
{
	g_array_unref(trace->findings);
	pattern_set_destroy(trace->set);
	model_close(trace->model);
	g_unlink(trace->path);
	g_free(trace->path);
}

static void take(void *context, const struct compound *compound)
{
	struct trace *trace = context;
	const struct catalog *catalog = trace->model->catalog;
	uint32_t count;
	const struct match *matches = pattern_set_match(trace->set, compound, &count);

	for (const struct match *match = matches; match < matches + count; match++) {
		const struct finding finding = {
			pattern_set_at(trace->set, match->pattern)->name,
			function_name(catalog, leaf_site(catalog, match->blame->node)->function),
			match->blame->thread, match->cause ? match->cause->thread : NO_ID,
			match->cost
		};

		g_array_append_val(trace->findings, finding);
	}
}

static void cover(void *context, const char *model, double judged, double missed)
{
	((struct trace *)context)->missed += missed;
}

static void judge(struct trace *trace, const struct compound_type *const *types,
		  compound_builder *build, const char *patterns)
{
	g_autoptr(GError) error = NULL;

	mpi_recording_end(&trace->recording);
	trace->model = model_open(trace->path, ALL_TIME, &error);
	g_assert_no_error(error);
	trace->set = pattern_set_create(types);
	trace->findings = g_array_new(false, false, sizeof(struct finding));
	pattern_set_add_file(trace->set, patterns, &error);
	g_assert_no_error(error);
	build(trace->model, (struct compound_sink){ take, cover, trace }, &error);
	g_assert_no_error(error);
}

static void judge_omp(struct trace *trace)
{
	judge(trace, omp_compound_types, build_omp_compounds,
	      "analyze/patterns/builtin/omp.patterns");
}

static void judge_io(struct trace *trace)
{
	judge(trace, io_compound_types, build_io_compounds, "analyze/patterns/builtin/io.patterns");
}

/* In milliseconds. A function of NULL, and a thread or cause of ANY, stand for all. */
static double lost(const struct trace *trace, const char *pattern, const char *function,
		   thread_id thread, thread_id cause)
{
	double sum = 0;

	for (guint i = 0; i < trace->findings->len; i++) {
		const struct finding *found = &g_array_index(trace->findings, struct finding, i);

		if (g_str_equal(found->pattern, pattern) &&
		    (!function || g_str_equal(found->function, function)) &&
		    (thread == ANY || thread == found->thread) &&
		    (cause == ANY || cause == found->cause))
			sum += found->cost;
	}
	return 1000 * sum;
}

#define assert_lost(expected, ...) \
	g_assert_cmpfloat_with_epsilon(lost(trace, __VA_ARGS__), expected, 1e-6)
#define assert_total(expected, pattern) assert_lost(expected, pattern, NULL, ANY, ANY)

/* Times are milliseconds from here on. */
struct pass {
	int32_t thread;
	int64_t enter, leave, instance, barrier, size, in_tasks, lock, held;
	bool leads, nested;
};

static void plant_pass(struct trace *trace, enum omp_construct construct, struct pass pass)
{
	const int64_t duration = MS(pass.leave - pass.enter);
	const int64_t fields[OMP_FIELDS] = {
		[OMP_FUNCTION] = catalog_intern_string(trace->recording.catalog,
						       omp_constructs[construct].name),
		[OMP_EXECUTIONS] = pass.leads,
		[OMP_DURATION] = duration,
		[OMP_WAITED] = duration - MS(pass.in_tasks),
		[OMP_HELD] = MS(pass.held),
		[OMP_LOCK] = pass.lock,
		[OMP_INSTANCE] = pass.instance,
		[OMP_TEAM_SIZE] = pass.size,
		[OMP_BARRIER] = pass.barrier,
		[OMP_IN_REGION] = construct == CONSTRUCT_REGION && !pass.nested ? duration : 0,
	};

	plant_event(&trace->recording, trace->omp, construct ? "call" : "region",
		    (struct planted){ pass.thread, MS(pass.enter) }, fields);
}

static void plant_team(struct trace *trace, int64_t instance, int size, int64_t from, int64_t to)
{
	for (int i = 0; i < size; i++)
		plant_pass(trace, CONSTRUCT_REGION,
			   (struct pass){ i, from, to, instance, .size = size, .leads = !i });
}

static void test_barriers(struct trace *trace, const void *unused)
{
	plant_team(trace, 1, 3, 0, 1000);
	plant_pass(trace, CONSTRUCT_BARRIER, (struct pass){ 0, 10, 105, 1, 1 });
	plant_pass(trace, CONSTRUCT_BARRIER, (struct pass){ 1, 100, 101, 1, 1 });
	plant_pass(trace, CONSTRUCT_BARRIER, (struct pass){ 2, 40, 102, 1, 1, .in_tasks = 25 });
	/* Thread 2 does not wait in this reduction, and thread 0 waits for all. */
	plant_pass(trace, CONSTRUCT_REDUCTION, (struct pass){ 0, 200, 260, 1 });
	plant_pass(trace, CONSTRUCT_REDUCTION, (struct pass){ 1, 250, 251, 1 });
	plant_pass(trace, CONSTRUCT_REDUCTION, (struct pass){ 2, 210, 210, 1 });
	/* One thread's event is lost. */
	plant_pass(trace, CONSTRUCT_IMPLICIT_BARRIER, (struct pass){ 0, 300, 400, 1, 2 });
	plant_pass(trace, CONSTRUCT_IMPLICIT_BARRIER, (struct pass){ 1, 380, 400, 1, 2 });
	plant_pass(trace, CONSTRUCT_CLOSING_BARRIER, (struct pass){ 0, 900, 1000, 1, 3 });
	plant_pass(trace, CONSTRUCT_CLOSING_BARRIER, (struct pass){ 1, 800, 1000, 1, 3 });
	plant_pass(trace, CONSTRUCT_CLOSING_BARRIER, (struct pass){ 2, 1000, 1000, 1, 3 });
	judge_omp(trace);
	assert_total(125 + 350, "omp_barrier_wait");
	assert_lost(90, "omp_explicit_barrier_wait", "call", 0, 1);
	assert_lost(35, "omp_explicit_barrier_wait", "call", 2, 1);
	assert_lost(50, "omp_implicit_barrier_wait", "call", 0, 1);
	assert_lost(100, "omp_implicit_barrier_wait", "call", 0, 2);
	assert_lost(200, "omp_implicit_barrier_wait", "call", 1, 2);
	assert_total(0, "idle_threads");
	g_assert_cmpfloat_with_epsilon(trace->missed, 0.12, 1e-9);
}

static void test_nested_teams(struct trace *trace, const void *unused)
{
	plant_team(trace, 1, 2, 0, 1000);
	for (int i = 0; i < THREADS; i++) {
		const int64_t instance = 2 + i % 2, end = i % 2 ? 700 : 500;

		plant_pass(trace, CONSTRUCT_REGION,
			   (struct pass){ i, 100, end, instance, .size = 2, .leads = i < 2,
					  .nested = i < 2 });
		plant_pass(trace, CONSTRUCT_CLOSING_BARRIER,
			   (struct pass){ i, i < 2 ? 200 : end, end, instance, 1 });
	}
	judge_omp(trace);
	assert_total(800, "omp_barrier_wait");
	assert_lost(300, "omp_barrier_wait", NULL, 0, 2);
	assert_lost(500, "omp_barrier_wait", NULL, 1, 3);
	assert_total(0, "idle_threads");
}

static void test_locks(struct trace *trace, const void *unused)
{
	/* Thread 2 overtakes thread 1, which thus gets the section from it. */
	plant_pass(trace, CONSTRUCT_CRITICAL, (struct pass){ 0, 0, 1, .held = 99 });
	plant_pass(trace, CONSTRUCT_CRITICAL, (struct pass){ 1, 10, 155, .held = 5 });
	plant_pass(trace, CONSTRUCT_CRITICAL, (struct pass){ 2, 30, 102, .held = 48 });
	plant_pass(trace, CONSTRUCT_CRITICAL, (struct pass){ 3, 20, 21, .lock = 8, .held = 500 });
	/* A nestable lock. */
	plant_pass(trace, CONSTRUCT_LOCK, (struct pass){ 0, 200, 201, .lock = 16, .held = 99 });
	plant_pass(trace, CONSTRUCT_LOCK, (struct pass){ 0, 210, 211, .lock = 16, .held = 9 });
	plant_pass(trace, CONSTRUCT_LOCK, (struct pass){ 1, 250, 303, .lock = 16 });
	/* Its holder's release was not seen. */
	plant_pass(trace, CONSTRUCT_LOCK, (struct pass){ 2, 310, 330, .lock = 16, .held = 1 });
	plant_pass(trace, CONSTRUCT_MUTEX, (struct pass){ 1, 400, 440, .lock = 24 });
	/* So many others do not make it forget the one that thread 3 holds. */
	for (int i = 0; i < 5000; i++)
		plant_pass(trace, CONSTRUCT_LOCK,
			   (struct pass){ 0, 410 + i / 100, 410 + i / 100, .lock = 32 + i,
					  .held = 1 });
	plant_pass(trace, CONSTRUCT_CRITICAL, (struct pass){ 2, 500, 522, .lock = 8, .held = 1 });
	judge_omp(trace);
	assert_total(231 + 50 + 40, "lock_contention");
	assert_lost(70, "critical_contention", NULL, 2, 0);
	assert_lost(140, "critical_contention", NULL, 1, 2);
	assert_lost(21, "critical_contention", NULL, 2, 3);
	assert_lost(50, "omp_lock_contention", NULL, 1, 0);
	assert_lost(40, "mutex_contention", NULL, 1, ANY);
	g_assert_cmpfloat_with_epsilon(trace->missed, 0.02, 1e-9);
}

static void test_idle_threads(struct trace *trace, const void *unused)
{
	for (int time = 10; time <= 100; time += 10)
		plant_sample(&trace->recording, time <= 30 ? "read" : "build", 0, MS(time), MS(10));
	plant_team(trace, 1, 2, 100, 300);
	plant_sample(&trace->recording, "in_region", 0, MS(200), MS(10));
	plant_sample(&trace->recording, "between", 0, MS(302), MS(10));
	plant_team(trace, 2, 4, 304, 400);
	plant_team(trace, 3, 4, 403, 800);
	judge_omp(trace);
	assert_total(3 * (100 + 4 + 3 + 200) + 2 * 200, "idle_threads");
	assert_lost(30, "idle_threads", "read", 3, ANY);
	assert_lost(3 * 70, "idle_threads", "build", ANY, ANY);
	/* The gap without a sample borrows one; the sleep at the end is too long for that. */
	assert_lost(4 + 3 + 40, "idle_threads", "between", 1, ANY);
	assert_lost(160, "idle_threads", "[master not sampled]", 1, ANY);
	assert_lost(0, "idle_threads", NULL, 0, ANY);
	assert_lost(0, "limited_parallelism", NULL, 1, ANY);
	assert_lost(200, "limited_parallelism", "region", 2, ANY);
	assert_lost(200, "limited_parallelism", "region", 3, ANY);
}

static void test_time_in_probes(struct trace *trace, const void *unused)
{
	struct catalog *catalog = trace->recording.catalog;
	const object_id kernel =
		catalog_intern_object(catalog, &(struct object){ .kind = OBJECT_KERNEL });
	const frame_id frame = catalog_intern_frame(catalog, kernel, 1);
	const struct function probe = { catalog_intern_string(catalog, "uprobe_notify_resume"),
					.object = kernel };
	const node_id node =
		catalog_intern_node(catalog, plant_path(&trace->recording, 0, "fork"), frame);
	const int64_t period = MS(10);

	catalog_set_sites(catalog, frame,
			  &(struct site){ catalog_intern_function(catalog, &probe) }, 1);
	plant_sample(&trace->recording, "read", 0, MS(10), period);
	for (int time = 20; time < 300; time += 90)
		writer_append(trace->recording.writer, &(struct event){ trace->recording.samples, 0,
									node, MS(time), &period });
	plant_team(trace, 1, 2, 295, 1000);
	judge_omp(trace);
	assert_total(10, "idle_threads");
}

static void test_unseen_regions(struct trace *trace, const void *unused)
{
	const int64_t name = catalog_intern_string(trace->recording.catalog, "regions");

	catalog_edit_thread(trace->recording.catalog, 1)->start = 0; /* perfk attached */
	plant_team(trace, 1, 2, 100, 300);
	plant_team(trace, 2, 2, 350, 400);
	plant_event(&trace->recording, trace->shed, "", (struct planted){ 0, MS(600) }, &name);
	judge_omp(trace);
	assert_total(50, "idle_threads");
	g_assert_cmpfloat_with_epsilon(trace->missed, 0.6, 1e-9);
}

struct access {
	int32_t rank;
	int64_t enter, leave, offset, bytes;
	const char *kind;
};

static void plant_access(struct trace *trace, const char *function, const char *path,
			 struct access access)
{
	struct catalog *catalog = trace->recording.catalog;
	const bool reads = g_str_equal(function, "read"), writes = g_str_equal(function, "write");
	const int64_t fields[] = {
		catalog_intern_string(catalog, function),
		catalog_intern_string(catalog, path),
		catalog_intern_string(catalog, access.kind ? access.kind : "file"),
		1,
		MS(access.leave - access.enter),
		reads,
		reads * access.bytes,
		writes,
		writes * access.bytes,
		access.offset,
		access.bytes,
	};

	plant_event(&trace->recording, trace->io, function,
		    (struct planted){ access.rank, MS(access.enter) }, fields);
}

static void test_small_accesses(struct trace *trace, const void *unused)
{
	for (int64_t i = 0; i < 100; i++) {
		const int64_t time = 10 * i;

		plant_access(trace, "write", "/log",
			     (struct access){ 0, time, time + 2, 8 * i, 8 });
		plant_access(trace, "write", "/blocks",
			     (struct access){ 1, time, time + 2, 4096 * i, 4096 });
		plant_access(trace, "read", "pipe:[1]",
			     (struct access){ 2, time, time + 2, -1, 8, "pipe" });
		plant_access(trace, "read", "/proc/stat",
			     (struct access){ 3, time, time + 2, 0, 8 });
		if (i < 20)
			plant_access(trace, "read", "/settings",
				     (struct access){ 3, time + 4, time + 6, 0, 8 });
	}
	judge_io(trace);
	assert_total(2 * (100 - 32), "small_io");
	assert_lost(2 * (100 - 32), "small_io", "write", 0, ANY);
	assert_total(0, "repeated_io");
	assert_total(0, "file_contention");
}

#define MB ((int64_t)1 << 20)

static void test_repeated_accesses(struct trace *trace, const void *unused)
{
	plant_access(trace, "read", "/in", (struct access){ 0, 0, 10, 0, MB });
	plant_access(trace, "read", "/in", (struct access){ 0, 10, 20, 3 * MB, MB });
	plant_access(trace, "read", "/in", (struct access){ 1, 20, 30, 0, MB });
	plant_access(trace, "read", "/in", (struct access){ 0, 30, 70, 0, 4 * MB });  /* half */
	plant_access(trace, "read", "/in", (struct access){ 0, 70, 77, MB, 2 * MB }); /* all */
	plant_access(trace, "write", "/in", (struct access){ 1, 80, 90, 0, MB });
	plant_access(trace, "read", "/in", (struct access){ 0, 90, 100, 0, MB });
	/* Only the second of these is in vain. */
	plant_access(trace, "write", "/out", (struct access){ 2, 100, 110, 0, MB });
	plant_access(trace, "write", "/out", (struct access){ 2, 110, 113, 0, MB });
	plant_access(trace, "fsync", "/out", (struct access){ 2, 120, 130 });
	plant_access(trace, "write", "/out", (struct access){ 2, 130, 140, 0, MB });
	plant_access(trace, "read", "/out", (struct access){ 2, 140, 150, 0, MB });
	plant_access(trace, "write", "/out", (struct access){ 2, 150, 160, 0, MB });
	judge_io(trace);
	assert_total(30, "repeated_io");
	assert_lost(27, "repeated_io", "read", 0, ANY);
	assert_lost(3, "repeated_io", "write", 2, ANY);
}

/* Two ranges that meet within a wait count it, and the holding that follows, once. */
static void test_view_by_time(struct trace *trace, const void *unused)
{
	const char *keys = "executions,seconds,held";

	plant_pass(trace, CONSTRUCT_LOCK, (struct pass){ 0, 100, 400, .held = 50, .leads = true });
	judge_omp(trace);
	expect_rows(trace->path, "omp", (struct query){ .time = ":0.2" }, keys, "1 0.1 0.05;",
		    NULL);
	expect_rows(trace->path, "omp", (struct query){ .time = "0.2:" }, keys, "- 0.2 -;", NULL);
}

static void test_queues(struct trace *trace, const void *unused)
{
	for (int32_t rank = 0; rank < THREADS; rank++) {
		plant_access(trace, "write", "/queue",
			     (struct access){ rank, rank, 100 * (rank + 1), rank * MB, MB });
		plant_access(trace, "write", "/side_by_side",
			     (struct access){ rank, 500 + rank, 600 + rank, rank * MB, MB });
	}
	judge_io(trace);
	assert_total(99 + 198 + 297, "file_contention");
	assert_lost(198, "file_contention", "write", 2, ANY);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add("/omp/barriers", struct trace, "", begin, test_barriers, end);
	g_test_add("/omp/nested_teams", struct trace, "", begin, test_nested_teams, end);
	g_test_add("/omp/locks", struct trace, "", begin, test_locks, end);
	g_test_add("/omp/idle_threads", struct trace, "", begin, test_idle_threads, end);
	g_test_add("/omp/time_in_probes", struct trace, "", begin, test_time_in_probes, end);
	g_test_add("/omp/unseen_regions", struct trace, "", begin, test_unseen_regions, end);
	g_test_add("/omp/view_by_time", struct trace, "", begin, test_view_by_time, end);
	g_test_add("/io/small", struct trace, NULL, begin, test_small_accesses, end);
	g_test_add("/io/repeated", struct trace, NULL, begin, test_repeated_accesses, end);
	g_test_add("/io/queues", struct trace, NULL, begin, test_queues, end);
	return g_test_run();
}

/* Phases, load and balancing steps, on generated recordings whose every number is known. */
#include <glib/gstdio.h>

#include "base/clock.h"
#include "store/program_events.h"
#include "tests/unit/mpi_recording.h"
#include "tests/unit/view_rows.h"

#define S NS_PER_SECOND
#define NONE (-1)

static char *path;
static struct mpi_recording job;
static stream_id program;

static void begin(struct mpi_job shape)
{
	struct stream stream = { .kind = STREAM_TRACE,
				 .count_metric = NO_ID,
				 .field_count = PROGRAM_FIELDS };
	static const struct {
		const char *name;
		enum field_kind kind;
	} fields[PROGRAM_FIELDS] = {
		{ "function", FIELD_STRING },
		{ "type", FIELD_STRING },
		{ "duration", FIELD_DURATION },
		{ "label", FIELD_STRING },
		{ "value", FIELD_REAL },
		{ "id" },
		{ "from" },
		{ "to" },
	};

	g_unlink(path);
	shape.length = 10 * S;
	shape.attached = true;
	job = mpi_recording_begin(path, shape);
	stream.name = catalog_intern_string(job.catalog, PROGRAM_EVENTS_STREAM);
	for (size_t i = 0; i < PROGRAM_FIELDS; i++)
		stream.fields[i] =
			(struct field){ catalog_intern_string(job.catalog, fields[i].name),
					fields[i].kind, NO_ID };
	program = catalog_add_stream(job.catalog, &stream);
}

/* Times are seconds. */
static void plant(const char *type, const char *label, int32_t thread, double start, double end,
		  double value, int64_t id, int64_t from, int64_t to)
{
	const int64_t fields[PROGRAM_FIELDS] = {
		catalog_intern_string(job.catalog, "definition"),
		catalog_intern_string(job.catalog, type),
		llround((end - start) * S),
		catalog_intern_string(job.catalog, label),
		field_of_real(value),
		id,
		from,
		to,
	};

	plant_event(&job, program, "", (struct planted){ thread, llround(start * S) }, fields);
}

static void phase(const char *name, int32_t thread, double start, double end)
{
	plant(EVENT_PHASE, name, thread, start, end, NAN, NONE, NONE, NONE);
}

static void load(int32_t rank, double time, double value)
{
	plant(EVENT_LOAD, "", rank, time, time, value, NONE, NONE, NONE);
}

static void balance(int32_t rank, double start, double end)
{
	plant(EVENT_BALANCE, "", rank, start, end, NAN, NONE, NONE, NONE);
}

static void work(const char *type, int32_t rank, double time, double amount, int64_t id)
{
	plant(type, "", rank, time, time, amount, id, NONE, NONE);
}

static void move(int32_t rank, double time, double amount, int64_t from, int64_t to)
{
	plant(EVENT_MOVED, "", rank, time, time, amount, NONE, from, to);
}

static void expect(const char *view, struct query query, const char *keys, const char *expected,
		   const char *note)
{
	expect_rows(path, view, query, keys, expected, note);
}

/* Rank 0 solves in 1-3 and 5-6, and rank 1 in 2-8. Thread 2 is rank 0's second. */
static void plant_phases(bool sums)
{
	begin((struct mpi_job){ 2, .sums = sums });
	catalog_add_thread(job.catalog, &(struct thread){ 0, 200, .end = 10 * S });
	phase("solve", 0, 1, 3);
	phase("solve", 0, 1.5, 2);
	phase("solve", 0, 5, 6);
	phase("setup", 1, 0, 0);
	phase("solve", 1, 2, 2);
	phase("inner", 1, 3, 4);
	phase("output", 1, 8, 8);
	for (int32_t thread = 0; thread < 3; thread++)
		for (int second = 0; second < 10; second++)
			plant_sample(&job, "", thread, second * S, S);
}

static void test_phases(void)
{
	const char *keys =
		"phase,count,seconds,share,min_seconds,mean_seconds,max_seconds,max_rank";

	plant_phases(false);
	mpi_recording_end(&job);
	expect("phases", (struct query){ 0 }, keys,
	       "solve 4 9 0.45 3 4.5 6 1; setup 1 2 0.1 0 1 2 1; output 1 2 0.1 0 1 2 1; inner 1 1 "
	       "0.05 0 0.5 1 1;",
	       NULL);
	expect("phases", (struct query){ .time = "2.5:5.5", .ranks = "0" }, "phase,count,seconds",
	       "solve 1 1;", NULL);
	expect("phases", (struct query){ .phase = "inner" }, "phase,count,seconds",
	       "solve 0 1; inner 1 1;", NULL);
}

static void test_filter(void)
{
	plant_phases(false);
	plant_send(&job, (struct planted){ 0, S / 2, 7 * S, 1, 0, 100 });
	plant_send(&job, (struct planted){ 1, 7 * S, 9 * S, 0, 0, 30 });
	plant_send(&job, (struct planted){ 1, 9 * S, 10 * S, 0, 0, 5 });
	mpi_recording_end(&job);
	expect("threads", (struct query){ .phase = "solve" }, "lifetime,total", "3 3; 3 3; 6 6;",
	       NULL);
	expect("threads", (struct query){ .phase = " SOLVE", .time = "2:5" }, "lifetime,total",
	       "1 1; 1 1; 3 3;", NULL);
	expect("threads", (struct query){ .phase = "output" }, "lifetime,total", "2 2;", NULL);
	expect("functions", (struct query){ .phase = "solve", .metrics = "mpi_time,mpi_calls" },
	       "self:mpi_time,self:mpi_calls", "4 1; 0 0;", NULL);
	expect("mpi", (struct query){ .phase = "solve" }, "calls,seconds,bytes,share",
	       "1 4 30 0.444444;", NULL);
	expect("traffic", (struct query){ .phase = "solve" }, "from,to,bytes", "1 0 30;", NULL);
	expect("events", (struct query){ .phase = "output", .function = "MPI_Send" }, "time",
	       "7; 9;", NULL);

	g_autoptr(GError) error = NULL;

	g_assert_null(model_open_for(path, &(struct query){ .phase = "solv" }, 0, &error));
	g_assert_nonnull(strstr(error->message, "choose from: solve, setup, inner, output"));
}

static void test_sums(void)
{
	plant_phases(true);
	for (int64_t time = 2 * S; time <= 4 * S; time += 2 * S)
		plant_event(&job, job.calls, "MPI_Send", (struct planted){ 0, time },
			    (int64_t[CALL_FIELDS]){ catalog_intern_string(job.catalog, "MPI_Send"),
						    7, 2 * S });
	mpi_recording_end(&job);
	expect("mpi", (struct query){ .phase = "solve" }, "calls,seconds", "7 2;",
	       "mpi_calls, mpi_time are estimated");
	expect("functions", (struct query){ .phase = "solve", .metrics = "mpi_time" }, "self",
	       "2; 0;", NULL);
}

#define STEP_KEYS "step,ranks,rank_seconds,before,after,moved"

static void test_values(void)
{
	begin((struct mpi_job){ 2 });
	load(0, 0, 30);
	load(1, 0, 10);
	balance(0, 2, 3);
	balance(1, 1, 3.5);
	move(0, 2.5, 8, NONE, 1);
	load(0, 4, 22);
	load(1, 4, 18);
	load(0, 5, 25);
	load(1, 5, 15);
	/* These two do not overlap, and only one rank reports during its part. */
	balance(0, 6, 6.5);
	balance(1, 7, 8);
	move(1, 7.25, 5, 0, NONE);
	load(1, 7.5, 20);
	load(0, 8, 20);
	balance(0, 9, 9);
	balance(1, 9, 9);
	mpi_recording_end(&job);
	expect("load", (struct query){ 0 }, STEP_KEYS,
	       "1 2 3.5 1.5 1.1 8; 2 2 1.5 1.25 1 5; 3 2 0 1 - 0;", NULL);
	expect("load", (struct query){ 0 }, "from,to,amount", "0 1 8; 0 1 5;", NULL);
	expect("load", (struct query){ .time = "4.5:7" }, STEP_KEYS, "2 2 1.5 1.25 1 5;", NULL);
	expect("load", (struct query){ .time = "4.5:5.5", .ranks = "1" }, "time,seconds,rank,load",
	       "4.5 0.5 1 18; 5 0.5 1 15;", NULL);
}

static void test_lost_step(void)
{
	begin((struct mpi_job){ 2 });
	for (int step = 1; step <= 3; step++) {
		balance(0, 2 * step, 2 * step + 1);
		balance(0, 2 * step + 0.25, 2 * step + 0.5);
		if (step != 2)
			balance(1, 2 * step, 2 * step + 0.5);
	}
	mpi_recording_end(&job);
	expect("load", (struct query){ 0 }, "step,ranks,rank_seconds", "1 2 1.5; 2 1 1; 3 2 1.5;",
	       "different numbers");
}

static void test_work(void)
{
	begin((struct mpi_job){ 3 });
	work(EVENT_CREATED, 0, 1, 6, 1);
	work(EVENT_CREATED, 0, 2, 3, 2);
	balance(0, 3, 5);
	work(EVENT_STARTED, 1, 4, NAN, 2);
	work(EVENT_FINISHED, 1, 6, NAN, 2);
	work(EVENT_FINISHED, 0, 7, NAN, 1);
	mpi_recording_end(&job);
	expect("load", (struct query){ 0 }, "rank,load",
	       "0 0; 0 6; 0 9; 0 6; 0 0; 1 0; 1 3; 1 0; 2 0;", NULL);
	expect("load", (struct query){ 0 }, "from,to,amount", "0 1 3;", NULL);
	expect("load", (struct query){ 0 }, STEP_KEYS, "1 1 2 3 2 3;", NULL);

	/* Each rank numbers its own pieces. */
	begin((struct mpi_job){ 2 });
	work(EVENT_CREATED, 0, 1, 5, 1);
	work(EVENT_CREATED, 1, 2, 2, 1);
	move(0, 3, 1, 0, 1);
	work(EVENT_FINISHED, 1, 4, NAN, 1);
	work(EVENT_FINISHED, 0, 5, NAN, 1);
	mpi_recording_end(&job);
	expect("load", (struct query){ 0 }, "rank,load", "0 0; 0 5; 0 4; 0 0; 1 0; 1 2; 1 3; 1 1;",
	       "1 time, work left");
}

static void test_chart(void)
{
	begin((struct mpi_job){ 1000 });
	for (int32_t rank = 0; rank < 1000; rank++)
		load(rank, 0, 1);
	load(999, 5, 8);
	mpi_recording_end(&job);

	g_autoptr(Model) model = model_open(path, ALL_TIME, NULL);
	const struct query query = { 0 };
	g_autoptr(Selection) selection = selection_create(model, &query, NULL);
	g_autoptr(Report) report = view_run(view_find("load", NULL), selection, NULL);
	const struct result *chart = report->results->pdata[0];

	g_assert_cmpuint(chart->rows->len, ==, 33);
	g_assert_cmpstr(result_value_at(chart, 31, 0).text, ==, "992-999");
	g_assert_cmpstr(result_value_at(chart, 31, 4).text, ==,
			"11111111111111111111"
			"88888888888888888888");
	g_assert_cmpstr(result_value_at(chart, 32, 3).text, ==, "7.944");
}

static void test_nothing(void)
{
	g_autoptr(GError) error = NULL;

	begin((struct mpi_job){ 1 });
	mpi_recording_end(&job);
	expect("load", (struct query){ 0 }, "load", "", "holds no load");
	expect("phases", (struct query){ 0 }, "phase", "", "holds no phases");
	g_assert_null(model_open_for(path, &(struct query){ .phase = "solve" }, 0, &error));
	g_assert_nonnull(strstr(error->message, "record --events"));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);

	g_autofree char *directory = g_dir_make_tmp("perfk-load-XXXXXX", NULL);

	path = g_build_filename(directory, "job.perfk", NULL);
	g_test_add_func("/load/phases", test_phases);
	g_test_add_func("/load/filter", test_filter);
	g_test_add_func("/load/sums", test_sums);
	g_test_add_func("/load/values", test_values);
	g_test_add_func("/load/lost-step", test_lost_step);
	g_test_add_func("/load/work", test_work);
	g_test_add_func("/load/chart", test_chart);
	g_test_add_func("/load/nothing", test_nothing);

	const int status = g_test_run();

	g_unlink(path);
	g_rmdir(directory);
	g_free(path);
	return status;
}

/* Balance, outliers, efficiency and findings, on generated recordings with known values. */
#include <glib/gstdio.h>

#include "analyze/balance/efficiency.h"
#include "base/clock.h"
#include "tests/unit/mpi_recording.h"
#include "tests/unit/view_rows.h"

#define S NS_PER_SECOND
#define PERIOD (10 * NS_PER_MS)
#define ALL ((struct query){ 0 })

static char *path;

static struct mpi_recording begin(struct mpi_job job)
{
	g_unlink(path);
	return mpi_recording_begin(path, job);
}

/* Samples in a function that `main` calls, from `time` on. Gives their end. */
static int64_t run(struct mpi_recording *job, thread_id thread, const char *function, int64_t time,
		   int64_t length)
{
	const bool in_mpi = g_str_has_prefix(function, "MPI_");
	const char *file = in_mpi				 ? "/lib/libmpi.so.40"
			   : g_str_has_prefix(function, "gomp_") ? "/lib/libgomp.so.1"
								 : "/bin/app";
	const node_id caller = plant_frame(job->catalog, ROOT_NODE, "/bin/app", "main", 5);
	const node_id node = plant_frame(job->catalog, caller, file, function, in_mpi ? 0 : 88);

	for (int64_t at = time + PERIOD; at <= time + length; at += PERIOD)
		writer_append(job->writer, &(struct event){ job->samples, thread, node, at,
							    &(int64_t){ PERIOD } });
	return time + length;
}

static thread_id add_thread(struct mpi_recording *job, process_id process, int64_t end)
{
	const int32_t tid = 500 + (int32_t)catalog_count(job->catalog, TABLE_THREADS);

	return catalog_add_thread(job->catalog, &(struct thread){ process, tid, .end = end });
}

/* Four ranks, a launcher and an idle thread. Rank 3 has 4 s more to do, after 2 s of start-up. */
static void write_uneven(void)
{
	struct mpi_recording job =
		begin((struct mpi_job){ 4, .length = 8 * S, .samples_only = true });
	const process_id launcher = catalog_add_process(
		job.catalog, &(struct process){ .pid = 99, .parent = NO_ID, .rank = NO_RANK });

	for (thread_id rank = 0; rank < 4; rank++) {
		run(&job, rank, "MPI_Init", S, PERIOD);
		run(&job, rank, "solve", 2 * S, 2 * S);
		run(&job, rank, rank == 3 ? "assemble" : "MPI_Barrier", 4 * S, 4 * S);
	}
	run(&job, add_thread(&job, launcher, 8 * S), "launch", 0, S);
	run(&job, add_thread(&job, 0, 8 * S), "poll", 0, PERIOD);
	mpi_recording_end(&job);
}

static void test_balance(void)
{
	write_uneven();
	expect_rows(path, "balance", (struct query){ .function = "assemble" },
		    "function,min,mean,max,deviation,imbalance,worst,total_max",
		    "assemble 0 1 4 1.73205 3 3 4; main 0 0 0 0 0 - 4;", NULL);
	expect_rows(path, "balance", (struct query){ .by = "thread" }, "function,min,mean,worst",
		    "assemble 0 1 103; MPI_Barrier 0 3 100; solve 2 2 100; MPI_Init 0.01 0.01 100; "
		    "main 0 0 -;",
		    "left out");
	expect_rows(path, "outliers", ALL, "group,members,function,difference",
		    "1 0-2; 2 3; 2 3 assemble 4; 2 3 MPI_Barrier -4;", NULL);
}

static void test_finding(void)
{
	write_uneven();
	expect_rows(
		path, "findings", ALL, "kind,gain,function,finding",
		"imbalance 3 assemble rank 3 computes for 6.00 s, the mean of 4 ranks for 3.00 s: "
		"3.00 s more in assemble (app.c:88);",
		NULL);
	expect_rows(path, "findings", (struct query){ .time = "0:4" }, "kind", "", "no findings");
}

static void test_sampled_efficiency(void)
{
	const struct query fewer = { .ranks = "0-1" };
	struct efficiency efficiencies[2];

	write_uneven();
	expect_rows(path, "efficiency", ALL, "name,value",
		    "parallel 0.5; load_balance 0.5; communication 1; runtime 6; startup 2; "
		    "useful_mean 3; useful_max 6; useful_sum 12;",
		    "estimated from CPU samples");
	for (int i = 0; i < 2; i++) {
		const struct query query = i ? ALL : fewer;
		g_autoptr(Model) model = model_open(path, ALL_TIME, NULL);
		g_autoptr(Selection) selection = selection_create(model, &query, NULL);
		g_auto(Locations) locations = { 0 };

		locations_init(&locations, selection, NULL);
		g_assert_true(measure_efficiency(&locations, &efficiencies[i], NULL));
	}
	g_assert_cmpfloat_with_epsilon(computation_scaling(&efficiencies[0], &efficiencies[1]),
				       4.0 / 12, 1e-9);
}

static void test_hybrid(void)
{
	struct mpi_recording job =
		begin((struct mpi_job){ 2, .length = 10 * S, .samples_only = true });

	for (thread_id rank = 0; rank < 2; rank++) {
		const int64_t work = rank ? 8 * S : 4 * S;
		const thread_id worker = add_thread(&job, rank, 10 * S);

		run(&job, rank, "MPI_Barrier", run(&job, rank, "f._omp_fn.0", 0, work),
		    10 * S - work);
		run(&job, worker, "gomp_wait", run(&job, worker, "f._omp_fn.0", 0, work / 2), S);
	}
	mpi_recording_end(&job);
	expect_rows(
		path, "efficiency", ALL, "name,value",
		"parallel 0.45; mpi_parallel 0.6; mpi_load_balance 0.75; mpi_communication 0.8; "
		"omp_parallel 0.75; omp_load_balance 0.75; omp_communication 1; runtime 10; "
		"startup 0; useful_mean 4.5; useful_max 8; useful_sum 18;",
		NULL);
	expect_rows(path, "findings", ALL, "kind,gain", "imbalance 2;", NULL);
	expect_rows(path, "findings", (struct query){ .ranks = "1" }, "kind,gain",
		    "thread_imbalance 2;", NULL);
}

/* Two ranks take turns to work for 2 ms, and each hand-over takes 0.5 ms. It outlasts the delay. */
static void test_replay(void)
{
	const int64_t turn = 2500000, work = 2000000, turns = 20000;
	struct mpi_recording job = begin((struct mpi_job){ 2, .length = turns * turn });

	for (int64_t i = 0; i < turns; i++) {
		const int32_t worker = (int32_t)(i % 2), other = 1 - worker;
		const int64_t start = i * turn + (i == 0), end = (i + 1) * turn;

		if (i % 4 < 2) {
			plant_receive(&job, (struct planted){ other, start, end, worker, 0, 8 });
			plant_send(&job,
				   (struct planted){ worker, i * turn + work, end, other, 0, 8 });
		} else {
			plant_call(&job, "MPI_Barrier",
				   (struct planted){ other, start, end, MPI_NONE });
			plant_call(&job, "MPI_Barrier",
				   (struct planted){ worker, start + work, end, MPI_NONE });
		}
	}
	mpi_recording_end(&job);
	expect_rows(
		path, "efficiency", ALL, "name,value",
		"parallel 0.4; load_balance 1; communication 0.4; serialisation 0.5; transfer 0.8; "
		"runtime 50; startup 0; ideal_runtime 40; useful_mean 20; useful_max 20; "
		"useful_sum 40;",
		"measured");
	expect_rows(
		path, "efficiency", (struct query){ .time = "10:20" }, "name,value",
		"parallel 0.4; load_balance 1; communication 0.4; serialisation 0.5; transfer 0.8; "
		"runtime 10; startup 0; ideal_runtime 8; useful_mean 4; useful_max 4; useful_sum "
		"8;",
		NULL);
}

static void test_replay_with_lost_calls(void)
{
	struct mpi_recording job = begin((struct mpi_job){ 2, .length = 4 * S });

	plant_receive(&job, (struct planted){ 0, S, 3 * S, 1, 0, 8 });
	plant_send(&job, (struct planted){ 1, 2 * S, 3 * S, 0, 0, 8 });
	plant_loss(&job, "mpi", "lost_calls");
	mpi_recording_end(&job);
	expect_rows(path, "efficiency", ALL, "", "", "may pair the others wrongly");
}

static void test_time_without_calls(void)
{
	struct mpi_recording job = begin((struct mpi_job){ 2, .length = 4 * S, .sums = true });

	plant_plain(&job, "MPI_Wait", 0, 3 * S, 4 * S);
	mpi_recording_end(&job);
	expect_rows(path, "efficiency", (struct query){ .time = "1:2" }, "value,source",
		    "1 probes; 1 probes; 1 probes; 1; 0; 1; 1; 2;", NULL);
}

/* Each sample falls into one of three functions by chance. */
static void write_noisy(int32_t ranks, int32_t odd)
{
	static const char *const functions[] = { "force", "pack", "MPI_Wait" };
	struct mpi_recording job =
		begin((struct mpi_job){ ranks, .length = S, .samples_only = true });
	g_autoptr(GRand) random = g_rand_new_with_seed(7);

	for (int32_t rank = 0; rank < ranks; rank++) {
		int64_t counts[3] = { 0 }, time = 0;

		for (int i = 0; i < 100; i++)
			counts[rank == odd ? 1 : g_rand_int_range(random, 0, 5) / 2]++;
		for (int i = 0; i < 3; i++)
			time = run(&job, (thread_id)rank, functions[i], time, counts[i] * PERIOD);
	}
	mpi_recording_end(&job);
}

static void test_noise(void)
{
	write_noisy(512, NO_RANK);
	expect_rows(path, "outliers", ALL, "members", "0-511;", NULL);
	expect_rows(path, "findings", ALL, "kind", "", NULL);
	write_noisy(4096, 1234);
	expect_rows(path, "outliers", ALL, "members,function",
		    "0-1233,1235-4095; 1234; 1234 pack; 1234 MPI_Wait; 1234 force;", NULL);
}

/* Gives a thread so much of one of `wait`'s metrics, in a function that `main` calls. */
static void spend(struct mpi_recording *job, thread_id thread, const char *metric,
		  const char *function, int64_t length)
{
	struct catalog *catalog = job->catalog;
	const string_id name = catalog_intern_string(catalog, metric);
	const metric_id id = catalog_intern_metric(
		catalog, &(struct metric){ name, .unit = UNIT_SECONDS, .parent = NO_ID });
	struct stream stream = { name, .kind = STREAM_SUMS, .count_metric = NO_ID,
				 .field_count = 1 };
	const char *file = g_str_has_prefix(function, "MPI_") ? "/lib/libmpi.so.40" : "/bin/app";
	const node_id caller = plant_frame(catalog, ROOT_NODE, "/bin/app", "main", 5);

	stream.fields[0] = (struct field){ name, .kind = FIELD_NANOSECONDS, .metric = id };
	writer_append(job->writer,
		      &(struct event){ catalog_add_stream(catalog, &stream), thread,
				       plant_frame(catalog, caller, file, function, 88), S,
				       &length });
}

static void test_waiting(void)
{
	struct mpi_recording job =
		begin((struct mpi_job){ 2, .length = 20 * S, .samples_only = true });

	spend(&job, 0, "running", "solve", 3 * S);
	spend(&job, 0, "wait_io", "save", 8 * S);
	spend(&job, 0, "wait_runnable", "solve", 9 * S);
	spend(&job, 1, "running", "solve", S);
	spend(&job, 1, "wait_io", "load", 4 * S);
	spend(&job, 1, "wait_io", "MPI_Recv", 10 * S);
	spend(&job, 1, "wait_runnable", "MPI_Recv", 5 * S);
	spend(&job, add_thread(&job, 0, 20 * S), "wait_sleep", "watchdog", 20 * S);
	mpi_recording_end(&job);
	expect_rows(path, "findings", ALL, "kind,gain,finding",
		    "wait_runnable 8 for 40.0% of the run, the working threads are ready to run "
		    "but have no CPU; "
		    "wait_io 7 for 35.0% of the run, the working threads wait for I/O: 85.7% of "
		    "that in save (app.c:88);",
		    NULL);
}

/* Two compilers at a time, in two turns, under a parent that only waits. */
static void test_waiting_in_turns(void)
{
	struct mpi_recording job =
		begin((struct mpi_job){ 1, .length = 20 * S, .samples_only = true });

	spend(&job, 0, "wait_io", "reap", 20 * S);
	for (int i = 0; i < 4; i++) {
		const int64_t start = (i < 2 ? 0 : 10) * S;
		const thread_id thread = catalog_add_thread(
			job.catalog,
			&(struct thread){ 0, 500 + i, .start = start, .end = start + 10 * S });

		spend(&job, thread, "running", "parse", 6 * S);
		spend(&job, thread, "wait_runnable", "parse", 4 * S);
	}
	mpi_recording_end(&job);
	expect_rows(path, "findings", ALL, "kind,gain", "wait_runnable 8;", NULL);
}

static void test_waits_in_mpi(void)
{
	struct mpi_recording job =
		begin((struct mpi_job){ 1, .length = 20 * S, .samples_only = true });

	run(&job, 0, "MPI_Recv", 0, S);
	spend(&job, 0, "wait", "MPI_Recv", 4 * S);
	spend(&job, 0, "wait", "save", 2 * S);
	mpi_recording_end(&job);
	expect_rows(path, "mpi", ALL, "function,seconds,share", "MPI_Recv 5 0.25;", "and waits");
}

static void test_idleness_without_waits(void)
{
	struct mpi_recording job =
		begin((struct mpi_job){ 2, .length = 10 * S, .samples_only = true });

	run(&job, 0, "solve", 0, 4 * S);
	run(&job, 1, "solve", 0, 4 * S);
	mpi_recording_end(&job);
	expect_rows(path, "findings", ALL, "kind", "", "record with -e cpu,wait");
}

static void test_outcomes(void)
{
	struct mpi_recording job = begin((struct mpi_job){ 3, .ranks_per_host = 1, .length = S });

	for (host_id host = 0; host < 3; host++)
		catalog_set_fact(job.catalog, host, FACT_JOB, "outcome", "status %d", host == 2);
	mpi_recording_end(&job);
	expect_rows(path, "summary", ALL, "description",
		    "-; status 1 on node2; status 0 on 2 hosts; nothing was lost or cut;", NULL);
}

static void test_wording_of_losses(void)
{
	static const struct {
		const char *experiment, *name, *text;
		double amount;
	} losses[] = {
		{ "", "a", "readings failed", 1 },	 { "", "b", "readings failed", 2 },
		{ "", "c", "times a thread waited", 1 }, { "io", "d", "of the calls went", 1 },
		{ "mpi", "d", "of the calls went", 3 },
	};
	struct mpi_recording job = begin((struct mpi_job){ 1, .length = S });

	for (size_t i = 0; i < G_N_ELEMENTS(losses); i++)
		catalog_set_loss(
			job.catalog,
			&(struct loss){ .experiment = catalog_intern_string(job.catalog,
									    losses[i].experiment),
					.name = catalog_intern_string(job.catalog, losses[i].name),
					.text = catalog_intern_string(job.catalog, losses[i].text),
					.amount = losses[i].amount });
	mpi_recording_end(&job);
	expect_rows(path, "summary", ALL, "description",
		    "-; -; in one case, readings failed; 2 readings failed; once a thread waited; "
		    "1 of the calls went (io); 3 of the calls went (mpi);",
		    NULL);
}

/* Whichever block is damaged, the summary has all but the section that needs it. */
static void test_damage(void)
{
	struct mpi_recording job = begin((struct mpi_job){ 2, .length = S });
	g_autofree char *content = NULL;
	size_t size = 0, partial = 0;

	for (int i = 1; i < 200; i++)
		plant_plain(&job, "MPI_Wait", i % 2, (int64_t)i * i * 1000, (int64_t)i * i * 1001);
	mpi_recording_end(&job);
	g_assert_true(g_file_get_contents(path, &content, &size, NULL));
	for (size_t offset = 0; offset < size; offset += 101) {
		content[offset] ^= 1;
		g_assert_true(g_file_set_contents_full(path, content, (gssize)size,
						       G_FILE_SET_CONTENTS_NONE, 0600, NULL));
		content[offset] ^= 1;

		const struct query query = ALL;
		g_autoptr(Model) model = model_open(path, ALL_TIME, NULL);
		g_autoptr(Selection) selection =
			model ? selection_create(model, &query, NULL) : NULL;
		g_autoptr(Report) report =
			selection ? view_run(view_find("summary", NULL), selection, NULL) : NULL;

		g_assert_true(!selection || report);
		partial += report && !report_check_sources(report, NULL);
	}
	g_assert_cmpuint(partial, >, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);

	g_autofree char *directory = g_dir_make_tmp("perfk-balance-XXXXXX", NULL);

	path = g_build_filename(directory, "job.perfk", NULL);
	g_test_add_func("/balance/spread", test_balance);
	g_test_add_func("/balance/finding", test_finding);
	g_test_add_func("/balance/sampled-efficiency", test_sampled_efficiency);
	g_test_add_func("/balance/hybrid", test_hybrid);
	g_test_add_func("/balance/replay", test_replay);
	g_test_add_func("/balance/replay-with-lost-calls", test_replay_with_lost_calls);
	g_test_add_func("/balance/time-without-calls", test_time_without_calls);
	g_test_add_func("/balance/noise", test_noise);
	g_test_add_func("/balance/damage", test_damage);
	g_test_add_func("/balance/waiting", test_waiting);
	g_test_add_func("/balance/waiting-in-turns", test_waiting_in_turns);
	g_test_add_func("/balance/waits-in-mpi", test_waits_in_mpi);
	g_test_add_func("/balance/idleness-without-waits", test_idleness_without_waits);
	g_test_add_func("/balance/wording-of-losses", test_wording_of_losses);
	g_test_add_func("/balance/outcomes", test_outcomes);

	const int status = g_test_run();

	g_unlink(path);
	g_rmdir(directory);
	g_free(path);
	return status;
}

/* Delay costs, the critical path and their findings, on traces whose truth is known. */
#include "analyze/causes/critical_path.h"
#include "analyze/diagnosis.h"
#include "analyze/findings/findings.h"
#include "tests/unit/mpi_recording.h"
#include "tests/unit/view_rows.h"

#include <glib/gstdio.h>

#define MS INT64_C(1000000)
#define MAX_RANKS 8
#define COSTS "seconds,short_term,long_term,rank,function,inside,line"

static char *path;

/* Each rank has its own clock, and a sampler that ticks whatever the rank does. */
struct job {
	struct mpi_recording recording;
	int32_t ranks;
	int64_t period, waited;
	int64_t now[MAX_RANKS];
};

static struct job begin(int32_t ranks, int64_t period)
{
	g_remove(path);
	return (struct job){ mpi_recording_begin(path, (struct mpi_job){ ranks }), ranks, period };
}

static int64_t latest(const struct job *job)
{
	int64_t time = 0;

	for (int32_t rank = 0; rank < job->ranks; rank++)
		time = MAX(time, job->now[rank]);
	return time;
}

static void end(struct job *job)
{
	struct catalog *catalog = job->recording.catalog;

	catalog_edit_host(catalog, 0)->end = latest(job);
	for (int32_t rank = 0; rank < job->ranks; rank++)
		catalog_edit_thread(catalog, rank)->end = job->now[rank];
	mpi_recording_end(&job->recording);
}

static void pass(struct job *job, int32_t rank, node_id node, int64_t until)
{
	const int64_t period = job->period, from = job->now[rank];

	for (int64_t tick = period ? (from + period / 2) / period * period + period / 2 : until;
	     tick < until; tick += period)
		writer_append(job->recording.writer,
			      &(struct event){ job->recording.samples, rank, node, tick, &period });
	job->now[rank] = until;
}

/* Each rank calls it from its own line of `solve`, so that no two paths are the same node. */
static void work(struct job *job, int32_t rank, const char *function, uint32_t line, int64_t time)
{
	const node_id node =
		plant_frame(job->recording.catalog, plant_path(&job->recording, rank, ""),
			    "/bin/app", function, line);

	pass(job, rank, node, job->now[rank] + time);
}

static void spin(struct job *job, int32_t rank, int64_t until)
{
	job->waited += until - job->now[rank];
	pass(job, rank, plant_path(&job->recording, rank, "progress"), until);
}

static void allreduce(struct job *job)
{
	const int64_t last = latest(job);

	for (int32_t rank = 0; rank < job->ranks; rank++) {
		plant_call(&job->recording, "MPI_Allreduce",
			   (struct planted){ rank, job->now[rank], last, MPI_NONE, MPI_NONE, 8 });
		spin(job, rank, last);
	}
}

static void message(struct job *job, int32_t from, int32_t to)
{
	const int64_t sent = job->now[from], received = MAX(sent, job->now[to]);

	plant_send(&job->recording, (struct planted){ from, sent, sent, to, 0, 8 });
	plant_receive(&job->recording, (struct planted){ to, job->now[to], received, from, 0, 8 });
	spin(job, to, received);
}

static void expect(const char *view, const char *time, const char *keys, const char *rows)
{
	expect_rows(path, view, (struct query){ .metrics = "delay_cost", .time = (char *)time },
		    keys, rows, NULL);
}

/* Each as "KIND GAIN: TEXT". */
static char *findings(void)
{
	const struct query query = {};
	g_autoptr(Model) model = model_open_for(path, &query, DIAGNOSE_CAUSES, NULL);
	g_autoptr(Selection) selection = selection_create(model, &query, NULL);
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct finding));
	GString *text = g_string_new(NULL);

	g_assert_true(find_delay_findings(selection, found, NULL));
	for (guint i = 0; i < found->len; i++) {
		const struct finding *finding = &g_array_index(found, struct finding, i);

		g_string_append_printf(text, "%s %.2f: %s\n", finding->kind, finding->gain,
				       finding->text);
		g_free(finding->text);
		g_free(finding->advice);
		g_free(finding->options);
	}
	return g_string_free(text, false);
}

static void expect_findings(const char *expected)
{
	g_autofree char *text = findings();

	g_assert_cmpstr(text, ==, expected);
}

/* The ranks in the mask `slow` spend 300 ms more on line 88 in each step. */
static void plant_steps(int32_t ranks, int64_t period, const unsigned *slow, size_t steps)
{
	struct job job = begin(ranks, period);

	for (size_t step = 0; step < steps; step++) {
		for (int32_t rank = 0; rank < ranks; rank++) {
			work(&job, rank, "smooth", 40, 500 * MS);
			work(&job, rank, "assemble", 80, 200 * MS);
			work(&job, rank, "assemble", 88, slow[step] >> rank & 1 ? 300 * MS : 0);
		}
		allreduce(&job);
	}
	end(&job);
}

static void test_imbalance(void)
{
	plant_steps(4, 5 * MS, (unsigned[]){ 8, 8 }, 2);
	expect("causes", NULL, COSTS ",longer,waited_at,waited_in",
	       "1.8 1.8 0 0.6 3 assemble - 88 MPI_Allreduce solve;");
	expect("lines", NULL, "function,line,self", "88 assemble 1.8;");
	expect("critical", NULL, "seconds,imbalance,function,ranks",
	       "1 0 smooth 3; 1 0.45 assemble 3;");
	expect_findings("delay 0.45: rank 3 spends 600 ms longer in assemble (app.c:88), which "
			"costs the others 1.80 s at the MPI_Allreduce in solve\n");
}

static void test_time_range(void)
{
	plant_steps(4, 5 * MS, (unsigned[]){ 8, 8 }, 2);
	expect("causes", "0.9:1.2", COSTS, "0.3 0.3 0 3 assemble - 88;");
	expect("critical", "0.9:1.2", "seconds,function", "0.2 smooth; 0.1 assemble;");
}

static void test_findings(void)
{
	plant_steps(8, 5 * MS, (unsigned[]){ 15, 15 }, 2);
	expect_findings("delay 0.30: ranks 0-3 each spend 600 ms longer in assemble (app.c:88), "
			"which costs the others 2.40 s at the MPI_Allreduce in solve\n");
	plant_steps(4, 5 * MS, (unsigned[]){ 0, 15 }, 2);
	expect_findings("");
	plant_steps(4, 5 * MS, (unsigned[]){ 1, 2, 4, 8 }, 4);

	g_autofree char *text = findings();

	g_assert_true(g_str_has_prefix(text, "moving_delay 0.90: who is late changes"));
}

/* An earlier difference, which a collective without waiting evened out, is not the cause. */
static void test_interval(void)
{
	struct job job = begin(2, 5 * MS);

	work(&job, 0, "read", 1, 500 * MS);
	work(&job, 1, "smooth", 2, 500 * MS);
	allreduce(&job);
	work(&job, 0, "assemble", 3, 200 * MS);
	message(&job, 0, 1);
	end(&job);
	expect("causes", NULL, COSTS, "0.2 0.2 0 0 assemble - 3;");
}

/* All three waits end at one instant, and the ranks' order is against the chain's. */
static void test_chain(void)
{
	struct job job = begin(4, 5 * MS);

	work(&job, 3, "assemble", 88, 300 * MS);
	for (int32_t rank = 3; rank > 0; rank--)
		message(&job, rank, rank - 1);
	work(&job, 0, "write", 9, 100 * MS);
	end(&job);
	expect("causes", NULL, COSTS, "0.9 0.3 0.6 3 assemble - 88;");
	expect("critical", NULL, "seconds,function,ranks", "0.3 assemble 3; 0.1 write 0;");
}

/* Rank 2 waits 300 ms for rank 1, which waited 400 ms and worked 200 ms: it is split 2 to 1. */
static void test_shares(void)
{
	struct job job = begin(3, 5 * MS);

	work(&job, 0, "read", 1, 400 * MS);
	message(&job, 0, 1);
	work(&job, 1, "pack", 2, 200 * MS);
	work(&job, 2, "smooth", 3, 300 * MS);
	message(&job, 1, 2);
	end(&job);
	expect("causes", NULL, COSTS, "0.6 0.4 0.2 0 read - 1; 0.1 0.1 0 1 pack - 2;");
}

/* One delay, which three ranks feel at different times. */
static void test_fan_out(void)
{
	struct job job = begin(4, 5 * MS);

	work(&job, 0, "read", 1, 400 * MS);
	for (int32_t rank = 1; rank < 4; rank++) {
		work(&job, 0, "pack", 2, 10 * MS);
		message(&job, 0, rank);
	}
	end(&job);
	expect("causes", NULL, "seconds,longer,function", "1.2 0.4 read; 0.06 0.03 pack;");
}

static void test_no_samples(void)
{
	struct job job = begin(2, 5 * MS);

	for (int32_t rank = 0; rank < 2; rank++)
		work(&job, rank, "smooth", 40, 500 * MS);
	job.now[1] += 300 * MS;
	allreduce(&job);
	end(&job);
	expect("causes", NULL, COSTS, "0.3 0.3 0 1 solve [off CPU] 20;");
	plant_steps(2, 0, (unsigned[]){ 2 }, 1);
	expect("causes", NULL, COSTS, "0.3 0.3 0 1 solve [not sampled] 20;");
}

/* Steps of about a tenth of the sampling period. */
static void plant_short_steps(bool sleeps)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	struct job job = begin(2, 5 * MS);

	for (int step = 0; step < 10000; step++) {
		const int64_t common = g_rand_int_range(random, 200000, 400000);

		for (int32_t rank = 0; rank < 2; rank++)
			work(&job, rank, "smooth", 40, common);
		if (sleeps)
			job.now[1] += MS / 5;
		else
			work(&job, 1, "assemble", 88, MS / 5);
		allreduce(&job);
	}
	end(&job);
}

static void expect_pooled(const char *pattern)
{
	g_autofree char *text = findings();
	const double gain = g_ascii_strtod(text + strlen("delay"), NULL);

	g_assert_true(g_pattern_match_simple(pattern, text));
	g_assert_cmpfloat_with_epsilon(gain, 1, 0.1);
}

static void test_short_steps(void)
{
	plant_short_steps(false);
	expect_pooled("delay *: rank 1 spends about * longer in assemble (app.c:88), which*");
	plant_short_steps(true);
	expect_pooled("delay *: rank 1 spends about * longer [off CPU] in solve (app.c:20), *");
}

static double sum_of(const struct selection *selection, const char *metric)
{
	return selection_sum(selection, catalog_find_metric(selection->catalog, metric));
}

static void follow_segment(void *end_so_far, const struct path_segment *segment)
{
	g_assert_cmpint(segment->from, ==, *(int64_t *)end_so_far);
	*(int64_t *)end_so_far = segment->to;
}

static void plant_at_random(struct job *job, GRand *random, int steps)
{
	static const char *const functions[] = { "read", "pack", "smooth" };
	const int32_t collectives = g_rand_int_range(random, 2, 200);
	const int32_t longest = g_rand_boolean(random) && steps < 1000 ? 200 * MS : MS;

	for (int step = 0; step < steps; step++) {
		const int32_t rank = g_rand_int_range(random, 0, job->ranks);

		work(job, rank, functions[g_rand_int_range(random, 0, 3)], 1,
		     g_rand_int_range(random, 1, longest));
		if (g_rand_int_range(random, 0, collectives) == 0)
			allreduce(job);
		else
			message(job, rank,
				(rank + g_rand_int_range(random, 1, job->ranks)) % job->ranks);
		/* No two calls of a rank begin at one instant. */
		for (int32_t each = 0; each < job->ranks; each++)
			job->now[each]++;
	}
}

/* The last trace has more waits than are sorted, or kept, in memory. */
static void test_sums(void)
{
	for (guint32 seed = 0; seed <= 20; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		struct job job = begin(g_rand_int_range(random, 2, MAX_RANKS), seed % 3 * 5 * MS);

		plant_at_random(&job, random, seed < 20 ? 400 : 70000);
		end(&job);

		const struct query query = {};
		g_autoptr(Model) model = model_open_for(path, &query, DIAGNOSE_CAUSES, NULL);
		g_autoptr(Selection) selection = selection_create(model, &query, NULL);
		const double waited = (double)job.waited / 1e9;
		int64_t path_end = 0;

		g_assert_cmpfloat_with_epsilon(sum_of(selection, "delay_cost"), waited, 1e-6);
		g_assert_cmpfloat_with_epsilon(sum_of(selection, "delay_short_term") +
						       sum_of(selection, "delay_long_term"),
					       waited, 1e-6);
		g_assert_cmpfloat_with_epsilon(sum_of(selection, "critical_path"),
					       (double)latest(&job) / 1e9, 1e-6);
		g_assert_true(causes_visit_path(model->causes, follow_segment, &path_end, NULL));
		g_assert_cmpint(path_end, ==, latest(&job));
	}
}

/* A rank that started late did nothing that could be blamed. */
static void test_unexplained(void)
{
	struct job job = begin(2, 5 * MS);

	job.now[1] = catalog_edit_thread(job.recording.catalog, 1)->start = 300 * MS;
	work(&job, 1, "pack", 2, 100 * MS);
	message(&job, 1, 0);
	end(&job);
	expect("causes", NULL, "seconds,function", "0.3 [unexplained]; 0.1 pack;");
}

/* Rank 1 enters 100 ms late, and both leave `slow` later. */
static void plant_slow_reduction(int64_t slow)
{
	struct job job = begin(2, 10 * MS);

	for (int32_t rank = 0; rank < 2; rank++) {
		work(&job, rank, "compute", 5, (900 + 100 * rank) * MS);
		plant_call(&job.recording, "MPI_Allreduce",
			   (struct planted){ rank, job.now[rank], 1000 * MS + slow, MPI_NONE,
					     MPI_NONE, 8 });
		spin(&job, rank, 1000 * MS + slow);
	}
	end(&job);
}

static void test_slow_transfer(void)
{
	plant_slow_reduction(3000 * MS);
	expect("findings", NULL, "kind,gain,function", "transfer 3 solve;");
	plant_slow_reduction(200 * MS);
	expect("findings", NULL, "kind", "");
}

/* In each of so many steps, rank 1 takes 100 ms longer in another function. The run takes 2 s. */
static void plant_small_delays(int steps)
{
	struct job job = begin(2, MS);

	for (int step = 0; step < steps; step++) {
		g_autofree char *function = g_strdup_printf("step%d", step);

		work(&job, 1, function, 1, 100 * MS);
		allreduce(&job);
	}
	for (int32_t rank = 0; rank < 2; rank++)
		work(&job, rank, "smooth", 2, 2000 * MS - job.now[rank]);
	end(&job);
}

static void test_small_delays(void)
{
	plant_small_delays(8);
	expect("findings", NULL, "kind,gain", "small_delays 0.4; imbalance 0.4;");
	plant_small_delays(5);
	expect("findings", NULL, "kind,gain", "imbalance 0.25;");
}

static void test_polling_is_no_transfer(void)
{
	static const char *const polls[] = { "MPI_Test", "MPI_Testany", "MPI_Testsome",
					     "MPI_Improbe" };

	for (size_t i = 0; i < G_N_ELEMENTS(polls); i++) {
		struct job job = begin(2, 10 * MS);

		for (int32_t rank = 0; rank < 2; rank++) {
			plant_plain(&job.recording, polls[i], rank, 1, 1000 * MS);
			spin(&job, rank, 1000 * MS);
		}
		end(&job);
		expect("findings", NULL, "kind", "");
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);

	g_autofree char *directory = g_dir_make_tmp("perfk-causes-XXXXXX", NULL);

	path = g_build_filename(directory, "job.perfk", NULL);
	g_test_add_func("/causes/imbalance", test_imbalance);
	g_test_add_func("/causes/time-range", test_time_range);
	g_test_add_func("/causes/findings", test_findings);
	g_test_add_func("/causes/slow-transfer", test_slow_transfer);
	g_test_add_func("/causes/polling-is-no-transfer", test_polling_is_no_transfer);
	g_test_add_func("/causes/small-delays", test_small_delays);
	g_test_add_func("/causes/interval", test_interval);
	g_test_add_func("/causes/chain", test_chain);
	g_test_add_func("/causes/shares", test_shares);
	g_test_add_func("/causes/fan-out", test_fan_out);
	g_test_add_func("/causes/no-samples", test_no_samples);
	g_test_add_func("/causes/short-steps", test_short_steps);
	g_test_add_func("/causes/sums", test_sums);
	g_test_add_func("/causes/unexplained", test_unexplained);

	const int status = g_test_run();

	g_remove(path);
	g_rmdir(directory);
	g_free(path);
	return status;
}

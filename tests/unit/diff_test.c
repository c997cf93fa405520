#include <glib/gstdio.h>

#include "analyze/diff/estimate.h"
#include "analyze/diff/inputs.h"
#include "analyze/diff/scaling_fit.h"
#include "base/clock.h"
#include "tests/unit/mpi_recording.h"

#define MOST_RUNS 6

static char *directory;
static struct diff_input runs[MOST_RUNS];
static uint32_t run_count;
static const struct diff_options usual = { .floor = DEFAULT_NOISE_FLOOR };

static struct mpi_recording begin_run(int32_t ranks, double seconds)
{
	runs[run_count] = (struct diff_input){ g_strdup_printf("%s/%u", directory, run_count) };
	return mpi_recording_begin(runs[run_count++].path,
				   (struct mpi_job){ ranks, .length = llround(seconds * 1e9) });
}

static void forget_runs(void)
{
	for (; run_count > 0; run_count--) {
		g_remove(runs[run_count - 1].path);
		g_free((char *)runs[run_count - 1].path);
	}
}

static void spend(struct mpi_recording *run, node_id node, int32_t rank, int samples,
		  int64_t period)
{
	for (int i = 0; i < samples; i++)
		writer_append(run->writer, &(struct event){ run->samples, rank, node, 1, &period });
}

static void spend_ms(struct mpi_recording *run, const char *path, int32_t rank, int samples)
{
	spend(run, plant_path(run, rank, path), rank, samples, NS_PER_MS);
}

static struct report *compare(struct diff_options options, bool scaling)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(DiffInputs) inputs = diff_inputs_open(runs, run_count, &options, &error);

	g_assert_no_error(error);

	struct report *report = (scaling ? diff_scaling : diff_compare)(
		diff_selections(inputs), inputs->count, &options, &error);

	g_assert_no_error(error);
	return report;
}

static bool passes(double share)
{
	g_autoptr(DiffInputs) inputs = diff_inputs_open(runs, run_count, &usual, NULL);

	g_assert_nonnull(inputs);
	return diff_check_growth(diff_selections(inputs), inputs->count, &usual, share, NULL);
}

static struct value cell(const struct result *result, size_t row, const char *key)
{
	size_t column = 0;

	while (!g_str_equal(result_column_at(result, column)->key, key))
		g_assert_cmpuint(++column, <, result->columns->len);
	return result_value_at(result, row, column);
}

/* In the first table after the totals. */
static struct value of(const struct report *report, const char *function, const char *key)
{
	const struct result *result = report->results->pdata[1];

	for (size_t row = 0; row < result->rows->len; row++)
		if (g_str_equal(cell(result, row, "function").text, function))
			return cell(result, row, key);
	return NO_VALUE;
}

static void test_planted_changes(void)
{
	static const struct {
		const char *name, *verdict;
		int before, after;
	} rows[] = {
		{ "slower", "grew", 1000, 1600 },  { "faster", "shrank", 800, 400 },
		{ "added", "new", 0, 300 },	   { "gone", "vanished", 200, 0 },
		{ "steady", "noise", 2000, 2060 }, { "rare", "noise", 2, 6 },
	};

	for (int side = 0; side < 2; side++) {
		struct mpi_recording run = begin_run(1, 5);

		for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
			spend_ms(&run, rows[i].name, 0, side ? rows[i].after : rows[i].before);
		mpi_recording_end(&run);
	}
	for (int tree = 0; tree < 2; tree++) {
		g_autoptr(Report) report = compare(
			(struct diff_options){ tree ? "tree" : NULL, .floor = 0.05 }, false);

		g_assert_cmpstr(cell(report->results->pdata[1], tree, "function").text, ==,
				"slower");
		for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
			g_assert_cmpstr(of(report, rows[i].name, "verdict").text, ==,
					rows[i].verdict);
			g_assert_cmpfloat_with_epsilon(of(report, rows[i].name, "change").number,
						       (rows[i].after - rows[i].before) / 1e3,
						       1e-9);
		}
	}
	/* The whole grew by 9.1%, `slower` by 60%, and `added` from nothing. */
	g_assert_false(passes(0.08));
	g_assert_true(passes(0.10));
	runs[0].query.function = runs[1].query.function = "slower";
	g_assert_false(passes(0.5));
	g_assert_true(passes(0.7));
	runs[0].query.function = runs[1].query.function = "added";
	g_assert_false(passes(100));
	runs[0].query.function = runs[1].query.function = "rare";
	g_assert_true(passes(0));
	forget_runs();
}

static void test_waiting_fails_the_check(void)
{
	for (int side = 0; side < 2; side++) {
		struct mpi_recording run = begin_run(1, 1 + side);

		spend_ms(&run, "work", 0, 900);
		mpi_recording_end(&run);
	}
	g_assert_false(passes(0.5));
	runs[0].query.metrics = runs[1].query.metrics = "cpu";
	g_assert_true(passes(0));
	forget_runs();
}

static void test_rank_counts_and_rates(void)
{
	for (int32_t ranks = 2; ranks <= 4; ranks += 2) {
		struct mpi_recording run = begin_run(ranks, 2);

		for (int32_t rank = 0; rank < ranks; rank++) {
			spend(&run, plant_path(&run, rank, "work"), rank, 1000,
			      2 * NS_PER_MS / ranks);
			plant_plain(&run, "MPI_Barrier", rank, 10, 10 + NS_PER_SECOND / 4);
		}
		mpi_recording_end(&run);
	}

	g_autoptr(Report) totals = compare(usual, false);
	g_autoptr(Report) means = compare((struct diff_options){ .normalize = "rank" }, false);
	g_autoptr(Report) calls = compare((struct diff_options){ "mpi" }, false);

	g_assert_cmpstr(of(totals, "work", "verdict").text, ==, "noise");
	g_assert_cmpfloat_with_epsilon(of(means, "work", "percent").number, -50, 1e-6);
	g_assert_cmpfloat_with_epsilon(of(calls, "MPI_Barrier", "change").number, 0.5, 1e-9);

	/* Unequal sets of ranks are compared by their means. */
	runs[0].query.ranks = "0-1";
	runs[1].query.ranks = "3";

	g_autoptr(Report) sets = compare(usual, false);

	g_assert_cmpfloat_with_epsilon(of(sets, "work", "before").number, 1, 1e-6);
	forget_runs();
}

/* Samples count no calls, not even of a function that they never met. */
static void test_unknown_is_not_zero(void)
{
	struct mpi_recording probed = begin_run(1, 2);

	plant_plain(&probed, "MPI_Barrier", 0, 10, 10 + NS_PER_SECOND);
	spend_ms(&probed, "work", 0, 100);
	mpi_recording_end(&probed);
	runs[run_count] = (struct diff_input){ g_strdup_printf("%s/sampled", directory) };

	struct mpi_recording sampled = mpi_recording_begin(
		runs[run_count++].path,
		(struct mpi_job){ 1, .length = 2 * NS_PER_SECOND, .samples_only = true });

	spend_ms(&sampled, "MPI_Barrier", 0, 1000);
	mpi_recording_end(&sampled);

	g_autoptr(Report) report = compare((struct diff_options){ "mpi", .floor = 0.05 }, false);
	const struct result *calls = report->results->pdata[2];

	g_assert_cmpstr(of(report, "MPI_Barrier", "verdict").text, ==, "noise");
	g_assert_cmpuint(calls->rows->len, ==, 2);
	for (size_t row = 0; row < calls->rows->len; row++) {
		g_assert_cmpfloat(cell(calls, row, "before").number, ==, 1);
		g_assert_cmpstr(cell(calls, row, "verdict").text, ==, "unknown");
	}
	forget_runs();
}

static void test_diagnosis(void)
{
	for (int64_t late = 1; late <= 3; late += 2) {
		struct mpi_recording run = begin_run(2, 5);
		const int64_t sent = 10 + late * NS_PER_SECOND;

		plant_send(&run, (struct planted){ 0, sent, sent + 5, .peer = 1 });
		plant_receive(&run, (struct planted){ 1, 10, sent + 9, .peer = 0 });
		mpi_recording_end(&run);
	}

	g_autoptr(Report) patterns = compare((struct diff_options){ "patterns" }, false);

	g_assert_cmpfloat_with_epsilon(of(patterns, "solve", "change").number, 2, 1e-6);
	runs[0].query.metrics = runs[1].query.metrics = "late_sender";

	g_autoptr(Report) functions = compare(usual, false);

	g_assert_cmpfloat_with_epsilon(of(functions, "solve", "total_change").number, 2, 1e-6);
	forget_runs();
}

static void spend_stripped(struct mpi_recording *run, const char *path, const char *build,
			   uint64_t address, int samples)
{
	struct catalog *catalog = run->catalog;
	const object_id object = catalog_intern_object(
		catalog, &(struct object){ catalog_intern_string(catalog, path),
					   catalog_intern_string(catalog, build) });

	spend(run,
	      catalog_intern_node(catalog, ROOT_NODE,
				  catalog_intern_frame(catalog, object, address)),
	      0, samples, NS_PER_MS);
}

static void test_stripped_code(void)
{
	for (int side = 0; side < 2; side++) {
		struct mpi_recording run = begin_run(1, 2);
		const char *path = side ? "/b/libx-1.3.so.2" : "/a/libx-1.2.so.1";

		/* The rebuild swapped two functions. */
		spend_stripped(&run, path, side ? "bb" : "aa", 0x10, side ? 100 : 900);
		spend_stripped(&run, path, side ? "bb" : "aa", 0x20, side ? 900 : 100);
		spend_stripped(&run, "/lib/same.so", "cc", 0x10, side ? 600 : 100);
		mpi_recording_end(&run);
	}

	g_autoptr(Report) report = compare(usual, false);

	g_assert_cmpuint(((struct result *)report->results->pdata[1])->rows->len, ==, 2);
	g_assert_cmpfloat_with_epsilon(of(report, "[stripped code]", "before").number, 1, 1e-9);
	g_assert_cmpstr(of(report, "[stripped code]", "verdict").text, ==, "noise");
	g_assert_cmpstr(of(report, "same.so+0x10", "verdict").text, ==, "grew");
	forget_runs();
}

static int poisson(GRand *random, double mean)
{
	int count = 0;

	while ((mean += log(1 - g_rand_double(random))) > 0)
		count++;
	return count;
}

static struct estimate sample(GRand *random, double truth, double step)
{
	const double value = step * poisson(random, truth / step);

	return (struct estimate){ value, value, step };
}

static void test_false_alarms(void)
{
	enum {
		TRIALS = 500,
		ROWS = 50
	};
	const struct tolerance tolerance = { deviations_for(ROWS) };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int coarser = 1; coarser <= 10; coarser += 9) {
		int alarms = 0, found = 0;

		for (int trial = 0; trial < TRIALS; trial++) {
			for (int row = 1; row <= ROWS; row++)
				alarms += change_is_real(
					change_between(sample(random, 500.0 / row, coarser),
						       sample(random, 500.0 / row, 1), tolerance));
			found += change_is_real(change_between(sample(random, 500, coarser),
							       sample(random, 1200, 1), tolerance));
		}
		g_assert_cmpint(alarms, <=, TRIALS / 50);
		g_assert_cmpint(found, >=, TRIALS * 9 / 10);
	}
}

static void test_growth_laws(void)
{
	for (int32_t p = 1, steps = 0; p <= 16; p *= 2, steps++) {
		struct mpi_recording run = begin_run(p, 9);

		for (int32_t rank = 0; rank < p; rank++) {
			spend_ms(&run, "compute", rank, 3200 / p);
			spend_ms(&run, "serial", rank, 500);
			spend_ms(&run, "reduce", rank, 50 + 60 * steps);
			spend_ms(&run, "gather", rank, 20 + 2 * p * p);
		}
		mpi_recording_end(&run);
	}

	g_autoptr(Report) report = compare(usual, true);

	g_assert_cmpstr(cell(report->results->pdata[1], 0, "function").text, ==, "gather");
	g_assert_cmpstr(cell(report->results->pdata[1], 1, "function").text, ==, "reduce");
	g_assert_cmpstr(of(report, "gather", "model").text, ==, "0.02 + 0.002 * p^2");
	g_assert_cmpstr(of(report, "reduce", "model").text, ==, "0.05 + 0.06 * log2(p)");
	g_assert_cmpstr(of(report, "serial", "model").text, ==, "0.5");
	g_assert_cmpstr(of(report, "compute", "model").text, ==, "3.2 / p");
	g_assert_cmpfloat_with_epsilon(of(report, "gather", "predicted").number, 8.212, 1e-6);
	/* Sixteen ranks are outside MPI for as long as one. */
	g_assert_cmpfloat_with_epsilon(
		cell(report->results->pdata[0], 4, "computation scaling").number, 1.0 / 16, 1e-6);
	forget_runs();
}

static void test_laws_in_noise(void)
{
	enum {
		TRIALS = 200,
		POINTS = 5
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	int flat = 0, linear = 0;

	for (int trial = 0; trial < 2 * TRIALS; trial++) {
		const int slope = trial % 2 * 40;
		struct scaling_point points[POINTS];

		for (int i = 0; i < POINTS; i++) {
			const double value = poisson(random, 200 + slope * (2 << i));

			points[i] = (struct scaling_point){ 2 << i, value, value + 1 };
		}

		const struct scaling_model model = scaling_fit(points, POINTS, deviations_for(50));
		const struct scaling_term term = model.terms[0];

		flat += !slope && model.term_count == 0;
		linear +=
			slope && term.numerator == 1 && term.denominator == 1 && !term.log_exponent;
	}
	g_assert_cmpint(flat, >=, TRIALS * 98 / 100);
	g_assert_cmpint(linear, >=, TRIALS * 80 / 100);
}

static void test_model_terms(void)
{
	const struct scaling_model sum = { 3, 2, { { 5, 1, 2, 1 }, { -8, -1, 1, 0 } } };
	g_autofree char *text = scaling_model_format(&sum);

	g_assert_cmpstr(text, ==, "3 + 5 * p^(1/2) * log2(p) - 8 / p");
	g_assert_cmpfloat_with_epsilon(scaling_model_evaluate(&sum, 4), 21, 1e-12);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	directory = g_dir_make_tmp("perfk-diff-XXXXXX", NULL);
	g_test_add_func("/diff/planted-changes", test_planted_changes);
	g_test_add_func("/diff/waiting-fails-the-check", test_waiting_fails_the_check);
	g_test_add_func("/diff/rank-counts-and-rates", test_rank_counts_and_rates);
	g_test_add_func("/diff/unknown-is-not-zero", test_unknown_is_not_zero);
	g_test_add_func("/diff/diagnosis", test_diagnosis);
	g_test_add_func("/diff/stripped-code", test_stripped_code);
	g_test_add_func("/diff/false-alarms", test_false_alarms);
	g_test_add_func("/diff/growth-laws", test_growth_laws);
	g_test_add_func("/diff/laws-in-noise", test_laws_in_noise);
	g_test_add_func("/diff/model-terms", test_model_terms);

	const int status = g_test_run();

	g_rmdir(directory);
	g_free(directory);
	return status;
}

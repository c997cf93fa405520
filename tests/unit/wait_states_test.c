/* MPI's wait states in small traces, whose values are worked out by hand. */
#include "analyze/findings/findings.h"
#include "analyze/view.h"
#include "tests/unit/diagnosed_job.h"

#define ALL ((struct query){ 0 })

static const char *caveat_of(const struct diagnosed_job *job)
{
	const struct catalog *catalog = job->model->catalog;

	return catalog_string(
		catalog,
		catalog_metric(catalog, catalog_find_metric(catalog, "late_sender"))->caveat);
}

/* Rank 0 waits for rank 1 from 100 to 400, and from 1000 to 1100. */
static struct diagnosed_job two_late_sends(void)
{
	struct diagnosed_job job = job_begin((struct mpi_job){ 2 });

	plant_receive(&job.recording, (struct planted){ 0, 100, 450, 1, 7, 8 });
	plant_send(&job.recording, (struct planted){ 1, 400, 410, 0, 7, 8 });
	plant_receive(&job.recording, (struct planted){ 0, 1000, 1150, 1, 7, 4096 });
	plant_send(&job.recording, (struct planted){ 1, 1100, 1110, 0, 7, 4096 });
	return job;
}

static void test_late_sender(void)
{
	g_auto(DiagnosedJob) job = two_late_sends();

	job_diagnose(&job, ALL, NULL);
	assert_lost(&job, "late_sender", 0, 400);
	assert_lost(&job, "late_sender", 1, 0);
	assert_lost(&job, "late_sender_wrong_order", 0, 0);
	g_assert_cmpstr(caveat_of(&job), ==, "");

	const struct pattern_sum total = job_total(&job, "late_sender", 0);
	const struct catalog *catalog = job.model->catalog;

	g_assert_cmpfloat(total.instances, ==, 2);
	g_assert_cmpint(total.worst[0].start, ==, 100);
	g_assert_cmpuint(total.worst[0].cause, ==, 1);
	g_assert_cmpint(total.worst[1].start, ==, 1000);
	g_assert_cmpuint(
		catalog_metric(catalog, catalog_find_metric(catalog, "late_sender"))->parent, ==,
		catalog_find_metric(catalog, "mpi_time"));

	job_diagnose(&job, (struct query){ .time = "0.0000003:0.00000102" }, NULL);
	assert_lost(&job, "late_sender", 0, 100 + 20);
}

static void test_polls_and_probes(void)
{
	g_auto(DiagnosedJob) job = job_begin((struct mpi_job){ 3 });
	const struct planted test = { 0, 100, 300, 2, 0, 8, 1 };

	plant_receive(&job.recording, (struct planted){ 0, 10, 20, 2, 0, 8, 1 });
	plant_plain(&job.recording, "MPI_Test", 0, 100, 300);
	plant_step(&job.recording, "MPI_Test", STEP_RECEIVED, test);
	plant_send(&job.recording, (struct planted){ 2, 200, 210, 0, 0, 8 });
	plant_plain(&job.recording, "MPI_Probe", 1, 100, 620);
	plant_receive(&job.recording, (struct planted){ 1, 650, 700, 2, 0, 8 });
	plant_send(&job.recording, (struct planted){ 2, 600, 690, 1, 0, 8 });
	job_diagnose(&job, ALL, NULL);
	assert_lost(&job, "late_sender", 0, 0);
	assert_lost(&job, "late_sender", 1, 500);
	assert_lost(&job, "late_receiver", 2, 50);
	g_assert_cmpstr(function_name(job.model->catalog,
				      leaf_site(job.model->catalog,
						job_total(&job, "late_sender", 1).worst->node)
					      ->function),
			==, "MPI_Probe");
}

static void test_sendrecv(void)
{
	g_auto(DiagnosedJob) job = job_begin((struct mpi_job){ 2 });

	for (int32_t rank = 0; rank < 2; rank++) {
		const struct planted call = { rank, 100 + 300 * rank, 500, 1 - rank, 0, 8 };

		plant_call(&job.recording, "MPI_Sendrecv", call);
		plant_step(&job.recording, "MPI_Sendrecv", STEP_SEND, call);
		plant_step(&job.recording, "MPI_Sendrecv", STEP_RECEIVED, call);
	}
	job_diagnose(&job, ALL, NULL);
	assert_lost(&job, "late_sender", 0, 300);
	assert_lost(&job, "late_receiver", 0, 0);
}

/* Rank 0 waits for a barrier and a message at once. */
static void test_nonblocking_collective(void)
{
	g_auto(DiagnosedJob) job = job_begin((struct mpi_job){ 2 });
	struct mpi_recording *recording = &job.recording;

	for (int32_t rank = 0; rank < 2; rank++) {
		const struct planted start = { rank, 10 + 690 * rank, 20 + 690 * rank, MPI_NONE,
					       .request = 1 };

		plant_call(recording, "MPI_Ibarrier", start);
		plant_step(recording, "MPI_Ibarrier", STEP_COLLECTIVE, start);
		if (rank == 0)
			plant_receive(recording, (struct planted){ 0, 30, 40, 1, 0, 8, 2 });
	}
	plant_wait(recording, STEP_COLLECTED, (struct planted){ 0, 100, 900, .request = 1 });
	plant_step(recording, "MPI_Wait", STEP_RECEIVED,
		   (struct planted){ 0, 100, 900, 1, 0, 8, 2 });
	plant_send(recording, (struct planted){ 1, 750, 760, 0, 0, 8 });
	plant_wait(recording, STEP_COLLECTED, (struct planted){ 1, 800, 810, .request = 1 });
	job_diagnose(&job, ALL, NULL);
	assert_lost(&job, "late_sender", 0, 650);
	assert_lost(&job, "wait_at_barrier", 0, 0);
	assert_lost(&job, "barrier_completion", 0, 0);
	g_assert_cmpstr(caveat_of(&job), ==, "");

	job_diagnose(&job, ALL, "pattern late_sender refines message when false cost 1");
	assert_lost(&job, "wait_at_barrier", 0, 600);
}

static void test_init_and_finalize(void)
{
	g_auto(DiagnosedJob) job = job_begin((struct mpi_job){ 2, .attached = true });

	plant_plain(&job.recording, "MPI_Init", 0, 10, 100);
	plant_plain(&job.recording, "MPI_Init_thread", 1, 50, 130);
	plant_plain(&job.recording, "MPI_Finalize", 0, 900, 1000);
	plant_plain(&job.recording, "MPI_Finalize", 1, 200, 1000);
	job_diagnose(&job, ALL, NULL);
	assert_lost(&job, "init_completion", 0, 0);
	assert_lost(&job, "init_completion", 1, 30);
	assert_lost(&job, "wait_at_finalize", 0, 0);
	assert_lost(&job, "wait_at_finalize", 1, 700);
}

/* Far more late messages than are held come behind one that is never received. */
static void test_unreceived_message(void)
{
	g_auto(DiagnosedJob) job = job_begin((struct mpi_job){ 2 });

	plant_send(&job.recording, (struct planted){ 1, 10, 10010, 0, 9, 8 });
	for (int64_t time = 20000; time < 120000; time += 100) {
		plant_receive(&job.recording, (struct planted){ 0, time, time + 80, 1, 0, 8 });
		plant_send(&job.recording, (struct planted){ 1, time + 50, time + 60, 0, 0, 8 });
	}
	job_diagnose(&job, ALL, NULL);
	assert_lost(&job, "late_sender", 0, 50000);
	assert_lost(&job, "late_sender_wrong_order", 0, 0);
	g_assert_true(g_str_has_prefix(caveat_of(&job), "10.0% of the MPI time"));
}

static void test_cancelled_receive(void)
{
	g_auto(DiagnosedJob) job = two_late_sends();

	plant_receive(&job.recording, (struct planted){ 0, 2000, 2010, 1, 0, 8, 1 });
	plant_wait(&job.recording, STEP_CANCELLED, (struct planted){ 0, 2100, 2200, .request = 1 });
	job_diagnose(&job, ALL, NULL);
	g_assert_cmpstr(caveat_of(&job), ==, "");
}

static void test_missing_rank_and_shedding(void)
{
	g_auto(DiagnosedJob) job = job_begin((struct mpi_job){ 2, .job_size = 3, .length = 1000 });

	plant_call(&job.recording, "MPI_Barrier", (struct planted){ 0, 100, 500, MPI_NONE });
	plant_call(&job.recording, "MPI_Barrier", (struct planted){ 1, 300, 550, MPI_NONE });
	plant_shedding(&job.recording, "MPI_Wait", 0, 750);
	job_diagnose(&job, ALL, NULL);
	assert_lost(&job, "wait_at_barrier", 0, 200);
	assert_lost(&job, "barrier_completion", 1, 0);
	g_assert_true(g_str_has_prefix(caveat_of(&job), "100"));
	g_assert_nonnull(strstr(caveat_of(&job), "last 25.0% of the run, MPI_Wait"));
}

static void test_losses(void)
{
	static const struct {
		const char *experiment, *name;
		bool hits_mpi;
	} losses[] = {
		{ "mpi", "lost_calls", true },	    { "mpi", "unprobed_functions", true },
		{ "", "paused_measurement", true }, { "io", "lost_calls" },
		{ "omp", "late_probes" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(losses); i++) {
		g_auto(DiagnosedJob) job = two_late_sends();

		plant_loss(&job.recording, losses[i].experiment, losses[i].name);
		job_diagnose(&job, ALL, NULL);
		g_assert_cmpint(g_str_has_prefix(caveat_of(&job), "calls were lost"), ==,
				losses[i].hits_mpi);
	}
}

static void test_clock_violation(void)
{
	g_auto(DiagnosedJob) job = job_begin((struct mpi_job){ 2, .ranks_per_host = 1 });

	plant_receive(&job.recording, (struct planted){ 0, 100, 300, 1, 0, 8 });
	plant_send(&job.recording, (struct planted){ 1, 400, 410, 0, 0, 8 });
	plant_call(&job.recording, "MPI_Barrier", (struct planted){ 0, 500, 600, MPI_NONE });
	plant_call(&job.recording, "MPI_Barrier", (struct planted){ 1, 700, 710, MPI_NONE });
	job_diagnose(&job, ALL, NULL);
	assert_lost(&job, "late_sender", 0, 200);
	assert_lost(&job, "wait_at_barrier", 0, 100);
	g_assert_true(g_str_has_prefix(caveat_of(&job), "2 of 2 messages and collectives"));
}

static void test_users_patterns(void)
{
	g_auto(DiagnosedJob) job = two_late_sends();
	g_autoptr(GArray) findings = g_array_new(FALSE, FALSE, sizeof(struct finding));

	job_diagnose(&job, ALL,
		     "pattern late_sender refines message\n"
		     "  when   send.enter > recv.enter\n"
		     "  cost   min(send.enter, recv.leave) - recv.enter\n"
		     "  blame  recv\n"
		     "pattern large refines late_sender when bytes > 1000\n"
		     "pattern receiving refines message cost recv.duration blame recv\n");
	assert_lost(&job, "late_sender", 0, 400);
	assert_lost(&job, "large", 0, 100);
	assert_lost(&job, "receiving", 0, 500);

	const struct catalog *catalog = job.model->catalog;

	g_assert_cmpfloat_with_epsilon(
		selection_sum(job.selection, catalog_find_metric(catalog, "mpi_time")), 520e-9,
		1e-12);
	g_assert_cmpuint(catalog_metric(catalog, catalog_find_metric(catalog, "receiving"))->parent,
			 ==, NO_ID);
	g_assert_true(find_pattern_findings(job.selection, findings, NULL));
	g_assert_cmpuint(findings->len, ==, 2);
	for (size_t i = 0; i < findings->len; i++) {
		struct finding *finding = &g_array_index(findings, struct finding, i);

		g_assert_cmpfloat_with_epsilon(
			finding->gain, g_str_equal(finding->kind, "large") ? 100e-9 : 500e-9,
			1e-12);
		g_assert_nonnull(strstr(finding->text, "in solve (app.c:10)"));
		g_free(finding->text);
		g_free(finding->options);
	}
}

static void assert_refused(struct diagnosed_job *job, struct query query, const char *patterns,
			   const char *words)
{
	g_autoptr(GError) error = NULL;

	g_assert_false(job_try(job, query, patterns, 0, &error));
	g_assert_nonnull(strstr(error->message, words));
}

static void test_any_view(void)
{
	g_auto(DiagnosedJob) job = two_late_sends();
	g_auto(DiagnosedJob) sums = job_begin((struct mpi_job){ 2, .sums = true });

	g_assert_true(job_try(&job, (struct query){ .metrics = " Late_Sender" }, NULL, 0, NULL));
	g_assert_cmpfloat_with_epsilon(selection_sum(job.selection, job.selection->metrics[0]),
				       400e-9, 1e-12);
	g_assert_true(job_try(&job, (struct query){ .metrics = "mpi_time" }, NULL, 0, NULL));
	g_assert_null(job.model->patterns);
	assert_refused(&job, ALL, "\npattern x refines mesage", "own.patterns:2:19");
	assert_refused(&job, ALL, "pattern cpu refines late_sender",
		       "'cpu' is the name of a metric");
	assert_refused(&sums, (struct query){ .metrics = "late_sender" }, NULL, "-e mpi --trace");
}

static void test_view(void)
{
	g_auto(DiagnosedJob) job = two_late_sends();

	job_diagnose(&job, ALL, NULL);

	g_autoptr(Report) report = view_run(view_find("patterns", NULL), job.selection, NULL);
	const struct result *data = report->results->pdata[0];

	g_assert_cmpuint(data->rows->len, ==, 1);
	g_assert_cmpstr(result_value_at(data, 0, 0).text, ==, "late_sender");
	g_assert_cmpstr(result_value_at(data, 0, 1).text, ==, "solve");
	g_assert_cmpfloat_with_epsilon(result_value_at(data, 0, 2).number, 400e-9, 1e-12);
	g_assert_cmpfloat(result_value_at(data, 0, 3).number, ==, 2);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/wait_states/late_sender", test_late_sender);
	g_test_add_func("/wait_states/losses", test_losses);
	g_test_add_func("/wait_states/polls_and_probes", test_polls_and_probes);
	g_test_add_func("/wait_states/sendrecv", test_sendrecv);
	g_test_add_func("/wait_states/nonblocking_collective", test_nonblocking_collective);
	g_test_add_func("/wait_states/init_and_finalize", test_init_and_finalize);
	g_test_add_func("/wait_states/unreceived_message", test_unreceived_message);
	g_test_add_func("/wait_states/cancelled_receive", test_cancelled_receive);
	g_test_add_func("/wait_states/missing_rank_and_shedding", test_missing_rank_and_shedding);
	g_test_add_func("/wait_states/clock_violation", test_clock_violation);
	g_test_add_func("/wait_states/users_patterns", test_users_patterns);
	g_test_add_func("/wait_states/any_view", test_any_view);
	g_test_add_func("/wait_states/view", test_view);
	return g_test_run();
}

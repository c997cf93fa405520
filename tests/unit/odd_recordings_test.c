/* Recordings whose checksums are right, and whose contents no recorder writes. */
#include <glib/gstdio.h>

#include "store/layout.h"
#include "store/memory.h"
#include "store/time_limits.h"
#include "tests/unit/mpi_recording.h"
#include "tests/unit/view_rows.h"

#define ALL ((struct query){ 0 })

static char *path;

static struct mpi_recording begin(void)
{
	g_unlink(path);
	return mpi_recording_begin(path, (struct mpi_job){ 2, .length = 1000 });
}

static bool events_are_read(void)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Reader) reader = reader_open(path, NULL);
	g_autoptr(EventScan) scan =
		event_scan_open(reader, &(struct event_filter){ .range = ALL_TIME });

	while (event_scan_next(scan, &error))
		continue;
	g_assert_true(!error || strstr(error->message, "is damaged in its events"));
	return !error;
}

static void test_event_times(void)
{
	const struct {
		int64_t enter, duration;
		bool is_read;
	} calls[] = {
		{ LATEST_TIME, LONGEST_DURATION, true },
		{ -LATEST_TIME, -LONGEST_DURATION, true },
		{ LATEST_TIME + 1, 0 },
		{ INT64_MIN, 0 },
		{ 0, LONGEST_DURATION + 1 },
		{ 0, -LONGEST_DURATION - 1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		struct mpi_recording job = begin();

		plant_plain(&job, "MPI_Wait", 0, calls[i].enter,
			    calls[i].enter + calls[i].duration);
		/* As if killed: finishing would read the events. */
		g_assert_true(writer_commit(job.writer, NULL));
		writer_destroy(job.writer);
		catalog_destroy(job.catalog);
		g_assert_cmpint(events_are_read(), ==, calls[i].is_read);
	}
}

static void test_lifetimes(void)
{
	struct mpi_recording job = begin();
	g_autoptr(GError) error = NULL;

	catalog_edit_thread(job.catalog, 1)->start = INT64_MIN;
	g_assert_false(writer_commit(job.writer, &error));
	g_assert_nonnull(strstr(error->message, "70 years"));
	writer_destroy(job.writer);
	catalog_destroy(job.catalog);
}

/* Its lower half is STEP_SEND. */
static void test_unknown_step(void)
{
	struct mpi_recording job = begin();
	const struct planted wait = { 0, 300, 400, 1, .request = 7 };
	const int64_t step[MESSAGE_FIELDS] = { INT64_C(1) << 32, [MESSAGE_REQUEST] = 7 };

	plant_receive(&job, (struct planted){ 1, 100, 250, 0, .bytes = 8 });
	plant_send(&job, (struct planted){ 0, 200, 210, 1, .bytes = 8, .request = 7 });
	plant_event(&job, job.messages, "MPI_Wait", wait, step);
	mpi_recording_end(&job);

	g_autoptr(Model) model =
		model_open_for(path, &ALL, view_find("patterns", NULL)->diagnosis, NULL);
	size_t count;
	const struct cell *cells = profile_cells(
		model->profile, catalog_find_metric(model->catalog, "late_sender"), &count);

	g_assert_cmpuint(count, ==, 1);
	g_assert_cmpfloat_with_epsilon(cells->value, 100e-9, 1e-12);
}

static void test_highest_rank(void)
{
	struct mpi_recording job = begin();

	catalog_edit_process(job.catalog, 1)->rank = INT32_MAX;
	mpi_recording_end(&job);
	expect_rows(path, "mpi", ALL, "function,calls", "MPI_Init 2;", NULL);
}

static void test_heap_without_origin(void)
{
	struct mpi_recording job = begin();
	const metric_id reads =
		catalog_define_metric(job.catalog, "mem_reads", UNIT_COUNT, NO_ID, "");
	const struct field_definition fields[] = {
		{ "variable", FIELD_STRING, NO_ID }, { "kind", FIELD_STRING, NO_ID },
		{ "origin", FIELD_NODE, NO_ID },     { "member", FIELD_STRING, NO_ID },
		{ "reads", FIELD_INTEGER, reads },   { "writes", FIELD_INTEGER, NO_ID },
	};
	const stream_id stream =
		catalog_define_stream(job.catalog, ACCESSES_STREAM, "mem", STREAM_SUMS, NO_ID,
				      fields, G_N_ELEMENTS(fields));
	const int64_t heap = catalog_intern_string(job.catalog, KIND_HEAP);
	const int64_t namesake = catalog_intern_string(job.catalog, "[heap]");

	plant_event(&job, stream, "", (struct planted){ 0 }, (int64_t[]){ 0, heap, 0, 0, 5, 0 });
	plant_event(&job, stream, "", (struct planted){ 0 },
		    (int64_t[]){ namesake, heap, 0, 0, 3, 0 });
	mpi_recording_end(&job);
	expect_rows(path, "data", ALL, "kind,reads", "heap 5; heap 3;", NULL);
}

static void test_nameless_field(void)
{
	struct mpi_recording job = begin();
	const struct field_definition field = { "", FIELD_INTEGER, NO_ID };
	const stream_id stream =
		catalog_define_stream(job.catalog, "odd", "", STREAM_TRACE, NO_ID, &field, 1);

	plant_event(&job, stream, "", (struct planted){ 0, 5 }, &(int64_t){ 42 });
	mpi_recording_end(&job);
	expect_rows(path, "events", (struct query){ .time = "1ns:" }, ",", "42;", NULL);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);

	g_autofree char *directory = g_dir_make_tmp("perfk-odd-XXXXXX", NULL);

	path = g_build_filename(directory, "odd.perfk", NULL);
	g_test_add_func("/odd/event-times", test_event_times);
	g_test_add_func("/odd/lifetimes", test_lifetimes);
	g_test_add_func("/odd/unknown-step", test_unknown_step);
	g_test_add_func("/odd/highest-rank", test_highest_rank);
	g_test_add_func("/odd/heap-without-origin", test_heap_without_origin);
	g_test_add_func("/odd/nameless-field", test_nameless_field);

	const int status = g_test_run();

	g_unlink(path);
	g_rmdir(directory);
	g_free(path);
	return status;
}

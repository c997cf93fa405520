/* The causal order, and the check of wildcards, against brute force on simulated jobs. */
#include <glib/gstdio.h>
#include <math.h>

#include "analyze/check/verdicts.h"
#include "analyze/order/causal.h"
#include "store/program_events.h"
#include "tests/unit/mpi_recording.h"

#define NONE (-1)
#define MAX_RANKS 5
#define MAX_STEPS 256
#define MILLISECOND INT64_C(1000000)

static char *path;
static struct mpi_recording job;
static stream_id program;
static int32_t finalizing; /* the ranks below this reach MPI_Finalize */

/* What truly happened, in the order in which it did. */
static struct step {
	enum causal_kind kind;
	int32_t rank, peer;
	int64_t tag, posted_tag;
	bool is_mpi, is_wildcard;
	int partner;
	bool after[MAX_STEPS]; /* the steps that it is, or follows */
} steps[MAX_STEPS];
static int step_count, latest[MAX_RANKS], ranks;
static int64_t now, skews[MAX_RANKS];

static void begin(struct mpi_job shape)
{
	static const char *const names[] = { "function", "type", "duration", "label", "value",
					     "id",	 "from", "to",	     "tag" };
	static const enum field_kind kinds[G_N_ELEMENTS(names)] = { FIELD_STRING, FIELD_STRING,
								    FIELD_DURATION, FIELD_STRING,
								    FIELD_REAL };
	struct stream stream = { .kind = STREAM_TRACE,
				 .count_metric = NO_ID,
				 .field_count = G_N_ELEMENTS(names) };

	g_unlink(path);
	shape.length = 1000 * MILLISECOND;
	job = mpi_recording_begin(path, shape);
	finalizing = shape.samples_only ? 0 : shape.ranks;
	stream.name = catalog_intern_string(job.catalog, PROGRAM_EVENTS_STREAM);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		stream.fields[i] = (struct field){ catalog_intern_string(job.catalog, names[i]),
						   kinds[i], NO_ID };
	program = catalog_add_stream(job.catalog, &stream);
}

static void plant_own(const char *type, struct planted what, int64_t id, int64_t from, int64_t to)
{
	const int64_t fields[] = { catalog_intern_string(job.catalog, "mine"),
				   catalog_intern_string(job.catalog, type),
				   what.leave - what.enter,
				   EMPTY_STRING,
				   field_of_real(NAN),
				   id,
				   from,
				   to,
				   what.tag };

	plant_event(&job, program, "", what, fields);
}

static struct reader *end(void)
{
	for (int32_t rank = 0; rank < finalizing; rank++)
		plant_plain(&job, "MPI_Finalize", rank, 999 * MILLISECOND, 999 * MILLISECOND);
	mpi_recording_end(&job);

	struct reader *reader = reader_open(path, NULL);

	g_assert_nonnull(reader);
	return reader;
}

static struct checked_rule *judge(struct reader *reader, struct verdicts *verdicts)
{
	const struct model model = { .reader = reader };

	g_assert_true(check_wildcards(&(struct selection){ &model }, verdicts, NULL));
	return verdicts->rules->pdata[0];
}

static void follow(int later, int earlier)
{
	for (int i = 0; earlier != NONE && i < MAX_STEPS; i++)
		steps[later].after[i] |= steps[earlier].after[i];
}

static int add_step(enum causal_kind kind, int32_t rank)
{
	steps[step_count] = (struct step){ kind, rank, .partner = NONE };
	steps[step_count].after[step_count] = true;
	follow(step_count, latest[rank]);
	return latest[rank] = step_count++;
}

static struct planted next_call(int32_t rank, int64_t peer, int64_t tag)
{
	now += 10;
	return (struct planted){ rank, now + skews[rank], now + skews[rank] + 5, peer, tag, 8 };
}

static void simulate_send(GRand *random, int32_t rank)
{
	struct step *send = &steps[add_step(CAUSAL_SEND, rank)];

	send->peer = (rank + g_rand_int_range(random, 1, ranks)) % ranks;
	send->tag = g_rand_int_range(random, 0, 2);
	send->is_mpi = g_rand_int_range(random, 0, 4);
	if (send->is_mpi)
		plant_send(&job, next_call(rank, send->peer, send->tag));
	else
		plant_own(EVENT_SEND, next_call(rank, NONE, send->tag), NONE, rank, send->peer);
}

static bool is_pending(int send, int32_t rank, int64_t tag)
{
	return steps[send].kind == CAUSAL_SEND && steps[send].partner == NONE &&
	       steps[send].peer == rank && (tag == NONE || steps[send].tag == tag);
}

/* Aims at one message, and gets the first of its sender that fits. */
static void simulate_receive(GRand *random, int aim)
{
	const int32_t rank = steps[aim].peer;
	const bool is_mpi = steps[aim].is_mpi;
	const int64_t tag = is_mpi && g_rand_boolean(random) ? NONE : steps[aim].tag;
	int send = 0;

	while (!is_pending(send, rank, tag) || steps[send].rank != steps[aim].rank ||
	       steps[send].is_mpi != is_mpi)
		send++;

	const int receive = add_step(CAUSAL_RECEIVE, rank);
	struct planted call = next_call(rank, steps[send].rank, steps[send].tag);

	follow(receive, send);
	steps[send].partner = receive;
	steps[receive].partner = send;
	steps[receive].posted_tag = tag;
	steps[receive].is_wildcard = is_mpi && g_rand_boolean(random);
	call.flags = (tag == NONE ? MESSAGE_ANY_TAG : 0) |
		     (steps[receive].is_wildcard ? MESSAGE_ANY_SOURCE : 0);
	if (is_mpi)
		plant_receive(&job, call);
	else
		plant_own(EVENT_RECEIVE, call, NONE, steps[send].rank, NONE);
}

static void simulate_collective(GRand *random)
{
	static const char *const names[] = { "MPI_Barrier", "MPI_Allreduce", "MPI_Bcast",
					     "MPI_Reduce", "MPI_Scan" };
	const int kind = g_rand_int_range(random, 0, G_N_ELEMENTS(names)), first = step_count;
	const int32_t root = g_rand_int_range(random, 0, ranks);

	for (int32_t rank = 0; rank < ranks; rank++)
		add_step(CAUSAL_ENTER, rank);
	for (int32_t rank = 0; rank < ranks; rank++) {
		const int leave = add_step(CAUSAL_LEAVE, rank);

		for (int32_t other = 0; other < ranks; other++) {
			const bool waits[] = { true, true, other == root, rank == root,
					       other < rank };

			follow(leave, waits[kind] ? first + other : NONE);
		}
		plant_call(&job, names[kind],
			   (struct planted){ rank, now + 10 + skews[rank], now + 20 + skews[rank],
					     kind == 2 || kind == 3 ? root : NONE, NONE, 8 });
	}
	now += 20;
}

static struct reader *simulate(uint32_t seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	const int length = g_rand_int_range(random, 5, MAX_STEPS - 2 * MAX_RANKS);

	ranks = g_rand_int_range(random, 2, MAX_RANKS + 1);
	now = step_count = 0;
	for (int32_t rank = 0; rank < ranks; rank++) {
		latest[rank] = NONE;
		skews[rank] = g_rand_int_range(random, 0, 100) * (seed % 2 ? MILLISECOND : 10);
	}
	begin((struct mpi_job){ ranks, .ranks_per_host = 1 });
	while (step_count < length) {
		const int32_t rank = g_rand_int_range(random, 0, ranks),
			      choice = g_rand_int_range(random, 0, 100);
		const int aim = step_count - g_rand_int_range(random, 1, 30);

		if (choice < 10) {
			simulate_send(random, rank);
		} else if (choice == 10) {
			simulate_collective(random);
		} else if (choice == 11) {
			struct planted instant = next_call(rank, NONE, NONE);

			instant.leave = instant.enter;
			add_step(CAUSAL_USER, rank);
			plant_own("write", instant, NONE, NONE, NONE);
		} else if (aim >= 0 && is_pending(aim, steps[aim].peer, NONE)) {
			simulate_receive(random, aim);
		}
	}
	return end();
}

static void compare_clocks(struct reader *reader)
{
	g_autoptr(CausalScan) scan =
		causal_open(reader, (struct causal_options){ .clocks = true }, NULL);
	struct stamp stamps[MAX_STEPS] = { 0 };
	int next[MAX_RANKS] = { 0 }, given = 0;
	guint unreceived = 0;

	for (const struct causal_event *event; (event = causal_next(scan, NULL)); given++) {
		while (steps[next[event->rank]].rank != event->rank)
			next[event->rank]++;

		const int index = next[event->rank]++;
		const struct step *step = &steps[index];

		g_assert_cmpint(event->kind, ==, step->kind);
		stamps[index] = event->stamp;
		for (int i = 0; i < step_count; i++)
			g_assert_cmpint(stamps[i].position && happened_before(stamps[i], event), ==,
					step->after[i]);
		if (step->kind == CAUSAL_RECEIVE) {
			g_assert_cmpint(event->peer, ==, steps[step->partner].rank);
			g_assert_cmpuint(event->send->stamp.position, ==,
					 stamps[step->partner].position);
		}
		unreceived += step->kind == CAUSAL_SEND && step->partner == NONE;
	}
	g_assert_cmpint(given, ==, step_count);
	g_assert_cmpstr(causal_doubt(scan), ==, NULL);
	g_assert_cmpuint(causal_unreceived(scan)->len, ==, unreceived);
}

static bool has_rival(int receive)
{
	const struct step *wildcard = &steps[receive];

	for (const struct step *send = steps; send < steps + step_count; send++)
		if (send->kind == CAUSAL_SEND && send->is_mpi && send->peer == wildcard->rank &&
		    send->rank != steps[wildcard->partner].rank &&
		    (wildcard->posted_tag == NONE || wildcard->posted_tag == send->tag) &&
		    (send->partner == NONE || send->partner > receive) && !send->after[receive])
			return true;
	return false;
}

static void test_simulated_jobs(void)
{
	uint64_t all_races = 0, all_wildcards = 0;

	for (uint32_t seed = 0; seed < 60; seed++) {
		g_autoptr(Reader) reader = simulate(seed);
		g_autoptr(Verdicts) verdicts = verdicts_create();
		const struct checked_rule *rule = judge(reader, verdicts);
		uint64_t races = 0, wildcards = 0;

		compare_clocks(reader);
		for (int i = 0; i < step_count; i++) {
			wildcards += steps[i].is_wildcard;
			races += steps[i].is_wildcard && has_rival(i);
		}
		g_assert_cmpstr(rule->doubt, ==, NULL);
		g_assert_cmpuint(rule->cases, ==, wildcards);
		g_assert_cmpuint(rule->violated, ==, races);
		all_races += races;
		all_wildcards += wildcards;
	}
	g_assert_cmpuint(all_races, >, 50);
	g_assert_cmpuint(all_wildcards - all_races, >, 50);
}

static struct planted at(int32_t rank, int64_t time, int64_t peer, int64_t flags, int64_t request)
{
	return (struct planted){ rank, time, time + 5, peer, 0, 8, request, flags };
}

static void expect(enum verdict verdict, const char *words)
{
	g_autoptr(Reader) reader = end();
	g_autoptr(Verdicts) verdicts = verdicts_create();
	const struct checked_rule *rule = judge(reader, verdicts);

	g_assert_cmpint(rule_verdict(rule), ==, verdict);
	if (verdict != VERDICT_HOLDS)
		g_assert_nonnull(strstr(
			rule->violated ? ((struct violation *)rule->violations->pdata[0])->text
				       : rule->doubt,
			words));
}

/* Rank 1 sends to rank 0, and then lets rank 2 do so. */
static void plant_relay(int64_t send_flags, bool is_posted_early)
{
	begin((struct mpi_job){ 3 });
	if (is_posted_early)
		plant_receive(&job, at(0, 5, NONE, MESSAGE_ANY_SOURCE, 7));
	plant_send(&job, at(1, 10, 0, send_flags, 0));
	plant_send(&job, at(1, 20, 2, 0, 0));
	plant_receive(&job, at(2, 30, 1, 0, 0));
	plant_send(&job, at(2, 40, 0, 0, 0));
	if (is_posted_early)
		plant_wait(&job, STEP_RECEIVED, at(0, 50, 1, MESSAGE_ANY_SOURCE, 7));
	else
		plant_receive(&job, at(0, 12, 1, MESSAGE_ANY_SOURCE, 0));
	plant_receive(&job, at(0, 60, 2, MESSAGE_ANY_SOURCE, 0));
}

static void test_synchronous_sends(void)
{
	for (int early = 0; early < 2; early++) {
		plant_relay(0, early);
		expect(VERDICT_VIOLATED,
		       "took the message of rank 1, and could have taken that of rank 2");
		plant_relay(MESSAGE_SYNCHRONOUS, early);
		expect(VERDICT_HOLDS, NULL);
	}
}

/* The wildcard is open all along. It had its message once a later receive got one that fits. */
static void test_open_wildcards(void)
{
	for (int waits = 0; waits < 2; waits++) {
		begin((struct mpi_job){ 3 });
		plant_receive(&job, at(0, 5, NONE, MESSAGE_ANY_SOURCE, 7));
		plant_send(&job, at(1, 10, 0, 0, 0));
		plant_send(&job, at(1, 20, 0, 0, 0));
		plant_receive(&job, at(0, 30, 1, 0, 0));
		if (waits) {
			plant_send(&job, at(0, 40, 2, 0, 0));
			plant_receive(&job, at(2, 50, 0, 0, 0));
		}
		plant_send(&job, at(2, 60, 0, 0, 0));
		plant_receive(&job, at(0, 70, 2, 0, 0));
		plant_wait(&job, STEP_RECEIVED, at(0, 80, 1, MESSAGE_ANY_SOURCE, 7));
		expect(waits ? VERDICT_HOLDS : VERDICT_VIOLATED, "MPI_Irecv from any source");
	}

	/* An earlier receive has the first claim, however late it is completed. */
	begin((struct mpi_job){ 3 });
	plant_receive(&job, at(0, 5, 2, 0, 7));
	plant_send(&job, at(1, 10, 0, 0, 0));
	plant_send(&job, at(2, 10, 0, 0, 0));
	plant_receive(&job, at(0, 30, 1, MESSAGE_ANY_SOURCE, 0));
	plant_wait(&job, STEP_RECEIVED, at(0, 80, 2, 0, 7));
	expect(VERDICT_HOLDS, NULL);
}

static void plant_race(struct mpi_job shape, bool hides_source, const char *between)
{
	begin(shape);
	plant_send(&job, at(1, 10, 0, 0, 0));
	plant_receive(&job, (struct planted){ 0, 20, between ? 25 : 45, hides_source ? NONE : 1, 0,
					      8, 0, MESSAGE_ANY_SOURCE });
	for (int32_t rank = 0; between && rank < 3; rank++)
		plant_call(&job, between, at(rank, 30, NONE, 0, 0));
	plant_send(&job, at(2, 40, 0, 0, 0));
	plant_receive(&job, at(0, 50, hides_source ? NONE : 2, MESSAGE_ANY_SOURCE, 0));
}

static void test_doubts(void)
{
	static const struct {
		struct mpi_job shape;
		const char *between, *shed, *words;
		enum verdict verdict;
		bool hides_source;
	} cases[] = {
		{ { 3 }, .shed = "MPI_Comm_rank", "could have", VERDICT_VIOLATED },
		{ { 3 }, .between = "MPI_Barrier" },
		{ { 3 }, "MPI_Barrier", .hides_source = true },
		{ { 3 }, .words = "MPI_STATUS_IGNORE", VERDICT_CANNOT_TELL, .hides_source = true },
		{ { 3 },
		  .between = "MPI_Alltoallv",
		  .words = "unless MPI_Alltoallv",
		  VERDICT_CANNOT_TELL },
		{ { 3 },
		  .between = "MPI_Win_fence",
		  .words = "unless MPI_Win_fence",
		  VERDICT_CANNOT_TELL },
		{ { 3 }, .shed = "MPI_Testany", "MPI_Testany was shed", VERDICT_CANNOT_TELL },
		{ { 3, .attached = true }, .words = "MPI_Init", VERDICT_CANNOT_TELL },
		{ { 3, .sums = true }, .words = "--trace", VERDICT_CANNOT_TELL },
		{ { 3, 4 }, .words = "1 of 4 ranks is missing", VERDICT_CANNOT_TELL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		plant_race(cases[i].shape, cases[i].hides_source, cases[i].between);
		if (cases[i].shed)
			plant_shedding(&job, cases[i].shed, 0, 100);
		expect(cases[i].verdict, cases[i].words);
	}
	plant_race((struct mpi_job){ 3 }, false, NULL);
	plant_loss(&job, "mpi", "lost_calls");
	expect(VERDICT_CANNOT_TELL, "4 were lost");
	plant_race((struct mpi_job){ 3 }, false, NULL);
	plant_loss(&job, "omp", "late_probes");
	expect(VERDICT_VIOLATED, "could have");
}

static void test_early_end(void)
{
	plant_race((struct mpi_job){ 3 }, false, "MPI_Barrier");
	finalizing = 2;
	expect(VERDICT_CANNOT_TELL, "before rank 2 reaches MPI_Finalize");
	begin((struct mpi_job){ 3 });
	finalizing = 0;
	expect(VERDICT_CANNOT_TELL, "before rank 0 reaches MPI_Finalize");
	plant_race((struct mpi_job){ 3 }, false, NULL);
	finalizing = 0;
	expect(VERDICT_VIOLATED, "could have");
}

static void test_probes(void)
{
	for (int any_tag = 0; any_tag < 2; any_tag++) {
		const int64_t flags =
			MESSAGE_PROBED_ANY_SOURCE | (any_tag ? MESSAGE_PROBED_ANY_TAG : 0);

		begin((struct mpi_job){ 3 });
		for (int32_t rank = 1; rank < 3; rank++) {
			const int64_t time = INT64_C(100) * rank;

			plant_plain(&job, "MPI_Probe", 0, time, time + 20);
			plant_send(&job,
				   (struct planted){ rank, time + 10, time + 15, 0, rank, 8 });
			plant_receive(&job, (struct planted){ 0, time + 30, time + 35, rank, rank,
							      8, 0, flags });
		}
		expect(any_tag ? VERDICT_VIOLATED : VERDICT_HOLDS,
		       "A probe from any source on rank 0");
	}

	/* Rank 2 sends once it has seen, but not yet received, a sign that the wildcard is over. */
	begin((struct mpi_job){ 3 });
	plant_send(&job, at(1, 10, 0, 0, 0));
	plant_receive(&job, at(0, 20, 1, MESSAGE_ANY_SOURCE, 0));
	plant_send(&job, at(0, 30, 2, 0, 0));
	plant_plain(&job, "MPI_Probe", 2, 5, 38);
	plant_send(&job, at(2, 40, 0, 0, 0));
	plant_receive(&job, at(2, 50, 0, 0, 0));
	plant_receive(&job, at(0, 60, 2, 0, 0));
	expect(VERDICT_CANNOT_TELL, "MPI_Probe on rank 2");
}

/* A wildcard whose end was shed costs the messages around it, but not all later ones. */
static void test_shed_completion(void)
{
	begin((struct mpi_job){ 2 });
	plant_shedding(&job, "MPI_Testany", 0, 1);
	plant_receive(&job, (struct planted){ 0, 10, 15, NONE, NONE, 8, 7,
					      MESSAGE_ANY_SOURCE | MESSAGE_ANY_TAG });
	plant_send(&job, at(1, 20, 0, 0, 0));
	for (int64_t time = 100; time <= 10000; time += 100) {
		plant_send(&job, at(1, time, 0, 0, 0));
		plant_receive(&job, at(0, time + 10, 1, 0, 0));
	}

	g_autoptr(Reader) reader = end();
	g_autoptr(CausalScan) scan = causal_open(reader, (struct causal_options){ 0 }, NULL);
	int matched = 0;

	for (const struct causal_event *event; (event = causal_next(scan, NULL));) {
		matched += event->send != NULL;
		g_assert_true(!event->send || event->send->enter + 10 == event->enter);
	}
	g_assert_cmpint(matched, ==, 99);
}

/* Gives each event as its rank, type, and span edge or sender. */
static void expect_order(const char *order, const char *doubt)
{
	g_autoptr(Reader) reader = end();
	g_autoptr(CausalScan) scan =
		causal_open(reader, (struct causal_options){ TRAFFIC_PROGRAM, true }, NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	for (const struct causal_event *event; (event = causal_next(scan, NULL));) {
		g_string_append_printf(text, "%d:%s%s", event->rank, event->type,
				       (const char *[]){ "", "(", ")" }[event->edge]);
		if (event->send)
			g_string_append_printf(text, "<%d", (int)event->send->serial);
		g_string_append_c(text, ' ');
	}
	g_assert_cmpstr(text->str, ==, order);
	if (doubt)
		g_assert_nonnull(strstr(causal_doubt(scan), doubt));
	else
		g_assert_cmpstr(causal_doubt(scan), ==, NULL);

	/* Closing in the middle leaks nothing. */
	g_autoptr(CausalScan) again =
		causal_open(reader, (struct causal_options){ .clocks = true }, NULL);

	g_assert_nonnull(causal_next(again, NULL));
}

static void begin_without_ranks(void)
{
	begin((struct mpi_job){ 3, .samples_only = true });
	for (process_id id = 0; id < 3; id++)
		catalog_edit_process(job.catalog, id)->rank = NO_RANK;
}

static void test_own_events(void)
{
	begin_without_ranks();
	plant_own("barrier", (struct planted){ 1, 1, 100 }, NONE, NONE, NONE);
	plant_own(EVENT_RECEIVE, at(1, 2, NONE, 0, 0), 21, NONE, 0);
	plant_own(EVENT_RECEIVE, at(1, 10, NONE, 0, 0), 20, NONE, 0);
	plant_own(EVENT_SEND, at(0, 50, NONE, 0, 0), 20, 70, NONE);
	plant_own(EVENT_SEND, at(0, 60, NONE, 0, 0), 21, 70, NONE);
	plant_own("tick", (struct planted){ 2, 200, 200 }, NONE, NONE, NONE);
	expect_order("0:barrier( 70:send 70:send 0:receive<3 0:receive<2 0:barrier) 1:tick ", NULL);

	begin_without_ranks();
	plant_own(EVENT_RECEIVE, at(0, 10, NONE, 0, 0), NONE, 1, 0);
	expect_order("0:receive ", "whose send is not known");

	begin_without_ranks();
	catalog_set_fact(job.catalog, 0, FACT_JOB, "command", "pid 100");
	plant_own(EVENT_SEND, at(0, 10, NONE, 0, 0), NONE, 0, 1);
	expect_order("0:send ", "attached to pid 100");

	begin_without_ranks();
	catalog_set_fact(job.catalog, 0, FACT_JOB, "outcome", "the time limit of 1 s was reached");
	plant_own(EVENT_SEND, at(0, 10, NONE, 0, 0), NONE, 0, 1);
	expect_order("0:send ", "ended before the program");

	/* Its end is that of a killed process, and no sign that the barrier was left. */
	begin_without_ranks();
	plant_own("barrier", (struct planted){ 0, 1, 100 }, NONE, NONE, NONE);
	plant_loss(&job, "events", "cut_calls");
	expect_order("0:barrier( 0:barrier) ", "4 were lost");

	begin_without_ranks();
	for (int32_t rank = 0; rank < 2; rank++) {
		plant_own(EVENT_RECEIVE, at(rank, 10 + rank, NONE, 0, 0), NONE, !rank, rank);
		plant_own(EVENT_SEND, at(rank, 20, NONE, 0, 0), NONE, rank, !rank);
	}
	expect_order("0:receive 0:send 1:receive<2 1:send ", "before its own cause");
}

static void test_own_messages(void)
{
	static const struct {
		int64_t second_to; /* or NONE for no second send */
		bool receives, loses;
		enum verdict verdict;
	} cases[] = {
		{ NONE, true, false, VERDICT_HOLDS },
		{ 1, true, false, VERDICT_VIOLATED },
		{ 1, true, true, VERDICT_CANNOT_TELL },
		{ 9, true, false, VERDICT_CANNOT_TELL },
		{ NONE, false, false, VERDICT_CANNOT_TELL },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		begin_without_ranks();
		plant_own(EVENT_SEND, at(0, 10, NONE, 0, 0), NONE, 0, 1);
		if (cases[i].second_to != NONE)
			plant_own(EVENT_SEND, at(0, 20, NONE, 0, 0), NONE, 0, cases[i].second_to);
		if (cases[i].receives)
			plant_own(EVENT_RECEIVE, at(1, 30, NONE, 0, 0), NONE, 0, 1);
		if (cases[i].loses)
			plant_loss(&job, "events", "lost_events");

		g_autoptr(Reader) reader = end();
		g_autoptr(Verdicts) verdicts = verdicts_create();
		const struct model model = { .reader = reader };

		g_assert_true(check_mpi_usage(&(struct selection){ &model }, verdicts, NULL));
		g_assert_cmpint(overall_verdict(verdicts), ==, cases[i].verdict);

		const struct checked_rule *rule = verdicts->rules->pdata[0];

		g_assert_false(rule->irrelevant);
		g_assert_cmpuint(rule->violated, ==, cases[i].verdict == VERDICT_VIOLATED);
		if (rule->violated)
			g_assert_cmpint(violation_fault(rule->violations->pdata[0]).time, ==, 20);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);

	g_autofree char *directory = g_dir_make_tmp("perfk-order-XXXXXX", NULL);

	path = g_build_filename(directory, "job.perfk", NULL);
	g_test_add_func("/order/simulated-jobs", test_simulated_jobs);
	g_test_add_func("/order/synchronous-sends", test_synchronous_sends);
	g_test_add_func("/order/open-wildcards", test_open_wildcards);
	g_test_add_func("/order/doubts", test_doubts);
	g_test_add_func("/order/early-end", test_early_end);
	g_test_add_func("/order/probes", test_probes);
	g_test_add_func("/order/own-messages", test_own_messages);
	g_test_add_func("/order/shed-completion", test_shed_completion);
	g_test_add_func("/order/own-events", test_own_events);

	const int status = g_test_run();

	g_unlink(path);
	g_rmdir(directory);
	g_free(path);
	return status;
}

/* Turns delay costs into sentences. */
#include "analyze/findings/findings.h"

#include "analyze/causes/blame.h"
#include "analyze/compare.h"
#include "analyze/format.h"
#include "base/clock.h"

/* Code that causes less of the waiting is not looked at, which bounds the work. */
#define LEAST_SHARE 0.02
/* The slow threads are this close to the slowest, on the way up from the fastest. */
#define SLOW_LEVEL 0.7
/* A steady delay shows in the run's totals too, and comes from the slow threads, by this share. */
#define STEADY_SHARE 0.5
/* Delays that move about are told of only if they cost this share of the run. */
#define LEAST_MOVING_SHARE 0.15
/* Delays that are each too small to be shown are told of together, if they equal so many. */
#define LEAST_JOINT_GAINS 3

#define AVERAGE_OUT "synchronise less often, so that the differences average out"

/* The blames of one function, the costliest first. */
struct suspect {
	const struct blame *blames;
	guint count;
	double cost, guessed;
	bool among_ranks; /* rather than among threads */
};

/* The time that each thread spent in a suspect. */
struct spread {
	double *seconds; /* by thread; NAN for those that are not its peers */
	uint32_t peers, slow_count;
	double mean, most, slow_level;
	double lead; /* of the slow ones' mean over the others' */
};

static double seconds_in(const struct lane *lane, const struct own_code *code, int8_t *matches)
{
	double sum = 0;

	for (uint32_t i = 0; i < lane->work.count; i++) {
		const struct time_item *item = &lane->work.items[i];

		if (!matches[item->node]) {
			const struct own_code own =
				find_own_code(lane->course->model->catalog, item->node);

			matches[item->node] = compare_own_code(&own, code) == 0 ? 1 : -1;
		}
		sum += matches[item->node] > 0 ? item->time : 0;
	}
	return sum / NS_PER_SECOND;
}

static void measure_spread(const struct causes *causes, const struct suspect *suspect,
			   struct spread *spread)
{
	g_autofree int8_t *matches =
		g_new0(int8_t, catalog_count(causes->course.model->catalog, TABLE_NODES));
	double least = INFINITY, sum = 0, slow_sum = 0;

	for (thread_id id = 0; id < causes->thread_count; id++) {
		const struct lane *lane = causes->lanes[id];

		spread->seconds[id] = NAN;
		if (!lane || (suspect->among_ranks && !lane->calls_mpi))
			continue;
		spread->seconds[id] = seconds_in(lane, &suspect->blames->code, matches);
		spread->peers++;
		spread->most = MAX(spread->most, spread->seconds[id]);
		least = MIN(least, spread->seconds[id]);
		sum += spread->seconds[id];
	}
	spread->mean = sum / MAX(spread->peers, 1);
	spread->slow_level = least + SLOW_LEVEL * (spread->most - least);
	for (thread_id id = 0; id < causes->thread_count; id++) {
		if (spread->seconds[id] >= spread->slow_level) {
			spread->slow_count++;
			slow_sum += spread->seconds[id];
		}
	}
	spread->lead = slow_sum / MAX(spread->slow_count, 1) -
		       (sum - slow_sum) / MAX(spread->peers - spread->slow_count, 1);
}

/* The sums of the blames on slow threads. */
static struct blame blame_on_slow(const struct suspect *suspect, const struct spread *spread)
{
	struct blame sum = {};

	for (guint i = suspect->count; i-- > 0;) {
		const struct blame *blame = &suspect->blames[i];

		if (!(spread->seconds[blame->delay.thread] >= spread->slow_level))
			continue;
		sum.code = blame->code;
		sum.waited = blame->waited;
		sum.delay.short_term += blame->delay.short_term;
		sum.delay.long_term += blame->delay.long_term;
		sum.delay.longer += blame->delay.longer;
		sum.delay.pooled += blame->delay.pooled;
	}
	return sum;
}

static char *name_slow(const struct causes *causes, const struct suspect *suspect,
		       const struct spread *spread)
{
	const struct catalog *catalog = causes->course.model->catalog;
	g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int32_t));

	for (thread_id id = 0; id < causes->thread_count; id++) {
		const struct thread *thread = catalog_thread(catalog, id);
		const int32_t number = suspect->among_ranks
					       ? catalog_process(catalog, thread->process)->rank
					       : thread->tid;

		if (spread->seconds[id] >= spread->slow_level)
			g_array_append_val(numbers, number);
	}
	g_array_sort(numbers, compare_int32);

	g_autofree char *list = format_number_list((int32_t *)numbers->data, numbers->len);

	return g_strdup_printf(numbers->len == 1 ? "%s %s spends" : "%ss %s each spend",
			       suspect->among_ranks ? "rank" : "thread", list);
}

static const char *advice_for(const struct catalog *catalog, const struct own_code *code)
{
	if (code->is_mpi)
		return "the call itself is slow, not waiting: check its sizes, the network, and "
		       "that "
		       "ranks share no CPU";
	if (!code->is_marker)
		return "share this work more evenly, or make it faster";
	if (g_str_equal(function_name(catalog, code->inside), OFF_CPU_NAME))
		return "it sleeps, does I/O or shares its CPU: add wait to `record -e` to see "
		       "which";
	return "add cpu to `record -e` to name the function";
}

static struct finding describe(const struct causes *causes, const struct suspect *suspect,
			       const struct spread *spread, const struct blame *blame)
{
	const struct catalog *catalog = causes->course.model->catalog;
	g_autofree char *who = name_slow(causes, suspect, spread);
	g_autofree char *longer = format_amount(
		spread->slow_count == 1 ? blame->delay.longer : spread->lead, UNIT_SECONDS);
	g_autofree char *code = describe_code(catalog, &blame->code);
	g_autofree char *cost = format_amount(blame_cost(blame), UNIT_SECONDS);
	g_autofree char *wait = describe_wait(catalog, &blame->waited);
	bool elsewhere = blame->delay.long_term > blame_cost(blame) / 10;

	for (guint i = 0; i < suspect->count; i++)
		elsewhere |= blame_cost(&suspect->blames[i]) > blame_cost(blame) / 10 &&
			     (suspect->blames[i].waited.inside != blame->waited.inside ||
			      compare_own_code(&suspect->blames[i].waited, &blame->waited) != 0);
	return (struct finding){
		.kind = "delay",
		.gain = blame_cost(blame) / spread->peers,
		.function = blame->code.site.function,
		.text = g_strdup_printf(
			"%s %s%s longer %s%s, which costs the others %s at the %s%s", who,
			blame->delay.pooled > blame_cost(blame) / 2 ? "about " : "", longer,
			blame->code.is_marker ? "" : "in ", code, cost, wait,
			elsewhere ? " and elsewhere" : ""),
		.advice = g_strdup(advice_for(catalog, &blame->code)),
		.options = g_strdup("-v causes"),
	};
}

/* Returns the wall-clock seconds that it costs by moving from thread to thread. */
static double judge(const struct causes *causes, const struct suspect *suspect, GArray *findings)
{
	g_autofree double *seconds = g_new(double, causes->thread_count);
	struct spread spread = { seconds };

	measure_spread(causes, suspect, &spread);
	if (spread.peers < 2)
		return 0;

	const struct blame slow = blame_on_slow(suspect, &spread);
	const double gain = suspect->cost / spread.peers;

	if (spread.most - spread.mean < STEADY_SHARE * gain ||
	    blame_cost(&slow) < STEADY_SHARE * suspect->cost)
		return is_own_work(&suspect->blames->code) ? gain : 0;
	if (suspect->guessed < suspect->cost / 2) {
		const struct finding finding = describe(causes, suspect, &spread, &slow);

		g_array_append_val(findings, finding);
	}
	return 0;
}

static void tell_of_moving(const struct causes *causes, double gain, const struct blame *top,
			   GArray *findings)
{
	const struct model *model = causes->course.model;
	const int64_t length =
		model_time_within(model, top->delay.thread, model->span.from, model->span.to);

	if (gain < LEAST_MOVING_SHARE * (double)length / NS_PER_SECOND)
		return;

	g_autofree char *amount = format_amount(gain, UNIT_SECONDS);
	g_autofree char *wait = describe_wait(model->catalog, &top->waited);
	g_autofree char *code = describe_code(model->catalog, &top->code);
	const struct finding finding = {
		.kind = "moving_delay",
		.gain = gain,
		.function = NO_ID,
		.text = g_strdup_printf("who is late changes from step to step, which costs each "
					"%s of waiting, as at the %s; the time in %s varies, or "
					"the machine is noisy",
					amount, wait, code),
		.advice = g_strdup(AVERAGE_OUT),
		.options = g_strdup("-v causes"),
	};

	g_array_append_val(findings, finding);
}

static void join_small_delays(GArray *findings, guint first, double least_gain)
{
	const struct finding *largest = NULL;
	double sum = 0;
	guint count = 0;

	for (guint i = first; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);

		if (finding->gain >= least_gain)
			continue;
		if (!largest || finding->gain > largest->gain)
			largest = finding;
		sum += finding->gain;
		count++;
	}
	if (!largest || sum < LEAST_JOINT_GAINS * least_gain)
		return;

	const struct finding joint = {
		.kind = "small_delays",
		.gain = sum,
		.function = NO_ID,
		.text = g_strdup_printf("%u small delays add up; the largest: %s", count,
					largest->text),
		.advice = g_strdup(AVERAGE_OUT),
		.options = g_strdup(largest->options),
	};

	g_array_append_val(findings, joint);
}

static int by_code(const void *left, const void *right)
{
	return compare_own_code(&((const struct blame *)left)->code,
				&((const struct blame *)right)->code);
}

static struct suspect suspect_at(const struct causes *causes, const GArray *blames, guint first)
{
	struct suspect suspect = { &g_array_index(blames, struct blame, first) };

	for (; first + suspect.count < blames->len &&
	       by_code(suspect.blames, &suspect.blames[suspect.count]) == 0;
	     suspect.count++) {
		suspect.cost += blame_cost(&suspect.blames[suspect.count]);
		suspect.guessed += suspect.blames[suspect.count].delay.guessed;
	}
	suspect.among_ranks = causes->lanes[suspect.blames->delay.thread]->calls_mpi &&
			      (causes->streams.omp == NO_ID || suspect.blames->waited.is_mpi);
	return suspect;
}

bool find_delay_findings(const struct selection *selection, GArray *findings, GError **error)
{
	const struct causes *causes = selection->model->causes;

	if (!causes_have_trace(causes))
		return true;

	const double waiting = selection_sum(selection, causes->metrics[METRIC_DELAY_COST]);
	g_autoptr(GArray) blames = find_blames(selection, error);
	const guint before = findings->len;
	const struct blame *top_moving = NULL;
	double moving = 0, most_moving = 0;

	if (!blames)
		return false;
	g_array_sort(blames, by_code); /* stable, so each function's costliest stays its first */
	for (guint first = 0; first < blames->len;) {
		const struct suspect suspect = suspect_at(causes, blames, first);
		const double moved = suspect.cost < LEAST_SHARE * waiting
					     ? 0
					     : judge(causes, &suspect, findings);

		if (moved > most_moving) {
			most_moving = moved;
			top_moving = suspect.blames;
		}
		moving += moved;
		first += suspect.count;
	}
	join_small_delays(findings, before, least_gain_of(selection));
	if (top_moving)
		tell_of_moving(causes, moving, top_moving, findings);
	return true;
}

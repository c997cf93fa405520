#include "userspace/experiments/pace.h"

#include <glib.h>

#define GUESS 5000000
#define SAMPLES 20000

/* What is charged, over the truth, when the scheduler's count moves every `tick`. */
static double charged_share(uint64_t period, uint64_t tick, uint64_t earlier)
{
	struct pace *pace = pace_create(GUESS);
	double charged = 0;

	for (uint64_t i = 1; i <= SAMPLES; i++)
		charged += (double)pace_by_cpu_time(pace, 3, (earlier + i * period) / tick * tick);
	pace_destroy(pace);
	return charged / (double)(SAMPLES * period);
}

static void test_any_clock_speed_gives_the_cpu_time(void)
{
	static const uint64_t periods[] = { 3100000, GUESS, 6700000, 12300000 };

	for (size_t i = 0; i < G_N_ELEMENTS(periods); i++)
		g_assert_cmpfloat_with_epsilon(charged_share(periods[i], 4000000, 0), 1, 0.002);
}

/* As on a nohz_full CPU, attached to just before the count moves. */
static void test_a_count_that_moves_once_a_second(void)
{
	g_assert_cmpfloat_with_epsilon(charged_share(8000000, 1000000000, 3600990000000), 1, 0.005);
}

static void test_a_new_thread_takes_the_pace_of_others(void)
{
	struct pace *pace = pace_create(GUESS);

	for (uint64_t i = 1; i < 100; i++)
		pace_by_cpu_time(pace, 0, i * 9000000);
	g_assert_cmpint(pace_by_cpu_time(pace, 1, 123), ==, 9000000);
	pace_destroy(pace);
}

static int64_t by_gap(struct pace *pace, uint32_t thread, uint32_t cpu, uint64_t time)
{
	return pace_by_gap(pace, thread, &(struct record_header){ .cpu = cpu, .time = time });
}

static void test_only_a_gap_of_one_counter_is_a_period(void)
{
	struct pace *pace = pace_create(GUESS);

	g_assert_cmpint(by_gap(pace, 0, 0, 1000000), ==, GUESS);
	g_assert_cmpint(by_gap(pace, 1, 0, 1010000), ==, GUESS);
	g_assert_cmpint(by_gap(pace, 1, 1, 1020000), ==, GUESS);
	g_assert_cmpint(by_gap(pace, 1, 1, 7020000), ==, 6000000);
	g_assert_cmpint(by_gap(pace, 1, 1, 97020000), ==, 6000000);
	pace_destroy(pace);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/pace/speeds", test_any_clock_speed_gives_the_cpu_time);
	g_test_add_func("/pace/lagging", test_a_count_that_moves_once_a_second);
	g_test_add_func("/pace/new", test_a_new_thread_takes_the_pace_of_others);
	g_test_add_func("/pace/gaps", test_only_a_gap_of_one_counter_is_a_period);
	return g_test_run();
}

#include "userspace/experiments/pace.h"

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

/* The scheduler's count moves by ticks of up to 10 ms, so a window must be much longer. */
#define WINDOW_NS (100 * NS_PER_MS)
#define LEAST_WINDOW_SAMPLES 16

struct thread_pace {
	int64_t period; /* 0 until it has one of its own */
	uint64_t last;	/* the CPU time, or the time, of its last sample */
	uint64_t window_start;
	uint32_t window_samples, cpu;
};

struct pace {
	int64_t guess, latest; /* the latter is what any thread last measured */
	GArray *threads;
};

struct pace *pace_create(int64_t period)
{
	const struct pace pace = { period, period,
				   g_array_new(false, true, sizeof(struct thread_pace)) };

	return g_memdup2(&pace, sizeof(pace));
}

void pace_destroy(struct pace *pace)
{
	if (!pace)
		return;
	g_array_unref(pace->threads);
	g_free(pace);
}

static struct thread_pace *thread_at(struct pace *pace, uint32_t thread)
{
	if (thread >= pace->threads->len)
		g_array_set_size(pace->threads, thread + 1);
	return &g_array_index(pace->threads, struct thread_pace, thread);
}

int64_t pace_by_cpu_time(struct pace *pace, uint32_t thread, uint64_t cpu_time)
{
	struct thread_pace *own = thread_at(pace, thread);
	/* Windows begin and end only where the count has just moved, and so hardly lags. */
	const bool moved = own->last && cpu_time > own->last;
	const bool full =
		++own->window_samples >= MAX(LEAST_WINDOW_SAMPLES, WINDOW_NS / pace->guess);

	own->last = cpu_time;
	if (moved && (full || !own->window_start)) {
		if (own->window_start)
			pace->latest = own->period =
				(int64_t)(cpu_time - own->window_start) / own->window_samples;
		own->window_start = cpu_time;
		own->window_samples = 0;
	}
	return own->period ?: pace->latest;
}

int64_t pace_by_gap(struct pace *pace, uint32_t thread, const struct record_header *sample)
{
	struct thread_pace *own = thread_at(pace, thread);
	const int64_t gap = (int64_t)(sample->time - own->last);

	/* A thread has a counter on each CPU. A longer gap had a pause or another thread in it. */
	if (own->last && own->cpu == sample->cpu && gap > 0 && gap < pace->guess * 3 / 2)
		pace->latest = own->period = gap;
	own->last = sample->time;
	own->cpu = sample->cpu;
	return own->period ?: pace->latest;
}

#include "userspace/experiments/fpe/visitor.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>

#include "bpf/fpe.h"

#define LAST_ROUND_US (G_USEC_PER_SEC / 2)
#define RETRY_US 1000

struct cpus {
	cpu_set_t sets[FPE_MAX_CPUS / CPU_SETSIZE];
};

struct visitor {
	uint8_t *marks;
	int cpu_count; /* also those that are offline for now */
	struct cpus home, unreachable;
	pthread_t thread;
	GAsyncQueue *requests, *answers; /* each carries one token, at the end */
	int called_home;
};

static void visit(struct visitor *visitor, bool all)
{
	bool moved = false;

	for (int cpu = 0; cpu < visitor->cpu_count && !g_atomic_int_get(&visitor->called_home);
	     cpu++) {
		const bool marked = __atomic_exchange_n(&visitor->marks[cpu], 0, __ATOMIC_RELAXED);

		if (!marked && !all)
			continue;

		struct cpus only = { 0 };

		CPU_SET_S(cpu, sizeof(only), only.sets);
		if (!sched_setaffinity(0, sizeof(only), only.sets))
			moved = true;
		else if (marked)
			CPU_SET_S(cpu, sizeof(only), visitor->unreachable.sets);
	}
	if (moved)
		sched_setaffinity(0, sizeof(visitor->home), visitor->home.sets);
}

static void *run(void *context)
{
	struct visitor *visitor = context;

	pthread_setname_np(pthread_self(), "perfk-visit");
	while (!g_async_queue_timeout_pop(visitor->requests,
					  VISIT_INTERVAL_MS * G_TIME_SPAN_MILLISECOND))
		visit(visitor, false);
	visit(visitor, true);
	g_async_queue_push(visitor->answers, visitor);
	return NULL;
}

static void destroy(struct visitor *visitor)
{
	g_async_queue_unref(visitor->requests);
	g_async_queue_unref(visitor->answers);
	g_free(visitor);
}

struct visitor *visitor_start(uint8_t *marks, GError **error)
{
	struct visitor *visitor = g_new0(struct visitor, 1);

	visitor->marks = marks;
	visitor->cpu_count = MIN(libbpf_num_possible_cpus(), FPE_MAX_CPUS);
	visitor->requests = g_async_queue_new();
	visitor->answers = g_async_queue_new();
	sched_getaffinity(0, sizeof(visitor->home), visitor->home.sets);
	errno = pthread_create(&visitor->thread, NULL, run, visitor);
	if (!errno)
		return visitor;
	fail_errno(error, "cannot start a thread");
	destroy(visitor);
	return NULL;
}

unsigned visitor_stop(struct visitor *visitor)
{
	g_async_queue_push(visitor->requests, visitor);
	/* A real-time thread never lets a visitor in, who then has to be fetched back. */
	for (uint64_t patience = LAST_ROUND_US;
	     !g_async_queue_timeout_pop(visitor->answers, patience); patience = RETRY_US) {
		g_atomic_int_set(&visitor->called_home, true);
		pthread_setaffinity_np(visitor->thread, sizeof(visitor->home), visitor->home.sets);
	}
	pthread_join(visitor->thread, NULL);

	const unsigned unreachable =
		CPU_COUNT_S(sizeof(visitor->unreachable), visitor->unreachable.sets);

	destroy(visitor);
	return unreachable;
}

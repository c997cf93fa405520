#include "userspace/experiments/mem/modules/crew.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <unistd.h>

struct crew {
	crew_job *run;
	void *context;
	size_t job_count, unfinished;
	GThreadPool *pool; /* NULL until the first start */
	GAsyncQueue *finished;
};

struct crew *crew_create(crew_job *run, void *context, size_t job_count)
{
	struct crew *crew = g_new(struct crew, 1);

	*crew = (struct crew){ run, context, job_count, .finished = g_async_queue_new() };
	return crew;
}

void crew_destroy(struct crew *crew)
{
	if (!crew)
		return;
	if (crew->pool)
		g_thread_pool_free(crew->pool, false, true);
	g_async_queue_unref(crew->finished);
	g_free(crew);
}

/* A ticket is a job's number plus 1, since a queue takes no NULL. */
static void work(void *ticket, void *context)
{
	struct crew *crew = context;

	/* The thread may have inherited a raised priority, with which it would hold up others. */
	setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()));
	crew->run(crew->context, GPOINTER_TO_SIZE(ticket) - 1);
	g_async_queue_push(crew->finished, ticket);
}

void crew_start(struct crew *crew)
{
	if (!crew->pool)
		crew->pool = g_thread_pool_new(work, crew, (int)crew->job_count, true, NULL);
	if (g_thread_pool_get_num_threads(crew->pool) == 0) {
		for (size_t job = 0; job < crew->job_count; job++)
			crew->run(crew->context, job);
		return;
	}
	while (crew->unfinished < crew->job_count)
		g_thread_pool_push(crew->pool, GSIZE_TO_POINTER(++crew->unfinished), NULL);
}

void crew_wait(struct crew *crew)
{
	for (; crew->unfinished; crew->unfinished--)
		g_async_queue_pop(crew->finished);
}

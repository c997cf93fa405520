/* Threads that run the same few jobs again and again, while their caller does something else. */
#pragma once

#include <stddef.h>

typedef void crew_job(void *context, size_t job);

struct crew;

struct crew *crew_create(crew_job *run, void *context, size_t job_count);
/* Waits for the jobs. */
void crew_destroy(struct crew *crew);

/* Runs each job once; on this thread if no other can be had. Earlier ones must be waited for. */
void crew_start(struct crew *crew);
void crew_wait(struct crew *crew);

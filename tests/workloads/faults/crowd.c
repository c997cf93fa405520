/* Very many tasks. Each that is counted writes one byte to /dev/null, and touches one new page. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "modes.h"

enum {
	THREAD_STACK = 64 << 10,
	PAGE = 4096,
};

static pthread_barrier_t all_are_there;
static int sink;

FRAME void leave_mark(void)
{
	char *page = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(page != MAP_FAILED && write(sink, "x", 1) == 1, "a mark");
	*(volatile char *)page = 1;
}

FRAME void *member(void *unused)
{
	pthread_barrier_wait(&all_are_there);
	leave_mark();
	BURN(0.002);
	return NULL;
}

/* COUNT: all are alive at the checkpoint. */
FRAME void threads(char **arguments)
{
	const int count = atoi(arguments[0]);
	pthread_t *members = calloc(count, sizeof(*members));
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK);
	pthread_barrier_init(&all_are_there, NULL, count + 1);
	for (int i = 0; i < count; i++)
		check(pthread_create(&members[i], &small, member, NULL) == 0, "pthread_create");
	checkpoint("ready");
	pthread_barrier_wait(&all_are_there);
	for (int i = 0; i < count; i++)
		pthread_join(members[i], NULL);
	free(members);
}

FRAME void mark(char **arguments)
{
	leave_mark();
}

/* COUNT: one after another, and each is a new program. */
FRAME void processes(char **arguments)
{
	for (int left = atoi(arguments[0]); left; left--) {
		int status;

		if (fork() == 0) {
			execl("/proc/self/exe", "crowd", "mark", NULL);
			_exit(1);
		}
		check(wait(&status) > 0 && status == 0, "a child");
	}
}

FRAME int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "threads", threads },
		{ "processes", processes },
		{ "mark", mark },
		{ NULL },
	};

	sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
	find_mode(modes, argv[1])->run(argv + 2);
	return 0;
}

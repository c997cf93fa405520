#include "userspace/system/limits.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* For what the recording opens as it runs: its file, processes, their programs and DWARF. */
#define SPARE_DESCRIPTORS 48
#define SPARE_BYTES (64 << 20)
#define THREAD_STACK_BYTES (8 << 20)

static rlim_t limit_of(int resource)
{
	struct rlimit limit = { RLIM_INFINITY };

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

bool limits_bound_memory(void)
{
	return limit_of(RLIMIT_AS) != RLIM_INFINITY || limit_of(RLIMIT_DATA) != RLIM_INFINITY;
}

void limits_make_room(void)
{
	static const int resources[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS, RLIMIT_DATA };
	pthread_attr_t thread;

	for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
		struct rlimit limit;

		if (!getrlimit(resources[i], &limit)) {
			limit.rlim_cur = limit.rlim_max;
			setrlimit(resources[i], &limit);
		}
	}
	/* Each thread would reserve `ulimit -s`, which Fortran's users set to gigabytes. */
	pthread_attr_init(&thread);
	pthread_attr_setstacksize(&thread, THREAD_STACK_BYTES);
	pthread_setattr_default_np(&thread);
	pthread_attr_destroy(&thread);
	/* Each further arena reserves 64 MB. */
	if (limits_bound_memory())
		mallopt(M_ARENA_MAX, 1);
}

static bool has_spare_descriptors(void)
{
	int fds[SPARE_DESCRIPTORS], count = 0;

	while (count < SPARE_DESCRIPTORS && (fds[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
		count++;
	for (int i = 0; i < count; i++)
		close(fds[i]);
	return count == SPARE_DESCRIPTORS;
}

static bool has_spare_memory(void)
{
	void *spare = mmap(NULL, SPARE_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return spare != MAP_FAILED && !munmap(spare, SPARE_BYTES);
}

static bool fail_on_descriptors(GError **error)
{
	return fail(error, "%ju open files are too few for this recording: raise `ulimit -Hn`",
		    (uintmax_t)limit_of(RLIMIT_NOFILE));
}

static bool fail_on_memory(GError **error)
{
	const bool is_data = limit_of(RLIMIT_DATA) < limit_of(RLIMIT_AS);

	return fail(
		error, "%ju MB of memory are too little for this recording: raise `ulimit -H%c`",
		(uintmax_t)limit_of(is_data ? RLIMIT_DATA : RLIMIT_AS) >> 20, is_data ? 'd' : 'v');
}

bool limits_leave_enough(GError **error)
{
	if (!has_spare_descriptors())
		return fail_on_descriptors(error);
	return !limits_bound_memory() || has_spare_memory() || fail_on_memory(error);
}

static bool tells_of(const GError *error, int code)
{
	return strstr(error->message, g_strerror(code));
}

bool limits_explain(GError **error)
{
	g_autoptr(GError) limit = NULL;

	if (!error || !*error)
		return false;
	if (tells_of(*error, EMFILE))
		fail_on_descriptors(&limit);
	/* libbpf gives other causes when it lacks the memory for the kernel's types. */
	else if (limits_bound_memory() &&
		 (tells_of(*error, ENOMEM) || tells_of(*error, EAGAIN) || !has_spare_memory()))
		fail_on_memory(&limit);
	if (limit)
		g_prefix_error(error, "%s\n", limit->message);
	return false;
}

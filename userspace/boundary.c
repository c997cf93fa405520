#include "userspace/boundary.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "userspace/capture/clock.h"

/* Announced before the clock is read, so that nobody handles a later record in the meantime. */
#define BEING_CUT (NOT_YET_CUT - 1)
#define POLL_US 200

struct boundary {
	_Atomic uint64_t time;
	_Atomic uint64_t left_at; /* 0 while the earlier session is attached */
	atomic_bool is_due;
	bool is_first;
};

struct boundary *boundary_create(bool is_first, GError **error)
{
	struct boundary *boundary = mmap(NULL, sizeof(*boundary), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (boundary == MAP_FAILED) {
		fail_errno(error, "cannot prepare the next file of the series");
		return NULL;
	}
	boundary->time = NOT_YET_CUT;
	boundary->is_first = is_first;
	return boundary;
}

void boundary_destroy(struct boundary *boundary)
{
	if (boundary)
		munmap(boundary, sizeof(*boundary));
}

uint64_t boundary_cut(struct boundary *boundary)
{
	uint64_t expected = NOT_YET_CUT;

	atomic_compare_exchange_strong(&boundary->time, &expected, BEING_CUT);
	return boundary_time(boundary);
}

uint64_t boundary_time(struct boundary *boundary)
{
	uint64_t time = boundary ? boundary->time : NOT_YET_CUT;

	if (time != BEING_CUT)
		return time;
	/* Whoever comes first completes the cut, so none waits for a process that was killed. */
	atomic_compare_exchange_strong(&boundary->time, &time, record_clock());
	return boundary->time;
}

bool boundary_is_due(const struct boundary *boundary)
{
	return boundary->is_due;
}

void boundary_leave(struct boundary *boundary)
{
	uint64_t attached = 0;

	atomic_compare_exchange_strong(&boundary->left_at, &attached, record_clock());
}

uint64_t boundary_take_over(struct boundary *boundary, bool is_attached)
{
	if (is_attached || boundary->is_first)
		boundary_cut(boundary);
	boundary->is_due = true;
	while (boundary_time(boundary) == NOT_YET_CUT)
		g_usleep(POLL_US);
	return boundary_time(boundary);
}

uint64_t boundary_gap(const struct boundary *boundary, uint64_t attached_at)
{
	const uint64_t left_at = boundary->left_at;

	return left_at && left_at < attached_at ? attached_at - left_at : 0;
}

/* What the io experiment's events add up to, for each path. */
#pragma once

#include "analyze/selection.h"

/* Transfers are counted by size: below 256 bytes, then in steps of 16 times as much. */
#define SIZE_BINS 6

/* Class 9 begins at 256 bytes, and four classes make a bin. */
static inline size_t size_bin(int64_t size_class)
{
	return CLAMP((size_class - 5) / 4, 0, SIZE_BINS - 1);
}

enum file_sum {
	FILE_CALLS,
	FILE_NANOSECONDS,
	FILE_READS,
	FILE_READ_BYTES,
	FILE_WRITES,
	FILE_WRITE_BYTES,
	FILE_ERRORS,
	FILE_SEQUENTIAL,
	FILE_SUM_COUNT,
};

/* One event, cut to --time and --phase. */
struct file_access {
	const struct event *event;
	string_id path, kind;
	int64_t size_class;  /* -1 unless it is a transfer */
	const int64_t *sums; /* by enum file_sum */
};

/* A copy's source has none: its time went to the destination. */
static inline double timed_bytes_of(const struct file_access *access)
{
	const int64_t *sums = access->sums;

	return sums[FILE_CALLS] ? (double)sums[FILE_READ_BYTES] + (double)sums[FILE_WRITE_BYTES]
				: 0;
}

/* Returns whether to go on. */
typedef bool file_visitor(void *context, const struct file_access *access);

bool visit_file_accesses(const struct selection *selection, file_visitor *visit, void *context,
			 GError **error);

struct file_totals {
	const char *path, *kind; /* the catalog's */
	string_id path_id;
	double sums[FILE_SUM_COUNT];
	double timed_bytes;
	double sizes[SIZE_BINS];
	GArray *processes; /* of process_id: ascending, without repeats */
};

/* An array of struct file_totals, in no order. It is empty if io was not recorded. */
GPtrArray *total_files(const struct selection *selection, GError **error);
bool path_is_kernels(const char *path);
/* Rather than the kernel's own, or a channel on which a call mostly waits for someone else. */
bool file_is_stored(const struct file_totals *file);

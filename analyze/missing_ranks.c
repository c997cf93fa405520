#include "analyze/missing_ranks.h"

#include <math.h>

#include "analyze/compare.h"

#define MAX_LISTED_RANGES 8

static const char *fact_of_any_host(const struct catalog *catalog, const char *name)
{
	const char *value = NULL;

	for (host_id host = 0; !value && host < catalog_count(catalog, TABLE_HOSTS); host++)
		value = catalog_find_fact(catalog, host, name);
	return value;
}

/* Children of the launcher that ended before their environment was read: they may be ranks. */
static uint32_t count_unidentified(const struct catalog *catalog, const char *launcher)
{
	uint32_t count = 0;

	for (process_id id = 0; launcher && id < catalog_count(catalog, TABLE_PROCESSES); id++) {
		const struct process *process = catalog_process(catalog, id);

		if (process->command_line == EMPTY_STRING && process->parent != NO_ID)
			count += g_str_equal(
				catalog_string(catalog,
					       catalog_process(catalog, process->parent)->name),
				launcher);
	}
	return count;
}

/* `ranks` ends with the job's size. Gives the number of those below it that are absent. */
static int64_t list_gaps(const GArray *ranks, GString *list)
{
	int64_t next = 0, missing = 0, ranges = 0;

	for (guint i = 0; i < ranks->len; i++) {
		const int32_t rank = g_array_index(ranks, int32_t, i);

		if (rank > next && ++ranges <= MAX_LISTED_RANGES) {
			g_string_append_printf(list, "%s%d", missing ? "," : "", (int)next);
			if (rank - 1 > next)
				g_string_append_printf(list, "-%d", rank - 1);
		}
		missing += MAX(rank - next, 0);
		next = (int64_t)rank + 1;
	}
	if (ranges > MAX_LISTED_RANGES)
		g_string_append(list, ",...");
	return missing;
}

char *describe_missing_ranks(const struct catalog *catalog, double *count)
{
	const char *launcher = fact_of_any_host(catalog, "launcher");
	const char *advice =
		fact_of_any_host(catalog, "other_ranks")
			?: "Record the others too, and join the files with `perfk merge`";
	const uint32_t unidentified = count_unidentified(catalog, launcher);
	g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(int32_t));
	g_autoptr(GString) list = g_string_new(NULL);
	int32_t size = 0;

	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++) {
		const struct process *process = catalog_process(catalog, id);

		if (process->rank < 0)
			continue;
		size = MAX(size, process->job_size);
		if (process->rank < process->job_size)
			g_array_append_val(ranks, process->rank);
		else /* a rank was seen, of a job whose size is unknown */
			launcher = NULL;
	}
	*count = NAN;
	if (!size && launcher && !unidentified)
		return g_strdup_printf("the launcher started no rank on this node. %s", advice);
	g_array_sort(ranks, compare_int32);
	g_array_append_val(ranks, size);

	const int64_t missing = list_gaps(ranks, list);

	if (missing <= unidentified)
		return NULL;
	*count = (double)missing;
	return g_strdup_printf("%d of %d ranks %s missing (%s). %s", (int)missing, size,
			       missing == 1 ? "is" : "are", list->str, advice);
}

/* Whether the inputs belong together: no process twice, and all of one job. */
#include "analyze/format.h"
#include "analyze/merge/series.h"
#include "base/clock.h"

/* Correcting a time and taking that back rounds it twice. */
#define ROUNDING_NS 1000
/* Hosts' wall clocks may differ this much; on one host, ranks start this far apart. */
#define CLOCK_SLACK (60 * NS_PER_SECOND)
#define LAUNCH_SLACK (5 * NS_PER_SECOND)

/* By the machine's monotonic clock where possible, since the wall clock may have been set. */
static bool lives_overlap(const struct life *a, const struct life *b)
{
	const struct part *left = part_at(a->input, a->part), *right = part_at(b->input, b->part);
	const __int128 lead = left->has_monotonic && right->has_monotonic
				      ? left->monotonic - right->monotonic
				      : left->zero - right->zero;

	/* A process that outlives a file of a series ends there just as it begins in the next. */
	if (a->input->is_of_series && b->input->is_of_series &&
	    (lead + left->end <= right->start + ROUNDING_NS ||
	     right->end <= lead + left->start + ROUNDING_NS))
		return false;
	return lead + a->start <= b->end + ROUNDING_NS && b->start <= lead + a->end + ROUNDING_NS;
}

/* Ranks in containers of their own can have the same pid. */
static char *life_key(const struct life *life)
{
	return g_strdup_printf("%p %d %d", (void *)part_at(life->input, life->part)->machine,
			       life->pid, life->rank);
}

static const struct life *find_twin(GHashTable *seen, const struct life *life)
{
	g_autofree char *key = life_key(life);
	const GPtrArray *others = g_hash_table_lookup(seen, key);

	for (guint i = 0; others && i < others->len; i++)
		if (lives_overlap(life, others->pdata[i]))
			return others->pdata[i];
	return NULL;
}

static void remember_lives(GHashTable *seen, const struct input *input)
{
	for (guint i = 0; i < input->lives->len; i++) {
		struct life *life = &g_array_index(input->lives, struct life, i);
		g_autofree char *key = life_key(life);
		GPtrArray *others = g_hash_table_lookup(seen, key);

		if (!others) {
			others = g_ptr_array_new();
			g_hash_table_insert(seen, g_steal_pointer(&key), others);
		}
		g_ptr_array_add(others, life);
	}
}

static int larger_first(const void *left, const void *right)
{
	const guint a = (*(struct input *const *)left)->lives->len;
	const guint b = (*(struct input *const *)right)->lives->len;

	return (a < b) - (a > b);
}

bool drop_duplicates(struct plan *plan, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							   (GDestroyNotify)g_ptr_array_unref);

	/* So a merged file stays, and its parts go. */
	g_ptr_array_sort(plan->inputs, larger_first);
	for (guint i = 0; i < plan->inputs->len;) {
		const struct input *input = plan->inputs->pdata[i];
		const struct life *twin = NULL;
		guint twins = 0;

		for (guint k = 0; !input->is_imported && k < input->lives->len; k++) {
			const struct life *found =
				find_twin(seen, &g_array_index(input->lives, struct life, k));

			twins += found != NULL;
			twin = twin ?: found;
		}
		if (!twin) {
			remember_lives(seen, input);
			i++;
			continue;
		}
		if (twins < input->lives->len)
			return fail(error,
				    "%s and %s both hold process %d of %s, which would count "
				    "twice; leave one out, or merge the files they were made of",
				    twin->input->path, input->path, twin->pid,
				    part_at(twin->input, twin->part)->machine->name);
		WARN(plan, "%s is left out as a duplicate: %s holds the same processes",
		     input->path, twin->input->path);
		g_ptr_array_remove_index(plan->inputs, i);
	}
	return true;
}

static char *compare_descriptions(const struct plan *plan)
{
	const struct input *named = NULL, *sized = NULL;

	for (guint i = 0; i < plan->inputs->len; i++) {
		const struct input *input = plan->inputs->pdata[i];

		if (input->job && named && !g_str_equal(input->job, named->job))
			return g_strdup_printf("%s is of job %s, and %s of job %s", named->path,
					       named->job, input->path, input->job);
		if (input->job_size && sized && input->job_size != sized->job_size)
			return g_strdup_printf("%s is of a job of %d ranks, and %s of one of %d",
					       sized->path, sized->job_size, input->path,
					       input->job_size);
		named = input->job ? input : named;
		sized = input->job_size ? input : sized;
	}
	return NULL;
}

static char *find_rank_twice(const struct plan *plan)
{
	g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < plan->inputs->len; i++) {
		struct input *input = plan->inputs->pdata[i];

		for (guint k = 0; k < input->lives->len; k++) {
			const struct life *life = &g_array_index(input->lives, struct life, k);

			if (!has_job_rank(life))
				continue;

			const struct input *owner =
				g_hash_table_lookup(owners, GINT_TO_POINTER(life->rank));

			if (owner && owner != input)
				return g_strdup_printf("%s and %s both hold a rank %d", owner->path,
						       input->path, life->rank);
			g_hash_table_insert(owners, GINT_TO_POINTER(life->rank), input);
		}
	}
	return NULL;
}

struct stay {
	const struct input *input;
	int64_t start, end;
};

static struct stay stay_of(const struct input *input)
{
	struct stay stay = { input, INT64_MAX, INT64_MIN };

	for (guint i = 0; i < input->parts->len; i++) {
		const struct part *part = part_at(input, i);

		stay.start = MIN(stay.start, part->zero + part->start);
		stay.end = MAX(stay.end, part->zero + part->end);
	}
	return stay;
}

static int earlier_first(const void *left, const void *right)
{
	const struct stay *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* The pause between two recordings that one job can explain. */
static int64_t allowed_gap(const struct input *a, const struct input *b)
{
	const bool ranked = a->lowest_rank != INT32_MAX && b->lowest_rank != INT32_MAX;

	if (!ranked && !(a->job && b->job))
		return 0;
	if (part_at(a, 0)->machine != part_at(b, 0)->machine)
		return CLOCK_SLACK;
	return a->has_mpi && b->has_mpi ? 0 : LAUNCH_SLACK;
}

static char *find_gap(struct plan *plan)
{
	const guint count = plan->inputs->len;
	g_autofree struct stay *stays = g_new(struct stay, count);
	bool warned = false;

	for (guint i = 0; i < count; i++)
		stays[i] = stay_of(plan->inputs->pdata[i]);
	qsort(stays, count, sizeof(*stays), earlier_first);
	for (guint i = 1, last = 0; i < count; i++) {
		const int64_t gap = stays[i].start - stays[last].end;

		if (gap > 0) {
			g_autofree char *length =
				format_amount((double)gap / NS_PER_SECOND, UNIT_SECONDS);
			g_autofree char *text = g_strdup_printf("%s began %s after %s had ended",
								stays[i].input->path, length,
								stays[last].input->path);

			if (gap > allowed_gap(stays[i].input, stays[last].input))
				return g_steal_pointer(&text);
			if (!warned)
				WARN(plan, "%s, by the wall clocks: check that they are of one run",
				     text);
			warned = true;
		}
		if (stays[i].end > stays[last].end)
			last = i;
	}
	return NULL;
}

char *find_other_job(struct plan *plan)
{
	if (plan_is_series(plan))
		return NULL;
	return compare_descriptions(plan) ?: find_rank_twice(plan) ?: find_gap(plan);
}

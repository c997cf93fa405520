#include "analyze/balance/locations.h"

#include "analyze/compare.h"
#include "analyze/format.h"
#include "analyze/mpi/streams.h"
#include "store/combine.h"

/* A thread works if it has this share of what the busiest one has. */
#define WORKING_SHARE 0.01
/* And is MPI's own if it spends this share where the program did not call. */
#define HELPER_SHARE 0.9

static const struct {
	const char *noun, *plural;
} nouns[] = {
	{ "host", "hosts" },	 { "rank", "ranks" }, { "process", "processes" },
	{ "thread", "threads" }, { "user", "users" }, { "job", "jobs" },
	{ "cgroup", "cgroups" },
};

static bool has_rank(const struct group *group)
{
	return process_of_thread(group->selection.catalog, group->selection.threads[0])->rank !=
	       NO_RANK;
}

static double amount_of(const struct selection *selection, metric_id metric, thread_id thread)
{
	struct selection one = *selection;

	one.threads = &thread;
	one.thread_count = 1;
	if (metric == NO_ID)
		return 0;

	const double amount = selection_sum(&one, metric);

	/* Any minimum or maximum shows work, however small. */
	return metric_is_summed(one.catalog, metric) ? amount : !isnan(amount);
}

/* A metric that shows work besides CPU time, or NO_ID. Idle threads have the most of waiting. */
static metric_id other_sign_of_work(const struct selection *selection)
{
	const char *name = metric_name(selection->catalog, selection->metrics[0]);

	if (catalog_find_metric(selection->catalog, "cpu") == NO_ID)
		return selection->metrics[0];
	if (g_str_has_prefix(name, "wait") || g_str_equal(name, "time") ||
	    g_str_equal(name, "switches"))
		return NO_ID;
	return selection->metrics[0];
}

static bool is_helper(const struct locations *locations, const struct selection *selection,
		      thread_id thread)
{
	const struct cpu_split *cpu = &locations->cpu[thread];

	return selection->model->has_stacks && cpu->of_kind[PATH_HELPER] > HELPER_SHARE * cpu->all;
}

static bool takes_part(const struct locations *locations, const struct selection *selection,
		       thread_id thread)
{
	return is_in_team(&locations->cpu[thread]) ||
	       amount_of(selection, catalog_find_metric(selection->catalog, "omp_time"), thread) >
		       0 ||
	       amount_of(selection, catalog_find_metric(selection->catalog, "mpi_calls"), thread) >
		       0;
}

/* Of one rank, or of all threads where there are no ranks. */
static void add_working(struct locations *locations, const struct selection *part, bool is_rank)
{
	const metric_id other = other_sign_of_work(part);
	const guint before = locations->threads->len;
	double most_cpu = 0, most_other = 0;

	for (uint32_t t = 0; t < part->thread_count; t++) {
		const thread_id thread = part->threads[t];

		locations->cpu[thread] = split_cpu(part, locations->paths, thread);
		most_cpu = MAX(most_cpu, locations->cpu[thread].all);
		most_other = MAX(most_other, amount_of(part, other, thread));
	}
	for (uint32_t t = 0; t < part->thread_count; t++) {
		const thread_id thread = part->threads[t];
		const bool is_busy = locations->cpu[thread].all > WORKING_SHARE * most_cpu ||
				     amount_of(part, other, thread) > WORKING_SHARE * most_other;

		if (takes_part(locations, part, thread) ||
		    (is_busy && !is_helper(locations, part, thread)))
			g_array_append_val(locations->threads, thread);
	}
	if (is_rank && locations->threads->len == before)
		g_array_append_vals(locations->threads, part->threads, 1);
}

void locations_init(struct locations *locations, const struct selection *selection,
		    const struct grouping *by)
{
	g_autoptr(GPtrArray) ranks = selection_split(selection, grouping_find("rank", NULL));

	*locations = (struct locations){
		.threads = g_array_new(FALSE, FALSE, sizeof(thread_id)),
		.working = *selection,
		.paths = classify_paths(selection->catalog),
		.cpu = g_new0(struct cpu_split,
			      catalog_count(selection->catalog, TABLE_THREADS) + 1),
	};
	for (size_t i = 0; i < ranks->len; i++) {
		const struct group *group = ranks->pdata[i];

		locations->rank_count += has_rank(group);
		if (has_rank(group) || ranks->len == 1)
			add_working(locations, &group->selection, has_rank(group));
	}
	locations->working.threads = (const thread_id *)locations->threads->data;
	locations->working.thread_count = locations->threads->len;
	by = by ?: grouping_find(locations->rank_count > 1 ? "rank" : "thread", NULL);
	locations->groups = selection_split(&locations->working, by);
	for (size_t i = 0; i < G_N_ELEMENTS(nouns); i++) {
		if (grouping_find(nouns[i].noun, NULL) != by)
			continue;
		locations->noun = nouns[i].noun;
		locations->plural = nouns[i].plural;
	}
}

void locations_deinit(struct locations *locations)
{
	g_clear_pointer(&locations->groups, g_ptr_array_unref);
	g_clear_pointer(&locations->threads, g_array_unref);
	g_clear_pointer(&locations->paths, g_free);
	g_clear_pointer(&locations->cpu, g_free);
}

struct value location_name(const struct locations *locations, size_t index)
{
	const struct group *group = location_at(locations, index);

	for (uint32_t i = 0; i < group->label_count; i++)
		if (g_str_equal(group->labels[i].key, locations->noun))
			return group->labels[i].value;
	return NO_VALUE;
}

char *locations_list(const struct locations *locations, const uint32_t *indices, size_t count,
		     size_t longest)
{
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int32_t));
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < count; i++) {
		const struct value name = location_name(locations, indices[i]);

		if (name.text && names->len > longest)
			return g_strconcat(names->str, ",...", NULL);
		if (name.text)
			g_string_append_printf(names, "%s%s", names->len ? "," : "", name.text);
		else if (!value_is_empty(name))
			g_array_append_vals(numbers, &(int32_t){ (int32_t)name.number }, 1);
	}
	g_array_sort(numbers, compare_int32);
	return numbers->len ? format_ranges((const int32_t *)numbers->data, numbers->len, longest)
			    : g_strdup(names->str);
}

void note_locations(struct report *report, const struct locations *locations,
		    const struct selection *selection)
{
	const metric_id metric = selection->metrics[0];
	const double all = selection_sum(selection, metric);
	const double rest = all - selection_sum(&locations->working, metric);
	g_autofree char *share = format_share(rest, all);

	if (metric_is_summed(selection->catalog, metric) && rest > WORKING_SHARE * all)
		report_note(report, "launchers and idle threads, with %s of %s, are left out",
			    share, metric_name(selection->catalog, metric));
	if (locations->groups->len == 1)
		report_note(report, "only one %s works here: there is nothing to compare it with",
			    locations->noun);
}

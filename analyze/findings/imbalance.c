/* What the CPU samples alone tell: uneven work among ranks or a team of threads, and much MPI. */
#include "analyze/activity.h"
#include "analyze/balance/locations.h"
#include "analyze/balance/spread.h"
#include "analyze/calling_site.h"
#include "analyze/findings/findings.h"
#include "analyze/format.h"
#include "analyze/mpi/streams.h"
#include "analyze/tally.h"
#include "analyze/traces.h"
#include "analyze/views/pairs.h"

/* The mean work, against the most. Equal work on unequal CPUs stays above it. */
#define GOOD_BALANCE 0.9
/* A thread does another's job if it spends this share in call paths that the other has too. */
#define SAME_JOB_SHARE 0.6
/* Of the run, for the rank that is in MPI least. */
#define MUCH_MPI 0.3

struct search {
	const struct locations *locations;
	metric_id cpu;
	double weight; /* of a sample */
	GArray *findings;
};

/* Threads that share a job. */
struct team {
	GArray *threads;
	bool in_regions;    /* only the work in OpenMP's regions is shared */
	struct spread work; /* its locations are thread ids */
};

static double work_of(const struct search *search, thread_id thread, bool in_regions)
{
	const struct cpu_split *cpu = &search->locations->cpu[thread];

	return in_regions ? cpu->in_regions : cpu->of_kind[PATH_USEFUL];
}

static void join(const struct search *search, struct team *team, thread_id thread)
{
	g_array_append_val(team->threads, thread);
	spread_add(&team->work, thread, work_of(search, thread, team->in_regions));
}

static thread_id busiest_of(const struct search *search, const struct selection *part)
{
	struct spread work = { 0 };

	for (uint32_t t = 0; t < part->thread_count; t++)
		spread_add(&work, part->threads[t], work_of(search, part->threads[t], false));
	return work.worst;
}

static bool is_uneven(const struct search *search, const struct spread *work)
{
	const double deviation = sqrt(search->weight * work->mean * (1 - 1.0 / work->count));

	return work->mean < GOOD_BALANCE * work->most &&
	       work->most - work->mean > noise_limit(work->count) * deviation;
}

/* Adds a multiple of a thread's work to the program's functions, and to their lines. */
static void tally_work(const struct search *search, const struct team *team, thread_id thread,
		       double factor, struct tally *excess)
{
	const struct selection *selection = &search->locations->working;
	size_t count = 0;
	const struct cell *cells = selection_cells(selection, search->cpu, thread, &count);

	for (size_t i = 0; i < count; i++) {
		const struct path *path = &search->locations->paths[cells[i].node];

		if (path->kind != PATH_USEFUL || (team->in_regions && !path->in_region))
			continue;

		const struct site *site = calling_site(selection->catalog, cells[i].node);
		const struct tally_key function = { .site.function = site->function };

		tally_entry(excess, function)->self[0] += factor * cells[i].value;
		if (site->line)
			tally_entry(excess, (struct tally_key){ *site })->total[0] +=
				factor * cells[i].value;
	}
}

/* Says which function has most of the worst thread's excess over the mean. */
static char *describe_excess(const struct search *search, const struct team *team,
			     function_id *function)
{
	const struct catalog *catalog = search->locations->working.catalog;
	g_autoptr(Tally) excess = tally_create(&search->locations->working);

	for (size_t i = 0; i < team->threads->len; i++) {
		const thread_id thread = g_array_index(team->threads, thread_id, i);

		tally_work(search, team, thread,
			   (thread == team->work.worst) - 1.0 / team->work.count, excess);
	}

	const GPtrArray *entries = tally_sorted(excess);
	const struct tally_entry *top = entries->pdata[0];
	g_autofree char *amount = format_amount(top->self[0], UNIT_SECONDS);
	GString *text = g_string_new(NULL);

	*function = top->key.site.function;
	g_string_printf(text, "%s more in %s", amount, function_name(catalog, *function));
	for (size_t i = 1; i < entries->len; i++) {
		const struct site *site =
			&((const struct tally_entry *)entries->pdata[i])->key.site;

		if (site->function == *function) {
			g_string_append_printf(text, " (%s:%u)",
					       path_tail(catalog_string(catalog, site->file)),
					       site->line);
			break;
		}
	}
	return g_string_free(text, FALSE);
}

/* Completes a finding that has its kind, gain, advice and options. */
static void add_imbalance(const struct search *search, const struct team *team, const char *who,
			  const char *peers, struct finding finding)
{
	g_autofree char *most = format_amount(team->work.most, UNIT_SECONDS);
	g_autofree char *mean = format_amount(team->work.mean, UNIT_SECONDS);
	g_autofree char *excess = describe_excess(search, team, &finding.function);

	finding.text = g_strdup_printf("%s computes for %s, the mean of %u %s for %s: %s", who,
				       most, team->work.count, peers, mean, excess);
	g_array_append_val(search->findings, finding);
}

static void compare_ranks(const struct search *search)
{
	const struct locations *locations = search->locations;
	g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(thread_id));
	struct team team = { threads };

	for (size_t i = 0; i < locations->groups->len; i++)
		join(search, &team, busiest_of(search, &location_at(locations, i)->selection));
	if (!is_uneven(search, &team.work))
		return;

	g_autofree char *who = g_strdup_printf(
		"rank %d", process_of_thread(locations->working.catalog, team.work.worst)->rank);
	double gain = team.work.most - team.work.mean;

	/* Ranks that do I/O meanwhile do not wait. */
	if (sum_named(&locations->working, "mpi_calls") > 0 &&
	    !catalog_metric(locations->working.catalog,
			    catalog_find_metric(locations->working.catalog, "mpi_calls"))
		     ->flags)
		gain = MIN(gain, sum_named(&locations->working, "mpi_time") / team.work.count);
	add_imbalance(search, &team, who, "ranks",
		      (struct finding){
			      "imbalance", gain,
			      .advice = g_strdup("divide this work more evenly among the ranks"),
			      .options = g_strdup("-v outliers") });
}

/* The set of a thread's chains of functions, as pointers into the paths. */
static GHashTable *chains_of(const struct search *search, thread_id thread)
{
	GHashTable *chains = g_hash_table_new(g_int64_hash, g_int64_equal);
	size_t count = 0;
	const struct cell *cells =
		selection_cells(&search->locations->working, search->cpu, thread, &count);

	for (size_t i = 0; i < count; i++) {
		struct path *path = &search->locations->paths[cells[i].node];

		if (path->chain && !path->interpreted)
			g_hash_table_add(chains, &path->chain);
	}
	return chains;
}

/* Whether it runs beside the busiest thread, whose `chains` these are, and does the same. */
static bool shares_job(const struct search *search, thread_id thread, thread_id busiest,
		       GHashTable *chains)
{
	const struct selection *selection = &search->locations->working;
	const struct thread *own = catalog_thread(selection->catalog, thread);
	const struct thread *other = catalog_thread(selection->catalog, busiest);
	size_t count = 0;
	const struct cell *cells = selection_cells(selection, search->cpu, thread, &count);
	double shared = 0;

	if (own->end <= other->start || own->start > other->start / 2 + other->end / 2)
		return false;
	for (size_t i = 0; i < count; i++)
		if (g_hash_table_contains(chains, &search->locations->paths[cells[i].node].chain))
			shared += cells[i].value;
	return shared > SAME_JOB_SHARE * search->locations->cpu[thread].all;
}

/* Only the busiest thread's team can hold up the job. */
static void compare_threads(const struct search *search)
{
	const struct selection *selection = &search->locations->working;
	const struct catalog *catalog = selection->catalog;
	const thread_id busiest = busiest_of(search, selection);
	const process_id process = catalog_thread(catalog, busiest)->process;
	g_autoptr(GHashTable) chains = chains_of(search, busiest);
	g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(thread_id));
	struct team team = { threads, is_in_team(&search->locations->cpu[busiest]) };

	for (uint32_t t = 0; t < selection->thread_count; t++) {
		const thread_id id = selection->threads[t];

		if (catalog_thread(catalog, id)->process == process &&
		    (team.in_regions ? is_in_team(&search->locations->cpu[id])
				     : id == busiest || shares_job(search, id, busiest, chains)))
			join(search, &team, id);
	}
	if (!is_uneven(search, &team.work))
		return;

	const int32_t rank = catalog_process(catalog, process)->rank;
	g_autofree char *who =
		g_strdup_printf(rank == NO_RANK ? "thread %d" : "thread %d of rank %d",
				catalog_thread(catalog, team.work.worst)->tid, rank);

	add_imbalance(
		search, &team, who,
		team.in_regions ? "threads in OpenMP's regions" : "like threads",
		(struct finding){
			"thread_imbalance", team.work.most - team.work.mean,
			.advice = g_strdup(
				team.in_regions
					? "try schedule(dynamic) or schedule(guided) on this loop"
					: "hand this work out in smaller pieces, as threads become "
					  "free"),
			.options = rank == NO_RANK
					   ? g_strdup("-v outliers")
					   : g_strdup_printf("-v outliers --rank %d", rank) });
}

/* A trace tells more precisely what that time is. */
static void weigh_mpi(const struct search *search)
{
	const struct locations *locations = search->locations;
	const struct catalog *catalog = locations->working.catalog;
	const double duration = length_of_run(&locations->working);
	struct spread ranks = { 0 };

	if (find_trace(catalog, MPI_CALLS_STREAM) != NO_ID)
		return;
	for (uint32_t i = 0; i < locations->groups->len; i++) {
		const struct selection *rank = &location_at(locations, i)->selection;

		spread_add(&ranks, i, locations->cpu[busiest_of(search, rank)].of_kind[PATH_MPI]);
	}
	if (ranks.least - noise_limit(ranks.count) * sqrt(search->weight * ranks.least) <
	    MUCH_MPI * duration)
		return;

	g_autofree char *share = format_share(ranks.least, duration);
	const struct finding finding = {
		"communication",
		ranks.least,
		NO_ID,
		g_strdup_printf("each of %u ranks spends at least %s of the run in MPI",
				ranks.count, share),
		g_strdup("record with -e mpi --trace, which tells waiting from transfer and finds "
			 "its cause"),
		g_strdup("-v mpi"),
	};

	g_array_append_val(search->findings, finding);
}

bool find_balance_findings(const struct selection *selection, GArray *findings, GError **error)
{
	const metric_id cpu = model_work_metric(selection->model);
	struct selection of_cpu = *selection;
	g_auto(Locations) locations = { 0 };

	/* Without stacks, waiting looks like work; and one function's balance is not the job's. */
	if (cpu == NO_ID || selection->thread_count < 2 || selection->focus ||
	    !selection->model->has_stacks)
		return true;
	of_cpu.metrics = &cpu;
	of_cpu.metric_count = 1;
	locations_init(&locations, &of_cpu, NULL);

	const struct search search = { &locations, cpu, sample_weight(&locations.working, cpu),
				       findings };

	if (locations.rank_count > 1) {
		compare_ranks(&search);
		weigh_mpi(&search);
	}
	if (locations.working.thread_count > locations.rank_count)
		compare_threads(&search);
	return true;
}

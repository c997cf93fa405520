/* The POP efficiencies as a tree, in which each is the product of those below it. */
#include "analyze/balance/efficiency.h"

#include "analyze/balance/replay.h"
#include "analyze/format.h"
#include "analyze/views/columns.h"
#include "analyze/views/pairs.h"
#include "analyze/views/views.h"

#define ACCEPTABLE 0.8
#define NOTABLE_OFF_CPU 0.1

static const char *const source_names[] = {
	[SOURCE_SAMPLES] = "samples", [SOURCE_PROBES] = "probes", [SOURCE_REGIONS] = "regions"
};

struct tree {
	struct result *result;
	const char *prefix, *source;
	uint32_t depth;
};

static void put_ratio(struct tree tree, uint32_t depth, const char *name, double part, double whole,
		      const char *meaning)
{
	const double ratio = whole > 0 ? part / whole : NAN;
	g_autofree char *share = whole > 0 ? format_share(part, whole) : NULL;
	struct row *row = result_row(tree.result);

	row->depth = tree.depth + depth;
	row->marked = ratio < ACCEPTABLE;
	result_printf(tree.result, "%s%s", tree.prefix, name);
	result_number(tree.result, ratio);
	result_text(tree.result, unit_name(UNIT_RATIO));
	result_text(tree.result, tree.source);
	result_text(tree.result, share);
	result_text(tree.result, meaning);
}

/* `ideal` is NAN without a replay. */
static void put_level(struct tree tree, const struct spread *useful, double runtime, double ideal,
		      const char *meaning)
{
	put_ratio(tree, 0, "parallel", useful->mean, runtime, meaning);
	put_ratio(tree, 1, "load_balance", useful->mean, useful->most,
		  "the mean of that time, against the most");
	put_ratio(tree, 1, "communication", useful->most, runtime,
		  "the most, against the run time");
	if (isnan(ideal))
		return;
	tree.source = "replay";
	put_ratio(tree, 2, "serialisation", useful->most, ideal,
		  "low if ranks wait for each other in turn");
	put_ratio(tree, 2, "transfer", ideal, runtime, "low if moving the data takes long");
}

static void put_hybrid(struct tree tree, const struct efficiency *efficiency, double ideal)
{
	const struct spread *ranks = &efficiency->ranks, *threads = &efficiency->threads;
	const struct tree mpi = { tree.result, "mpi_", source_names[efficiency->rank_source], 1 };
	const struct tree omp = { tree.result, "omp_", tree.source, 1 };

	put_ratio(tree, 0, "parallel", threads->mean, efficiency->runtime,
		  "the threads' useful time");
	put_level(mpi, ranks, efficiency->runtime, ideal, "the ranks' time outside MPI");
	put_ratio(omp, 0, "parallel", threads->mean, ranks->mean,
		  "the part of that which threads use");
	put_ratio(omp, 1, "load_balance", threads->mean * ranks->most, threads->most * ranks->mean,
		  "low with serial parts or uneven threads");
	put_ratio(omp, 1, "communication", threads->most, ranks->most,
		  "low if even the busiest thread waits");
}

static void add_tree(struct report *report, const struct locations *locations,
		     const struct efficiency *efficiency, double ideal)
{
	static const struct column columns[] = {
		{ "name", COLUMN_TEXT, .flags = COLUMN_INDENTED },
		{ "value", COLUMN_AMOUNT, UNIT_RATIO, COLUMN_DATA_ONLY },
		{ "unit", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY },
		{ "source", COLUMN_TEXT, .flags = COLUMN_DATA_ONLY },
		{ "share", COLUMN_AMOUNT, .flags = COLUMN_TEXT_ONLY },
		{ "meaning", COLUMN_PROSE, .flags = COLUMN_TEXT_ONLY | COLUMN_FAINT },
	};
	const uint32_t ranks = efficiency->ranks.count, threads = efficiency->threads.count;
	g_autoptr(GString) title = g_string_new("Efficiency of ");

	if (ranks)
		g_string_append_printf(title, "%u rank%s%s", ranks, ranks == 1 ? "" : "s",
				       efficiency->has_teams ? " with " : "");
	if (efficiency->has_teams || !ranks)
		g_string_append_printf(title, "%u thread%s", threads, threads == 1 ? "" : "s");

	const struct tree tree = { add_titled_table(report, &locations->working, title->str, 0), "",
				   source_names[efficiency->thread_source] };

	tree.result->headless = true;
	ADD_COLUMNS(tree.result, columns, 0);
	if (ranks && efficiency->has_teams)
		put_hybrid(tree, efficiency, ideal);
	else if (threads)
		put_level(tree, &efficiency->threads, efficiency->runtime, ideal,
			  "the useful part of the time; 80% is acceptable");
}

static void add_times(struct report *report, const struct efficiency *efficiency, double ideal)
{
	struct result *pairs = add_pairs_table(report, "Times");

	put_amount_pair(pairs, "runtime", efficiency->runtime, UNIT_SECONDS, NULL);
	if (efficiency->ranks.count)
		put_amount_pair(pairs, "startup", efficiency->startup, UNIT_SECONDS,
				"MPI_Init and MPI_Finalize, left out of all else");
	if (!isnan(ideal))
		put_amount_pair(pairs, "ideal_runtime", ideal, UNIT_SECONDS,
				"replayed on a network that costs nothing");
	put_amount_pair(pairs, "useful_mean", efficiency->threads.mean, UNIT_SECONDS, NULL);
	put_amount_pair(pairs, "useful_max", efficiency->threads.most, UNIT_SECONDS, NULL);
	put_amount_pair(pairs, "useful_sum", useful_seconds(efficiency), UNIT_SECONDS, NULL);
}

static void note_sources(struct report *report, const struct efficiency *efficiency)
{
	const bool probes_mpi = efficiency->rank_source == SOURCE_PROBES;
	g_autofree char *estimated = format_amount(efficiency->estimated, UNIT_SECONDS);
	g_autofree char *off_cpu = format_share(efficiency->off_cpu, efficiency->runtime);

	if (efficiency->rank_source == SOURCE_REGIONS) {
		report_note(report, "useful time is the profile's time outside regions that are "
				    "named as MPI's calls or OpenMP's waits");
		return;
	}
	if (efficiency->ranks.count)
		report_note(report, probes_mpi ? "time outside MPI is measured by probes"
					       : "time outside MPI is estimated from CPU samples: "
						 "`-e mpi` measures it");
	if (efficiency->has_teams)
		report_note(
			report,
			efficiency->thread_source == SOURCE_PROBES
				? "the threads' useful time is measured by probes"
				: "the threads' useful time is estimated from CPU samples, so that "
				  "sleep is not useful: for OpenMP, `-e omp` measures it");
	if (efficiency->estimated > 0)
		report_note(report, "%s in MPI is estimated from samples, as probes were shed",
			    estimated);
	if (efficiency->off_cpu > NOTABLE_OFF_CPU * efficiency->runtime)
		report_note(report,
			    "the ranks were off the CPU for %s of the run, which counts as "
			    "communication: `-e wait` tells why",
			    off_cpu);
	if (efficiency->ranks.count > 1 && !efficiency->is_whole_trace)
		report_note(report,
			    "serialisation and transfer need all ranks' calls: `-e mpi --trace`%s",
			    efficiency->estimated > 0 ? " with `--budget off`" : "");
}

static bool find_ideal(struct report *report, const struct model *model,
		       const struct efficiency *efficiency, double *ideal, GError **error)
{
	struct replay_outcome replay;

	if (!replay_ideally(model, &replay, error))
		return false;

	g_autofree char *share = format_share((double)replay.missed_links, (double)replay.links);

	if (replay.missed_links)
		report_note(
			report,
			"%s of the messages and collective calls could not be replayed: waiting "
			"for them counts as transfer",
			share);
	if (!replay.saw_all)
		report_note(report,
			    "calls were lost or came before the recording, so the replay may pair "
			    "the others wrongly: serialisation and transfer are rough");
	*ideal = CLAMP(replay.seconds, efficiency->ranks.most, efficiency->runtime);
	return true;
}

bool view_efficiency(const struct selection *selection, struct report *report, GError **error)
{
	g_auto(Locations) locations = { 0 };
	struct efficiency efficiency;
	double ideal = NAN;

	if (selection->by || selection->focus)
		return fail_usage(error, "efficiencies are those of a whole job: for --by and "
					 "--function, use the balance view");
	locations_init(&locations, selection, NULL);
	if (!measure_efficiency(&locations, &efficiency, error) ||
	    (efficiency.is_whole_trace &&
	     !find_ideal(report, selection->model, &efficiency, &ideal, error)))
		return false;
	add_tree(report, &locations, &efficiency, ideal);
	add_times(report, &efficiency, ideal);
	note_sources(report, &efficiency);
	return true;
}

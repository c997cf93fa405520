#include "analyze/view.h"

#include "analyze/derived/derived.h"
#include "analyze/diagnosis.h"
#include "analyze/grouping.h"
#include "analyze/quality.h"
#include "analyze/views/views.h"
#include "store/combine.h"

enum {
	GROUP_ROWS = 10 /* under --by, text shows no more of each group unless told to */
};

static const struct view views[] = {
	{ "summary", "findings, the job, its hot code, and the data's quality", view_summary,
	  VIEW_GROUPS_ITSELF | VIEW_SHOWS_CAVEATS | VIEW_SURVIVES_DAMAGE, DIAGNOSE_CAUSES },
	{ "functions", "each function, alone and with what it calls", view_functions },
	{ "lines", "source lines", view_lines },
	{ "objects", "executables, libraries and the kernel", view_objects },
	{ "tree", "the call tree, from the entry down", view_tree, VIEW_NEEDS_STACKS },
	{ "callers", "the call tree, from a function up", view_callers, VIEW_NEEDS_STACKS },
	{ "butterfly", "one function, its callers and its callees", view_butterfly,
	  VIEW_NEEDS_STACKS },
	{ "hotpath", "the heaviest way down the call tree", view_hotpath, VIEW_NEEDS_STACKS },
	{ "source", "annotated source", view_source },
	{ "threads", "each thread's lifetime and share", view_threads, VIEW_GROUPS_ITSELF },
	{ "usage", "who used the node: each user and job, or each group of --by", view_usage,
	  VIEW_GROUPS_ITSELF },
	{ "waits", "time off the CPU, by cause and call site", view_waits, VIEW_FIXED_COLUMNS },
	{ "counters", "counted events and their ratios", view_counters, VIEW_GROUPS_ITSELF },
	{ "files", "calls, bytes and time for each file", view_files, VIEW_OF_EVENTS },
	{ "data", "data structures, with their accesses and cache misses", view_data,
	  VIEW_GROUPS_ITSELF | VIEW_OF_EVENTS },
	{ "members", "the same for each member of a structure", view_members,
	  VIEW_GROUPS_ITSELF | VIEW_OF_EVENTS },
	{ "caches", "hits and misses of each simulated cache level", view_caches,
	  VIEW_GROUPS_ITSELF | VIEW_OF_EVENTS },
	{ "evictions", "which structure pushes which out of a cache", view_evictions,
	  VIEW_GROUPS_ITSELF | VIEW_OF_EVENTS },
	{ "reuse", "how much other data is touched before a line is used again", view_reuse,
	  VIEW_GROUPS_ITSELF | VIEW_OF_EVENTS },
	{ "workingset", "the bytes in use over time", view_working_set, VIEW_OF_EVENTS },
	{ "allocations", "bytes and calls by call path, the high-water mark, and leaks",
	  view_allocations },
	{ "fpe", "floating-point exceptions", view_fpe, VIEW_OF_EVENTS },
	{ "mpi", "MPI calls by function, over ranks", view_mpi,
	  VIEW_GROUPS_ITSELF | VIEW_FIXED_COLUMNS },
	{ "mpisites", "the same for each call site", view_mpi_sites,
	  VIEW_GROUPS_ITSELF | VIEW_FIXED_COLUMNS },
	{ "traffic", "messages and bytes from rank to rank", view_traffic,
	  VIEW_GROUPS_ITSELF | VIEW_OF_EVENTS },
	{ "flow", "the program's calls as nested loops, for each group of like ranks", view_flow,
	  VIEW_GROUPS_ITSELF | VIEW_OF_EVENTS },
	{ "sequence", "messages as a sequence chart", view_sequence,
	  VIEW_GROUPS_ITSELF | VIEW_OF_EVENTS },
	{ "omp", "OpenMP regions, barriers and locks", view_omp, VIEW_OF_EVENTS },
	{ "findings", "what is worth changing, by the time to gain", view_findings,
	  VIEW_GROUPS_ITSELF | VIEW_FIXED_COLUMNS, DIAGNOSE_CAUSES },
	{ "patterns", "wait states and other known kinds of waste", view_patterns, VIEW_OF_EVENTS,
	  DIAGNOSE_PATTERNS },
	{ "causes", "the ranks and code that made others wait", view_causes, VIEW_OF_EVENTS,
	  DIAGNOSE_CAUSES },
	{ "critical", "the code on the critical path", view_critical, VIEW_OF_EVENTS,
	  DIAGNOSE_CAUSES },
	{ "balance", "each function's spread over ranks or threads", view_balance,
	  VIEW_GROUPS_ITSELF },
	{ "outliers", "groups of ranks or threads that behave alike", view_outliers,
	  VIEW_GROUPS_ITSELF },
	{ "efficiency", "the POP efficiencies", view_efficiency,
	  VIEW_GROUPS_ITSELF | VIEW_FIXED_COLUMNS },
	{ "phases", "the program's phases, from record --events", view_phases,
	  VIEW_GROUPS_ITSELF | VIEW_NEEDS_TIMES | VIEW_OF_EVENTS },
	{ "load", "load per rank over time, moves and balancing steps", view_load,
	  VIEW_GROUPS_ITSELF | VIEW_NEEDS_TIMES | VIEW_OF_EVENTS },
	{ "events", "each traced event, in time order", view_events,
	  VIEW_NEEDS_TIMES | VIEW_OF_EVENTS },
	{ "metrics", "the tree of metrics, with their units, types and totals", view_metrics, 0,
	  DIAGNOSE_CAUSES | DIAGNOSE_DISTRIBUTIONS },
	{ "info", "the job, the system, metrics, losses and perfk's own cost", view_info,
	  VIEW_GROUPS_ITSELF | VIEW_SHOWS_CAVEATS },
};

const struct view *view_list(size_t *count)
{
	*count = G_N_ELEMENTS(views);
	return views;
}

const struct view *view_find(const char *name, GError **error)
{
	return FIND_CHOICE(views, "view", name, error);
}

bool view_share_among_groups(view_part *run, void *shared, const struct selection *selection,
			     struct report *report, GError **error)
{
	if (!selection->by || selection->thread_count == 0)
		return run(shared, selection, report, error);

	g_autoptr(GPtrArray) groups = selection_split(selection, selection->by);

	for (size_t i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];
		const size_t first = report->results->len;

		if (!run(shared, &group->selection, report, error))
			return false;
		for (size_t label = group->label_count; label-- > 0;)
			report_label(report, first, group->labels[label]);
		for (size_t r = first; r < report->results->len; r++) {
			struct result *result = report->results->pdata[r];

			result->group = g_string_chunk_insert_const(report->strings, group->title);
		}
	}
	return true;
}

static bool run_alone(void *run, const struct selection *selection, struct report *report,
		      GError **error)
{
	return (*(view_function **)run)(selection, report, error);
}

bool view_run_groups(view_function *run, const struct selection *selection, struct report *report,
		     GError **error)
{
	return view_share_among_groups(run_alone, (void *)&run, selection, report, error);
}

void result_limit_rows(struct result *result, struct row_limit limit)
{
	const size_t usual = MIN(result->default_rows, result->group ? GROUP_ROWS : SIZE_MAX);

	if (usual && (limit.rows || limit.for_people))
		result_trim(result, limit.rows ? limit.rows : usual);
}

struct limited_run {
	view_function *run;
	struct row_limit limit;
	size_t done; /* tables */
};

static bool run_limited(void *state, const struct selection *selection, struct report *report,
			GError **error)
{
	struct limited_run *limited = state;

	for (; limited->done < report->results->len; limited->done++)
		result_limit_rows(report->results->pdata[limited->done], limited->limit);
	return limited->run(selection, report, error);
}

static void note_printed(struct report *report, const struct selection *selection)
{
	g_auto(GStrv) lines = g_strsplit(derived_printed(selection->list->derived), "\n", 0);

	for (size_t i = 0; lines[i]; i++)
		if (*lines[i])
			report_note(report, "print: %s", lines[i]);
}

static bool check_input(const struct view *view, const struct model *model, GError **error)
{
	if ((view->flags & VIEW_NEEDS_TIMES) && model->is_profile)
		return fail(error,
			    "%s is a profile, which has sums but no times: the %s view needs a "
			    "recording or a trace",
			    model->path, view->name);
	if ((view->flags & VIEW_NEEDS_EVENTS) && !model->is_profile && model_is_mean(model))
		return fail(error,
			    "%s is a mean of runs, which has sums but no events: the %s view needs "
			    "one of the runs; `-v metrics` lists the sums",
			    model->path, view->name);
	return true;
}

struct report *view_run(const struct view *view, const struct selection *selection, GError **error)
{
	return view_run_limited(view, selection, (struct row_limit){ 0 }, error);
}

struct report *view_run_limited(const struct view *view, const struct selection *selection,
				struct row_limit limit, GError **error)
{
	g_autoptr(Report) report = report_create();

	if (!check_input(view, selection->model, error))
		return NULL;
	if (!(view->flags & VIEW_GROUPS_ITSELF
		      ? view->run(selection, report, error)
		      : view_share_among_groups(run_limited,
						&(struct limited_run){ view->run, limit },
						selection, report, error)))
		return NULL;
	if (!selection_check(selection, error))
		return NULL;
	note_printed(report, selection);
	grouping_note_unknowns(selection->by, selection, report);
	if ((view->flags & VIEW_FIXED_COLUMNS) && selection->query->derive)
		report_note(report,
			    "the %s view has fixed columns: -v functions or -v tree shows derived "
			    "metrics",
			    view->name);
	if ((view->flags & VIEW_NEEDS_STACKS) && !selection->model->has_stacks)
		report_note(report,
			    "the %s view needs call stacks, but this %s: callers are missing",
			    view->name, model_why_flat(selection->model));
	return g_steal_pointer(&report);
}

void report_note_caveats(struct report *report, const struct selection *selection)
{
	g_autoptr(GArray) caveats = find_caveats(selection);

	for (size_t i = 0; i < caveats->len; i++)
		report_note(report, "%s", g_array_index(caveats, struct caveat, i).text);
}

void report_note_emptiness(struct report *report, const struct selection *selection)
{
	for (uint32_t i = 0; i < selection->metric_count; i++)
		if (!is_no_value(catalog_metric(selection->catalog, selection->metrics[i])->type,
				 selection_sum(selection, selection->metrics[i])))
			return;

	g_autofree char *filters = selection_describe(selection);
	const char *metric = metric_name(selection->catalog, selection->metrics[0]);

	if (g_str_has_prefix(metric, "fpe")) /* Having none is a result, which its view tells. */
		return;
	if (derived_cells_origin(selection->list->derived, selection->metrics[0]))
		report_note(report, "the formula of %s gives 0 everywhere here", metric);
	else if (*filters)
		report_note(report, "the selection (%s) holds no %s data", filters, metric);
	else if (reader_state(selection->model->reader) == RECORDING_LIVE)
		report_note(report, "%s holds no %s data yet", selection->model->path, metric);
	else
		report_note(report, "%s holds no %s data: the job was idle or too short",
			    selection->model->path, metric);
}

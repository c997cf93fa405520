/* Joins the files of a TAU profile: one for each thread and metric. */
#include "analyze/format.h"
#include "analyze/import/tau_file.h"
#include "analyze/import/tau_listing.h"
#include "analyze/losses.h"

/* A function's inclusive value, which is kept in case some call paths turn out to be missing. */
struct inclusive {
	metric_id metric;
	node_id node;
	thread_id thread;
	double value;
};

struct joiner {
	struct import *import;
	struct catalog *catalog;
	struct profile *profile;
	GHashTable *frames;
	GHashTable *locations; /* ids of processes by "N.C", and of threads by "N.C.T" */
	GHashTable *events;    /* struct composite by name */
	GArray *inclusives;
	size_t metric_count, cut_rows, contradictions, repeating_rows, lost_metadata, lost_events;
	bool has_paths;
};

const struct tau_fact tau_facts[] = {
	{ "Command Line", "command", FACT_JOB },
	{ "Local Time", "started", FACT_JOB },
	{ "Executable", "executable", FACT_JOB },
	{ "CWD", "directory", FACT_JOB },
	{ "username", "user", FACT_JOB },
	{ "OS Release", "kernel", FACT_SYSTEM },
	{ "OS Version", "kernel_build", FACT_SYSTEM },
	{ "OS Machine", "architecture", FACT_SYSTEM },
	{ "CPU Type", "cpu_model", FACT_SYSTEM },
	{ "Metric Name" },
	{ "Hostname" },
	{ "pid" },
	{ "tid" },
	{ NULL },
};

/* A host's facts are those of its first thread. */
static void add_facts(struct catalog *catalog, host_id host, const struct tau_file *file)
{
	for (size_t i = 0; i < file->metadata->len; i += 2) {
		const char *name = file->metadata->pdata[i], *value = file->metadata->pdata[i + 1];
		enum fact_section section =
			g_str_has_prefix(name, "TAU") ? FACT_RECORDING : FACT_SYSTEM;

		for (size_t k = 0; name && tau_facts[k].key; k++) {
			if (g_str_equal(name, tau_facts[k].key)) {
				name = tau_facts[k].name;
				section = tau_facts[k].section;
			}
		}
		if (name && !g_str_has_prefix(name, "perfk "))
			import_fact(catalog, host, section, name, value);
	}
}

static process_id add_process(struct joiner *joiner, const struct tau_entry *entry,
			      const struct tau_file *file)
{
	const uint32_t hosts = catalog_count(joiner->catalog, TABLE_HOSTS);
	const host_id host = import_host(joiner->import, tau_metadata(file, "Hostname"));
	const process_id id = import_process(
		joiner->import, host, tau_metadata(file, TAU_RANK_KEY) ? NO_RANK : entry->node,
		path_tail(tau_metadata(file, "Executable") ?: ""));
	struct process *process = catalog_edit_process(joiner->catalog, id);

	process->pid = (int32_t)MIN(g_ascii_strtoull(tau_metadata(file, "pid") ?: "", NULL, 10),
				    INT32_MAX);
	process->command_line =
		catalog_intern_string(joiner->catalog, tau_metadata(file, "Command Line"));
	if (host == hosts)
		add_facts(joiner->catalog, host, file);
	return id;
}

static thread_id thread_of(struct joiner *joiner, const struct tau_entry *entry,
			   const struct tau_file *file)
{
	g_autofree char *process_key = g_strdup_printf("%d.%d", entry->node, entry->context);
	g_autofree char *key = g_strdup_printf("%s.%d", process_key, entry->thread);
	void *id = NULL;

	if (g_hash_table_lookup_extended(joiner->locations, key, NULL, &id))
		return GPOINTER_TO_UINT(id);
	if (!g_hash_table_lookup_extended(joiner->locations, process_key, NULL, &id)) {
		id = GUINT_TO_POINTER(add_process(joiner, entry, file));
		g_hash_table_insert(joiner->locations, g_steal_pointer(&process_key), id);
	}

	const process_id process = GPOINTER_TO_UINT(id);
	const thread_id thread = import_thread(
		joiner->import, process, entry->thread,
		catalog_string(joiner->catalog, catalog_process(joiner->catalog, process)->name));

	g_hash_table_insert(joiner->locations, g_steal_pointer(&key), GUINT_TO_POINTER(thread));
	return thread;
}

static metric_id define(struct catalog *catalog, const char *name, const char *suffix,
			const char *description, struct metric metric)
{
	g_autofree char *full = g_strdelimit(g_strconcat(name, suffix, NULL), ",", ';');

	metric.name = catalog_intern_string(catalog, full);
	metric.description = catalog_intern_string(catalog, description);
	return catalog_intern_metric(catalog, &metric);
}

static metric_id metric_of(struct catalog *catalog, const struct tau_entry *entry,
			   const struct tau_file *file, bool is_first)
{
	const char *name = tau_metadata(file, "Metric Name") ?: file->metric ?: entry->metric;
	const char *unit = tau_metadata(file, TAU_UNIT_KEY);
	const char *unsummed = tau_metadata(file, TAU_UNSUMMED_KEY);
	struct metric metric = { .parent = catalog_find_metric(
					 catalog, tau_metadata(file, TAU_PARENT_KEY) ?: "") };

	if (!name || !*name || (is_first && tau_is_wall_time(name)))
		name = "time";
	if (tau_is_wall_time(name) || g_str_has_suffix(name, "_TIME"))
		metric.unit = UNIT_SECONDS;
	for (enum unit each = UNIT_COUNT; unit && each <= UNIT_RATIO; each++)
		if (g_strcmp0(unit, unit_name(each)) == 0)
			metric.unit = each;
	if (unsummed) {
		metric.flags = METRIC_ESTIMATED;
		metric.caveat = catalog_intern_string(
			catalog, "its values do not add up, so only a function's self value on one "
				 "thread is right");
	}
	return define(catalog, name, "", NULL, metric);
}

/* A metric beside a timer's, in the same unit. */
static metric_id companion_of(struct catalog *catalog, metric_id metric, const char *suffix,
			      const char *description, enum value_type type)
{
	const struct metric *timer = catalog_metric(catalog, metric);

	return define(catalog, catalog_string(catalog, timer->name), suffix, description,
		      (struct metric){ .unit = timer->unit, .parent = NO_ID, .type = type });
}

static void add_rows(struct joiner *joiner, const struct tau_file *file, metric_id metric,
		     thread_id thread, bool takes_calls)
{
	struct catalog *catalog = joiner->catalog;
	const double scale =
		catalog_metric(catalog, metric)->unit == UNIT_SECONDS ? TAU_UNITS_PER_SECOND : 1;
	const metric_id visits =
		takes_calls ? define(catalog, "visits", "", "calls",
				     (struct metric){ .parent = NO_ID, .type = VALUE_INTEGER })
			    : NO_ID;

	for (size_t i = 0; i < file->rows->len; i++) {
		const struct tau_row *row = file->rows->pdata[i];
		const struct inclusive inclusive = { metric, row->node, thread,
						     row->inclusive / scale };

		if (row->exclusive != 0)
			profile_add(joiner->profile,
				    row->is_sampled ? companion_of(catalog, metric, "_sampled",
								   "what TAU's samples saw of it",
								   VALUE_DOUBLE)
						    : metric,
				    row->node, thread, row->exclusive / scale);
		if (row->is_sampled)
			continue;
		if (takes_calls && row->calls != 0)
			profile_add(joiner->profile, visits, row->node, thread, row->calls);
		if (tau_row_depth(row) == 1)
			g_array_append_val(joiner->inclusives, inclusive);
	}
}

/* NULL if its name is taken, or there are too many. */
static const struct composite *statistics_named(struct joiner *joiner, const char *label)
{
	g_autofree struct composite *statistics = NULL;
	struct catalog *catalog = joiner->catalog;

	if (g_hash_table_contains(joiner->events, label))
		return g_hash_table_lookup(joiner->events, label);

	g_autofree char *name = g_strdelimit(g_strdup(label), ",", ';');
	const bool is_size =
		g_str_has_prefix(name, "Message size") || g_str_has_prefix(name, "Bytes ");
	const struct metric metric = { catalog_intern_string(catalog, name),
				       catalog_intern_string(catalog, "a user event of TAU's"),
				       .unit = is_size ? UNIT_BYTES : UNIT_COUNT, .parent = NO_ID,
				       .type = VALUE_STATISTICS };

	statistics = g_new(struct composite, 1);
	if (!*name ||
	    catalog_count(catalog, TABLE_METRICS) + NAMED_PARTS > IMPORT_MAX_METRICS / 2 ||
	    !composite_define(catalog, &metric, statistics, NULL)) {
		g_clear_pointer(&statistics, g_free);
		joiner->lost_events++;
	}
	g_hash_table_insert(joiner->events, g_strdup(label), statistics);
	return g_steal_pointer(&statistics);
}

/* An event with a path is also part of the one without, of which only the rest is added. */
static void add_events(struct joiner *joiner, const struct tau_file *file, thread_id thread)
{
	struct tau_event *events = (struct tau_event *)file->events->data;
	g_autoptr(GHashTable) totals = g_hash_table_new(g_str_hash, g_str_equal);
	const node_id anywhere =
		catalog_intern_node(joiner->catalog, ROOT_NODE,
				    catalog_intern_marker(joiner->catalog, WHOLE_THREAD_NAME));

	for (size_t i = 0; i < file->events->len; i++)
		if (!events[i].path)
			g_hash_table_insert(totals, events[i].name, &events[i].values);
	for (size_t i = 0; i < file->events->len; i++) {
		struct statistics *total = g_hash_table_lookup(totals, events[i].name);

		if (events[i].path && total) {
			total->count -= events[i].values.count;
			total->sum -= events[i].values.sum;
			total->squares -= events[i].values.squares;
		}
	}
	for (size_t i = 0; i < file->events->len; i++) {
		const struct tau_event *event = &events[i];
		const struct tau_row *row =
			event->path ? g_hash_table_lookup(file->by_path, event->path) : NULL;
		const struct composite *statistics =
			event->values.count > 0 ? statistics_named(joiner, event->name) : NULL;

		if (statistics)
			statistics_add(joiner->profile, statistics, row ? row->node : anywhere,
				       thread, event->values);
	}
}

static bool add_file(struct joiner *joiner, const struct tau_entry *entry, GError **error)
{
	g_autoptr(TauFile) file = tau_file_read(joiner->import, joiner->frames, entry->path, error);
	const uint32_t threads = catalog_count(joiner->catalog, TABLE_THREADS);
	struct tau_gaps gaps;

	if (!file)
		return false;
	if (tau_metadata(file, TAU_UNSUMMED_KEY))
		tau_drop_paths(file);
	if (!tau_place_rows(joiner->import, file, &gaps, error))
		return false;

	const thread_id thread = thread_of(joiner, entry, file);
	const bool is_new = thread == threads;
	const metric_id metric = metric_of(joiner->catalog, entry, file, joiner->metric_count == 1);

	if (thread >= IMPORT_MAX_LOCATIONS || metric >= IMPORT_MAX_METRICS)
		return fail(error, "there are more than the limits of %d threads and %d metrics",
			    IMPORT_MAX_LOCATIONS, IMPORT_MAX_METRICS);
	add_rows(joiner, file, metric, thread, is_new && !tau_metadata(file, TAU_CALLS_KEY));
	joiner->contradictions += gaps.contradictions;
	joiner->has_paths |= gaps.has_paths;
	/* The other metrics' files repeat all this. */
	if (is_new) {
		add_events(joiner, file, thread);
		joiner->cut_rows += gaps.cut_rows;
		joiner->repeating_rows += file->repeating_rows;
		joiner->lost_metadata += file->lost_metadata;
	}
	return true;
}

static void add_inclusives(struct joiner *joiner)
{
	for (size_t i = 0; i < joiner->inclusives->len; i++) {
		const struct inclusive *cell =
			&g_array_index(joiner->inclusives, struct inclusive, i);
		const metric_id metric = companion_of(
			joiner->catalog, cell->metric, "_inclusive",
			"TAU's inclusive value, on the thread with the most", VALUE_MAXIMUM);

		profile_add(joiner->profile, metric, cell->node, cell->thread, cell->value);
	}
}

static void add_losses(const struct joiner *joiner, size_t files)
{
	const size_t due = joiner->metric_count * catalog_count(joiner->catalog, TABLE_THREADS);
	const struct {
		const char *name;
		size_t amount;
		const char *text;
	} losses[] = {
		{ "cut_paths", joiner->cut_rows,
		  "of TAU's rows lack call paths, so totals lack callees: `-m time_inclusive` has "
		  "TAU's own, and TAU_CALLPATH=1 TAU_CALLPATH_DEPTH=100 records whole paths" },
		{ "contradictory_rows", joiner->contradictions,
		  "flat rows hold less than their call paths, which were scaled down to them" },
		{ "repeating_rows", joiner->repeating_rows,
		  "rows that split timers by parameter or call site were left out" },
		{ "lost_metadata", joiner->lost_metadata,
		  "files have malformed metadata, which was read only up to the fault" },
		{ "lost_user_events", joiner->lost_events,
		  "user events were left out: they are too many, or named like a metric" },
		{ "missing_files", due > files ? due - files : 0,
		  "files are missing from MULTI__ directories: those metrics lack threads" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(losses); i++)
		add_loss(joiner->catalog, 0, "", losses[i].name, (double)losses[i].amount,
			 losses[i].text);
}

/* TAU does not tell the job's size, but a gap in the ranks can be shown. */
static void note_job_size(struct catalog *catalog)
{
	const uint32_t count = catalog_count(catalog, TABLE_PROCESSES);
	int32_t size = 0;

	for (process_id id = 0; id < count; id++)
		size = MAX(size, catalog_process(catalog, id)->rank + 1);
	for (process_id id = 0; count > 1 && id < count; id++)
		catalog_edit_process(catalog, id)->job_size = size;
	if (count > 1 && (uint32_t)size > count)
		catalog_set_fact(catalog, 0, FACT_RECORDING, "other_ranks",
				 "Their profile files are not in the directory");
}

static GHashTable *table_by_name(GDestroyNotify free_value)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

bool import_tau(struct import *import, GError **error)
{
	g_autoptr(GArray) files = tau_list_files(import->path, error);
	g_autoptr(GHashTable) frames = table_by_name(NULL);
	g_autoptr(GHashTable) locations = table_by_name(NULL);
	g_autoptr(GHashTable) events = table_by_name(g_free);
	g_autoptr(GArray) inclusives = g_array_new(FALSE, FALSE, sizeof(struct inclusive));
	struct joiner joiner = { import,    import->catalog, writer_profile(import->writer),
				 frames,    locations,	     events,
				 inclusives };

	if (!files)
		return false;
	if (files->len == 0)
		return fail(error, "its MULTI__ directories hold no profile.N.C.T files");
	for (size_t i = 0; i < files->len; i++) {
		const struct tau_entry *entry = &g_array_index(files, struct tau_entry, i);

		joiner.metric_count += i == 0 || g_strcmp0(entry->metric, entry[-1].metric) != 0;
		if (!add_file(&joiner, entry, error)) {
			g_prefix_error(error, "%s%s", entry->name, *entry->name ? ": " : "");
			return false;
		}
	}
	if (joiner.cut_rows)
		add_inclusives(&joiner);
	if (!joiner.has_paths)
		import_without_paths(import);
	add_losses(&joiner, files->len);
	note_job_size(import->catalog);
	return true;
}

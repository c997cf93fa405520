/* Floating-point exceptions: traps by instruction, and sticky flags by thread. */
#include <inttypes.h>
#include <string.h>

#include "analyze/mpi/streams.h"
#include "analyze/summary/sections.h"
#include "analyze/views/columns.h"
#include "analyze/views/views.h"
#include "base/clock.h"

#define SUMMARY_ROWS 5

/* The events of one kind at one instruction, or in one thread. */
struct finding {
	struct finding_key {
		string_id kind, evidence;
		uint32_t place; /* a frame_id or a thread_id */
	} key;
	node_id node; /* of the first event */
	int64_t first;
	uint64_t count;
	GHashTable *threads;
};

static guint hash_key(const void *pointer)
{
	const struct finding_key *key = pointer;

	return (key->place * 31 + key->kind) * 31 + key->evidence;
}

static gboolean keys_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct finding_key));
}

static void free_finding(void *finding)
{
	g_hash_table_unref(((struct finding *)finding)->threads);
	g_free(finding);
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = *(struct finding *const *)left,
			     *b = *(struct finding *const *)right;

	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return (a->first > b->first) - (a->first < b->first);
}

/* All are, unless -m names some. */
static bool is_selected(const struct selection *selection, string_id kind)
{
	bool names_some = false;

	for (uint32_t i = 0; selection->query->metrics && i < selection->metric_count; i++) {
		const char *name = metric_name(selection->catalog, selection->metrics[i]);

		if (g_str_has_prefix(name, "fpe_"))
			names_some = true;
		if (g_str_equal(name, "fpe") ||
		    (g_str_has_prefix(name, "fpe_") &&
		     g_str_equal(name + strlen("fpe_"), catalog_string(selection->catalog, kind))))
			return true;
	}
	return !names_some;
}

static void add_event(GHashTable *index, GPtrArray *findings, struct finding_key key,
		      const struct event *event)
{
	struct finding *finding = g_hash_table_lookup(index, &key);

	if (!finding) {
		finding = g_new(struct finding, 1);
		*finding = (struct finding){ key, event->node, event->time, 0,
					     g_hash_table_new(NULL, NULL) };
		g_hash_table_add(index, finding);
		g_ptr_array_add(findings, finding);
	}
	finding->count++;
	finding->first = MIN(finding->first, event->time);
	g_hash_table_add(finding->threads, GUINT_TO_POINTER(event->thread));
}

/* -1 unless the stream has such a field, and it holds strings. */
static int string_field(const struct catalog *catalog, stream_id stream, const char *name)
{
	const int field = stream == NO_ID ? -1 : catalog_find_field(catalog, stream, name);

	return field >= 0 && catalog_stream(catalog, stream)->fields[field].kind == FIELD_STRING
		       ? field
		       : -1;
}

/* Of struct finding, the most frequent and then the earliest first. NULL on error. */
static GPtrArray *collect(const struct selection *selection, const char *stream_name,
			  bool by_thread, GError **error)
{
	const struct catalog *catalog = selection->catalog;
	const stream_id stream = catalog_find_stream(catalog, stream_name);
	const int kind = string_field(catalog, stream, "kind");
	const int evidence = string_field(catalog, stream, "evidence");
	g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(free_finding);

	if (kind < 0 || evidence < 0)
		return g_steal_pointer(&findings);

	g_autofree bool *streams = only_streams(catalog, stream, NO_ID);

	g_autoptr(GHashTable) index = g_hash_table_new(hash_key, keys_equal);
	g_autoptr(SelectionScan) scan = selection_scan_open(selection, streams, false);
	GError *failure = NULL;

	for (const struct event *event; (event = selection_scan_next(scan, &failure));) {
		const struct finding_key key = {
			(string_id)event->fields[kind], (string_id)event->fields[evidence],
			by_thread ? event->thread : catalog_node(catalog, event->node)->frame
		};

		if (event->node != ROOT_NODE && is_selected(selection, key.kind))
			add_event(index, findings, key, event);
	}
	if (!pass_failure(failure, error))
		return NULL;
	g_ptr_array_sort(findings, compare_findings);
	return g_steal_pointer(&findings);
}

static struct result *add_table(struct report *report, const struct selection *selection,
				const char *subject, uint32_t rows)
{
	struct result *result = add_titled_table(report, selection, subject, rows);

	result_column(result, (struct column){ "kind", COLUMN_TEXT });
	return result;
}

static void add_traps(struct report *report, const struct selection *selection,
		      const GPtrArray *findings, uint32_t rows)
{
	const struct catalog *catalog = selection->catalog;
	struct result *result = add_table(report, selection, "Floating-point exceptions", rows);

	result_column(result, (struct column){ "count", COLUMN_AMOUNT, UNIT_COUNT });
	result_column(result, (struct column){ "threads", COLUMN_AMOUNT, UNIT_COUNT });
	result_column(result, (struct column){ "first", COLUMN_AMOUNT, UNIT_SECONDS });
	add_place_columns(result, "line");
	add_function_columns(result, 0);
	result_column(result, (struct column){ "address", COLUMN_TEXT, .flags = COLUMN_FAINT });
	result_column(result, (struct column){ "evidence", .flags = COLUMN_DATA_ONLY });
	for (size_t i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];
		const struct site *site = leaf_site(catalog, finding->node);

		result_row(result)->weight = (double)finding->count;
		result_text(result, catalog_string(catalog, finding->key.kind));
		result_number(result, (double)finding->count);
		result_number(result, g_hash_table_size(finding->threads));
		result_number(result, (double)finding->first / NS_PER_SECOND);
		put_place(result, catalog, site->file, site->line);
		put_function(result, catalog, site->function);
		result_printf(result, "0x%" PRIx64,
			      catalog_frame(catalog, finding->key.place)->address);
		result_text(result, catalog_string(catalog, finding->key.evidence));
	}
}

static void add_flags(struct report *report, const struct selection *selection,
		      const GPtrArray *findings, uint32_t rows)
{
	const struct catalog *catalog = selection->catalog;
	struct result *result = add_table(
		report, selection, "Floating-point flags: raised by then, but not there", rows);
	bool has_ranks = false;

	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_PROCESSES); i++)
		has_ranks |= catalog_process(catalog, i)->rank != NO_RANK;
	result_column(result, (struct column){ "rank", COLUMN_INTEGER,
					       .flags = has_ranks ? 0 : COLUMN_DATA_ONLY });
	result_column(result, (struct column){ "process", COLUMN_INTEGER });
	result_column(result, (struct column){ "thread", COLUMN_INTEGER });
	result_column(result, (struct column){ "command", COLUMN_TEXT });
	result_column(result, (struct column){ "seen_by", COLUMN_AMOUNT, UNIT_SECONDS });
	result_column(result, (struct column){ "evidence", COLUMN_TEXT, .flags = COLUMN_FAINT });
	result_column(result, (struct column){ "then_in", COLUMN_SYMBOL });
	for (size_t i = 0; i < findings->len; i++) {
		const struct finding *finding = findings->pdata[i];
		const struct thread *thread = catalog_thread(catalog, finding->key.place);
		const struct process *process = catalog_process(catalog, thread->process);

		result_row(result);
		result_text(result, catalog_string(catalog, finding->key.kind));
		result_number(result, process->rank == NO_RANK ? NAN : (double)process->rank);
		result_number(result, process->pid);
		result_number(result, thread->tid);
		result_text(result, catalog_string(catalog, thread->name));
		result_number(result, (double)finding->first / NS_PER_SECOND);
		result_text(result, catalog_string(catalog, finding->key.evidence));
		result_text(result,
			    function_name(catalog, leaf_site(catalog, finding->node)->function));
	}
}

static char *describe_absence(const struct selection *selection)
{
	g_autofree char *filters = selection_describe(selection);
	const char *kinds = model_fact(selection->model, "fpe_kinds");

	if (*filters || selection->query->metrics || selection->query->by)
		return g_strdup("a part of the selection had no floating-point exceptions");
	if (kinds)
		return g_strdup_printf("no floating-point exceptions occurred (%s)", kinds);
	return g_strdup("no floating-point exceptions were seen: no thread had a flag set");
}

static bool add_tables(const struct selection *selection, struct report *report, bool brief,
		       GError **error)
{
	const bool trapped = catalog_find_stream(selection->catalog, "fpe_traps") != NO_ID;
	const uint32_t rows = brief ? SUMMARY_ROWS : DEFAULT_ROWS;
	g_autoptr(GPtrArray) traps = collect(selection, "fpe_traps", false, error);
	g_autoptr(GPtrArray) flags = traps ? collect(selection, "fpe_flags", true, error) : NULL;

	if (!flags)
		return false;
	if (traps->len || (trapped && !brief))
		add_traps(report, selection, traps, rows);
	if (flags->len || (!trapped && !brief))
		add_flags(report, selection, flags, rows);
	if (!traps->len && !flags->len) {
		g_autofree char *absence = describe_absence(selection);

		report_note(report, "%s", absence);
	}
	return true;
}

static bool was_recorded(const struct selection *selection)
{
	return catalog_find_stream(selection->catalog, "fpe_flags") != NO_ID;
}

bool ranks_by_flags(const struct selection *selection)
{
	return g_str_has_prefix(metric_name(selection->catalog, selection->metrics[0]), "fpe") &&
	       was_recorded(selection) &&
	       catalog_find_stream(selection->catalog, "fpe_traps") == NO_ID;
}

bool view_fpe(const struct selection *selection, struct report *report, GError **error)
{
	if (!was_recorded(selection))
		return fail(error,
			    "%s holds nothing on floating-point exceptions: record with -e fpe, or "
			    "with -e fpe=trap for their lines and counts",
			    selection->model->path);
	return add_tables(selection, report, false, error);
}

bool summarize_fpe(const struct selection *selection, struct report *report, GError **error)
{
	return !was_recorded(selection) || add_tables(selection, report, true, error);
}

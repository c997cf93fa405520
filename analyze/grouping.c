#include "analyze/grouping.h"

#include <string.h>

#include "analyze/owners.h"

/* The ways to name a thread, in the order that groups are sorted by. */
enum aspect {
	ASPECT_USER,
	ASPECT_JOB,
	ASPECT_CGROUP,
	ASPECT_RANK,
	ASPECT_HOST,
	ASPECT_PID,
	ASPECT_PROCESS, /* tells processes apart that had the same pid */
	ASPECT_TID,
	ASPECT_THREAD,
	ASPECT_COUNT,
};

#define PROCESS_ASPECTS \
	(1 << ASPECT_RANK | 1 << ASPECT_HOST | 1 << ASPECT_PID | 1 << ASPECT_PROCESS)

/* The first aspects are texts. */
static const struct {
	const char *key;
	char *(*of)(const struct catalog *catalog, const struct process *process);
	const char *unknown;
} texts[] = {
	[ASPECT_USER] = { "user", owner_user, "unknown user" },
	[ASPECT_JOB] = { "job", owner_job, "no job" },
	[ASPECT_CGROUP] = { "cgroup", owner_cgroup, "unknown cgroup" },
};

#define TEXT_ASPECTS ((enum aspect)G_N_ELEMENTS(texts))

struct grouping {
	const char *name;
	unsigned aspects; /* a bit for each that a group's threads agree in */
};

static const struct grouping groupings[] = {
	{ "host", 1 << ASPECT_HOST },
	{ "rank", 1 << ASPECT_RANK },
	{ "process", PROCESS_ASPECTS },
	{ "thread", PROCESS_ASPECTS | 1 << ASPECT_TID | 1 << ASPECT_THREAD },
	{ "user", 1 << ASPECT_USER },
	{ "job", 1 << ASPECT_JOB },
	{ "cgroup", 1 << ASPECT_CGROUP },
};

struct member {
	uint32_t key[ASPECT_COUNT];
	thread_id thread;
};

const struct grouping *grouping_find(const char *name, GError **error)
{
	return FIND_CHOICE(groupings, "--by", name, error);
}

const struct grouping *grouping_by_user_and_job(void)
{
	static const struct grouping both = { "user and job", 1 << ASPECT_USER | 1 << ASPECT_JOB };

	return &both;
}

static bool agrees_in(const struct grouping *by, enum aspect aspect)
{
	return by->aspects & 1U << aspect;
}

static struct member member_of(const struct catalog *catalog, const struct grouping *by,
			       thread_id id)
{
	const struct thread *thread = catalog_thread(catalog, id);
	const struct process *process = catalog_process(catalog, thread->process);
	struct member member = {
		{ [ASPECT_RANK] = (uint32_t)process->rank,
		  process->host,
		  (uint32_t)process->pid,
		  thread->process,
		  (uint32_t)thread->tid,
		  id },
		id,
	};

	for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
		if (!agrees_in(by, aspect))
			member.key[aspect] = 0;
	return member;
}

static char *text_of(const struct catalog *catalog, enum aspect aspect, thread_id thread)
{
	return texts[aspect].of(catalog,
				catalog_process(catalog, catalog_thread(catalog, thread)->process));
}

/* Numbers in them go by value, and the empty one is last. */
static int compare_texts(const void *left, const void *right)
{
	const char *a = *(char *const *)left, *b = *(char *const *)right;

	return !*a || !*b ? !*a - !*b : strverscmp(a, b);
}

/* Sets one aspect of the members' keys to the place of their text among all. */
static void number_texts(const struct catalog *catalog, enum aspect aspect, struct member *members,
			 uint32_t count)
{
	g_autoptr(GPtrArray) own = g_ptr_array_new_full(count, g_free);
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
	guint distinct;

	for (uint32_t i = 0; i < count; i++) {
		g_ptr_array_add(own, text_of(catalog, aspect, members[i].thread));
		g_hash_table_add(places, own->pdata[i]);
	}

	g_autofree void **sorted = g_hash_table_get_keys_as_array(places, &distinct);

	qsort(sorted, distinct, sizeof(*sorted), compare_texts);
	for (guint i = 0; i < distinct; i++)
		g_hash_table_insert(places, sorted[i], GUINT_TO_POINTER(i));
	for (uint32_t i = 0; i < count; i++)
		members[i].key[aspect] =
			GPOINTER_TO_UINT(g_hash_table_lookup(places, own->pdata[i]));
}

static void note_unknown(enum aspect aspect, const struct selection *selection,
			 struct report *report)
{
	bool has_any = false, has_bare_number = false;

	for (uint32_t i = 0; i < selection->thread_count; i++) {
		g_autofree char *text = text_of(selection->catalog, aspect, selection->threads[i]);

		has_any |= *text != '\0';
		has_bare_number |= *text && !text[strspn(text, G_CSET_DIGITS)];
	}
	if (!has_any && selection->thread_count)
		report_note(report, "%s tells the %s of none of these processes",
			    selection->model->path, texts[aspect].key);
	if (has_bare_number && aspect == ASPECT_USER)
		report_note(report,
			    "%s lacks the names of the users that are shown by number: it is "
			    "unfinished, or from an earlier perfk, or its host knew none",
			    selection->model->path);
}

void grouping_note_unknowns(const struct grouping *by, const struct selection *selection,
			    struct report *report)
{
	for (enum aspect aspect = 0; by && aspect < TEXT_ASPECTS; aspect++)
		if (agrees_in(by, aspect))
			note_unknown(aspect, selection, report);
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	for (size_t i = 0; i < ASPECT_COUNT; i++)
		if (a->key[i] != b->key[i])
			return a->key[i] < b->key[i] ? -1 : 1;
	return 0;
}

static void add_label(struct group *group, const char *key, const char *text, double number)
{
	group->labels[group->label_count++] = (struct label){ key, { text, number } };
}

static void name_owner(struct group *group, enum aspect aspect, GString *title)
{
	char *text = text_of(group->selection.catalog, aspect, group->selection.threads[0]);

	group->texts[group->label_count] = text;
	add_label(group, texts[aspect].key, text, NAN);
	if (*text)
		g_string_append_printf(title, "%s %s, ", texts[aspect].key, text);
	else
		g_string_append_printf(title, "%s, ", texts[aspect].unknown);
}

static void name_group(struct group *group, const struct grouping *by)
{
	const struct catalog *catalog = group->selection.catalog;
	const struct thread *thread = catalog_thread(catalog, group->selection.threads[0]);
	const struct process *process = catalog_process(catalog, thread->process);
	const char *host = catalog_string(catalog, catalog_host(catalog, process->host)->name);
	const char *name = catalog_string(catalog, agrees_in(by, ASPECT_THREAD) ? thread->name
										: process->name);
	const bool is_process = agrees_in(by, ASPECT_PROCESS);
	GString *title = g_string_new(NULL);

	for (enum aspect aspect = 0; aspect < TEXT_ASPECTS; aspect++)
		if (agrees_in(by, aspect))
			name_owner(group, aspect, title);
	if (agrees_in(by, ASPECT_HOST)) {
		add_label(group, "host", host, NAN);
		if (!is_process || catalog_count(catalog, TABLE_HOSTS) > 1)
			g_string_append_printf(title, "host %s, ", host);
	}
	if (agrees_in(by, ASPECT_RANK)) {
		add_label(group, "rank", NULL,
			  process->rank == NO_RANK ? NAN : (double)process->rank);
		if (process->rank != NO_RANK)
			g_string_append_printf(title, "rank %d, ", process->rank);
		else if (!is_process)
			g_string_append(title, "no rank, ");
	}
	if (is_process) {
		add_label(group, "process", NULL, process->pid ? (double)process->pid : NAN);
		if (process->pid)
			g_string_append_printf(title, "process %d, ", process->pid);
		else if (process->rank == NO_RANK)
			g_string_append(title, "unknown process, ");
	}
	if (agrees_in(by, ASPECT_THREAD)) {
		add_label(group, "thread", NULL, thread->tid);
		g_string_append_printf(title, "thread %d, ", thread->tid);
	}
	g_string_truncate(title, title->len - strlen(", "));
	if (is_process) {
		add_label(group, "command", name, NAN);
		if (*name)
			g_string_append_printf(title, " (%s)", name);
	}
	group->title = g_string_free(title, FALSE);
}

static struct group *group_create(const struct selection *selection, const struct grouping *by,
				  const struct member *members, uint32_t count)
{
	struct group *group = g_new0(struct group, 1);
	thread_id *threads = g_new0(thread_id, count);

	for (uint32_t i = 0; i < count; i++)
		threads[i] = members[i].thread;
	group->selection = *selection;
	group->selection.by = NULL;
	group->selection.threads = threads;
	group->selection.thread_count = count;
	name_group(group, by);
	return group;
}

static void group_destroy(void *pointer)
{
	struct group *group = pointer;

	g_free((void *)group->selection.threads);
	for (uint32_t i = 0; i < group->label_count; i++)
		g_free(group->texts[i]);
	g_free(group->title);
	g_free(group);
}

GPtrArray *selection_split(const struct selection *selection, const struct grouping *by)
{
	const uint32_t count = selection->thread_count;
	g_autofree struct member *members = g_new(struct member, count + 1);
	GPtrArray *groups = g_ptr_array_new_with_free_func(group_destroy);

	for (uint32_t i = 0; i < count; i++)
		members[i] = member_of(selection->catalog, by, selection->threads[i]);
	for (enum aspect aspect = 0; aspect < TEXT_ASPECTS; aspect++)
		if (agrees_in(by, aspect))
			number_texts(selection->catalog, aspect, members, count);
	qsort(members, count, sizeof(*members), compare_members);
	for (uint32_t first = 0, end = 0; first < count; first = end) {
		while (end < count && compare_members(&members[first], &members[end]) == 0)
			end++;
		g_ptr_array_add(groups, group_create(selection, by, members + first, end - first));
	}
	return groups;
}

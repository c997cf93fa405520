#include "analyze/flow/groups.h"

#include <stdlib.h>

#include "analyze/compare.h"
#include "analyze/format.h"
#include "analyze/mpi/names.h"
#include "store/id_index.h"

enum {
	TITLE_RANKS = 40 /* characters */
};

static void group_destroy(void *data)
{
	struct flow_group *group = data;

	if (!group)
		return;
	skeleton_destroy(group->skeleton);
	g_array_unref(group->threads);
	g_free(group->ranks);
	g_free(group->title);
	g_free(group);
}

bool item_polls(const struct skeleton *skeleton, uint32_t index, const struct catalog *catalog)
{
	const struct skeleton_item *item = skeleton_at(skeleton, index);
	const char *name = catalog_string(catalog, item[item->kind == ITEM_LOOP].function);

	return meaning_of_call(name).polls;
}

bool *skeleton_focus(const struct skeleton *skeleton, const struct selection *selection)
{
	bool *kept = g_new0(bool, skeleton->items->len);

	for (uint32_t i = skeleton->items->len; i-- > 0;) {
		const struct skeleton_item *item = skeleton_at(skeleton, i);

		kept[i] |= !selection->focus || item->kind == ITEM_GAP ||
			   (item->kind == ITEM_CALL && selection_holds_path(selection, item->path));
		if (item->parent != NO_ID)
			kept[item->parent] |= kept[i];
	}
	return kept;
}

/* A group for each thread that has calls. */
static GPtrArray *read_threads(const struct selection *selection, GError **error)
{
	struct reader *reader = selection->model->reader;
	g_autoptr(Communicators) communicators = communicators_read(reader, error);
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_destroy);

	if (!communicators)
		return NULL;
	for (uint32_t i = 0; i < selection->thread_count; i++) {
		g_autoptr(Skeleton) skeleton =
			skeleton_read(reader, communicators, selection->threads[i], error);

		if (!skeleton)
			return NULL;
		if (skeleton->items->len <= 1)
			continue;

		struct flow_group *group = g_new0(struct flow_group, 1);

		group->skeleton = g_steal_pointer(&skeleton);
		group->threads = g_array_new(FALSE, FALSE, sizeof(thread_id));
		g_array_append_val(group->threads, selection->threads[i]);
		g_ptr_array_add(groups, group);
	}
	return g_steal_pointer(&groups);
}

static GPtrArray *items_with_peers(const GPtrArray *groups)
{
	GPtrArray *items = g_ptr_array_new();

	for (guint i = 0; i < groups->len; i++) {
		const struct flow_group *group = groups->pdata[i];

		for (uint32_t k = 0; k < group->skeleton->items->len; k++)
			if (skeleton_at(group->skeleton, k)->peers.count)
				g_ptr_array_add(items, skeleton_at(group->skeleton, k));
	}
	return items;
}

/* A halo's peers are alike as distances and a master is as a rank: each site takes the better. */
static void choose_namings(const GPtrArray *groups)
{
	g_autoptr(GPtrArray) items = items_with_peers(groups);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) savings = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < items->len; i++) {
		const struct skeleton_item *item = items->pdata[i];
		const uint64_t site = hash_mix(item_site(item));
		int saving = GPOINTER_TO_INT(g_hash_table_lookup(savings, GSIZE_TO_POINTER(site)));

		for (int naming = 0; naming < PEER_NAMINGS; naming++)
			if (g_hash_table_add(seen, GSIZE_TO_POINTER(site + naming +
								    item->peers.digest[naming])))
				saving += naming == PEERS_ABSOLUTE ? 1 : -1;
		g_hash_table_insert(savings, GSIZE_TO_POINTER(site), GINT_TO_POINTER(saving));
	}
	for (guint i = 0; i < items->len; i++) {
		struct skeleton_item *item = items->pdata[i];
		const void *site = GSIZE_TO_POINTER(hash_mix(item_site(item)));

		if (GPOINTER_TO_INT(g_hash_table_lookup(savings, site)) > 0)
			item->peers.naming = PEERS_RELATIVE;
	}
}

static GBytes *structure_of(const struct skeleton *skeleton, const struct catalog *catalog)
{
	GByteArray *bytes = g_byte_array_new();

	for (uint32_t i = 0; i < skeleton->items->len; i++) {
		const struct skeleton_item *item = skeleton_at(skeleton, i);
		const uint64_t words[] = {
			id_pair(item->kind, item->depth),
			item_site(item),
			item_polls(skeleton, i, catalog) ? 0 : (uint64_t)item->count,
			peers_digest(&item->peers),
		};

		g_byte_array_append(bytes, (const guint8 *)words, sizeof(words));
	}
	return g_byte_array_free_to_bytes(bytes);
}

static void add_item(struct skeleton_item *sum, const struct skeleton_item *item)
{
	sum->count += item->count;
	sum->entries += item->entries;
	sum->time += item->time;
	sum->before += item->before;
	sum->inside += item->inside;
	sum->bytes += item->bytes;
	sum->least_time = MIN(sum->least_time, item->least_time);
	sum->most_time = MAX(sum->most_time, item->most_time);
	sum->least_bytes = MIN(sum->least_bytes, item->least_bytes);
	sum->most_bytes = MAX(sum->most_bytes, item->most_bytes);
	sum->more_files |= item->more_files || sum->file != item->file;
}

static void join(struct flow_group *group, const struct flow_group *other)
{
	const struct skeleton *skeleton = other->skeleton;

	for (uint32_t i = 0; i < skeleton->items->len; i++)
		add_item(skeleton_at(group->skeleton, i), skeleton_at(skeleton, i));
	g_array_append_vals(group->skeleton->edges, skeleton->edges->data, skeleton->edges->len);
	g_array_append_vals(group->threads, other->threads->data, other->threads->len);
}

static int compare_edges(const void *left, const void *right)
{
	const struct skeleton_edge *a = left, *b = right;
	const uint64_t x = (uint64_t)a->from << 32 | a->to, y = (uint64_t)b->from << 32 | b->to;

	return (x > y) - (x < y);
}

static void take_means(struct skeleton *skeleton, double members)
{
	struct skeleton_edge *edges = (struct skeleton_edge *)skeleton->edges->data;
	guint kept = 0;

	for (uint32_t i = 0; i < skeleton->items->len; i++) {
		struct skeleton_item *item = skeleton_at(skeleton, i);
		double *sums[] = { &item->count,  &item->entries, &item->time,
				   &item->before, &item->inside,  &item->bytes };

		for (size_t k = 0; k < G_N_ELEMENTS(sums); k++)
			*sums[k] /= members;
	}
	g_array_sort(skeleton->edges, compare_edges);
	for (guint i = 0; i < skeleton->edges->len; i++) {
		if (kept && compare_edges(&edges[kept - 1], &edges[i]) == 0) {
			edges[kept - 1].count += edges[i].count;
			edges[kept - 1].time += edges[i].time;
		} else {
			edges[kept++] = edges[i];
		}
	}
	for (guint i = 0; i < kept; i++) {
		edges[i].count /= members;
		edges[i].time /= members;
	}
	g_array_set_size(skeleton->edges, kept);
}

static void name_group(struct flow_group *group, const struct catalog *catalog)
{
	const thread_id *threads = (const thread_id *)group->threads->data;
	const struct thread *first = catalog_thread(catalog, threads[0]);
	const struct process *process = catalog_process(catalog, first->process);
	g_autofree int32_t *ranks = g_new(int32_t, group->threads->len);
	GString *title = g_string_new(NULL);
	size_t count = 0;

	for (guint i = 0; i < group->threads->len; i++) {
		ranks[count] =
			catalog_process(catalog, catalog_thread(catalog, threads[i])->process)
				->rank;
		count += ranks[count] >= 0;
	}
	qsort(ranks, count, sizeof(*ranks), compare_int32);
	group->ranks = format_ranges(ranks, count, SIZE_MAX);
	if (count) {
		g_autofree char *list = format_ranges(ranks, count, TITLE_RANKS);

		g_string_printf(title, "%s %s", ranks[0] == ranks[count - 1] ? "rank" : "ranks",
				list);
	} else {
		g_string_printf(title, "%s (pid %d)", catalog_string(catalog, process->name),
				process->pid);
	}
	if (first->tid != process->pid)
		g_string_append_printf(title, ", thread %d", first->tid);
	if (count < group->threads->len && group->threads->len > 1)
		g_string_append_printf(title, " and %zu alike",
				       group->threads->len - MAX(count, 1));
	group->title = g_string_free(title, FALSE);
	for (uint32_t i = 0; i < group->skeleton->items->len; i++)
		group->has_mpi |= g_str_has_prefix(
			catalog_string(catalog, skeleton_at(group->skeleton, i)->function), "MPI_");
}

static int compare_groups(const void *left, const void *right)
{
	const struct flow_group *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->has_mpi != b->has_mpi)
		return b->has_mpi - a->has_mpi;
	return (a->threads->len < b->threads->len) - (a->threads->len > b->threads->len);
}

static bool check_selection(const struct selection *selection, GError **error)
{
	if (!flow_is_available(selection->model->reader))
		return fail(
			error,
			"%s holds neither flow graphs nor a trace: record with `perfk record -e "
			"mpi --flow -- COMMAND`, or with --trace and -e mpi or -e io",
			selection->model->path);
	if (selection->query->time || selection->query->phase)
		return fail_usage(error,
				  "a flow graph sums up the whole run, so --time and --phase "
				  "do not apply: narrow it with --function or --rank");
	return true;
}

GPtrArray *flow_groups_find(const struct selection *selection, GError **error)
{
	g_autoptr(GPtrArray) threads =
		check_selection(selection, error) ? read_threads(selection, error) : NULL;

	if (!threads)
		return NULL;

	g_autoptr(GHashTable) known = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							    (GDestroyNotify)g_bytes_unref, NULL);
	GPtrArray *groups = g_ptr_array_new_with_free_func(group_destroy);

	choose_namings(threads);
	for (guint i = 0; i < threads->len; i++) {
		struct flow_group *lone = threads->pdata[i];
		g_autoptr(GBytes) structure = structure_of(lone->skeleton, selection->catalog);
		struct flow_group *group = g_hash_table_lookup(known, structure);

		if (group) {
			join(group, lone);
		} else {
			g_hash_table_insert(known, g_steal_pointer(&structure), lone);
			g_ptr_array_add(groups, g_steal_pointer(&threads->pdata[i]));
		}
	}
	for (guint i = 0; i < groups->len; i++) {
		struct flow_group *group = groups->pdata[i];

		take_means(group->skeleton, group->threads->len);
		name_group(group, selection->catalog);
	}
	g_ptr_array_sort(groups, compare_groups);
	return groups;
}

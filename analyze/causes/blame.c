#include "analyze/causes/blame.h"

#include "analyze/calling_site.h"
#include "analyze/format.h"
#include "base/compare.h"

static bool is_marker(const struct catalog *catalog, node_id node)
{
	const struct frame *frame = catalog_frame(catalog, catalog_node(catalog, node)->frame);

	return catalog_object(catalog, frame->object)->kind == OBJECT_MARKER;
}

struct own_code find_own_code(const struct catalog *catalog, node_id node)
{
	if (node == ROOT_NODE)
		return (struct own_code){ { NO_ID }, NO_ID };

	const node_id parent = catalog_node(catalog, node)->parent;

	if (is_marker(catalog, node) && parent != ROOT_NODE)
		return (struct own_code){ *calling_site(catalog, parent),
					  leaf_site(catalog, node)->function, true };

	const struct calling_site calling = find_calling_site(catalog, node);
	const bool is_mpi = calling.callee != NO_ID &&
			    g_str_has_prefix(function_name(catalog, calling.callee), "MPI_");

	return (struct own_code){ *calling.site, calling.callee, .is_mpi = is_mpi };
}

int compare_own_code(const struct own_code *a, const struct own_code *b)
{
	return COMPARE(a->site.function, b->site.function)
		       ?: COMPARE(is_own_work(a) ? NO_ID : a->inside,
				  is_own_work(b) ? NO_ID : b->inside);
}

static int compare_lines(const struct own_code *a, const struct own_code *b)
{
	return COMPARE(a->site.file, b->site.file)   ?:
	       COMPARE(a->site.line, b->site.line) ?:
						     COMPARE(a->inside, b->inside);
}

static int by_row(const void *left, const void *right)
{
	const struct blame *a = left, *b = right;

	return compare_own_code(&a->code, &b->code) ?: compare_own_code(&a->waited, &b->waited)
		       ?: COMPARE(a->waited.inside, b->waited.inside);
}

static int by_row_and_line(const void *left, const void *right)
{
	const struct blame *a = left, *b = right;

	return by_row(a, b) ?: compare_lines(&a->code, &b->code);
}

static int by_falling_cost(const void *left, const void *right)
{
	return COMPARE(blame_cost(right), blame_cost(left));
}

/* Sums the neighbours that are `alike`, under the places of the costliest. */
static void fold(GArray *blames, GCompareFunc alike)
{
	struct blame *all = (struct blame *)blames->data;
	guint kept = 0;

	for (guint first = 0, end = 0; first < blames->len; first = end) {
		struct blame top = all[first];
		struct delay sum = { top.delay.thread, top.delay.node, top.delay.waited };

		for (end = first; end < blames->len && alike(&all[first], &all[end]) == 0; end++) {
			if (blame_cost(&all[end]) > blame_cost(&top))
				top = all[end];
			sum.short_term += all[end].delay.short_term;
			sum.long_term += all[end].delay.long_term;
			sum.longer += all[end].delay.longer;
			sum.pooled += all[end].delay.pooled;
			sum.guessed += all[end].delay.guessed;
		}
		top.delay = sum;
		all[kept++] = top;
	}
	g_array_set_size(blames, kept);
}

static bool is_in_focus(const struct selection *selection, node_id node)
{
	const struct catalog *catalog = selection->catalog;

	for (; selection->focus && node != ROOT_NODE; node = catalog_node(catalog, node)->parent) {
		const struct frame *frame =
			catalog_frame(catalog, catalog_node(catalog, node)->frame);

		for (uint32_t i = 0; i < frame->site_count; i++)
			if (selection->focus[frame->sites[i].function])
				return true;
	}
	return !selection->focus;
}

static struct own_code cached_code(const struct catalog *catalog, GHashTable *cache, node_id node)
{
	struct own_code *code = g_hash_table_lookup(cache, GUINT_TO_POINTER(node));

	if (!code) {
		code = g_new(struct own_code, 1);
		*code = find_own_code(catalog, node);
		g_hash_table_insert(cache, GUINT_TO_POINTER(node), code);
	}
	return *code;
}

/* Replaces `blames` by one thread's. */
static void blame_lane(const struct selection *selection, const struct lane *lane,
		       GHashTable *codes, GArray *blames)
{
	struct spool_cursor cursor;

	g_array_set_size(blames, 0);
	spool_cursor_init_part(&cursor, selection->model->causes->found, lane->first_delay,
			       lane->delay_count);
	for (const struct delay *delay; (delay = spool_next(&cursor));) {
		if (!is_in_focus(selection, delay->node))
			continue;

		const struct blame blame = { cached_code(selection->catalog, codes, delay->node),
					     cached_code(selection->catalog, codes, delay->waited),
					     *delay };

		g_array_append_val(blames, blame);
	}
	g_array_sort(blames, by_row_and_line);
	fold(blames, by_row_and_line);
	fold(blames, by_row);
}

GArray *find_blames(const struct selection *selection, GError **error)
{
	const struct causes *causes = selection->model->causes;
	g_autoptr(GHashTable) codes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct blame));
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct blame));

	for (uint32_t t = 0; t < selection->thread_count; t++) {
		const struct lane *lane = causes->lanes[selection->threads[t]];

		if (!lane)
			continue;
		blame_lane(selection, lane, codes, own);
		g_array_append_vals(all, own->data, own->len);
	}
	g_array_sort(all, by_falling_cost);
	return spool_check(causes->found, error) ? g_steal_pointer(&all) : NULL;
}

static const char *name_of(const struct catalog *catalog, function_id function)
{
	return function == NO_ID ? "[unknown]" : function_name(catalog, function);
}

char *describe_code(const struct catalog *catalog, const struct own_code *code)
{
	GString *text = g_string_new(NULL);

	if (!is_own_work(code))
		g_string_printf(text, "%s in ", name_of(catalog, code->inside));
	g_string_append(text, name_of(catalog, code->site.function));
	if (code->site.line)
		g_string_append_printf(text, " (%s:%u)",
				       path_tail(catalog_string(catalog, code->site.file)),
				       code->site.line);
	return g_string_free(text, false);
}

char *describe_wait(const struct catalog *catalog, const struct own_code *waited)
{
	const char *caller = name_of(catalog, waited->site.function);

	if (waited->inside == NO_ID)
		return g_strdup(caller);
	return g_strdup_printf("%s in %s", name_of(catalog, waited->inside), caller);
}

void causes_note_samples(const struct causes *causes, struct report *report)
{
	if (causes->course.period == 0 && causes->streams.stretches == NO_ID)
		report_note(
			report,
			"without cpu samples, the time between two calls is only " NOT_SAMPLED_NAME
			": add cpu to `record -e` for functions and lines");
}

#include "analyze/patterns/extents.h"

#include "base/bisect.h"

/* They are sorted, and do not touch. */
struct range {
	int64_t from, to;
};

void extents_clear(struct extents *set)
{
	g_clear_pointer(&set->ranges, g_array_unref);
}

static const struct range *range_at(const struct extents *set, guint index)
{
	return &g_array_index(set->ranges, struct range, index);
}

static guint first_reaching(const struct extents *set, int64_t offset)
{
	return COUNT_LEADING(i, set->ranges->len, range_at(set, i)->to < offset);
}

void extents_add(struct extents *set, int64_t from, int64_t to)
{
	if (!set->ranges)
		set->ranges = g_array_new(FALSE, FALSE, sizeof(struct range));

	const guint first = first_reaching(set, from);
	struct range joined = { from, to };
	guint end = first;

	for (; end < set->ranges->len && range_at(set, end)->from <= to; end++)
		joined = (struct range){ MIN(joined.from, range_at(set, end)->from),
					 MAX(to, range_at(set, end)->to) };
	if (end > first) {
		g_array_index(set->ranges, struct range, first) = joined;
		g_array_remove_range(set->ranges, first + 1, end - first - 1);
	} else if (set->ranges->len < MAX_EXTENTS) {
		g_array_insert_val(set->ranges, first, joined);
	}
}

int64_t extents_count(const struct extents *set, int64_t from, int64_t to)
{
	int64_t count = 0;

	if (!set->ranges)
		return 0;
	for (guint i = first_reaching(set, from);
	     i < set->ranges->len && range_at(set, i)->from < to; i++)
		count += MIN(to, range_at(set, i)->to) - MAX(from, range_at(set, i)->from);
	return count;
}

#include "symbolize/spans.h"

#include "base/bisect.h"

#define NO_SPAN UINT32_MAX

GArray *spans_create(void)
{
	return g_array_new(false, false, sizeof(struct span));
}

void spans_add(GArray *spans, uint64_t start, uint64_t end, uint32_t value)
{
	const struct span span = { start, end, value, NO_SPAN };

	if (start < end)
		g_array_append_val(spans, span);
}

static int by_start(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void spans_index(GArray *spans)
{
	g_array_sort(spans, by_start);

	struct span *all = (struct span *)spans->data;

	for (guint i = 1; i < spans->len; i++) {
		uint32_t outer = i - 1;

		while (outer != NO_SPAN && all[outer].end <= all[i].start)
			outer = all[outer].outer;
		all[i].outer = outer;
	}
	if (spans->len)
		all[0].outer = NO_SPAN;
}

guint spans_up_to(const GArray *spans, uint64_t address)
{
	return COUNT_LEADING(i, spans->len, g_array_index(spans, struct span, i).start <= address);
}

const struct span *spans_find(const GArray *spans, uint64_t address)
{
	const struct span *best = NULL;

	for (uint32_t i = spans_up_to(spans, address) - 1; i != NO_SPAN;) {
		const struct span *span = &g_array_index(spans, struct span, i);

		if (address < span->end && (!best || span->value > best->value))
			best = span;
		i = span->outer;
	}
	return best;
}

const struct span *spans_find_within(const GArray *spans, uint64_t address, struct extent *extent)
{
	const struct span *all = (const struct span *)spans->data;
	const guint count = spans_up_to(spans, address);

	if (count < spans->len)
		extent->end = MIN(extent->end, all[count].start);
	for (uint32_t i = count - 1; i != NO_SPAN; i = all[i].outer)
		extent_narrow(extent, address, (struct extent){ all[i].start, all[i].end });
	return spans_find(spans, address);
}

#include "userspace/capture/sums.h"

#include <bpf/bpf.h>
#include <glib.h>

#include "base/compare.h"

#define ENTRIES_PER_CALL 1024

void for_each_entry(const struct bpf_map *map, entry_handler *handle, void *context)
{
	const size_t key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);
	g_autofree uint8_t *keys = g_malloc_n(ENTRIES_PER_CALL, key_size);
	g_autofree uint8_t *values = g_malloc_n(ENTRIES_PER_CALL, value_size);
	uint32_t place = 0;
	int status = 0;

	/* The last batch comes with ENOENT. */
	for (bool first = true; !status; first = false) {
		uint32_t count = ENTRIES_PER_CALL;

		status = bpf_map_lookup_batch(bpf_map__fd(map), first ? NULL : &place, &place, keys,
					      values, &count, NULL);
		for (uint32_t i = 0; (!status || status == -ENOENT) && i < count; i++)
			handle(context, keys + i * key_size, values + i * value_size);
	}
}

static int earlier(const void *a, const void *b)
{
	const struct sum_key *x = a, *y = b;

	return COMPARE(x->period, y->period);
}

struct ended {
	uint64_t until;
	GArray *entries; /* each is a key and its value */
};

static void keep_if_ended(void *context, const void *key, const void *value)
{
	const struct ended *ended = context;
	GArray *entries = ended->entries;
	const size_t size = g_array_get_element_size(entries);

	if (sum_time(key) + (UINT64_C(1) << SUM_PERIOD_BITS) > ended->until)
		return;
	g_array_set_size(entries, entries->len + 1);
	memcpy(mempcpy(entries->data + (entries->len - 1) * size, key, sizeof(struct sum_key)),
	       value, size - sizeof(struct sum_key));
}

void take_sums(const struct bpf_map *map, uint64_t until, sum_handler *handle, void *context)
{
	const int fd = bpf_map__fd(map);
	g_autoptr(GArray) ended =
		g_array_new(FALSE, FALSE, sizeof(struct sum_key) + bpf_map__value_size(map));

	for_each_entry(map, keep_if_ended, &(struct ended){ until, ended });
	g_array_sort(ended, earlier);
	for (size_t i = 0; i < ended->len; i++) {
		const struct sum_key *key =
			(const void *)(ended->data + i * g_array_get_element_size(ended));

		/* One that stays is fetched again, and must not count twice. */
		if (!bpf_map_delete_elem(fd, key))
			handle(context, key, key + 1);
	}
}

#include "userspace/process/address_space.h"

#include "base/bisect.h"

static void release_mapping(void *pointer)
{
	struct mapping *mapping = pointer;

	mapped_file_unref(mapping->file);
	g_ref_string_release((char *)mapping->info.path);
}

static struct mapping copy_mapping(const struct mapping *mapping)
{
	mapped_file_ref(mapping->file);
	g_ref_string_acquire((char *)mapping->info.path);
	return *mapping;
}

void address_space_init(struct address_space *space)
{
	*space = (struct address_space){ g_array_new(false, false, sizeof(struct mapping)) };
	g_array_set_clear_func(space->mappings, release_mapping);
}

void address_space_deinit(struct address_space *space)
{
	g_array_unref(space->mappings);
}

void address_space_clear(struct address_space *space, uint64_t time)
{
	g_array_set_size(space->mappings, 0);
	space->replaced_at = time;
}

void address_space_copy(struct address_space *space, const struct address_space *from)
{
	for (guint i = 0; i < from->mappings->len; i++) {
		struct mapping mapping = copy_mapping(address_space_at(from, i));

		mapping.code = NULL; /* a JIT's code is its process's alone */
		mapping.in_kernel_map = false;
		g_array_append_val(space->mappings, mapping);
	}
}

bool mapping_is_anonymous(const struct mapping_info *info)
{
	static const char *const prefixes[] = { "//anon", "[anon",     "[heap]",
						"[stack", "/dev/zero", "/anon_hugepage" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(info->path, prefixes[i]))
			return true;
	return !info->path[0];
}

guint address_space_first_ending_above(const struct address_space *space, uint64_t address)
{
	return COUNT_LEADING(i, space->mappings->len,
			     address_space_at(space, i)->info.end <= address);
}

struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	const guint index = address_space_first_ending_above(space, address);

	if (index == space->mappings->len || address_space_at(space, index)->info.start > address)
		return NULL;
	return address_space_at(space, index);
}

static bool same_code(const struct mapping *old, const struct mapping_info *info,
		      const struct mapped_file *file)
{
	if (mapping_is_anonymous(info))
		return mapping_is_anonymous(&old->info);
	if (!info->inode)
		return g_str_equal(old->info.path, info->path) && old->info.start == info->start;
	return old->info.inode == info->inode && old->info.major == info->major &&
	       old->info.minor == info->minor && (!file || !old->file || file == old->file) &&
	       old->info.start - old->info.offset == info->start - info->offset;
}

static void cut_front(struct mapping *mapping, uint64_t start)
{
	mapping->info.offset += start - mapping->info.start;
	mapping->info.start = start;
}

void address_space_map(struct address_space *space, const struct mapping_info *info,
		       struct mapped_file *file, uint64_t time)
{
	guint index = address_space_first_ending_above(space, info->start);

	while (index < space->mappings->len) {
		struct mapping *old = address_space_at(space, index);

		if (old->info.start >= info->end)
			break;
		if (!same_code(old, info, file))
			space->replaced_at = MAX(space->replaced_at, time);
		else if (old->info.start <= info->start && old->info.end >= info->end)
			return;
		if (old->info.start < info->start) {
			struct mapping front = copy_mapping(old);

			front.info.end = info->start;
			cut_front(old, info->start);
			g_array_insert_val(space->mappings, index++, front);
		} else if (old->info.end > info->end) {
			cut_front(old, info->end);
		} else {
			g_array_remove_index(space->mappings, index);
		}
	}

	struct mapping mapping = { *info, mapped_file_ref(file), time };

	mapping.info.path = g_ref_string_new_intern(info->path);
	g_array_insert_val(space->mappings, index, mapping);
}

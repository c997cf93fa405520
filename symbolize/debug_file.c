#include "symbolize/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "symbolize/debug_directory.h"
#include "symbolize/sections.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_EMBEDDED_SIZE (128 << 20)

struct wanted {
	enum debug_content content;
	const char *id; /* NULL to go by the checksum */
	uint32_t checksum;
};

static int open_own(void *context, const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

const struct file_source own_files = { .open = open_own };

struct binary *debug_file_open(const struct file_source *files, const char *path)
{
	const int fd = files ? files->open(files->context, path) : -1;

	return fd < 0 ? NULL : binary_open(fd, path, NULL);
}

bool debug_file_has(const struct binary *file, enum debug_content content)
{
	static const char *const telltale[][2] = {
		[DEBUG_CODE] = { ".text", ".text" },
		[DEBUG_SYMBOLS] = { ".symtab", ".symtab" },
		[DEBUG_DWARF] = { ".debug_info", ".zdebug_info" },
		[DEBUG_SHARED_DWARF] = { ".debug_info", ".debug_str" },
	};
	GElf_Shdr header;

	return section_named(binary_elf(file), telltale[content][0], &header) ||
	       section_named(binary_elf(file), telltale[content][1], &header);
}

static uint32_t checksum_of(const struct binary *file)
{
	uint8_t block[1 << 16];
	uint32_t checksum = 0;

	for (size_t at = 0, got; (got = binary_read(file, at, block, sizeof(block))); at += got)
		checksum = lzma_crc32(block, got, checksum);
	return checksum;
}

static struct binary *try_path(const struct file_source *files, const char *path,
			       const struct wanted *wanted)
{
	g_autoptr(Binary) file = path ? debug_file_open(files, path) : NULL;

	if (!file || !debug_file_has(file, wanted->content))
		return NULL;
	if (wanted->id ? strcmp(binary_id(file), wanted->id) != 0
		       : checksum_of(file) != wanted->checksum)
		return NULL;
	return g_steal_pointer(&file);
}

static struct binary *try_directories(const struct debug_places *places, const char *key,
				      const struct wanted *wanted)
{
	struct binary *file = NULL;

	for (char **directory = places->search.directories; directory && *directory && !file;
	     directory++) {
		const GPtrArray *paths = debug_directory_find(*directory, key);

		for (guint i = 0; paths && i < paths->len && !file; i++)
			file = try_path(&own_files, paths->pdata[i], wanted);
	}
	return file;
}

static struct binary *try_id_tree(const struct file_source *files, const char *root,
				  const struct wanted *wanted)
{
	g_autofree char *path =
		g_strdup_printf("%s/.build-id/%.2s/%s.debug", root, wanted->id, wanted->id + 2);

	return try_path(files, path, wanted);
}

static struct binary *try_debuginfod(const struct wanted *wanted)
{
	const char *command[] = { "debuginfod-find",
				  wanted->content == DEBUG_CODE ? "executable" : "debuginfo",
				  wanted->id, NULL };
	g_autofree char *path = NULL;

	if (!g_spawn_sync(NULL, (char **)command, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &path, NULL,
			  NULL, NULL))
		return NULL;
	return try_path(&own_files, g_strchomp(path), wanted);
}

static bool is_build_id(const char *id)
{
	return strlen(id) > 2 && !id[strspn(id, "0123456789abcdef")];
}

static struct binary *try_local_id(const struct debug_places *places, const struct wanted *wanted)
{
	struct binary *file = try_id_tree(places->files, SYSTEM_DEBUG_DIRECTORY, wanted)
				      ?: try_id_tree(&own_files, SYSTEM_DEBUG_DIRECTORY, wanted);

	/* A tree of ids answers without a walk through it. */
	for (char **root = places->search.directories; root && *root && !file; root++)
		file = try_id_tree(&own_files, *root, wanted);
	return file ?: try_directories(places, wanted->id, wanted);
}

struct binary *debug_file_by_id(const struct debug_places *places, const char *id, const char *path,
				enum debug_content content)
{
	const struct wanted wanted = { content, id };
	struct binary *file = try_path(places->files, path, &wanted);

	if (file)
		return file;
	if (!is_build_id(id)) {
		g_autofree char *name = g_path_get_basename(path ?: "");

		return try_directories(places, name, &wanted);
	}
	file = try_local_id(places, &wanted);
	return file || !places->search.debuginfod ? file : try_debuginfod(&wanted);
}

static struct binary *try_link(const struct debug_places *places, const struct binary *binary,
			       struct wanted wanted)
{
	static const char *const patterns[] = { "%s/%s", "%s/.debug/%s",
						SYSTEM_DEBUG_DIRECTORY "%s/%s" };
	const char *link = dwelf_elf_gnu_debuglink(binary_elf(binary), &wanted.checksum);
	g_autofree char *directory = g_path_get_dirname(binary_path(binary));
	struct binary *file = NULL;

	if (!link)
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(patterns) && !file; i++) {
		g_autofree char *path = g_strdup_printf(patterns[i], directory, link);

		file = try_path(places->files, path, &wanted);
	}
	return file || wanted.id ? file : try_directories(places, link, &wanted);
}

struct binary *debug_file_of(const struct debug_places *places, struct binary *binary,
			     enum debug_content content)
{
	const char *id = binary_id(binary);
	const struct wanted wanted = { content, is_build_id(id) ? id : NULL };
	struct binary *file = binary_changed(binary) ? NULL : try_link(places, binary, wanted);

	return file || !wanted.id ? file : debug_file_by_id(places, id, NULL, content);
}

struct binary *debug_file_embedded(const struct binary *binary)
{
	GElf_Shdr header;
	const Elf_Data *packed =
		elf_getdata(section_named(binary_elf(binary), ".gnu_debugdata", &header), NULL);

	if (!packed || !packed->d_buf)
		return NULL;

	/* Only the pages that get written cost memory. */
	g_autofree uint8_t *image = g_try_malloc(MAX_EMBEDDED_SIZE);
	uint64_t memory_limit = MAX_EMBEDDED_SIZE;
	size_t consumed = 0, size = 0;

	if (!image ||
	    lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &consumed,
				      packed->d_size, image, &size, MAX_EMBEDDED_SIZE) != LZMA_OK)
		return NULL;
	return binary_open_image(image, size, binary_path(binary), NULL);
}

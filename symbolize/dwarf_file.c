#include "symbolize/dwarf_file.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <zstd.h>

#include "base/fd.h"
#include "symbolize/debug_directory.h"
#include "symbolize/sections.h"

#define MAX_SECTION_SIZE (UINT64_C(8) << 30)
#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* Names and lines need no others. The locations of variables alone are often a third of all. */
static const char *const needed_sections[] = { "info",	   "abbrev",	  "line",  "line_str",
					       "str",	   "str_offsets", "addr",  "ranges",
					       "rnglists", "types",	  "frame", NULL };

struct dwarf_file {
	const struct debug_places *places;
	struct binary *binary;
	bool with_locations;
	Dwarf *dwarf;
	Elf_Data *strings;
	GPtrArray *unpacked;
	struct dwarf_file *shared; /* from dwz */
};

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr(die, attribute, &value));
}

/* libelf learned zstd only in 0.189. */
static void unpack_zstd(struct dwarf_file *file, Elf_Scn *section, GElf_Shdr *header,
			Elf_Data *data)
{
	const size_t skip = gelf_fsize(binary_elf(file->binary), ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr packing;

	if (!gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_WITH_ZSTD ||
	    packing.ch_size > MAX_SECTION_SIZE)
		return;

	g_autofree void *bytes = g_try_malloc(packing.ch_size);

	if (!bytes || ZSTD_decompress(bytes, packing.ch_size, (char *)data->d_buf + skip,
				      data->d_size - skip) != packing.ch_size)
		return;
	data->d_buf = bytes;
	data->d_size = header->sh_size = packing.ch_size;
	data->d_type = ELF_T_BYTE;
	header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	g_ptr_array_add(file->unpacked, g_steal_pointer(&bytes));
}

/* Reads the sections that are needed, and hides the rest from libdw. */
static void prepare_sections(struct dwarf_file *file)
{
	Elf *elf = binary_elf(file->binary);
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name =
			gelf_getshdr(section, &header) ? section_name(elf, &header) : NULL;
		const char *debug = name ? strstr(name, "debug") : NULL;

		if (!debug || !strcmp(name, ".gnu_debuglink") || !strcmp(name, ".gnu_debugdata"))
			continue;

		const bool needed = debug[5] == '_' &&
				    (g_strv_contains(needed_sections, debug + 6) ||
				     (file->with_locations && g_str_has_prefix(debug + 6, "loc")));
		Elf_Data *data = needed ? elf_getdata(section, NULL) : NULL;

		if (data)
			unpack_zstd(file, section, &header, data);
		else
			header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
}

/* libdw before 0.189 reads past a string table whose last string has no end. */
static bool strings_are_terminated(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name =
			gelf_getshdr(section, &header) ? section_name(elf, &header) : NULL;

		if (!name ||
		    !(g_str_has_suffix(name, "_str") || g_str_has_suffix(name, "_str.dwo")))
			continue;

		const Elf_Data *data = elf_getdata(section, NULL);

		if (data && data->d_buf && data->d_size && ((char *)data->d_buf)[data->d_size - 1])
			return false;
	}
	return true;
}

static bool begin(struct dwarf_file *file, GError **error)
{
	Elf *elf = binary_elf(file->binary);
	GElf_Shdr header;

	prepare_sections(file);
	/* Without a descriptor libdw learns no directory to search. */
	elf_cntl(elf, ELF_C_FDDONE);
	file->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (!file->dwarf)
		return fail(error, "%s has malformed debug information: %s",
			    binary_path(file->binary), dwarf_errmsg(-1));
	if (!strings_are_terminated(file->dwarf))
		return fail(error, "%s has malformed debug information: a string has no end",
			    binary_path(file->binary));
	if (binary_changed(file->binary))
		return fail(error, "%s was overwritten while it was read",
			    binary_path(file->binary));
	file->strings = elf_getdata(section_named(elf, ".debug_str", &header)
					    ?: section_named(elf, ".zdebug_str", &header),
				    NULL);
	return true;
}

static struct dwarf_file *create(const struct debug_places *places, struct binary *binary)
{
	struct dwarf_file *file = g_new(struct dwarf_file, 1);

	*file = (struct dwarf_file){ places, binary,
				     .unpacked = g_ptr_array_new_with_free_func(g_free) };
	return file;
}

/* .gnu_debugaltlink holds a path, a NUL and a build id. */
static void open_shared(struct dwarf_file *file, GError **error)
{
	GElf_Shdr header;
	const Elf_Data *link = elf_getdata(
		section_named(binary_elf(file->binary), ".gnu_debugaltlink", &header), NULL);
	const char *name = link ? link->d_buf : NULL;

	if (!name || !memchr(name, 0, link->d_size))
		return;

	g_autoptr(GString) id = g_string_new(NULL);
	g_autofree char *directory = g_path_get_dirname(binary_path(file->binary));
	g_autofree char *path = g_build_filename(*name == '/' ? "/" : directory, name, NULL);

	for (size_t i = strlen(name) + 1; i < link->d_size; i++)
		g_string_append_printf(id, "%02x", (uint8_t)name[i]);

	struct binary *shared = debug_file_by_id(file->places, id->str, path, DEBUG_SHARED_DWARF);

	if (!shared) {
		fail(error, "a part of the debug information of %s is in %s, which is missing",
		     binary_path(file->binary), path);
		return;
	}
	file->shared = create(file->places, shared);
	if (!begin(file->shared, error))
		g_clear_pointer(&file->shared, dwarf_file_close);
}

static struct dwarf_file *find(const struct debug_places *places, struct binary *binary)
{
	/* libelf frees sections only with their file, so read them through a second handle. */
	struct binary *own = binary_changed(binary) || !debug_file_has(binary, DEBUG_DWARF)
				     ? debug_file_of(places, binary, DEBUG_DWARF)
				     : binary_open_again(binary);

	return own ? create(places, own) : NULL;
}

static struct dwarf_file *open_file(const struct debug_places *places, struct binary *binary,
				    bool with_locations, GError **error)
{
	struct dwarf_file *file = find(places, binary);
	g_autoptr(GError) partial = NULL;

	if (!file)
		return NULL;
	file->with_locations = with_locations;
	open_shared(file, &partial);
	if (!begin(file, error)) {
		dwarf_file_close(file);
		return NULL;
	}
	if (file->shared)
		dwarf_setalt(file->dwarf, file->shared->dwarf);
	if (partial)
		g_propagate_error(error, g_steal_pointer(&partial));
	return file;
}

struct dwarf_file *dwarf_file_open(const struct debug_places *places, struct binary *binary,
				   GError **error)
{
	return open_file(places, binary, false, error);
}

struct dwarf_file *dwarf_file_open_with_locations(const struct debug_places *places,
						  struct binary *binary, GError **error)
{
	return open_file(places, binary, true, error);
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	dwarf_file_close(file->shared);
	binary_close(file->binary);
	g_ptr_array_unref(file->unpacked);
	g_free(file);
}

Dwarf *dwarf_file_dwarf(const struct dwarf_file *file)
{
	return file->dwarf;
}

static const char *split_name(Dwarf_Die *unit)
{
	return die_string(unit, DW_AT_dwo_name) ?: die_string(unit, DW_AT_GNU_dwo_name);
}

static bool holds_unit(int fd, uint64_t id)
{
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	bool found = false;
	uint64_t other;

	for (Dwarf_CU *unit = NULL;
	     !found && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL);)
		found = !dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &other, NULL, NULL) &&
			other == id;
	found = found && strings_are_terminated(dwarf);
	dwarf_end(dwarf);
	return found;
}

/* A copy, since libdw maps a .dwo file: a build that cut it short would raise SIGBUS. */
static int copy_split_file(const struct file_source *files, const char *path, uint64_t id)
{
	AUTO_FD int original = files->open(files->context, path);
	AUTO_FD int copy = original < 0 ? -1 : memfd_create("dwo", MFD_CLOEXEC);

	if (copy < 0 || sendfile(copy, original, NULL, INT_MAX) <= 0 || !holds_unit(copy, id))
		return -1;
	return g_steal_fd(&copy);
}

static int find_split_file(const struct dwarf_file *file, Dwarf_Die *unit, const char *name,
			   uint64_t id)
{
	const struct debug_places *places = file->places;
	g_autofree char *base = g_path_get_basename(name);
	g_autofree char *directory = g_path_get_dirname(binary_path(file->binary));
	const char *built_in = *name == '/' ? "/" : die_string(unit, DW_AT_comp_dir) ?: directory;
	const char *const guesses[][2] = { { built_in, name },
					   { directory, name },
					   { directory, base } };
	int fd = -1;

	for (size_t i = 0; i < G_N_ELEMENTS(guesses) && places->files && fd < 0; i++) {
		g_autofree char *path = g_build_filename(guesses[i][0], guesses[i][1], NULL);

		fd = copy_split_file(places->files, path, id);
	}
	for (char **root = places->search.directories; root && *root && fd < 0; root++) {
		const GPtrArray *paths = debug_directory_find(*root, base);

		for (guint i = 0; paths && i < paths->len && fd < 0; i++)
			fd = copy_split_file(&own_files, paths->pdata[i], id);
	}
	return fd;
}

/*
 * libdw takes no descriptor for a .dwo file: it opens the name in the skeleton. So, for that one
 * call, it gets a string table in which the name is the descriptor's path.
 */
static bool link_split_file(struct dwarf_file *file, Dwarf_Die *unit, int fd, Dwarf_Die *root)
{
	Elf_Data *strings = file->strings;
	const size_t room = sizeof("/proc/self/fd/2147483647");
	const size_t offset = strings ? (uintptr_t)split_name(unit) - (uintptr_t)strings->d_buf : 0;

	if (!strings || offset >= strings->d_size)
		return false;

	const Elf_Data real = *strings;
	g_autofree char *stand_in = g_malloc0(real.d_size + room);

	g_snprintf(stand_in + offset, room, "/proc/self/fd/%d", fd);
	strings->d_buf = stand_in;
	strings->d_size += room;

	const bool linked = split_name(unit) == stand_in + offset &&
			    !dwarf_cu_info(unit->cu, NULL, NULL, NULL, root, NULL, NULL, NULL) &&
			    root->addr;

	*strings = real;
	/* Any will do: with one set, libdw looks for no file that the .dwo file names. */
	if (linked)
		dwarf_setalt(dwarf_cu_getdwarf(root->cu), file->dwarf);
	return linked;
}

bool dwarf_file_full_unit(struct dwarf_file *file, Dwarf_Die *unit, Dwarf_Die *root, GError **error)
{
	uint8_t type;
	uint64_t id;

	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) ||
	    type != DW_UT_skeleton) {
		*root = *unit;
		return true;
	}

	const char *name = split_name(unit);
	AUTO_FD int fd = name ? find_split_file(file, unit, name, id) : -1;

	if (fd < 0 || !link_split_file(file, unit, fd, root))
		return fail(
			error,
			"inlined functions of %s are unknown: %s is missing or from another build",
			binary_path(file->binary), name ?: "a .dwo file");
	return true;
}

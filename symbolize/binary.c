#include "symbolize/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/fd.h"

struct binary {
	Elf *elf;
	int fd;
	struct stat opened;
	void *image;
	size_t image_size;
	char *path, *id;
	GArray *code_segments; /* of GElf_Phdr */
};

static bool read_segments(struct binary *binary, GError **error)
{
	size_t count;

	if (!binary->elf || elf_kind(binary->elf) != ELF_K_ELF)
		return fail(error, "%s is not an ELF file", binary->path);
	if (elf_getphdrnum(binary->elf, &count))
		return fail(error, "%s is a malformed ELF file: %s", binary->path, elf_errmsg(-1));
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(binary->elf, (int)i, &segment))
			return fail(error, "%s is a malformed ELF file: %s", binary->path,
				    elf_errmsg(-1));
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			g_array_append_val(binary->code_segments, segment);
	}
	return true;
}

static struct binary *binary_create(int fd, const char *path)
{
	struct binary *binary = g_new0(struct binary, 1);

	elf_version(EV_CURRENT);
	binary->fd = fd;
	binary->path = g_strdup(path);
	binary->code_segments = g_array_new(false, false, sizeof(GElf_Phdr));
	return binary;
}

struct binary *binary_open(int fd, const char *path, GError **error)
{
	g_autoptr(Binary) binary = binary_create(fd, path);

	if (fstat(fd, &binary->opened)) {
		fail_errno(error, "cannot read %s", path);
		return NULL;
	}
	binary->elf = elf_begin(fd, ELF_C_READ, NULL);
	return read_segments(binary, error) ? g_steal_pointer(&binary) : NULL;
}

struct binary *binary_open_image(const void *image, size_t size, const char *name, GError **error)
{
	g_autoptr(Binary) binary = binary_create(-1, name);

	binary->image = g_memdup2(image, size);
	binary->image_size = size;
	binary->elf = elf_memory(binary->image, size);
	return read_segments(binary, error) ? g_steal_pointer(&binary) : NULL;
}

struct binary *binary_open_again(const struct binary *binary)
{
	if (binary->image)
		return binary_open_image(binary->image, binary->image_size, binary->path, NULL);

	struct binary *again =
		binary_open(fcntl(binary->fd, F_DUPFD_CLOEXEC, 0), binary->path, NULL);

	if (again)
		again->opened = binary->opened;
	return again;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	elf_end(binary->elf);
	close_fd(&binary->fd);
	g_array_unref(binary->code_segments);
	g_free(binary->image);
	g_free(binary->path);
	g_free(binary->id);
	g_free(binary);
}

Elf *binary_elf(const struct binary *binary)
{
	return binary->elf;
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

static char *hash_content(const struct binary *binary)
{
	g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
	guchar block[1 << 16];

	for (size_t at = 0, got; (got = binary_read(binary, at, block, sizeof(block))); at += got)
		g_checksum_update(hash, block, (gssize)got);
	return g_strconcat("sha256:", g_checksum_get_string(hash), NULL);
}

const char *binary_id(struct binary *binary)
{
	if (binary->id)
		return binary->id;

	const void *bytes;
	const ssize_t size = dwelf_elf_gnu_build_id(binary->elf, &bytes);

	if (size <= 0)
		return binary->id = hash_content(binary);

	GString *hex = g_string_new(NULL);

	for (ssize_t i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
	return binary->id = g_string_free(hex, false);
}

bool binary_changed(const struct binary *binary)
{
	struct stat now;

	if (binary->image)
		return false;
	return fstat(binary->fd, &now) || now.st_size != binary->opened.st_size ||
	       now.st_mtim.tv_sec != binary->opened.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != binary->opened.st_mtim.tv_nsec;
}

size_t binary_read(const struct binary *binary, uint64_t offset, void *buffer, size_t size)
{
	if (!binary->image) {
		const ssize_t got = pread(binary->fd, buffer, size, (off_t)offset);

		return got > 0 ? (size_t)got : 0;
	}
	if (offset >= binary->image_size)
		return 0;
	size = MIN(size, binary->image_size - offset);
	memcpy(buffer, (const char *)binary->image + offset, size);
	return size;
}

bool binary_address_at(const struct binary *binary, uint64_t offset, uint64_t size,
		       uint64_t *address)
{
	uint64_t best = 0;

	/* The segment that fills most of it: neighbours can share a page of the file. */
	for (guint i = 0; i < binary->code_segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->code_segments, GElf_Phdr, i);
		const uint64_t from = MAX(offset, segment->p_offset);
		const uint64_t to = MIN(offset + size, segment->p_offset + segment->p_filesz);

		if (to > from && to - from > best) {
			best = to - from;
			*address = segment->p_vaddr - segment->p_offset + offset;
		}
	}
	return best;
}

static const GElf_Phdr *code_segment_from(const struct binary *binary, uint64_t address)
{
	for (guint i = 0; i < binary->code_segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->code_segments, GElf_Phdr, i);
		const uint64_t end = segment->p_vaddr + segment->p_filesz;

		if (address < end && segment->p_vaddr < end)
			return segment;
	}
	return NULL;
}

bool binary_code_extent(const struct binary *binary, uint64_t address, uint64_t *start,
			uint64_t *end)
{
	const GElf_Phdr *segment = code_segment_from(binary, address);

	if (!segment)
		return false;
	*start = segment->p_vaddr;
	*end = segment->p_vaddr + segment->p_filesz;
	return true;
}

size_t binary_read_code(const struct binary *binary, uint64_t address, void *buffer, size_t size)
{
	const GElf_Phdr *segment = code_segment_from(binary, address);

	if (!segment || address < segment->p_vaddr || binary_changed(binary))
		return 0;

	const uint64_t offset = address - segment->p_vaddr + segment->p_offset;

	size = MIN(size, segment->p_vaddr + segment->p_filesz - address);
	return binary_read(binary, offset, buffer, size);
}

uint64_t binary_offset_of(const struct binary *binary, uint64_t address)
{
	const GElf_Phdr *segment = code_segment_from(binary, address);

	return segment && address >= segment->p_vaddr
		       ? address - segment->p_vaddr + segment->p_offset
		       : 0;
}

/*
 * One ELF file. It is untrusted, and may be rewritten while open: it is read, never mapped.
 * Addresses in symbolize/ are the file's own virtual addresses, unless said otherwise.
 */
#pragma once

#include <gelf.h>
#include <stdint.h>

#include "base/error.h"

struct binary;

/* Takes `fd` over, also on failure. `path` is where its process saw it. */
struct binary *binary_open(int fd, const char *path, GError **error);
/* From a copy of an image in memory, such as the vDSO. */
struct binary *binary_open_image(const void *image, size_t size, const char *name, GError **error);
/* A handle of its own on the same open file, even if that has lost its name. NULL on failure. */
struct binary *binary_open_again(const struct binary *binary);
void binary_close(struct binary *binary);
typedef struct binary Binary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_close)

Elf *binary_elf(const struct binary *binary);
const char *binary_path(const struct binary *binary);
/* The build id in hex; for a file without one, "sha256:" and the hash of its content. */
const char *binary_id(struct binary *binary);
/* True once the file was written to: what has not been read yet can no longer be trusted. */
bool binary_changed(const struct binary *binary);
/* Copies bytes of the file, and gives their count. */
size_t binary_read(const struct binary *binary, uint64_t offset, void *buffer, size_t size);

/* The address of the byte at `offset`, for an executable mapping of `size` bytes from there. */
bool binary_address_at(const struct binary *binary, uint64_t offset, uint64_t size,
		       uint64_t *address);
/* The file's part of the executable segment that holds an address, or else of the next one. */
bool binary_code_extent(const struct binary *binary, uint64_t address, uint64_t *start,
			uint64_t *end);
/* Copies code, up to its segment's end. Gives the count: 0 where none is, or the file changed. */
size_t binary_read_code(const struct binary *binary, uint64_t address, void *buffer, size_t size);
/* Where the code at an address lies in the file; 0 where there is none. */
uint64_t binary_offset_of(const struct binary *binary, uint64_t address);

/* The functions in ELF symbol tables. A name is read from its file only when it is asked for. */
#pragma once

#include "symbolize/binary.h"
#include "symbolize/place.h"

struct symbol {
	uint64_t start;
	bool sized; /* else it was only taken to reach up to the next one */
	struct routine routine;
};

struct symbols;

/* Reads .symtab and .dynsym of each file. They describe one binary, and must stay open. */
struct symbols *symbols_create(const struct binary *const *files, size_t count);
void symbols_destroy(struct symbols *symbols);

/* True if local functions are listed too. */
bool symbols_complete(const struct symbols *symbols);
bool symbols_malformed(const struct symbols *symbols);

/* The function around an address, by its best-known name; or NULL. */
const struct symbol *symbols_find(struct symbols *symbols, uint64_t address);
/* Where the last function before an address ends; 0 without one. */
uint64_t symbols_end_before(const struct symbols *symbols, uint64_t address);

/* A name from the string table in section `table`, which is not loaded whole; or NULL. Free it. */
char *symbol_name_read(const struct binary *file, size_t table, size_t offset);

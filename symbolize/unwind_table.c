#include "symbolize/unwind_table.h"

#include "symbolize/machine_code.h"
#include "symbolize/thread_entries.h"
#include "symbolize/unwind_cfi.h"
#include "symbolize/unwind_row.h"
#include "symbolize/x86_infer.h"

enum {
	CACHE_BITS = 12,
	MAX_DISTINCT_RULES = 1024,
	/* Instructions can only be told apart from a gap's start. */
	MAX_SWEEP = 256 << 10,
};

struct cached_rule {
	uint64_t key;
	const struct unwind_rule *rule;
};

struct unwind_table {
	struct binary *binary;
	struct cfi *cfi; /* NULL for another architecture */
	struct code_reader code;
	uint64_t entry, entry_end; /* the entry point's code, where no FDE describes it */
	GArray *thread_entries;	   /* may be NULL */
	struct cached_rule *cache;
	GHashTable *rules; /* owns what the cache points to */
};

/* Rows on their way into the caller's array, which may hold others already. */
struct row_writer {
	GArray *rows;
	guint first;
};

static const struct unwind_rule no_rule = { RULE_NONE };
static const struct unwind_rule outermost_rule = { RULE_OUTERMOST };
/* Has no locations, so its row leaves the matter to unwind_stack(). */
static const struct unwind_rule deferred_rule = { RULE_CALL };

static guint hash_rule(const void *key)
{
	const struct unwind_rule *rule = key;
	guint hash = (guint)rule->cfa.offset;

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		hash = hash * 31 + (guint)rule->caller[i].offset;
	return hash;
}

static gboolean rules_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct unwind_rule));
}

/* A span that is not `described` is code whose rules must be inferred. False if it is no code. */
static bool find_span(struct unwind_table *table, uint64_t address, struct cfi_span *span)
{
	uint64_t start = UINT64_MAX, end;

	if (!table->cfi || !binary_code_extent(table->binary, address, &start, &end) ||
	    address < start) {
		*span = (struct cfi_span){ .start = address, .end = start };
		return false;
	}
	*span = cfi_find(table->cfi, address);
	span->start = MAX(span->start, start);
	span->end = MIN(span->end, end);
	/* Assembly often has .cfi_startproc and .cfi_endproc with nothing between them. */
	if (span->constant && machine_opens_frame(&table->code, span->start)) {
		struct unwind_rule rule;

		cfi_rule(table->cfi, span, address, &rule);
		span->described = rule.type != RULE_CALL ||
				  !location_equal(rule.cfa, location_at(LOCATION_VALUE, REGISTER_SP,
									CALL_BYTES_PUSHED));
	}
	return true;
}

struct unwind_table *unwind_table_create(struct binary *binary)
{
	struct unwind_table *table = g_new0(struct unwind_table, 1);
	struct cfi_span span;
	GElf_Ehdr header;

	table->binary = binary;
	table->code.binary = binary;
	table->rules = g_hash_table_new_full(hash_rule, rules_equal, g_free, NULL);
	if (!gelf_getehdr(binary_elf(binary), &header) || header.e_machine != MACHINE_ELF ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    binary_changed(binary))
		return table;
	table->cfi = cfi_create(binary);
	if (header.e_entry && find_span(table, header.e_entry, &span) && !span.described) {
		table->entry = header.e_entry;
		table->entry_end = machine_entry_end(&table->code, &span, header.e_entry);
	}
	/* Of the C libraries, only musl leaves a program's entry point undescribed. */
	if (table->entry || binary_is_go(binary))
		table->thread_entries = thread_entries_find(binary);
	return table;
}

void unwind_table_destroy(struct unwind_table *table)
{
	if (!table)
		return;
	cfi_destroy(table->cfi);
	g_hash_table_unref(table->rules);
	g_clear_pointer(&table->thread_entries, g_array_unref);
	g_free(table->cache);
	g_free(table);
}

static bool in_entry(const struct unwind_table *table, uint64_t address)
{
	return address >= table->entry && address < table->entry_end;
}

/* The first landmark or thread entry that overlaps [start, end). */
static bool find_landmark(const struct unwind_table *table, uint64_t start, uint64_t end,
			  struct landmark *landmark)
{
	bool found = landmark_find(table->binary, start, end, landmark);

	for (guint i = 0; start < end && table->thread_entries && i < table->thread_entries->len;
	     i++) {
		const struct thread_entry *entry =
			&g_array_index(table->thread_entries, struct thread_entry, i);

		if (entry->end > start && entry->start < (found ? landmark->start : end)) {
			*landmark = (struct landmark){ entry->start, entry->end, &outermost_rule };
			found = true;
		}
	}
	return found;
}

static void compute_rule(struct unwind_table *table, uint64_t address, bool in_call,
			 struct unwind_rule *rule)
{
	struct landmark landmark;
	struct cfi_span span;

	*rule = no_rule;
	if (!find_span(table, address, &span))
		return;
	if (find_landmark(table, address, address + 1, &landmark))
		*rule = *landmark.rule;
	else if (span.described)
		cfi_rule(table->cfi, &span, address, rule);
	else if (in_entry(table, address))
		*rule = outermost_rule;
	else
		machine_infer_rule(&table->code, &span, address, in_call, rule);
}

const struct unwind_rule *unwind_table_rule(struct unwind_table *table, uint64_t address,
					    bool in_call)
{
	const uint64_t key = address << 1 | in_call;

	if (!table->cache || g_hash_table_size(table->rules) > MAX_DISTINCT_RULES) {
		g_hash_table_remove_all(table->rules);
		g_free(table->cache);
		table->cache = g_new0(struct cached_rule, 1 << CACHE_BITS);
	}

	/* Fibonacci hashing. */
	struct cached_rule *cached = &table->cache[key * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)];
	struct unwind_rule rule;

	if (cached->rule && cached->key == key)
		return cached->rule;
	compute_rule(table, address, in_call, &rule);

	struct unwind_rule *shared = g_hash_table_lookup(table->rules, &rule);

	if (!shared) {
		shared = g_memdup2(&rule, sizeof(rule));
		g_hash_table_add(table->rules, shared);
	}
	*cached = (struct cached_rule){ key, shared };
	return shared;
}

static void write_row(struct row_writer *writer, uint64_t address, const struct unwind_rule *rule)
{
	const struct unwind_row row = unwind_row_of(rule, address);
	GArray *rows = writer->rows;

	if (rows->len > writer->first) {
		const struct unwind_row *last =
			&g_array_index(rows, struct unwind_row, rows->len - 1);

		if (last->kind == row.kind && last->cfa_offset == row.cfa_offset &&
		    last->bp_slot == row.bp_slot && last->bx_slot == row.bx_slot)
			return;
	}
	g_array_append_val(rows, row);
}

/* Zeros between sections would be read as part of the next instruction. */
static uint64_t skip_zeros(struct unwind_table *table, uint64_t address, uint64_t start,
			   uint64_t end, struct row_writer *writer)
{
	const uint64_t limit = address + MIN(end - MIN(address, end), MAX_SWEEP);

	for (; address < limit && code_matches(&table->code, address, "", 1); address++) {
		if (address >= start)
			write_row(writer, address, &no_rule);
	}
	return address;
}

static void write_inferred_rows(struct unwind_table *table, const struct cfi_span *span,
				uint64_t start, uint64_t end, struct row_writer *writer)
{
	unsigned budget = X86_INFERENCE_BUDGET;
	uint64_t address = skip_zeros(table, span->start, start, end, writer);
	struct unwind_rule rule = no_rule;
	bool stale = true;

	while (address < end && start - span->start <= MAX_SWEEP) {
		const struct x86_instruction instruction = x86_decode(&table->code, address);
		const uint64_t next = address + instruction.size;

		if (instruction.operation == X86_INVALID)
			break;
		if (next > start) {
			if (in_entry(table, address))
				rule = outermost_rule;
			else if (stale || rule.type != RULE_CALL)
				x86_infer_rule(&table->code, span, address, &budget, &rule);
			if (!budget)
				break;
			write_row(writer, MAX(address, start), &rule);
			stale = x86_changes_rule(&instruction);
		}
		address = next;
		if (instruction.operation >= X86_JUMP)
			address = skip_zeros(table, address, start, end, writer);
	}
	if (address < end)
		write_row(writer, MAX(address, start), &deferred_rule);
}

static void write_rows(struct unwind_table *table, uint64_t address, uint64_t end,
		       struct row_writer *writer)
{
	while (address < end) {
		struct cfi_span span;
		const bool is_code = find_span(table, address, &span);
		const uint64_t stop = MIN(span.end, end);

		if (!is_code)
			write_row(writer, address, &no_rule);
		else if (!span.described)
			write_inferred_rows(table, &span, address, stop, writer);
		while (span.described && address < stop) {
			struct unwind_rule rule;
			const uint64_t next = cfi_rule(table->cfi, &span, address, &rule);

			write_row(writer, address, &rule);
			address = next;
		}
		address = stop;
	}
}

void unwind_table_rows(struct unwind_table *table, uint64_t start, uint64_t end, GArray *rows)
{
	struct row_writer writer = { rows, rows->len };
	struct landmark landmark;

	while (table->cfi && find_landmark(table, start, end, &landmark)) {
		write_rows(table, start, landmark.start, &writer);
		write_row(&writer, MAX(start, landmark.start), landmark.rule);
		start = landmark.end;
	}
	write_rows(table, start, end, &writer);
}

bool unwind_table_function(struct unwind_table *table, uint64_t address, uint64_t *start,
			   uint64_t *end)
{
	if (!table->cfi)
		return false;

	const struct cfi_span span = cfi_find(table->cfi, address);

	if (span.described) {
		*start = span.start;
		*end = span.end;
	}
	return span.described;
}

#include "userspace/experiments/mem/heap.h"

#include "base/clock.h"
#include "userspace/experiments/mem/data_map.h"
#include "userspace/experiments/summing.h"

/* Levels are kept by periods that grow with the run. */
#define SHORTEST_PERIOD_NS (2 * NS_PER_MS)
#define LONGEST_PERIOD_NS NS_PER_SECOND
#define PERIODS_PER_RUN 256

enum heap_metric {
	ALLOCATIONS,
	ALLOCATED_BYTES,
	PEAK_BYTES,
	UNFREED_BLOCKS,
	UNFREED_BYTES,
	METRICS
};

/* What one thread has allocated on one path. */
struct source {
	uint64_t key; /* the thread, then the node */
	int64_t blocks, bytes, last_time;
	/* Its bytes at the peak with this number. At later peaks, they were as they are now. */
	int64_t bytes_at_peak;
	uint64_t peak_number;
};

struct block {
	uint64_t size;
	int64_t time;
	struct source *source; /* NULL for the parent's */
	bool has_mapping;
};

struct process_heap {
	pid_t pid;
	GTree *blocks[BLOCK_KINDS]; /* by address */
	GHashTable *sources;
	thread_id thread; /* one of its own; NO_ID before its first allocation */
	int64_t bytes, peak, peak_time;
	uint64_t peak_number;
	bool has_period;
	int64_t period_start, period_highest;
};

struct heap {
	struct recorder *recorder;
	struct data_map *map;
	GHashTable *processes;
	metric_id metrics[METRICS];
	struct summing *allocations;
	stream_id peaks, unfreed, levels;
};

static void free_process(void *pointer)
{
	struct process_heap *process = pointer;

	for (int kind = 0; kind < BLOCK_KINDS; kind++)
		g_tree_unref(process->blocks[kind]);
	g_hash_table_unref(process->sources);
	g_free(process);
}

static stream_id define_stream(struct heap *heap, const char *name, enum stream_kind kind,
			       enum heap_metric blocks, enum heap_metric bytes)
{
	const struct field_definition fields[] = {
		{ "bytes", FIELD_BYTES, heap->metrics[bytes] },
		{ "blocks", FIELD_INTEGER, blocks == METRICS ? NO_ID : heap->metrics[blocks] },
	};

	return recorder_define_stream(heap->recorder, name, kind, NO_ID, fields,
				      blocks == METRICS ? 1 : 2);
}

struct heap *heap_create(struct recorder *recorder, struct data_map *map)
{
	static const struct {
		const char *name;
		enum unit unit;
		const char *description;
	} metrics[METRICS] = {
		{ "allocations", UNIT_COUNT, "blocks allocated, resized or mapped" },
		{ "allocated_bytes", UNIT_BYTES, "bytes asked for, whether freed later or not" },
		{ "peak_bytes", UNIT_BYTES, "bytes held at each process's high-water mark" },
		{ "unfreed_blocks", UNIT_COUNT, "blocks left when the process or recording ended" },
		{ "unfreed_bytes", UNIT_BYTES, "bytes left when the process or recording ended" },
	};
	static const struct field_definition levels[LEVEL_FIELDS] = {
		[LEVEL_HIGHEST] = { "highest", FIELD_BYTES, NO_ID },
		[LEVEL_LAST] = { "last", FIELD_BYTES, NO_ID },
	};
	struct heap *heap = g_new0(struct heap, 1);

	heap->recorder = recorder;
	heap->map = map;
	heap->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
	for (int i = 0; i < METRICS; i++)
		heap->metrics[i] = recorder_define_metric(
			recorder, metrics[i].name, metrics[i].unit, NO_ID, metrics[i].description);
	heap->allocations = summing_create(
		recorder,
		define_stream(heap, ALLOCATIONS_STREAM,
			      recorder_options(recorder)->trace ? STREAM_TRACE : STREAM_SUMS,
			      ALLOCATIONS, ALLOCATED_BYTES),
		UINT32_MAX);
	heap->peaks = define_stream(heap, PEAKS_STREAM, STREAM_SUMS, METRICS, PEAK_BYTES);
	heap->unfreed =
		define_stream(heap, UNFREED_STREAM, STREAM_SUMS, UNFREED_BLOCKS, UNFREED_BYTES);
	heap->levels = recorder_define_stream(recorder, LEVELS_STREAM, STREAM_SUMS, NO_ID, levels,
					      LEVEL_FIELDS);
	return heap;
}

void heap_destroy(struct heap *heap)
{
	if (!heap)
		return;
	summing_destroy(heap->allocations);
	g_hash_table_unref(heap->processes);
	g_free(heap);
}

static int compare_addresses(const void *a, const void *b, void *unused)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static uint64_t address_of(GTreeNode *node)
{
	return GPOINTER_TO_SIZE(g_tree_node_key(node));
}

static struct process_heap *find_process(const struct heap *heap, pid_t pid)
{
	return g_hash_table_lookup(heap->processes, GINT_TO_POINTER(pid));
}

static struct process_heap *process_of(struct heap *heap, pid_t pid)
{
	struct process_heap *process = find_process(heap, pid);

	if (process)
		return process;
	process = g_new0(struct process_heap, 1);
	process->pid = pid;
	process->thread = NO_ID;
	process->sources = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	for (int kind = 0; kind < BLOCK_KINDS; kind++)
		process->blocks[kind] = g_tree_new_full(compare_addresses, NULL, NULL, g_free);
	g_hash_table_insert(heap->processes, GINT_TO_POINTER(pid), process);
	return process;
}

static void emit_level(struct heap *heap, const struct process_heap *process, int64_t time,
		       int64_t highest, int64_t last)
{
	struct catalog *catalog = recorder_catalog(heap->recorder);
	const int64_t fields[LEVEL_FIELDS] = { highest, last };
	const node_id node =
		catalog_intern_node(catalog, ROOT_NODE, catalog_intern_marker(catalog, "[heap]"));

	recorder_emit(heap->recorder,
		      &(struct event){ heap->levels, process->thread, node, time, fields });
}

static void close_period(struct heap *heap, struct process_heap *process)
{
	if (process->has_period)
		emit_level(heap, process, process->period_start, process->period_highest,
			   process->bytes);
	process->has_period = false;
}

static int64_t bytes_at_peak(const struct process_heap *process, const struct source *source)
{
	return source->peak_number == process->peak_number ? source->bytes_at_peak : source->bytes;
}

static void change_level(struct heap *heap, struct process_heap *process, struct source *source,
			 int64_t time, int64_t bytes)
{
	if (time - process->period_start >=
	    CLAMP(time / PERIODS_PER_RUN, (int64_t)SHORTEST_PERIOD_NS, (int64_t)LONGEST_PERIOD_NS))
		close_period(heap, process);
	if (!process->has_period) {
		process->has_period = true;
		process->period_start = time;
		process->period_highest = 0;
	}
	source->bytes_at_peak = bytes_at_peak(process, source);
	source->peak_number = process->peak_number;
	source->bytes += bytes;
	process->bytes += bytes;
	process->period_highest = MAX(process->period_highest, process->bytes);
	if (process->bytes > process->peak) {
		process->peak = process->bytes;
		process->peak_time = time;
		process->peak_number++;
	}
}

static void keep(struct process_heap *process, enum block_kind kind, uint64_t address,
		 struct block block)
{
	g_tree_insert(process->blocks[kind], GSIZE_TO_POINTER(address),
		      g_memdup2(&block, sizeof(block)));
	if (block.source)
		block.source->blocks++;
}

/* Takes away a block, but for the parts of a mapping that lie outside `from` up to `to`. */
static void cut(struct heap *heap, struct process_heap *process, int64_t time, enum block_kind kind,
		GTreeNode *node, uint64_t from, uint64_t to)
{
	const uint64_t address = address_of(node);
	const struct block block = *(struct block *)g_tree_node_value(node);
	const uint64_t end = address + block.size;

	from = kind == BLOCK_MAPPED ? MAX(from, address) : address;
	to = kind == BLOCK_MAPPED ? MIN(to, end) : end;
	g_tree_remove(process->blocks[kind], GSIZE_TO_POINTER(address));
	if (from > address)
		keep(process, kind, address,
		     (struct block){ from - address, block.time, block.source });
	if (to < end)
		keep(process, kind, to, (struct block){ end - to, block.time, block.source });
	if (block.source) {
		block.source->blocks--;
		change_level(heap, process, block.source, time, -(int64_t)(to - from));
	}
	data_map_free(heap->map, process->pid, time, (struct data_block){ kind, from, to - from });
}

/* The first block that ends after the address, or begins there. */
static GTreeNode *first_from(GTree *blocks, uint64_t address)
{
	GTreeNode *next = g_tree_upper_bound(blocks, GSIZE_TO_POINTER(address));
	GTreeNode *before = next ? g_tree_node_previous(next) : g_tree_node_last(blocks);
	const struct block *block = before ? g_tree_node_value(before) : NULL;

	return block && address_of(before) + MAX(block->size, 1) > address ? before : next;
}

static bool is_spared(GTreeNode *node, const struct heap_call *call)
{
	return call->began && ((struct block *)g_tree_node_value(node))->time > call->began;
}

static void clear_range(struct heap *heap, const struct heap_call *call, enum block_kind kind,
			uint64_t from, uint64_t to)
{
	struct process_heap *process = find_process(heap, call->pid);

	for (uint64_t at = from; process && at < to;) {
		GTreeNode *node = first_from(process->blocks[kind], at);

		if (!node || address_of(node) >= to)
			return;
		at = address_of(node) + MAX(((struct block *)g_tree_node_value(node))->size, 1);
		if (!is_spared(node, call))
			cut(heap, process, call->time, kind, node, from, to);
	}
}

static struct source *source_of(struct process_heap *process, const struct heap_call *call)
{
	const struct source key = { (uint64_t)call->thread << 32 | call->path };
	struct source *source = g_hash_table_lookup(process->sources, &key);

	if (!source) {
		source = g_memdup2(&key, sizeof(key));
		g_hash_table_add(process->sources, source);
	}
	return source;
}

static void add_block(struct heap *heap, const struct heap_call *call, struct data_block block)
{
	struct process_heap *process = process_of(heap, call->pid);
	struct source *source = source_of(process, call);
	struct tracked_process *tracked = recorder_process(heap->recorder, call->pid);
	const int64_t fields[] = { (int64_t)block.size, 1 };
	const struct event event = { 0, call->thread, call->path, call->time, fields };

	clear_range(heap, &(struct heap_call){ call->pid, .time = call->time }, block.kind,
		    block.address, block.address + MAX(block.size, 1));
	if (process->thread == NO_ID)
		process->thread = call->thread;
	keep(process, block.kind, block.address,
	     (struct block){ block.size, call->time, source, call->has_mapping });
	source->last_time = call->time;
	change_level(heap, process, source, call->time, (int64_t)block.size);
	summing_add(heap->allocations, &event, 0);
	if (tracked)
		data_map_allocate(heap->map, tracked, &event, block);
}

void heap_allocate(struct heap *heap, const struct heap_call *call, uint64_t address, uint64_t size)
{
	add_block(heap, call, (struct data_block){ BLOCK_ALLOCATED, address, size });
}

void heap_free(struct heap *heap, const struct heap_call *call, uint64_t address)
{
	struct process_heap *process = find_process(heap, call->pid);
	GTreeNode *node = process ? g_tree_lookup_node(process->blocks[BLOCK_ALLOCATED],
						       GSIZE_TO_POINTER(address))
				  : NULL;

	if (node && !is_spared(node, call))
		cut(heap, process, call->time, BLOCK_ALLOCATED, node, 0, 0);
}

void heap_map(struct heap *heap, const struct heap_call *call, uint64_t address, uint64_t size)
{
	add_block(heap, call, (struct data_block){ BLOCK_MAPPED, address, size });
}

void heap_unmap(struct heap *heap, const struct heap_call *call, uint64_t address, uint64_t size)
{
	const uint64_t end = (address + size + PAGE_BYTES - 1) & ~(uint64_t)(PAGE_BYTES - 1);

	for (int kind = 0; kind < BLOCK_KINDS; kind++)
		clear_range(heap, call, kind, address, end);
}

bool heap_knows(const struct heap *heap, pid_t pid, uint64_t address, uint64_t size)
{
	const struct process_heap *process = find_process(heap, pid);

	for (int kind = 0; process && kind < BLOCK_KINDS; kind++) {
		GTreeNode *node = first_from(process->blocks[kind], address);

		if (node && address_of(node) < address + size)
			return true;
	}
	return false;
}

void heap_forget(struct heap *heap, pid_t pid, int64_t time, bool sees_unmapping)
{
	struct process_heap *process = find_process(heap, pid);

	for (int kind = 0; process && kind < BLOCK_KINDS; kind++) {
		GTree *blocks = process->blocks[kind];

		for (GTreeNode *node = g_tree_node_first(blocks); node;) {
			const struct block *block = g_tree_node_value(node);
			void *address = g_tree_node_key(node);

			if (!sees_unmapping || (kind == BLOCK_ALLOCATED && !block->has_mapping))
				cut(heap, process, time, kind, node, 0, UINT64_MAX);
			node = g_tree_upper_bound(blocks, address);
		}
	}
}

void heap_mark_incomplete(struct heap *heap, const char *why)
{
	for (int i = 0; i < METRICS; i++)
		catalog_mark_metric(recorder_catalog(heap->recorder), heap->metrics[i],
				    METRIC_INCOMPLETE, why);
}

static void write_totals(struct heap *heap, struct process_heap *process, int64_t time)
{
	GHashTableIter sources;
	const struct source *source;

	close_period(heap, process);
	if (process->thread != NO_ID)
		emit_level(heap, process, time, process->bytes, 0);
	g_hash_table_iter_init(&sources, process->sources);
	while (g_hash_table_iter_next(&sources, (void **)&source, NULL)) {
		const thread_id thread = source->key >> 32;
		const node_id node = (node_id)source->key;
		const int64_t held = bytes_at_peak(process, source);
		const int64_t left[] = { source->bytes, source->blocks };

		if (held)
			recorder_emit(heap->recorder, &(struct event){ heap->peaks, thread, node,
								       process->peak_time, &held });
		if (source->blocks)
			recorder_emit(heap->recorder, &(struct event){ heap->unfreed, thread, node,
								       source->last_time, left });
	}
}

void heap_end_process(struct heap *heap, pid_t pid, int64_t time)
{
	struct process_heap *process = find_process(heap, pid);

	if (process)
		write_totals(heap, process, time);
	g_hash_table_remove(heap->processes, GINT_TO_POINTER(pid));
	data_map_end(heap->map, pid, time);
}

void heap_fork(struct heap *heap, pid_t parent, pid_t child, int64_t time)
{
	const struct process_heap *from = find_process(heap, parent);

	heap_end_process(heap, child, time);
	data_map_fork(heap->map, parent, child, time);
	for (int kind = 0; from && kind < BLOCK_KINDS; kind++) {
		struct process_heap *to = process_of(heap, child);

		for (GTreeNode *node = g_tree_node_first(from->blocks[kind]); node;
		     node = g_tree_node_next(node)) {
			struct block block = *(struct block *)g_tree_node_value(node);

			block.source = NULL;
			keep(to, kind, address_of(node), block);
		}
	}
}

void heap_tick(struct heap *heap)
{
	GHashTableIter processes;
	struct process_heap *process;

	summing_flush(heap->allocations);
	g_hash_table_iter_init(&processes, heap->processes);
	while (g_hash_table_iter_next(&processes, NULL, (void **)&process))
		close_period(heap, process);
}

void heap_finish(struct heap *heap)
{
	const int64_t now = recorder_time(heap->recorder, recorder_now(heap->recorder));
	GHashTableIter processes;
	struct process_heap *process;

	g_hash_table_iter_init(&processes, heap->processes);
	while (g_hash_table_iter_next(&processes, NULL, (void **)&process))
		write_totals(heap, process, now);
	g_hash_table_remove_all(heap->processes);
}

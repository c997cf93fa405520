/*
 * Hands the accesses to every module, and keeps their state for each address space. While one load
 * of accesses fills, the modules work on the one before: each simulator, and locality, is a job.
 */
#include "userspace/experiments/mem/modules/crew.h"
#include "userspace/experiments/mem/modules/streams.h"
#include "userspace/experiments/mem/modules/strides.h"

#define WINDOW_ACCESSES (1 << 20)
#define LOAD_ACCESSES (1 << 16)

struct simulator {
	struct hierarchy hierarchy;
	struct level_counts counts[MAX_CACHE_LEVELS];
	struct level_streams streams[MAX_CACHE_LEVELS];
};

struct space {
	struct cache *caches[MAX_HIERARCHIES];
	struct reuse reuse;
	size_t window_accesses;
	thread_id latest_thread;
};

struct load {
	struct space *space;
	size_t count;
	struct access accesses[LOAD_ACCESSES];
};

struct modules {
	struct recorder *recorder;
	const struct access_sites *sites;
	GHashTable *spaces;
	size_t simulator_count;
	struct simulator simulators[MAX_HIERARCHIES];
	GArray *strides;
	struct reuse_counts reuse;
	struct locality_streams streams;
	GArray *structures; /* of each key: a copy, since the sites move while jobs run */
	struct crew *crew;
	struct load *filling, *working;
};

static struct space *space_create(struct modules *modules)
{
	struct space *space = g_new0(struct space, 1);

	for (size_t i = 0; i < modules->simulator_count; i++)
		space->caches[i] = cache_create(&modules->simulators[i].hierarchy,
						modules->structures, modules->simulators[i].counts);
	reuse_init(&space->reuse);
	return space;
}

static void space_destroy(void *data)
{
	struct space *space = data;

	for (size_t i = 0; i < MAX_HIERARCHIES; i++)
		cache_destroy(space->caches[i]);
	reuse_deinit(&space->reuse);
	g_free(space);
}

static GArray *choose_hierarchies(struct recorder *recorder, GError **error)
{
	char **lists = recorder_options(recorder)->caches;

	if (lists)
		return hierarchies_parse((const char *const *)lists, HOST_CACHES, error);

	g_autoptr(GError) failure = NULL;
	GArray *host = hierarchies_parse((const char *[]){ "host", NULL }, HOST_CACHES, &failure);

	if (host)
		return host;
	recorder_notice(recorder, "no cache is simulated: %s", failure->message);
	return g_array_new(false, false, sizeof(struct hierarchy));
}

static void run_job(void *context, size_t job)
{
	struct modules *modules = context;
	const struct load *load = modules->working;
	const uint32_t keys = modules->structures->len;

	if (job < modules->simulator_count) {
		cache_feed(load->space->caches[job], load->accesses, load->count);
		return;
	}
	strides_feed(modules->strides, keys, load->accesses, load->count);
	reuse_feed(&load->space->reuse, &modules->reuse, keys, load->accesses, load->count);
}

struct modules *modules_create(struct recorder *recorder, const struct access_sites *sites,
			       GError **error)
{
	g_autoptr(GArray) hierarchies = choose_hierarchies(recorder, error);

	if (!hierarchies)
		return NULL;

	struct modules *modules = g_new0(struct modules, 1);

	modules->recorder = recorder;
	modules->sites = sites;
	modules->spaces = g_hash_table_new_full(NULL, NULL, NULL, space_destroy);
	modules->simulator_count = hierarchies->len;
	for (size_t i = 0; i < modules->simulator_count; i++) {
		struct simulator *simulator = &modules->simulators[i];

		simulator->hierarchy = g_array_index(hierarchies, struct hierarchy, i);
		for (uint32_t level = 0; level < simulator->hierarchy.level_count; level++) {
			level_counts_init(&simulator->counts[level]);
			simulator->streams[level] =
				level_streams_define(recorder, &simulator->hierarchy, level);
		}
	}
	modules->strides = strides_create();
	reuse_counts_init(&modules->reuse);
	modules->streams = locality_streams_define(recorder);
	modules->structures = g_array_new(false, false, sizeof(uint32_t));
	modules->crew = crew_create(run_job, modules, modules->simulator_count + 1);
	modules->filling = g_new0(struct load, 1);
	modules->working = g_new0(struct load, 1);
	return modules;
}

void modules_destroy(struct modules *modules)
{
	if (!modules)
		return;
	crew_destroy(modules->crew);
	g_hash_table_unref(modules->spaces);
	for (size_t i = 0; i < modules->simulator_count; i++)
		for (uint32_t level = 0; level < modules->simulators[i].hierarchy.level_count;
		     level++)
			level_counts_deinit(&modules->simulators[i].counts[level]);
	g_array_unref(modules->strides);
	reuse_counts_deinit(&modules->reuse);
	g_array_unref(modules->structures);
	g_free(modules->filling);
	g_free(modules->working);
	g_free(modules);
}

static void hand_over(struct modules *modules)
{
	struct load *full = modules->filling;

	if (!full->count)
		return;
	crew_wait(modules->crew);
	for (access_key key = modules->structures->len; key < modules->sites->count; key++)
		g_array_append_vals(modules->structures, &modules->sites->sites[key].structure, 1);
	modules->filling = modules->working;
	modules->filling->count = 0;
	modules->working = full;
	crew_start(modules->crew);
}

/* The modules' state may be touched only after this. */
static void catch_up(struct modules *modules)
{
	hand_over(modules);
	crew_wait(modules->crew);
}

static void end_window(struct modules *modules, struct space *space, uint64_t time)
{
	catch_up(modules);

	const int64_t fields[WORKING_SET_FIELDS] = {
		[WORKING_SET_BYTES] = reuse_end_window(&space->reuse),
		[WORKING_SET_FOOTPRINT] = space->reuse.footprint,
		[WORKING_SET_ACCESSES] = (int64_t)space->window_accesses,
	};

	recorder_emit(modules->recorder,
		      &(struct event){ modules->streams.working_set, space->latest_thread,
				       ROOT_NODE, recorder_time(modules->recorder, time), fields });
	space->window_accesses = 0;
}

void modules_feed(struct modules *modules, const struct access_batch *batch)
{
	struct space *space = g_hash_table_lookup(modules->spaces, GUINT_TO_POINTER(batch->space));

	if (!space) {
		space = space_create(modules);
		g_hash_table_insert(modules->spaces, GUINT_TO_POINTER(batch->space), space);
	}
	if (modules->filling->space != space)
		hand_over(modules);
	space->latest_thread = batch->thread;
	for (size_t done = 0; done < batch->count;) {
		struct load *load = modules->filling;
		const size_t room =
			MIN(LOAD_ACCESSES - load->count, WINDOW_ACCESSES - space->window_accesses);
		const size_t count = MIN(batch->count - done, room);

		memcpy(load->accesses + load->count, batch->accesses + done,
		       count * sizeof(struct access));
		load->space = space;
		load->count += count;
		space->window_accesses += count;
		done += count;
		if (space->window_accesses == WINDOW_ACCESSES)
			end_window(modules, space, batch->time);
		else if (load->count == LOAD_ACCESSES)
			hand_over(modules);
	}
}

void modules_end_space(struct modules *modules, uint32_t space, uint64_t time)
{
	struct space *ended = g_hash_table_lookup(modules->spaces, GUINT_TO_POINTER(space));

	catch_up(modules);
	if (ended && ended->window_accesses)
		end_window(modules, ended, time);
	g_hash_table_remove(modules->spaces, GUINT_TO_POINTER(space));
}

void modules_flush(struct modules *modules, uint64_t time, bool is_last)
{
	const struct outlet outlet = { modules->recorder, modules->sites, time };

	catch_up(modules);
	for (size_t i = 0; i < modules->simulator_count; i++) {
		const struct simulator *simulator = &modules->simulators[i];

		for (uint32_t level = 0; level < simulator->hierarchy.level_count; level++) {
			const struct level_streams *streams = &simulator->streams[level];
			const struct level_counts *counts = &simulator->counts[level];

			outlet_take_counts(&outlet, streams->counts, counts->keys);
			if (is_last)
				outlet_emit_evictions(&outlet, streams->evictions,
						      &counts->evictions);
		}
	}
	if (is_last) {
		outlet_emit_strides(&outlet, modules->streams.strides, modules->strides);
		outlet_emit_reuse(&outlet, modules->streams.reuse, &modules->reuse);
	}
}

#include "userspace/experiments/omp/paths.h"

#include "base/bisect.h"
#include "base/clock.h"
#include "base/text.h"
#include "store/omp.h"

/* Sums reach the recorder a second or two after their time. */
#define MEMORY_NS (5 * NS_PER_SECOND)
#define STILL_OPEN UINT64_MAX

enum layer {
	LAYER_SYSTEM,
	LAYER_RUNTIME,
	LAYER_PROGRAM,
};

struct stay {
	uint64_t from, to;
	node_id body;
};

struct history {
	GArray *stays;	    /* by time */
	GHashTable *bodies; /* the latest body of each frame */
};

struct shape {
	bool is_workers;
	frame_id outermost; /* of the program's frames in a worker's stack; or NO_ID */
	node_id base, path; /* the last answer */
};

struct omp_paths {
	struct recorder *recorder;
	struct catalog *catalog;
	GHashTable *histories, *shapes; /* by thread and by node */
};

static bool has_name_among(const char *path, const char *const *patterns)
{
	const char *slash = strrchr(path, '/');

	for (; *patterns; patterns++)
		if (text_matches(*patterns, slash ? slash + 1 : path))
			return true;
	return false;
}

bool is_runtime_path(const char *path)
{
	static const char *const names[] = { "libgomp*", "libomp.so*", "libomp-*", "libiomp5*",
					     NULL };

	return has_name_among(path, names);
}

static enum layer layer_of(const struct catalog *catalog, frame_id frame)
{
	static const char *const system[] = { "libc.so*", "libc-2.*", "libpthread*", "ld-linux*",
					      "ld-2.*",	  "[vdso]",   NULL };
	const struct object *object =
		catalog_object(catalog, catalog_frame(catalog, frame)->object);
	const char *path = catalog_string(catalog, object->path);

	if (object->kind == OBJECT_KERNEL || has_name_among(path, system))
		return LAYER_SYSTEM;
	return is_runtime_path(path) ? LAYER_RUNTIME : LAYER_PROGRAM;
}

struct step {
	frame_id frame;
	enum layer layer;
};

/* The innermost comes first. */
static GArray *steps_of(const struct catalog *catalog, node_id node)
{
	GArray *steps = g_array_new(false, false, sizeof(struct step));

	for (; node != ROOT_NODE; node = catalog_node(catalog, node)->parent) {
		const frame_id frame = catalog_node(catalog, node)->frame;
		const struct step step = { frame, layer_of(catalog, frame) };

		g_array_append_val(steps, step);
	}
	return steps;
}

/* How many are left without the outermost ones of a layer. */
static guint without_outer(const GArray *steps, guint count, enum layer layer)
{
	while (count && g_array_index(steps, struct step, count - 1).layer == layer)
		count--;
	return count;
}

static bool begins_with_program(const GArray *steps, guint count)
{
	return count && g_array_index(steps, struct step, count - 1).layer == LAYER_PROGRAM;
}

/* A worker is a thread whose first function is the runtime's. */
static struct shape *shape_of(struct omp_paths *paths, node_id node)
{
	struct shape *shape = g_hash_table_lookup(paths->shapes, GUINT_TO_POINTER(node));

	if (shape)
		return shape;

	g_autoptr(GArray) steps = steps_of(paths->catalog, node);
	const guint own = without_outer(steps, steps->len, LAYER_SYSTEM);
	const guint called = without_outer(steps, own, LAYER_RUNTIME);

	shape = g_new(struct shape, 1);
	*shape = (struct shape){ own < steps->len && called < own, NO_ID, NO_ID, NO_ID };
	if (begins_with_program(steps, called))
		shape->outermost = g_array_index(steps, struct step, called - 1).frame;
	g_hash_table_insert(paths->shapes, GUINT_TO_POINTER(node), shape);
	return shape;
}

static node_id graft(struct catalog *catalog, node_id base, node_id node, bool is_workers)
{
	g_autoptr(GArray) steps = steps_of(catalog, node);
	guint left = is_workers ? without_outer(steps, steps->len, LAYER_SYSTEM) : steps->len;

	while (left) {
		const guint called = without_outer(steps, left, LAYER_RUNTIME);

		if (begins_with_program(steps, called))
			left = called;
		left--;
		base = catalog_intern_node(catalog, base,
					   g_array_index(steps, struct step, left).frame);
	}
	return base;
}

static bool same_function(const struct catalog *catalog, frame_id a, frame_id b)
{
	const struct frame *x = catalog_frame(catalog, a), *y = catalog_frame(catalog, b);

	return x->site_count && y->site_count && x->sites[0].function == y->sites[0].function;
}

static guint stays_until(const GArray *stays, uint64_t time)
{
	return COUNT_LEADING(i, stays->len, g_array_index(stays, struct stay, i).from <= time);
}

/* A sum's time is only roughly its own, and probes may be shed: the function tells more surely. */
static node_id find_body(struct omp_paths *paths, const struct history *history, uint64_t time,
			 frame_id outermost)
{
	const guint count = stays_until(history->stays, time);
	const struct stay *stay =
		count ? &g_array_index(history->stays, struct stay, count - 1) : NULL;
	GHashTableIter bodies;
	void *frame, *body;

	if (outermost != NO_ID) {
		recorder_name_frames(paths->recorder);
		if (stay && same_function(paths->catalog, outermost,
					  catalog_node(paths->catalog, stay->body)->frame))
			return stay->body;
		g_hash_table_iter_init(&bodies, history->bodies);
		while (g_hash_table_iter_next(&bodies, &frame, &body))
			if (same_function(paths->catalog, outermost, GPOINTER_TO_UINT(frame)))
				return GPOINTER_TO_UINT(body);
	}
	return stay && time <= stay->to ? stay->body : NO_ID;
}

static node_id find_opener(struct omp_paths *paths, thread_id thread, uint64_t time,
			   frame_id outermost)
{
	const struct history *history =
		g_hash_table_lookup(paths->histories, GUINT_TO_POINTER(thread));
	const node_id body = history ? find_body(paths, history, time, outermost) : NO_ID;
	const char *marker = outermost == NO_ID ? OMP_IDLE_NAME : OMP_UNKNOWN_REGION_NAME;

	if (body != NO_ID)
		return catalog_node(paths->catalog, body)->parent;
	return catalog_intern_node(paths->catalog, ROOT_NODE,
				   catalog_intern_marker(paths->catalog, marker));
}

static node_id map_path(void *context, thread_id thread, uint64_t time, node_id node)
{
	struct omp_paths *paths = context;
	struct shape *shape = shape_of(paths, node);
	const node_id base =
		shape->is_workers ? find_opener(paths, thread, time, shape->outermost) : ROOT_NODE;

	if (shape->base != base) {
		shape->base = base;
		shape->path = graft(paths->catalog, base, node, shape->is_workers);
	}
	return shape->path;
}

static void free_history(void *pointer)
{
	struct history *history = pointer;

	g_array_unref(history->stays);
	g_hash_table_unref(history->bodies);
	g_free(history);
}

struct omp_paths *paths_create(struct recorder *recorder)
{
	struct omp_paths *paths = g_new(struct omp_paths, 1);

	*paths = (struct omp_paths){ recorder, recorder_catalog(recorder),
				     g_hash_table_new_full(NULL, NULL, NULL, free_history),
				     g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	recorder_map_paths(recorder, map_path, paths);
	return paths;
}

void paths_destroy(struct omp_paths *paths)
{
	if (!paths)
		return;
	recorder_map_paths(paths->recorder, NULL, NULL);
	g_hash_table_unref(paths->histories);
	g_hash_table_unref(paths->shapes);
	g_free(paths);
}

void paths_enter(struct omp_paths *paths, thread_id thread, uint64_t time, node_id body)
{
	struct history *history = g_hash_table_lookup(paths->histories, GUINT_TO_POINTER(thread));
	const struct stay stay = { time, STILL_OPEN, body };

	if (!history) {
		history = g_new(struct history, 1);
		history->stays = g_array_new(false, false, sizeof(struct stay));
		history->bodies = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(paths->histories, GUINT_TO_POINTER(thread), history);
	}
	g_array_append_val(history->stays, stay);
	g_hash_table_insert(history->bodies,
			    GUINT_TO_POINTER(catalog_node(paths->catalog, body)->frame),
			    GUINT_TO_POINTER(body));
}

void paths_leave(struct omp_paths *paths, thread_id thread, uint64_t entered_at, uint64_t time)
{
	const struct history *history =
		g_hash_table_lookup(paths->histories, GUINT_TO_POINTER(thread));
	const guint count = history ? stays_until(history->stays, entered_at) : 0;

	if (count)
		g_array_index(history->stays, struct stay, count - 1).to = time;
}

void paths_tick(struct omp_paths *paths)
{
	const uint64_t now = recorder_now(paths->recorder);
	GHashTableIter histories;
	struct history *history;

	g_hash_table_iter_init(&histories, paths->histories);
	while (now > MEMORY_NS && g_hash_table_iter_next(&histories, NULL, (void **)&history)) {
		const guint old = stays_until(history->stays, now - MEMORY_NS);

		if (old > 1)
			g_array_remove_range(history->stays, 0, old - 1);
	}
}

static bool locks_mutex(const struct catalog *catalog, frame_id id)
{
	static const char *const names[] = { "*pthread_mutex_lock*", "*pthread_mutex_timedlock*",
					     "*pthread_mutex_clocklock*", NULL };
	const struct frame *frame = catalog_frame(catalog, id);

	return frame->site_count &&
	       has_name_among(
		       catalog_string(catalog,
				      catalog_function(catalog, frame->sites[0].function)->name),
		       names);
}

node_id paths_find_mutex_lock(struct omp_paths *paths, node_id node)
{
	const struct catalog *catalog = paths->catalog;
	node_id found = NO_ID;

	recorder_name_frames(paths->recorder);
	for (; node != ROOT_NODE; node = catalog_node(catalog, node)->parent) {
		const frame_id frame = catalog_node(catalog, node)->frame;
		const enum layer layer = layer_of(catalog, frame);

		if (locks_mutex(catalog, frame))
			found = node;
		else if (layer != LAYER_SYSTEM)
			return layer == LAYER_PROGRAM ? found : NO_ID;
	}
	return found;
}

/*
 * A master is a thread that opens regions outside any other, and its workers are those of its
 * largest team. They idle whenever it is in no region, or in one that leaves them out.
 */
#include "analyze/patterns/omp_compounds.h"

#include "analyze/shared_call.h"
#include "store/regions.h"

/* A sample speaks for this many periods, since a busy machine spreads them out. */
#define SAMPLE_REACH 4

const struct compound_type idle_stretch_type = {
	.name = "idle_stretch",
	.description = "a time for which an OpenMP worker had nothing to do",
	.roles = NAMES("worker", "master"),
	.numbers = NAMES("threads", "team_size", "in_probe"),
	.texts = NAMES("kind"),
};

struct master {
	struct role role; /* with the path on which it was last seen */
	GArray *workers;
	int64_t from, to; /* what is yet to be accounted for */
	int64_t last_region_end;
	node_id region;	       /* the latest; at first ROOT_NODE */
	int64_t reach;	       /* of its latest sample */
	GHashTable *last_seen; /* the latest sample's path in the serial code after each region */
	node_id stretch;       /* in a trace of regions, its latest path */
	int64_t stretch_end;
};

struct omp_idling {
	struct trace_pass *pass;
	struct master **masters; /* by thread */
	bool *shed;		 /* by host: whether its later regions are missing */
	bool *in_team;		 /* by thread; all false between calls */
	frame_id unsampled;
};

struct omp_idling *omp_idling_create(struct trace_pass *pass)
{
	struct catalog *catalog = pass->model->catalog;
	const uint32_t threads = catalog_count(catalog, TABLE_THREADS);
	const struct omp_idling idling = { pass, g_new0(struct master *, threads),
					   g_new0(bool, catalog_count(catalog, TABLE_HOSTS)),
					   g_new0(bool, threads),
					   catalog_intern_marker(catalog, "[master not sampled]") };

	return g_memdup2(&idling, sizeof(idling));
}

/* Workers as old as their master mean that the recording may have begun inside a region. */
static int64_t first_known_time(const struct catalog *catalog, const struct omp_team *team)
{
	const int64_t start = catalog_thread(catalog, team->leader.thread)->start;

	for (guint i = 0; i < team->workers->len; i++)
		if (catalog_thread(catalog, g_array_index(team->workers, thread_id, i))->start <=
		    start)
			return team->leader.enter;
	return start;
}

void omp_idling_survey_team(struct omp_idling *idling, const struct omp_team *team)
{
	const struct catalog *catalog = idling->pass->model->catalog;

	if (team->leader.thread == NO_ID)
		return;

	struct master **slot = &idling->masters[team->leader.thread];

	if (!*slot) {
		*slot = g_new(struct master, 1);
		**slot = (struct master){ team->leader, g_array_copy(team->workers),
					  first_known_time(catalog, team),
					  catalog_thread(catalog, team->leader.thread)->end,

					  .last_seen = g_hash_table_new(NULL, NULL) };
		(*slot)->role.node = ROOT_NODE;
	} else if (team->workers->len > (*slot)->workers->len) {
		g_array_unref((*slot)->workers);
		(*slot)->workers = g_array_copy(team->workers);
	}
	(*slot)->last_region_end = team->leader.leave;
}

void omp_idling_survey_shedding(struct omp_idling *idling, const struct event *event)
{
	const struct catalog *catalog = idling->pass->model->catalog;

	if (g_str_equal(catalog_string(catalog, (string_id)event->fields[0]), "regions"))
		idling->shed[process_of_thread(catalog, event->thread)->host] = true;
}

/* Above all, perfk holds a thread there at each region's first execution. */
static bool is_in_probe(const struct catalog *catalog, node_id node)
{
	for (; node != ROOT_NODE; node = catalog_node(catalog, node)->parent) {
		const struct frame *frame =
			catalog_frame(catalog, catalog_node(catalog, node)->frame);

		if (catalog_object(catalog, frame->object)->kind != OBJECT_KERNEL)
			break;
		if (frame->site_count &&
		    strstr(function_name(catalog, frame->sites[0].function), "uprobe"))
			return true;
	}
	return false;
}

/* For as many workers as a team of this size leaves out. A size of 0 stands for serial code. */
static void give(struct omp_idling *idling, const struct master *master, struct role busy,
		 int64_t team_size)
{
	const GArray *workers = master->workers;
	const double numbers[] = { workers->len + 1, (double)MAX(team_size, 1),
				   is_in_probe(idling->pass->model->catalog, busy.node) };
	const char *kind = team_size ? "small_team" : "serial";
	struct role roles[] = { busy, busy };
	int64_t left_out = workers->len + 1 - MAX(team_size, 1);

	for (guint i = workers->len; left_out > 0 && i-- > 0;) {
		roles[0].thread = g_array_index(workers, thread_id, i);
		if (idling->in_team[roles[0].thread])
			continue;
		left_out--;
		trace_pass_give(idling->pass,
				(struct compound){ &idle_stretch_type, roles, numbers, &kind });
	}
}

static int64_t last_known_time(const struct omp_idling *idling, const struct master *master)
{
	const struct catalog *catalog = idling->pass->model->catalog;

	return idling->shed[process_of_thread(catalog, master->role.thread)->host]
		       ? master->last_region_end
		       : master->to;
}

static void spend_until(struct omp_idling *idling, struct master *master, int64_t time,
			node_id node)
{
	struct role busy = master->role;

	busy.node = node;
	busy.enter = master->from;
	busy.leave = MIN(time, last_known_time(idling, master));
	if (busy.leave <= busy.enter)
		return;
	master->from = busy.leave;
	give(idling, master, busy, 0);
}

/* All that is known is where it was before and after. */
static void spend_unsampled(struct omp_idling *idling, struct master *master, int64_t time,
			    node_id next)
{
	struct catalog *catalog = idling->pass->model->catalog;
	const node_id last = master->role.node;

	if (time <= master->from)
		return;
	if (is_in_probe(catalog, last) && is_in_probe(catalog, next)) {
		spend_until(idling, master, time, next);
		return;
	}
	spend_until(
		idling, master, time,
		catalog_intern_node(catalog, shared_call(catalog, last, next), idling->unsampled));
}

/* Most gaps between regions are too short for a sample, and borrow an earlier gap's. */
static void end_serial_code(struct omp_idling *idling, struct master *master, int64_t time,
			    node_id next)
{
	void *node;

	spend_until(idling, master, MIN(time, master->stretch_end), master->stretch);
	if (g_hash_table_lookup_extended(master->last_seen, GUINT_TO_POINTER(master->region), NULL,
					 &node))
		spend_until(idling, master, MIN(time, time_after(master->from, master->reach)),
			    GPOINTER_TO_UINT(node));
	spend_unsampled(idling, master, time, next);
}

void omp_idling_take_sample(struct omp_idling *idling, const struct event *event, int64_t period)
{
	struct master *master = idling->masters[event->thread];

	if (!master || event->time <= master->from)
		return;
	master->reach = SAMPLE_REACH * CLAMP(period, 0, INT64_MAX / SAMPLE_REACH);
	if (event->time > master->reach)
		spend_unsampled(idling, master, event->time - master->reach, event->node);
	spend_until(idling, master, event->time, event->node);
	master->role.node = event->node;
	g_hash_table_insert(master->last_seen, GUINT_TO_POINTER(master->region),
			    GUINT_TO_POINTER(event->node));
}

/* It is spent only at the next event, since it may turn out to be a region's. */
void omp_idling_take_stretch(struct omp_idling *idling, const struct event *event)
{
	struct master *master = idling->masters[event->thread];

	if (!master)
		return;
	end_serial_code(idling, master, event->time, event->node);
	master->stretch = event->node;
	master->stretch_end = time_after(event->time, event->fields[STRETCH_DURATION]);
}

void omp_idling_take_region(struct omp_idling *idling, const struct event *event)
{
	const struct catalog *catalog = idling->pass->model->catalog;
	struct master *master = idling->masters[event->thread];

	if (!master || !event->fields[OMP_IN_REGION])
		return;

	const node_id opener =
		event->node == ROOT_NODE ? ROOT_NODE : catalog_node(catalog, event->node)->parent;

	end_serial_code(idling, master, event->time, opener);
	master->from = MAX(master->from, time_after(event->time, event->fields[OMP_DURATION]));
	master->region = event->node;
	master->role.node = opener;
}

static void mark_team(struct omp_idling *idling, const struct omp_team *team, bool mark)
{
	for (guint i = 0; i < team->workers->len; i++)
		idling->in_team[g_array_index(team->workers, thread_id, i)] = mark;
}

void omp_idling_take_team(struct omp_idling *idling, const struct omp_team *team)
{
	if (team->leader.thread == NO_ID || !idling->masters[team->leader.thread])
		return;
	mark_team(idling, team, true);
	give(idling, idling->masters[team->leader.thread], team->leader, team->size);
	mark_team(idling, team, false);
}

void omp_idling_destroy(struct omp_idling *idling)
{
	for (thread_id i = 0; i < catalog_count(idling->pass->model->catalog, TABLE_THREADS); i++) {
		g_autofree struct master *master = idling->masters[i];

		if (!master)
			continue;
		end_serial_code(idling, master, master->to, ROOT_NODE);
		if (master->from < master->to)
			trace_pass_count(idling->pass,
					 &(struct role){ i, .enter = master->from, master->to },
					 false);
		g_array_unref(master->workers);
		g_hash_table_unref(master->last_seen);
	}
	g_free(idling->masters);
	g_free(idling->shed);
	g_free(idling->in_team);
	g_free(idling);
}

#include "analyze/mpi/names.h"

#include "analyze/model.h"
#include "base/mpi_names.h"
#include "base/text.h"

/* A program's own functions may begin with "mpi_". */
const char *mpi_name_in_c(const char *symbol, bool in_library)
{
	if (!in_library && !g_str_has_prefix(symbol, "MPI_") && !g_str_has_prefix(symbol, "PMPI_"))
		return NULL;

	/* TAU writes "MPI_Send()", or "MPI_Send() C". */
	const char *brackets = strstr(symbol, "()");
	g_autofree char *bare =
		g_strndup(symbol, brackets ? (size_t)(brackets - symbol) : strlen(symbol));
	g_autofree char *name = mpi_name_of_binding(bare);

	return name ? g_intern_string(name) : in_library ? UNNAMED_MPI_FUNCTION : NULL;
}

/* By function: its name in C, as in struct sampled_call. */
static const char **name_functions(const struct catalog *catalog)
{
	const uint32_t count = catalog_count(catalog, TABLE_FUNCTIONS);
	const uint32_t objects = catalog_count(catalog, TABLE_OBJECTS);
	const char **names = g_new0(const char *, count + 1);
	g_autofree bool *is_library = g_new0(bool, objects + 1);

	for (object_id id = 0; id < objects; id++)
		is_library[id] = is_mpi_library(object_name(catalog, id));
	for (function_id id = 0; id < count; id++)
		names[id] = mpi_name_in_c(function_name(catalog, id),
					  is_library[catalog_function(catalog, id)->object]);
	return names;
}

static bool is_unnamed(const char *function)
{
	return function && g_str_equal(function, UNNAMED_MPI_FUNCTION);
}

struct sampled_call *find_sampled_calls(const struct catalog *catalog)
{
	const uint32_t count = catalog_count(catalog, TABLE_NODES);
	struct sampled_call *calls = g_new0(struct sampled_call, count);
	g_autofree const char **names = name_functions(catalog);

	for (node_id id = ROOT_NODE + 1; id < count; id++) {
		const struct node *node = catalog_node(catalog, id);
		const struct frame *frame = catalog_frame(catalog, node->frame);
		const char *name = frame->site_count ? names[frame->sites[0].function] : NULL;

		calls[id] = calls[node->parent];
		if (name && !calls[id].function)
			calls[id] = (struct sampled_call){ g_intern_static_string(name), id };
		else if (name && is_unnamed(calls[id].function) && !is_unnamed(name))
			calls[id].function = name;
	}
	return calls;
}

/* Patterns for a name without "MPI_" or "MPI_I", in lower case. The first that fits counts. */
static const struct {
	const char *pattern;
	struct call_meaning meaning;
} meanings[] = {
	{ "init", { ROLE_INIT } },
	{ "init_thread", { ROLE_INIT } },
	{ "session_init", { ROLE_INIT } },
	{ "start*", { ROLE_START } },
	{ "sendrecv*", { ROLE_START } },
	{ "*send*", { ROLE_SEND } },
	{ "*recv*", { ROLE_RECEIVE } },
	{ "mprobe", { ROLE_RECEIVE } },
	{ "*_init*", { ROLE_OTHER } },
	{ "wait*", { ROLE_COMPLETION } },
	{ "test_cancelled", { ROLE_OTHER } },
	{ "test*", { ROLE_COMPLETION } },
	{ "request_free", { ROLE_COMPLETION } },
	{ "barrier", { ROLE_COLLECTIVE, COLLECTIVE_BARRIER, true } },
	{ "allgatherv*", { ROLE_COLLECTIVE, COLLECTIVE_ALL_TO_ALL } },
	{ "alltoallv*", { ROLE_COLLECTIVE, COLLECTIVE_ALL_TO_ALL } },
	{ "alltoallw*", { ROLE_COLLECTIVE, COLLECTIVE_ALL_TO_ALL } },
	{ "reduce_scatter*", { ROLE_COLLECTIVE, COLLECTIVE_ALL_TO_ALL } },
	{ "allgather*", { ROLE_COLLECTIVE, COLLECTIVE_ALL_TO_ALL, true } },
	{ "alltoall*", { ROLE_COLLECTIVE, COLLECTIVE_ALL_TO_ALL, true } },
	{ "allreduce*", { ROLE_COLLECTIVE, COLLECTIVE_ALL_TO_ALL, true } },
	{ "bcast*", { ROLE_COLLECTIVE, COLLECTIVE_ONE_TO_ALL } },
	{ "scatter*", { ROLE_COLLECTIVE, COLLECTIVE_ONE_TO_ALL } },
	{ "reduce_local*", { ROLE_OTHER } },
	{ "reduce*", { ROLE_COLLECTIVE, COLLECTIVE_ALL_TO_ONE } },
	{ "gather*", { ROLE_COLLECTIVE, COLLECTIVE_ALL_TO_ONE } },
	{ "scan*", { ROLE_COLLECTIVE, COLLECTIVE_SCAN } },
	{ "exscan*", { ROLE_COLLECTIVE, COLLECTIVE_SCAN } },
};

static struct call_meaning look_up(const char *stem)
{
	for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
		if (text_matches(meanings[i].pattern, stem))
			return meanings[i].meaning;
	return (struct call_meaning){ ROLE_OTHER };
}

struct call_meaning meaning_of_call(const char *function)
{
	if (!g_str_has_prefix(function, "MPI_"))
		return (struct call_meaning){ ROLE_OTHER };

	g_autofree char *stem = g_ascii_strdown(function + strlen("MPI_"), -1);
	struct call_meaning meaning = look_up(stem);

	if (*stem == 'i' && meaning.role != ROLE_INIT) {
		meaning = look_up(stem + 1);
		if (meaning.role == ROLE_COLLECTIVE)
			meaning.role = ROLE_NONBLOCKING_COLLECTIVE;
	}
	meaning.polls = is_mpi_poll(function);
	return meaning;
}

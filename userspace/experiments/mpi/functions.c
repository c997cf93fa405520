#include "userspace/experiments/mpi/functions.h"

#include <string.h>

#include "base/mpi_names.h"
#include "base/text.h"
#include "userspace/experiments/mpi/communicators.h"

enum element {
	ELEMENT_INT,
	ELEMENT_COUNT,
	ELEMENT_LONG,
	ELEMENT_RANGE,
	ELEMENT_HANDLE,
	ELEMENT_STATUS,
	ELEMENT_TYPE_SIZE,
};

enum length {
	LENGTH_ONE,
	LENGTH_N,
	LENGTH_WORLD,
};

static const struct pointer_roles {
	const char *letters;
	enum element element;
	enum length length;
	bool at_entry;
} pointer_roles[] = {
	{ "tTu", ELEMENT_TYPE_SIZE, LENGTH_ONE, true },
	{ "QfH", ELEMENT_HANDLE, LENGTH_ONE, true },
	{ "A", ELEMENT_HANDLE, LENGTH_N, true },
	{ "qMxh", ELEMENT_HANDLE, LENGTH_ONE },
	{ "s", ELEMENT_STATUS, LENGTH_ONE },
	{ "S", ELEMENT_STATUS, LENGTH_N },
	{ "Fio", ELEMENT_INT, LENGTH_ONE },
	{ "z", ELEMENT_COUNT, LENGTH_ONE },
	{ "Z", ELEMENT_LONG, LENGTH_ONE },
	{ "Iaj", ELEMENT_INT, LENGTH_N },
	{ "L", ELEMENT_COUNT, LENGTH_N },
	{ "R", ELEMENT_RANGE, LENGTH_N },
	{ "y", ELEMENT_HANDLE, LENGTH_N },
	{ "vV", ELEMENT_COUNT, LENGTH_WORLD },
	{ "e", ELEMENT_INT, LENGTH_WORLD },
	{ "wWE", ELEMENT_HANDLE, LENGTH_WORLD },
};

static const struct mpi_definition gates[] = {
	{ "MPI_Init", "", communicators_begin },
	{ "MPI_Init_thread", "", communicators_begin },
	{ "MPI_Session_init", "" },
	{ NULL },
};

static const struct mpi_definition environment_functions[] = {
	{ "MPI_Finalize", "" },
	{ "MPI_Abort", "" },
	{ NULL },
};

static const struct mpi_definition *const tables[] = {
	gates,
	point_to_point_functions,
	completion_functions,
	collective_functions,
	communicator_functions,
	constructor_functions,
	group_functions,
	datatype_functions,
	file_functions,
	remote_functions,
	environment_functions,
};

static const struct mpi_definition plain_definition = { .signature = "" };

/* They take nanoseconds, and are often called in loops or by the bindings. */
static const char *const trivial_patterns[] = {
	"MPI_Wtime",	  "MPI_Wtick",	     "MPI_Initialized", "MPI_Finalized",
	"MPI_Get_count*", "MPI_Get_address", "MPI_Aint_*",	"MPI_Status_*",
	"MPI_T_*",	  "*_f2c",	     "*_c2f",		"*_fn",
};

static void free_function(void *function)
{
	g_free(((struct mpi_function *)function)->name);
	g_free(function);
}

static struct mpi_function *add_function(struct mpi_functions *functions, const char *name,
					 const struct mpi_definition *definition)
{
	struct mpi_function *function = g_new(struct mpi_function, 1);

	*function = (struct mpi_function){ g_strdup(name), definition, functions->by_number->len };
	g_ptr_array_add(functions->by_number, function);
	g_hash_table_insert(functions->by_name, function->name, function);
	return function;
}

static void add_defined(struct mpi_functions *functions, bool rare)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		for (const struct mpi_definition *row = tables[i]; row->name; row++)
			if (row->rare == rare)
				add_function(functions, row->name, row)->is_gate =
					tables[i] == gates;
}

void mpi_functions_init(struct mpi_functions *functions)
{
	functions->by_number = g_ptr_array_new_with_free_func(free_function);
	functions->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	add_defined(functions, false);
	functions->defined_count = functions->by_number->len;
	add_defined(functions, true);
}

void mpi_functions_deinit(struct mpi_functions *functions)
{
	g_clear_pointer(&functions->by_name, g_hash_table_unref);
	g_clear_pointer(&functions->by_number, g_ptr_array_unref);
}

const struct mpi_function *mpi_functions_get(struct mpi_functions *functions, const char *name)
{
	struct mpi_function *function = g_hash_table_lookup(functions->by_name, name);

	if (function || functions->by_number->len == MAX_PROBED_FUNCTIONS)
		return function;
	for (size_t i = 0; i < G_N_ELEMENTS(trivial_patterns); i++)
		if (text_matches(trivial_patterns[i], name))
			return NULL;

	g_autofree char *narrow =
		g_str_has_suffix(name, "_c") ? g_strndup(name, strlen(name) - 2) : NULL;
	const struct mpi_function *base =
		narrow ? g_hash_table_lookup(functions->by_name, narrow) : NULL;

	function = add_function(functions, name, base ? base->definition : &plain_definition);
	function->wide = base;
	return function;
}

static uint8_t element_size(enum element element, const struct mpi_function *function,
			    const struct mpi_abi *abi)
{
	const uint8_t sizes[] = {
		[ELEMENT_INT] = sizeof(int32_t),
		[ELEMENT_COUNT] = function->wide ? sizeof(int64_t) : sizeof(int32_t),
		[ELEMENT_LONG] = sizeof(int64_t),
		[ELEMENT_RANGE] = sizeof(struct rank_range),
		[ELEMENT_HANDLE] = abi->handle_size,
		[ELEMENT_STATUS] = abi->status_size,
		[ELEMENT_TYPE_SIZE] = abi->type_size_offset ? sizeof(uint64_t) : 0,
	};

	return sizes[element];
}

static const struct pointer_roles *pointer_role(char letter)
{
	for (size_t i = 0; i < G_N_ELEMENTS(pointer_roles); i++)
		if (strchr(pointer_roles[i].letters, letter))
			return &pointer_roles[i];
	return NULL;
}

struct call_description mpi_function_describe(const struct mpi_function *function,
					      const struct mpi_abi *abi)
{
	const char *signature =
		abi->flavor == FLAVOR_UNKNOWN ? "" : function->definition->signature;
	struct call_description description = { strlen(signature), 0, function->is_gate,
						is_mpi_poll(function->name) };
	const uint8_t lengths[] = { COUNT_ONE, strcspn(signature, "n"), COUNT_WORLD };

	g_assert(description.argument_count <= MAX_MPI_ARGUMENTS);
	for (uint8_t i = 0; signature[i]; i++) {
		const struct pointer_roles *role = pointer_role(signature[i]);
		const uint8_t size = role ? element_size(role->element, function, abi) : 0;

		if (!size)
			continue;
		g_assert(description.capture_count < MAX_CAPTURES);
		description.captures[description.capture_count++] = (struct capture){
			.pointer = i,
			.count = lengths[role->length],
			.element_size = size,
			.offset = role->element == ELEMENT_TYPE_SIZE ? abi->type_size_offset : 0,
			.at_entry = role->at_entry,
		};
	}
	return description;
}

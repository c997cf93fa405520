#include "userspace/experiments/mem/tracing_command.h"

#include <glib/gstdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/embed.h"
#include "userspace/experiments/choice.h"
#include "userspace/experiments/mem/janitor.h"
#include "userspace/experiments/table.h"
#include "userspace/process/credentials.h"
#include "valgrind/wire.h"

#define TOOL_FILE_NAME WIRE_TOOL_NAME "-amd64-linux"
/* Valgrind looks for tools in its own directory. This leads from there to the root. */
#define UP_TO_ROOT "../../../../../../../../../../../../../../../.."
#define LAST_OPTION "--vgdb=no"
#define USUAL_STACK_BYTES (16 << 20) /* the most that Valgrind grants by itself */
#define LARGEST_STACK_BYTES (4ULL << 30)

EMBED_BYTES(valgrind_tool, VALGRIND_TOOL);

bool tracing_is_chosen(char *const *lists)
{
	g_autoptr(GArray) choices = choose_experiments(lists, NULL);

	for (guint i = 0; choices && i < choices->len; i++) {
		const struct choice *choice = &g_array_index(choices, struct choice, i);

		if (g_str_equal(choice->experiment->name, "mem") && choice->argument)
			return !g_ascii_strcasecmp(choice->argument, "trace");
	}
	return false;
}

/* The caller acts as the invoker. */
static void remove_directory(const char *directory)
{
	static const char *const names[] = { TOOL_FILE_NAME, WIRE_SOCKET_NAME, WIRE_LOG_NAME };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = g_build_filename(directory, names[i], NULL);

		g_unlink(path);
	}
	g_rmdir(directory);
}

static char *unpack_tool(GError **error)
{
	g_autofree char *name =
		g_strdup_printf("perfk-%08x%04x", g_random_int(), g_random_int() >> 16);
	g_autofree char *parent = g_canonicalize_filename(g_get_tmp_dir(), NULL);
	g_autofree char *directory = g_build_filename(parent, name, NULL);
	g_autofree char *tool = g_build_filename(directory, TOOL_FILE_NAME, NULL);

	/* First, so that no moment is left in which a kill leaves the directory behind. */
	janitor_start(directory, remove_directory);
	if (g_mkdir(directory, 0700)) {
		fail_errno(error, "cannot create %s", directory);
		return NULL;
	}
	if (g_file_set_contents_full(tool, valgrind_tool, (gssize)valgrind_tool_size,
				     G_FILE_SET_CONTENTS_NONE, 0700, error) &&
	    (!access(tool, X_OK) || fail(error, "%s does not let programs run", g_get_tmp_dir())))
		return g_steal_pointer(&directory);
	remove_directory(directory);
	return NULL;
}

char *tracing_directory_create(GError **error)
{
	if (!experiment_runs_here(&mem_experiment, error))
		return NULL;
	if (!valgrind_tool_size) {
		fail(error,
		     "mem=trace needs Valgrind, which was missing when this perfk was built: "
		     "install the valgrind package, and build perfk again");
		return NULL;
	}
	if (!credentials_enter(credentials_of_invoker(), error))
		return NULL;

	char *directory = unpack_tool(error);

	credentials_leave();
	if (!directory)
		g_prefix_error(error, "cannot unpack the Valgrind tool (TMPDIR says where): ");
	return directory;
}

void tracing_directory_remove(const char *directory)
{
	if (!directory || janitor_sees_users(directory) ||
	    !credentials_enter(credentials_of_invoker(), NULL))
		return;
	remove_directory(directory);
	credentials_leave();
}

/* Debian's `valgrind` is a script that changes the program's library path. */
static char *find_valgrind(void)
{
	return g_find_program_in_path("valgrind.bin") ?: g_find_program_in_path("valgrind");
}

static void add_stack_size(GStrvBuilder *words)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_STACK, &limit) || limit.rlim_cur <= USUAL_STACK_BYTES)
		return;

	g_autofree char *option =
		g_strdup_printf("--main-stacksize=%llu", MIN(limit.rlim_cur, LARGEST_STACK_BYTES));

	g_strv_builder_add(words, option);
}

GStrv tracing_wrap_command(char *const *command, const char *directory, GError **error)
{
	g_autofree char *valgrind = find_valgrind();
	g_autofree char *program = g_find_program_in_path(command[0]);
	g_autofree char *tool =
		g_strconcat("--tool=" UP_TO_ROOT, directory, "/" WIRE_TOOL_NAME, NULL);
	g_autofree char *place = g_strconcat(WIRE_DIRECTORY_OPTION "=", directory, NULL);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	if (!valgrind) {
		fail(error, "mem=trace needs Valgrind, which is not in PATH: install the valgrind "
			    "package, or sample with -e mem");
		return NULL;
	}
	if (program) {
		g_strv_builder_add_many(words, valgrind, tool, place, "--command-line-only=yes",
					"--quiet", "--log-file=/dev/null", "--trace-children=yes",
					"--fair-sched=try", "--demangle=no", NULL);
		add_stack_size(words);
		g_strv_builder_add(words, LAST_OPTION);
	}
	g_strv_builder_addv(words, (const char **)command);
	return g_strv_builder_end(words);
}

const char *tracing_unwrap_command_line(const char *line)
{
	const char *option = strstr(line, LAST_OPTION " ");

	return option ? option + strlen(LAST_OPTION " ") : line;
}

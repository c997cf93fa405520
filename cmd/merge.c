/* perfk merge: makes one recording of those of a job's nodes or ranks. */
#include "analyze/merge/merge.h"
#include "analyze/format.h"
#include "analyze/merge/clock_map.h"
#include "analyze/merge/runs.h"
#include "analyze/quality.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/record/output.h"

#define MAX_WARNINGS 10

static const char summary[] =
	"Makes one recording of those of a job's nodes or ranks, on one clock. A DIRECTORY\n"
	"stands for the *.perfk files in it. The inputs stay as they are. With --mean or\n"
	"--scaling, each FILE or DIRECTORY is a whole run, and the result is one profile.";

static const char examples[] =
	"Examples:\n"
	"  mpirun perfk record -e mpi -o 'job/%h.%p.perfk' -- ./app\n"
	"  perfk merge -o job.perfk job\n"
	"  perfk merge -o all.perfk rack1.perfk rack2.perfk\n"
	"  perfk merge --mean -o mean.perfk run1.perfk run2.perfk run3.perfk\n";

static void say(const char *prefix, const char *text)
{
	g_autofree char *printable = text_printable(text);

	fprintf(stderr, "%s%s\n", prefix, printable);
}

static void print_warnings(const GPtrArray *warnings)
{
	for (guint i = 0; i < MIN(warnings->len, MAX_WARNINGS); i++)
		say("perfk: ", warnings->pdata[i]);
	if (warnings->len > MAX_WARNINGS)
		fprintf(stderr, "perfk: and %u more such warnings\n", warnings->len - MAX_WARNINGS);
}

static void print_clocks(const struct catalog *catalog)
{
	double offset = 0, uncertainty = -1;

	for (host_id host = 0; host < catalog_count(catalog, TABLE_HOSTS); host++) {
		const char *moved = catalog_find_fact(catalog, host, CLOCK_CORRECTION_FACT);
		const char *doubt = catalog_find_fact(catalog, host, CLOCK_UNCERTAINTY_FACT);

		if (!moved || !doubt)
			continue;
		offset = fmax(offset, fabs(g_ascii_strtod(moved, NULL)));
		uncertainty = fmax(uncertainty, g_ascii_strtod(doubt, NULL));
	}
	if (uncertainty < 0)
		return;

	g_autofree char *moved = format_amount(offset, UNIT_SECONDS);
	g_autofree char *doubt = format_amount(uncertainty, UNIT_SECONDS);

	fprintf(stderr, "  Clocks were moved by up to %s, and agree to within %s.\n", moved, doubt);
}

static void print_outcome(uint32_t inputs, struct reader *merged, const char *path)
{
	const struct catalog *catalog = reader_catalog(merged);
	const uint32_t hosts = catalog_count(catalog, TABLE_HOSTS);
	g_autofree char *size = format_amount((double)reader_file_size(merged), UNIT_BYTES);
	g_autofree char *line =
		g_strdup_printf("merged %u recording%s of %u host%s into %s (%s)", inputs,
				inputs == 1 ? "" : "s", hosts, hosts == 1 ? "" : "s", path, size);
	g_autoptr(GArray) losses = find_losses(catalog);

	say("perfk: ", line);
	print_clocks(catalog);
	for (guint i = 0; i < losses->len; i++)
		say("  ", g_array_index(losses, struct caveat, i).text);
	print_next_command(stderr, path);
}

static bool fail_is_input(const char *path, GError **error)
{
	return fail(
		error,
		"%s is one of the inputs, which merge never replaces: name another file with -o",
		path);
}

static bool merge_parts(const struct merge_request *request, struct output *output, GError **error)
{
	g_autoptr(Plan) plan = plan_create(request, error);
	const char *path = output_path(output);

	if (!plan)
		return false;
	if (plan_reads(plan, path))
		return fail_is_input(path, error);
	print_warnings(plan_warnings(plan));
	if (!output_make_room(output, error))
		return false;

	g_autoptr(Reader) merged = merge_to_file(plan, path, error);

	if (!merged || !output_keep(output, error))
		return false;
	print_outcome(plan_input_count(plan), merged, path);
	return true;
}

/* Adds the file to the set. One that cannot be opened gets its error later. */
static bool is_new_file(GHashTable *files, const char *path)
{
	struct stat status;

	return stat(path, &status) != 0 || g_hash_table_add(files, file_identity(&status));
}

static bool check_runs(const char *const *paths, const char *path, GError **error)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree char *directory = g_path_get_dirname(path);

	if (!paths[1])
		return fail_usage(error, "name several runs: a directory counts as one, so give "
					 "DIRECTORY/*.perfk if each file in it is a run");
	for (; *paths; paths++)
		if (!is_new_file(files, *paths))
			return fail_usage(error, "%s is named twice, and would count double",
					  *paths);
	if (!is_new_file(files, path))
		return fail_is_input(path, error);
	return is_new_file(files, directory) ||
	       fail(error,
		    "%s would lie in a directory that is one of the runs: name another "
		    "place with -o",
		    path);
}

static bool merge_runs(run_merger *merger, const char *const *paths, struct output *output,
		       GError **error)
{
	const char *path = output_path(output);

	if (!check_runs(paths, path, error) || !output_make_room(output, error))
		return false;

	g_autoptr(Reader) merged = merger(paths, path, error);

	if (!merged || !output_keep(output, error))
		return false;
	print_outcome(g_strv_length((char **)paths), merged, path);
	return true;
}

struct merge_command {
	char *output;
	gboolean force, mix_jobs, mean, scaling;
};

static bool merge(const struct merge_command *command, const char *const *paths, GError **error)
{
	if (!paths)
		return fail_usage(error, "name the recordings to merge, or their directory");
	if (!command->output)
		return fail_usage(error, "name the merged recording with -o FILE");
	if (command->mix_jobs + command->mean + command->scaling > 1)
		return fail_usage(error, "give only one of --mix-jobs, --mean and --scaling");

	g_autoptr(Output) output = output_create(command->output, command->force, error);

	if (!output)
		return false;
	if (command->mean || command->scaling)
		return merge_runs(command->mean ? merge_mean : merge_scaling, paths, output, error);
	return merge_parts(&(struct merge_request){ paths, command->mix_jobs }, output, error);
}

int command_merge(int argc, char **argv)
{
	g_auto(GStrv) paths = NULL;
	struct merge_command command = { 0 };
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &command.output, "Write to FILE",
		  "FILE" },
		{ "force", 0, 0, G_OPTION_ARG_NONE, &command.force, "Replace FILE if it exists" },
		{ "mix-jobs", 0, 0, G_OPTION_ARG_NONE, &command.mix_jobs,
		  "Also merge recordings that seem to be of different jobs" },
		{ "mean", 0, 0, G_OPTION_ARG_NONE, &command.mean, "Average repeated runs" },
		{ "scaling", 0, 0, G_OPTION_ARG_NONE, &command.scaling,
		  "Store scaling models, from runs with three or more rank counts" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths, NULL,
		  "FILE|DIRECTORY..." },
		{ NULL },
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(context, summary);
	g_option_context_set_description(context, examples);
	g_option_context_add_main_entries(context, options, NULL);
	if (g_option_context_parse(context, &argc, &argv, &error))
		merge(&command, (const char *const *)paths, &error);
	g_free(command.output);
	return error ? report_error(error) : EXIT_SUCCESS;
}

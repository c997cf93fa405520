#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/analysis.h"
#include "analyze/export/output.h"
#include "analyze/view.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/page/document.h"
#include "cmd/page/page.h"
#include "cmd/query_options.h"
#include "cmd/render/render.h"

#define MEGABYTE 1e6

enum {
	MOST_RECORDINGS = 2,
	DEFAULT_MEGABYTES = 10,
	MOST_MEGABYTES = 400, /* V8 takes no text of more than 512 MiB */
};

struct view_command {
	/* The first recording's, for export_write_output(): write_html() gets the command from it.
	 */
	struct selection first;
	struct query query;
	char **paths, **plugins, *output;
	double megabytes;
	struct model *models[MOST_RECORDINGS];
	struct selection *selections[MOST_RECORDINGS];
	GString *html;
};

static void view_command_deinit(struct view_command *command)
{
	for (size_t i = 0; i < MOST_RECORDINGS; i++) {
		selection_destroy(command->selections[i]);
		model_close(command->models[i]);
	}
	query_deinit(&command->query);
	g_strfreev(command->paths);
	g_strfreev(command->plugins);
	g_free(command->output);
	g_string_free(command->html, TRUE);
}

typedef struct view_command ViewCommand;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ViewCommand, view_command_deinit)

static bool write_html(const struct selection *first, FILE *out, GError **error)
{
	const GString *html = ((const struct view_command *)first)->html;

	fwrite(html->str, 1, html->len, out);
	return true;
}

static const struct export_format page_format = { "html", .write = write_html, .suffix = ".html" };

static bool parse_options(char **argv, struct view_command *command, GError **error)
{
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &command->output,
		  "The page to write; by default FILE's name with .html; - is standard output",
		  "PAGE.html" },
		{ "plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &command->plugins,
		  "Add the tabs and actions of this script", "FILE.js" },
		{ "model", 0, 0, G_OPTION_ARG_FILENAME, &command->query.model,
		  "Also show this model's rules, as `perfk check` judges them", "MODEL" },
		{ "max-size", 0, 0, G_OPTION_ARG_DOUBLE, &command->megabytes,
		  "Summarise what would make the page larger; by default 10", "MB" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = g_option_context_new("[FILE [FILE]]");

	g_option_context_set_summary(
		context, "Writes one page that explores FILE, by default " DEFAULT_RECORDING
			 ", in a browser and offline.");
	g_option_context_set_description(context,
					 "Examples:\n"
					 "  perfk view\n"
					 "  perfk view before.perfk after.perfk -o change.html\n"
					 "  perfk view big.perfk --time 60:61 --rank 0-15\n");
	g_option_context_add_main_entries(context, entries, NULL);
	add_query_options(context, &command->query);
	command->paths = parse_with_recordings(context, argv, error);
	if (!command->paths)
		return false;
	if (g_strv_length(command->paths) > MOST_RECORDINGS)
		return fail_usage(error,
				  "a page shows one recording, or compares two: `perfk merge` "
				  "joins a job's files");
	if (!(command->megabytes > 0 && command->megabytes <= MOST_MEGABYTES))
		return fail_usage(error, "--max-size takes megabytes, above 0 and up to %d",
				  MOST_MEGABYTES);
	return true;
}

/* "a.html", or "a-b.html" for two recordings. */
static char *default_output(char **paths)
{
	if (!paths[1])
		return export_default_output(&page_format, paths[0]);

	g_autofree char *first =
		export_default_output(&(struct export_format){ .suffix = "-" }, paths[0]);
	g_autofree char *second = export_default_output(&page_format, paths[1]);

	return g_strconcat(first, second, NULL);
}

static bool check_output(const struct view_command *command, GError **error)
{
	char **const inputs[] = { command->paths, command->plugins };

	if (g_str_equal(command->output, "-") && isatty(STDOUT_FILENO))
		return fail_usage(error,
				  "standard output is a terminal: give -o the name of a file");
	if (g_str_has_suffix(command->output, ".js"))
		return fail_usage(
			error,
			"%s is a plugin's name: give --plugin to use it, and -o a name with .html",
			command->output);
	for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
		for (char **input = inputs[i]; input && *input; input++)
			if (!export_check_output(&page_format, *input, command->output, error))
				return false;
	return true;
}

/* By rank, with those that have none last; then by host, process and thread, the main one first. */
static int compare_locations(const void *left, const void *right, void *catalog)
{
	const struct thread *a = catalog_thread(catalog, *(const thread_id *)left);
	const struct thread *b = catalog_thread(catalog, *(const thread_id *)right);
	const struct process *of_a = catalog_process(catalog, a->process);
	const struct process *of_b = catalog_process(catalog, b->process);
	const uint32_t keys[][2] = {
		{ of_a->rank, of_b->rank },
		{ of_a->host, of_b->host },
		{ a->process, b->process },
		{ a->tid != of_a->pid, b->tid != of_b->pid },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return 0;
}

static bool open_recording(struct view_command *command, uint32_t index, GError **error)
{
	struct model *model = model_open_for(command->paths[index], &command->query,
					     DIAGNOSE_CAUSES | DIAGNOSE_INSTANCES, error);
	struct selection *selection =
		model ? selection_create(model, &command->query, error) : NULL;

	command->models[index] = model;
	command->selections[index] = selection;
	/* Nothing has read them yet, and views take them in any order. */
	if (selection && selection->thread_count)
		g_qsort_with_data(selection->threads, (int)selection->thread_count,
				  sizeof(thread_id), compare_locations, model->catalog);
	return selection != NULL;
}

static bool make_page(struct view_command *command, struct report *report, GError **error)
{
	const uint32_t count = g_strv_length(command->paths);
	const size_t most_bytes = (size_t)(command->megabytes * MEGABYTE);
	g_autofree char *title = g_strjoinv(" and ", command->paths);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

	if (!append_page_head(command->html, title, command->plugins, error))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		if (!open_recording(command, i, error))
			return false;
		report_note_emptiness(report, command->selections[i]);
	}
	if (!append_page_data(command->html, (const struct selection *const *)command->selections,
			      count, most_bytes, notes, error))
		return false;
	for (guint i = 0; i < notes->len; i++)
		report_note(report, "%s", (const char *)notes->pdata[i]);
	append_page_end(command->html);
	if (command->html->len > most_bytes)
		report_note(report,
			    "the page is larger than %g MB, since its code and tables cannot be "
			    "summarised",
			    command->megabytes);
	return true;
}

static bool write_page(struct view_command *command, GError **error)
{
	g_autoptr(Report) report = report_create();

	if (!command->output)
		command->output = default_output(command->paths);
	if (!check_output(command, error) || !make_page(command, report, error))
		return false;
	command->first = *command->selections[0];
	/* It tells as much as the recording, which only its owner may read. */
	umask(S_IRWXG | S_IRWXO);
	if (!export_write_output(&page_format, &command->first, command->output, error))
		return false;
	render_notes(report, stderr);

	g_autofree char *name = text_printable(command->output);

	if (!g_str_equal(command->output, "-"))
		fprintf(stderr,
			"perfk: wrote %s (%.1f MB): open it in a browser, here or on another "
			"machine\n",
			name, (double)command->html->len / MEGABYTE);
	return true;
}

int command_view(int argc, char **argv)
{
	g_auto(ViewCommand)
		command = { .megabytes = DEFAULT_MEGABYTES, .html = g_string_new(NULL) };
	g_autoptr(GError) error = NULL;

	if (!parse_options(argv, &command, &error) || !write_page(&command, &error))
		return report_error(error);
	return EXIT_SUCCESS;
}

/* perfk symbolize: adds names, lines and sources to a finished recording. */
#include <unistd.h>

#include "analyze/import/import.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "store/reader.h"
#include "userspace/naming.h"
#include "userspace/process/credentials.h"
#include "userspace/process/file_view.h"

static const char summary[] =
	"Adds function names, source lines and inlined frames to a recording, from debug\n"
	"information that was not at hand when it was made. Nothing known is taken away.";

static const char examples[] =
	"Examples:\n"
	"  perfk symbolize run.perfk                     after installing debug packages\n"
	"  perfk symbolize run.perfk --debug-dir build   from the unstripped files in build/\n"
	"  perfk symbolize run.perfk --debuginfod        from the servers in $DEBUGINFOD_URLS\n";

struct tally {
	size_t named, with_lines;
};

static struct tally count_known(const struct catalog *catalog, const GArray *frames)
{
	struct tally tally = { 0 };

	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame =
			catalog_frame(catalog, g_array_index(frames, frame_id, i));

		tally.named += !catalog_function(catalog, frame->sites[0].function)->unnamed;
		tally.with_lines += frame->sites[frame->site_count - 1].file != EMPTY_STRING;
	}
	return tally;
}

/* Gives what is wrong with the object's files, or NULL. */
static char *name_frames(struct catalog *catalog, const struct object *object, const GArray *frames,
			 const struct debug_search *search)
{
	/* A debug file alone lacks only the stubs and the extents of unnamed functions. */
	static const enum debug_content choices[] = { DEBUG_CODE, DEBUG_DWARF, DEBUG_SYMBOLS };
	const struct debug_places places = { &own_files, *search };
	const char *id = catalog_string(catalog, object->build_id);
	g_autoptr(Binary) binary = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(choices) && !binary; i++)
		binary = debug_file_by_id(&places, id, catalog_string(catalog, object->path),
					  choices[i]);
	if (!binary)
		return g_strdup("no file of this build was found");

	struct unwind_table *table = unwind_table_create(binary);
	struct namer *namer = namer_for_binary(binary, table, &own_files, search);

	namer_name(namer, catalog, (const frame_id *)frames->data, frames->len, NAMING_LINES);

	char *problem = g_strdup(namer_problem(namer));

	namer_destroy(namer);
	unwind_table_destroy(table);
	return problem;
}

/* Adds the gain to `gained`, and a line to `missing` if the object still lacks something. */
static void symbolize_object(struct catalog *catalog, object_id id, const GArray *frames,
			     const struct debug_search *search, struct tally *gained,
			     GString *missing)
{
	const struct object *object = catalog_object(catalog, id);
	const struct tally before = count_known(catalog, frames);
	g_autofree char *problem = name_frames(catalog, object, frames, search);
	const struct tally after = count_known(catalog, frames);
	g_autofree char *path = text_printable(catalog_string(catalog, object->path));
	g_autofree char *build = text_printable(catalog_string(catalog, object->build_id));

	if (after.named > before.named || after.with_lines > before.with_lines)
		printf("%s: %zu of %u addresses named, %zu with lines\n", path, after.named,
		       frames->len, after.with_lines);
	gained->named += after.named - before.named;
	gained->with_lines += after.with_lines - before.with_lines;
	/* Even with debug information, stubs and start-up code have no lines. */
	if (after.named == frames->len && after.with_lines && (!problem || before.with_lines))
		return;

	g_autofree char *why = text_printable(problem ?: "no debug information was found");

	g_string_append_printf(
		missing,
		"  %s (build %s)\n    of %u addresses, %zu lack a name and %zu a line: %s\n", path,
		build, frames->len, frames->len - after.named, frames->len - after.with_lines, why);
}

static void symbolize_objects(struct catalog *catalog, const struct debug_search *search,
			      struct tally *gained, GString *missing)
{
	g_autoptr(GPtrArray) by_object =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	for (object_id id = 0; id < catalog_count(catalog, TABLE_OBJECTS); id++)
		g_ptr_array_add(by_object, g_array_new(false, false, sizeof(frame_id)));
	for (frame_id id = 0; id < catalog_count(catalog, TABLE_FRAMES); id++)
		g_array_append_val(by_object->pdata[catalog_frame(catalog, id)->object], id);
	for (object_id id = 0; id < by_object->len; id++) {
		const GArray *frames = by_object->pdata[id];

		if (frames->len && catalog_object(catalog, id)->kind == OBJECT_ELF)
			symbolize_object(catalog, id, frames, search, gained, missing);
	}
}

static const struct file_source *files_of_view(void *view, object_id object)
{
	return file_view_source(view);
}

/* The recorded processes' one user besides root; root if there is none, nobody for several. */
static uid_t recorded_user(const struct catalog *catalog)
{
	uid_t user = 0;

	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++) {
		const uid_t uid = catalog_process(catalog, id)->uid;

		if (uid != 0)
			user = user == 0 || user == uid ? uid : NOBODY_ID;
	}
	return user;
}

/* Their paths come from the users' programs, so root does not open them as itself. */
static void keep_source_lines(struct catalog *catalog, const struct profile *profile)
{
	struct file_view *own = file_view_own();
	struct file_view *view = file_view_as(own, recorded_user(catalog));

	naming_keep_sources(catalog, profile, files_of_view, view);
	file_view_unref(view);
	file_view_unref(own);
}

static bool check_directories(const struct debug_search *search, GError **error)
{
	for (char **directory = search->directories; directory && *directory; directory++)
		if (access(*directory, R_OK))
			return fail_errno(error, "cannot read --debug-dir %s as user %u",
					  *directory, getuid());
	return true;
}

static bool symbolize(const char *path, const struct debug_search *search, bool keep_sources,
		      GError **error)
{
	const char *format = import_format_name(path);

	if (format)
		return fail(error,
			    "%s is in another tool's format (%s), which has names but no "
			    "addresses: only perfk's own recordings can be symbolized",
			    path, format);

	g_autoptr(Reader) reader = reader_open(path, error);

	/* Its owner chose the paths in it, and gets what is read from them. */
	if (!reader || !credentials_become_user(reader_file_owner(reader), error) ||
	    !check_directories(search, error))
		return false;
	if (reader_state(reader) == RECORDING_LIVE)
		return fail(error, "%s is still being recorded; try again when that has ended",
			    path);

	g_autoptr(Profile) profile = reader_profile(reader, ALL_TIME, error);

	if (!profile)
		return false;

	struct catalog *catalog = reader_catalog(reader);
	const uint32_t source_lines = catalog_count(catalog, TABLE_SOURCE_LINES);
	g_autoptr(GString) missing = g_string_new(NULL);
	struct tally gained = { 0 };

	symbolize_objects(catalog, search, &gained, missing);
	if (keep_sources)
		keep_source_lines(catalog, profile);
	if (!reader_rewrite(reader, error))
		return false;
	printf("Added names to %zu addresses, lines to %zu, and %u lines of source.\n",
	       gained.named, gained.with_lines,
	       catalog_count(catalog, TABLE_SOURCE_LINES) - source_lines);
	if (missing->len)
		printf("\nStill missing:\n%s\nInstall their debug packages, or use --debug-dir DIR "
		       "or "
		       "--debuginfod.\n",
		       missing->str);
	return true;
}

static bool check_debuginfod(const struct debug_search *search, GError **error)
{
	if (!search->debuginfod)
		return true;

	g_autofree char *client = g_find_program_in_path("debuginfod-find");

	if (!client)
		return fail(error,
			    "--debuginfod needs debuginfod-find; install the package debuginfod");
	if (!*(g_getenv("DEBUGINFOD_URLS") ?: ""))
		return fail(error, "--debuginfod needs a server: set DEBUGINFOD_URLS");
	return true;
}

int command_symbolize(int argc, char **argv)
{
	g_auto(GStrv) directories = NULL;
	g_auto(GStrv) files = NULL;
	gboolean debuginfod = false, no_source = false;
	const GOptionEntry options[] = {
		{ "debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &directories,
		  "Also search below DIR for debug or unstripped files (repeatable)", "DIR" },
		{ "debuginfod", 0, 0, G_OPTION_ARG_NONE, &debuginfod,
		  "Download what is missing from the servers in $DEBUGINFOD_URLS" },
		{ "no-source", 0, 0, G_OPTION_ARG_NONE, &no_source,
		  "Copy no source lines into the recording" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files, NULL, "[FILE]" },
		{ NULL },
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;

	g_option_context_set_summary(context, summary);
	g_option_context_set_description(context, examples);
	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		return report_error(error);

	const struct debug_search search = { directories, debuginfod };

	if (files && files[0] && files[1])
		fail_usage(&error, "symbolize takes one recording, but %s is a second", files[1]);
	else if (check_debuginfod(&search, &error))
		symbolize(files ? files[0] : DEFAULT_RECORDING, &search, !no_source, &error);
	return error ? report_error(error) : status_after_output(EXIT_SUCCESS);
}

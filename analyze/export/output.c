#include "analyze/export/output.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Lists what an export put into its directory: nothing else may be lost by replacing that. */
#define MANIFEST ".perfk-export"

enum {
	OPEN_DIRECTORIES = 8
};

static bool is_standard_output(const char *path)
{
	return g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout");
}

static bool is_own_descriptor(const char *path)
{
	return is_standard_output(path) || g_str_equal(path, "/dev/stderr") ||
	       g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/");
}

static char *without_last_slashes(const char *path)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	return g_strndup(path, length);
}

/* A pipe, a device or an open descriptor: a new file cannot take its place. */
static bool is_stream(const char *path)
{
	struct stat status;

	return is_own_descriptor(path) ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* The name counts too: a damaged or newer recording does not open. */
static bool is_recording(const char *path, const struct stat *status)
{
	if (!S_ISREG(status->st_mode) || status->st_size == 0)
		return false;
	if (g_str_has_suffix(path, ".perfk") || g_str_has_suffix(path, ".perfk.old"))
		return true;

	g_autoptr(Reader) reader = reader_open(path, NULL);

	return reader != NULL;
}

/* Whether `inner` is `outer` or lies below it. */
static bool contains(const char *outer, const char *inner)
{
	g_autofree char *real_outer = realpath(outer, NULL), *real_inner = realpath(inner, NULL);

	if (!real_outer || !real_inner || !g_str_has_prefix(real_inner, real_outer))
		return false;

	const char next = real_inner[strlen(real_outer)];

	return next == '\0' || next == '/';
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The format's name and everything below `directory`, a line each. NULL if a part is unreadable. */
static char *manifest_of(const struct export_format *format, const char *directory)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(names, g_strdup("."));
	for (unsigned i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(directory, names->pdata[i], NULL);
		struct stat status;

		if (i > 0 && (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
			continue;

		g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);

		if (!entries)
			return NULL;
		for (const char *name = NULL; (name = g_dir_read_name(entries));)
			if (i > 0 || !g_str_equal(name, MANIFEST))
				g_ptr_array_add(names,
						g_build_filename(names->pdata[i], name, NULL));
	}
	g_ptr_array_sort(names, compare_names);
	g_ptr_array_insert(names, 0, g_strdup(format->name));
	g_ptr_array_add(names, g_strdup(""));
	g_ptr_array_add(names, NULL);
	return g_strjoinv("\n", (char **)names->pdata);
}

static bool is_empty_or_earlier_export(const struct export_format *format, const char *directory)
{
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
	g_autofree char *path = g_build_filename(directory, MANIFEST, NULL);
	g_autofree char *listed = NULL;

	if (entries && !g_dir_read_name(entries))
		return true;
	if (!g_file_get_contents(path, &listed, NULL, NULL))
		return false;

	g_autofree char *found = manifest_of(format, directory);

	return g_strcmp0(found, listed) == 0;
}

static bool check_existing(const struct export_format *format, const char *input,
			   const char *output, const struct stat *status, GError **error)
{
	const bool is_directory = S_ISDIR(status->st_mode);
	const char *obstacle = NULL;

	if (is_recording(output, status))
		obstacle = "is a recording, which perfk never overwrites";
	else if (is_directory != format->is_directory)
		obstacle = is_directory ? "is a directory, and this format is a file"
					: "is a file, and this format is a directory";
	else if (contains(output, input))
		obstacle = "holds the input, which perfk never overwrites";
	else if (is_directory && contains(output, "."))
		obstacle = "holds the current directory";
	else if (is_directory && !is_empty_or_earlier_export(format, output))
		obstacle = "holds something other than an earlier export in this format";
	else if (access(output, W_OK) != 0)
		return fail_errno(error, "cannot write to %s", output);
	return !obstacle || fail(error, "%s %s: choose another name with -o", output, obstacle);
}

bool export_check_link(const char *output, GError **error)
{
	g_autofree char *name = without_last_slashes(output);
	struct stat link;

	if (lstat(name, &link) != 0 || !S_ISLNK(link.st_mode) || link.st_uid == 0 ||
	    link.st_uid == geteuid() || is_own_descriptor(name))
		return true;
	return fail(error,
		    "%s is another user's symbolic link, which perfk does not write through: "
		    "choose another name",
		    output);
}

bool export_check_output(const struct export_format *format, const char *input, const char *output,
			 GError **error)
{
	struct stat status;

	if (!*output)
		return fail_usage(error, "-o needs a name");
	if (!export_check_link(output, error))
		return false;
	if (format->make && is_stream(output))
		return fail_usage(error,
				  "the %s format cannot go to a pipe or device: give -o the name "
				  "of a %s",
				  format->name, format->is_directory ? "directory" : "file");
	return is_standard_output(output) || stat(output, &status) != 0 ||
	       check_existing(format, input, output, &status, error);
}

static bool write_stream(const struct export_format *format, const struct selection *selection,
			 FILE *out, const char *name, GError **error)
{
	if (format->suffix && isatty(fileno(out)))
		return fail_usage(error,
				  "the %s format is binary, and %s is a terminal: give -o the name "
				  "of a file",
				  format->name, name);
	if (!format->write(selection, out, error) || !selection_check(selection, error))
		return false;
	if (fflush(out) != 0)
		return fail_errno(error, "cannot write to %s", name);
	return !ferror(out) || fail(error, "cannot write to %s: is the disk full?", name);
}

/* Errors call it `name`. */
static bool write_file(const struct export_format *format, const struct selection *selection,
		       const char *path, const char *name, GError **error)
{
	FILE *out = fopen(path, "ae");

	if (!out)
		return fail_errno(error, "cannot create %s", name);

	const bool written = write_stream(format, selection, out, name, error);

	if (fclose(out) != 0 && written)
		return fail_errno(error, "cannot write to %s", name);
	return written;
}

static bool make_draft(const struct export_format *format, const struct selection *selection,
		       const char *draft, const char *name, GError **error)
{
	if (format->write)
		return write_file(format, selection, draft, name, error);
	if (!format->make(selection, draft, error) || !selection_check(selection, error))
		return false;
	if (!format->is_directory)
		return true;

	g_autofree char *manifest = manifest_of(format, draft);
	g_autofree char *path = g_build_filename(draft, MANIFEST, NULL);

	return manifest ? g_file_set_contents(path, manifest, -1, error)
			: fail_errno(error, "cannot list %s", draft);
}

/* A directory that is in the way moves to `aside`. */
static bool publish(const char *draft, const char *target, const char *aside, GError **error)
{
	struct stat old;
	const bool replaces = stat(target, &old) == 0;
	const bool moves = replaces && S_ISDIR(old.st_mode);

	if (replaces)
		chmod(draft, old.st_mode & ACCESSPERMS);
	if (moves && rename(target, aside) != 0)
		return fail_errno(error, "cannot replace %s", target);
	if (rename(draft, target) == 0)
		return true;
	fail_errno(error, "cannot create %s", target);
	if (moves && rename(aside, target) != 0)
		g_prefix_error(error, "the earlier export is gone, and perfk ");
	return false;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

bool export_write_output(const struct export_format *format, const struct selection *selection,
			 const char *output, GError **error)
{
	if (is_standard_output(output))
		return write_stream(format, selection, stdout, "standard output", error);
	if (!export_check_link(output, error))
		return false;
	if (is_stream(output))
		return write_file(format, selection, output, output, error);

	g_autofree char *target = realpath(output, NULL) ?: without_last_slashes(output);
	g_autofree char *parent = g_path_get_dirname(target);
	g_autofree char *scratch = g_build_filename(parent, "perfk-export-XXXXXX", NULL);

	if (!g_mkdtemp(scratch))
		return fail_errno(error, "cannot create %s", output);

	g_autofree char *draft = g_build_filename(scratch, "new", NULL);
	g_autofree char *aside = g_build_filename(scratch, "old", NULL);
	/* The work may have taken long, so the place is checked once more. */
	const bool written = make_draft(format, selection, draft, output, error) &&
			     export_check_output(format, selection->model->path, output, error) &&
			     publish(draft, target, aside, error);

	nftw(scratch, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
	return written;
}

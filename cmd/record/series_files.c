#include "cmd/record/series_files.h"

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cmd/record/output.h"
#include "store/job_facts.h"
#include "store/reader.h"
#include "userspace/process/credentials.h"

#define DEFAULT_PATTERN "recording.%h.perfk"
#define SUFFIX ".perfk"
/* In UTC, so that names also sort by time when summer time ends. */
#define TIME_FORMAT "%Y%m%dT%H%M%SZ"
#define TIME_GLOB "????????T??????Z"

struct series_files {
	char *stem; /* of the paths */
	char *name;
	const char *target;
	guint keep;
	int64_t latest; /* the time in the last name, in seconds */
	GQueue closed;	/* paths, the oldest first; only with `keep` */
};

struct series_files *series_files_create(const char *pattern, const char *target, int keep,
					 GError **error)
{
	g_autoptr(Output) output = output_create(pattern ?: DEFAULT_PATTERN, true, error);

	if (!output)
		return NULL;

	struct series_files *files = g_new0(struct series_files, 1);

	files->stem = g_strdup(output_path(output));
	if (g_str_has_suffix(files->stem, SUFFIX))
		files->stem[strlen(files->stem) - strlen(SUFFIX)] = '\0';

	const char *slash = strrchr(files->stem, '/');

	files->name = slash ? g_strdup(slash + 1) : g_strdup(files->stem);
	files->target = target;
	files->keep = keep;
	return files;
}

void series_files_destroy(struct series_files *files)
{
	if (!files)
		return;
	g_queue_clear_full(&files->closed, g_free);
	g_free(files->stem);
	g_free(files->name);
	g_free(files);
}

const char *series_files_name(const struct series_files *files)
{
	return files->name;
}

static char *path_at(const struct series_files *files, int64_t second)
{
	g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(second);
	g_autofree char *stamp = g_date_time_format(moment, TIME_FORMAT);

	return g_strconcat(files->stem, ".", stamp, SUFFIX, NULL);
}

char *series_files_next(struct series_files *files)
{
	for (int64_t second = MAX(time(NULL), files->latest + 1);; second++) {
		g_autofree char *path = path_at(files, second);
		struct stat status;

		files->latest = second;
		if (lstat(path, &status) != 0)
			return g_steal_pointer(&path);
	}
}

/* A name proves nothing: the file itself must say that it is of this series, host and target. */
static bool may_delete(const struct series_files *files, const char *path)
{
	const struct credentials *invoker = credentials_of_invoker();
	struct stat status;

	if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != (invoker ? invoker->uid : geteuid()))
		return false;

	g_autoptr(Reader) reader = reader_open(path, NULL);
	const struct catalog *catalog = reader ? reader_catalog(reader) : NULL;

	return catalog && reader_state(reader) != RECORDING_LIVE &&
	       catalog_count(catalog, TABLE_HOSTS) == 1 &&
	       g_str_equal(catalog_string(catalog, catalog_host(catalog, 0)->name),
			   g_get_host_name()) &&
	       g_strcmp0(catalog_find_fact(catalog, 0, SERIES_FACT), files->name) == 0 &&
	       g_strcmp0(catalog_find_fact(catalog, 0, "command"), files->target) == 0;
}

static int compare_paths(const void *left, const void *right, void *unused)
{
	return strcmp(left, right);
}

/* Lists the files of earlier runs. This run's began with `first`. */
static void find_earlier(struct series_files *files, const char *first)
{
	g_autofree char *latest = path_at(files, files->latest);
	g_autofree char *directory = g_path_get_dirname(first);
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
	const size_t length = strlen(files->name);

	for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
		if (!g_str_has_prefix(entry, files->name) ||
		    !text_matches("." TIME_GLOB SUFFIX, entry + length))
			continue;

		g_autofree char *path = g_strconcat(files->stem, entry + length, NULL);

		if (!g_str_equal(path, first) && !g_str_equal(path, latest) &&
		    may_delete(files, path))
			g_queue_push_tail(&files->closed, g_steal_pointer(&path));
	}
	g_queue_sort(&files->closed, compare_paths, NULL);
}

static bool delete_oldest(struct series_files *files, GError **error)
{
	while (files->closed.length > files->keep) {
		g_autofree char *path = g_queue_pop_head(&files->closed);

		if (may_delete(files, path) && unlink(path) != 0 && errno != ENOENT)
			return fail_errno(error, "--keep cannot delete %s", path);
	}
	return true;
}

bool series_files_add(struct series_files *files, const char *path, GError **error)
{
	if (!files->keep)
		return true;
	if (!credentials_enter(credentials_of_invoker(), error))
		return false;
	if (g_queue_is_empty(&files->closed))
		find_earlier(files, path);
	g_queue_push_tail(&files->closed, g_strdup(path));

	const bool deleted = delete_oldest(files, error);

	credentials_leave();
	/* The catalogs that were read would else stay with this process and all later children. */
	malloc_trim(0);
	return deleted;
}

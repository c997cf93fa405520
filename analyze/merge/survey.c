/* Finds the inputs, and keeps of each what is needed to place it. */
#include "analyze/import/import.h"
#include "analyze/losses.h"
#include "analyze/merge/plan.h"
#include "analyze/merge/translation.h"
#include "store/job_facts.h"
#include "store/mpi.h"
#include "store/time_limits.h"

#include <dirent.h>
#include <sys/stat.h>

#define MAX_STRETCH 0.5

char *file_identity(const struct stat *status)
{
	return g_strdup_printf("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
}

bool plan_reads(const struct plan *plan, const char *path)
{
	struct stat status;
	g_autofree char *identity = stat(path, &status) == 0 ? file_identity(&status) : NULL;

	return identity && g_hash_table_contains(plan->files, identity);
}

static const char *keep(struct plan *plan, const char *text)
{
	return text ? g_string_chunk_insert_const(plan->text, text) : NULL;
}

static struct machine *machine_of(struct plan *plan, const char *name, const char *boot)
{
	g_autofree char *key = g_strconcat(name, "\n", boot, NULL);
	struct machine *machine = g_hash_table_lookup(plan->known_machines, key);

	if (!machine) {
		machine = g_new(struct machine, 1);
		*machine = (struct machine){ keep(plan, name), keep(plan, boot ?: ""),
					     INT32_MAX,	       .start = INT64_MAX,
					     .end = INT64_MIN, .host = NO_ID };
		g_hash_table_insert(plan->known_machines, g_steal_pointer(&key), machine);
	}
	return machine;
}

static bool add_part(struct plan *plan, struct input *input, const struct catalog *catalog,
		     host_id id, GError **error)
{
	const int64_t longest = MAX_TIME / 8;
	const struct host *host = catalog_host(catalog, id);
	const char *boot = catalog_find_fact(catalog, id, "boot_id");
	const char *zero = catalog_find_fact(catalog, id, CLOCK_ZERO_FACT);
	const double stretch =
		g_ascii_strtod(catalog_find_fact(catalog, id, CLOCK_STRETCH_FACT) ?: "0", NULL) *
		PER_MILLION;

	if (host->epoch < 0 || host->epoch > MAX_TIME || !is_within(host->start, longest) ||
	    !is_within(host->end, longest) || !(fabs(stretch) < MAX_STRETCH))
		return fail(error, "the clock of %s makes no sense; leave that file out",
			    input->path);

	const struct clock_map undo = { .stretch = inverse_stretch(stretch) };
	struct part part = {
		.machine = machine_of(plan, catalog_string(catalog, host->name), boot),
		.zero = host->epoch,
		.stretch = undo.stretch,
		.start = map_time(undo, host->start),
		.end = map_time(undo, host->end),
	};

	part.has_monotonic =
		boot && zero &&
		g_ascii_string_to_signed(zero, 10, -longest, longest, &part.monotonic, NULL);
	g_array_append_val(input->parts, part);
	input->job = input->job ?: keep(plan, catalog_find_fact(catalog, id, "job_id"));
	input->experiments =
		input->experiments ?: keep(plan, catalog_find_fact(catalog, id, "experiments"));
	return true;
}

static void add_lives(struct input *input, const struct catalog *catalog)
{
	for (process_id id = 0; id < catalog_count(catalog, TABLE_PROCESSES); id++) {
		const struct process *process = catalog_process(catalog, id);
		const struct clock_map undo = { .stretch = part_at(input, process->host)->stretch };
		const struct life life = {
			input,
			process->host,
			process->pid,
			process->rank,
			process->job_size,
			map_time(undo, process->start),
			map_time(undo, MAX(process->start, process->end)),
		};

		g_array_append_val(input->lives, life);
		if (life.rank >= 0)
			input->job_size = MAX(input->job_size, life.job_size);
	}
	for (guint i = 0; i < input->lives->len; i++) {
		const struct life *life = &g_array_index(input->lives, struct life, i);

		/* A series goes by its names, which tell the time. */
		if (has_job_rank(life) && !input->is_of_series)
			input->lowest_rank = MIN(input->lowest_rank, life->rank);
	}
}

static bool add_input(struct plan *plan, const char *path, GError **error)
{
	g_autoptr(Reader) reader = recording_open(path, error);

	if (!reader || !reader_check_revision(reader, error))
		return false;

	const struct catalog *catalog = reader_catalog(reader);

	if (!catalog_count(catalog, TABLE_HOSTS) || (!catalog_count(catalog, TABLE_THREADS) &&
						     reader_state(reader) != RECORDING_FINISHED)) {
		WARN(plan, "%s is left out: it is unfinished, and holds nothing", path);
		return true;
	}

	const stream_id calls = catalog_find_stream(catalog, MPI_CALLS_STREAM);
	struct input *input = g_new(struct input, 1);

	*input = (struct input){
		.path = keep(plan, path),
		.lowest_rank = INT32_MAX,
		.epoch = catalog_host(catalog, 0)->epoch,
		.has_mpi = reader_event_count(reader, calls) > 0,
		.is_of_series = catalog_find_fact(catalog, 0, SERIES_FACT) != NULL,
		.is_imported = catalog_find_fact(catalog, 0, IMPORTED_FROM_FACT) != NULL,
		.parts = g_array_new(FALSE, FALSE, sizeof(struct part)),
		.lives = g_array_new(FALSE, FALSE, sizeof(struct life)),
	};
	g_ptr_array_add(plan->inputs, input);
	for (host_id id = 0; id < catalog_count(catalog, TABLE_HOSTS); id++)
		if (!add_part(plan, input, catalog, id, error))
			return false;
	add_lives(input, catalog);
	plan->has_mpi_trace |=
		input->has_mpi && catalog_stream(catalog, calls)->kind == STREAM_TRACE;
	plan->mixed |= has_loss(catalog, MIXED_JOBS_LOSS);
	return true;
}

static bool survey_file(struct plan *plan, const char *path, GError **error)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return fail_errno(error, "cannot open %s", path);
	if (g_hash_table_add(plan->files, file_identity(&status)))
		return add_input(plan, path, error);
	WARN(plan, "%s is left out the second time that it is named", path);
	return true;
}

static int is_recording_name(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && suffix && g_ascii_strcasecmp(suffix, ".perfk") == 0;
}

bool survey_path(struct plan *plan, const char *path, GError **error)
{
	if (!g_file_test(path, G_FILE_TEST_IS_DIR) || is_importable(path))
		return survey_file(plan, path, error);

	g_autofree struct dirent **entries = NULL;
	const int count = scandir(path, &entries, is_recording_name, versionsort);
	bool good = true;

	if (count < 0)
		return fail_errno(error, "cannot read %s", path);
	if (count == 0)
		return fail(error, "%s is a directory without recordings (*.perfk)", path);
	for (int i = 0; i < count; i++) {
		g_autofree char *file = g_build_filename(path, entries[i]->d_name, NULL);

		good = good && survey_file(plan, file, error);
		free(entries[i]);
	}
	return good;
}

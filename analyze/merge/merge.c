/*
 * The inputs are copied one after the other, each host by its own wall clock. For an MPI trace of
 * several hosts that is only a draft, which is copied once more with the clocks corrected.
 */
#include "analyze/import/import.h"
#include "analyze/losses.h"
#include "analyze/merge/alignment.h"
#include "analyze/merge/copy.h"
#include "analyze/merge/product.h"
#include "analyze/merge/remarks.h"
#include "analyze/merge/series.h"
#include "base/clock.h"

#define UNALIGNED_LOSS "unaligned_hosts"

static void set_clock_zero(struct catalog *catalog, host_id host, const struct machine *machine)
{
	if (machine->has_monotonic)
		catalog_set_fact(catalog, host, FACT_RECORDING, CLOCK_ZERO_FACT,
				 "%" G_GINT64_FORMAT,
				 catalog_host(catalog, host)->epoch - machine->wall_lead);
}

/* Time 0 is when the first of them began. */
static void add_hosts(const struct plan *plan, struct catalog *catalog)
{
	int64_t zero = INT64_MAX;

	for (host_id id = 0; id < plan->machines->len; id++)
		zero = MIN(zero, ((struct machine *)plan->machines->pdata[id])->start);
	for (host_id id = 0; id < plan->machines->len; id++) {
		const struct machine *machine = plan->machines->pdata[id];

		catalog_add_host(catalog,
				 &(struct host){ catalog_intern_string(catalog, machine->name),
						 zero, machine->start - zero,
						 machine->end - zero });
	}
}

static bool copy_input(const struct input *input, struct survivors *survivors,
		       struct product *result, GError **error)
{
	g_autoptr(Reader) reader = recording_open(input->path, error);

	if (!reader)
		return false;
	if (catalog_count(reader_catalog(reader), TABLE_HOSTS) != input->parts->len ||
	    catalog_host(reader_catalog(reader), 0)->epoch != input->epoch)
		return fail(error, "%s was replaced during the merge; try again", input->path);

	g_autofree struct placement *placements = g_new(struct placement, input->parts->len);
	g_auto(Translation) translation = { input->path, reader_catalog(reader), result->catalog,
					    placements, .survivors = survivors };

	for (guint i = 0; i < input->parts->len; i++) {
		const struct part *part = part_at(input, i);
		const host_id host = part->machine->host;

		placements[i] = (struct placement){
			host,
			{ part->zero - catalog_host(result->catalog, host)->epoch, part->stretch },
		};
	}
	return copy_recording(reader, &translation, result->writer, error);
}

static bool copy_inputs(const struct plan *plan, struct product *result, GError **error)
{
	g_autoptr(Survivors) survivors = plan_is_series(plan) ? survivors_create() : NULL;

	add_hosts(plan, result->catalog);
	if (survivors)
		note_series_gaps(plan, result->catalog);
	for (guint i = 0; i < plan->inputs->len; i++)
		if (!copy_input(plan->inputs->pdata[i], survivors, result, error))
			return false;
	return true;
}

static void describe_correction(struct catalog *catalog, host_id id, double stretch,
				int64_t correction, double uncertainty)
{
	catalog_set_fact(catalog, id, FACT_RECORDING, CLOCK_CORRECTION_FACT, "%.9f",
			 (double)correction / NS_PER_SECOND);
	catalog_set_fact(catalog, id, FACT_RECORDING, CLOCK_STRETCH_FACT, "%.6f",
			 stretch / PER_MILLION + 0.0);
	if (isfinite(uncertainty))
		catalog_set_fact(catalog, id, FACT_RECORDING, CLOCK_UNCERTAINTY_FACT, "%.9f",
				 uncertainty / NS_PER_SECOND);
	else
		add_loss(
			catalog, id, MERGE_EXPERIMENT, UNALIGNED_LOSS, 1,
			"of the hosts had no messages both to and from the first host, not even by "
			"way of others: their wall clocks were trusted where no message forbade "
			"it");
}

/* Gives where each host goes. Its epoch stays a reading of its own clock. */
static struct placement *add_aligned_hosts(const struct catalog *draft,
					   const struct alignment *alignment,
					   struct catalog *catalog)
{
	const host_id hosts = catalog_count(draft, TABLE_HOSTS);
	struct placement *placements = g_new(struct placement, hosts);
	int64_t zero = INT64_MAX;

	for (host_id id = 0; id < hosts; id++)
		zero = MIN(zero, map_time(alignment->maps[id], catalog_host(draft, id)->start));
	for (host_id id = 0; id < hosts; id++) {
		const struct host *old = catalog_host(draft, id);
		const struct clock_map map = { alignment->maps[id].shift - zero,
					       alignment->maps[id].stretch };
		const struct clock_map undo = { old->epoch, inverse_stretch(map.stretch) };
		const struct host host = {
			catalog_intern_string(catalog, catalog_string(draft, old->name)),
			map_time(undo, -map.shift),
			map_time(map, old->start),
			map_time(map, old->end),
		};

		placements[id] = (struct placement){ catalog_add_host(catalog, &host), map };
	}
	return placements;
}

static void describe_alignment(const struct catalog *draft, const struct alignment *alignment,
			       struct catalog *catalog)
{
	for (host_id id = 0; id < catalog_count(draft, TABLE_HOSTS); id++) {
		const int64_t start = catalog_host(draft, id)->start;

		describe_correction(catalog, id, alignment->maps[id].stretch,
				    map_time(alignment->maps[id], start) - start,
				    alignment->uncertainties[id]);
	}
	add_loss(catalog, 0, MERGE_EXPERIMENT, "early_messages",
		 (double)alignment->remaining.messages,
		 "of the messages still arrive before they are sent: no steady offset and drift of "
		 "the clocks explains them");
	add_loss(catalog, 0, MERGE_EXPERIMENT, "early_collectives",
		 (double)alignment->remaining.collectives,
		 "of the collectives still end on one host before they begin on another");
}

static struct reader *make_draft(const struct plan *plan, const char *directory, GError **error)
{
	g_auto(Product) draft = { 0 };

	return product_init(&draft, NULL, directory, error) && copy_inputs(plan, &draft, error)
		       ? product_finish(&draft, error)
		       : NULL;
}

static bool copy_aligned(const struct plan *plan, const char *directory, struct product *result,
			 GError **error)
{
	g_autoptr(Reader) draft = make_draft(plan, directory, error);
	g_auto(Alignment) alignment = { 0 };

	if (!draft || !align_clocks(draft, &alignment, error))
		return false;

	const struct catalog *from = reader_catalog(draft);
	g_autofree struct placement *placements =
		add_aligned_hosts(from, &alignment, result->catalog);
	g_auto(Translation) translation = { "the merged trace", from, result->catalog, placements };

	if (!copy_recording(draft, &translation, result->writer, error))
		return false;
	describe_alignment(from, &alignment, result->catalog);
	return true;
}

static struct reader *merge(const struct plan *plan, const char *path, const char *directory,
			    GError **error)
{
	const host_id hosts = plan->machines->len;
	const bool aligns = hosts > 1 && plan->has_mpi_trace && !plan->mixed;
	g_auto(Product) result = { 0 };

	if (!product_init(&result, path, directory, error) ||
	    !(aligns ? copy_aligned(plan, directory, &result, error)
		     : copy_inputs(plan, &result, error)))
		return NULL;
	for (host_id id = 0; id < hosts; id++)
		set_clock_zero(result.catalog, id, plan->machines->pdata[id]);
	remark_on_inputs(plan, result.catalog);
	if (hosts > 1 && !aligns && catalog_count(result.catalog, TABLE_STREAMS) > 0)
		add_loss(result.catalog, 0, MERGE_EXPERIMENT, UNALIGNED_LOSS, hosts,
			 "hosts' wall clocks were trusted to place them in time: aligning them "
			 "takes "
			 "one job's MPI trace (-e mpi --trace)");
	return product_finish(&result, error);
}

struct reader *merge_to_file(const struct plan *plan, const char *path, GError **error)
{
	g_autofree char *directory = g_path_get_dirname(path);

	return merge(plan, path, directory, error);
}

struct reader *merge_directory(const char *path, GError **error)
{
	g_autoptr(Plan) plan =
		plan_create(&(struct merge_request){ (const char *[]){ path, NULL } }, error);
	struct reader *reader = plan ? merge(plan, NULL, g_get_tmp_dir(), error) : NULL;

	if (reader && plan->warnings->len) {
		g_autofree char *text =
			g_strdup_printf("%s from merging the directory%s: %s",
					plan->warnings->len > 1 ? "warnings" : "warning",
					plan->warnings->len > 1 ? ", such as" : "",
					(char *)plan->warnings->pdata[0]);

		add_loss(reader_catalog(reader), 0, MERGE_EXPERIMENT, "merge_warnings",
			 plan->warnings->len, text);
	}
	return reader;
}

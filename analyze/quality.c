#include "analyze/quality.h"

#include <math.h>
#include <string.h>

#include "analyze/format.h"
#include "analyze/missing_ranks.h"
#include "analyze/tally.h"
#include "base/text.h"

#define NOTABLE_UNNAMED_SHARE 0.05
#define MOST_NAMED_METRICS 12

static void caveat_deinit(void *pointer)
{
	struct caveat *caveat = pointer;

	g_free(caveat->name);
	g_free(caveat->text);
}

/* Takes `text`. */
static void add_caveat(GArray *caveats, const char *name, char *text, double amount, enum unit unit)
{
	const struct caveat caveat = { g_strdup(name), text, amount, unit };

	g_array_append_val(caveats, caveat);
}

static void add_state(GArray *caveats, enum recording_state state)
{
	if (state == RECORDING_INTERRUPTED)
		add_caveat(caveats, "interrupted",
			   g_strdup("the recording is incomplete: it was interrupted, and holds "
				    "what had been written until then"),
			   NAN, UNIT_COUNT);
	if (state == RECORDING_LIVE)
		add_caveat(caveats, "live",
			   g_strdup("the recording is still being written: this is a snapshot"),
			   NAN, UNIT_COUNT);
}

/* Whether another experiment has the same kind of loss. */
static bool has_namesake(const GArray *sums, const struct loss *sum)
{
	for (size_t k = 0; k < sums->len; k++) {
		const struct loss *other = &g_array_index(sums, struct loss, k);

		if (other != sum && other->name == sum->name)
			return true;
	}
	return false;
}

/* A loss's text follows a number, and is in the plural unless it begins with "of" or "or". */
static GString *describe_loss(const struct catalog *catalog, const struct loss *loss)
{
	const char *words = catalog_string(catalog, loss->text);
	g_autofree char *amount = format_amount(loss->amount, loss->unit);
	GString *text = g_string_new(NULL);

	if (loss->unit != UNIT_COUNT || loss->amount != 1 || g_str_has_prefix(words, "of ") ||
	    g_str_has_prefix(words, "or "))
		g_string_printf(text, "%s %s", amount, words);
	else if (g_str_has_prefix(words, "times"))
		g_string_printf(text, "once%s", words + strlen("times"));
	else
		g_string_printf(text, "in one case, %s", words);
	return text;
}

static void add_losses(GArray *caveats, const struct catalog *catalog)
{
	g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(struct loss));

	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_LOSSES); i++) {
		const struct loss *loss = catalog_loss(catalog, i);
		struct loss *kinds = (struct loss *)sums->data;
		size_t k = 0;

		if (loss->amount == 0)
			continue;
		while (k < sums->len &&
		       (kinds[k].name != loss->name || kinds[k].experiment != loss->experiment))
			k++;
		if (k < sums->len)
			kinds[k].amount += loss->amount;
		else
			g_array_append_vals(sums, loss, 1);
	}
	for (size_t k = 0; k < sums->len; k++) {
		const struct loss *sum = &g_array_index(sums, struct loss, k);
		GString *text = describe_loss(catalog, sum);

		if (has_namesake(sums, sum) && sum->experiment != EMPTY_STRING)
			g_string_append_printf(text, " (%s)",
					       catalog_string(catalog, sum->experiment));
		add_caveat(caveats, catalog_string(catalog, sum->name), g_string_free(text, FALSE),
			   sum->amount, sum->unit);
	}
}

static void add_missing_ranks(GArray *caveats, const struct catalog *catalog)
{
	double count;
	char *text = describe_missing_ranks(catalog, &count);

	if (text)
		add_caveat(caveats, "missing_ranks", text, count, UNIT_COUNT);
}

static void add_metric_flags(GArray *caveats, const struct catalog *catalog)
{
	static const char *const adjectives[] = {
		[METRIC_ESTIMATED] = "estimated",
		[METRIC_INCOMPLETE] = "incomplete",
		[METRIC_ESTIMATED | METRIC_INCOMPLETE] = "estimated and incomplete",
	};
	const uint32_t count = catalog_count(catalog, TABLE_METRICS);

	/* Neighbours with the same caveat share a sentence. */
	for (metric_id id = 0, next = 1; id < count; id = next++) {
		const struct metric *metric = catalog_metric(catalog, id);
		const char *adjective =
			adjectives[metric->flags & (METRIC_ESTIMATED | METRIC_INCOMPLETE)];
		const char *why = catalog_string(catalog, metric->caveat);

		if (!adjective)
			continue;

		g_autoptr(GString) names = g_string_new(metric_name(catalog, id));

		for (; next < count && catalog_metric(catalog, next)->flags == metric->flags &&
		       catalog_metric(catalog, next)->caveat == metric->caveat;
		     next++)
			g_string_append_printf(names, ", %s", metric_name(catalog, next));
		if (next - id > MOST_NAMED_METRICS)
			g_string_printf(names, "the %u metrics from %s to %s", next - id,
					metric_name(catalog, id), metric_name(catalog, next - 1));
		add_caveat(caveats, metric_name(catalog, id),
			   g_strdup_printf("%s %s %s%s%s", names->str, next > id + 1 ? "are" : "is",
					   adjective, *why ? ": " : "", why),
			   NAN, UNIT_COUNT);
	}
}

static GArray *caveats_create(void)
{
	GArray *caveats = g_array_new(FALSE, FALSE, sizeof(struct caveat));

	g_array_set_clear_func(caveats, caveat_deinit);
	return caveats;
}

GArray *find_losses(const struct catalog *catalog)
{
	GArray *caveats = caveats_create();

	add_losses(caveats, catalog);
	add_missing_ranks(caveats, catalog);
	return caveats;
}

GArray *find_caveats(const struct selection *selection)
{
	GArray *caveats = caveats_create();

	add_state(caveats, reader_state(selection->model->reader));
	add_losses(caveats, selection->catalog);
	add_missing_ranks(caveats, selection->catalog);
	add_metric_flags(caveats, selection->catalog);
	return caveats;
}

char *unnamed_functions_advice(const struct selection *selection)
{
	const struct catalog *catalog = selection->catalog;
	g_autoptr(Tally) lines = tally_lines(selection);
	g_autoptr(Tally) objects = tally_create(selection);
	const GPtrArray *entries = tally_sorted(lines);
	const double whole = selection_sum(selection, selection->metrics[0]);
	double unnamed = 0;

	for (size_t i = 0; i < entries->len; i++) {
		const struct tally_entry *line = entries->pdata[i];
		const struct function *function =
			catalog_function(catalog, line->key.site.function);

		/* Only files can be given names later. */
		if (!function->unnamed ||
		    catalog_object(catalog, function->object)->kind != OBJECT_ELF)
			continue;
		unnamed += line->self[0];
		tally_entry(objects, (struct tally_key){ .object = function->object })->self[0] +=
			line->self[0];
	}
	if (!metric_is_summed(catalog, selection->metrics[0]) || !(unnamed > 0) ||
	    unnamed < whole * NOTABLE_UNNAMED_SHARE)
		return NULL;

	const struct tally_entry *worst = tally_sorted(objects)->pdata[0];
	g_autofree char *share = format_share(unnamed, whole);
	g_autofree char *command = text_shell_join(
		(const char *[]){ "perfk", "symbolize", selection->model->path, NULL });

	return g_strdup_printf("%s of %s is in stripped functions, above all of %s: install "
			       "debug symbols and run `%s` to name them",
			       share, metric_name(catalog, selection->metrics[0]),
			       object_name(catalog, worst->key.object), command);
}

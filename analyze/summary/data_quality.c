#include "analyze/format.h"
#include "analyze/quality.h"
#include "analyze/summary/sections.h"
#include "analyze/views/pairs.h"
#include "base/text.h"

/* Below this, a share of a half is uncertain by over 5 points (one standard deviation). */
#define FEW_SAMPLES 100
#define NOTABLE_PROBE_SHARE 0.05

/* The kernel's ways into a probe: its trap, the single step after that, and tracepoints. */
static bool enters_probe(const struct catalog *catalog, frame_id id)
{
	static const char *const patterns[] = {
		"asm_exc_int3",	  "asm_exc_debug", "uprobe_notify_resume",    "__*_sys_uprobe",
		"bpf_trace_run*", "__bpf_trace_*", "bpf_prog_*_keep_holding",
	};
	const struct frame *frame = catalog_frame(catalog, id);

	if (catalog_object(catalog, frame->object)->kind != OBJECT_KERNEL || !frame->site_count)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (text_matches(patterns[i], function_name(catalog, frame->sites[0].function)))
			return true;
	return false;
}

static double cpu_in_probes(const struct selection *selection, metric_id cpu)
{
	const struct catalog *catalog = selection->catalog;
	const uint32_t nodes = catalog_count(catalog, TABLE_NODES);
	const uint32_t frames = catalog_count(catalog, TABLE_FRAMES);
	g_autofree bool *is_entry = g_new(bool, frames);
	g_autofree bool *in_probe = g_new0(bool, nodes);
	double sum = 0;

	for (frame_id id = 0; id < frames; id++)
		is_entry[id] = enters_probe(catalog, id);
	for (node_id id = ROOT_NODE + 1; id < nodes; id++) {
		const struct node *node = catalog_node(catalog, id);

		in_probe[id] = in_probe[node->parent] || is_entry[node->frame];
	}
	for (uint32_t t = 0; t < selection->thread_count; t++) {
		size_t count = 0;
		const struct cell *cells =
			selection_cells(selection, cpu, selection->threads[t], &count);

		for (size_t i = 0; i < count; i++)
			sum += in_probe[cells[i].node] ? cells[i].value : 0;
	}
	return sum;
}

/* Otherwise the kernel's functions that serve probes would pass for the program's hot code. */
static void put_probe_cost(struct result *pairs, const struct selection *selection)
{
	const metric_id cpu = catalog_find_metric(selection->catalog, "cpu");

	if (cpu == NO_ID)
		return;

	const double seconds = cpu_in_probes(selection, cpu), all = selection_sum(selection, cpu);
	g_autofree char *share = format_share(seconds, all);
	g_autofree char *sentence = g_strdup_printf(
		"%s of cpu is the kernel's work for probes: -e cpu alone sets none", share);

	if (seconds > NOTABLE_PROBE_SHARE * all)
		put_sentence_pair(pairs, "probe_time", seconds, UNIT_SECONDS, sentence);
}

bool summarize_quality(const struct selection *selection, struct report *report, GError **error)
{
	struct result *pairs = add_pairs_table(report, "Data quality");
	const metric_id metric = catalog_find_metric(selection->catalog, "samples");
	const double samples = metric == NO_ID ? 0 : selection_sum(selection, metric);
	g_autofree char *advice = unnamed_functions_advice(selection);

	put_caveats(pairs, selection);
	put_probe_cost(pairs, selection);
	if (samples > 0 && samples < FEW_SAMPLES && !selection->model->is_profile)
		put_sentence_pair(
			pairs, "few_samples", samples, UNIT_COUNT,
			"so few samples give rough shares: record for longer, or with a higher -F");
	if (!selection->model->has_stacks)
		put_sentence_pair(pairs, "no_stacks", NAN, UNIT_COUNT,
				  selection->model->is_profile
					  ? "the profile is flat: there are no call paths"
					  : "recorded with --no-stacks: there are no call paths");
	if (advice)
		put_sentence_pair(pairs, "unnamed_functions", NAN, UNIT_COUNT, advice);
	return true;
}

#include "analyze/merge/remarks.h"

#include "analyze/losses.h"
#include "analyze/merge/translation.h"

bool are_same_experiments(const char *left, const char *right)
{
	g_auto(GStrv) a = g_strsplit(left ?: "", ",", -1);
	g_auto(GStrv) b = g_strsplit(right ?: "", ",", -1);

	for (char **name = a; *name; name++)
		if (!g_strv_contains((const char *const *)b, *name))
			return false;
	return g_strv_length(a) == g_strv_length(b);
}

void remark_on_inputs(const struct plan *plan, struct catalog *catalog)
{
	const struct input *first = plan->inputs->pdata[0];
	size_t others = 0;

	for (guint i = 1; i < plan->inputs->len; i++) {
		const struct input *input = plan->inputs->pdata[i];

		others += !are_same_experiments(first->experiments, input->experiments);
	}
	add_loss(catalog, 0, "", "other_experiments", (double)others,
		 "of the merged recordings had other experiments than the first: some metrics "
		 "cover only a part of the job");
	add_loss(catalog, 0, MERGE_EXPERIMENT, MIXED_JOBS_LOSS, plan->mixed ? 1 : 0,
		 "merge has mixed different jobs: their ranks are added up, and messages between "
		 "them mean nothing");
}

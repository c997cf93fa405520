/* What can be asked of a lane's points. */
#include "analyze/load/intervals.h"
#include "analyze/load/load.h"
#include "base/bisect.h"

size_t load_points_until(const struct load_lane *lane, int64_t time)
{
	return COUNT_LEADING(i, lane->points->len, load_point_at(lane, i).time <= time);
}

struct time_range load_point_range(const struct load_lane *lane, size_t index)
{
	return (struct time_range){ load_point_at(lane, index).time,
				    index + 1 < lane->points->len
					    ? load_point_at(lane, index + 1).time
					    : lane->life.to };
}

struct load_summary load_summarize(const struct model *model, const struct load_lane *lane,
				   struct time_range range)
{
	const size_t earlier = load_points_until(lane, range.from);
	struct load_summary summary = { NAN, NAN, NAN };
	double area = 0, length = 0;

	for (size_t i = earlier ? earlier - 1 : 0;
	     i < lane->points->len && load_point_at(lane, i).time < range.to; i++) {
		const struct time_range held = common_range(load_point_range(lane, i), range);
		const double time =
			(double)model_time_within(model, lane->thread, held.from, held.to);
		const double load = load_point_at(lane, i).load;

		if (time <= 0)
			continue;
		summary.least = fmin(summary.least, load);
		summary.most = fmax(summary.most, load);
		area += load * time;
		length += time;
	}
	if (length > 0)
		summary.mean = CLAMP(area / length, summary.least, summary.most);
	return summary;
}

void load_spread_add(struct load_spread *spread, double load)
{
	if (isnan(load))
		return;
	spread->most = fmax(spread->most, load);
	spread->mean =
		++spread->lanes == 1 ? load : spread->mean + (load - spread->mean) / spread->lanes;
}

double imbalance_factor(struct load_spread spread)
{
	return spread.most == 0 && spread.mean == 0 ? 1 : spread.most / spread.mean;
}

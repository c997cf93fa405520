#include "analyze/shared_call.h"

static bool in_one_function(const struct catalog *catalog, node_id left, node_id right)
{
	const struct frame *a = catalog_frame(catalog, catalog_node(catalog, left)->frame);
	const struct frame *b = catalog_frame(catalog, catalog_node(catalog, right)->frame);

	return a->site_count && b->site_count && a->sites[0].function == b->sites[0].function;
}

node_id shared_call(const struct catalog *catalog, node_id first, node_id second)
{
	node_id below_first = NO_ID, below_second = NO_ID;

	while (first != second) {
		if (first > second) {
			below_first = first;
			first = catalog_node(catalog, first)->parent;
		} else {
			below_second = second;
			second = catalog_node(catalog, second)->parent;
		}
	}
	return below_first != NO_ID && below_second != NO_ID &&
			       in_one_function(catalog, below_first, below_second)
		       ? below_first
		       : first;
}

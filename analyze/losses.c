#include "analyze/losses.h"

void unite_loss(struct catalog *catalog, struct loss loss)
{
	const struct loss *known = catalog_find_loss(catalog, &loss);

	if (known) {
		loss.text = known->amount != 0 ? known->text : loss.text;
		loss.amount = loss.unit == UNIT_RATIO ? MAX(loss.amount, known->amount)
						      : loss.amount + known->amount;
	}
	catalog_set_loss(catalog, &loss);
}

void add_loss(struct catalog *catalog, host_id host, const char *experiment, const char *name,
	      double count, const char *text)
{
	if (count != 0)
		unite_loss(catalog, (struct loss){ host, catalog_intern_string(catalog, experiment),
						   catalog_intern_string(catalog, name),
						   catalog_intern_string(catalog, text), UNIT_COUNT,
						   count });
}

bool has_loss(const struct catalog *catalog, const char *name)
{
	for (uint32_t i = 0; i < catalog_count(catalog, TABLE_LOSSES); i++)
		if (g_str_equal(catalog_string(catalog, catalog_loss(catalog, i)->name), name))
			return true;
	return false;
}

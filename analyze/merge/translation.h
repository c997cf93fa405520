/* Carries one recording's definitions over into another catalog. */
#pragma once

#include "analyze/merge/clock_map.h"
#include "base/error.h"
#include "store/catalog.h"

/* Where one of the recording's hosts goes. */
struct placement {
	host_id host;
	struct clock_map map;
};

struct translation {
	const char *path; /* for messages */
	const struct catalog *from;
	struct catalog *to;
	const struct placement *placements; /* by the host ids of `from` */
	/* New ids by old ones. Strings, objects and functions are NO_ID until they are needed. */
	uint32_t *ids[TABLE_COUNT];
	struct survivors *survivors; /* NULL unless it is a file of a series: see series.h */
};

/* Fills `ids`. Fails where a metric or stream of the same name means something else. */
bool translate_tables(struct translation *translation, GError **error);
void translation_deinit(struct translation *translation);
typedef struct translation Translation;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_deinit)

/* The steps of translate_tables(). The first leaves every id NO_ID. */
void translation_init(struct translation *translation);
bool translate_metrics(struct translation *translation, GError **error);
/* Needs the frames' ids. */
void translate_nodes(struct translation *translation);
/* Each adds a new one, and needs the id of the parent or the process. */
process_id translate_process(struct translation *translation, struct process process);
thread_id translate_thread(struct translation *translation, thread_id id);

string_id translate_string(struct translation *translation, string_id id);
/* By the thread's old id. */
const struct placement *placement_of(const struct translation *translation, thread_id thread);

/* Facts, losses and sources, except for those that each merge works out for itself. */
void translate_description(struct translation *translation);
/* Divides what translate_description() has added up. */
void average_description(struct catalog *catalog, uint32_t runs);
/* Adds all losses to those of one host. */
void translate_losses(const struct catalog *from, struct catalog *to, host_id host);

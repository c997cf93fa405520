/* The rows of one view, matched across the sides of a comparison. */
#pragma once

#include "analyze/diff/identity.h"
#include "analyze/view.h"

#define POOLED_NAME "[stripped code]"
#define SHEET_NAMES 2
#define MOST_AMOUNTS 3

enum extent {
	EXTENT_SELF,
	EXTENT_TOTAL,
};

struct sheet;

/* Adds one side's values. */
typedef bool sheet_collector(struct sheet *sheet, uint32_t side, GError **error);

enum subject_flag {
	SUBJECT_PLACES = 1 << 0,
	SUBJECT_TOTALS = 1 << 1,
	SUBJECT_TREE = 1 << 2,
};

/* A view that can be compared. */
struct subject {
	const char *name, *title;
	sheet_collector *collect;
	unsigned flags;
	struct column names[SHEET_NAMES];
	/* The columns that are read from the view's own tables. Without any, rows hold metrics. */
	struct column amounts[MOST_AMOUNTS];
};

/* Its names and place are those of the last side that has it. */
struct sheet_row {
	const char *names[SHEET_NAMES], *file;
	uint32_t line;
	uint32_t offset;	  /* of the line in its function, on the first side that has it */
	uint32_t index, side;	  /* `side` is the last that has it */
	uint32_t covered;	  /* as in struct tally_entry, for that side */
	struct sheet_row *parent; /* in a tree; it comes before its children */
	double sums[];
};

struct sheet {
	const struct subject *subject;
	const struct identities *identities;
	const struct side *sides;
	uint32_t side_count;
	uint32_t width; /* of a row's sums for one side and extent */
	GPtrArray *rows;
	GHashTable *by_key;
	GStringChunk *strings;
	GArray *functions;	     /* by row and side, for formulas: a function_id plus 1, or 0 */
	bool (*lacks)[MOST_AMOUNTS]; /* by side: its rows have no value, so neither have others */
	bool has_pooled;
};

/* NULL gives functions. */
const struct subject *subject_find(const char *name, GError **error);

struct sheet *sheet_create(const struct subject *subject, const struct identities *identities,
			   const struct side *sides, uint32_t side_count, GError **error);
void sheet_destroy(struct sheet *sheet);
typedef struct sheet Sheet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sheet, sheet_destroy)

/* What is compared: the shown metrics, or the subject's amounts. */
uint32_t sheet_quantity_count(const struct sheet *sheet);
struct column sheet_quantity(const struct sheet *sheet, uint32_t quantity);
struct estimate sheet_estimate(const struct sheet *sheet, struct sheet_row *row, uint32_t side,
			       enum extent extent, uint32_t quantity);
/* A table with the columns that name a row, and a new row of it with those filled. */
struct result *sheet_add_table(const struct sheet *sheet, struct report *report, const char *title,
			       uint32_t quantity);
struct row *sheet_put_names(const struct sheet *sheet, struct result *result,
			    const struct sheet_row *row);

/* For collectors. A NULL key makes a row that has none. */
struct sheet_row *sheet_row(struct sheet *sheet, const char *key, uint32_t side);
double *sheet_sums(const struct sheet *sheet, struct sheet_row *row, uint32_t side,
		   enum extent extent);
void sheet_name_function(struct sheet *sheet, struct sheet_row *row, function_id function);

sheet_collector collect_lines;

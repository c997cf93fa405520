/* Patterns, read from their language (docs/patterns.md) and tried on compound events. */
#pragma once

#include "analyze/patterns/compound.h"

struct pattern {
	const char *name, *title;	  /* `title` is for people; without one it is the name */
	const char *explanation, *advice; /* may be empty */
	const struct compound_type *type;
	uint32_t parent; /* the pattern that it refines, which has a lower index; or NO_ID */
	/* Without a cost of its own or from a parent, it only narrows, and never matches itself. */
	bool has_cost;
	/* Its `unless`: that pattern's match on the same call takes precedence. Or NO_ID. */
	uint32_t yields_to;
	bool built_in;
};

/* Roles point into the compound. */
struct match {
	uint32_t pattern;
	double cost;		  /* seconds, above 0 */
	const struct role *blame; /* where the time was lost */
	const struct role *cause; /* whom it waited for, by the pattern's `cause`; or NULL */
	/* When the loss began, by the pattern's `from`; else the blamed call's entry. */
	int64_t start;
};

struct pattern_set;

/* `types` ends with NULL, and is copied. */
struct pattern_set *pattern_set_create(const struct compound_type *const *types);
void pattern_set_destroy(struct pattern_set *set);
typedef struct pattern_set PatternSet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PatternSet, pattern_set_destroy)

/* ROLE.function is read from this catalog, and is missing without one. */
void pattern_set_use_catalog(struct pattern_set *set, const struct catalog *catalog);

/*
 * Errors begin with ORIGIN:LINE:COLUMN, and leave the set as it was. A user's pattern replaces a
 * built-in one of its name. Adding makes all patterns anew, so their indices may change.
 */
bool pattern_set_add_text(struct pattern_set *set, const char *origin, const char *text,
			  bool built_in, GError **error);
bool pattern_set_add_file(struct pattern_set *set, const char *path, GError **error);

uint32_t pattern_set_count(const struct pattern_set *set);
const struct pattern *pattern_set_at(const struct pattern_set *set, uint32_t index);
/* The built-in patterns that do not fit a user's replacement of their parent. Ends with NULL. */
const char *const *pattern_set_left_out(const struct pattern_set *set);

/* Parents come before their refinements. The matches last until the next call. */
const struct match *pattern_set_match(struct pattern_set *set, const struct compound *compound,
				      uint32_t *count);

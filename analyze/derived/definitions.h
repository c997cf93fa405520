/* What --derive says: NAME=EXPR, or a file of definitions. docs/metrics.md has the forms. */
#pragma once

#include "language/lexer.h"
#include "store/catalog.h"

enum formula_part {
	FORMULA_VALUE,
	FORMULA_INIT,
	FORMULA_PLUS,
	FORMULA_MINUS,
	FORMULA_AGGREGATE,
	FORMULA_PARTS,
};

struct definition {
	char *name, *origin;
	GString *description;
	enum formula_kind kind;
	enum unit unit;
	bool is_typed;		       /* on the command line */
	GString *texts[FORMULA_PARTS]; /* NULL for those not given */
	struct position starts[FORMULA_PARTS];
};

/* An array of struct definition. `arguments` may be NULL. */
GPtrArray *definitions_read(char *const *arguments, GError **error);

/* Typed expressions, compiled for a machine. docs/patterns.md gives their grammar. */
#pragma once

#include "language/lexer.h"
#include "language/machine.h"

enum {
	EXPRESSION_NESTING_LIMIT = 100
};

enum expression_type {
	VALUE_ANY,
	VALUE_NUMBER,
	VALUE_TEXT,
	VALUE_TRUTH
};

/* What a name or an expression stands for. */
struct operand {
	enum expression_type type;
	uint32_t cell;
	bool is_time; /* seconds, in whole nanoseconds: sums and differences stay exact */
};

struct expression {
	uint32_t first, end; /* its instructions, for machine_run() */
	struct operand result;
};

/* The caller gives names their cells, and fills those before it runs an expression. */
struct scope {
	struct machine *machine;
	bool (*resolve)(void *context, const struct token *name, struct operand *operand,
			GError **error);
	void *context;
};

/* Both read up to the first token that cannot continue the expression. */
bool expression_compile(struct lexer *lexer, struct scope scope, enum expression_type wanted,
			struct expression *expression, GError **error);
/* Checks only its syntax, for a parser that learns the names later. */
bool expression_skip(struct lexer *lexer, GError **error);

/* Whether expressions have a use of their own for this word, so that it cannot be a name. */
bool expression_reserves(const struct token *word);

static inline union value expression_evaluate(const struct machine *machine,
					      const struct expression *expression)
{
	if (expression->first < expression->end)
		machine_run(machine, expression->first, expression->end);
	return machine_cells(machine)[expression->result.cell];
}

/* What a formula is compiled to, and the state that formulas share. Private to this folder. */
#pragma once

#include "analyze/cubepl/cubepl.h"

/* docs/metrics.md states these. */
enum {
	NESTING_LIMIT = 100,
	TOTAL_NESTING_LIMIT = 500,
	TEXT_LIMIT = 4096,
	ELEMENT_LIMIT = 1 << 24,
	STEP_LIMIT = 200000000,
	STEPS_PER_RESULT = 1000,
	PRINT_LIMIT = 1 << 16,
};

/* A text is also the number that it begins with. Texts last as long as the struct cubepl. */
struct datum {
	double number;
	const char *text; /* NULL for a number */
};

struct array {
	struct datum *elements;
	uint32_t count, capacity;
};

/* A variable's name, over all formulas. */
struct shared_name {
	bool is_global;
	struct array array;
};

/* A variable's name in one formula. */
struct variable {
	struct shared_name *shared;
	bool declared_local;
	uint32_t slot;
};

static inline bool is_global(const struct variable *variable)
{
	return variable->shared->is_global && !variable->declared_local;
}

enum term_kind {
	TERM_CONSTANT,
	TERM_CHAIN,  /* `first`, then each that follows it, joined from the left */
	TERM_METRIC, /* for metric::call::, the ids are `first` and `second` */
	TERM_ARG1,
	TERM_ARG2,
	TERM_ELEMENT, /* at the index `first`, or 0 */
	TERM_SIZEOF,
	TERM_DEFINED,
	TERM_FUNCTION,
	TERM_REGEX,
	TERM_GET,
	TERM_BLOCK,  /* the statements from `first` on, then the result `second` */
	TERM_ASSIGN, /* `second` to the index `first` */
	TERM_SET,
	TERM_WHILE, /* the condition `first`, and the statements from `second` on */
	TERM_IF,    /* its branches from `first` on */
	TERM_BRANCH /* as TERM_WHILE; `else` has no condition */
};

enum joint {
	JOIN_ADD,
	JOIN_SUBTRACT,
	JOIN_MULTIPLY,
	JOIN_DIVIDE,
	JOIN_POWER,
	JOIN_MIN,
	JOIN_MAX,
	JOIN_EQUAL,
	JOIN_UNEQUAL,
	JOIN_LESS,
	JOIN_AT_MOST,
	JOIN_GREATER,
	JOIN_AT_LEAST,
	JOIN_SAME_TEXT,
	JOIN_SIMILAR_TEXT,
	JOIN_MATCH, /* with a TERM_REGEX */
	JOIN_AND,
	JOIN_OR,
	JOIN_XOR,
};

struct term {
	enum term_kind kind;
	enum joint joint; /* to what precedes it in a chain */
	struct term *first, *second, *next;
	struct position at;
	union {
		struct datum constant;
		struct cubepl_reference reference;
		struct {
			struct variable *variable; /* NULL for a reserved one */
			uint32_t reserved;
		};
		const struct builtin *function;
		struct regex *regex;
		struct {
			const char *property, *setting; /* both are interned */
		};
	};
};

struct cubepl_formula {
	struct cubepl *cubepl;
	struct term *root;
	GPtrArray *terms;      /* owns them all */
	GHashTable *variables; /* by name */
	GArray *references;
	unsigned flags, nesting;
	/* Of struct array[], by slot: the locals of each evaluation under way, kept for the next.
	 */
	GPtrArray *frames;
	unsigned running;
};

struct cubepl {
	struct cubepl_options options;
	GPtrArray *formulas;
	GStringChunk *texts;
	GHashTable *names;	/* of struct shared_name */
	GHashTable *properties; /* by the address of an interned "METRIC(KEY" */
	GHashTable *regexes;	/* by pattern */
	struct reserved *reserved;
	GRand *random;
	GString *printed;
	int64_t steps_left;
	size_t elements;
	unsigned nesting;
	GError *failure;
};

static inline struct datum number_datum(double number)
{
	return (struct datum){ number, NULL };
}

struct datum text_datum(const char *text);
/* A number is written into the buffer. */
const char *datum_text(struct datum datum, char buffer[G_ASCII_DTOSTR_BUF_SIZE]);
const char *intern_property(struct cubepl *cubepl, const char *metric, const char *key);

/* Records the first failure, and takes all steps away. */
void stop_at(struct cubepl *cubepl, struct position at, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void stop_for_steps(struct cubepl *cubepl, struct position at);

/* Whether work may go on. */
static inline bool spend(struct cubepl *cubepl, const struct term *term, int64_t steps)
{
	cubepl->steps_left -= steps;
	if (cubepl->steps_left < 0)
		stop_for_steps(cubepl, term->at);
	return cubepl->steps_left >= 0;
}

/* Gives the formula its terms. */
bool parse_formula(struct cubepl_formula *formula, const char *text, struct position start,
		   GError **error);

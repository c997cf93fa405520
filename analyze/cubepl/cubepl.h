/*
 * CubePL, the language of derived metrics: see docs/metrics.md. This compiles and evaluates it. The
 * names of metrics and the cube:: variables come from a catalog; the values of metrics, and what
 * they are summed over, are the caller's business.
 */
#pragma once

#include "language/lexer.h"
#include "store/catalog.h"

/* i, e and * */
enum cubepl_modifier {
	CUBEPL_SAME,
	CUBEPL_INCLUSIVE,
	CUBEPL_EXCLUSIVE,
};

enum cubepl_scope {
	CUBEPL_CONTEXT, /* metric::, metric::context:: and a bare name: what is being calculated */
	CUBEPL_FIXED,	/* metric::fixed:: is over the whole program and system */
	CUBEPL_CALL,	/* metric::call:: names a call path, and perhaps a location */
};

/* A formula's use of a metric. */
struct cubepl_reference {
	metric_id metric;
	enum cubepl_scope scope;
	enum cubepl_modifier call_tree, system_tree;
	uint32_t index; /* among the formula's references */
};

/* What one evaluation is for. An id that is NO_ID reads as -1. */
struct cubepl_context {
	/*
	 * Gives a metric's value. For CUBEPL_CALL, `node` is in range, and so is `thread` unless
	 * the formula names none, when it is NO_ID; otherwise both are NO_ID. It may evaluate other
	 * formulas. NULL makes every metric 0.
	 */
	double (*value)(const struct cubepl_context *context,
			const struct cubepl_reference *reference, node_id node, thread_id thread);
	void *data;
	metric_id metric;     /* calculation::metric::id */
	node_id node;	      /* calculation::callpath::id */
	function_id function; /* calculation::region::id; if NO_ID, that of `node` */
	thread_id thread;     /* calculation::sysres::id */
	double arg1, arg2;
};

/* What a << >> form says of a hidden metric. */
struct cubepl_definition {
	const char *name, *text;
	bool is_init; /* cube::init::metric::, which has no `kind` */
	enum formula_kind kind;
};

struct cubepl_options {
	const struct catalog *catalog; /* it may gain metrics later */
	const char *filename;
	uint32_t seed;	     /* of random() */
	uint32_t step_limit; /* 0 for the usual one */
	/*
	 * Called while a formula is compiled, which may go on to use the metric: so it must be in
	 * the catalog on return. It may compile. NULL refuses the << >> forms.
	 */
	bool (*define)(void *data, const struct cubepl_definition *definition, GError **error);
	void *data;
};

/* What the formulas of one profile share: global variables, the limits, and the first failure. */
struct cubepl;
struct cubepl_formula;

struct cubepl *cubepl_create(const struct cubepl_options *options);
void cubepl_destroy(struct cubepl *cubepl);
typedef struct cubepl Cubepl;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cubepl, cubepl_destroy)

enum cubepl_flag {
	CUBEPL_ALLOW_ENV = 1 << 0,	  /* for what the user typed, never for a file's text */
	CUBEPL_NAN_IF_UNDEFINED = 1 << 1, /* for x/0, 0/0, log(0), sqrt(-1), not Cube's values */
};

/*
 * The formula lasts as long as `cubepl`. The metrics that it names must be in the catalog.
 * `start` is where the text begins, for errors: { "--derive ipc", 1, 5 }.
 */
struct cubepl_formula *cubepl_compile(struct cubepl *cubepl, const char *text,
				      struct position start, unsigned flags, GError **error);

/* Of struct cubepl_reference: the distinct ones, in the order of the text. */
const GArray *cubepl_references(const struct cubepl_formula *formula);

enum cubepl_trait {
	CUBEPL_READS_CALL_PATH = 1 << 0, /* calculation::callpath::id or region::id */
	CUBEPL_READS_LOCATION = 1 << 1,	 /* calculation::sysres:: */
	CUBEPL_VARIES = 1 << 2,		 /* random(), print(), or it may change what others read */
};

/* Without any trait, its result depends on its references and on global variables alone. */
unsigned cubepl_traits(const struct cubepl_formula *formula);
/* Whether its form proves that it is 0 wherever all its references are: empty cells stay empty. */
bool cubepl_keeps_zero(const struct cubepl_formula *formula);

/*
 * A failure, such as a loop without end or metrics that need each other, gives NAN, and so does
 * every later evaluation, at once. Call cubepl_check() before showing any result.
 */
double cubepl_evaluate(struct cubepl_formula *formula, const struct cubepl_context *context);
/* Gives the first failure, if there was one. */
bool cubepl_check(const struct cubepl *cubepl, GError **error);
/* Counts work that a `value` callback did, such as cells summed, against the limit of steps. */
void cubepl_charge(struct cubepl *cubepl, uint64_t steps);

/* What cube::metric::set::NAME(key, ...) last gave, or NULL. "value" = "VOID" hides a metric. */
const char *cubepl_property(struct cubepl *cubepl, metric_id metric, const char *key);
/* The lines that print() has made, safe for a terminal. */
const char *cubepl_printed(const struct cubepl *cubepl);

/* How a value depends on the number of ranks p: a sum of terms c * p^i * log2(p)^j. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MOST_SCALING_TERMS 32

struct scaling_term {
	double coefficient;
	int8_t numerator, denominator; /* of i, in lowest terms; the denominator is positive */
	int8_t log_exponent;
};

/* All zeros is the model 0. */
struct scaling_model {
	double constant;
	uint32_t term_count;
	struct scaling_term terms[MOST_SCALING_TERMS];
};

double scaling_term_evaluate(struct scaling_term term, double ranks);
double scaling_model_evaluate(const struct scaling_model *model, double ranks);
/* "0.5 + 0.02 * p^(1/2) * log2(p)". The caller frees it. */
char *scaling_model_format(const struct scaling_model *model);

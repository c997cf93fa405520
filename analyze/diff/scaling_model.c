#include "analyze/diff/scaling_model.h"

#include <glib.h>
#include <math.h>

double scaling_term_evaluate(struct scaling_term term, double ranks)
{
	return term.coefficient * pow(ranks, (double)term.numerator / term.denominator) *
	       pow(log2(ranks), term.log_exponent);
}

double scaling_model_evaluate(const struct scaling_model *model, double ranks)
{
	double sum = model->constant;

	for (uint32_t i = 0; i < model->term_count; i++)
		sum += scaling_term_evaluate(model->terms[i], ranks);
	return sum;
}

static void append_summand(GString *text, double number)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	if (text->len)
		g_string_append(text, number < 0 ? " - " : " + ");
	g_string_append(text, g_ascii_formatd(digits, sizeof(digits), "%.3g",
					      text->len ? fabs(number) : number));
}

static void append_factors(GString *text, struct scaling_term term)
{
	const int numerator = ABS(term.numerator);

	if (numerator)
		g_string_append(text, term.numerator < 0 ? " / p" : " * p");
	if (term.denominator != 1)
		g_string_append_printf(text, "^(%d/%d)", numerator, term.denominator);
	else if (numerator > 1)
		g_string_append_printf(text, "^%d", numerator);
	if (term.log_exponent)
		g_string_append(text, " * log2(p)");
	if (term.log_exponent && term.log_exponent != 1)
		g_string_append_printf(text, "^%d", term.log_exponent);
}

char *scaling_model_format(const struct scaling_model *model)
{
	GString *text = g_string_new(NULL);

	if (model->constant != 0 || model->term_count == 0)
		append_summand(text, model->constant);
	for (uint32_t i = 0; i < model->term_count; i++) {
		append_summand(text, model->terms[i].coefficient);
		append_factors(text, model->terms[i]);
	}
	return g_string_free(text, FALSE);
}

/* The lexer and expressions. */
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "language/expression.h"

static bool resolve(void *machine, const struct token *name, struct operand *operand,
		    GError **error)
{
	static const char *const names[] = { "three", "gone", "word", "no_word", NULL };
	const union value values[] = { { 3 }, { NAN }, { .text = "MPI_Wait" }, { .text = NULL } };

	for (size_t i = 0; names[i]; i++) {
		if (!token_is(name, names[i]))
			continue;
		*operand = (struct operand){ i < 2 ? VALUE_NUMBER : VALUE_TEXT,
					     machine_add_cell(machine, values[i]) };
		return true;
	}
	return fail_unknown(error, name, "name", names);
}

/* The value as text, or the error. */
static char *evaluate(const char *source)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Lexer) lexer = lexer_create("f", source, &standard_dialect, &error);
	g_autoptr(Machine) machine = machine_create();
	struct expression expression;

	if (!lexer ||
	    !expression_compile(lexer, (struct scope){ machine, resolve, machine }, VALUE_ANY,
				&expression, &error) ||
	    !lexer_expect_kind(lexer, TOKEN_END, "the end", &error))
		return g_strdup(error->message);

	const union value value = expression_evaluate(machine, &expression);

	if (expression.result.type == VALUE_TEXT)
		return g_strdup(value.text ?: "missing");
	return isnan(value.number) ? g_strdup("missing") : g_strdup_printf("%.15g", value.number);
}

static void check(const char *source, const char *expected)
{
	g_autofree char *result = evaluate(source);

	if (strcmp(result, expected) != 0)
		g_error("%s gives %s, not %s", source, result, expected);
}

static void test_values(void)
{
	check("1 + 2 * three - 8 / 4 % 3", "5");
	check("10 - 4 - 3", "3");
	check("- -2 * -(1 + 1)", "-4");
	check("min(5, three, 4) + MAX(1, 2) + abs(-10) + floor(1.5) + ceil(.5)", "17");
	check("10ms == 0.01 and 3us == 3e-6 and 3µs == 3US and 7ns == 7e-9 and 2min == 120s", "1");
	check("4KiB + 1kB + 0x10", "5112");
	check("true or false and false", "1");
	check("not 1 > 2 and not false", "1");
	check("(1 < 2) == (three >= 3) and three <= 3 and three != 4", "1");
	check("if three > 3 then \"a\" else if true then \"b\\t\\\"\\\\\" else \"c\"", "b\t\"\\");
	check("word == \"MPI_Wait\" and word != \"mpi_wait\"", "1");
	check("word matches \"MPI_[TW]?i*\" and not word matches \"Wait\"", "1");
	check("\xef\xbb\xbf# caf\xe9\r\n\t1 # one\r+\xc2\xa0 2\r\n\r\n", "3");
}

static void test_missing_values(void)
{
	static const char *const missing[] = {
		"gone + 1",
		"min(1, gone)",
		"max(gone, 1)",
		"gone != 1",
		"not gone > 1",
		"1 / 0",
		"1 % 0",
		"true and gone > 0",
		"gone > 0 or false",
		"no_word != \"a\"",
		"no_word matches \"*\"",
		"if gone > 0 then word else word",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(missing); i++)
		check(missing[i], "missing");
	check("gone > 0 and false", "0");
	check("gone > 0 or true", "1");
	check("if known(gone) or known(no_word) then gone else 7", "7");
}

static void test_errors(void)
{
	check("1 +\r\n\t thre", "f:2:3: unknown name 'thre'; did you mean 'three'?");
	check("\xef\xbb\xbfxyzzy",
	      "f:1:1: unknown name 'xyzzy'; there are: three, gone, word, no_word");
	check("\"é\" + 1", "f:1:1: expected a number, but this is a text");
	check("\"é\" == 1", "f:1:8: expected a text, but this is a number");
	check("1 and true", "f:1:1: expected a condition, but this is a number");
	check("if true then 1 else word", "f:1:21: expected a number, but this is a text");
	check("if true then 1", "f:1:15: expected 'else', but found the end");
	check("(1 2", "f:1:4: expected ')', but found '2'");
	check("1 + * 2", "f:1:5: expected a value, but found '*'");
	check("1 < 2 < 3", "f:1:7: comparisons do not chain; join them with 'and'");
	check("three = 3", "f:1:7: write == to compare");
	check("true && true", "f:1:6: unexpected character &; write 'and'");
	check("min(1)", "f:1:1: min takes two or more arguments");
	check("abs(1, 2)", "f:1:1: abs takes one argument");
	check("maxi(1, 2)", "f:1:1: unknown function 'maxi'; did you mean 'max'?");
	check("1.2.3", "f:1:1: '1.2.3' is not a number");
	check("1e999", "f:1:1: this number is too large");
	check("10 ms", "f:1:4: a unit follows its number without a space: 10ms");
	check("10sec", "f:1:3: unknown unit 'sec'; the units are ns, us, µs, ms, s, min, h, B, kB, "
		       "MB, GB, TB, KiB, MiB, GiB, TiB");
	check(" \"a\nb\"", "f:1:2: this text has no closing \" on its line");
	check("\"a\\d\"", "f:1:3: unknown escape; write \\\\ for a backslash");
	check("\x1b[2J", "f:1:1: unexpected character \\x1b");
}

static void test_limits(void)
{
	static const char *const openers[] = { "(", "-", "not ", "abs(", "if " };
	g_autoptr(GString) source = g_string_new("0");

	for (int i = 0; i < 20000; i++)
		g_string_append(source, "+1");
	check(source->str, "20000");
	for (size_t i = 0; i < G_N_ELEMENTS(openers); i++) {
		g_string_truncate(source, 0);
		for (int depth = 0; depth < 20000; depth++)
			g_string_append(source, openers[i]);

		g_autofree char *result = evaluate(source->str);

		g_assert_true(g_str_has_suffix(result, "deeper than the limit of 100 levels"));
	}
}

static void test_dialect(void)
{
	const struct dialect dialect = { "//", (const char *const[]){ "/", "${", "#", NULL }, ":" };
	const char *const expected[] = { "metric::time", "/", "${", "#", "x", "", "" };
	g_autoptr(Lexer) lexer = lexer_create("f", "metric::time/${# // no\nx", &dialect, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
		g_assert_cmpstr(lexer_next(lexer)->text, ==, expected[i]);
}

static void check_read(const char *path, const char *expected)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *text = source_read(path, &error);

	g_assert_true(g_str_has_suffix(text ?: error->message, expected));
}

static void test_files(void)
{
	g_autofree char *path = NULL;

	close(g_file_open_tmp(NULL, &path, NULL));
	g_assert_true(g_file_set_contents(path, "\xff\xfeo\0k\0", 6, NULL));
	check_read(path, "ok");
	g_assert_true(g_file_set_contents(path, "\xff\xfe\0\0o\0\0\0", 8, NULL));
	check_read(path, "not a text file");
	g_assert_true(g_file_set_contents(path, "a\0b", 3, NULL));
	check_read(path, "it is not a text file");
	g_unlink(path);
	check_read(path, "No such file or directory");
	check_read("/", "Is a directory");
	check_read("/dev/zero", "larger than the limit of 1 MiB");
}

/* NOLINTBEGIN(misc-no-recursion): to the given depth. */
static double write_number(GRand *random, GString *out, int depth);

/* Writes a random condition, and gives its value: 0, 1, or 0.5 for missing, as in Kleene's logic.
 */
static double write_condition(GRand *random, GString *out, int depth)
{
	static const char *const words[] = { " < ", " >= ", " == ", " and ", " or not " };
	const int choice = g_rand_int_range(random, 0, depth > 0 ? 5 : 3);
	double (*write)(GRand *, GString *, int) = choice < 3 ? write_number : write_condition;

	g_string_append(out, "(");
	const double a = write(random, out, depth - 1);
	g_string_append(out, words[choice]);
	const double b = write(random, out, depth - 1);
	g_string_append(out, ")");

	const double results[] = { a < b, a >= b, a == b, MIN(a, b), MAX(a, 1 - b) };

	return isnan(a) || isnan(b) ? 0.5 : results[choice];
}

static double write_number(GRand *random, GString *out, int depth)
{
	static const char *const words[] = { " + ", " - ", " * ", ", ", " else " };
	const int choice = g_rand_int_range(random, 0, 5), leaf = g_rand_int_range(random, -1, 15);

	if (depth <= 0) {
		g_string_append_printf(out, leaf < 0 ? "gone" : "%d", leaf);
		return leaf < 0 ? NAN : (double)leaf;
	}
	g_string_append(out, choice == 3 ? "min(" : choice == 4 ? "(if " : "(");
	const double condition = choice == 4 ? write_condition(random, out, depth - 1) : 0;
	g_string_append(out, choice == 4 ? " then " : "");
	const double a = write_number(random, out, depth - 1);
	g_string_append(out, words[choice]);
	const double b = write_number(random, out, depth - 1);
	g_string_append(out, ")");

	const double results[] = { a + b, a - b, a * b, isnan(a + b) ? NAN : MIN(a, b),
				   condition == 0.5 ? NAN
				   : condition == 1 ? a
						    : b };

	return results[choice];
}
/* NOLINTEND(misc-no-recursion) */

static void test_random_expressions(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(6);

	for (int i = 0; i < 2000; i++) {
		g_autoptr(GString) source = g_string_new(NULL);
		const double value =
			(i % 2 ? write_number : write_condition)(random, source, i % 5);
		g_autofree char *expected = g_strdup_printf("%.15g", value);

		check(source->str, isnan(value) || value == 0.5 ? "missing" : expected);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/language/values", test_values);
	g_test_add_func("/language/missing-values", test_missing_values);
	g_test_add_func("/language/errors", test_errors);
	g_test_add_func("/language/limits", test_limits);
	g_test_add_func("/language/dialect", test_dialect);
	g_test_add_func("/language/files", test_files);
	g_test_add_func("/language/random-expressions", test_random_expressions);
	return g_test_run();
}

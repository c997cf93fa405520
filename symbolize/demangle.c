#include "symbolize/demangle.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <setjmp.h>
#include <string.h>

/* Compilers append ".WORD.NUMBER" or ".WORD" to the copies and pieces of a function. */
static const char *const numbered_words[] = { "cold",	    "part",  "constprop",   "isra",
					      "lto_priv",   "llvm",  "__uniq",	    "__part",
					      "localalias", "clone", "specialized", NULL };
static const char *const lone_words[] = { "cold", "localalias", NULL };

/* Procedures of Fortran modules: PREFIX module SEPARATOR procedure SUFFIX. */
static const struct module_mangling {
	const char *prefix, *separator, *suffix;
} module_manglings[] = {
	{ "__", "_MOD_", "" }, /* gfortran */
	{ "_QM", "P", "" },    /* flang */
	{ "", "_mp_", "_" },   /* Intel */
	{ "", "_MP_", "_" },   /* Intel, with names in upper case */
};

bool symbol_is_mangled(const char *symbol)
{
	return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
}

static bool is_number(const char *word)
{
	return *word && !word[strspn(word, G_CSET_DIGITS)];
}

/* The same words occur in Rust's "core..clone..Clone" and Go's "http.Header.clone". */
static bool marks_clone(char *const *word)
{
	const bool is_numbered = word[1] && is_number(word[1]);

	return *word[-1] && g_strv_contains(is_numbered ? numbered_words : lone_words, *word);
}

/* Drops the version and what marks a clone. The number of an OpenMP region stays. */
static char *without_decoration(const char *symbol)
{
	if (g_str_has_prefix(symbol, "__GI_")) /* glibc's alias for calls from within */
		symbol += strlen("__GI_");

	g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));

	if (bare[0] == '.' || !strchr(bare, '.'))
		return g_steal_pointer(&bare);

	g_auto(GStrv) words = g_strsplit(bare, ".", 0);
	GString *kept = g_string_new(words[0]);
	bool drop_number = true; /* nested functions are "name.NUMBER" */

	for (size_t i = 1; words[i]; i++) {
		if (!is_number(words[i]))
			drop_number = marks_clone(&words[i]);
		if (!drop_number)
			g_string_append_printf(kept, ".%s", words[i]);
	}
	return g_string_free(kept, false);
}

struct output {
	GString *text;
	jmp_buf full;
};

/* A short symbol can expand without bound, and the demanglers cannot be told to stop. */
static void append_piece(const char *piece, size_t size, void *context)
{
	struct output *output = context;

	g_string_append_len(output->text, piece, (gssize)size);
	if (output->text->len > MAX_NAME_LENGTH)
		longjmp(output->full, 1);
}

static bool demangle_cxx_or_rust(const char *symbol, GString *name)
{
	struct output output = { .text = name };

	if (setjmp(output.full)) {
		g_string_append(g_string_truncate(name, MAX_NAME_LENGTH), "...");
		return true;
	}
	if (rust_demangle_callback(symbol, 0, append_piece, &output))
		return true;
	g_string_truncate(name, 0);
	/* The default limit refuses symbols over 1 KB, which template libraries often pass. */
	return cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append_piece,
					  &output);
}

static bool demangle_fortran(const char *symbol, size_t length, GString *name)
{
	g_autofree char *stem = g_strndup(symbol, length);

	for (size_t i = 0; i < G_N_ELEMENTS(module_manglings); i++) {
		const struct module_mangling *rule = &module_manglings[i];

		if (!g_str_has_prefix(stem, rule->prefix) || !g_str_has_suffix(stem, rule->suffix))
			continue;

		const char *module = stem + strlen(rule->prefix);
		const char *separator = strstr(module, rule->separator);
		const char *end = stem + length - strlen(rule->suffix);

		if (!separator || separator == module || !g_ascii_isalpha(*module))
			continue;

		const char *procedure = separator + strlen(rule->separator);

		if (procedure >= end)
			continue;
		g_string_printf(name, "%.*s::%.*s", (int)(separator - module), module,
				(int)(end - procedure), procedure);
		return true;
	}
	return false;
}

static bool demangle(const char *symbol, GString *name)
{
	/* What follows the mangled part, such as "._omp_fn.0", stays as it is. */
	const char *tail = strstr(symbol, "._omp_") ?: strstr(symbol, ".omp_") ?: strchr(symbol, 0);
	g_autofree char *stem = g_strndup(symbol, (size_t)(tail - symbol));

	if (tail - symbol > MAX_SYMBOL_LENGTH)
		return false;
	if (symbol_is_mangled(stem) ? !demangle_cxx_or_rust(stem, name)
				    : !demangle_fortran(stem, strlen(stem), name))
		return false;
	g_string_append(name, tail);
	return true;
}

struct routine routine_of_symbol(const char *symbol, GStringChunk *strings)
{
	g_autofree char *plain = without_decoration(symbol);
	g_autoptr(GString) name = g_string_new(NULL);
	const char *kept = g_string_chunk_insert_const(strings, *plain ? plain : symbol);

	if (!demangle(plain, name))
		return (struct routine){ .name = kept };
	return (struct routine){ g_string_chunk_insert_const(strings, name->str), kept };
}

bool symbol_is_better_known(const char *symbol, const char *other)
{
	/* Internal names add underscores or a prefix: __libc_malloc, PMPI_Send. */
	const size_t underscores = strspn(symbol, "_"), other_underscores = strspn(other, "_");
	const size_t length = strcspn(symbol, "@"), other_length = strcspn(other, "@");

	if (underscores != other_underscores)
		return underscores < other_underscores;
	if (length != other_length)
		return length < other_length;
	return strcmp(symbol, other) < 0;
}

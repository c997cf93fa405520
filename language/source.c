/* Reading a source file, and saying what is wrong in it. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "language/lexer.h"

enum {
	MOST_NAMES_LISTED = 60,
	LONGEST_NAME_SHOWN = 80
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

char *source_read(const char *path, GError **error)
{
	g_autoptr(FILE) file = fopen(path, "re");
	g_autofree char *text = g_malloc(SOURCE_SIZE_LIMIT + 1);
	const size_t size = file ? fread(text, 1, SOURCE_SIZE_LIMIT + 1, file) : 0;

	if (!file || ferror(file)) {
		fail_errno(error, "cannot read %s", path);
		return NULL;
	}
	if (size > SOURCE_SIZE_LIMIT) {
		fail(error, "cannot read %s: it is larger than the limit of %d MiB", path,
		     SOURCE_SIZE_LIMIT >> 20);
		return NULL;
	}
	if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
		size_t length = 0;
		g_autofree char *converted =
			g_convert(text, (gssize)size, "UTF-8", "UTF-16", NULL, &length, NULL);

		/* The mark of UTF-32 begins alike, and its text would end at the first NUL. */
		if (converted && strlen(converted) == length)
			return g_steal_pointer(&converted);
	}
	if (memchr(text, '\0', size)) {
		fail(error, "cannot read %s: it is not a text file", path);
		return NULL;
	}
	return g_strndup(text, size);
}

bool fail_at(GError **error, struct position at, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *line =
		g_strdup_printf("%s:%u:%u: %s", at.origin, at.line, at.column, cause);
	g_autofree char *printable = text_printable(line);

	return fail(error, "%s", printable);
}

bool fail_expected(GError **error, const struct token *found, const char *what)
{
	const char quote = found->kind == TOKEN_STRING ? '"' : '\'';

	if (found->kind == TOKEN_END)
		return fail_at(error, found->at, "expected %s, but found the end", what);
	return fail_at(error, found->at, "expected %s, but found %c%.*s%c", what, quote,
		       LONGEST_NAME_SHOWN, found->text, quote);
}

static const char *nearest_name(const char *typed, const char *const *known)
{
	const size_t length = strlen(typed);
	size_t least = length < 4 ? 2 : 3;
	const char *nearest = NULL;

	for (; *known && length <= LONGEST_NAME_SHOWN; known++) {
		const size_t distance = text_edit_distance(typed, *known);

		if (distance < least && distance < length) {
			least = distance;
			nearest = *known;
		}
	}
	return nearest;
}

bool fail_unknown(GError **error, const struct token *name, const char *what,
		  const char *const *known)
{
	const char *nearest = nearest_name(name->text, known);
	g_autoptr(GString) hint = g_string_new(NULL);

	if (nearest)
		g_string_printf(hint, "; did you mean '%s'?", nearest);
	for (size_t i = 0; !nearest && i <= MOST_NAMES_LISTED && known[i]; i++)
		g_string_append_printf(hint, "%s%s", i ? ", " : "; there are: ",
				       i < MOST_NAMES_LISTED ? known[i] : "...");
	return fail_at(error, name->at, "unknown %s '%.*s'%s", what, LONGEST_NAME_SHOWN, name->text,
		       hint->str);
}

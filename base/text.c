#include "base/text.h"

#include <glib.h>
#include <string.h>

char *text_printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *out = g_string_new(NULL);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		const gunichar character = g_utf8_get_char(at);

		/* Format characters include those that reverse the direction of text. */
		if (g_unichar_iscntrl(character) || g_unichar_type(character) == G_UNICODE_FORMAT)
			g_string_append_printf(out, character < 0x100 ? "\\x%02x" : "\\u%04x",
					       character);
		else
			g_string_append_unichar(out, character);
	}
	return g_string_free(out, FALSE);
}

bool text_matches(const char *pattern, const char *text)
{
	g_autofree char *valid_pattern = g_utf8_make_valid(pattern, -1);
	g_autofree char *valid_text = g_utf8_make_valid(text, -1);

	return g_pattern_match_simple(valid_pattern, valid_text);
}

char *text_shell_join(const char *const *words)
{
	static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "%+,-./:=@_";
	GString *line = g_string_new(NULL);

	for (size_t i = 0; words[i]; i++) {
		const gboolean bare = words[i][0] && !words[i][strspn(words[i], plain)];
		g_autofree char *word = bare ? g_strdup(words[i]) : g_shell_quote(words[i]);

		g_string_append_printf(line, "%s%s", i ? " " : "", word);
	}
	return g_string_free(line, FALSE);
}

bool text_is_plain(const char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~' || *text == '"' || *text == '\\' || *text == ',')
			return false;
	return true;
}

size_t text_edit_distance(const char *a, const char *b)
{
	const size_t length = strlen(b);
	g_autofree size_t *row = g_new(size_t, length + 1);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			const size_t replaced =
				diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

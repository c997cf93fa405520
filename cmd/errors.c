#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/render/render.h"

int report_error(const GError *error)
{
	g_auto(GStrv) lines = g_strsplit(error->message, "\n", 0);

	for (size_t i = 0; lines[i]; i++) {
		g_autofree char *line = text_printable(lines[i]);

		fprintf(stderr, "%s%s\n", i ? "       " : "perfk: ", line);
	}
	if (error->domain == G_OPTION_ERROR ||
	    g_error_matches(error, PERFK_ERROR, PERFK_ERROR_USAGE))
		return EXIT_USAGE;
	return EXIT_FAILURE;
}

int status_after_output(int status)
{
	g_autoptr(GError) error = NULL;

	return finish_output(stdout, "standard output", &error) ? status : report_error(error);
}

/* Where an export goes. A file or directory appears whole or not at all. */
#pragma once

#include "analyze/export/export.h"

/* "runs/a.perfk" becomes "a.sqlite", in the current directory. */
char *export_default_output(const struct export_format *format, const char *input);
/* Fails if `output` may not be written or replaced. "-" stands for standard output. */
bool export_check_output(const struct export_format *format, const char *input, const char *output,
			 GError **error);
bool export_write_output(const struct export_format *format, const struct selection *selection,
			 const char *output, GError **error);

/* Fails for a link that another user has left at that name. The functions above call it. */
bool export_check_link(const char *output, GError **error);

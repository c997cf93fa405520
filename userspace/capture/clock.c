#include "userspace/capture/clock.h"

#include <glib.h>

#include "base/clock.h"

static void *read_offset(void *offset)
{
	static const char label[] = "monotonic";
	g_autofree char *text = NULL;

	if (g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL) &&
	    g_str_has_prefix(text, label)) {
		char *rest;
		const int64_t seconds = g_ascii_strtoll(text + strlen(label), &rest, 10);

		*(int64_t *)offset = seconds * NS_PER_SECOND + g_ascii_strtoll(rest, NULL, 10);
	}
	return offset;
}

uint64_t record_clock(void)
{
	static GOnce once = G_ONCE_INIT;
	static int64_t offset;

	g_once(&once, read_offset, &offset);
	return clock_ns(CLOCK_MONOTONIC) - offset;
}

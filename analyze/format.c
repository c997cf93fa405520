#include "analyze/format.h"

#include <math.h>
#include <string.h>

enum {
	NUMBER_ROOM = 400, /* the largest double has 309 digits */
	LONGEST_LIST = 60,
};

static char *fixed_point(double value, int decimals, const char *suffix)
{
	char format[16], digits[NUMBER_ROOM];

	g_snprintf(format, sizeof(format), "%%.%df", decimals);
	return g_strconcat(g_ascii_formatd(digits, sizeof(digits), format, value), suffix, NULL);
}

static char *three_digits(double value, const char *suffix)
{
	const double size = fabs(value);

	return fixed_point(value, size >= 99.95 || size == 0 ? 0 : size >= 9.995 ? 1 : 2, suffix);
}

static char *format_seconds(double value)
{
	static const char *const suffixes[] = { " s", " ms", " us", " ns" };
	size_t scale = 0;

	for (; value != 0 && fabs(value) < 0.9995 && scale + 1 < G_N_ELEMENTS(suffixes); scale++)
		value *= 1000;
	return three_digits(value, suffixes[scale]);
}

static char *format_count(double value)
{
	if (fabs(value) < 100 && value != rint(value))
		return three_digits(value, "");

	g_autofree char *digits = fixed_point(value, 0, "");
	GString *text = g_string_new(digits);

	for (gssize at = (gssize)text->len - 3; at > (value < 0); at -= 3)
		g_string_insert_c(text, at, ',');
	return g_string_free(text, FALSE);
}

char *format_amount(double value, enum unit unit)
{
	if (unit == UNIT_SECONDS)
		return format_seconds(value);
	if (unit != UNIT_BYTES && value != 0 && fabs(value) < 0.005)
		return g_strdup(g_ascii_formatd((char[NUMBER_ROOM]){}, NUMBER_ROOM, "%.2e", value));
	if (unit == UNIT_RATIO && fabs(value) < 1000)
		return fixed_point(value, 3, "");
	if (unit == UNIT_BYTES && fabs(value) < 0x1p63) {
		g_autofree char *size =
			g_format_size_full((guint64)round(fabs(value)), G_FORMAT_SIZE_IEC_UNITS);
		/* GLib puts a no-break space before the unit. */
		g_autofree char *ascii = g_str_to_ascii(size, "C");

		return g_strconcat(round(value) < 0 ? "-" : "", ascii, NULL);
	}
	return format_count(value);
}

char *format_share(double part, double whole)
{
	const double percent = whole != 0 ? 100 * part / whole : 0;

	return percent > 0 && percent < 0.05 ? g_strdup("<0.1%") : fixed_point(percent, 1, "%");
}

char *format_instant(double seconds)
{
	return fixed_point(seconds, 6, "");
}

static void append_digits(GString *text, uint64_t number, size_t at_least)
{
	char digits[20];
	size_t at = sizeof(digits);

	for (; number || sizeof(digits) - at < at_least; number /= 10)
		digits[--at] = (char)('0' + number % 10);
	g_string_append_len(text, digits + at, (gssize)(sizeof(digits) - at));
}

/* Not by printf, which would take most of the time that listing a trace needs. */
void append_plain(GString *text, double value)
{
	if (!(fabs(value) < 0x1p63)) {
		g_autofree char *digits = fixed_point(value, 0, "");

		g_string_append(text, digits);
		return;
	}

	const uint64_t billion = 1000000000, whole = (uint64_t)fabs(value);
	uint64_t fraction = (uint64_t)llrint((fabs(value) - (double)whole) * (double)billion);
	size_t decimals = 9;

	if (value < 0 && (whole || fraction))
		g_string_append_c(text, '-');
	append_digits(text, whole + fraction / billion, 1);
	fraction %= billion;
	if (!fraction)
		return;
	for (; fraction % 10 == 0; fraction /= 10)
		decimals--;
	g_string_append_c(text, '.');
	append_digits(text, fraction, decimals);
}

char *format_plain(double value)
{
	GString *text = g_string_new(NULL);

	append_plain(text, value);
	return g_string_free(text, FALSE);
}

char *format_ranges(const int32_t *numbers, size_t count, size_t longest)
{
	GString *text = g_string_new(NULL);

	for (size_t first = 0, last = 0; first < count; first = ++last) {
		if (text->len > longest) {
			g_string_append(text, ",...");
			break;
		}
		while (last + 1 < count && (int64_t)numbers[last + 1] - numbers[last] <= 1)
			last++;
		g_string_append_printf(text, "%s%d", first ? "," : "", numbers[first]);
		if (numbers[last] != numbers[first])
			g_string_append_printf(text, "-%d", numbers[last]);
	}
	return g_string_free(text, FALSE);
}

char *format_number_list(const int32_t *numbers, size_t count)
{
	return format_ranges(numbers, count, LONGEST_LIST);
}

const char *unit_name(enum unit unit)
{
	static const char *const names[] = {
		[UNIT_COUNT] = "count",
		[UNIT_SECONDS] = "seconds",
		[UNIT_BYTES] = "bytes",
		[UNIT_RATIO] = "ratio",
	};

	return names[unit];
}

const char *path_tail(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

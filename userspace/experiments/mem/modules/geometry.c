#include "userspace/experiments/mem/modules/geometry.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "userspace/system.h"

#define MAX_LINE 4096
#define MAX_WAYS 1024
#define MAX_LINES (1 << 25)
#define LEVEL_SYNTAX "SIZE:LINE:WAYS, such as 32K:64:8"

static const struct {
	const char *name, *levels;
} presets[] = {
	{ "ppc440", "32k:32:64:round-robin" },
	{ "interlagos", "16k:64:4:write-through+2m:64:16+8m:64:64:victim" },
};

static const char *const replacements[] = {
	[REPLACE_LRU] = "lru",
	[REPLACE_ROUND_ROBIN] = "round-robin",
	[REPLACE_RANDOM] = "random",
};

/* Here and below, text is in lower case. */
static bool parse_bytes(const char *text, uint64_t *bytes)
{
	static const char multiples[] = "kmg";
	char *end;
	double amount = g_ascii_strtod(text, &end);
	const char *unit = end + strspn(end, " ");
	const char *multiple = *unit ? strchr(multiples, *unit) : NULL;

	if (multiple) {
		amount *= 1 << 10 * (multiple - multiples + 1);
		unit += unit[1] == 'i' ? 2 : 1;
	}
	if (!(amount >= 1 && amount < 0x1p53) || (*unit && !g_str_equal(unit, "b")))
		return false;
	*bytes = (uint64_t)amount;
	return (double)*bytes == amount;
}

static bool parse_option(const char *option, struct geometry *level, bool *has_replacement,
			 GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(replacements); i++) {
		if (!g_str_equal(option, replacements[i]))
			continue;
		if (*has_replacement)
			return fail_usage(error, "a level has only one kind of replacement");
		*has_replacement = true;
		level->replacement = i;
		return true;
	}
	if (g_str_equal(option, "write-through"))
		level->writes_through = true;
	else if (g_str_equal(option, "victim"))
		level->holds_victims = true;
	else
		return fail_usage(
			error, "'%s' is none of lru, round-robin, random, write-through and victim",
			option);
	return true;
}

static bool check_level(const struct geometry *level, GError **error)
{
	if (level->line < MIN_CACHE_LINE || level->line > MAX_LINE ||
	    level->line & (level->line - 1))
		return fail_usage(error,
				  "a line has a power of two from %d to %d bytes, not %" PRIu64
				  "; the order is " LEVEL_SYNTAX,
				  MIN_CACHE_LINE, MAX_LINE, level->line);
	if (level->ways < 1 || level->ways > MAX_WAYS)
		return fail_usage(error, "a level has 1 to %d ways, not %" PRIu64, MAX_WAYS,
				  level->ways);
	if (level->size % (level->line * level->ways))
		return fail_usage(error,
				  "%" PRIu64 " bytes are no whole number of sets of %" PRIu64
				  " lines of %" PRIu64 " bytes",
				  level->size, level->ways, level->line);
	if (level->size / level->line > MAX_LINES)
		return fail_usage(error, "a level holds at most %d lines", MAX_LINES);
	return true;
}

static bool parse_level(const char *text, struct geometry *level, GError **error)
{
	g_auto(GStrv) words = g_strsplit(text, ":", -1);
	bool has_replacement = false;

	for (char **word = words; *word; word++)
		g_strstrip(*word);
	if (!words[0] || !words[1] || !words[2])
		return fail_usage(error, "a level is " LEVEL_SYNTAX);
	if (!parse_bytes(words[0], &level->size) || !parse_bytes(words[1], &level->line))
		return fail_usage(error, "size and line are whole numbers of bytes, such as 64, "
					 "32K or 1.25M");
	if (g_str_equal(words[2], "full"))
		level->ways = MAX(level->size / level->line, 1);
	else if (!g_ascii_string_to_unsigned(words[2], 10, 0, UINT64_MAX, &level->ways, NULL))
		return fail_usage(error, "the ways are a number or 'full', not '%s'", words[2]);
	for (char **word = words + 3; *word; word++)
		if (!parse_option(*word, level, &has_replacement, error))
			return false;
	return check_level(level, error);
}

static bool check_victims(const struct hierarchy *hierarchy, GError **error)
{
	for (uint32_t i = 0; i < hierarchy->level_count; i++) {
		const struct geometry *level = &hierarchy->levels[i];

		if (!level->holds_victims)
			continue;
		if (i == 0 || i + 1 < hierarchy->level_count)
			return fail_usage(error,
					  "only the last of several levels can hold victims");
		if (level->replacement != REPLACE_LRU)
			return fail_usage(error, "a victim level replaces by lru");
		if (level[-1].line != level->line || level[-1].writes_through)
			return fail_usage(error, "the level above a victim level has lines of the "
						 "same size, and does not write through");
	}
	return true;
}

static bool parse_levels(const char *text, struct hierarchy *hierarchy, GError **error)
{
	g_auto(GStrv) levels = g_strsplit(text, "+", -1);

	hierarchy->level_count = g_strv_length(levels);
	if (hierarchy->level_count < 1 || hierarchy->level_count > MAX_CACHE_LEVELS)
		return fail_usage(error, "a cache has 1 to %d levels", MAX_CACHE_LEVELS);
	for (uint32_t i = 0; i < hierarchy->level_count; i++)
		if (!parse_level(levels[i], &hierarchy->levels[i], error))
			return false;
	return check_victims(hierarchy, error);
}

/* The kernel lists caches by level. It leaves out the files of what it does not know. */
static char *read_host_levels(const char *directory)
{
	GString *levels = g_string_new(NULL);

	for (int i = 0;; i++) {
		g_autofree char *type = system_read("%s/index%d/type", directory, i);
		g_autofree char *size = system_read("%s/index%d/size", directory, i);
		g_autofree char *line = system_read("%s/index%d/coherency_line_size", directory, i);
		g_autofree char *ways =
			system_read("%s/index%d/ways_of_associativity", directory, i);

		if (!type || !size || !line || !ways)
			return g_string_free(g_string_ascii_down(levels), false);
		if (!g_str_equal(type, "Instruction"))
			g_string_append_printf(levels, "%s%s:%s:%s", levels->len ? "+" : "", size,
					       line, ways);
	}
}

static bool parse_host(const char *directory, struct hierarchy *hierarchy, GError **error)
{
	g_autofree char *levels = read_host_levels(directory);

	return parse_levels(levels, hierarchy, NULL) ||
	       fail(error,
		    "%s tells of no caches that can be simulated; give them as " LEVEL_SYNTAX,
		    directory);
}

static bool parse_definition(const char *text, const char *host_caches, struct hierarchy *hierarchy,
			     GError **error)
{
	if (strchr(text, ':'))
		return parse_levels(text, hierarchy, error);
	if (g_str_equal(text, "host"))
		return parse_host(host_caches, hierarchy, error);
	for (size_t i = 0; i < G_N_ELEMENTS(presets); i++)
		if (g_str_equal(text, presets[i].name))
			return parse_levels(presets[i].levels, hierarchy, error);
	return fail_usage(error,
			  "choose host, ppc440, interlagos or none, or give levels as " LEVEL_SYNTAX
			  ", joined by +");
}

static const struct hierarchy *find_named(const GArray *hierarchies, const char *name)
{
	for (guint i = 0; i < hierarchies->len; i++)
		if (g_str_equal(g_array_index(hierarchies, struct hierarchy, i).name, name))
			return &g_array_index(hierarchies, struct hierarchy, i);
	return NULL;
}

/* It begins the names of metrics, which formulas must be able to spell. */
static bool set_name(struct hierarchy *hierarchy, const char *name, GError **error)
{
	if (!g_ascii_islower(*name) || strlen(name) > MAX_HIERARCHY_NAME ||
	    name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "_")])
		return fail_usage(
			error,
			"a name has up to %d letters, digits and _, and begins with a letter",
			MAX_HIERARCHY_NAME);
	g_strlcpy(hierarchy->name, name, sizeof(hierarchy->name));
	return true;
}

static bool add_hierarchy(GArray *hierarchies, const char *text, const char *host_caches,
			  GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);
	const char *definition = g_strstrip(parts[parts[1] ? 1 : 0]);
	struct hierarchy hierarchy = { .name = "custom" };

	if (!parse_definition(definition, host_caches, &hierarchy, error))
		return false;
	if (!parts[1] && strchr(definition, ':')) {
		for (int number = 2; find_named(hierarchies, hierarchy.name); number++)
			g_snprintf(hierarchy.name, sizeof(hierarchy.name), "custom%d", number);
	} else if (!set_name(&hierarchy, g_strstrip(parts[0]), error)) {
		return false;
	}
	if (find_named(hierarchies, hierarchy.name))
		return fail_usage(error, "two caches are named %s", hierarchy.name);
	if (hierarchies->len == MAX_HIERARCHIES)
		return fail_usage(error, "at most %d caches are simulated at once",
				  MAX_HIERARCHIES);
	g_array_append_val(hierarchies, hierarchy);
	return true;
}

GArray *hierarchies_parse(const char *const *lists, const char *host_caches, GError **error)
{
	g_autoptr(GArray) hierarchies = g_array_new(false, false, sizeof(struct hierarchy));
	g_autofree char *joined = g_strjoinv(",", (char **)lists);
	g_auto(GStrv) items = g_strsplit(joined, ",", -1);
	bool has_items = false;

	for (char **item = items; *item; item++) {
		g_autofree char *shown = text_printable(g_strstrip(*item));
		g_autofree char *text = g_ascii_strdown(shown, -1);

		has_items |= *text != '\0';
		if (!*text || g_str_equal(text, "none"))
			continue;
		if (!add_hierarchy(hierarchies, text, host_caches, error)) {
			g_prefix_error(error, "--cache %s: ", shown);
			return NULL;
		}
	}
	if (!has_items) {
		fail_usage(error, "--cache needs a name such as host, or " LEVEL_SYNTAX);
		return NULL;
	}
	return g_steal_pointer(&hierarchies);
}

char *geometry_describe(const struct geometry *geometry)
{
	const bool is_whole = geometry->size % 1024 == 0;

	return g_strdup_printf("%" PRIu64 " %s, %" PRIu64 "-byte lines, %" PRIu64 " way%s, %s%s%s",
			       is_whole ? geometry->size / 1024 : geometry->size,
			       is_whole ? "KiB" : "bytes", geometry->line, geometry->ways,
			       geometry->ways == 1 ? "" : "s", replacements[geometry->replacement],
			       geometry->writes_through ? ", write-through" : "",
			       geometry->holds_victims ? ", victim" : "");
}

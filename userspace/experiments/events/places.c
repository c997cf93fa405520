#include "userspace/experiments/events/places.h"

#include <bpf/bpf.h>

#include "base/text.h"
#include "events.skel.h"
#include "symbolize/sections.h"
#include "symbolize/usdt.h"

#define NEAR_NAMES 3
#define LONGEST_NEAR_NAME 200

/* They have functions of everyday names, such as `step`: only an `in` clause leads there. */
static const char *const system_libraries[] = { "libc.so*", "libc-*",	  "ld-*",      "libm.so*",
						"libm-*",   "libstdc++*", "libgcc_s*", NULL };

struct near_name {
	size_t distance;
	char *text;
};

struct near_search {
	const char *wanted, *file;
	struct near_name best[NEAR_NAMES];
};

static void clear_binding(void *binding)
{
	g_free(((struct binding *)binding)->ingredients);
}

static void free_place(void *place)
{
	if (place)
		g_array_unref(((struct event_place *)place)->bindings);
	g_free(place);
}

static void free_file(void *pointer)
{
	struct event_file *file = pointer;

	g_clear_pointer(&file->dwarf, dwarf_file_close);
	binary_close(file->debug_symbols);
	g_array_unref(file->probes);
	g_clear_error(&file->refusal);
	g_free(file);
}

void places_init(struct events *events)
{
	events->places = g_ptr_array_new_with_free_func(free_place);
	g_ptr_array_set_size(events->places, FIRST_PLACE);
	events->variables = g_array_new(false, true, sizeof(struct variable));
	g_array_set_size(events->variables, RANK_CONSTANT + 1);
	events->files = g_hash_table_new_full(NULL, NULL, NULL, free_file);
	events->found = g_hash_table_new(NULL, NULL);
}

void places_deinit(struct events *events)
{
	g_ptr_array_unref(events->places);
	g_array_unref(events->variables);
	g_hash_table_unref(events->files);
	g_hash_table_unref(events->found);
}

static const struct binary *symbols_of(const struct event_file *file)
{
	return file->debug_symbols ?: file->file->binary;
}

static bool is_searched(const struct definition *event, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	if (event->library) {
		g_autofree char *wanted = g_path_get_basename(event->library);
		g_autofree char *versioned = g_strconcat(wanted, ".*", NULL);

		return text_matches(wanted, name) || text_matches(versioned, name);
	}
	for (size_t i = 0; !event->is_usdt && system_libraries[i]; i++)
		if (text_matches(system_libraries[i], name))
			return false;
	return true;
}

/* NULL when there are too many. */
static struct event_place *place_at(struct events *events, struct probe probe)
{
	for (guint i = FIRST_PLACE; i < events->places->len; i++) {
		struct event_place *place = events->places->pdata[i];

		if (place->probe.file == probe.file && place->probe.address == probe.address)
			return place;
	}
	if (events->places->len == MAX_PROBED_FUNCTIONS)
		return NULL;

	struct event_place *place = g_new0(struct event_place, 1);

	place->probe = probe;
	place->probe.owner = place->probe.function = events->places->len;
	place->bindings = g_array_new(false, false, sizeof(struct binding));
	g_array_set_clear_func(place->bindings, clear_binding);
	g_ptr_array_add(events->places, place);
	return place;
}

static void bind(struct events *events, struct event_file *file, const struct definition *event,
		 struct kitchen kitchen, struct probe probe)
{
	struct event_place *place = place_at(events, probe);
	struct binding binding = { event };
	g_autoptr(GError) error = NULL;

	kitchen.binary = file->file->binary;
	kitchen.symbols = symbols_of(file);
	kitchen.dwarf = file->dwarf;
	kitchen.address = probe.address;
	kitchen.variables = events->variables;
	g_hash_table_add(events->found, (void *)event);
	if (place)
		binding.ingredients = recipe_add(&place->recipe, &kitchen, event, &error);
	else
		fail_at(&error, event->place->at, "at most %d places can be probed",
			MAX_PROBED_FUNCTIONS - FIRST_PLACE);
	if (!binding.ingredients) {
		if (!file->refusal)
			fail_usage(&file->refusal, "%s (in %s)", error->message,
				   binary_path(kitchen.binary));
		return;
	}
	g_array_append_val(place->bindings, binding);
	if (event->moment != MOMENT_ENTRY) {
		place->probe.flavor = EVENT_ROLE_CALL;
		place->probe.part = PROBE_WHOLE;
	}
}

static void seek_dwarf(struct event_file *file, const struct debug_places *debug)
{
	if (!file->sought_dwarf)
		file->dwarf = dwarf_file_open(debug, file->file->binary, NULL);
	file->sought_dwarf = true;
}

static void bind_functions(struct events *events, struct event_file *file,
			   const struct definition *event, const struct debug_places *debug)
{
	g_autoptr(GArray) found = symbol_search(symbols_of(file), event->place->text, STT_FUNC);
	Dwarf_Die function;

	for (guint i = 0; i < found->len; i++) {
		const struct found_symbol *symbol = &g_array_index(found, struct found_symbol, i);

		seek_dwarf(file, debug);
		if (file->dwarf &&
		    variables_find_function(file->dwarf, symbol->address, &function) &&
		    variables_is_inlined(&function))
			note_gap(events, EVENT_GAP_INLINED, event->place->text);
		bind(events, file, event, (struct kitchen){ .is_clone = symbol->is_clone },
		     (struct probe){ file->file, symbol->address, .part = PROBE_ENTRY });
	}
}

static char *name_of(const struct usdt_probe *probe)
{
	return g_strjoin(":", probe->provider, probe->name, NULL);
}

static void bind_probes(struct events *events, struct event_file *file,
			const struct definition *event, const struct debug_places *debug)
{
	g_autoptr(GArray) probes = usdt_probes(file->file->binary);

	for (guint i = 0; i < probes->len; i++) {
		const struct usdt_probe *probe = &g_array_index(probes, struct usdt_probe, i);
		g_autofree char *name = name_of(probe);

		if (!g_str_equal(name, event->place->text) ||
		    !binary_offset_of(file->file->binary, probe->address))
			continue;
		seek_dwarf(file, debug);
		bind(events, file, event, (struct kitchen){ .usdt_arguments = probe->arguments },
		     (struct probe){ file->file, probe->address, .part = PROBE_INSTRUCTION,
				     .semaphore = probe->semaphore });
	}
}

static void read_file(struct events *events, struct event_file *file,
		      const struct debug_places *debug)
{
	struct binary *binary = file->file->binary;
	const GPtrArray *definitions = events->definitions->events;
	g_autoptr(GArray) catching = symbol_search(binary, "__cxa_begin_catch", STT_FUNC);
	const guint first = events->places->len;
	bool is_stripped = !section_of_type(binary_elf(binary), SHT_SYMTAB, &(GElf_Shdr){ 0 });

	file->is_program = section_named(binary_elf(binary), ".interp", &(GElf_Shdr){ 0 });
	if (catching->len)
		file->catching = g_array_index(catching, struct found_symbol, 0).address;
	for (guint i = 0; i < definitions->len; i++) {
		const struct definition *event = definitions->pdata[i];

		if (!is_searched(event, binary_path(binary)))
			continue;
		/* The job waits meanwhile, so no server is asked about each of its libraries. */
		if (is_stripped)
			file->debug_symbols = debug_file_of(
				&(struct debug_places){ debug->files,
							{ debug->search.directories } },
				binary, DEBUG_SYMBOLS);
		is_stripped = false;
		(event->is_usdt ? bind_probes : bind_functions)(events, file, event, debug);
	}
	for (uint32_t number = first; number < events->places->len; number++) {
		const struct event_place *place = events->places->pdata[number];

		if (place->bindings->len &&
		    !bpf_map_update_elem(bpf_map__fd(events->bpf->maps.recipes), &number,
					 &place->recipe, BPF_ANY))
			g_array_append_val(file->probes, place->probe);
	}
}

struct event_file *places_of_file(struct events *events, int fd, const char *path,
				  const struct file_source *source)
{
	struct probe_file *probed = probes_file(events->probes, fd, path);
	struct event_file *file = g_hash_table_lookup(events->files, probed);

	if (file || !probed)
		return file;
	file = g_new0(struct event_file, 1);
	file->file = probed;
	file->probes = g_array_new(false, false, sizeof(struct probe));
	g_hash_table_insert(events->files, probed, file);
	read_file(events, file,
		  &(struct debug_places){ source, recorder_options(events->recorder)->debug });
	return file;
}

static const char *last_part(const char *name)
{
	const char *scope = strrchr(name, ':');

	return scope ? scope + 1 : name;
}

static void consider_name(void *context, const char *name)
{
	struct near_search *search = context;
	const size_t length = strlen(name), wanted = strlen(search->wanted);
	const size_t farthest = 1 + MIN(wanted / 5, 3);
	size_t distance = farthest + 1;

	if (MAX(length, wanted) > LONGEST_NEAR_NAME)
		return;
	if (MAX(length, wanted) - MIN(length, wanted) <= farthest)
		distance = text_edit_distance(name, search->wanted);
	if (distance > farthest && !strcasestr(name, search->wanted) &&
	    g_ascii_strcasecmp(last_part(name), last_part(search->wanted)))
		return;

	struct near_name near = { distance <= farthest ? distance : farthest + length,
				  g_strdup_printf("'%s' in %s", name, search->file) };

	for (struct near_name *kept = search->best; kept < search->best + NEAR_NAMES && near.text;
	     kept++) {
		const struct near_name other = *kept;

		if (!g_strcmp0(kept->text, near.text))
			break;
		if (!kept->text || near.distance < kept->distance) {
			*kept = near;
			near = other;
		}
	}
	g_free(near.text);
}

static void search_near(const struct event_file *file, const struct definition *event,
			struct near_search *search)
{
	g_autofree char *name = g_path_get_basename(binary_path(file->file->binary));
	g_autoptr(GArray) probes = usdt_probes(file->file->binary);

	search->file = name;
	if (!event->is_usdt)
		symbol_search_list(symbols_of(file), consider_name, search);
	for (guint i = 0; event->is_usdt && i < probes->len; i++) {
		g_autofree char *probe = name_of(&g_array_index(probes, struct usdt_probe, i));

		consider_name(search, probe);
	}
	search->file = NULL;
}

static void report_missing(struct events *events, const struct definition *event)
{
	struct near_search search = { event->place->text };
	g_autoptr(GString) hint = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	GHashTableIter files;
	const struct event_file *file;

	g_hash_table_iter_init(&files, events->files);
	while (g_hash_table_iter_next(&files, NULL, (void **)&file))
		if (file->is_mapped)
			search_near(file, event, &search);
	for (size_t i = 0; i < NEAR_NAMES && search.best[i].text; i++) {
		g_string_append_printf(hint, "%s%s", i ? ", " : "; near it: ", search.best[i].text);
		g_free(search.best[i].text);
	}
	fail_at(&error, event->place->at, "no recorded process had the %s '%s'%s%s%s",
		event->is_usdt ? "USDT probe" : "function", event->place->text,
		event->library ? " in " : "", event->library ?: "",
		hint->len || event->is_usdt ? hint->str : "; it may be inlined or stripped");
	recorder_notice(events->recorder, NOTICE_WARNING "%s", error->message);
	note_gap(events, EVENT_GAP_MISSING, event->place->text);
}

void places_report_missing(struct events *events)
{
	const GPtrArray *definitions = events->definitions->events;

	for (guint i = 0; i < definitions->len; i++)
		if (!g_hash_table_contains(events->found, definitions->pdata[i]))
			report_missing(events, definitions->pdata[i]);
}

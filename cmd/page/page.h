/*
 * The data of the viewer's page. To add some, write a page_part in parts/ and give it a row in
 * page.c. The page has ids of its own, since it holds only what is used.
 */
#pragma once

#include "analyze/selection.h"
#include "cmd/page/section.h"

struct result;

/* One recording's share of a page. */
struct page {
	const struct selection *selection;
	/* All the recordings on the page, of which this one is number `index`. */
	const struct selection *const *all;
	uint32_t index, count;
	GString *html;
	struct page_ids *ids;
	json_t *notes;		/* sentences on what the page leaves out; see page_note() */
	size_t most_bytes;	/* that `html` may have once this recording is in it */
	size_t least_room;	/* for add_measurements(), even past that */
	struct time_range span; /* what is shown */
};

typedef bool page_part(struct page *page, GError **error);

page_part add_overview, add_sources, add_timeline, add_communication, add_load, add_files, add_data,
	add_comparison;
/* The profile and the streams, which get the room that the others leave. */
page_part add_measurements;
/* Comes last, since the others add to the ids. */
page_part add_catalog;

/*
 * Appends the elements that hold these recordings' data, and their notes (strings) to `notes`. It
 * summarises what would take `html` past `most_bytes`.
 */
bool append_page_data(GString *html, const struct selection *const *all, uint32_t count,
		      size_t most_bytes, GPtrArray *notes, GError **error);

void page_add_section(struct page *page, const char *name, const struct section *section);
/* The section "view:NAME", with the view's tables cut to `most_rows`. */
bool page_add_view(struct page *page, const char *name, size_t most_rows, GError **error);
json_t *stored_text(const struct catalog *catalog, string_id id);
/* One table, as a "view:" section holds it. */
json_t *page_table(const struct result *result);
void page_note(struct page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct page_ids *page_ids_create(const struct selection *selection);
void page_ids_destroy(struct page_ids *ids);
/* A call path by function and line, with inlined functions as frames. 0 is the root. */
uint32_t page_node(struct page *page, node_id node);
/* Where the page lists the catalog's ids of its functions, that of page_small_paths(). */
#define SMALL_PATHS_FUNCTION NO_ID
/* The child of that node which stands for those that are too small to be kept. */
uint32_t page_small_paths(struct page *page, node_id parent);
uint32_t page_function(struct page *page, function_id function);
uint32_t page_string(struct page *page, string_id string);
/* NO_ID for a thread that is not selected. */
uint32_t page_location(const struct page *page, thread_id thread);

/* For trying whether something fits: page_rewind() takes back all sections and ids since. */
struct page_mark {
	size_t bytes;
	uint32_t nodes, functions, strings;
};

struct page_mark page_mark(const struct page *page);
void page_rewind(struct page *page, struct page_mark mark);

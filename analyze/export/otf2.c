/* An OTF2 archive, with Score-P's name for it: traces.otf2, traces.def and traces/. */
#include "analyze/export/export.h"
#include "analyze/export/otf2_export.h"
#include "analyze/losses.h"
#include "base/otf2_errors.h"
#include "store/id_index.h"
#include "store/omp.h"
#include "store/regions.h"

#define NO_LOCATION UINT64_MAX
#define MOST_RANKS (1 << 22)
/* A definition must fit into a chunk, and a group takes up to this for each member. */
#define MEMBER_BYTES 10

static OTF2_FlushType always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
				   void *caller, bool final)
{
	return OTF2_FLUSH;
}

/* Refusing a second chunk makes libotf2 write the first one. */
static void *give_one_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location,
			    void **chunk, uint64_t size)
{
	return *chunk ? NULL : (*chunk = g_malloc(size));
}

static void free_chunk(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
		       bool final)
{
	g_clear_pointer(chunk, g_free);
}

static bool open_archive(struct otf2_export *out, const char *path)
{
	static const OTF2_FlushCallbacks flushing = { always_flush };
	static const OTF2_MemoryCallbacks memory = { give_one_chunk, free_chunk };
	const uint64_t definition_chunk =
		CLAMP((uint64_t)out->rank_locations->len * MEMBER_BYTES,
		      OTF2_CHUNK_SIZE_EVENTS_DEFAULT, OTF2_CHUNK_SIZE_MAX);

	out->archive =
		OTF2_Archive_Open(path, "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
				  definition_chunk, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
	return out->archive && !OTF2_Archive_SetFlushCallbacks(out->archive, &flushing, NULL) &&
	       !OTF2_Archive_SetMemoryCallbacks(out->archive, &memory, NULL) &&
	       !OTF2_Archive_SetSerialCollectiveCallbacks(out->archive) &&
	       !OTF2_Archive_SetCreator(out->archive, "perfk") &&
	       !OTF2_Archive_OpenEvtFiles(out->archive) && !OTF2_Archive_OpenDefFiles(out->archive);
}

static bool is_exported(const struct otf2_export *out, stream_id id)
{
	const struct catalog *catalog = out->catalog;

	if (id == out->streams.calls || id == out->streams.messages)
		return out->streams.is_trace;
	if (id == catalog_find_stream(catalog, "cpu"))
		return catalog_stream(catalog, id)->kind == STREAM_SAMPLES &&
		       catalog_find_field(catalog, id, "period") >= 0;
	/* An imported trace has these among its visits. */
	if (id == catalog_find_stream(catalog, OMP_STREAM) &&
	    catalog_find_stream(catalog, VISITS_STREAM) != NO_ID)
		return false;
	return otf2_has_regions(catalog, id);
}

static bool has_events(const struct otf2_export *out, const bool *streams)
{
	for (stream_id id = 0; id < catalog_count(out->catalog, TABLE_STREAMS); id++)
		if (streams[id] && reader_event_count(out->selection->model->reader, id))
			return true;
	return false;
}

/* MPI's definitions need a location for every rank. Gives the number of all locations. */
static uint64_t place_ranks(struct otf2_export *out)
{
	const struct selection *selection = out->selection;
	const guint ranks = (guint)out->streams.world_size;
	uint64_t *locations =
		(uint64_t *)(void *)g_array_set_size(out->rank_locations, ranks)->data;
	uint64_t count = selection->thread_count;

	for (guint rank = 0; rank < ranks; rank++)
		locations[rank] = NO_LOCATION;
	for (uint32_t i = selection->thread_count; i-- > 0;) {
		const guint rank =
			(guint)process_of_thread(out->catalog, selection->threads[i])->rank;

		if (rank < ranks)
			locations[rank] = i;
	}
	for (guint rank = 0; rank < ranks; rank++)
		if (locations[rank] == NO_LOCATION)
			locations[rank] = count++;
	if (ranks) {
		otf2_number_of(out, NUMBERED_COMMS, WORLD_COMMUNICATOR);
		g_array_append_vals(out->viewers, &(struct viewer){ WORLD_COMMUNICATOR }, 1);
	}
	return count;
}

static bool write_location(struct otf2_export *out, const bool *streams, GError **error)
{
	uint64_t count = 0;

	out->writer = OTF2_Archive_GetEvtWriter(out->archive, out->location);
	if (out->writer && out->location < out->selection->thread_count) {
		out->thread = out->selection->threads[out->location];
		if (!otf2_write_thread(out, streams, error))
			return false;
	}
	OTF2_EvtWriter_GetNumberOfEvents(out->writer, &count);
	g_array_append_val(out->event_counts, count);
	OTF2_Archive_CloseEvtWriter(out->archive, out->writer);
	/* Readers expect the file, even with nothing in it. */
	OTF2_Archive_CloseDefWriter(out->archive,
				    OTF2_Archive_GetDefWriter(out->archive, out->location));
	return true;
}

static void note_losses(const struct otf2_export *out, const bool *streams)
{
	struct catalog *catalog = out->catalog;
	double others = 0;

	for (stream_id id = 0; id < catalog_count(catalog, TABLE_STREAMS); id++) {
		const char *const told_otherwise[] = { MPI_COMMUNICATORS_STREAM, STRETCHES_STREAM,
						       NULL };

		if (!streams[id] && !otf2_has_regions(catalog, id) &&
		    !g_strv_contains(told_otherwise,
				     catalog_string(catalog, catalog_stream(catalog, id)->name)))
			others += (double)reader_event_count(out->selection->model->reader, id);
	}
	add_loss(catalog, 0, "", "unexported_events", others,
		 "of the recording's events are not in the trace: sums, counters, waits and "
		 "exceptions. Calls of MPI, I/O and OpenMP need `perfk record --trace`");
	add_loss(catalog, 0, "", "unexported_messages", out->omitted_steps,
		 "of the starts and ends of messages and collectives are not in the trace, since "
		 "their peer, tag, communicator or start is unknown");
	add_loss(catalog, 0, "", "unsized_messages", out->unsized_steps,
		 "of the trace's messages have their buffer's length or 0, since their own is "
		 "unknown");
}

static bool write_archive(struct otf2_export *out, const char *path, GError **error)
{
	const uint32_t stream_count = catalog_count(out->catalog, TABLE_STREAMS);
	g_autofree bool *streams = g_new0(bool, stream_count + 1);

	for (stream_id id = 0; id < stream_count; id++)
		streams[id] = is_exported(out, id);
	if (!has_events(out, streams))
		return fail(error,
			    "%s holds neither a trace nor CPU samples: record one with `perfk "
			    "record -e "
			    "mpi --trace -- COMMAND`, or export this profile --to cubex",
			    out->selection->model->path);
	if (out->streams.world_size > MOST_RANKS)
		return fail(error, "cannot write a trace of more than %d ranks", MOST_RANKS);

	const uint64_t locations = place_ranks(out);

	if (!otf2_find_corrections(out, error))
		return false;

	const bool opened = open_archive(out, path);

	for (; opened && !out->failure && out->location < locations; out->location++)
		if (!write_location(out, streams, error))
			return false;
	if (opened && !out->failure) {
		OTF2_Archive_CloseEvtFiles(out->archive);
		OTF2_Archive_CloseDefFiles(out->archive);
		otf2_write_definitions(out);
		OTF2_Archive_Close(g_steal_pointer(&out->archive));
	}
	note_losses(out, streams);
	return (opened && !out->failure) ||
	       fail(error, "cannot write the trace: %s", out->failure ?: "libotf2 failed");
}

static guint hash_key(const void *key)
{
	return (guint)hash_mix(GPOINTER_TO_SIZE(key));
}

static void export_deinit(struct otf2_export *out)
{
	if (out->archive)
		OTF2_Archive_Close(out->archive);
	OTF2_AttributeList_Delete(out->attributes);
	for (size_t i = 0; i < NUMBERINGS; i++) {
		g_hash_table_unref(out->numberings[i].numbers);
		g_array_unref(out->numberings[i].keys);
	}
	g_array_unref(out->event_counts);
	g_array_unref(out->rank_locations);
	g_array_unref(out->viewers);
	g_array_unref(out->stack);
	g_array_unref(out->path);
	g_hash_table_unref(out->unknown_comms);
	g_clear_pointer(&out->corrections, reader_close);
	communicators_destroy(out->communicators);
	mpi_streams_deinit(&out->streams);
	g_free(out->mpi_calls);
	g_free(out->failure);
}

bool export_otf2(const struct selection *selection, const char *path, GError **error)
{
	const struct model *model = selection->model;
	struct otf2_export out = {
		.selection = selection,
		.catalog = model->catalog,
		.range = { MAX(model->range.from, MIN(model->span.from, 0)), model->range.to },
		.mpi_calls = find_sampled_calls(model->catalog),
		.communicators = communicators_read(model->reader, error),
		.event_counts = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.rank_locations = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.viewers = g_array_new(FALSE, FALSE, sizeof(struct viewer)),
		.unknown_comms = g_hash_table_new(NULL, NULL),
		.attributes = OTF2_AttributeList_New(),
		.stack = g_array_new(FALSE, FALSE, sizeof(struct open_region)),
		.path = g_array_new(FALSE, FALSE, sizeof(OTF2_RegionRef)),
	};

	for (size_t i = 0; i < NUMBERINGS; i++)
		out.numberings[i] =
			(struct numbering){ g_hash_table_new(hash_key, NULL),
					    g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	OTF2_Error_RegisterCallback(keep_otf2_error, (void *)&out.failure);

	const bool written = out.communicators &&
			     mpi_streams_init(&out.streams, model->reader, error) &&
			     write_archive(&out, path, error);

	export_deinit(&out);
	OTF2_Error_RegisterCallback(NULL, NULL);
	return written;
}

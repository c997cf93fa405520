#include "userspace/experiments/events/attach.h"

#include <bpf/bpf.h>
#include <signal.h>

#include "events.skel.h"
#include "userspace/experiments/events/places.h"
#include "userspace/probes/library_search.h"

struct early_search {
	struct events *events;
	GError **error;
	bool refused;
};

struct loaded_file {
	struct event_file *file;
	uint64_t bias;
};

static bool take_early(void *context, int fd, const char *path)
{
	struct early_search *search = context;
	struct file_view *view = file_view_own();
	const struct event_file *file =
		places_of_file(search->events, fd, path, file_view_source(view));

	file_view_unref(view);
	if (!file)
		return false;
	if (file->refusal && !search->refused) {
		g_propagate_error(search->error, g_error_copy(file->refusal));
		search->refused = true;
	}
	return true;
}

bool events_attach_early(struct events *events, GError **error)
{
	static const char *const libraries[] = { "libc.so.6", NULL };
	struct early_search early = { events, error };

	library_search_run(&(struct library_search){ libraries, take_early, &early },
			   recorder_target(events->recorder));
	return !early.refused;
}

static void attach(struct events *events, struct probe probe, pid_t pid)
{
	g_autoptr(GError) error = NULL;

	probe.pid = pid;
	if (probes_attach(events->probes, &probe, &error))
		return;
	/* A function of one instruction has no exit apart from its entry. */
	if (probe.part == PROBE_ENTRY) {
		probe.part = PROBE_INSTRUCTION;
		if (probes_attach(events->probes, &probe, NULL))
			return;
	}
	if (kill(pid, 0))
		return;
	if (!events->gaps[EVENT_GAP_UNPROBED])
		recorder_notice(events->recorder, NOTICE_WARNING "%s", error->message);
	note_gap(events, EVENT_GAP_UNPROBED, error->message);
}

static bool load(struct events *events, const struct mapping *mapping, struct loaded_file *loaded)
{
	const struct mapped_file *mapped = mapping ? mapping->file : NULL;
	uint64_t address;

	loaded->file = mapped ? places_of_file(events, mapped->fd, mapped->path,
					       mapped->view ? file_view_source(mapped->view) : NULL)
			      : NULL;
	if (!loaded->file || !binary_address_at(loaded->file->file->binary, mapping->info.offset,
						mapping->info.end - mapping->info.start, &address))
		return false;
	loaded->bias = mapping->info.start - address;
	if (!loaded->file->is_mapped && loaded->file->refusal) {
		recorder_notice(events->recorder, NOTICE_WARNING "%s",
				loaded->file->refusal->message);
		note_gap(events, EVENT_GAP_UNPROBED, loaded->file->refusal->message);
	}
	loaded->file->is_mapped = true;
	return true;
}

/* A program that uses a library's variable holds the copy that counts. 0 if it is not mapped. */
static uint64_t address_of(const struct variable *variable, const GArray *files)
{
	uint64_t own = 0, copy = 0;

	for (guint i = 0; i < files->len; i++) {
		const struct loaded_file *loaded = &g_array_index(files, struct loaded_file, i);
		const struct binary *binary = loaded->file->file->binary;

		if (binary == variable->binary) {
			own = loaded->bias + variable->symbol.address;
		} else if (loaded->file->is_program) {
			g_autoptr(GArray) found =
				symbol_search(binary, variable->symbol.symbol, STT_OBJECT);

			for (guint k = 0; k < found->len; k++)
				if (g_array_index(found, struct found_symbol, k).is_exported)
					copy = loaded->bias +
					       g_array_index(found, struct found_symbol, k).address;
		}
	}
	return own && copy && variable->symbol.is_exported ? copy : own;
}

static void set_constants(struct events *events, const struct tracked_process *process,
			  const GArray *files)
{
	struct process_constants constants = { 0 };
	struct identity *fresh = process->needs_identity ? identity_read(process->pid) : NULL;
	const struct identity *identity = fresh ? fresh : process->identity;

	if (identity && identity->rank != NO_RANK) {
		constants.values[RANK_CONSTANT] = identity->rank;
		constants.known = 1 << RANK_CONSTANT;
	}
	identity_unref(fresh);
	for (guint i = RANK_CONSTANT + 1; i < events->variables->len; i++) {
		constants.values[i] =
			address_of(&g_array_index(events->variables, struct variable, i), files);
		constants.known |= (uint64_t)(constants.values[i] != 0) << i;
	}
	bpf_map_update_elem(bpf_map__fd(events->bpf->maps.constants), &process->pid, &constants,
			    BPF_ANY);
}

static void attach_files(struct events *events, pid_t pid, const GArray *files)
{
	bool has_calls = false;

	for (guint i = 0; i < files->len; i++) {
		const GArray *probes = g_array_index(files, struct loaded_file, i).file->probes;

		for (guint k = 0; k < probes->len; k++) {
			attach(events, g_array_index(probes, struct probe, k), pid);
			has_calls |=
				g_array_index(probes, struct probe, k).flavor == EVENT_ROLE_CALL;
		}
	}
	for (guint i = 0; has_calls && i < files->len; i++) {
		const struct event_file *file = g_array_index(files, struct loaded_file, i).file;

		if (file->catching)
			attach(events,
			       (struct probe){ file->file, file->catching, PLACE_CATCH,
					       EVENT_ROLE_CATCH, PROBE_ENTRY },
			       pid);
	}
}

/* The kernel maps a program before its environment can be read, and a static one maps no more. */
static void attach_start(struct events *events, pid_t pid, struct probe_file *file)
{
	g_autoptr(GArray) found = symbol_search(file->binary, "__libc_start_main", STT_FUNC);

	if (found->len)
		attach(events,
		       (struct probe){ file, g_array_index(found, struct found_symbol, 0).address,
				       PLACE_START, EVENT_ROLE_START, PROBE_INSTRUCTION },
		       pid);
}

static bool is_needed(const struct events *events, const struct event_file *file)
{
	for (guint i = RANK_CONSTANT + 1; i < events->variables->len; i++)
		if (g_array_index(events->variables, struct variable, i).binary ==
		    file->file->binary)
			return true;
	return file->probes->len;
}

void events_attach_process(struct events *events, pid_t pid)
{
	const struct tracked_process *process = recorder_process(events->recorder, pid);
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct loaded_file));
	bool has_places = false;
	struct loaded_file loaded;

	for (guint i = 0; process && i < process->space.mappings->len; i++) {
		if (!load(events, address_space_at(&process->space, i), &loaded))
			continue;
		g_array_append_val(files, loaded);
		has_places |= loaded.file->probes->len > 0;
		if (is_needed(events, loaded.file) ||
		    (loaded.file->catching && gates_hold_mappings(events->gates)))
			gates_watch(events->gates, loaded.file->file->fd);
	}
	if (!has_places)
		return;
	g_hash_table_add(events->processes, GINT_TO_POINTER(pid));
	set_constants(events, process, files);
	attach_files(events, pid, files);
	loaded = g_array_index(files, struct loaded_file, 0);
	if (process->needs_identity && files->len == 1 && !loaded.file->is_program)
		attach_start(events, pid, loaded.file->file);
}

static void attach_return(struct events *events, const struct wish *wish)
{
	const struct tracked_process *process =
		recorder_process(events->recorder, (pid_t)wish->pid);
	struct loaded_file caller;

	if (process && load(events, address_space_find(&process->space, wish->address), &caller))
		attach(events,
		       (struct probe){ caller.file->file, wish->address - caller.bias, wish->place,
				       EVENT_ROLE_RETURN, PROBE_INSTRUCTION, .owner = wish->place },
		       process->pid);
}

void events_attach_answer(struct events *events, const struct request_record *request)
{
	const int granted = bpf_map__fd(events->bpf->maps.granted);
	const struct wish ticket = { .address = request->header.tid };

	if (request->wish.address)
		attach_return(events, &request->wish);
	else
		events_attach_process(events, (pid_t)request->wish.pid);
	bpf_map_update_elem(granted, &request->wish, &request->header.time, BPF_ANY);
	bpf_map_update_elem(granted, &ticket, &request->header.time, BPF_ANY);
}

void events_detach_process(struct events *events, pid_t pid)
{
	if (!g_hash_table_remove(events->processes, GINT_TO_POINTER(pid)))
		return;
	probes_detach_process(events->probes, pid);
	bpf_map_delete_elem(bpf_map__fd(events->bpf->maps.constants), &pid);
}

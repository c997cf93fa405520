#include "userspace/experiments/mem/data_files.h"

#include <fcntl.h>

#include "symbolize/holders.h"
#include "userspace/stacks/code.h"

struct data_file {
	struct data_index *index; /* NULL if it cannot be read */
	struct file_view *view;
};

/* What the innermost frames of an allocation tell. Thousands of paths end in the same few. */
struct holder_step {
	const struct holder_step *callee; /* NULL for the innermost frame */
	frame_id frame;
	enum result_fate fate;
	struct holder holder;
};

struct data_files {
	struct recorder *recorder;
	GHashTable *by_object; /* of struct data_file */
	GHashTable *holder_steps;
};

static guint hash_step(const void *pointer)
{
	const struct holder_step *step = pointer;

	return g_direct_hash(step->callee) * 31 + step->frame;
}

static gboolean same_step(const void *left, const void *right)
{
	const struct holder_step *a = left, *b = right;

	return a->callee == b->callee && a->frame == b->frame;
}

static void free_file(void *pointer)
{
	struct data_file *file = pointer;

	data_index_destroy(file->index);
	file_view_unref(file->view);
	g_free(file);
}

struct data_files *data_files_create(struct recorder *recorder)
{
	const struct data_files files = {
		.recorder = recorder,
		.by_object = g_hash_table_new_full(NULL, NULL, NULL, free_file),
		.holder_steps = g_hash_table_new_full(hash_step, same_step, g_free, NULL),
	};

	return g_memdup2(&files, sizeof(files));
}

void data_files_destroy(struct data_files *files)
{
	if (!files)
		return;
	g_hash_table_unref(files->holder_steps);
	g_hash_table_unref(files->by_object);
	g_free(files);
}

/* It has a handle of its own, since the file's code is closed when nothing maps it. */
static struct data_index *index_of(struct data_files *files, struct tracked_process *process,
				   struct mapping *mapping)
{
	if (!mapping || !mapping->info.inode ||
	    !recorder_bind_code(files->recorder, process, mapping)->binary || !mapping->file)
		return NULL;

	void *key = GUINT_TO_POINTER(mapping->code->object);
	struct data_file *file = g_hash_table_lookup(files->by_object, key);

	if (file)
		return file->index;
	file = g_new0(struct data_file, 1);
	file->view = file_view_ref(mapping->file->view);
	g_hash_table_insert(files->by_object, key, file);

	const struct debug_places places = { file_view_source(file->view),
					     recorder_options(files->recorder)->debug };
	struct binary *binary = binary_open(fcntl(mapping->file->fd, F_DUPFD_CLOEXEC, 0),
					    mapping->file->path, NULL);

	return file->index = binary ? data_index_create(binary, &places) : NULL;
}

/* `bias` is the process's address minus the file's. */
static const struct variable *find_global(struct data_index *index, uint64_t bias,
					  struct data_search *search)
{
	const uint64_t address = search->address, own = address - bias;
	const uint64_t below = MIN(address - search->extent.start, own);
	const uint64_t above = MIN(search->extent.end - address, UINT64_MAX - own);
	struct data_search inner = { own, { own - below, own + above } };
	const struct variable *variable = data_index_global(index, &inner);

	search->extent = (struct extent){ inner.extent.start + bias, inner.extent.end + bias };
	search->start = inner.start + bias;
	return variable;
}

static const struct variable *find_thread_local(struct data_files *files,
						const struct data_access *access,
						struct data_search *search)
{
	const struct address_space *space = &access->process->space;
	const uint64_t end = access->thread_pointer;
	/* The program lies below its libraries. */
	struct data_index *index =
		end && space->mappings->len
			? index_of(files, access->process, address_space_at(space, 0))
			: NULL;
	const uint64_t start = end - (index ? data_index_thread_offset(index) : 0);

	if (!extent_narrow(&search->extent, search->address, (struct extent){ start, end }))
		return NULL;
	return find_global(index, start - THREAD_LOCAL_BASE, search);
}

const struct variable *data_files_global(struct data_files *files, const struct data_access *access,
					 struct data_search *search)
{
	const struct address_space *space = &access->process->space;
	const struct variable *variable = find_thread_local(files, access, search);
	const guint above = address_space_first_ending_above(space, search->address);

	/* Only code is known to be mapped. A file's data lies just before or after its code. */
	for (guint i = above - (above > 0); !variable && i <= above && i < space->mappings->len;
	     i++) {
		struct mapping *mapping = address_space_at(space, i);
		struct data_index *index = index_of(files, access->process, mapping);

		extent_narrow(&search->extent, search->address,
			      (struct extent){ mapping->info.start, mapping->info.end });
		if (index && search->address >= mapping->bias)
			variable = find_global(index, mapping->bias, search);
		else if (index)
			search->extent.end = MIN(search->extent.end, mapping->bias);
	}
	return variable;
}

/* True if the address is in one of the frame's variables. Sets the hit's function in any case. */
static bool find_in_frame(struct data_files *files, struct tracked_process *process,
			  struct frame_bases frame, struct data_search *search,
			  struct stack_hit *hit)
{
	struct mapping *mapping = address_space_find(&process->space, frame.pc);
	struct data_index *index = index_of(files, process, mapping);
	uint64_t start, end;

	hit->function = ROOT_NODE;
	if (!index)
		return false;
	frame.pc -= mapping->bias;
	hit->variable = data_index_local(index, &frame, search);
	start = data_index_dwarf(index) ? dwarf_variables_entry(data_index_dwarf(index), frame.pc)
					: 0;
	if (!start && !unwind_table_function(mapping->code->table, frame.pc, &start, &end))
		start = frame.pc;
	hit->function =
		catalog_intern_node(recorder_catalog(files->recorder), ROOT_NODE,
				    recorder_code_frame(files->recorder, mapping->code, start));
	return hit->variable;
}

static struct frame_bases complete_frame(struct data_files *files, struct tracked_process *process,
					 const struct data_frame *given, bool in_call,
					 struct frame_bases *caller)
{
	struct frame_bases frame = { given->pc, given->cfa, given->sp ?: caller->sp,
				     given->bp ?: caller->bp };
	struct mapping *mapping = address_space_find(&process->space, frame.pc);
	const struct code *code =
		mapping ? recorder_bind_code(files->recorder, process, mapping) : NULL;

	*caller = frame_bases_complete(&frame, code ? code->table : NULL, code ? mapping->bias : 0,
				       in_call);
	return frame;
}

/* Spares the unwind rules of frames that the address is known to lie above. */
static size_t first_candidate(const struct data_access *access)
{
	size_t first = 0;

	while (first + 1 < access->frame_count && access->frames[first].cfa &&
	       access->frames[first + 1].cfa && access->frames[first].cfa <= access->address)
		first++;
	/* The parameters of a function may lie in its caller's frame. */
	return first - (first > 0);
}

bool data_files_local(struct data_files *files, const struct data_access *access,
		      struct data_search *search, struct stack_hit *hit)
{
	const size_t first = first_candidate(access);
	struct frame_bases caller = { .sp = first ? access->frames[first - 1].cfa : 0 };
	struct frame_bases callee = { 0 };

	for (size_t i = first; i < access->frame_count; i++) {
		const struct frame_bases frame =
			complete_frame(files, access->process, &access->frames[i], i > 0, &caller);
		struct extent extent = frame_bases_extent(&frame, i == 0);

		if (!i && !access->frames->sp && search->address < access->frames->cfa)
			extent = (struct extent){ MIN(extent.start ?: frame.cfa, search->address),
						  frame.cfa };
		if (extent_narrow(&search->extent, search->address, extent)) {
			*hit = (struct stack_hit){ .frame = (int32_t)i,
						   .frame_size =
							   frame.sp ? frame.cfa - frame.sp : 0 };
			struct stack_hit parameter = { .frame = hit->frame - 1 };

			if (!find_in_frame(files, access->process, frame, search, hit) &&
			    callee.cfa &&
			    find_in_frame(files, access->process, callee, search, &parameter))
				*hit = parameter;
			return true;
		}
		if (search->address < extent.start)
			break;
		callee = frame;
	}
	return false;
}

static struct mapping *mapping_of(const struct tracked_process *process, object_id object)
{
	for (guint i = 0; i < process->space.mappings->len; i++) {
		struct mapping *mapping = address_space_at(&process->space, i);

		if (mapping->code && mapping->code->object == object)
			return mapping;
	}
	return NULL;
}

/* NULL if the frame's file is not at hand in this process. */
static const struct holder_step *step_to(struct data_files *files, struct tracked_process *process,
					 const struct holder_step *callee, frame_id id)
{
	struct holder_step step = { callee, id };
	struct holder_step *known = g_hash_table_lookup(files->holder_steps, &step);

	if (known)
		return known;

	const struct frame frame = *catalog_frame(recorder_catalog(files->recorder), id);
	struct mapping *mapping = mapping_of(process, frame.object);
	struct data_index *index = index_of(files, process, mapping);

	if (!index)
		return NULL;
	if (callee)
		step.holder = callee->holder;
	step.fate = holder_follow(&step.holder, index, mapping->code->table, frame.address);
	known = g_memdup2(&step, sizeof(step));
	g_hash_table_add(files->holder_steps, known);
	return known;
}

struct variable data_files_holder(struct data_files *files, struct tracked_process *process,
				  node_id path)
{
	const struct catalog *catalog = recorder_catalog(files->recorder);
	const struct holder_step *last = NULL;

	for (node_id node = path; node != ROOT_NODE; node = catalog_node(catalog, node)->parent) {
		const struct holder_step *step =
			step_to(files, process, last, catalog_node(catalog, node)->frame);
		const enum result_fate fate = step ? step->fate : RESULT_NO_CALL;

		last = step ?: last;
		/* A path may end in the allocator itself. */
		if (fate == RESULT_KEPT || (fate == RESULT_NO_CALL && node != path))
			break;
	}
	return last ? (struct variable){ last->holder.name, last->holder.element }
		    : (struct variable){ 0 };
}

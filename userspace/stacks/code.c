#include "userspace/stacks/code.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#define VDSO_NAME "[vdso]"

struct codes {
	struct catalog *catalog;
	host_id host;
	struct mapped_files *files;
	const struct debug_search *search;
	GPtrArray *all;
	struct code *kernel, *vdso;
	GHashTable *unreadable;	  /* code by path */
	GHashTable *first_copies; /* paths by build id and file name */
	GHashTable *source_views; /* views by object, which outlive their code */
	uint32_t last_serial, problems;
	char *first_problem;
	bool has_new_frames;
};

static void free_code(void *pointer)
{
	struct code *code = pointer;

	g_clear_pointer(&code->namer, namer_destroy);
	g_clear_pointer(&code->table, unwind_table_destroy);
	binary_close(code->binary);
	g_clear_pointer(&code->view, file_view_unref);
	g_array_unref(code->frames);
	g_free(code);
}

struct codes *codes_create(struct catalog *catalog, host_id host, struct mapped_files *files,
			   const struct debug_search *search)
{
	const struct codes codes = {
		.catalog = catalog,
		.host = host,
		.files = files,
		.search = search,
		.all = g_ptr_array_new_with_free_func(free_code),
		.unreadable = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.first_copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.source_views =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)file_view_unref),
	};

	return g_memdup2(&codes, sizeof(codes));
}

void codes_destroy(struct codes *codes)
{
	if (!codes)
		return;
	g_ptr_array_unref(codes->all);
	g_hash_table_unref(codes->unreadable);
	g_hash_table_unref(codes->first_copies);
	g_hash_table_unref(codes->source_views);
	g_free(codes->first_problem);
	g_free(codes);
}

static void count_problem(struct codes *codes, const struct code *code, const char *problem)
{
	const char *path =
		catalog_string(codes->catalog, catalog_object(codes->catalog, code->object)->path);

	if (!codes->first_problem)
		codes->first_problem = strstr(problem, path)
					       ? g_strdup(problem)
					       : g_strconcat(path, ": ", problem, NULL);

	g_autofree char *text = g_strconcat(
		codes->problems ? "files could not be read in full, so names or lines are missing; "
				  "the first is "
				: "file could not be read in full, so names or lines are missing: ",
		codes->first_problem, NULL);
	const struct loss loss = {
		.host = codes->host,
		.name = catalog_intern_string(codes->catalog, "unreadable_objects"),
		.text = catalog_intern_string(codes->catalog, text),
		.amount = ++codes->problems,
	};

	catalog_set_loss(codes->catalog, &loss);
}

static struct code *add_code(struct codes *codes, enum object_kind kind, const char *path,
			     const char *build_id)
{
	const struct object object = { catalog_intern_string(codes->catalog, path),
				       catalog_intern_string(codes->catalog, build_id), kind };
	struct code *code = g_new0(struct code, 1);

	code->object = catalog_intern_object(codes->catalog, &object);
	code->serial = ++codes->last_serial;
	code->frames = g_array_new(false, false, sizeof(frame_id));
	g_ptr_array_add(codes->all, code);
	return code;
}

/* Copies of a file, as in each rank's own directory, are one object, under the first one's path. */
static const char *path_of_first_copy(struct codes *codes, struct binary *binary)
{
	g_autofree char *name = g_path_get_basename(binary_path(binary));
	g_autofree char *key = g_strconcat(binary_id(binary), "/", name, NULL);
	char *path = g_hash_table_lookup(codes->first_copies, key);

	if (!path) {
		path = g_strdup(binary_path(binary));
		g_hash_table_insert(codes->first_copies, g_steal_pointer(&key), path);
	}
	return path;
}

/* Takes the binary and the view's reference over. */
static struct code *add_binary(struct codes *codes, struct binary *binary, struct file_view *view)
{
	struct code *code =
		add_code(codes, OBJECT_ELF, path_of_first_copy(codes, binary), binary_id(binary));

	code->binary = binary;
	code->view = view;
	code->table = unwind_table_create(binary);
	code->namer = namer_for_binary(binary, code->table, file_view_source(view), codes->search);
	g_hash_table_insert(codes->source_views, GUINT_TO_POINTER(code->object),
			    file_view_ref(view));
	return code;
}

struct code *codes_kernel(struct codes *codes)
{
	if (!codes->kernel) {
		codes->kernel = add_code(codes, OBJECT_KERNEL, "[kernel]", NULL);
		codes->kernel->namer = namer_for_kernel();
	}
	return codes->kernel;
}

static struct code *add_jit(struct codes *codes, const struct tracked_process *process)
{
	/* The identity may be the parent's, whose id in the namespace is another. */
	struct identity *own = identity_read(process->pid);
	const struct identity *identity = own ? own : process->identity;
	const pid_t inner_pid = identity ? identity->inner_pid : process->pid;
	g_autofree char *path = g_strdup_printf("[jit %d]", process->pid);
	struct code *code = add_code(codes, OBJECT_JIT, path, NULL);

	identity_unref(own);
	/* It may have changed its user since it last mapped a file. */
	code->view = file_view_of(process->pid) ?: file_view_ref(process->view) ?: file_view_own();
	code->namer = namer_for_jit(file_view_source(code->view), inner_pid);
	return code;
}

static void load_own_vdso(void *context, const struct mapping_info *mapping)
{
	struct codes *codes = context;

	if (mapping->start != getauxval(AT_SYSINFO_EHDR))
		return;

	struct binary *binary = binary_open_image((const void *)(uintptr_t)mapping->start,
						  mapping->end - mapping->start, VDSO_NAME, NULL);

	if (binary)
		codes->vdso = add_binary(codes, binary, file_view_own());
}

/* All 64-bit processes have the vDSO that perfk has. */
static struct code *vdso_code(struct codes *codes, const struct mapping *mapping)
{
	if (!g_str_equal(mapping->info.path, VDSO_NAME) || mapping->info.start <= UINT32_MAX)
		return NULL;
	if (!codes->vdso)
		procfs_mappings(getpid(), load_own_vdso, codes, NULL);
	return codes->vdso;
}

static struct code *file_code(struct codes *codes, const struct tracked_process *process,
			      struct mapping *mapping, GError **error)
{
	if (!mapping->file)
		mapping->file = mapped_files_open(codes->files, process->view, process->pid,
						  &mapping->info, error);

	struct mapped_file *file = mapping->file;

	if (file && !file->code) {
		struct binary *binary =
			binary_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), file->path, error);

		if (!binary)
			return NULL;
		file->code = add_binary(codes, binary, file_view_ref(file->view));
	}
	return file ? file->code : NULL;
}

static struct code *unreadable_code(struct codes *codes, const char *path, const GError *error)
{
	struct code *code = g_hash_table_lookup(codes->unreadable, path);

	if (!code) {
		code = add_code(codes, OBJECT_UNREADABLE, path, NULL);
		g_hash_table_insert(codes->unreadable, g_strdup(path), code);
		if (error)
			count_problem(codes, code, error->message);
	}
	return code;
}

void codes_bind(struct codes *codes, const struct tracked_process *process, struct code **jit,
		struct mapping *mapping)
{
	const struct mapping_info *info = &mapping->info;
	g_autoptr(GError) error = NULL;
	struct code *code = NULL;
	uint64_t address;

	if (!mapping_is_anonymous(info))
		code = info->inode ? file_code(codes, process, mapping, &error)
				   : vdso_code(codes, mapping);
	if (code && binary_address_at(code->binary, info->inode ? info->offset : 0,
				      info->end - info->start, &address)) {
		mapping->code = code;
		mapping->bias = info->start - address;
	} else if (mapping_is_anonymous(info) || g_str_has_prefix(info->path, "/memfd:")) {
		if (!*jit)
			*jit = add_jit(codes, process);
		mapping->code = *jit;
		mapping->bias = 0;
	} else {
		if (code)
			fail(&error, "%s runs code from outside its code segments", info->path);
		mapping->code = unreadable_code(codes, info->path, error);
		mapping->bias = info->start - (info->inode ? info->offset : 0);
	}
}

frame_id codes_frame(struct codes *codes, struct code *code, uint64_t address)
{
	const uint32_t known = catalog_count(codes->catalog, TABLE_FRAMES);
	const frame_id frame = catalog_intern_frame(
		codes->catalog, code->object,
		code == codes->kernel ? namer_alias(code->namer, address) : address);

	if (frame >= known) {
		g_array_append_val(code->frames, frame);
		codes->has_new_frames = true;
	}
	return frame;
}

static void name_frames(struct codes *codes, struct code *code, enum naming_depth depth)
{
	const guint from = depth == NAMING_LINES ? code->with_lines : code->with_names;

	if (!code->namer || from == code->frames->len ||
	    (depth == NAMING_SYMBOLS && namer_is_busy(code->namer)))
		return;
	namer_name(code->namer, codes->catalog, &g_array_index(code->frames, frame_id, from),
		   code->frames->len - from, depth);
	code->with_names = code->frames->len;
	if (!code->problem_counted && namer_problem(code->namer)) {
		code->problem_counted = true;
		count_problem(codes, code, namer_problem(code->namer));
	}
	if (depth == NAMING_LINES) {
		code->with_lines = code->frames->len;
		namer_release(code->namer);
	}
}

void codes_retire(struct codes *codes, struct code *code)
{
	name_frames(codes, code, NAMING_LINES);
	g_ptr_array_remove_fast(codes->all, code);
}

static void retire_file_code(void *codes, struct code *code)
{
	codes_retire(codes, code);
}

void codes_name_promptly(struct codes *codes)
{
	for (guint i = 0; codes->has_new_frames && i < codes->all->len; i++) {
		struct code *code = codes->all->pdata[i];

		if (code->binary)
			name_frames(codes, code, NAMING_SYMBOLS);
	}
	codes->has_new_frames = false;
}

void codes_tick(struct codes *codes)
{
	for (guint i = 0; i < codes->all->len; i++)
		name_frames(codes, codes->all->pdata[i], NAMING_SYMBOLS);
	mapped_files_sweep(codes->files, retire_file_code, codes);
}

static const struct file_source *sources_of(void *context, object_id object)
{
	const struct codes *codes = context;
	struct file_view *view = g_hash_table_lookup(codes->source_views, GUINT_TO_POINTER(object));

	return view ? file_view_source(view) : NULL;
}

void codes_finish(struct codes *codes, const struct profile *profile)
{
	for (guint i = 0; i < codes->all->len; i++)
		name_frames(codes, codes->all->pdata[i], NAMING_LINES);
	if (profile)
		naming_keep_sources(codes->catalog, profile, sources_of, codes);
}

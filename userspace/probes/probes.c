#include "userspace/probes/probes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/text.h"
#include "bpf/uprobe.h"
#include "symbolize/probe_sites.h"

_Static_assert(COOKIE_RESULT_ZERO == RESULT_ZERO && COOKIE_RESULT_NOT_ZERO == RESULT_NOT_ZERO &&
		       COOKIE_RESULT_LATER == RESULT_LATER,
	       "cookies carry a site's result as it is");

struct attachment {
	struct probe probe;
	GArray *links; /* NULL if attaching failed */
};

/* Stands for a file of no interest too, which is not held open. */
struct known_file {
	struct stat status;
	struct probe_file *file;
};

struct probes {
	int program;
	bool (*wanted)(const char *name);
	GHashTable *files, *attachments;
	bool shed[MAX_PROBED_FUNCTIONS];
	bool closed;
	unsigned site_options;
};

static guint hash_file(const void *known)
{
	return (guint)((const struct known_file *)known)->status.st_ino;
}

static gboolean same_file(const void *a, const void *b)
{
	const struct stat *x = &((const struct known_file *)a)->status;
	const struct stat *y = &((const struct known_file *)b)->status;

	return x->st_ino == y->st_ino && x->st_dev == y->st_dev && x->st_size == y->st_size &&
	       !memcmp(&x->st_mtim, &y->st_mtim, sizeof(x->st_mtim));
}

static void free_file(struct probe_file *file)
{
	if (!file)
		return;
	g_hash_table_unref(file->sites);
	g_clear_pointer(&file->table, unwind_table_destroy);
	linkage_destroy(file->linkage);
	binary_close(file->binary);
	g_free(file);
}

static void free_known_file(void *known)
{
	free_file(((struct known_file *)known)->file);
	g_free(known);
}

static guint hash_probe(const void *pointer)
{
	const struct probe *probe = pointer;

	return (guint)probe->address * 31 + (guint)probe->pid;
}

static gboolean same_probe(const void *a, const void *b)
{
	const struct probe *x = a, *y = b;

	return x->file == y->file && x->address == y->address && x->pid == y->pid &&
	       x->part == y->part && x->owner == y->owner;
}

static void free_attachment(void *pointer)
{
	struct attachment *attachment = pointer;

	g_clear_pointer(&attachment->links, links_detach);
	g_free(attachment);
}

struct probes *probes_create(const struct bpf_program *program, bool (*wanted)(const char *name))
{
	struct probes *probes = g_new0(struct probes, 1);

	probes->program = bpf_program__fd(program);
	probes->wanted = wanted;
	probes->files = g_hash_table_new_full(hash_file, same_file, free_known_file, NULL);
	probes->attachments = g_hash_table_new_full(hash_probe, same_probe, free_attachment, NULL);
	return probes;
}

void probes_destroy(struct probes *probes)
{
	if (!probes)
		return;
	probes_close(probes);
	links_await_detachment();
	g_hash_table_unref(probes->attachments);
	g_hash_table_unref(probes->files);
	g_free(probes);
}

void probes_keep_to_returns(struct probes *probes)
{
	probes->site_options |= SITES_AT_RETURNS;
}

void probes_keep_to_starts(struct probes *probes)
{
	probes->site_options |= SITES_AT_START;
}

static struct probe_file *read_file(const struct probes *probes, int fd, const char *path)
{
	struct probe_file *file = g_new0(struct probe_file, 1);

	file->sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	file->binary = binary_open(file->fd, path, NULL);
	if (file->binary && !probes->wanted)
		return file;
	if (file->binary) {
		const struct linkage *linkage = file->linkage =
			linkage_read(file->binary, probes->wanted);

		if (g_hash_table_size(linkage->functions) ||
		    g_hash_table_size(linkage->variables) || g_hash_table_size(linkage->imports))
			return file;
	}
	free_file(file);
	return NULL;
}

struct probe_file *probes_file(struct probes *probes, int fd, const char *path)
{
	struct known_file key = { 0 };

	if (fstat(fd, &key.status))
		return NULL;

	const struct known_file *known = g_hash_table_lookup(probes->files, &key);

	if (known)
		return known->file;
	key.file = read_file(probes, fd, path);
	g_hash_table_add(probes->files, g_memdup2(&key, sizeof(key)));
	return key.file;
}

static const GArray *sites_of(const struct probes *probes, struct probe_file *file,
			      uint64_t address, GError **error)
{
	GArray *sites = g_hash_table_lookup(file->sites, GSIZE_TO_POINTER(address));

	if (sites)
		return sites;
	if (!file->table)
		file->table = unwind_table_create(file->binary);
	sites = probe_sites_find(file->binary, file->table, address, probes->site_options, error);
	if (sites)
		g_hash_table_insert(file->sites, GSIZE_TO_POINTER(address), sites);
	return sites;
}

bool probes_prepare(struct probes *probes, struct probe_file *file, uint64_t address)
{
	return sites_of(probes, file, address, NULL);
}

static uint64_t cookie_of(const struct probe *probe, const struct probe_site *site)
{
	union cookie cookie = { 0 };

	cookie.sp_offset = site->sp_offset;
	cookie.function = probe->function;
	cookie.flavor = probe->flavor;
	cookie.condition = site->condition == SITE_ALWAYS ? COOKIE_ALWAYS : site->condition;
	cookie.result = site->result;
	cookie.is_exit = site->is_exit;
	cookie.from_bp = site->from_bp;
	cookie.stepped = site->stepped;
	return cookie.bits;
}

static GArray *chosen_sites(const struct probes *probes, const struct probe *probe, GError **error)
{
	const struct probe_site lone = { .address = probe->address,
					 .stepped = true,
					 .condition = SITE_ALWAYS };

	if (probe->part == PROBE_INSTRUCTION)
		return g_array_append_val(g_array_new(false, false, sizeof(lone)), lone);

	const GArray *all = sites_of(probes, probe->file, probe->address, error);

	if (!all)
		return NULL;

	const guint first = probe->part == PROBE_EXITS;

	return g_array_append_vals(g_array_new(false, false, sizeof(lone)),
				   &g_array_index(all, struct probe_site, first),
				   probe->part == PROBE_ENTRY ? 1 : all->len - first);
}

static bool has_exit(const GArray *offsets, const GArray *cookies, uint64_t offset,
		     union cookie cookie)
{
	for (guint i = 0; i < offsets->len; i++) {
		const union cookie other = { g_array_index(cookies, uint64_t, i) };

		if (g_array_index(offsets, uint64_t, i) == offset && other.is_exit &&
		    other.condition == cookie.condition)
			return true;
	}
	return false;
}

static GArray *attach(const struct probes *probes, const struct probe *set, size_t count,
		      GError **error)
{
	g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(uint64_t));
	g_autoptr(GArray) cookies = g_array_new(false, false, sizeof(uint64_t));

	for (const struct probe *probe = set; probe < set + count; probe++) {
		g_autoptr(GArray) sites = chosen_sites(probes, probe, error);

		if (!sites)
			return NULL;
		/* The entry goes last, so that no call is seen without its end. */
		for (guint i = sites->len; i-- > 0;) {
			const struct probe_site *site = &g_array_index(sites, struct probe_site, i);
			const uint64_t offset = binary_offset_of(set->file->binary, site->address);
			const union cookie cookie = { cookie_of(probe, site) };

			if (probe > set && site->is_exit &&
			    has_exit(offsets, cookies, offset, cookie))
				continue;
			g_array_append_val(offsets, offset);
			g_array_append_val(cookies, cookie.bits);
		}
	}
	return links_attach(&(struct link_request){ probes->program, set->file->fd, set->pid,
						    (uint64_t *)offsets->data,
						    (uint64_t *)cookies->data, offsets->len,
						    set->semaphore },
			    error);
}

/* These copy a program's code before they run it, and make SIGTRAP of a probe in it. */
static bool is_translated(pid_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *path = g_file_read_link(link, NULL);

	return path &&
	       (text_matches("*/*-amd64-linux", path) || text_matches("*/qemu-x86_64*", path));
}

static gboolean is_on_in(void *pointer, void *unused, void *pid)
{
	const struct attachment *attachment = pointer;

	return attachment->links && attachment->probe.pid == GPOINTER_TO_INT(pid);
}

bool probes_attach_together(struct probes *probes, const struct probe *set, size_t count,
			    GError **error)
{
	if (probes->closed || probes->shed[set->function])
		return true;

	const bool refuses = is_translated(set->pid);
	struct attachment attachment = { *set };

	if (refuses) /* It may have some from before its exec. */
		g_hash_table_foreach_remove(probes->attachments, is_on_in,
					    GINT_TO_POINTER(set->pid));
	if (g_hash_table_contains(probes->attachments, set))
		return true;
	if (refuses)
		fail(error, "process %d runs under Valgrind or QEMU, where a probe would kill it",
		     set->pid);
	else
		attachment.links = attach(probes, set, count, error);
	g_hash_table_add(probes->attachments, g_memdup2(&attachment, sizeof(attachment)));
	return attachment.links;
}

bool probes_attach(struct probes *probes, const struct probe *probe, GError **error)
{
	return probes_attach_together(probes, probe, 1, error);
}

static gboolean has_function(void *probe, void *unused, void *function)
{
	return ((const struct probe *)probe)->function == GPOINTER_TO_UINT(function);
}

void probes_shed(struct probes *probes, uint16_t function)
{
	probes->shed[function] = true;
	g_hash_table_foreach_remove(probes->attachments, has_function, GUINT_TO_POINTER(function));
}

bool probes_is_shed(const struct probes *probes, uint16_t function)
{
	return probes->shed[function];
}

static gboolean has_pid(void *probe, void *unused, void *pid)
{
	return ((const struct probe *)probe)->pid == GPOINTER_TO_INT(pid);
}

void probes_detach_process(struct probes *probes, pid_t pid)
{
	g_hash_table_foreach_remove(probes->attachments, has_pid, GINT_TO_POINTER(pid));
}

void probes_close(struct probes *probes)
{
	probes->closed = true;
	g_hash_table_remove_all(probes->attachments);
}

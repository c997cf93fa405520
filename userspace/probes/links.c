#include "userspace/probes/links.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/fd.h"
#include "userspace/probes/keepers.h"

/* Of Linux 6.6, and missing from older headers. */
#define ATTACH_UPROBE_MULTI ((enum bpf_attach_type)48)
#define UPROBE_PMU_TYPE "/sys/bus/event_source/devices/uprobe/type"
#define SEMAPHORE_SHIFT 32 /* the PMU's format/ref_ctr_offset */

struct multi_link_attributes {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, counter_offsets, cookies;
	uint32_t count, probe_flags, pid, unused;
};

static int create_multi_link(const struct link_request *request, const char *path)
{
	const struct multi_link_attributes attributes = {
		.program = request->program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)request->offsets,
		.counter_offsets = request->semaphore ? (uintptr_t)&request->semaphore : 0,
		.cookies = (uintptr_t)request->cookies,
		.count = request->count,
		.pid = request->pid,
	};

	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));
}

static int load_empty_program(enum bpf_attach_type attach_type)
{
	const struct bpf_insn do_nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					       { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL", do_nothing,
			     G_N_ELEMENTS(do_nothing), &options);
}

int links_load_empty_program(void)
{
	return load_empty_program(links_are_quick() ? ATTACH_UPROBE_MULTI : 0);
}

static void *probe_for_multi_links(void *unused)
{
	AUTO_FD int program = load_empty_program(ATTACH_UPROBE_MULTI);
	const uint64_t offset = 0;
	struct link_request request = { .program = program, .offsets = &offset, .count = 1 };

	/* Only a kernel that knows such links gets as far as refusing a directory. */
	if (program < 0 || create_multi_link(&request, "/") >= 0 || errno != EBADF)
		return NULL;
	/* Those that filter by thread instead of process also accept a negative PID. */
	request.pid = -1;
	return GINT_TO_POINTER(create_multi_link(&request, "/") < 0 && errno == EINVAL);
}

bool links_are_quick(void)
{
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, probe_for_multi_links, NULL);
}

void links_prepare_program(struct bpf_program *program)
{
	if (links_are_quick())
		bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
}

static int create_single_link(const struct link_request *request, const char *path, uint32_t type,
			      uint32_t index)
{
	const struct perf_event_attr attr = { .size = sizeof(attr),
					      .type = type,
					      .config = request->semaphore << SEMAPHORE_SHIFT,
					      .uprobe_path = (uintptr_t)path,
					      .probe_offset = request->offsets[index] };
	const bool all = request->pid == EVERY_PROCESS;
	AUTO_FD int event = (int)syscall(SYS_perf_event_open, &attr, all ? -1 : request->pid,
					 all ? 0 : -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (event < 0)
		return -1;

	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = request->cookies[index]);

	return bpf_link_create(request->program, event, BPF_PERF_EVENT, &options);
}

static bool add_link(GArray *links, int link, GError **error)
{
	if (link < 0)
		return fail_errno(error, "the kernel refused a probe");
	g_array_append_val(links, link);
	return true;
}

static bool add_single_links(GArray *links, const struct link_request *request, const char *path,
			     GError **error)
{
	g_autofree char *type = NULL;

	if (!g_file_get_contents(UPROBE_PMU_TYPE, &type, NULL, NULL))
		return fail(error, "this kernel has no uprobes (CONFIG_UPROBE_EVENTS)");
	for (uint32_t i = 0; i < request->count; i++)
		if (!add_link(
			    links,
			    create_single_link(request, path, g_ascii_strtoull(type, NULL, 10), i),
			    error))
			return false;
	return true;
}

GArray *links_open(const struct link_request *request, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", request->file);
	GArray *links = g_array_new(false, false, sizeof(int));

	if (links_are_quick() ? add_link(links, create_multi_link(request, path), error)
			      : add_single_links(links, request, path, error))
		return links;
	for (guint i = 0; i < links->len; i++)
		close(g_array_index(links, int, i));
	g_array_unref(links);
	return NULL;
}

GArray *links_attach(const struct link_request *request, GError **error)
{
	g_autoptr(GArray) opened = links_open(request, error);
	GArray *links = opened ? g_array_new(false, false, sizeof(guint)) : NULL;

	for (guint i = 0; opened && i < opened->len; i++) {
		const int link = g_array_index(opened, int, i);
		const guint ticket = links ? keepers_take(link, error) : 0;

		if (ticket)
			g_array_append_val(links, ticket);
		else if (links)
			g_clear_pointer(&links, links_detach);
		else
			close(link);
	}
	return links;
}

void links_detach(GArray *links)
{
	for (guint i = 0; i < links->len; i++)
		keepers_close(g_array_index(links, guint, i));
	g_array_unref(links);
}

void links_await_detachment(void)
{
	keepers_await_closing();
}

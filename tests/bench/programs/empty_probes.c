/*
 * empty_probes LIBRARY FUNCTION,... COMMAND...: the least that probing costs. Runs the command
 * with a program that does nothing on the very sites that perfk would choose.
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "symbolize/linkage.h"
#include "symbolize/probe_sites.h"
#include "userspace/probes/links.h"

static bool any_name(const char *name)
{
	return true;
}

/* The probes outlive the exec that follows. */
static void probe_function(int program, int file, const struct binary *binary, const GArray *sites)
{
	g_autofree uint64_t *offsets = g_new(uint64_t, sites->len);
	g_autofree uint64_t *cookies = g_new0(uint64_t, sites->len);

	for (guint i = 0; i < sites->len; i++)
		offsets[i] = binary_offset_of(binary,
					      g_array_index(sites, struct probe_site, i).address);

	g_autoptr(GArray) links = links_open(
		&(struct link_request){ program, file, getpid(), offsets, cookies, sites->len },
		NULL);

	g_assert(links);
	for (guint i = 0; i < links->len; i++)
		fcntl(g_array_index(links, int, i), F_SETFD, 0);
}

int main(int argc, char **argv)
{
	const int file = open(argv[1], O_RDONLY | O_CLOEXEC), program = links_load_empty_program();
	struct binary *binary = binary_open(file, argv[1], NULL);

	g_assert(argc > 3 && binary && program >= 0);

	const struct linkage *linkage = linkage_read(binary, any_name);
	struct unwind_table *table = unwind_table_create(binary);

	for (char **name = g_strsplit(argv[2], ",", 0); *name; name++) {
		g_autoptr(GArray) sites = probe_sites_find(
			binary, table, linkage_function(linkage, *name), false, NULL);

		g_assert(sites);
		probe_function(program, file, binary, sites);
	}
	execvp(argv[3], argv + 3);
	perror(argv[3]);
	return 1;
}

/* The machine's description. A fact that the machine does not tell is left out. */
#include "userspace/system.h"

#include <glob.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#define CPU_DIRECTORY "/sys/devices/system/cpu"

char *system_read(const char *format, ...)
{
	va_list arguments;
	char *text = NULL;

	va_start(arguments, format);
	g_autofree char *path = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

/* Of int, from a list such as "0-3,8". Empty when the file is missing. */
static GArray *read_list(const char *path)
{
	GArray *members = g_array_new(FALSE, FALSE, sizeof(int));
	g_autofree char *list = system_read("%s", path);

	for (char *at = list; at && g_ascii_isdigit(*at); at += *at == ',') {
		const int first = (int)strtol(at, &at, 10);
		const int last = *at == '-' ? (int)strtol(at + 1, &at, 10) : first;

		for (int member = first; member <= last; member++)
			g_array_append_val(members, member);
	}
	return members;
}

GArray *system_online_cpus(void)
{
	GArray *cpus = read_list(CPU_DIRECTORY "/online");

	/* Some containers have no /sys. */
	if (cpus->len == 0)
		for (int cpu = 0, count = (int)sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
			g_array_append_val(cpus, cpu);
	return cpus;
}

static char *count_or_null(unsigned count)
{
	return count ? g_strdup_printf("%u", count) : NULL;
}

static char *count_list(const char *path)
{
	g_autoptr(GArray) members = read_list(path);

	return count_or_null(members->len);
}

/* How many different values a file has among the online CPUs. */
static char *count_distinct(const char *name)
{
	g_autoptr(GArray) cpus = system_online_cpus();
	g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (unsigned i = 0; i < cpus->len; i++) {
		char *value =
			system_read(CPU_DIRECTORY "/cpu%d/%s", g_array_index(cpus, int, i), name);

		if (value)
			g_hash_table_add(values, value);
	}
	return count_or_null(g_hash_table_size(values));
}

static char *read_whole(const char *path)
{
	return system_read("%s", path);
}

/* The choice in a line such as "always [madvise] never". */
static char *read_choice(const char *path)
{
	g_autofree char *line = read_whole(path);
	const char *choice = line ? strchr(line, '[') : NULL;

	return choice ? g_strndup(choice + 1, strcspn(choice + 1, "]")) : NULL;
}

static char *read_cpuinfo(const char *field)
{
	/* The first CPU is enough, and the kernel takes long to describe hundreds. */
	g_autoptr(GIOChannel) file = g_io_channel_new_file("/proc/cpuinfo", "r", NULL);

	for (char *next;
	     file && g_io_channel_read_line(file, &next, NULL, NULL, NULL) == G_IO_STATUS_NORMAL;) {
		g_autofree char *line = next;
		char *value = strchr(line, ':');

		if (value && g_str_has_prefix(line, field))
			return g_strdup(g_strstrip(value + 1));
	}
	return NULL;
}

/* The fields of x86-64 and of ppc64le. An aarch64 kernel gives numbers only. */
static char *name_cpu(const char *unused)
{
	return read_cpuinfo("model name") ?: read_cpuinfo("cpu\t");
}

/* Such as "L1d 32K, L1i 32K, L2 1024K". */
static char *describe_caches(const char *pattern)
{
	g_autoptr(GString) text = g_string_new(NULL);
	glob_t caches = { 0 };

	glob(pattern, 0, NULL, &caches);
	for (size_t i = 0; i < caches.gl_pathc; i++) {
		g_autofree char *level = system_read("%s/level", caches.gl_pathv[i]);
		g_autofree char *type = system_read("%s/type", caches.gl_pathv[i]);
		g_autofree char *size = system_read("%s/size", caches.gl_pathv[i]);

		if (!level || !type || !size)
			continue;
		g_string_append_printf(text, "%sL%s", text->len ? ", " : "", level);
		if (!g_str_equal(type, "Unified"))
			g_string_append_c(text, g_ascii_tolower(type[0]));
		g_string_append_printf(text, " %s", size);
	}
	globfree(&caches);
	return g_strdup(text->str);
}

static char *describe_architecture(const char *unused)
{
	struct utsname names;

	return uname(&names) == 0 ? g_strdup(names.machine) : NULL;
}

static char *count_cpus(const char *unused)
{
	g_autoptr(GArray) cpus = system_online_cpus();

	return count_or_null(cpus->len);
}

static char *measure_memory(const char *unused)
{
	return g_strdup_printf("%" PRId64, (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize());
}

static char *name_hypervisor(const char *fallback_path)
{
#if defined(__x86_64__)
	unsigned eax, ebx, ecx, edx, vendor[4] = { 0 };

	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx >> 31))
		return g_strdup("none");
	__cpuid(0x40000000, eax, vendor[0], vendor[1], vendor[2]);
	if (vendor[0])
		return g_strdup(g_str_equal(vendor, "KVMKVMKVM") ? "KVM" : (const char *)vendor);
#endif
	return read_whole(fallback_path);
}

static const struct {
	const char *name;
	char *(*find)(const char *argument);
	const char *argument;
} facts[] = {
	{ "kernel", read_whole, "/proc/sys/kernel/osrelease" },
	{ "kernel_build", read_whole, "/proc/sys/kernel/version" },
	{ "distribution", g_get_os_info, G_OS_INFO_KEY_PRETTY_NAME },
	{ "architecture", describe_architecture },
	{ "cpu_model", name_cpu },
	{ "cpus", count_cpus },
	{ "sockets", count_distinct, "topology/physical_package_id" },
	{ "cores", count_distinct, "topology/thread_siblings_list" },
	{ "caches", describe_caches, CPU_DIRECTORY "/cpu0/cache/index*" },
	{ "memory_bytes", measure_memory },
	{ "numa_nodes", count_list, "/sys/devices/system/node/online" },
	{ "transparent_huge_pages", read_choice, "/sys/kernel/mm/transparent_hugepage/enabled" },
	{ "hypervisor", name_hypervisor, "/sys/hypervisor/type" },
	{ "governor", read_whole, CPU_DIRECTORY "/cpu0/cpufreq/scaling_governor" },
	{ "perf_event_paranoid", read_whole, "/proc/sys/kernel/perf_event_paranoid" },
};

void system_describe(struct catalog *catalog, host_id host)
{
	for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
		g_autofree char *value = facts[i].find(facts[i].argument);

		if (value && value[0])
			catalog_set_fact(catalog, host, FACT_SYSTEM, facts[i].name, "%s", value);
	}
}

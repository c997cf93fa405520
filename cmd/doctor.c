/* perfk doctor: what this machine and user can record, and how to get the rest. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/resource.h>

#include "base/text.h"
#include "cmd/commands.h"
#include "symbolize/debug_file.h"
#include "userspace/experiment.h"
#include "userspace/experiments/counters/advice.h"
#include "userspace/experiments/counters/trial.h"
#include "userspace/process/procfs.h"
#include "userspace/system.h"
#include "userspace/target/cgroup.h"

#define LINE_WIDTH 80
/* Without BPF, each CPU has a ring of samples, and each thread of `-p` an event on each CPU. */
#define RING_KIB_PER_CPU 516
#define DESCRIPTORS_PER_CPU 64

struct check {
	const char *name;
	bool (*passes)(GError **error);
	const char *gives; /* what passing means */
	const char *otherwise;
};

static bool can_record_own(GError **error)
{
	return system_can_use_bpf(NULL) || system_can_sample_own(error);
}

static bool can_record_cgroup(GError **error)
{
	struct cgroup *root = cgroup_open("/", error);
	if (!root)
		return false;

	cgroup_close(root);
	return system_can_sample_cpus(error);
}

static bool has_kernel_symbols(GError **error)
{
	/* Hidden addresses read as 0, and so do those of the per-CPU symbols that may come first.
	 */
	g_autoptr(GString) symbols = procfs_read(AT_FDCWD, "/proc/kallsyms", 1 << 18);

	if (symbols && g_regex_match_simple("^0*[1-9a-f][0-9a-f]* [tT] ", symbols->str,
					    G_REGEX_MULTILINE | G_REGEX_RAW, 0))
		return true;
	return fail(error, "/proc/kallsyms hides addresses: record as root, with "
			   "kernel.kptr_restrict at 1 or less");
}

static bool has_libc_debug_file(GError **error)
{
	Dl_info libc = { .dli_fname = "" };

	dladdr(gnu_get_libc_version(), &libc);

	g_autoptr(Binary) file = debug_file_open(&own_files, libc.dli_fname);
	g_autoptr(Binary) separate =
		file ? debug_file_of(&(struct debug_places){ &own_files }, file, DEBUG_DWARF)
		     : NULL;

	return separate || (file && debug_file_has(file, DEBUG_DWARF)) ||
	       fail(error, "libc has no debug file, so no lines: install libc6-dbg (Debian) or "
			   "glibc-debuginfo (Red Hat), and likewise for your hot libraries");
}

static rlim_t count_cpus(void)
{
	g_autoptr(GArray) cpus = system_online_cpus();

	return cpus->len;
}

static bool has_locked_memory(GError **error)
{
	g_autofree char *per_cpu = system_read("/proc/sys/kernel/perf_event_mlock_kb");
	const rlim_t granted = per_cpu ? strtoul(per_cpu, NULL, 10) : 0;
	const rlim_t missing = (RING_KIB_PER_CPU - MIN(granted, RING_KIB_PER_CPU)) * count_cpus();
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return system_can_use_bpf(NULL) || limit.rlim_max / 1024 >= missing ||
	       fail(error,
		    "small rings lose samples: raise `ulimit -l` to %ju, or have the admin "
		    "run `sysctl kernel.perf_event_mlock_kb=%d`",
		    (uintmax_t)missing, RING_KIB_PER_CPU);
}

static bool has_descriptors(GError **error)
{
	const rlim_t wanted = MAX(1024, DESCRIPTORS_PER_CPU * count_cpus());
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_max >= wanted ||
	       fail(error,
		    "at most %ju open files: for large jobs, raise `ulimit -Hn` to %ju "
		    "(nofile in /etc/security/limits.conf)",
		    (uintmax_t)limit.rlim_max, (uintmax_t)wanted);
}

static const struct check targets[] = {
	{ "-- COMMAND", can_record_own, "a command and its descendants" },
	{ "-p PID", can_record_own, "running processes; those of other users need root" },
	{ "-G CGROUP", can_record_cgroup, "a cgroup v2 and those below it" },
	{ "-a", system_can_sample_cpus, "the whole node" },
	{ NULL },
};

static const struct check quality[] = {
	{ "BPF", system_can_use_bpf, "stacks are unwound in the kernel", "deep stacks are cut" },
	{ "cycles", system_can_sample_cycles, "samples follow the cycle counter",
	  "samples follow a timer" },
	{ "kernel time", system_can_sample_kernel, "time in the kernel is sampled" },
	{ "kernel symbols", has_kernel_symbols, "kernel functions have names" },
	{ "debug packages", has_libc_debug_file, "libc has source lines" },
	{ "locked memory", has_locked_memory, "enough for the rings of samples" },
	{ "descriptors", has_descriptors, "enough for large jobs" },
	{ NULL },
};

static void print_row(const char *name, bool passed, const char *detail)
{
	g_autofree char *text = text_printable(detail);
	g_auto(GStrv) words = g_strsplit(text, " ", 0);
	const int margin = printf("  %-15s %-4s", name, passed ? "yes" : "no");
	int column = margin;
	bool in_command = false;

	for (size_t i = 0; words[i]; i++) {
		/* A `command` stays on one line, so that it can be copied. */
		const char *command = words[i][0] == '`' ? strstr(text, words[i]) : NULL;
		const int width = (int)(command ? strcspn(command + 1, "`") + 2 : strlen(words[i]));

		if (i > 0 && !in_command && column + 1 + width >= LINE_WIDTH)
			column = printf("\n%*s", margin, "") - 1;
		column += printf(" %s", words[i]);
		for (const char *at = words[i]; (at = strchr(at, '`')); at++)
			in_command = !in_command;
	}
	putchar('\n');
}

static void print_check(const struct check *check)
{
	g_autoptr(GError) error = NULL;

	if (check->passes(&error)) {
		print_row(check->name, true, check->gives);
		return;
	}
	if (check->otherwise)
		g_prefix_error(&error, "%s, because ", check->otherwise);
	print_row(check->name, false, error->message);
}

static void print_section(const char *title, const struct check *checks)
{
	printf("\n%s\n", title);
	for (const struct check *check = checks; check->name; check++)
		print_check(check);
}

static void print_experiments(void)
{
	printf("\nExperiments\n");
	for (const struct experiment *const *row = experiments; *row; row++) {
		g_autoptr(GError) error = NULL;
		const bool works =
			experiment_runs_here(*row, &error) &&
			((*row)->needs_bpf ? system_can_use_bpf : can_record_own)(&error);

		print_row((*row)->name, works, works ? (*row)->summary : error->message);
	}
}

static void print_counters(void)
{
	static const struct {
		const char *name;
		char *(*list)(void);
	} lists[] = {
		{ "sets", counting_sets },
		{ "events", counting_perf_events },
		{ "PAPI presets", counting_presets },
	};

	if (!system_can_sample_own(NULL))
		return;
	printf("\nCounters that count here (-e counters=NAME,...)\n");
	print_check(&(struct check){ "hardware", hardware_counts,
				     "native names (`papi_native_avail`) and rNNNN work too" });
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		g_autofree char *names = lists[i].list();

		print_row(lists[i].name, *names, *names ? names : "none counts");
	}
}

static bool parse_options(int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);

	g_option_context_set_summary(
		context, "Say what this machine and user can record, and how to get the rest.\n"
			 "It changes nothing, and exits with 1 if nothing can be recorded.");
	g_option_context_set_description(context, "Examples:\n"
						  "  perfk doctor         what you can record\n"
						  "  sudo perfk doctor    what root can record\n"
						  "  srun perfk doctor    on a compute node\n");
	return g_option_context_parse(context, &argc, &argv, error) &&
	       (argc == 1 || fail_usage(error, "doctor takes no arguments, but got '%s'", argv[1]));
}

int command_doctor(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	if (!parse_options(argc, argv, &error))
		return report_error(error);

	g_autofree char *kernel = system_read("/proc/sys/kernel/osrelease");
	printf("Linux %s, as %s", kernel ? kernel : "without /proc",
	       geteuid() == 0 ? "root" : "an ordinary user");
	if (system_perf_paranoid() != SYSTEM_NO_PERF_EVENTS)
		printf(", with perf_event_paranoid %d", system_perf_paranoid());
	putchar('\n');
	print_experiments();
	print_section("Targets", targets);
	print_section("Quality", quality);
	print_counters();

	if (!can_record_own(NULL)) {
		printf("\nNothing can be recorded yet. Reports work all the same.\n");
		return status_after_output(EXIT_FAILURE);
	}
	printf("\nReady. Try: perfk record -- COMMAND\n");
	return status_after_output(EXIT_SUCCESS);
}

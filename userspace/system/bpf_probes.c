/* Whether perfk's BPF programs can be loaded, and run safely. */
#include "userspace/system.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/fd.h"
#include "symbolize/machine.h"
#include "userspace/system/probe.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static const struct {
	enum bpf_func_id id;
	const char *name;
} helpers[] = {
	{ BPF_FUNC_task_pt_regs, "bpf_task_pt_regs" },
	{ BPF_FUNC_loop, "bpf_loop" },
	{ BPF_FUNC_ringbuf_reserve_dynptr, "bpf_ringbuf_reserve_dynptr" },
};

/*
 * Since Linux 5.19, hardened usercopy takes a spin lock inside copy_from_user_nofault(), which the
 * interrupted code may hold. Commit d319f344561d ended that in 6.4. Trying would hang the machine,
 * so here alone the version decides.
 */
static const struct {
	unsigned major, minor;
	unsigned fixed_in; /* G_MAXUINT for a series that ended without the fix */
} unsafe_series[] = {
	{ 5, 19, G_MAXUINT }, { 6, 0, G_MAXUINT }, { 6, 1, 36 }, { 6, 2, G_MAXUINT }, { 6, 3, 10 },
};

/* Of the text's first version in that series, such as 38 for "Debian 6.1.38-4"; else 0. */
static unsigned patch_level(const char *text, const char *series)
{
	g_auto(GStrv) words = g_strsplit(text, " ", 0);

	for (size_t i = 0; words[i]; i++)
		if (g_str_has_prefix(words[i], series))
			return strtoul(words[i] + strlen(series), NULL, 10);
	return 0;
}

bool system_kernel_is_safe(const char *release, const char *version)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unsafe_series); i++) {
		g_autofree char *series =
			g_strdup_printf("%u.%u.", unsafe_series[i].major, unsafe_series[i].minor);

		/* Debian's release is always "6.1.0-N", and its version string has the real one. */
		if (g_str_has_prefix(release, series))
			return MAX(patch_level(release, series), patch_level(version, series)) >=
			       unsafe_series[i].fixed_in;
	}
	return true;
}

/* The program is never attached. Its type takes CAP_BPF and CAP_PERFMON of the whole machine. */
static bool loads(const struct bpf_insn *code, size_t count)
{
	AUTO_FD int program =
		bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "perfk_probe", "GPL", code, count, NULL);

	return program >= 0;
}

static bool explain_refusal(GError **error)
{
	if (errno != EPERM && errno != EACCES)
		return fail_errno(error, "this kernel loads no BPF programs for perf events");
	if (geteuid() != 0)
		return fail(error, "BPF needs root: use `perfk record --sudo`");
	return fail(error, "this root may not load BPF programs, as in a container: run perfk on "
			   "the host, or in a privileged container without a user namespace");
}

static bool probe_bpf(GError **error)
{
	static const struct bpf_insn read_kernel[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		/* NOLINTNEXTLINE(misc-redundant-expression): both flags are zero. */
		{ .code = BPF_ALU64 | BPF_ADD | BPF_K, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		/* These two are also a program of their own, which does nothing. */
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	const size_t count = G_N_ELEMENTS(read_kernel);
	struct utsname names = { 0 };

	if (!MACHINE_IS_X86_64)
		return fail(error,
			    "perfk has BPF programs for x86-64 only, and this is " MACHINE_NAME);
	/* This comes first: without rights, libbpf's probes claim that every helper exists. */
	if (!loads(read_kernel + count - 2, 2))
		return explain_refusal(error);
	for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
		if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, helpers[i].id, NULL) != 1)
			return fail(error, "this kernel's BPF lacks %s: boot Linux 6.1.36 or later",
				    helpers[i].name);
	if (!loads(read_kernel, count))
		return fail(error, "the kernel is locked down, and BPF may not read its memory: "
				   "boot with lockdown=integrity instead of confidentiality");
	if (access(KERNEL_BTF, R_OK) < 0)
		return fail(error, "there is no " KERNEL_BTF ": mount /sys, or boot a kernel built "
				   "with CONFIG_DEBUG_INFO_BTF");
	uname(&names);
	if (!system_kernel_is_safe(names.release, names.version))
		return fail(error,
			    "Linux %s can lock up when BPF reads a stack: boot 6.1.36 or a "
			    "later 6.1, or 6.3.10 or later",
			    names.release);
	return true;
}

bool system_can_use_bpf(GError **error)
{
	static struct probe probe = { probe_bpf };

	return probe_passes(&probe, error);
}

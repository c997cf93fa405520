/* The registers that a perf sample carries. */
#pragma once

#include <asm/perf_regs.h>

#include "symbolize/unwind.h"

#define SAME_NUMBER(n) \
	{ \
		n, n \
	}
#define FOUR_SAME(n) \
	SAME_NUMBER(n), SAME_NUMBER((n) + 1), SAME_NUMBER((n) + 2), SAME_NUMBER((n) + 3)
#define SIXTEEN_SAME(n) FOUR_SAME(n), FOUR_SAME((n) + 4), FOUR_SAME((n) + 8), FOUR_SAME((n) + 12)

/* In the order of perf's numbers, which is that of the sample. */
static const struct {
	int perf, dwarf;
} sampled_registers[] = {
#if defined(__aarch64__)
	SIXTEEN_SAME(0),
	SIXTEEN_SAME(16),
	{ PERF_REG_ARM64_PC, REGISTER_PC },
#elif defined(__powerpc64__)
	SIXTEEN_SAME(0),
	SIXTEEN_SAME(16),
	{ PERF_REG_POWERPC_NIP, REGISTER_PC },
	{ PERF_REG_POWERPC_LINK, REGISTER_LINK },
#else
	{ PERF_REG_X86_AX, DWARF_RAX },	    { PERF_REG_X86_BX, DWARF_RBX },
	{ PERF_REG_X86_CX, DWARF_RCX },	    { PERF_REG_X86_DX, DWARF_RDX },
	{ PERF_REG_X86_SI, DWARF_RSI },	    { PERF_REG_X86_DI, DWARF_RDI },
	{ PERF_REG_X86_BP, DWARF_RBP },	    { PERF_REG_X86_SP, DWARF_RSP },
	{ PERF_REG_X86_IP, DWARF_RIP },	    { PERF_REG_X86_R8, DWARF_R8 },
	{ PERF_REG_X86_R9, DWARF_R8 + 1 },  { PERF_REG_X86_R10, DWARF_R8 + 2 },
	{ PERF_REG_X86_R11, DWARF_R8 + 3 }, { PERF_REG_X86_R12, DWARF_R8 + 4 },
	{ PERF_REG_X86_R13, DWARF_R8 + 5 }, { PERF_REG_X86_R14, DWARF_R8 + 6 },
	{ PERF_REG_X86_R15, DWARF_R15 },
#endif
};

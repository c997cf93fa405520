/* Included by machine.h. */
#pragma once

#define MACHINE_NAME "x86-64"
#define MACHINE_IS_X86_64 1
#define MACHINE_ELF EM_X86_64
#define MACHINE_IRELATIVE R_X86_64_IRELATIVE
#define MACHINE_HAS_STUBS_IN_TEXT 0

#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_PC 16
/* rbx, rbp and r12 to r15. */
#define CALLEE_SAVED (REGISTER_BIT(3) | REGISTER_BIT(REGISTER_FP) | REGISTER_RANGE(12, 15))
/* What a call itself puts on the stack, and what a function may use below the stack pointer. */
#define CALL_BYTES_PUSHED 8
#define RED_ZONE_BYTES 128

/* REGISTER_COUNT for a register that unwinding does not follow. */
static inline unsigned register_of_column(uint64_t column)
{
	return column <= REGISTER_PC ? (unsigned)column : REGISTER_PC + 1;
}

static inline int column_of_register(unsigned number)
{
	return (int)number;
}

static inline uint64_t plain_return_address(uint64_t address)
{
	return address;
}

/* Included by machine.h. x86_64.h explains the names. */
#pragma once

#define MACHINE_NAME "aarch64"
#define MACHINE_IS_X86_64 0
#define MACHINE_ELF EM_AARCH64
#define MACHINE_IRELATIVE R_AARCH64_IRELATIVE
#define MACHINE_HAS_STUBS_IN_TEXT 0

#define REGISTER_FP 29
#define REGISTER_LINK 30
#define REGISTER_SP 31
#define REGISTER_PC 32
#define CALLEE_SAVED REGISTER_RANGE(19, REGISTER_FP)
#define CALL_BYTES_PUSHED 0
#define RED_ZONE_BYTES 0

static inline unsigned register_of_column(uint64_t column)
{
	return column <= REGISTER_PC ? (unsigned)column : REGISTER_PC + 1;
}

static inline int column_of_register(unsigned number)
{
	return (int)number;
}

/* Takes a signature off. XPACLRI needs no key, and does nothing where nothing is signed. */
static inline uint64_t plain_return_address(uint64_t address)
{
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link));
	return link;
}

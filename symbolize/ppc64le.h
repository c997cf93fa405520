/* Included by machine.h. x86_64.h explains the names. */
#pragma once

#define MACHINE_NAME "ppc64le"
#define MACHINE_IS_X86_64 0
#define MACHINE_ELF EM_PPC64
#define MACHINE_IRELATIVE R_PPC64_IRELATIVE
#define MACHINE_HAS_STUBS_IN_TEXT 1

#define REGISTER_SP 1
#define REGISTER_FP 31
#define REGISTER_LINK 32
#define REGISTER_PC 33
#define CALLEE_SAVED REGISTER_RANGE(14, 31)
#define CALL_BYTES_PUSHED 0
#define RED_ZONE_BYTES 288

#define LINK_COLUMN 65

static inline unsigned register_of_column(uint64_t column)
{
	if (column == LINK_COLUMN)
		return REGISTER_LINK;
	return column < REGISTER_LINK ? (unsigned)column : REGISTER_PC + 1;
}

static inline int column_of_register(unsigned number)
{
	return number == REGISTER_LINK ? LINK_COLUMN : (int)number;
}

static inline uint64_t plain_return_address(uint64_t address)
{
	return address;
}

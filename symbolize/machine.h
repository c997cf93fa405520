/*
 * The machine that perfk is built for, and whose programs it records. Registers go by their DWARF
 * numbers as far as those are dense, and REGISTER_PC comes last.
 */
#pragma once

#include <stdint.h>

#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define REGISTER_RANGE(first, last) (REGISTER_BIT((last) + 1) - REGISTER_BIT(first))

#if defined(__x86_64__)
#include "symbolize/x86_64.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "symbolize/aarch64.h"
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
#include "symbolize/ppc64le.h"
#else
#error "perfk runs on x86-64, aarch64 and ppc64le"
#endif

#define REGISTER_COUNT (REGISTER_PC + 1)

#pragma once

/* -1, 0 or 1, for sorting. Each operand is evaluated twice. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Burns 0.2 s on a line that its debug information places in the file SOURCE. */
#include "burn.h"

#ifndef SOURCE
#define SOURCE "pointing.c"
#endif

#line 1 SOURCE
FRAME int main(void)
{
	BURN(0.2);
	return 0;
}

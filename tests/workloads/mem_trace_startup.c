/* A start-up that takes 4^9 call paths once each, and then a hot phase on two arrays. */
#include <stdlib.h>

#define APART __attribute__((noipa))
#define LENGTH 100

volatile long settings;

#define LEVEL(name, next) \
	APART void name(void) \
	{ \
		next(); \
		next(); \
		next(); \
		next(); \
		settings = 1; \
	}

APART void level0(void)
{
	(void)settings;
}

LEVEL(level1, level0)
LEVEL(level2, level1)
LEVEL(level3, level2)
LEVEL(level4, level3)
LEVEL(level5, level4)
LEVEL(level6, level5)
LEVEL(level7, level6)
LEVEL(level8, level7)
LEVEL(start_up, level8)

APART void *checked_malloc(size_t size)
{
	void *block = malloc(size);

	if (!block)
		abort();
	return block;
}

APART void grow(volatile long **array)
{
	*array = checked_malloc(LENGTH * sizeof(long));
}

APART void touch(volatile long *array, int writes)
{
	for (int i = 0; i < writes; i++)
		array[i % LENGTH] = i;
}

APART void move(int writes)
{
	volatile long *positions;

	grow(&positions);
	touch(positions, writes);
	free((void *)positions);
}

APART void push(int writes)
{
	volatile long *forces;

	grow(&forces);
	touch(forces, writes);
	free((void *)forces);
}

int main(void)
{
	start_up();
	move(70001);
	push(30002);
	return 0;
}

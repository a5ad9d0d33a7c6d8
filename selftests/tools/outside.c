// SPDX-License-Identifier: MIT
#include "outside.h"

#define LAYERS 12

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void layer(int depth, long *to, long value, int pe)
{
	if (depth)
		layer(depth - 1, to, value, pe);
	else
		shmem_long_p(to, value, pe);
	KEEP_FRAME();
}

void outside_store(long *to, long value, int pe)
{
	layer(LAYERS, to, value, pe);
	KEEP_FRAME();
}

void *outside_allocate(size_t bytes)
{
	return outside_allocate_inline(bytes);
}

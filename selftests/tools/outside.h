/* SPDX-License-Identifier: MIT */
/* Somebody else's library, which wraps OpenSHMEM: partly in its header, and partly in outside.c. */
#ifndef SELFTESTS_OUTSIDE_H
#define SELFTESTS_OUTSIDE_H

#include <shmem.h>

/* It keeps a function's frame on the stack, where a tail call would leave none. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* The put is made many calls deep in the library. */
void outside_store(long *to, long value, int pe);
void *outside_allocate(size_t bytes);

static inline __attribute__((always_inline)) void *outside_allocate_inline(size_t bytes)
{
	void *block = shmem_malloc(bytes);

	KEEP_FRAME();
	return block;
}

#endif

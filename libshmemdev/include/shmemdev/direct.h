/* SPDX-License-Identifier: MIT */
/* What code built with -DSHMEMX_INLINE reads of the library. Not for programs to use themselves. */
#ifndef SHMEMDEV_DIRECT_H
#define SHMEMDEV_DIRECT_H

#include "defs.h"

#define SHMEMX_DIRECT_PES 4096

/**
 * struct shmemx_direct - How the default context reaches one PE's heap. Its layout is ABI; another
 * would come with new names for the table and the function below.
 * @start: Our own heap.
 * @limit: Its size, or 0 while operations must go through the library. Written last.
 * @base: That PE's heap.
 * @sleeps: Odd while that PE has threads that an atomic may have to wake.
 */
struct shmemx_direct {
	uintptr_t start;
	size_t limit;
	char *base;
	const uint32_t *sleeps;
};

SHMEMDEV_BEGIN_DECLS

extern struct shmemx_direct shmemx_direct_v1[SHMEMX_DIRECT_PES];

/* The table stays zero until some code asks for it. */
void shmemx_direct_v1_use(void);
void shmemx_direct_v1_wake(const void *address, int pe);

SHMEMDEV_END_DECLS

#endif

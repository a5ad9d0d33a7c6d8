/* SPDX-License-Identifier: MIT */
/* Copies that are parts of one large transfer. */
#ifndef SHMEMDEV_BULK_H
#define SHMEMDEV_BULK_H

#include "base/compiler.h"

/* A piece stays in the second-level cache, and is short enough for glibc to use "rep movsb". */
#define BULK_PIECE (256 * KIB)

/* Below this, no transfer is stored past the cache, whatever the tuning. */
#define BULK_BYTES (2 * MIB)

/* The size from which one is: by default, and from now on in this process. 0 is the default. */
uint64_t bulk_usual_threshold(void);
void bulk_set_threshold(uint64_t bytes);

/* glibc copies up to so many bytes with vectors, and so never with "rep movsb". */
#define VECTOR_MOST 2112

/*
 * "rep movsb" runs at a fifteenth of its speed on Zen 3 if, within their pages, the destination is 1
 * to 31 bytes past the source. A long block from malloc() is 16 bytes past a page's start.
 */
ALWAYS_INLINE bool copy_is_skewed(const void *dest, const void *source, size_t bytes)
{
#ifdef __x86_64__
	return bytes > VECTOR_MOST && ((uintptr_t)dest - (uintptr_t)source - 1) % (4 * KIB) < 31;
#else
	return (void)dest, (void)source, (void)bytes, false;
#endif
}

/* memmove() for a whole transfer that is skewed, or has at least BULK_BYTES */
void copy_large(void *dest, const void *source, size_t bytes);

/* @total is how much the transfer writes to the memory of one PE. */
void copy_bulk(char *dest, const char *source, size_t bytes, size_t total);

#endif

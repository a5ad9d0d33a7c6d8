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

/* memmove() for a whole transfer of at least that size */
void copy_large(void *dest, const void *source, size_t bytes);

/* @total is how much the transfer writes to the memory of one PE. */
void copy_bulk(char *dest, const char *source, size_t bytes, size_t total);

#endif

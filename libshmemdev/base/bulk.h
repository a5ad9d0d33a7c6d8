/* SPDX-License-Identifier: MIT */
/* Copies that are parts of one large transfer. */
#ifndef SHMEMDEV_BULK_H
#define SHMEMDEV_BULK_H

#include "base/compiler.h"

/* A piece stays in the second-level cache, and is short enough for glibc to use "rep movsb". */
#define BULK_PIECE (256 * KIB)

/* Below this, no transfer is stored past the cache. */
#define BULK_BYTES (16 * MIB)

/* memmove() for a whole transfer of at least that size */
void copy_large(void *dest, const void *source, size_t bytes);

/* @total is how much the transfer writes to the memory of one PE. */
void copy_bulk(char *dest, const char *source, size_t bytes, size_t total);

#endif

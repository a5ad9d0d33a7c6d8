/* SPDX-License-Identifier: MIT */
/* Transfers of equal blocks at fixed distances. */
#ifndef SHMEMDEV_STRIDES_H
#define SHMEMDEV_STRIDES_H

#include "base/compiler.h"

struct strides {
	size_t blocks;
	ptrdiff_t dest, source; /* in bytes */
};

/* Scales strides that count elements of @element bytes. */
struct strides strides_of(const char *call, size_t blocks, ptrdiff_t dst, ptrdiff_t sst,
			  size_t element);

/* The bytes that @blocks blocks cover at @stride, and in @lead how many lie below the first. */
size_t strided_span(size_t bytes, size_t blocks, ptrdiff_t stride, size_t *lead);

void copy_strided(char *dest, const char *source, size_t bytes, const struct strides *strides);

#endif

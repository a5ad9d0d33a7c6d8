/* SPDX-License-Identifier: MIT */
/* Atomic addition of floating-point numbers, one by one or in rows. */
#ifndef SHMEMDEV_CORE_ACCUMULATE_H
#define SHMEMDEV_CORE_ACCUMULATE_H

#include "coll/combine.h"
#include "route/ctx.h"

struct accumulator {
	const char *call;
	struct ctx *ctx;
	int pe;
	size_t element; /* its size */
	const struct combiner *sum;
};

/* Both return 0 or JOB_FAILED. The first adds @value to @dest, and leaves there what @dest held. */
int accumulate_one(const struct accumulator *to, void *dest, void *value);
int accumulate_rows(const struct accumulator *to, void *table, size_t table_rows, const void *rows,
		    const size_t *indices, size_t nrows, size_t width);

#endif

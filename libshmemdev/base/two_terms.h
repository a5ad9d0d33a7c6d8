/* SPDX-License-Identifier: MIT */
/*
 * Sums and averages of two arrays of a 16-bit type, in one pass. The bits are those of widening to
 * float, adding, halving for an average, and narrowing.
 */
#ifndef SHMEMDEV_TWO_TERMS_H
#define SHMEMDEV_TWO_TERMS_H

#include "base/compiler.h"

/* Stores at @out and at @copy. Any two of the four arrays are either the same or apart. */
typedef void two_terms_kernel(void *out, void *copy, const void *a, const void *b, size_t bytes);

struct two_terms {
	two_terms_kernel *sum_half, *avg_half, *sum_bfloat16, *avg_bfloat16;
};

/* The kernels for each vector unit. A CPU that has one unit has all those before it. */
extern const struct two_terms two_terms_by_unit[];

ALWAYS_INLINE const struct two_terms *best_two_terms(void)
{
#ifdef __x86_64__
	/* Every CPU with AVX2 has F16C, for which not every compiler has a test. */
	if (__builtin_cpu_supports("avx2"))
		return &two_terms_by_unit[__builtin_cpu_supports("avx512bw") ? 2 : 1];
#endif
	return two_terms_by_unit;
}

#endif

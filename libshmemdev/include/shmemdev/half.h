/* SPDX-License-Identifier: MIT */
/* The 16-bit floating types, their conversions and RMA. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_HALF_H
#define SHMEMDEV_HALF_H

#include "defs.h"
#include "tables.h"

/**
 * typedef shmemx_half_t - An IEEE binary16 number, laid out like _Float16 and CUDA's __half.
 * @bits: The sign, 5 bits of exponent and 10 of fraction.
 */
typedef struct {
	uint16_t bits;
} shmemx_half_t;

/**
 * typedef shmemx_bfloat16_t - The upper half of a float, laid out like __nv_bfloat16.
 * @bits: The sign, 8 bits of exponent and 7 of fraction.
 */
typedef struct {
	uint16_t bits;
} shmemx_bfloat16_t;

/* clang-format off */
#define SHMEMDEV_HALVES(X, A) X(A, _half, shmemx_half_t) X(A, _bfloat16, shmemx_bfloat16_t)
#define SHMEMDEV_FLOATS(X, A) SHMEMDEV_HALVES(X, A) SHMEMDEV_REALS(X, A)

/* These declare the rows of a signature table as extensions. */
#define SHMEMDEV_X(R, N, op, params, args) R shmemx##N##op params;
#define SHMEMDEV_X_BOTH(R, N, op, params, args) \
	R shmemx##N##op params; R shmemx_ctx##N##op(shmem_ctx_t ctx, SHMEMDEV_LIST params);

/**
 * DOC: shmemx_half_from_float(3) - convert between float and the 16-bit floating types
 *
 * Routines: shmemx_TYPE_{from,to}_float[s]
 *
 * @value: The number to convert.
 * @dest, @source: Arrays, which must not overlap.
 * @nelems: Their length.
 *
 * `from_float` rounds a float to the nearest shmemx_half_t or shmemx_bfloat16_t, ties to even,
 * whatever the rounding mode. Subnormals are kept, and a NaN stays a NaN. `to_float` is exact. None
 * of them needs shmem_init().
 *
 * Return: The routines that take one number return it converted.
 *
 * Errors: None.
 *
 * See: shmemx_half_put(), shmemx_reduce(), docs/ai.md
 */
#define SHMEMDEV_CONVERSIONS(unused, N, T) \
	T shmemx##N##_from_float(float value); \
	float shmemx##N##_to_float(T value); \
	void shmemx##N##_from_floats(T *dest, const float *source, size_t nelems); \
	void shmemx##N##_to_floats(float *dest, const T *source, size_t nelems);

SHMEMDEV_BEGIN_DECLS

SHMEMDEV_HALVES(SHMEMDEV_CONVERSIONS, )

/**
 * DOC: shmemx_half_put(3) - puts and gets of the 16-bit floating types
 *
 * Routines: shmemx_[ctx_]TYPE_{p,g,iput,iget,ibput,ibget},
 *   shmemx_[ctx_]TYPE_{put,get,put_signal}[_nbi]
 *
 * Each is the standard's routine of that name, for shmemx_half_t or shmemx_bfloat16_t. It completes
 * and fails in the same way.
 *
 * Arguments: See shmem_put(), shmem_get(), shmem_iput() and shmem_put_signal().
 *
 * Return: A routine that ends in _g returns the element that it has read.
 */
SHMEMDEV_HALVES(SHMEMDEV_RMA, SHMEMDEV_X_BOTH)

SHMEMDEV_END_DECLS
/* clang-format on */

#endif

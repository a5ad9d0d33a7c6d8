/* SPDX-License-Identifier: MIT */
/* Atomic addition on half, bfloat16, float and double. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_ACCUMULATE_H
#define SHMEMDEV_ACCUMULATE_H

#include "half.h"

/**
 * DOC: Atomic addition
 *
 * shmemx_TYPE_atomic_add() and shmemx_TYPE_atomic_fetch_add() are as the standard's for integers.
 *
 * shmemx_TYPE_accumulate_rows() adds row i of @rows to row @indices[i] of @table on PE @pe, for
 * each i below @nrows. @table is symmetric and has @table_rows rows; every row has @width
 * elements. An index may repeat. Each element is added atomically, also against the two routines
 * above, but a reader can see a row half updated. Fence and quiet treat it as any atomic.
 *
 * Each has a twin, shmemx_ctx_TYPE_..., that takes a context first.
 */
/* clang-format off */
#define SHMEMDEV_ACCUMULATE(D, N, T) \
	D(void, N, _atomic_add, (T *dest, T value, int pe), ()) \
	D(T, N, _atomic_fetch_add, (T *dest, T value, int pe), ()) \
	D(void, N, _accumulate_rows, (T *table, size_t table_rows, const T *rows, \
				      const size_t *indices, size_t nrows, size_t width, int pe), ())

SHMEMDEV_BEGIN_DECLS
SHMEMDEV_FLOATS(SHMEMDEV_ACCUMULATE, SHMEMDEV_X_BOTH)
SHMEMDEV_END_DECLS
/* clang-format on */

#endif

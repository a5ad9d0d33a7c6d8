/* SPDX-License-Identifier: MIT */
/* Atomic addition on half, bfloat16, float and double. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_ACCUMULATE_H
#define SHMEMDEV_ACCUMULATE_H

#include "half.h"

/**
 * DOC: shmemx_accumulate(3) - add to floating-point numbers on a PE, atomically
 *
 * Routines: shmemx_[ctx_]TYPE_atomic_[fetch_]add, shmemx_[ctx_]TYPE_accumulate_rows
 *
 * @dest: The caller's address of a symmetric number.
 * @value: What to add to it.
 * @table: The caller's address of a symmetric table.
 * @table_rows: The number of rows in the table.
 * @rows: @nrows rows, in any of the caller's host memory.
 * @indices: For each of those, the row of the table to which it is added. An index may repeat.
 * @nrows: The number of rows to add.
 * @width: The number of elements in every row.
 * @pe: The PE whose copy of @dest or @table is updated.
 *
 * `atomic_add` and `atomic_fetch_add` are shmem_atomic_add() for these types. `accumulate_rows`
 * adds each element atomically, so it may run beside those two on the same elements. A row as a
 * whole is not atomic, and a reader can see it half updated. Each addition rounds, so the last bits
 * of a sum depend on the order in which the additions arrive.
 *
 * Return: `atomic_fetch_add` returns the value that @dest had before.
 *
 * Completion: `atomic_fetch_add` is complete on return. Fence and quiet treat the others as any
 * atomic.
 *
 * Errors: The job ends if @pe or an index is out of range, or if @dest or @table is not symmetric,
 * or is not aligned to the size of its type.
 *
 * See: docs/ai.md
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

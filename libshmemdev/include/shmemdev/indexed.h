/* SPDX-License-Identifier: MIT */
/* Puts, gets and additions at listed places. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_INDEXED_H
#define SHMEMDEV_INDEXED_H

#include "compat.h"

/**
 * DOC: Indexed operations
 *
 * For each i below @nelems, with the symmetric array on PE @pe:
 *
 *   shmemx_TYPE_ixput()   dest[indices[i]] = source[i]
 *   shmemx_TYPE_ixget()   dest[i] = source[indices[i]]
 *   shmemx_TYPE_ixadd()   dest[indices[i]] += source[i], each element atomically
 *
 * An index counts elements, and may be negative or repeat. If one repeats in a put, any of its
 * values may stay. The other arrays are local, and the call must not write to @indices or @pes.
 * A get is complete on return. After the others the local arrays are free, and fence and quiet
 * treat the elements as single puts or atomics.
 *
 * shmemx_ixputBITS() and shmemx_ixgetBITS() take elements of 8 to 128 bits. With _pes after any of
 * these names, element i is on PE @pes[i]. Each has a twin, shmemx_ctx_..., that takes a context
 * first. Additions take the standard's types for atomic_add.
 */
/* clang-format off */
#define SHMEMDEV_INDEXED_PARAMS(T) T *dest, const T *source, const long *indices, size_t nelems
#define SHMEMDEV_INDEXED(D, N, T, op) \
	D(void, N, op, (SHMEMDEV_INDEXED_PARAMS(T), int pe), ()) \
	D(void, N, op##_pes, (SHMEMDEV_INDEXED_PARAMS(T), const int *pes), ())
#define SHMEMDEV_TYPED_INDEXED(D, N, T) \
	SHMEMDEV_INDEXED(D, N, T, _ixput) SHMEMDEV_INDEXED(D, N, T, _ixget)
#define SHMEMDEV_SIZED_INDEXED(D, S) \
	SHMEMDEV_INDEXED(D, , void, _ixput##S) SHMEMDEV_INDEXED(D, , void, _ixget##S)
#define SHMEMDEV_INDEXED_ADD(D, N, T) SHMEMDEV_INDEXED(D, N, T, _ixadd)

SHMEMDEV_BEGIN_DECLS
SHMEMDEV_RMA_TYPES(SHMEMDEV_TYPED_INDEXED, SHMEMDEV_X_BOTH)
SHMEMDEV_RMA_SIZES(SHMEMDEV_SIZED_INDEXED, SHMEMDEV_X_BOTH)
SHMEMDEV_AMO_TYPES(SHMEMDEV_INDEXED_ADD, SHMEMDEV_X_BOTH)
SHMEMDEV_END_DECLS
/* clang-format on */

#endif

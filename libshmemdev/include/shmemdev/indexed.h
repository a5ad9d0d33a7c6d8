/* SPDX-License-Identifier: MIT */
/* Puts, gets and additions at listed places. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_INDEXED_H
#define SHMEMDEV_INDEXED_H

#include "compat.h"

/**
 * DOC: shmemx_ixput(3) - put, get or add elements at listed places
 *
 * Routines: shmemx_[ctx_]TYPE_{ixput,ixget,ixadd}[_pes], shmemx_[ctx_]{ixput,ixget}SIZE[_pes]
 *
 * @dest: The array to write. In a put or an addition it is symmetric, and on the other PE.
 * @source: The array to read. In a get it is symmetric, and on the other PE.
 * @indices: The places in the symmetric array. An index counts elements, and may be negative or
 *           repeat. If one repeats in a put, any of its values may stay.
 * @nelems: The number of indices.
 * @pe: The other PE.
 * @pes: In place of @pe, the PE of each element.
 *
 * For each i below @nelems:
 *
 *   ixput   dest[indices[i]] = source[i]
 *   ixget   dest[i] = source[indices[i]]
 *   ixadd   dest[indices[i]] += source[i], each element atomically
 *
 * The other arrays are local. @indices and @pes must not overlap the elements that the call writes.
 *
 * Completion: A get is complete on return. After a put or an addition the local arrays may be
 * changed, and fence and quiet treat the elements as single puts or atomics.
 *
 * Errors: The job ends if a PE is out of range, or an element is not in symmetric memory.
 *
 * See: shmem_iput(), docs/tuning.md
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

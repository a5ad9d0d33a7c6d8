/* SPDX-License-Identifier: MIT */
/* More collectives, and non-blocking ones. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_COLLECTIVES_H
#define SHMEMDEV_COLLECTIVES_H

#include "half.h"

/* An all-to-all brought some member more than its buffer holds. */
#define SHMEMX_ERR_OVERFLOW 16

/**
 * DOC: Typed collectives
 *
 * Each returns 0, or non-zero as the standard's do. Members must agree on the count, the root and
 * the symmetric buffers; a local buffer can be anywhere.
 *
 * shmemx_TYPE_OP_reducescatter() folds the members' symmetric @source, of @nelems elements for
 * each member, and leaves block i in the local @dest of member i. In place, @dest is that block.
 *
 * shmemx_TYPE_OP_reduce_root() is a reduction that writes only the root's @dest. Both buffers are
 * symmetric, and may be the same.
 *
 * shmemx_TYPE_gather() puts the local @source of member i in block i of the root's symmetric
 * @dest. shmemx_TYPE_scatter() copies block i of the root's symmetric @source to the local @dest
 * of member i. A block has @nelems elements. In place, the root passes its own block.
 *
 * shmemx_TYPE_alltoallv() sends member i the @counts[i] elements at @source + @offsets[i]; all
 * three are symmetric. What arrives is packed into the symmetric @dest in the order of the
 * senders, and the local @received[i] tells how many elements member i sent. If more than
 * @capacity, which is the same for all, arrive anywhere, all members return SHMEMX_ERR_OVERFLOW.
 * @received is then valid, and so is the @dest of each member that had room; the others' is
 * untouched.
 *
 * TYPE and OP are the pairs of the standard's reductions; max, min, sum and prod on half and
 * bfloat16; and avg on those, float and double. The new pairs also have shmemx_TYPE_OP_reduce(),
 * and the 16-bit types the standard's collectives that move data, as shmemx_half_broadcast().
 * Bytes are moved by shmemx_gathermem(), shmemx_scattermem() and shmemx_alltoallvmem().
 */
/* clang-format off */
#define SHMEMDEV_ROOTED(N, T, op) \
	int shmemx##N##op(shmem_team_t team, T *dest, const T *source, size_t nelems, int PE_root);
#define SHMEMDEV_X_MOVES(S, N, T) \
	SHMEMDEV_ROOTED(N, T, _gather##S) SHMEMDEV_ROOTED(N, T, _scatter##S) \
	int shmemx##N##_alltoallv##S(shmem_team_t team, T *dest, size_t capacity, size_t *received, \
				     const T *source, const size_t *offsets, const size_t *counts);
#define SHMEMDEV_X_FOLDS(op, N, T) \
	SHMEMDEV_ON_TEAM(SHMEMDEV_X, N, T, op##_reducescatter) SHMEMDEV_ROOTED(N, T, op##_reduce_root)
#define SHMEMDEV_X_REDUCE(op, N, T) SHMEMDEV_ON_TEAM(SHMEMDEV_X, N, T, op##_reduce)

/* These call X(_op, _name, type) for each reduction that the standard has, and that it lacks. */
#define SHMEMDEV_STANDARD_FOLDS(X) \
	SHMEMDEV_BITWISE_REDUCE_TYPES(X, _and) SHMEMDEV_BITWISE_REDUCE_TYPES(X, _or) \
	SHMEMDEV_BITWISE_REDUCE_TYPES(X, _xor) SHMEMDEV_RMA_TYPES(X, _max) \
	SHMEMDEV_RMA_TYPES(X, _min) SHMEMDEV_ARITHMETIC_TYPES(X, _sum) \
	SHMEMDEV_ARITHMETIC_TYPES(X, _prod)
#define SHMEMDEV_EXTRA_FOLDS(X) \
	SHMEMDEV_HALVES(X, _max) SHMEMDEV_HALVES(X, _min) SHMEMDEV_HALVES(X, _sum) \
	SHMEMDEV_HALVES(X, _prod) SHMEMDEV_FLOATS(X, _avg)

SHMEMDEV_BEGIN_DECLS

SHMEMDEV_RMA_TYPES(SHMEMDEV_X_MOVES, )
SHMEMDEV_HALVES(SHMEMDEV_X_MOVES, )
SHMEMDEV_X_MOVES(mem, , void)
SHMEMDEV_HALVES(SHMEMDEV_MOVES, SHMEMDEV_X)
SHMEMDEV_STANDARD_FOLDS(SHMEMDEV_X_FOLDS)
SHMEMDEV_EXTRA_FOLDS(SHMEMDEV_X_FOLDS)
SHMEMDEV_EXTRA_FOLDS(SHMEMDEV_X_REDUCE)
/* clang-format on */

/**
 * typedef shmemx_type_t - The elements of a non-blocking reduction.
 */
typedef enum {
	SHMEMX_TYPE_INT8 = 1,
	SHMEMX_TYPE_UINT8,
	SHMEMX_TYPE_INT16,
	SHMEMX_TYPE_UINT16,
	SHMEMX_TYPE_INT32,
	SHMEMX_TYPE_UINT32,
	SHMEMX_TYPE_INT64,
	SHMEMX_TYPE_UINT64,
	SHMEMX_TYPE_HALF,
	SHMEMX_TYPE_BFLOAT16,
	SHMEMX_TYPE_FLOAT,
	SHMEMX_TYPE_DOUBLE
} shmemx_type_t;

/**
 * typedef shmemx_op_t - Its operation. Integers have no average, and only they have the last three.
 * No value is also a type's, so that swapping the two arguments is an error.
 */
typedef enum {
	SHMEMX_OP_SUM = 64,
	SHMEMX_OP_PROD,
	SHMEMX_OP_MAX,
	SHMEMX_OP_MIN,
	SHMEMX_OP_AVG,
	SHMEMX_OP_AND,
	SHMEMX_OP_OR,
	SHMEMX_OP_XOR
} shmemx_op_t;

/**
 * DOC: Non-blocking collectives
 *
 * Each starts the collective of its name, and returns 0 unless the team is invalid. Its buffers
 * are in use until shmemx_request_test() or shmemx_request_wait() finds @request complete; the
 * latter returns what the blocking form would have. The "mem" forms count bytes.
 *
 * A team's collectives run in the order of their calls, so one may take an earlier one's symmetric
 * result as its source, and a blocking one first waits for those before it. One member may use the
 * blocking form where another uses this one. They advance whatever the caller does next.
 */
int shmemx_team_sync_nbi(shmem_team_t team, shmemx_request_t *request);
int shmemx_reduce_nbi(shmem_team_t team, void *dest, const void *source, size_t nelems,
		      shmemx_type_t type, shmemx_op_t op, shmemx_request_t *request);
int shmemx_reducescatter_nbi(shmem_team_t team, void *dest, const void *source, size_t nelems,
			     shmemx_type_t type, shmemx_op_t op, shmemx_request_t *request);
int shmemx_reduce_root_nbi(shmem_team_t team, void *dest, const void *source, size_t nelems,
			   shmemx_type_t type, shmemx_op_t op, int PE_root,
			   shmemx_request_t *request);
int shmemx_broadcastmem_nbi(shmem_team_t team, void *dest, const void *source, size_t nelems,
			    int PE_root, shmemx_request_t *request);
int shmemx_gathermem_nbi(shmem_team_t team, void *dest, const void *source, size_t nelems,
			 int PE_root, shmemx_request_t *request);
int shmemx_scattermem_nbi(shmem_team_t team, void *dest, const void *source, size_t nelems,
			  int PE_root, shmemx_request_t *request);
int shmemx_fcollectmem_nbi(shmem_team_t team, void *dest, const void *source, size_t nelems,
			   shmemx_request_t *request);
int shmemx_alltoallmem_nbi(shmem_team_t team, void *dest, const void *source, size_t nelems,
			   shmemx_request_t *request);
int shmemx_alltoallvmem_nbi(shmem_team_t team, void *dest, size_t capacity, size_t *received,
			    const void *source, const size_t *offsets, const size_t *counts,
			    shmemx_request_t *request);

SHMEMDEV_END_DECLS

#endif

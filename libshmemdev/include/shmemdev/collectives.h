/* SPDX-License-Identifier: MIT */
/* More collectives, and more forms of all. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_COLLECTIVES_H
#define SHMEMDEV_COLLECTIVES_H

#include "half.h"
#include "streams.h"
#include "thread_groups.h"

/* An all-to-all brought some member more than its buffer holds. */
#define SHMEMX_ERR_OVERFLOW 16

/**
 * typedef shmemx_type_t - The elements of a reduction that takes them as an argument.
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
	SHMEMX_TYPE_DOUBLE,
	SHMEMX_TYPE_LONGDOUBLE,
	SHMEMX_TYPE_COMPLEXF,
	SHMEMX_TYPE_COMPLEXD
} shmemx_type_t;

/**
 * typedef shmemx_op_t - Its operation, which must be one that the typed routines have for the type.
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
 * DOC: Typed collectives
 *
 * Each returns 0, or non-zero as the standard's do. Members must agree on the count and the root.
 * On a team, a buffer of any collective can be any memory. One that other members use, such as the
 * @dest of a gather, is symmetric on all members or on none. In the second case, it may be NULL on
 * members where it is not used.
 *
 * shmemx_TYPE_OP_reducescatter() folds the members' @source, of @nelems elements for each member,
 * and leaves block i in the @dest of member i. In place, @dest is that block.
 * shmemx_TYPE_OP_reducescatterv() does so with @counts[i] elements in block i.
 *
 * shmemx_TYPE_OP_reduce_root() is a reduction that writes only the root's @dest. The buffers may be
 * the same.
 *
 * shmemx_TYPE_gather() puts the @source of member i in block i of the root's @dest.
 * shmemx_TYPE_scatter() copies block i of the root's @source to the @dest of member i. A block has
 * @nelems elements. In place, the root passes its own block.
 *
 * shmemx_TYPE_allgatherv() puts the @counts[i] elements of member i's @source at @dest + @offsets[i]
 * on every member. All pass the same @counts. With NULL for @offsets, the blocks are packed in order.
 *
 * shmemx_TYPE_alltoallv() sends member i the @counts[i] elements at @source + @offsets[i]. What
 * arrives is packed into @dest in the order of the senders, and @received[i] tells how many elements
 * member i sent. If more than its @capacity arrive anywhere, all members return SHMEMX_ERR_OVERFLOW.
 * @received is then valid, and so is the @dest of each member that had room; the others' is
 * untouched. If both buffers and both tables are symmetric, all members pass the same @capacity.
 *
 * TYPE and OP are the pairs of the standard's reductions; max, min, sum and prod on half and
 * bfloat16; and avg on those, float and double. The new pairs also have shmemx_TYPE_OP_reduce(),
 * and the 16-bit types the standard's scans and collectives that move data, as
 * shmemx_half_broadcast(). Bytes are moved by shmemx_gathermem(), shmemx_scattermem(),
 * shmemx_allgathervmem() and shmemx_alltoallvmem().
 *
 * shmemx_reduce(), shmemx_reducescatter(), shmemx_reducescatterv(), shmemx_reduce_root(),
 * shmemx_inscan() and shmemx_exscan() take a &shmemx_type_t and a &shmemx_op_t after the count.
 */

/**
 * DOC: Forms of the collectives
 *
 * Every collective on a team, the standard's and those above, has further forms. Each is named
 * shmemx_..., with a suffix, and has further arguments at the end:
 *
 * _nbi, with a request, starts it. Its buffers and tables are in use until shmemx_request_test() or
 * shmemx_request_wait() finds the request complete; the latter returns what the blocking form would
 * have. It advances whatever the caller does next.
 *
 * _on_stream, with a stream, has it run when the stream gets there. An error goes to
 * shmemx_stream_synchronize(). Both forms return 0 unless the team is invalid.
 *
 * _by_group, with a thread group and the caller's rank in it, is for reductions and scans. All
 * threads of the group call it with the same arguments, and share the work.
 *
 * A team's collectives run in the order of their calls, whatever their forms and streams. So one may
 * take an earlier one's symmetric result as its source, and a blocking one first waits for those
 * before it. Each member may use another form, and all forms give the same bits.
 */
/* clang-format off */
#define SHMEMDEV_LATER(name, ...) \
	int name##_nbi(shmem_team_t team, __VA_ARGS__, shmemx_request_t *request); \
	int name##_on_stream(shmem_team_t team, __VA_ARGS__, shmemx_stream_t stream);
#define SHMEMDEV_NOW_OR_LATER(name, ...) \
	int name(shmem_team_t team, __VA_ARGS__); SHMEMDEV_LATER(name, __VA_ARGS__)
#define SHMEMDEV_BY_GROUP(name, ...) \
	int name##_by_group(shmem_team_t team, __VA_ARGS__, shmemx_thread_group_t group, int rank);
#define SHMEMDEV_MORE_FORMS(name, ...) \
	SHMEMDEV_LATER(name, __VA_ARGS__) SHMEMDEV_BY_GROUP(name, __VA_ARGS__)
#define SHMEMDEV_ALL_FORMS(name, ...) \
	SHMEMDEV_NOW_OR_LATER(name, __VA_ARGS__) SHMEMDEV_BY_GROUP(name, __VA_ARGS__)

/* @F declares the forms of those that the standard has. */
#define SHMEMDEV_BUFFERS(T) T *dest, const T *source, size_t nelems
#define SHMEMDEV_X_MOVES_AS(F, S, N, T) \
	F(shmemx##N##_collect##S, SHMEMDEV_BUFFERS(T)) F(shmemx##N##_fcollect##S, SHMEMDEV_BUFFERS(T)) \
	F(shmemx##N##_alltoall##S, SHMEMDEV_BUFFERS(T)) \
	F(shmemx##N##_alltoalls##S, T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
	  size_t nelems) \
	F(shmemx##N##_broadcast##S, SHMEMDEV_BUFFERS(T), int PE_root) \
	SHMEMDEV_NOW_OR_LATER(shmemx##N##_gather##S, SHMEMDEV_BUFFERS(T), int PE_root) \
	SHMEMDEV_NOW_OR_LATER(shmemx##N##_scatter##S, SHMEMDEV_BUFFERS(T), int PE_root) \
	SHMEMDEV_NOW_OR_LATER(shmemx##N##_allgatherv##S, T *dest, const T *source, \
			      const size_t *offsets, const size_t *counts) \
	SHMEMDEV_NOW_OR_LATER(shmemx##N##_alltoallv##S, T *dest, size_t capacity, size_t *received, \
			      const T *source, const size_t *offsets, const size_t *counts)
#define SHMEMDEV_X_MOVES(F, N, T) SHMEMDEV_X_MOVES_AS(F, , N, T)
#define SHMEMDEV_X_FOLDS(F, name, ...) \
	F(name##_reduce, __VA_ARGS__) SHMEMDEV_ALL_FORMS(name##_reducescatter, __VA_ARGS__) \
	SHMEMDEV_ALL_FORMS(name##_reduce_root, __VA_ARGS__, int PE_root)
#define SHMEMDEV_COUNTED(T) T *dest, const T *source, const size_t *counts
#define SHMEMDEV_X_STANDARD(op, N, T) \
	SHMEMDEV_ALL_FORMS(shmemx##N##op##_reducescatterv, SHMEMDEV_COUNTED(T)) \
	SHMEMDEV_X_FOLDS(SHMEMDEV_MORE_FORMS, shmemx##N##op, SHMEMDEV_BUFFERS(T))
#define SHMEMDEV_X_EXTRA(op, N, T) \
	SHMEMDEV_ALL_FORMS(shmemx##N##op##_reducescatterv, SHMEMDEV_COUNTED(T)) \
	SHMEMDEV_X_FOLDS(SHMEMDEV_ALL_FORMS, shmemx##N##op, SHMEMDEV_BUFFERS(T))
#define SHMEMDEV_X_SCANS(F, N, T) \
	F(shmemx##N##_sum_inscan, SHMEMDEV_BUFFERS(T)) F(shmemx##N##_sum_exscan, SHMEMDEV_BUFFERS(T))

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

int shmemx_team_sync_nbi(shmem_team_t team, shmemx_request_t *request);
int shmemx_team_sync_on_stream(shmem_team_t team, shmemx_stream_t stream);

SHMEMDEV_RMA_TYPES(SHMEMDEV_X_MOVES, SHMEMDEV_LATER)
SHMEMDEV_HALVES(SHMEMDEV_X_MOVES, SHMEMDEV_NOW_OR_LATER)
SHMEMDEV_X_MOVES_AS(SHMEMDEV_LATER, mem, , void)
SHMEMDEV_STANDARD_FOLDS(SHMEMDEV_X_STANDARD)
SHMEMDEV_EXTRA_FOLDS(SHMEMDEV_X_EXTRA)
SHMEMDEV_ARITHMETIC_TYPES(SHMEMDEV_X_SCANS, SHMEMDEV_MORE_FORMS)
SHMEMDEV_HALVES(SHMEMDEV_X_SCANS, SHMEMDEV_ALL_FORMS)
SHMEMDEV_X_FOLDS(SHMEMDEV_ALL_FORMS, shmemx, SHMEMDEV_BUFFERS(void), shmemx_type_t type,
		 shmemx_op_t op)
SHMEMDEV_ALL_FORMS(shmemx_reducescatterv, SHMEMDEV_COUNTED(void), shmemx_type_t type, shmemx_op_t op)
SHMEMDEV_ALL_FORMS(shmemx_inscan, SHMEMDEV_BUFFERS(void), shmemx_type_t type, shmemx_op_t op)
SHMEMDEV_ALL_FORMS(shmemx_exscan, SHMEMDEV_BUFFERS(void), shmemx_type_t type, shmemx_op_t op)
/* clang-format on */

SHMEMDEV_END_DECLS

#endif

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
 * typedef shmemx_op_t - The operation of a reduction. AND, OR and XOR need an integer type, MAX and
 * MIN one that is not complex, and AVG half, bfloat16, float or double. These constants differ from
 * those of the types, so swapping the two arguments is reported as a mistake.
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
 * DOC: shmemx_reduce(3) - more reductions: scattered, to one member, averaged, or of any type
 *
 * Routines:
 *   shmemx_[TYPE_OP_]{reduce,reducescatter,reducescatterv,reduce_root}[_nbi,_on_stream,_by_group],
 *   shmemx_TYPE_sum_{inscan,exscan}[_nbi,_on_stream,_by_group],
 *   shmemx_{inscan,exscan}[_nbi,_on_stream,_by_group]
 *
 * @team: The team. All its members call, and agree on the counts and the root.
 * @dest: Receives the result.
 * @source: The caller's array.
 * @nelems: The number of elements in the result that one member gets.
 * @counts: The number of elements in each member's block.
 * @PE_root: The member that gets the result.
 * @type, @op: The type and the operation, for the routines that have neither in their names. A scan
 *             takes only SHMEMX_OP_SUM.
 *
 * `reduce`, `inscan` and `exscan` are as in shmem_reduce(). `reduce_root` is a reduction that
 * writes only the root's @dest, which may be the same as @source.
 *
 * In a `reducescatter`, @source has one block of @nelems elements for each member. Member i gets in
 * its @dest the reduction of block i over all members. In a `reducescatterv`, block i has
 * @counts[i] elements. To work in place, a member passes its own block of @source as @dest.
 *
 * `avg` is the sum divided by the number of members. Where the standard has a blocking routine,
 * such as shmem_long_sum_reduce(), only the further forms are here. The buffers need not be
 * symmetric. But each must be symmetric on all members, at the same address, or on none. That rule
 * does not bind a `reducescatterv`, or the @dest of a `reducescatter`.
 *
 * Return: 0, or an error as for shmem_broadcast().
 *
 * Completion: On return the caller's @dest has the result, and its @source may be changed. For
 * _nbi, _on_stream and _by_group, see shmemx_team_sync_nbi().
 *
 * Errors: The job ends if the members disagree, the root is out of range, @op does not suit @type,
 * or the buffers overlap in another way than described.
 *
 * See: docs/ai.md
 */

/**
 * DOC: shmemx_gather(3) - gather and scatter blocks, of equal or of any sizes
 *
 * Routines: shmemx_TYPE_{gather,scatter,allgatherv,alltoallv}[_nbi,_on_stream],
 *   shmemx_{gather,scatter,allgatherv,alltoallv}mem[_nbi,_on_stream]
 *
 * @team: The team. All its members call, and agree on @nelems and the root.
 * @dest: Receives the data.
 * @source: The caller's data.
 * @nelems: The length of a block. Lengths and places count elements, but in the `mem` routines they
 *          count bytes.
 * @PE_root: The member that gathers or scatters.
 * @offsets, @counts: The place and the length of each member's block.
 * @capacity: The room in @dest.
 * @received: Receives how many elements each member has sent to the caller.
 *
 * `gather` puts the @source of member i in block i of the root's @dest. `scatter` copies block i of
 * the root's @source to the @dest of member i. To work in place, the root passes its own block as
 * the @source of a gather, or as the @dest of a scatter.
 *
 * `allgatherv` puts the @counts[i] elements of member i's @source at @dest + @offsets[i] on every
 * member. All pass the same @counts. With NULL for @offsets, the blocks are packed in order.
 *
 * `alltoallv` sends member i the @counts[i] elements at @source + @offsets[i]. What arrives is
 * packed into @dest in the order of the senders. @dest must not overlap what is sent, nor @received
 * the two tables. If both buffers and both tables are symmetric, all members pass the same
 * @capacity.
 *
 * The buffers need not be symmetric. But the @dest of a gather, the @source of a scatter, and the
 * buffers, @offsets and @counts of an `alltoallv` must each be symmetric on all members, at the
 * same address, or on none. If the first two are not symmetric on the root, the other members may
 * pass NULL for them.
 *
 * Return: 0, or an error as for shmem_broadcast(). If an `alltoallv` brings any member more than
 * its @capacity, all return SHMEMX_ERR_OVERFLOW. @received is then valid, so the members can grow
 * their buffers and call again. A member that had room has its data, and the @dest of any other is
 * unchanged.
 *
 * Completion: On return the caller's @dest is complete, and its @source may be changed. For _nbi
 * and _on_stream, see shmemx_team_sync_nbi().
 *
 * Errors: The job ends if the members disagree, the root is out of range, a count overflows, or
 * buffers overlap that must not.
 *
 * See: docs/ai.md
 */

/**
 * DOC: shmemx_team_sync_nbi(3) - collectives that start now and finish later, or that threads share
 *
 * Routines: shmemx_team_sync_{nbi,on_stream},
 *   shmemx_TYPE_{broadcast,collect,fcollect,alltoall,alltoalls}[_nbi,_on_stream],
 *   shmemx_{broadcast,collect,fcollect,alltoall,alltoalls}mem_{nbi,on_stream}
 *
 * Arguments: The others are those of shmem_broadcast(), shmem_collect() and shmem_alltoall().
 *
 * A team's sync, and each collective that moves or combines data, has further forms. Their names
 * start with shmemx_ and have a suffix, and they take further arguments at the end. Those of the
 * reductions are listed in shmemx_reduce(), and those of the gathers in shmemx_gathermem(). The
 * routines here with no suffix are the standard's, for the 16-bit floating types.
 *
 * - _nbi starts the collective. It advances whatever the caller does next.
 * - _on_stream has it run when the stream gets there.
 * - _by_group is for reductions and scans. All threads of the group call it with the same
 *   arguments, and share the work.
 *
 * A team's collectives run in the order of their calls, whatever their forms and streams. So one
 * may take an earlier one's symmetric result as its source, and a blocking one first waits for
 * those before it. The members of one collective need not use the same form, and all forms give the
 * same bits.
 *
 * Return: _nbi and _on_stream return 0; -1 if the team is invalid; or SHMEMX_ERR_COMM if its
 * communicator has failed by then. After 0, what the blocking form would have returned comes from
 * shmemx_request_wait(), or from shmemx_stream_synchronize(). The other forms return as
 * shmem_broadcast() does.
 *
 * Completion: The buffers and tables are in use until shmemx_request_test() or
 * shmemx_request_wait() finds the request complete, or until the stream has passed the collective.
 * _by_group is complete on return.
 *
 * See: docs/ai.md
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

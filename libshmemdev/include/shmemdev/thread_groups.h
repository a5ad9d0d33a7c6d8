/* SPDX-License-Identifier: MIT */
/* Operations that a group of threads shares. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_THREAD_GROUPS_H
#define SHMEMDEV_THREAD_GROUPS_H

#include "defs.h"
#include "tables.h"

/**
 * typedef shmemx_thread_group_t - Where a fixed number of one PE's threads meet. The threads are
 * the program's; each gives its own rank, from 0, in every call.
 */
typedef struct shmemdev_thread_group *shmemx_thread_group_t;

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_thread_group_create() - Make a thread group. One thread calls it, and it is not collective.
 * @nthreads: How many threads it has, from 1 to 4096.
 *
 * Return: The group.
 */
shmemx_thread_group_t shmemx_thread_group_create(int nthreads);

/**
 * shmemx_thread_group_destroy() - Free a group, once all its threads have returned from its calls.
 * @group: The group. NULL is ignored.
 */
void shmemx_thread_group_destroy(shmemx_thread_group_t group);

/**
 * shmemx_thread_group_sync() - Wait for all threads of a group, and see their earlier stores.
 * @group: The group.
 * @rank: The caller's rank in it.
 */
void shmemx_thread_group_sync(shmemx_thread_group_t group, int rank);

/**
 * DOC: Typed routines of thread groups
 *
 * These take the arguments of the standard routine, which are the same in every thread, and then
 * the group and the caller's rank. The work starts when all threads have called, so each may have
 * written a part of the source, and none returns until all of it is done. Together they count as
 * one call of the standard routine on the default context. The reductions are in collectives.h.
 *
 * - shmemx_TYPE_{put,get,put_signal}_by_group, shmemx_{putmem,getmem,putmem_signal}_by_group
 */
/* clang-format off */
#define SHMEMDEV_SHARED(R, name, ...) \
	R name##_by_group(__VA_ARGS__, shmemx_thread_group_t group, int rank);
#define SHMEMDEV_SHARED_MOVES(S, N, T) \
	SHMEMDEV_SHARED(void, shmemx##N##_put##S, T *dest, const T *source, size_t nelems, int pe) \
	SHMEMDEV_SHARED(void, shmemx##N##_get##S, T *dest, const T *source, size_t nelems, int pe) \
	SHMEMDEV_SHARED(void, shmemx##N##_put##S##_signal, T *dest, const T *source, \
			size_t nelems, uint64_t *sig_addr, uint64_t sig_value, int sig_op, int pe)

SHMEMDEV_RMA_TYPES(SHMEMDEV_SHARED_MOVES, )
SHMEMDEV_SHARED_MOVES(mem, , void)
/* clang-format on */

SHMEMDEV_END_DECLS

#endif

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

/**
 * DOC: shmemx_thread_group_create(3) - share one operation among the threads of a PE
 *
 * All threads of a group make the same call, each with its own rank, and each does a part of the
 * work. Start the library with SHMEM_THREAD_MULTIPLE.
 *
 * Errors: The job ends if @nthreads or a rank is out of range, two threads give the same rank, or
 * the threads differ in their calls or in their other arguments.
 *
 * See: shmemx_reduce_by_group(), docs/accelerators.md
 */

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
 * shmemx_TYPE_{put,get,put_signal}_by_group(), shmemx_{putmem,getmem,putmem_signal}_by_group() -
 * Share a put or a get.
 *
 * Together the threads' calls count as one call of the standard routine on the default context.
 *
 * Arguments: The others are the same in every thread, and are those of shmem_put(), shmem_get() and
 * shmem_put_signal().
 *
 * Completion: The work starts when all threads have called, so each may have written a part of the
 * source. No thread returns until all parts are done. As with shmem_put(), a put is sure to have
 * arrived only after a quiet.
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

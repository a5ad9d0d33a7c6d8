/* SPDX-License-Identifier: MIT */
/* Counting semaphores. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_SEMAPHORES_H
#define SHMEMDEV_SEMAPHORES_H

#include "defs.h"

/**
 * typedef shmemx_sem_t - A semaphore in symmetric memory. Each PE's copy counts by itself: any PE
 * can post to it, and its owner's threads take from it.
 * @count: The units that it holds. Set it before the first use; zeros make an empty semaphore.
 */
typedef struct {
	uint64_t count;
} shmemx_sem_t;

/**
 * DOC: shmemx_sem_post(3) - counting semaphores
 *
 * Completion: A post is an atomic addition on the default context, so it has arrived after
 * shmem_quiet().
 *
 * Errors: The job ends if @pe is out of range or @sem is not symmetric.
 *
 * See: shmem_set_lock(), docs/ai.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_sem_post() - Do a shmem_fence(), and then add units to a PE's semaphore.
 * @sem: The semaphore.
 * @count: How many.
 * @pe: The semaphore's owner. Once that PE has taken the units, it sees what the caller had put to
 *      it on the default context before the post.
 */
void shmemx_sem_post(shmemx_sem_t *sem, uint64_t count, int pe);

/**
 * shmemx_sem_wait() - Wait until this PE's semaphore holds enough units, and take them at once.
 * @sem: The semaphore.
 * @count: How many.
 */
void shmemx_sem_wait(shmemx_sem_t *sem, uint64_t count);

/**
 * shmemx_sem_trywait() - Take units from this PE's semaphore if it holds enough.
 * @sem: The semaphore.
 * @count: How many.
 *
 * Return: 1 if it took them, and 0 if it took none.
 */
int shmemx_sem_trywait(shmemx_sem_t *sem, uint64_t count);

SHMEMDEV_END_DECLS

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The lock of a job that outlives its PEs. A dead PE's ticket could not be told from a living
 * one's, so this lock's word names the holder, and its queue is the waits that the PEs publish.
 */
#ifndef SHMEMDEV_ROBUST_LOCK_H
#define SHMEMDEV_ROBUST_LOCK_H

#include "progress/wait.h"

/* @waiter has been begun, on a bell that the release rings. See lock_acquire_until(). */
int robust_acquire(struct waiter *waiter, uint64_t *word, uint64_t object,
		   const uint64_t *deadline);
bool robust_try(const char *call, uint64_t *word, uint64_t object);

/* False if the lock was not set. */
bool robust_release(uint64_t *word);

#endif

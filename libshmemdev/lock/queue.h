/* SPDX-License-Identifier: MIT */
/*
 * The lock of a job on several hosts, where watching PE 0's word would flood the network. One half
 * of the long names, on PE 0, the last PE in the queue. The other is each PE's own link in it, on
 * which that PE waits for its predecessor to hand over.
 */
#ifndef SHMEMDEV_QUEUE_LOCK_H
#define SHMEMDEV_QUEUE_LOCK_H

#include "progress/wait.h"

/* @waiter has been begun, on the PE's own bell. */
void queue_lock_acquire(struct waiter *waiter, long *lock);
/* A place in the queue cannot be given up, so this takes none. Returns 0 or a SHMEMX_ERR_ code. */
int queue_lock_acquire_until(struct waiter *waiter, long *lock, uint64_t deadline);
bool queue_lock_try(const char *call, long *lock);
/* False if this PE does not hold it. */
bool queue_lock_release(struct waiter *waiter, long *lock);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Tickets of a lock whose owners have stopped waiting. A ticket cannot be handed back, so its owner
 * leaves a note in the job file. Whoever removes the note, by an atomic exchange, has the ticket:
 * the owner, to wait again, or a releaser, to pass the lock on.
 */
#ifndef SHMEMDEV_FORFEIT_H
#define SHMEMDEV_FORFEIT_H

#include "job/self.h"

/* @lock is a symmetric offset in all of these. */
void abandoned_leave(const char *call, uint64_t lock, uint32_t ticket);
bool abandoned_take(uint64_t lock, uint32_t ticket);

/* Takes back a ticket of our own. @serving is the lock's, from before the call. */
bool abandoned_resume(uint64_t lock, uint32_t serving, uint32_t *ticket);

/* Drops our notes on locks in a range of the heap that has been freed. */
void abandoned_forget(uint64_t offset, uint64_t bytes);

/* Sequentially consistent, against the owner's last look at the lock. */
ALWAYS_INLINE bool abandoned_exist(void)
{
	return unlikely(load_ordered(&self.job.head->forfeits));
}

#endif

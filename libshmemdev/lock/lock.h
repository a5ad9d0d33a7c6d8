/* SPDX-License-Identifier: MIT */
/* First-come, first-served locks on a symmetric long. */
#ifndef SHMEMDEV_LOCK_H
#define SHMEMDEV_LOCK_H

#include <stdbool.h>
#include <stdint.h>

void lock_acquire(const char *call, long *lock);
/* Returns 0 with the lock, or a SHMEMX_ERR_ code without. */
int lock_acquire_until(const char *call, long *lock, uint64_t deadline);
bool lock_try(const char *call, long *lock);
void lock_release(const char *call, long *lock);

#endif

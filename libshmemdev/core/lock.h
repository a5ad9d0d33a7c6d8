/* SPDX-License-Identifier: MIT */
/* First-come, first-served locks on a symmetric long. */
#ifndef SHMEMDEV_LOCK_H
#define SHMEMDEV_LOCK_H

#include <stdbool.h>

void lock_acquire(const char *call, long *lock);
bool lock_try(const char *call, long *lock);
void lock_release(const char *call, long *lock);

#endif

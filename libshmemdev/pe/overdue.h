/* SPDX-License-Identifier: MIT */
/* What happens when a wait goes on for too long: one report, or with a time limit an error. */
#ifndef SHMEMDEV_OVERDUE_H
#define SHMEMDEV_OVERDUE_H

#include "pe/wait.h"

/* Called between sleeps. Does not return if SHMEMDEV_TIMEOUT has passed. */
void overdue_check(struct waiter *waiter, uint64_t now);

#endif

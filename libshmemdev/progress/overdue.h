/* SPDX-License-Identifier: MIT */
/* What happens when a wait goes on for too long: one report, or with a time limit an error. */
#ifndef SHMEMDEV_OVERDUE_H
#define SHMEMDEV_OVERDUE_H

#include "progress/wait.h"

/* Called between sleeps. It may call the error handler, or end the job. */
void overdue_check(struct waiter *waiter, uint64_t now);

/* Called at the end of a wait that has slept. */
void overdue_forget(struct waiter *waiter);

#endif

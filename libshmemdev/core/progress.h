/* SPDX-License-Identifier: MIT */
/*
 * The thread that advances non-blocking collectives and messages while the program is elsewhere.
 * Without it, a PE that computes, or waits for anything else, could hold the others up for ever.
 */
#ifndef SHMEMDEV_PROGRESS_H
#define SHMEMDEV_PROGRESS_H

#include <sched.h>

/* @spare are CPUs to which no PE is bound, and may be none. */
void progress_open(const cpu_set_t *spare);
/* Waits for all that was started. */
void progress_close(const char *call);

/* Follows the start of an operation. The first call starts the thread. */
void progress_kick(const char *call);

#endif

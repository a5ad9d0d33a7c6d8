/* SPDX-License-Identifier: MIT */
/*
 * The monitor is a thread that sleeps for as long as the PE is in its job. When the job ends,
 * or the launcher dies, it flushes the PE's output and exits, whatever the program is doing. It
 * also holds the PE's life word, by which others learn of the PE's death.
 */
#ifndef SHMEMDEV_MONITOR_H
#define SHMEMDEV_MONITOR_H

#include <stdbool.h>

/* @on_watch: no oshrun is there to notice the death of another PE of the job file. */
void monitor_start(const char *call, bool on_watch);
void monitor_stop(void);

#endif

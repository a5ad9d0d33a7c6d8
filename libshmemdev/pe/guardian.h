/* SPDX-License-Identifier: MIT */
/*
 * The guardian is a thread that sleeps for as long as the PE is in its job. When the job ends,
 * or the launcher dies, it flushes the PE's output and exits, whatever the program is doing. It
 * also holds the PE's life word, by which others learn of the PE's death.
 */
#ifndef SHMEMDEV_GUARDIAN_H
#define SHMEMDEV_GUARDIAN_H

#include <stdbool.h>

/* @on_watch: no oshrun is there to notice the death of another PE of the job file. */
void guardian_start(const char *call, bool on_watch);
void guardian_stop(void);

#endif

/* SPDX-License-Identifier: MIT */
/* The one reader of the status layout: it turns the records into words, and trusts none. */
#ifndef SHMEMDEV_REPORT_H
#define SHMEMDEV_REPORT_H

#include "status/jobfile.h"

/* Copies record @slot of PE @rank, with its text made safe; false if it holds no wait. */
bool report_read_wait(const struct jobfile *job, int rank, int slot,
		      struct shmemdev_status_wait *wait);

/* The same for the longest wait of PE @rank. */
bool report_longest_wait(const struct jobfile *job, int rank, struct shmemdev_status_wait *wait);

/* Appends "exited with status 3" or "was killed by signal 9 (SIGKILL)". */
void report_ending(char *text, size_t size, int wstatus);

#endif

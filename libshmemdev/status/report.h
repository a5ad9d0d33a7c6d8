/* SPDX-License-Identifier: MIT */
/* The one reader of the status layout: it turns the records into words, and trusts none. */
#ifndef SHMEMDEV_REPORT_H
#define SHMEMDEV_REPORT_H

#include "status/jobfile.h"

/* Makes an empty private copy, for the caller to fill. False if there is no memory. */
bool report_make_copy(struct jobfile *copy, int npes, int records);
/* Once it has its records, copies their further waits from its descriptor, as far as memory allows. */
void report_copy_more_waits(struct jobfile *job);
void report_free_copy(struct jobfile *job);

/* Copies PE @rank's first wait from record *@slot on, with its text made safe, and moves past it. */
bool report_next_wait(const struct jobfile *job, int rank, int *slot,
		      struct shmemdev_status_wait *wait);

#define for_each_wait(job, rank, wait) \
	for (int slot_ = 0; report_next_wait(job, rank, &slot_, wait);)

/* The same for the longest wait of PE @rank. */
bool report_longest_wait(const struct jobfile *job, int rank, struct shmemdev_status_wait *wait);

/* Appends "exited with status 3" or "was killed by signal 9 (SIGKILL)". */
void report_ending(char *text, size_t size, int wstatus);

#endif

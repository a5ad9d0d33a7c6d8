/* SPDX-License-Identifier: MIT */
/* The symmetric heap. All but the first three calls are collective over the living PEs. */
#ifndef SHMEMDEV_CORE_HEAP_H
#define SHMEMDEV_CORE_HEAP_H

#include "job/job.h"

int heap_open(struct job *job, const char *call);
void heap_report_leaks(struct job *job, const char *call);
void heap_close(struct job *job);

/* These return NULL on every PE when any lacks the room (and one says so) or has died, and after an error. */
void *heap_allocate(struct job *job, const char *call, size_t size, size_t align, bool zeroed);
void *heap_reallocate(struct job *job, const char *call, void *block, size_t size);
/* Returns 0 or JOB_FAILED. */
int heap_free(struct job *job, const char *call, void *block);

struct coll;

/*
 * Follows a barrier that has returned COLL_DISPUTED, once the caller has undone its change to the
 * heap. It carries out the frees, or leaves the largest size and alignment in @coll. Returns as a
 * collective does.
 */
COLD int heap_settle(struct coll *coll);

#endif

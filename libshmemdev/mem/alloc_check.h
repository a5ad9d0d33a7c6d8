/* SPDX-License-Identifier: MIT */
/*
 * Checked mode's record of the heap: each allocation's exact size, and who made and freed it. A
 * gap follows each, and freed ones are held back for a while, so that a stray access hits no other.
 * Those that return int give 0 or JOB_FAILED.
 */
#ifndef SHMEMDEV_MEM_ALLOC_CHECK_H
#define SHMEMDEV_MEM_ALLOC_CHECK_H

#include "job/job.h"
#include "mem/allocator.h"

int alloc_check_open(struct job *job, const char *call);
void alloc_check_close(struct job *job);

/* In place of allocator_take(). It is also false after an error. */
bool alloc_check_take(struct job *job, const char *call, size_t size, size_t align, size_t *offset);

/* Returns whether the block is held back. If not, the caller gives it to the allocator. */
bool alloc_check_retire(struct job *job, size_t offset, bool may_hold);

/* The size that was asked for. If the block has been freed, it fails the job and returns 0. */
size_t alloc_check_size_of(struct job *job, const char *call, size_t offset);

void alloc_check_report_leaks(struct job *job, const char *call);

COLD int alloc_check(struct job *job, const char *call, const void *address, size_t bytes);
/* The same for the word of an atomic, which must also be aligned. */
COLD int alloc_check_word(struct job *job, const char *call, const void *address, size_t bytes);

/* In checked mode, a range that starts in the heap must lie within one allocation. */
ALWAYS_INLINE int alloc_require(struct job *job, const char *call, const void *address,
				size_t bytes)
{
	return unlikely(job->checked) ? alloc_check(job, call, address, bytes) : 0;
}

#endif

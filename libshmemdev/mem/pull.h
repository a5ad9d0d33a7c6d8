/* SPDX-License-Identifier: MIT */
/*
 * Copying from the private memory of another PE of this host, by the kernel. The owner lends a
 * range, tells the reader of the lease, and ends it once the reader is done.
 *
 * There are two ways. process_vm_readv() costs the owner nothing, but takes the right to debug it,
 * which Yama, a container or the program itself may deny at any time. A region needs the module. A
 * PE lends in the first way that has not been refused, and the caller has the stage ready for when
 * none is left.
 */
#ifndef SHMEMDEV_MEM_PULL_H
#define SHMEMDEV_MEM_PULL_H

#include "mem/window.h"

/* What a reader needs to know */
struct lease {
	uint64_t key; /* of the region, or 0 */
	uint64_t address; /* in the region, or in the owner's address space */
};

/* Those that are left, as bits of enum pull_ways */
static inline unsigned int pull_ways(const struct job *job)
{
	return load_relaxed(&job->window->pull_ways);
}

/* This PE will not lend in the @refused ways again. */
void pull_give_up(struct job *job, const char *call, unsigned int refused);

enum lending {
	LEND_DONE,
	LEND_PUT_OFF, /* it takes system calls, and the caller was not sure of the need */
	LEND_REFUSED,
};

/* Fills in @lease, for the byte at @start. It lasts until pull_end_lease() on @held. */
enum lending pull_lend(struct job *job, const void *start, size_t bytes, bool sure,
		       struct lease *lease, struct region **held);

/* For the thread that has lent. Any other uses region_drop(). */
static inline void pull_end_lease(struct job *job, struct region **held)
{
	if (load_relaxed(held))
		region_drop(job, held);
}

/* Returns 0, or the way that was refused. The job may have failed as well. */
unsigned int pull_private(struct job *job, const char *call, int pe, char *dest, struct lease lease,
			  size_t bytes);

#endif

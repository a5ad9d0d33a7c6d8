/* SPDX-License-Identifier: MIT */
/*
 * The module's regions: ranges of private memory that the job's other PEs on this host may read.
 * A region lasts for one collective, unless the program has registered a buffer around it. That
 * buffer's region is made when a collective first needs it, and kept. Any thread may call these.
 */
#ifndef SHMEMDEV_MEM_REGION_H
#define SHMEMDEV_MEM_REGION_H

#include "engine/engine.h"
#include "job/job.h"

struct region;

struct regions {
	pthread_mutex_t lock; /* for @registered, each region, and each pointer that holds one */
	void *registered; /* a tree of regions that do not overlap */

	pthread_mutex_t read_lock; /* for the rest */
	void *engine; /* NULL until the first read */
	struct ring ring;
};

/*
 * Sets @held to a region that has the range in it, at @offset. Returns false if there can be none,
 * as at the user's limit, or after an error of the job.
 */
bool region_hold(struct job *job, const void *start, size_t bytes, struct region **held,
		 uint64_t *key, uint64_t *offset);
/* Clears @held, which may be NULL already. The last user revokes the region. */
void region_drop(struct job *job, struct region **held);
/* After false, @dest may be filled in another way, unless the job has failed. */
bool region_read(struct job *job, const char *call, void *dest, uint64_t key, uint64_t offset,
		 size_t bytes);

/* These return 0 or JOB_FAILED, and work on any backend. */
int region_register(struct job *job, const char *call, const void *start, size_t bytes);
int region_unregister(struct job *job, const char *call, const void *start);

/* Precedes leaving the module's job, which would not wait for readers. */
void regions_close(struct job *job);

#endif

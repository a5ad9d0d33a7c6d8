/* SPDX-License-Identifier: MIT */
/*
 * The windows of this process's GPU spaces, from which no CPU can load. The table is the process's,
 * as a buffer of one job's space may be given to a routine of another job. Any thread may call these.
 */
#ifndef SHMEMDEV_MEM_GPU_RANGES_H
#define SHMEMDEV_MEM_GPU_RANGES_H

#include "job/job.h"
#include "plugin/gpu.h"

struct gpu_range {
	const char *start;
	size_t bytes;
	const struct gpu_ops *ops;
	struct gpu *gpu;
	struct gpu_range *next;
};

extern HIDDEN struct gpu_range *gpu_ranges;

/* Takes no lock. */
ALWAYS_INLINE bool gpu_ranges_exist(void)
{
	return unlikely(load_relaxed(&gpu_ranges));
}

void gpu_range_add(struct gpu_range *range);
/* Returns once no copy uses @range, which need not have been added. */
void gpu_range_remove(struct gpu_range *range);

/* In a forked child, which cannot use the driver, and may get other memory at those addresses */
void gpu_ranges_forget_parent(void);

/* How many bytes of its window lie from @address on; 0 if it is in none */
size_t gpu_range_room(const void *address);

/* These return 0 or JOB_FAILED. One end of @copy, which is @address, is in a window. */
int gpu_range_copy(struct job *job, const char *call, const void *address,
		   const struct gpu_copy *copy);

/* For an argument that the CPU has to read or write */
static inline int require_host_memory(struct job *job, const char *call, const char *name,
				      const void *address)
{
	if (!gpu_ranges_exist() || !gpu_range_room(address))
		return 0;
	return job_fail(job, call, "%s at %p is in a GPU space, and must be in host memory", name,
			address);
}

#endif

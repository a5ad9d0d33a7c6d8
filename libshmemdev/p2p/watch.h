/* SPDX-License-Identifier: MIT */
/* Waits and tests on this PE's own memory. Those that return int give 0 or JOB_FAILED. */
#ifndef SHMEMDEV_P2P_WATCH_H
#define SHMEMDEV_P2P_WATCH_H

#include <stdlib.h>

#include "coll/group.h"
#include "mem/alloc_check.h"
#include "progress/wait.h"
#include "shmemdev/defs.h"

/* An integer type: its size in bytes, negated if it is signed. */
#define WIDTH_OF(T) ((T)-1 < 1 ? -(int)sizeof(T) : (int)sizeof(T))

struct watch {
	struct job *job;
	const char *call;
	const void *ivars;
	size_t nelems;
	const int *status;
	int width;
	int cmp;
	uint64_t value; /* widened, like what watch_load() returns */
	const void *values; /* one for each element, or NULL to use @value */
};

/* Acquires what the writer released with its fence, quiet or signal. */
ALWAYS_INLINE uint64_t watch_load(const void *array, size_t i, int width)
{
	switch (width) {
	case -2:
		return (uint64_t)load_acquire((const int16_t *)array + i);
	case 2:
		return load_acquire((const uint16_t *)array + i);
	case -4:
		return (uint64_t)load_acquire((const int32_t *)array + i);
	case 4:
		return load_acquire((const uint32_t *)array + i);
	default:
		return load_acquire((const uint64_t *)array + i);
	}
}

ALWAYS_INLINE bool watch_holds(uint64_t seen, int cmp, uint64_t value, int width)
{
	bool less = width < 0 ? (int64_t)seen < (int64_t)value : seen < value;

	return cmp & (seen == value ? SHMEM_CMP_EQ : less ? SHMEM_CMP_LT : SHMEM_CMP_GT);
}

ALWAYS_INLINE int watch_require(struct job *job, const char *call, int cmp, const void *ivars,
				size_t nelems, int width)
{
	if (unlikely(cmp < SHMEM_CMP_LT || cmp > SHMEM_CMP_GE))
		return job_fail(job, call, "%d is not one of the SHMEM_CMP_ constants", cmp);
	return alloc_require(job, call, ivars, size_mul(nelems, (size_t)abs(width)));
}

/*
 * Waits for one element, and gives the value that satisfied it to @seen, if that is not NULL. With a
 * @deadline it can also return a SHMEMX_ERR_ code.
 */
int watch_until(const struct watch *watch, const uint64_t *deadline, uint64_t *seen);

/* The same for one that member @rank is to write, or any. It fails the job if that has gone. */
int watch_member(const struct watch *watch, const struct group *group, int rank, uint64_t deadline);

enum watch_mode {
	WATCH_TEST,
	WATCH_WAIT
};

/* These give what the routines of their names return as @result. */
int watch_all(const struct watch *watch, enum watch_mode mode, size_t *result);
int watch_any(const struct watch *watch, enum watch_mode mode, size_t *result);
int watch_some(const struct watch *watch, enum watch_mode mode, size_t *indices, size_t *result);

#endif

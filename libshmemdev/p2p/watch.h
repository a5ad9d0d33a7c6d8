/* SPDX-License-Identifier: MIT */
/* Waits and tests on this PE's own memory. */
#ifndef SHMEMDEV_WATCH_H
#define SHMEMDEV_WATCH_H

#include <stdlib.h>

#include "mem/alloc_check.h"
#include "progress/wait.h"
#include "shmemdev/defs.h"

/* An integer type: its size in bytes, negated if it is signed. */
#define WIDTH_OF(T) ((T)-1 < 1 ? -(int)sizeof(T) : (int)sizeof(T))

struct watch {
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

ALWAYS_INLINE void watch_require(const char *call, int cmp, const void *ivars, size_t nelems,
				 int width)
{
	self_require_running(call);
	alloc_require(call, ivars, size_mul(nelems, (size_t)abs(width)));
	if (unlikely(cmp < SHMEM_CMP_LT || cmp > SHMEM_CMP_GE))
		self_fail(call, "%d is not one of the SHMEM_CMP_ constants", cmp);
}

ALWAYS_INLINE bool watch_test(const char *call, const void *ivar, int width, int cmp,
			      uint64_t value)
{
	PROFILE_SPAN(call, PROFILE_OTHER, 0);

	watch_require(call, cmp, ivar, 1, width);
	if (watch_holds(watch_load(ivar, 0, width), cmp, value, width))
		return true;
	wait_note_poll();
	return false;
}

/* Returns the value that satisfied the comparison. */
uint64_t watch_wait(const void *ivar, int cmp, uint64_t value, int width, const char *call);

/* Returns 0 or a SHMEMX_ERR_ code. */
int watch_wait_until(const char *call, const void *ivar, int width, int cmp, uint64_t value,
		     uint64_t deadline);

enum watch_mode {
	WATCH_TEST,
	WATCH_WAIT
};

bool watch_all(const struct watch *watch, enum watch_mode mode);
size_t watch_any(const struct watch *watch, enum watch_mode mode);
size_t watch_some(const struct watch *watch, enum watch_mode mode, size_t *indices);

#endif

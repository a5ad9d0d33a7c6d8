/* SPDX-License-Identifier: MIT */
/* Time, in nanoseconds. */
#ifndef SHMEMDEV_CLOCK_H
#define SHMEMDEV_CLOCK_H

#include <stdint.h>
#include <time.h>

#define USEC UINT64_C(1000)
#define MSEC UINT64_C(1000000)
#define SEC UINT64_C(1000000000)

static inline uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * SEC + (uint64_t)now.tv_nsec;
}

/* From 0 to a century */
static inline uint64_t clock_span(double seconds)
{
	return seconds > 0 ? (uint64_t)((seconds < 3.2e9 ? seconds : 3.2e9) * SEC) : 0;
}

static inline struct timespec clock_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / SEC), .tv_nsec = (long)(ns % SEC) };
}

static inline void clock_sleep(uint64_t ns)
{
	struct timespec span = clock_timespec(ns);

	nanosleep(&span, NULL);
}

/*
 * Looks at @condition until it holds, for @patience at most. It is for reporting a failure, when
 * the job's own waits no longer work and no peer can be relied on.
 */
#define clock_wait_for(condition, patience)                                                     \
	for (uint64_t until_ = clock_now() + (patience); !(condition) && clock_now() < until_;) \
	clock_sleep(100 * USEC)

#endif

/* SPDX-License-Identifier: MIT */
/* The profiler's counters and regions. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_PUBLIC_PROFILE_H
#define SHMEMDEV_PUBLIC_PROFILE_H

#include "defs.h"

/**
 * struct shmemx_counters - What this PE has done since shmem_init(), in all its threads.
 * @size: The caller sets it to sizeof(struct shmemx_counters), which may grow.
 * @puts: Calls of the put routines.
 * @put_bytes: What they moved.
 * @gets: Calls of the get routines.
 * @get_bytes: What they moved.
 * @atomics: Calls of atomics and of signal updates.
 * @collectives: Calls of collectives, allocation included.
 * @library_ns: Time in the library.
 * @stalled_ns: The part of that spent waiting.
 */
struct shmemx_counters {
	size_t size;
	uint64_t puts;
	uint64_t put_bytes;
	uint64_t gets;
	uint64_t get_bytes;
	uint64_t atomics;
	uint64_t collectives;
	uint64_t library_ns;
	uint64_t stalled_ns;
};

/**
 * DOC: shmemx_region_begin(3) - name stretches of work for the profiler, and read its counters
 *
 * These routines are local. They need shmem_init(). A program does not have to call them for oshrun
 * --profile and --trace to work.
 *
 * Errors: The job ends if @label is NULL, or the size in @counters has not been set. A profiled job
 * also ends if regions nest too deep, or a thread ends one that it has not begun.
 *
 * See: docs/profiling.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_counters_get() - Read this PE's counters.
 * @counters: Receives them.
 *
 * Return: 0; or -1, with all counters 0, if none are kept. They are kept under SHMEMDEV_PROFILE=1
 * and under oshrun --profile.
 */
int shmemx_counters_get(struct shmemx_counters *counters);

/**
 * shmemx_region_begin() - Start a stretch of this thread's work, for the profile and the trace.
 * @label: Its name, of which 63 bytes are kept.
 *
 * Regions can nest 32 deep. They cost only a call when the job is not profiled.
 */
void shmemx_region_begin(const char *label);

/** shmemx_region_end() - End this thread's innermost region. */
void shmemx_region_end(void);

SHMEMDEV_END_DECLS

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Records where a PE's time goes. A routine makes a span of itself; of nested ones, only the
 * outermost counts. Puts, gets and atomics do so on the slow path, to which profiling sends them.
 */
#ifndef SHMEMDEV_PROFILE_H
#define SHMEMDEV_PROFILE_H

#include "job/self.h"

/* NULL unless this PE is profiled */
extern HIDDEN struct profile *profile;

void profile_open(const char *call);
void profile_close(void);

/* @pe is the target, or -1. Returns true. */
bool profile_enter(const char *call, enum profile_kind kind, uint64_t bytes, int pe);
void profile_leave(void);

ALWAYS_INLINE void profile_end_span(const bool *entered)
{
	if (unlikely(*entered))
		profile_leave();
}

/* A declaration, whose span lasts to the end of its block. */
#define PROFILE_SPAN(call, kind, bytes)                                   \
	bool profile_entered __attribute__((cleanup(profile_end_span))) = \
		unlikely(profile) && profile_enter(call, kind, bytes, -1)

/* The current span is a part of a routine that makes its own, and so is no call. */
void profile_uncount(void);

/* The rest need @profile. A write is what a PE that waits on its memory may have waited for. */
void profile_transfer(int pe, uint64_t bytes, bool writes);

/* Adds to the time that the calling thread has waited, and returns all of it. */
uint64_t profile_stall(uint64_t time);
void profile_blame(int pe, uint64_t time);

void profile_region_begin(const char *call, const char *label);
void profile_region_end(const char *call);

#endif

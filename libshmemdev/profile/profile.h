/* SPDX-License-Identifier: MIT */
/*
 * Records where a PE's time goes. A routine makes a span of itself; of nested ones, only the
 * outermost counts. Puts, gets and atomics do so on the slow path, to which profiling sends them.
 */
#ifndef SHMEMDEV_PROFILE_H
#define SHMEMDEV_PROFILE_H

#include "job/job.h"

#define PROFILE_CACHE_SLOTS (4 * PROFILE_ROUTINES)

struct profiler {
	struct profile *record;
	int links; /* that it has room for */
	struct profile_event *events;
	uint64_t most_events;
	uint64_t origin; /* when the process's first job had started */
	struct var from, until, region, shortest; /* which events the trace is to have */
	uint64_t clock_cost; /* what a span measures when it has nothing in it */
	struct clock_reading readings[2]; /* see struct profile_cover */
	unsigned int arrivals; /* at collectives */
	pthread_mutex_t lock; /* for new entries and sites */
	/* Finds a routine's entry without the lock. Each slot is filled once, @call last. */
	struct {
		const char *call;
		ptrdiff_t entry;
	} cache[PROFILE_CACHE_SLOTS];
	struct site_stack stacks[PROFILE_SITES];
};

/* Sets job->profiler, if this PE is to be profiled. */
int profile_open(struct job *job, const char *call);
void profile_close(struct job *job);
/* In a forked child, whose jobs must not add to its parent's record */
void profile_forget_parent(void);

/* @pe is the target, or -1. Returns true. */
bool profile_enter(struct job *job, const char *call, enum profile_kind kind, uint64_t bytes,
		   int pe);
void profile_leave(void);

ALWAYS_INLINE void profile_end_span(const bool *entered)
{
	if (unlikely(*entered))
		profile_leave();
}

/* A declaration, whose span lasts to the end of its block. */
#define PROFILE_SPAN(job, call, kind, bytes)                                      \
	bool profile_entered __attribute__((cleanup(profile_end_span), unused)) = \
		unlikely((job)->profiler) && profile_enter(job, call, kind, bytes, -1)

/* The current span is a part of a routine that makes its own, and so is no call. */
void profile_uncount(void);

/* The rest need a profiler. A write is what a PE that waits on its memory may have waited for. */
void profile_transfer(struct job *job, int pe, uint64_t bytes, bool writes);

/* Adds to the time that the calling thread has waited, and returns all of it. */
uint64_t profile_stall(uint64_t time);
void profile_blame(struct job *job, int pe, uint64_t time);

int profile_region_begin(struct job *job, const char *call, const char *label);
int profile_region_end(struct job *job, const char *call);

/* In table.c: these find, or make, a record. @call is remembered by its address. */
struct profile_entry *profile_routine(struct profiler *profiler, const char *call,
				      enum profile_kind kind);
struct profile_entry *profile_region(struct profiler *profiler, const char *label);
/* Adds @time to the site from which the calling thread entered @routine, if there is room. */
void profile_charge_site(struct profiler *profiler, const struct profile_entry *routine,
			 uint64_t time);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The flat barrier's usual case, inlined: all members come soon, and in the same call. Whatever a
 * PE does between two barriers holds the others up, and here that is a few instructions.
 */
#ifndef SHMEMDEV_QUICK_H
#define SHMEMDEV_QUICK_H

#include "coll/backlog.h"
#include "coll/barrier.h"

/* Whether the functions below may stand in for the driver. */
ALWAYS_INLINE bool fast_applies(const struct group *group)
{
	return likely(group->flat && !profile && !has_backlog(group));
}

/* Spins until the turn is over. If it returns false, the driver must finish the wait. */
ALWAYS_INLINE bool fast_await(struct group *group, uint64_t turn, const uint64_t *counter,
			      uint64_t expected)
{
	for (unsigned int spins = self.spins / 4; load_acquire(counter) != expected; spins--) {
		if (unlikely(!spins))
			return false;
		cpu_relax();
	}
	group->epoch = turn + 1;
	return true;
}

/* flat_arrive() and fast_await(), with nothing on the stack */
ALWAYS_INLINE bool fast_meet(struct group *group, uint64_t signal)
{
	uint64_t turn = group->epoch, *counter = &group->home->arrivals[turn & 1];
	uint64_t expected = group->expected[turn & 1] + signal * (uint64_t)group->size;
	struct bell *bell = &group->home->bell;

	group->expected[turn & 1] = expected;
	if (fetch_add(counter, signal) + signal != expected)
		return fast_await(group, turn, counter, expected);
	group->epoch = turn + 1;
	bell_ring(bell);
	return true;
}

/* Arrives, unless we have. If it returns false, the driver must finish the synchronisation. */
ALWAYS_INLINE bool fast_pass(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t turn = group->epoch;

	coll->phase = coll->phase ? !fast_await(group, turn, &group->home->arrivals[turn & 1],
						group->expected[turn & 1]) :
				    !fast_meet(group, coll->signal);
	return !coll->phase;
}

ALWAYS_INLINE bool fast_try(struct coll *coll)
{
	return fast_applies(coll->group) && fast_pass(coll);
}

/* Arrives ahead of fast_sync(), so that private work overlaps the wait. Returns whether it did. */
ALWAYS_INLINE bool fast_arrive(struct coll *coll)
{
	if (!fast_applies(coll->group))
		return false;
	flat_arrive(coll);
	return true;
}

/* In place of coll_sync() */
ALWAYS_INLINE void fast_sync(struct coll *coll)
{
	if (!fast_try(coll))
		coll_sync(coll);
}

#endif

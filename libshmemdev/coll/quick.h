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
ALWAYS_INLINE bool quick_applies(const struct group *group)
{
	return likely(group->flat && !profile && !has_backlog(group));
}

/* Spins until the turn is over. If it returns false, the driver must finish the wait. */
ALWAYS_INLINE bool quick_await(struct group *group, uint64_t turn, const uint64_t *counter,
			       uint64_t expected)
{
	for (unsigned int spins = self.spins / 4; load_acquire(counter) != expected; spins--) {
		if (unlikely(!spins))
			return false;
		cpu_relax();
	}
	group->turn = turn + 1;
	return true;
}

/* flat_arrive() and quick_await(), with nothing on the stack */
ALWAYS_INLINE bool quick_meet(struct group *group, uint64_t signal)
{
	uint64_t turn = group->turn, *counter = &group->home->arrivals[turn & 1];
	uint64_t expected = group->expected[turn & 1] + signal * (uint64_t)group->size;
	struct bell *bell = &group->home->bell;

	group->expected[turn & 1] = expected;
	if (fetch_add(counter, signal) + signal != expected)
		return quick_await(group, turn, counter, expected);
	group->turn = turn + 1;
	bell_ring(bell);
	return true;
}

/* Arrives, unless we have. If it returns false, the driver must finish the synchronisation. */
ALWAYS_INLINE bool quick_pass(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t turn = group->turn;

	coll->phase = coll->phase ? !quick_await(group, turn, &group->home->arrivals[turn & 1],
						 group->expected[turn & 1]) :
				    !quick_meet(group, coll->signal);
	return !coll->phase;
}

ALWAYS_INLINE bool quick_try(struct coll *coll)
{
	return quick_applies(coll->group) && quick_pass(coll);
}

/* Arrives ahead of quick_sync(), so that private work overlaps the wait. Returns whether it did. */
ALWAYS_INLINE bool quick_arrive(struct coll *coll)
{
	if (!quick_applies(coll->group))
		return false;
	flat_arrive(coll);
	return true;
}

/* In place of coll_sync() */
ALWAYS_INLINE void quick_sync(struct coll *coll)
{
	if (!quick_try(coll))
		coll_sync(coll);
}

#endif

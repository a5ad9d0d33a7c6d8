/* SPDX-License-Identifier: MIT */
/*
 * The barrier algorithms. Each is called until it returns true, and keeps its place in the
 * collective's @phase. Each releases the caller's stores to every member, and acquires theirs.
 */
#ifndef SHMEMDEV_BARRIER_H
#define SHMEMDEV_BARRIER_H

#include "coll/coll.h"

/* Everyone adds to one counter. It is the fastest for few PEs, and when they share CPUs. */
ALWAYS_INLINE bool barrier_flat(struct coll *coll)
{
	struct group *group = coll->group;
	uint64_t *counter = &group->home->arrivals[group->turn & 1];
	uint64_t *expected = &group->expected[group->turn & 1];
	bool arriving = !coll->phase;
	uint64_t seen;

	if (arriving) {
		coll->phase = 1;
		*expected += coll->signal * (uint64_t)group->size;
		/* Releases our stores to, and acquires those of, every member: see the load. */
		seen = fetch_add(counter, coll->signal) + coll->signal;
	} else {
		seen = load_acquire(counter);
	}
	if ((seen ^ *expected) & ARRIVAL_MASK)
		return false;
	if (arriving)
		bell_ring(&group->home->bell);
	if (unlikely(seen != *expected))
		coll_fail_mismatch(coll);
	return true;
}

bool barrier_tree(struct coll *coll);
bool barrier_dissemination(struct coll *coll);

/* It also returns true with the group's @error set, and then does so on every member. */
bool barrier_roll_call(struct coll *coll);

/* Sets the group's @error, and returns true, if any member is dead or in a recovery. */
bool barrier_is_deserted(struct group *group);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The barrier algorithms. Each is called until it returns true, and keeps its place in the
 * collective's @phase. Each releases the caller's stores to every member, and acquires theirs.
 */
#ifndef SHMEMDEV_BARRIER_H
#define SHMEMDEV_BARRIER_H

#include "coll/coll.h"

/* Returns the counter. The last to arrive wakes the others. */
ALWAYS_INLINE uint64_t flat_arrive(struct coll *coll)
{
	struct group *group = coll->group;
	struct sync_block *home = group->home;
	uint64_t parity = group->epoch & 1, signal = coll->signal;
	uint64_t expected = group->expected[parity] + signal * (uint64_t)group->size, seen;

	group->expected[parity] = expected;
	coll->phase = 1;
	/* Releases our stores to, and acquires those of, every member: see the loads of the counter. */
	seen = fetch_add(&home->arrivals[parity], signal) + signal;
	if (!((seen ^ expected) & ARRIVAL_MASK))
		bell_ring(&home->bell);
	return seen;
}

/* Everyone adds to one counter. It is the fastest for few PEs, and when they share CPUs. */
ALWAYS_INLINE bool barrier_flat(struct coll *coll)
{
	const struct group *group = coll->group;
	uint64_t parity = group->epoch & 1;
	uint64_t seen =
		coll->phase ? load_acquire(&group->home->arrivals[parity]) : flat_arrive(coll);

	if ((seen ^ group->expected[parity]) & ARRIVAL_MASK)
		return false;
	if (unlikely(seen != group->expected[parity]))
		coll_fail_mismatch(coll);
	return true;
}

bool barrier_tree(struct coll *coll);
bool barrier_dissemination(struct coll *coll);
/* In spread.c. It also completes the puts that members have sent to other hosts. */
bool barrier_hosts(struct coll *coll);

/* It also returns true with the group's @error set, and then does so on every member. */
bool barrier_fault_tolerant(struct coll *coll);

/* Ask before looking for the member's signal: one that has signalled may be lost afterwards. */
bool barrier_has_lost(const struct group *group, int rank);

/* Returns @lost, and then sets the group's @error. */
bool barrier_gives_up(struct group *group, bool lost);

#endif

/* SPDX-License-Identifier: MIT */
/* The semaphores of a sync block, and the barrier that members or hosts make of them. */
#ifndef SHMEMDEV_DISSEMINATE_H
#define SHMEMDEV_DISSEMINATE_H

#include "coll/coll.h"

static inline bool take_signals(struct coll *coll, int round, uint64_t count)
{
	struct group *group = coll->group;
	uint64_t *word = &group_words(coll->call, group, group->rank)->round[round];
	uint64_t signals = (coll->signal + group->salt) * count;
	uint64_t pending = load_acquire(word) - (group->psync ? 0 : group->consumed[round]);

	if ((pending & ARRIVAL_MASK) < count)
		return false;
	/* A sender that has signalled twice has passed this barrier, so all calls matched. */
	if ((pending & ARRIVAL_MASK) == count && pending != signals)
		coll_fail_mismatch(coll);
	if (group->psync)
		fetch_add(word, -signals);
	else
		group->consumed[round] += signals;
	return true;
}

static inline void give_signal(struct coll *coll, int rank, int round)
{
	const struct group *group = coll->group;

	/* Pairs with the load in take_signals(). */
	fetch_add(&group_words(coll->call, group, rank)->round[round], coll->signal + group->salt);
	bell_ring_for(group_peer(group, rank)->bell, OFFSET_SYNC);
}

/*
 * In round r, each of @count parties has @give signal the one 2^r ahead, and waits for the one 2^r
 * behind. The rounds take the phases from @first on.
 */
ALWAYS_INLINE bool disseminate(struct coll *coll, int count, int ours,
			       void (*give)(struct coll *coll, int party, int round), int first)
{
	for (; 1 << ((coll->phase - first) / 2) < count; coll->phase++) {
		int round = (coll->phase - first) / 2;

		if ((coll->phase - first) % 2 == 0)
			give(coll, (ours + (1 << round)) % count, round);
		else if (!take_signals(coll, round, 1))
			return false;
	}
	return true;
}

#endif

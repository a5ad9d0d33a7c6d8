/* SPDX-License-Identifier: MIT */
/* The barrier algorithms, and the parts that two of them share. */
#ifndef SHMEMDEV_COLL_BARRIER_H
#define SHMEMDEV_COLL_BARRIER_H

#include "coll/steps.h"

extern const struct barrier_ops flat_barrier, tree_barrier, dissemination_barrier,
	fault_tolerant_barrier, hierarchical_barrier;

/*
 * A team's combining tree. Members meet within a cache, then a NUMA node, then a package, so that
 * each of those sends one member across the next boundary.
 */
#define TREE_CHILDREN 4

struct tree_step {
	struct tree_node *node;
	uint64_t children;
};

/* One member's way to the root. 4,096 members need 6 steps, in each level of the machine at worst. */
struct tree_path {
	int depth;
	struct tree_step steps[6 * (LOCALITY_LEVELS + 1)];
};

/* For free(); NULL after an error. */
struct tree_path *tree_plan(const char *call, const struct group *group);

/* For the member that finds that the calls differ. Returns whether the barrier goes on. */
COLD bool coll_dissent(struct coll *coll);
/* Copies our host's mark of a dispute to the other hosts, and waits until they have it. */
void mark_other_hosts(const struct coll *coll);

/* Each sync block has a semaphore for each round. The second returns false in place of waiting. */
void give_signal(struct coll *coll, int rank, int round);
bool take_signals(struct coll *coll, int round, uint64_t count);

/*
 * In round r, each of @count parties has @give signal the one 2^r ahead, and waits for the one 2^r
 * behind. The rounds take the phases from @first on.
 */
bool disseminate(struct coll *coll, int count, int ours,
		 void (*give)(struct coll *coll, int party, int round), int first);

/* The party for which @ours waits in @phase, counted from the first of those rounds */
static inline int sender_in_round(int count, int ours, int phase)
{
	return (ours + count - (1 << phase / 2) % count) % count;
}

#endif

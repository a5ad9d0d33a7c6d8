/* SPDX-License-Identifier: MIT */
/* The barrier algorithms, and the parts that two of them share. */
#ifndef SHMEMDEV_COLL_BARRIER_H
#define SHMEMDEV_COLL_BARRIER_H

#include "coll/tree.h"

extern const struct barrier_ops flat_barrier, tree_barrier, dissemination_barrier,
	fault_tolerant_barrier, confirmed_barrier, unconfirmed_barrier, hierarchical_barrier;

/*
 * The words of a group on several hosts. A semaphore for each host that a leader hears from comes
 * first: 27 serve 262,144 hosts.
 */
enum {
	ROUND_STANCE = SYNC_ROUNDS - 3, /* see confirmed.c */
	ROUND_GATHER,
	ROUND_RELEASE
};

/* For the member that finds that the calls differ. Returns whether the barrier goes on. */
COLD bool coll_dissent(struct coll *coll);
/* Copies our host's mark of a dispute to the other hosts, and waits until they have it. */
void mark_other_hosts(const struct coll *coll);

/* Each sync block has a semaphore for each round. The second returns false in place of waiting. */
void give_signal(struct coll *coll, int rank, int round);
bool take_signals(struct coll *coll, int round, uint64_t count);

/* Like step_sync() with another barrier, or a part of one; but it leaves the phase and the epoch. */
bool coll_pass(struct coll *coll, const struct barrier_ops *barrier);

/*
 * Parts of the hierarchical barrier, which step_sync() may then finish. A leader passes the first once
 * its host's members have arrived. The second tells them so, and may be passed any number of times.
 */
extern const struct barrier_ops host_gathering, host_release;
/* For a leader that has passed the first: sends the signals of the first round. */
void signal_hosts(struct coll *coll);
/* Waits until our puts are done on the other hosts. Returns false if @coll's deadline comes first. */
bool complete_remote(const struct coll *coll);

#endif

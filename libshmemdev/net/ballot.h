/* SPDX-License-Identifier: MIT */
/* The quorum's inside, for ballot.c and agent.c. Its state is under the network's lock. */
#ifndef SHMEMDEV_NET_BALLOT_H
#define SHMEMDEV_NET_BALLOT_H

#include "net/link.h"
#include "net/quorum.h"

struct quorum {
	struct net *net;
	int *neighbours, neighbour_count; /* the PEs of our job file, with us */

	/* What has been decided */
	uint32_t decrees;
	struct decree last;
	uint32_t *loss_of; /* for each PE */
	int *lost; /* in the order of the losses */
	struct roll roll;
	uint64_t highest; /* of the ballots that we have heard of */
	uint64_t last_round; /* 0 until we enter it */

	/* The agent's own */
	const struct quorum_ops *ops;
	pthread_t thread;
	bool started, stopping;
	uint32_t enacted; /* losses. Others read it. */
	uint64_t
		*relayed; /* for each neighbour: the round that the other hosts have been told of */
	int defeats; /* ballots in a row that have found no majority */
	char why[200];
};

/* A PE's wait for another, in a job that may have failed */
struct vigil {
	uint64_t counted, counted_to;
};

static inline bool neighbour_has_died(const struct job *job, int pe)
{
	return !pe_is_elsewhere(job, pe) &&
	       life_has_died(load_acquire(&record_of(job, pe)->status.life));
}

/* In ballot.c. Without the lock. It tries once to get a decree, and returns whether there is one. */
bool ballot_hold(struct quorum *quorum);
/* With the lock: whether it is for us to close the round, and all have entered it */
bool round_is_ripe(const struct quorum *quorum);
/* Whether SHMEMDEV_HOST_TIMEOUT has passed since @vigil was zeroed. It must be called often. */
bool vigil_is_over(const struct job *job, struct vigil *vigil);

#endif

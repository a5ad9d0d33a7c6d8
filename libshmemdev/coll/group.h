/* SPDX-License-Identifier: MIT */
/* A group is a table of peers with a sync block each. Teams and active sets both make one. */
#ifndef SHMEMDEV_GROUP_H
#define SHMEMDEV_GROUP_H

#include "route/peer.h"

#define SYNC_ROUNDS 32
#define SCRATCH_NEAR_BYTES 24
#define SCRATCH_FAR_BYTES 3712

/* What a member offers the others. For an active set it lies in pSync, and returns to zeros. */
struct sync_words {
	/* Semaphores of the dissemination barrier, or answers to a roll call */
	uint64_t round[SYNC_ROUNDS];
	uint64_t note; /* for the others to read between two synchronisations */
	uint64_t departed; /* see step_depart() */
};

struct tree_node {
	CACHE_ALIGNED uint64_t arrivals;
	uint64_t released; /* the last turn that is over, plus one */
};

/*
 * A team's block. From @bell on, only rank 0's counts. Consecutive synchronisations use alternate
 * counters and scratchs, which is safe because no member can be two ahead of another.
 */
struct sync_block {
	struct sync_words words;
	struct tree_node node;
	struct bell bell;
	CACHE_ALIGNED uint64_t arrivals[2];
	/* Small contributions go in the counters' cache line, and travel with them for nothing. */
	char near[2][SCRATCH_NEAR_BYTES];
	CACHE_ALIGNED char far[2][SCRATCH_FAR_BYTES];
};

_Static_assert(sizeof(struct sync_block) <= SYNC_BLOCK_BYTES, "a sync block fits its slot");

enum sync_algorithm {
	/* These two wait on the PE's own bell. */
	SYNC_DISSEMINATION,
	SYNC_HOSTS,
	SYNC_FLAT,
	SYNC_TREE,
	SYNC_FAULT_TOLERANT,
};

struct group {
	int size, rank;
	const struct peer *peers;
	size_t step; /* from one member's entry to the next */
	struct sync_words *psync; /* NULL for a team */
	/* Rank 0's block, or our host's leader's; NULL for an active set */
	struct sync_block *home;
	bool has_scratch; /* not where payloads may have to take the ring */
	bool flat; /* the algorithm is SYNC_FLAT, and no barrier is @open */
	int error; /* once a member is lost: SHMEMX_ERR_PE_FAILED, and collectives do nothing */
	enum sync_algorithm algorithm;
	int backlog; /* non-blocking collectives that are not done */
	uint64_t id; /* the same on all members */
	uint64_t epoch; /* synchronisations completed */
	uint64_t expected[2]; /* of @home's counters, once all have arrived */
	uint64_t *consumed; /* of our own semaphores; a pSync is counted down instead */
	uint64_t salt; /* added to an active set's signals, so that different sets do not match */
	struct tree_path *tree;
	struct hierarchy *hierarchy; /* NULL if the members are on one host */
	struct coll *open; /* a split barrier that we have arrived at */
};

ALWAYS_INLINE const struct peer *group_peer(const struct group *group, int rank)
{
	return &group->peers[(size_t)rank * group->step];
}

/* For a member on this host */
static inline struct sync_words *group_words(const char *call, const struct group *group, int rank)
{
	const struct peer *peer = group_peer(group, rank);
	char *there;

	if (!group->psync)
		return peer->sync;
	if (!peer_reach(peer, group->psync, sizeof(*group->psync), &there))
		there = peer_locate(call, peer->pe, group->psync, sizeof(*group->psync), WRITING);
	return (struct sync_words *)there;
}

/*
 * Where members leave @bytes in all before the synchronisation numbered @turn, to be read after
 * it; NULL if the group has no scratch so large.
 */
ALWAYS_INLINE char *group_scratch(const struct group *group, size_t bytes, uint64_t turn)
{
	if (!group->has_scratch || bytes > SCRATCH_FAR_BYTES)
		return NULL;
	return bytes <= SCRATCH_NEAR_BYTES ? group->home->near[turn & 1] :
					     group->home->far[turn & 1];
}

#endif

/* SPDX-License-Identifier: MIT */
/* A group is a table of peers with a sync block each. Teams and active sets both make one. */
#ifndef SHMEMDEV_COLL_GROUP_H
#define SHMEMDEV_COLL_GROUP_H

#include "mem/window.h"
#include "route/peer.h"
#include "shmemdev/messages.h"

#define SYNC_ROUNDS 32
/* Each round of the barrier between hosts multiplies by this the hosts that a leader has heard of. */
#define BARRIER_RADIX 4
/* Reductions fold runs of so many hosts. */
#define TREE_HOSTS 8
#define SCRATCH_NEAR_BYTES 24
#define SCRATCH_FAR_BYTES 3712
/* A scratch that spans hosts goes to each of them, so it takes no more than this from a member. */
#define SCRATCH_SHARE_ACROSS_HOSTS 256

/* What a member offers the others. For an active set it lies in pSync, and returns to zeros. */
struct sync_words {
	/* Semaphores of the dissemination barrier, or arrivals at the fault-tolerant one */
	uint64_t round[SYNC_ROUNDS];
	uint64_t aux; /* for the others to read between two barriers */
	uint64_t departed; /* see step_depart() */
	uint64_t disputed; /* of a team's @home: the last epoch in which calls differed, plus one */
};

struct tree_node {
	CACHE_ALIGNED uint64_t arrivals;
	uint64_t released; /* the last epoch that is over, plus one */
	char near[2][SCRATCH_NEAR_BYTES]; /* a short cargo comes with the release: see tree.h */
};

/*
 * A team's block. From @bell on, only the group's @home counts, but for the slots of tree.h.
 * Consecutive barriers use alternate counters and scratches, which is safe because no member can be
 * two ahead of another.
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

struct coll;

struct barrier_ops {
	/*
	 * Called until it returns true, and keeps its place in the collective's @phase. It releases the
	 * caller's stores to every member and acquires theirs, or else sets the group's @error.
	 */
	bool (*pass)(struct coll *coll);
	/*
	 * After @pass has returned false: a PE that has gone, and without which it cannot go on; or -1.
	 * If it is NULL, that is any member, as none can have passed the barrier while another waits.
	 */
	int (*misses)(const struct coll *coll);
	/* If not NULL: whether a member that waits in a part of it must stop. It has then set @error. */
	bool (*gives_up)(struct coll *coll);
	bool on_own_bell; /* each member waits on its PE's bell, and not on that of @home */
};

/* How a group's members lie on several hosts. On each, the member of lowest rank leads. */
struct hierarchy {
	int hosts, host; /* how many, in the order of their leaders; and ours */
	int local_rank; /* our place among our host's members */
	bool consecutive; /* the ranks of each host are */
	size_t scratch_used; /* at most, in the last barrier */
	int *ranks; /* host after host, and rising within each */
	int *first; /* where each host's begin there, and one more for the end */
	/* An active set's is kept for its next call. */
	struct hierarchy *next;
	int start, size;
	size_t step;
};

struct group {
	int size, rank;
	/*
	 * How many reasons there are against the inlined flat barrier: another algorithm, a profile,
	 * a split barrier, and each collective in the backlog
	 */
	uint32_t slow;
	int error; /* SHMEMX_ERR_PE_FAILED or JOB_FAILED, after which collectives do nothing */
	uint64_t epoch; /* barriers completed */
	uint64_t expected[2]; /* of @home's counters, once all have arrived */
	struct sync_block *home; /* rank 0's, or our host's leader's; NULL for an active set */
	struct job *job;
	bool has_scratch; /* not where payloads may have to take the ring */
	const struct peer *peers;
	size_t step; /* from one member's entry to the next */
	struct hierarchy *hierarchy; /* NULL if the members are on one host */
	const struct barrier_ops *barrier;
	const uint64_t *blocks; /* a team's: the symmetric offset of each member's sync block */
	struct sync_words *psync; /* an active set's */
	uint64_t id; /* the same on all members. No two teams of a job ever have the same. */
	uint64_t *consumed; /* of our own semaphores; a pSync is counted down instead */
	uint64_t salt; /* added to an active set's signals, so that different sets do not match */
	struct tree_path *tree;
	/* SIZE_MAX if data follows the tree too, or else 0. A plan's test for no bytes thus finds both. */
	size_t tree_bytes;
	struct coll *open; /* a split barrier that we have arrived at */
	struct queue *backlog; /* of posted collectives, once there has been one */
	struct stage *stage; /* once a collective has needed it */
	struct mirror *mirror; /* of the collective under way, if that is on GPU memory */
	struct region *region; /* that the collective under way has exposed, or NULL */
	uint64_t staged_from; /* the least offset of a buffer that may take the stage */
	uint64_t unmatched, unreceived; /* see p2p/message.h */
};

ALWAYS_INLINE const struct peer *group_peer(const struct group *group, int rank)
{
	return &group->peers[(size_t)rank * group->step];
}

ALWAYS_INLINE int group_error(const struct group *group)
{
	return load_relaxed(&group->error);
}

/* Returns true, which ends a barrier or a step. */
static inline bool group_break(struct group *group, int error)
{
	store_relaxed(&group->error, error);
	return true;
}

/* Whether some member has found that the calls at this barrier differ. See coll_dissent(). */
static inline bool group_is_disputed(const struct group *group)
{
	return group->home &&
	       unlikely(load_relaxed(&group->home->words.disputed) == group->epoch + 1);
}

/* For a member on this host. Making an active set has checked that its pSync is in reach. */
static inline struct sync_words *group_words(const struct group *group, int rank)
{
	const struct peer *peer = group_peer(group, rank);
	char *there;

	if (!group->psync)
		there = symmetric_address(group->job, group->blocks[rank]);
	else if (!peer_reach(peer, group->psync, sizeof(*group->psync), &there))
		there = peer_find(group->job, peer->pe, group->psync, sizeof(*group->psync),
				  WRITING);
	return (struct sync_words *)there;
}

/*
 * The scratch: where members leave @bytes in all before the barrier numbered @epoch, to be read
 * after it. A small collective thus takes one barrier. NULL if the group has none so large.
 */
ALWAYS_INLINE char *group_scratch(const struct group *group, size_t bytes, uint64_t epoch)
{
	if (!group->has_scratch || bytes > SCRATCH_FAR_BYTES)
		return NULL;
	return bytes <= SCRATCH_NEAR_BYTES ? group->home->near[epoch & 1] :
					     group->home->far[epoch & 1];
}

/* The same for one share of @bytes from each member */
ALWAYS_INLINE char *scratch_of_shares(const struct group *group, size_t bytes, uint64_t epoch)
{
	if (bytes > SCRATCH_SHARE_ACROSS_HOSTS && group->hierarchy)
		return NULL;
	return group_scratch(group, size_mul(bytes, (size_t)group->size), epoch);
}

/* The member @distance after us. Starting there spreads the traffic, and ends with ourselves. */
static inline int rank_after(const struct group *group, int distance)
{
	int rank = group->rank + distance;

	return rank < group->size ? rank : rank - group->size;
}

static inline int host_size(const struct hierarchy *hierarchy, int host)
{
	return hierarchy->first[host + 1] - hierarchy->first[host];
}

static inline int host_member(const struct hierarchy *hierarchy, int host, int local_rank)
{
	return hierarchy->ranks[hierarchy->first[host] + local_rank];
}

static inline int host_after(const struct hierarchy *hierarchy, int distance)
{
	return (hierarchy->host + distance) % hierarchy->hosts;
}

/* The leader of the host @distance after ours */
static inline int leader_after(const struct hierarchy *hierarchy, int distance)
{
	return host_member(hierarchy, host_after(hierarchy, distance), 0);
}

/* Whether each leader signals every other in a barrier, which then has one round */
static inline bool signals_all_hosts(const struct hierarchy *hierarchy)
{
	return hierarchy->hosts <= BARRIER_RADIX;
}

int host_of_member(const struct group *group, int rank);

/*
 * The PE of member @rank if that has gone, or else -1. For SHMEMX_ANY_PE: one that has died, or the
 * last of the others once all have left.
 */
int group_missing(const struct group *group, int rank);
/* The PE of the first member that has gone among @count @ranks, or among all; or -1. */
int group_first_gone(const struct group *group, const int *ranks, int count);

/* Picks the barrier, and what it needs, for a group whose members are set. Returns 0 or JOB_FAILED. */
int group_plan_team(const char *call, struct group *group, enum barrier_choice choice);
int group_plan_set(const char *call, struct group *group);
/*
 * In a recovery: forgets what a team on several hosts keeps from one barrier to the next. All members
 * must have passed a net_flush(), since no quiet waits for signals and for the relay's puts.
 */
void hierarchy_rewind(struct group *group);
/* Of a team with an empty backlog */
void group_close(struct group *group);
/* Frees what the job has kept for its active sets and its backlogs. */
void groups_close(struct job *job);

#endif

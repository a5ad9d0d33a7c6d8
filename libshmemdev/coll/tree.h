/* SPDX-License-Identifier: MIT */
/*
 * A team's combining tree. Members meet within a cache, then a NUMA node, then a package, so that
 * each of those sends one member across the next boundary.
 *
 * A member's *place* is its number in that order, so each part of the machine and each subtree is a
 * range of places. Its *slot* is the far scratch of its own sync block, of which the epoch picks a half.
 *
 * A barrier can carry a small *cargo*. The last member to reach a node merges what the node's children
 * have left in slots. The result lies at the root, and whoever releases a node first copies it there.
 */
#ifndef SHMEMDEV_COLL_TREE_H
#define SHMEMDEV_COLL_TREE_H

#include "coll/steps.h"

#define TREE_CHILDREN 4
#define SLOT_BYTES SCRATCH_FAR_BYTES
/* A cargo is copied at each level. That pays while it is short beside a visit to every member. */
#define CARGO_BYTES 256
#define CARGO_BYTES_PER_MEMBER 4

struct tree_step {
	struct tree_node *node;
	uint64_t children;
	int first[TREE_CHILDREN]; /* each child's first place */
};

struct range {
	int first, end;
};

/* The members in some order, cut into links wherever it passes from one part to another */
struct tree_chain {
	int links; /* 0 if there would be one, or if most would have one member */
	int link; /* ours */
	struct range ours;
	int last; /* where the last link begins */
};

typedef void tree_merge(struct coll *coll, const struct tree_step *step, bool is_root);

/* One member's way to the root. 4,096 members need 6 steps, in each level of the machine at worst. */
struct tree_path {
	int depth;

	/* Of the collective under way */
	size_t cargo; /* the bytes of the next barrier's result, or 0 */
	tree_merge *merge; /* or NULL */
	const char *landed; /* the result, until we arrive at another barrier */
	int origin; /* the member from which a vector spreads */
	const char *vector; /* its symmetric address there */

	struct tree_step steps[6 * (LOCALITY_LEVELS + 1)];
	struct range parts[LOCALITY_LEVELS + 1]; /* our cache, node, package and team */
	bool divided[LOCALITY_LEVELS]; /* some part of the next level has several of this one */
	struct tree_chain by_rank, by_place;
	int *ranks, *places; /* the member at each place, and the place of each member */
	const char *operands[]; /* for a merge: one for each member */
};

/* For free(); NULL after an error. */
struct tree_path *tree_plan(const char *call, const struct group *group);

static inline char *slot_of(const struct group *group, int rank, uint64_t epoch)
{
	return ((struct sync_block *)group_words(group, rank))->far[epoch & 1];
}

/* Where the node of @step has the result of the current barrier */
static inline char *cargo_at(const struct group *group, const struct tree_step *step)
{
	struct sync_block *block = container_of(step->node, struct sync_block, node);

	return group->tree->cargo <= SCRATCH_NEAR_BYTES ? step->node->near[group->epoch & 1] :
							  block->far[group->epoch & 1];
}

static inline bool suits_cargo(const struct coll *coll)
{
	size_t most = max_u64(CARGO_BYTES, CARGO_BYTES_PER_MEMBER * (size_t)coll->group->size);

	return coll->bytes <= min_u64(most, SLOT_BYTES);
}

/* Gives the next barrier a cargo. Returns where its result must be, once all have arrived. */
static inline char *cargo_load(const struct group *group, size_t bytes, tree_merge *merge)
{
	struct tree_path *path = group->tree;

	path->cargo = bytes;
	path->merge = merge;
	return cargo_at(group, &path->steps[path->depth - 1]);
}

/*
 * Ends a step that follows step_sync(), and has both run again. A step that passed barriers itself would
 * be one long wait, which would stop spinning and count against the time limit.
 */
static inline bool sync_and_repeat(struct coll *coll)
{
	coll->step -= 2;
	return true;
}

/* In broadcast.c: after a step_sync(), copies the path's @vector from its @origin to the others' dests */
coll_step step_spread;

/* In tree_folds.c: the steps of a reduction that is short, or that is long; NULL for any other */
coll_step *const *steps_as_cargo(const struct coll *coll);
coll_step *const *steps_along_chain(const struct coll *coll);

#endif

// SPDX-License-Identifier: MIT
#include "coll/tree.h"

#include <stdlib.h>

#include "job/self.h"

#define PLACE_BITS 16

/* A subtree, named after its first member. */
struct branch {
	uint64_t place; /* the largest part of the machine in the highest bits */
	int rank;
	bool ours;
};

static uint64_t place_of(int pe)
{
	uint64_t place = 0;

	for (int level = PLACE_LEVELS - 1; level >= 0; level--)
		place = place << PLACE_BITS | (uint16_t)self.job.head->pe[pe].place[level];
	return place;
}

static int by_place(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return a->place != b->place ? (a->place < b->place ? -1 : 1) : a->rank - b->rank;
}

/* The node lies with the second child's first member, which is that for no other node. */
static struct branch join(const struct group *group, struct tree_path *path,
			  const struct branch *children, int count)
{
	struct branch parent = children[0];

	for (int i = 1; i < count; i++)
		parent.ours |= children[i].ours;
	if (parent.ours && count > 1) {
		struct sync_block *block = group_peer(group, children[1].rank)->sync;

		path->steps[path->depth++] = (struct tree_step){ &block->node, (uint64_t)count };
	}
	return parent;
}

/* Joins all of @branches, into families of nearly equal size at each step. Overwrites them. */
static struct branch join_all(const struct group *group, struct tree_path *path,
			      struct branch *branches, int count)
{
	while (count > 1) {
		int parents = (count + TREE_CHILDREN - 1) / TREE_CHILDREN;

		for (int i = 0; i < parents; i++) {
			int first = i * count / parents, end = (i + 1) * count / parents;

			branches[i] = join(group, path, &branches[first], end - first);
		}
		count = parents;
	}
	return branches[0];
}

struct tree_path *tree_plan(const char *call, const struct group *group)
{
	struct branch *branches = self_alloc(call, (size_t)group->size, sizeof(*branches));
	struct tree_path *path = self_alloc(call, 1, sizeof(*path));
	int count = group->size;

	for (int rank = 0; rank < count; rank++)
		branches[rank] = (struct branch){ place_of(group_peer(group, rank)->pe), rank,
						  rank == group->rank };
	qsort(branches, (size_t)count, sizeof(*branches), by_place);
	for (int shift = 0; count > 1; shift += PLACE_BITS) {
		int joined = 0;

		for (int first = 0, end = 0; first < count; first = end) {
			while (end < count &&
			       !((branches[end].place ^ branches[first].place) >> shift))
				end++;
			branches[joined++] = join_all(group, path, &branches[first], end - first);
		}
		count = joined;
	}
	free(branches);
	return path;
}

// SPDX-License-Identifier: MIT
/* The shape of a team's combining tree. */
#include <stdlib.h>

#include "coll/barrier.h"

#define PART_BITS 16

/* A subtree, named after its first member. */
struct branch {
	uint64_t parts; /* the largest part of the machine in the highest bits */
	int rank;
	bool ours;
};

static uint64_t parts_of(const struct group *group, int rank)
{
	uint64_t parts = 0;

	for (int level = LOCALITY_LEVELS - 1; level >= 0; level--)
		parts = parts << PART_BITS |
			(uint16_t)record_of(group->job, group_peer(group, rank)->pe)
				->locality.part[level];
	return parts;
}

static int by_parts(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return a->parts != b->parts ? (a->parts < b->parts ? -1 : 1) : a->rank - b->rank;
}

/* The node lies with the second child's first member, which is that for no other node. */
static struct branch join(const struct group *group, struct tree_path *path,
			  const struct branch *children, int count)
{
	struct branch parent = children[0];

	for (int i = 1; i < count; i++)
		parent.ours |= children[i].ours;
	if (parent.ours && count > 1) {
		struct sync_block *block =
			(struct sync_block *)group_words(group, children[1].rank);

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
	struct branch *branches =
		job_alloc(group->job, call, (size_t)group->size, sizeof(*branches));
	struct tree_path *path = branches ? job_alloc(group->job, call, 1, sizeof(*path)) : NULL;
	int count = group->size;

	if (!path) {
		free(branches);
		return NULL;
	}
	for (int rank = 0; rank < count; rank++)
		branches[rank] =
			(struct branch){ parts_of(group, rank), rank, rank == group->rank };
	qsort(branches, (size_t)count, sizeof(*branches), by_parts);
	for (int shift = 0; count > 1; shift += PART_BITS) {
		int joined = 0;

		for (int first = 0, end = 0; first < count; first = end) {
			while (end < count &&
			       !((branches[end].parts ^ branches[first].parts) >> shift))
				end++;
			branches[joined++] = join_all(group, path, &branches[first], end - first);
		}
		count = joined;
	}
	free(branches);
	return path;
}

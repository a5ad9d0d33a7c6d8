// SPDX-License-Identifier: MIT
/* The shape of a team's combining tree. */
#include <stdlib.h>

#include "coll/tree.h"

#define PART_BITS 16

/* A subtree, named after its first member. */
struct branch {
	uint64_t parts; /* the largest part of the machine in the highest bits */
	int rank, place;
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
		struct tree_step *step = &path->steps[path->depth++];

		step->node = &block->node;
		step->children = (uint64_t)count;
		for (int i = 0; i < count; i++)
			step->first[i] = children[i].place;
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

/* Whether two members share their part at @level, and each larger one */
static bool share_part_at(const struct branch *a, const struct branch *b, int level)
{
	return !((a->parts ^ b->parts) >> level * PART_BITS);
}

/* Cuts the @members, in their order, into runs that share a part at @level. */
static struct tree_chain cut(const struct branch *members, int count, int level)
{
	struct tree_chain chain = { 0 };

	for (int first = 0, end = 0; first < count; first = end, chain.links++) {
		bool ours = false;

		for (; end < count && share_part_at(&members[first], &members[end], level); end++)
			ours |= members[end].ours;
		if (ours) {
			chain.link = chain.links;
			chain.ours = (struct range){ first, end };
		}
		chain.last = first;
	}
	return chain;
}

/* Links of one member would save no crossing, so then those of the next level serve. */
static struct tree_chain find_chain(const struct branch *members, int count)
{
	for (int level = 0; level < LOCALITY_LEVELS; level++) {
		struct tree_chain chain = cut(members, count, level);

		if (chain.links > 1 && 2 * chain.links <= count)
			return chain;
	}
	return (struct tree_chain){ 0 };
}

/* Sorts the @members, which come in rank order, and notes all that follows from the two orders. */
static void give_places(struct tree_path *path, struct branch *members, int count)
{
	path->by_rank = find_chain(members, count);
	qsort(members, (size_t)count, sizeof(*members), by_parts);
	path->by_place = find_chain(members, count);
	path->ranks = (int *)&path->operands[count];
	path->places = path->ranks + count;
	for (int place = 0; place < count; place++) {
		members[place].place = place;
		path->ranks[place] = members[place].rank;
		path->places[members[place].rank] = place;
	}
	for (int level = 0, smaller = 0; level <= LOCALITY_LEVELS; level++) {
		struct tree_chain parts = cut(members, count, level);

		path->parts[level] = parts.ours;
		if (level)
			path->divided[level - 1] = smaller > parts.links;
		smaller = parts.links;
	}
}

struct tree_path *tree_plan(const char *call, const struct group *group)
{
	size_t size = (size_t)group->size;
	size_t bytes = sizeof(struct tree_path) + size * (sizeof(char *) + 2 * sizeof(int));
	struct branch *branches = job_alloc(group->job, call, size, sizeof(*branches));
	struct tree_path *path = branches ? job_alloc(group->job, call, 1, bytes) : NULL;
	int count = group->size;

	if (!path) {
		free(branches);
		return NULL;
	}
	for (int rank = 0; rank < count; rank++)
		branches[rank] = (struct branch){ .parts = parts_of(group, rank),
						  .rank = rank,
						  .ours = rank == group->rank };
	give_places(path, branches, count);
	for (int level = 0; count > 1; level++) {
		int joined = 0;

		for (int first = 0, end = 0; first < count; first = end) {
			while (end < count &&
			       share_part_at(&branches[first], &branches[end], level))
				end++;
			branches[joined++] = join_all(group, path, &branches[first], end - first);
		}
		count = joined;
	}
	free(branches);
	return path;
}

/* SPDX-License-Identifier: MIT */
/*
 * The shape of a team's combining tree. Members meet within a cache, then a NUMA node, then a
 * package, so that each of those sends one member across the next boundary.
 */
#ifndef SHMEMDEV_TREE_H
#define SHMEMDEV_TREE_H

#include "coll/group.h"
#include "status/jobfile.h"

#define TREE_CHILDREN 4

struct tree_step {
	struct tree_node *node;
	uint64_t children;
};

/* One member's way to the root. 4,096 members need 6 steps, in each level of the machine at worst. */
struct tree_path {
	int depth;
	struct tree_step steps[6 * (PLACE_LEVELS + 1)];
};

/* The caller frees it. */
struct tree_path *tree_plan(const char *call, const struct group *group);

#endif

/* SPDX-License-Identifier: MIT */
/* The model of a team: the list of its members. */
#ifndef CONFORMANCE_GROUP_H
#define CONFORMANCE_GROUP_H

#include "harness.h"

struct group {
	/* SHMEM_TEAM_INVALID, and rank -1, on a PE that is no member. */
	shmem_team_t team;
	int rank;
	int size;
	int world_pe[MAX_PES];
};

struct group world_group(void);
int rank_in(const struct group *group, int world_pe);
/* The splits check the new teams against the model. Only members of @parent call them. */
struct group split_strided(const struct group *parent, int start, int stride, int size);
struct group split_at_random(const struct group *parent, uint64_t *random);
void split_2d(const struct group *parent, int xrange, struct group *row, struct group *column);
void check_translation(const struct group *from, const struct group *to);

#endif

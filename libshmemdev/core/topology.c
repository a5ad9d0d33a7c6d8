// SPDX-License-Identifier: MIT
#include "core/topology.h"

#include <stdlib.h>

#include "job/death.h"

_Static_assert(SHMEMX_LEVEL_NETWORK < HIDDEN_TEAMS, "each level has a team");
_Static_assert(SHMEMX_LEVEL_PACKAGE - SHMEMX_LEVEL_CACHE == PLACE_PACKAGE, "levels are places");

static bool shares_part(int pe, shmemx_level_t level)
{
	uint32_t ours;

	if (pe == self.rank || level == SHMEMX_LEVEL_NETWORK)
		return true;
	if (level == SHMEMX_LEVEL_SELF || pe_is_remote(pe))
		return false;
	if (level == SHMEMX_LEVEL_HOST)
		return true;
	ours = self.shared->place[level - SHMEMX_LEVEL_CACHE];
	return ours && ours == self.job.head->pe[pe].place[level - SHMEMX_LEVEL_CACHE];
}

shmemx_level_t topology_distance(int pe)
{
	shmemx_level_t level = SHMEMX_LEVEL_SELF;

	while (!shares_part(pe, level))
		level++;
	return level;
}

/* The living members of @parent that are in our part. The caller frees the ranks. */
static struct team_shape shape_of_part(const char *call, const struct group *parent,
				       shmemx_level_t level)
{
	struct team_shape shape = { .ranks = self_alloc(call, (size_t)parent->size, sizeof(int)) };

	for (int rank = 0; rank < parent->size; rank++) {
		int pe = group_peer(parent, rank)->pe;

		if (shares_part(pe, level) && !death_is_settled(pe))
			shape.ranks[shape.size++] = rank;
	}
	return shape;
}

struct group *topology_group(const char *call, shmemx_level_t level)
{
	struct group *group = hidden_group((int)level);
	struct team_shape shape;

	if (unlikely(!group->size)) {
		shape = shape_of_part(call, world_group(), level);
		team_make_hidden(call, (int)level, &shape);
		free(shape.ranks);
	}
	return group;
}

/* Frees the ranks. */
static bool split(struct coll *coll, struct team_shape *shape, shmem_team_t *handle)
{
	bool made;

	shape->handle = handle;
	made = team_split(coll, shape, 1);
	free(shape->ranks);
	return made;
}

bool split_by_level(const char *call, struct group *parent, shmemx_level_t level,
		    shmem_team_t *handle)
{
	struct team_shape shape = shape_of_part(call, parent, level);
	struct coll coll;

	coll_begin(&coll, call, parent, COLL_SPLIT_LEVEL, 0, level);
	return split(&coll, &shape, handle);
}

/* @choices has each member's colour in the high half, and its key in the low. */
static int by_key(const void *left, const void *right, void *choices)
{
	int a = *(const int *)left, b = *(const int *)right;
	int a_key = (int)((uint64_t *)choices)[a], b_key = (int)((uint64_t *)choices)[b];

	return a_key == b_key ? a - b : (a_key > b_key) - (a_key < b_key);
}

bool split_by_color(const char *call, struct group *parent, int color, int key,
		    shmem_team_t *handle)
{
	struct team_shape shape = { .ranks = self_alloc(call, (size_t)parent->size, sizeof(int)) };
	uint64_t *choices = self_alloc(call, (size_t)parent->size, sizeof(*choices));
	struct coll coll;

	coll_begin(&coll, call, parent, COLL_SPLIT_COLOR, 0, 0);
	coll_gather_words(&coll, (uint64_t)color << 32 | (uint32_t)key, choices);
	for (int rank = 0; color >= 0 && rank < parent->size; rank++)
		if ((int)(choices[rank] >> 32) == color)
			shape.ranks[shape.size++] = rank;
	qsort_r(shape.ranks, (size_t)shape.size, sizeof(int), by_key, choices);
	free(choices);
	return split(&coll, &shape, handle);
}

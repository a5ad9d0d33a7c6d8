// SPDX-License-Identifier: MIT
#include "core/topology.h"

#include <stdlib.h>

static bool shares_part(const struct job *job, int pe, shmemx_level_t level)
{
	if (pe == job->rank || level == SHMEMX_LEVEL_NETWORK)
		return true;
	if (level == SHMEMX_LEVEL_SELF || pe_is_remote(job, pe))
		return false;
	return level == SHMEMX_LEVEL_HOST ||
	       locality_shares(&job->shared->locality, &record_of(job, pe)->locality, level);
}

shmemx_level_t topology_distance(const struct job *job, int pe)
{
	shmemx_level_t level = SHMEMX_LEVEL_SELF;

	while (!shares_part(job, pe, level))
		level++;
	return level;
}

/* The living members of @parent that are in our part. The ranks are for free(); NULL after an error. */
static struct team_shape shape_of_part(const char *call, const struct group *parent,
				       shmemx_level_t level)
{
	struct team_shape shape = { .ranks = job_alloc(parent->job, call, (size_t)parent->size,
						       sizeof(int)) };

	for (int rank = 0; shape.ranks && rank < parent->size; rank++) {
		int pe = group_peer(parent, rank)->pe;

		if (shares_part(parent->job, pe, level) && !death_is_settled(parent->job, pe))
			shape.ranks[shape.size++] = rank;
	}
	return shape;
}

struct group *topology_group(struct job *job, const char *call, shmemx_level_t level)
{
	int slot = SLOT_LEVELS + (int)level;
	struct team_shape shape;
	struct group *group;

	if (likely(job->teams->slots[slot]))
		return &job->teams->slots[slot]->group;
	shape = shape_of_part(call, job->world, level);
	group = shape.ranks ? team_make_fixed(job, call, slot, &shape) : NULL;
	free(shape.ranks);
	return group;
}

/* Frees the ranks. */
static int split(struct coll *coll, struct team_shape *shape, shmem_team_t *handle)
{
	int err;

	shape->handle = handle;
	err = shape->ranks ? team_split(coll, shape, 1) : JOB_FAILED;
	free(shape->ranks);
	return err;
}

int split_by_level(const char *call, struct group *parent, shmemx_level_t level,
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

int split_by_color(const char *call, struct group *parent, int color, int key, shmem_team_t *handle)
{
	struct team_shape shape = { 0 };
	uint64_t *choices;
	struct coll coll;

	if (color < 0 && color != SHMEMX_COLOR_UNDEFINED)
		return job_fail(parent->job, call,
				"the color is %d, not 0 or more or SHMEMX_COLOR_UNDEFINED", color);
	coll_begin(&coll, call, parent, COLL_SPLIT_COLOR, 0, 0);
	choices = team_allgather(&coll, (uint64_t)color << 32 | (uint32_t)key);
	if (!choices)
		return job_error(parent->job) ?: -1;
	shape.ranks = job_alloc(parent->job, call, (size_t)parent->size, sizeof(int));
	for (int rank = 0; shape.ranks && color >= 0 && rank < parent->size; rank++)
		if ((int)(choices[rank] >> 32) == color)
			shape.ranks[shape.size++] = rank;
	if (shape.ranks)
		qsort_r(shape.ranks, (size_t)shape.size, sizeof(int), by_key, choices);
	free(choices);
	return split(&coll, &shape, handle);
}

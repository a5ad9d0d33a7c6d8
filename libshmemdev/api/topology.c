// SPDX-License-Identifier: MIT
/* Teams by colour and by place, barriers by level, and distances. */
#include "core/topology.h"
#include "api/api.h"

static void require_level(const char *call, shmemx_level_t level)
{
	if ((unsigned int)level > SHMEMX_LEVEL_NETWORK)
		api_fail(call, "%d is not one of the SHMEMX_LEVEL_ constants", (int)level);
}

static struct team *begin_split(const char *call, shmem_team_t parent_team, shmem_team_t *new_team)
{
	if (!new_team)
		api_fail(call, "new_team is NULL");
	*new_team = SHMEM_TEAM_INVALID;
	return team_of(call, parent_team);
}

int shmemx_team_split_color(shmem_team_t parent_team, int color, int key, shmem_team_t *new_team)
{
	struct team *parent = begin_split(__func__, parent_team, new_team);

	if (color < 0 && color != SHMEMX_COLOR_UNDEFINED)
		api_fail(__func__, "the color is %d, not 0 or more or SHMEMX_COLOR_UNDEFINED",
			 color);
	return parent ? api_result(split_by_color(__func__, &parent->group, color, key, new_team)) :
			-1;
}

int shmemx_team_split_level(shmem_team_t parent_team, shmemx_level_t level, shmem_team_t *new_team)
{
	struct team *parent = begin_split(__func__, parent_team, new_team);

	require_level(__func__, level);
	return parent ? api_result(split_by_level(__func__, &parent->group, level, new_team)) : -1;
}

int shmemx_level_barrier(shmemx_level_t level)
{
	struct job *job = completed_job(__func__);
	struct group *group;

	require_level(__func__, level);
	group = topology_group(job, __func__, level);
	return api_result(group ? coll_barrier(__func__, group, COLL_BARRIER, 0) : JOB_FAILED);
}

shmemx_level_t shmemx_pe_distance(int pe)
{
	if (!ctx_peer(__func__, running_job(__func__)->ctx, pe))
		exit_on_error();
	return topology_distance(&main_job, pe);
}

// SPDX-License-Identifier: MIT
/* Teams by colour and by place, barriers by level, and distances. */
#include "core/topology.h"
#include "api/api.h"

static int require_level(struct job *job, const char *call, shmemx_level_t level)
{
	if ((unsigned int)level <= SHMEMX_LEVEL_NETWORK)
		return 0;
	return api_result(
		job_fail(job, call, "%d is not one of the SHMEMX_LEVEL_ constants", (int)level));
}

int shmemx_team_split_color(shmem_team_t parent_team, int color, int key, shmem_team_t *new_team)
{
	struct team *parent = team_to_split(__func__, parent_team, "new_team", new_team);

	return parent ? api_result(split_by_color(__func__, &parent->group, color, key, new_team)) :
			refusal_of(parent_team);
}

int shmemx_team_split_level(shmem_team_t parent_team, shmemx_level_t level, shmem_team_t *new_team)
{
	struct team *parent = team_to_split(__func__, parent_team, "new_team", new_team);

	if (!parent)
		return refusal_of(parent_team);
	return require_level(parent->group.job, __func__, level) ?:
		       api_result(split_by_level(__func__, &parent->group, level, new_team));
}

int shmemx_level_barrier(shmemx_level_t level)
{
	struct job *job = completed_job(__func__);
	struct group *group;

	require_level(job, __func__, level);
	group = topology_group(job, __func__, level);
	return api_result(group ? coll_barrier(__func__, group, COLL_BARRIER, 0) : JOB_FAILED);
}

shmemx_level_t shmemx_pe_distance(int pe)
{
	if (!ctx_peer(__func__, running_job(__func__)->ctx, pe))
		exit_on_error();
	return topology_distance(&main_job, pe);
}

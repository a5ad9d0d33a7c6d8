// SPDX-License-Identifier: MIT
/* Teams by colour and by place, barriers by level, and distances. */
#include "core/topology.h"
#include "api/api.h"
#include "route/route.h"

static void require_level(const char *call, shmemx_level_t level)
{
	if ((unsigned int)level > SHMEMX_LEVEL_NETWORK)
		self_fail(call, "%d is not one of the SHMEMX_LEVEL_ constants", (int)level);
}

static struct team *begin_split(const char *call, shmem_team_t parent_team, shmem_team_t *new_team)
{
	if (!new_team)
		self_fail(call, "new_team is NULL");
	*new_team = SHMEM_TEAM_INVALID;
	return team_of(call, parent_team);
}

int shmemx_team_split_color(shmem_team_t parent_team, int color, int key, shmem_team_t *new_team)
{
	struct team *parent = begin_split(__func__, parent_team, new_team);

	if (color < 0 && color != SHMEMX_COLOR_UNDEFINED)
		self_fail(__func__, "the color is %d, not 0 or more or SHMEMX_COLOR_UNDEFINED",
			  color);
	return parent && split_by_color(__func__, &parent->group, color, key, new_team) ? 0 : -1;
}

int shmemx_team_split_level(shmem_team_t parent_team, shmemx_level_t level, shmem_team_t *new_team)
{
	struct team *parent = begin_split(__func__, parent_team, new_team);

	require_level(__func__, level);
	return parent && split_by_level(__func__, &parent->group, level, new_team) ? 0 : -1;
}

int shmemx_level_barrier(shmemx_level_t level)
{
	struct group *group;

	route_complete(__func__, ctx_of(SHMEM_CTX_DEFAULT));
	require_level(__func__, level);
	group = topology_group(__func__, level);
	coll_barrier(__func__, group, COLL_BARRIER, 0, 0);
	return group->error;
}

shmemx_level_t shmemx_pe_distance(int pe)
{
	ctx_require_peer(__func__, ctx_of(SHMEM_CTX_DEFAULT), pe);
	return topology_distance(pe);
}

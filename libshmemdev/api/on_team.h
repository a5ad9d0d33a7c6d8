/* SPDX-License-Identifier: MIT */
/* The frame of a collective routine that takes a team. */
#ifndef SHMEMDEV_ON_TEAM_H
#define SHMEMDEV_ON_TEAM_H

#include "api/api.h"
#include "core/team.h"

/* The body sees the members of @team as @group. */
/* clang-format off */
#define WITH_TEAM(...) \
	struct team *found = team_of(CALL, team); \
	struct group *group; \
	if (!found) return refuse_invalid(CALL); \
	group = &found->group; __VA_ARGS__; return group->error
/* clang-format on */

#endif

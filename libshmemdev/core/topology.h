/* SPDX-License-Identifier: MIT */
/* Where the PEs run, and teams that are not strided. */
#ifndef SHMEMDEV_CORE_TOPOLOGY_H
#define SHMEMDEV_CORE_TOPOLOGY_H

#include "core/team.h"
#include "shmemdev/topology.h"

shmemx_level_t topology_distance(int pe);

/* The PEs in our part at @level. Making it takes no communication. */
struct group *topology_group(const char *call, shmemx_level_t level);

/* Both return false if they made no team. A negative @color joins none. */
bool split_by_color(const char *call, struct group *parent, int color, int key,
		    shmem_team_t *handle);
bool split_by_level(const char *call, struct group *parent, shmemx_level_t level,
		    shmem_team_t *handle);

#endif

/* SPDX-License-Identifier: MIT */
/* Where the PEs run, and teams that are not strided. */
#ifndef SHMEMDEV_CORE_TOPOLOGY_H
#define SHMEMDEV_CORE_TOPOLOGY_H

#include "core/team.h"

shmemx_level_t topology_distance(const struct job *job, int pe);

/* The PEs in our part at @level; NULL after an error. Making it takes no communication. */
struct group *topology_group(struct job *job, const char *call, shmemx_level_t level);

/* Both return what team_split() does. A negative @color joins no team. */
int split_by_color(const char *call, struct group *parent, int color, int key,
		   shmem_team_t *handle);
int split_by_level(const char *call, struct group *parent, shmemx_level_t level,
		   shmem_team_t *handle);

#endif

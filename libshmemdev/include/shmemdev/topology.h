/* SPDX-License-Identifier: MIT */
/* Teams by colour and by place, and distances. Include <shmemx.h>, not this file. */
#ifndef SHMEMDEV_TOPOLOGY_H
#define SHMEMDEV_TOPOLOGY_H

#include "defs.h"

/* The colour of a PE that joins no team */
#define SHMEMX_COLOR_UNDEFINED (-1)

/**
 * typedef shmemx_level_t - A part of the machine, from the smallest: one PE, the CPUs of one
 * last-level cache, a NUMA node, a package, a host, the whole job. Within a host, a PE is in the
 * part that holds all the CPUs that it could run on at shmem_init(). If those CPUs span several
 * parts of a level, the PE is alone at that level.
 */
typedef enum {
	SHMEMX_LEVEL_SELF,
	SHMEMX_LEVEL_CACHE,
	SHMEMX_LEVEL_NUMA,
	SHMEMX_LEVEL_PACKAGE,
	SHMEMX_LEVEL_HOST,
	SHMEMX_LEVEL_NETWORK
} shmemx_level_t;

/**
 * DOC: shmemx_team_split_color(3) - teams by colour or by place, and distances between PEs
 *
 * Errors: The job ends if @level is not one of the constants, @pe is out of range, or @color is
 * negative and not SHMEMX_COLOR_UNDEFINED.
 *
 * See: shmem_team_split_strided(), docs/ai.md
 */

SHMEMDEV_BEGIN_DECLS

/**
 * shmemx_team_split_color() - Split a team into one for each colour.
 * @parent_team: All its members call this.
 * @color: 0 or more, or SHMEMX_COLOR_UNDEFINED to join no team.
 * @key: Orders the members of a new team. Those with equal keys keep the parent's order.
 * @new_team: Receives the team of the caller's colour, or SHMEM_TEAM_INVALID.
 *
 * Return: 0, also for a member that joins no team. If the split fails, as when a member has no room
 * for another team, all members get non-zero and no team.
 */
int shmemx_team_split_color(shmem_team_t parent_team, int color, int key, shmem_team_t *new_team);

/**
 * shmemx_team_split_level() - Split a team into one for each part of the machine.
 * @parent_team: All its members call this.
 * @level: The kind of part, such as SHMEMX_LEVEL_NUMA for a team on each NUMA node.
 * @new_team: Receives the team of the members in the caller's part, in the parent's order.
 *
 * Return: As for shmemx_team_split_color().
 */
int shmemx_team_split_level(shmem_team_t parent_team, shmemx_level_t level, shmem_team_t *new_team);

/**
 * shmemx_level_barrier() - shmem_barrier_all() among the PEs in the caller's part of the machine.
 * @level: The kind of part. The PEs of other parts need not call it.
 *
 * Return: 0, or SHMEMX_ERR_PE_FAILED after a death in a job that survives.
 */
int shmemx_level_barrier(shmemx_level_t level);

/**
 * shmemx_pe_distance() - Tell how far away a PE is.
 * @pe: Its number in the world.
 *
 * Return: The lowest level at which it is in the caller's part.
 */
shmemx_level_t shmemx_pe_distance(int pe);

SHMEMDEV_END_DECLS

#endif

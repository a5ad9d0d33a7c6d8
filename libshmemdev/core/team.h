/* SPDX-License-Identifier: MIT */
/* Teams, and the groups that active sets make. */
#ifndef SHMEMDEV_TEAM_H
#define SHMEMDEV_TEAM_H

#include "coll/coll.h"
#include "job/self.h"
#include "shmemdev/defs.h"

/* A team's handle is its slot here, and also the number of its sync block on this PE. */
#define TEAM_SLOTS (SYNC_BLOCKS - HIDDEN_TEAMS)
/* These have no handle, and the same slot on all PEs. */
#define HIDDEN_TEAMS 6

struct team {
	CACHE_ALIGNED struct group group; /* of size 0 unless the team is live */
	bool taken;
	shmem_team_config_t config;
	uint64_t consumed[SYNC_ROUNDS];
	struct coll split_barrier;
};

extern HIDDEN struct team team_table[SYNC_BLOCKS];

/* Whether any PE's threads may be in collectives at once. The same on all PEs. */
extern bool teams_threaded;

ALWAYS_INLINE struct group *world_group(void)
{
	return &team_table[(uintptr_t)SHMEM_TEAM_WORLD].group;
}

/* The PEs that allocate, finalize and make up shmem_barrier_all: the world, less the dead. */
extern HIDDEN struct group *living_group;

NORETURN COLD void team_fail_stale(const char *call);

/* NULL for SHMEM_TEAM_INVALID. Any other handle that names no team is an error. */
ALWAYS_INLINE struct team *team_of(const char *call, shmem_team_t handle)
{
	self_require_running(call);
	if (handle == SHMEM_TEAM_INVALID)
		return NULL;
	if (unlikely((uintptr_t)handle >= TEAM_SLOTS || !team_table[(uintptr_t)handle].group.size))
		team_fail_stale(call);
	return &team_table[(uintptr_t)handle];
}

/* What a collective on SHMEM_TEAM_INVALID says and returns. */
static inline __attribute__((cold)) int refuse_invalid(const char *call)
{
	self_warn(call, "the team is SHMEM_TEAM_INVALID, so nothing was done");
	return -1;
}

void teams_open(const char *call, enum barrier_choice barrier);
void teams_close(const char *call);

/* In a recovery: forgets unfinished collectives, once no PE is in one. */
void teams_rewind(void);
/* And then: remakes @living_group, and leaves an error on just those teams that have lost a PE. */
void teams_drop_dead(const char *call);

/* A new team as one PE sees it: members are start + i * stride of the parent, for i < size. */
struct team_shape {
	int start, stride, size;
	shmem_team_config_t config;
	shmem_team_t *handle;
	int *ranks; /* if not NULL: the members, in place of @start and @stride */
};

/* Makes up to two teams, on all PEs of the parent or on none. @coll is begun on the parent. */
bool team_split(struct coll *coll, const struct team_shape *shapes, int count);
void team_destroy(const char *call, struct team *team);

/* Of size 0 until it is made, from members of the world, and again after a recovery. */
static inline struct group *hidden_group(int index)
{
	return &team_table[TEAM_SLOTS + index].group;
}

void team_make_hidden(const char *call, int index, const struct team_shape *shape);

/* -1 if world PE @pe is no member. */
int team_rank_of(const struct team *team, int pe);

struct active_set {
	int start, log_stride, size;
	long *psync;
};

struct group *active_subset(const char *call, struct group *storage, struct active_set set);

/*
 * The group of an active set. Without threads, a set of all PEs makes its calls in one order with
 * those of the world team, and so can use that team's faster counters and leave pSync alone.
 */
ALWAYS_INLINE struct group *active_group(const char *call, struct group *storage,
					 struct active_set set)
{
	self_require_running(call);
	if (set.size == self.npes && !set.start && !set.log_stride && !teams_threaded &&
	    symmetric_offset(set.psync, 1) != OFFSET_NONE)
		return world_group();
	return active_subset(call, storage, set);
}

#endif

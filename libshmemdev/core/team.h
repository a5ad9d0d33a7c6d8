/* SPDX-License-Identifier: MIT */
/* Teams, and the groups that active sets make. Those that return int can give JOB_FAILED. */
#ifndef SHMEMDEV_CORE_TEAM_H
#define SHMEMDEV_CORE_TEAM_H

#include "coll/coll.h"
#include "shmemdev/defs.h"

/* A team's slot is the number of its sync block on this PE. These are the same on all PEs. */
enum {
	SLOT_LIVING,
	SLOT_WORLD,
	SLOT_SHARED,
	SLOT_LEVELS = SYNC_BLOCKS - LEVEL_BLOCKS, /* one for each level, and no handle */
};

#define TEAM_HANDLES 16384

struct team {
	CACHE_ALIGNED struct group group;
	shmem_team_t handle;
	int slot;
	shmem_team_config_t config;
	uint64_t consumed[SYNC_ROUNDS];
	struct coll split_barrier;
	bool arrival_due; /* a timed barrier has given up before this PE could arrive */
};

struct teams {
	enum barrier_choice barrier;
	uint32_t serial; /* makes the ids of the teams that this PE leads unique */
	struct team *slots[SYNC_BLOCKS];
};

/* A team's handle is its place here, and so means the same in all jobs of the process. */
struct team_handles {
	struct team *table[TEAM_HANDLES];
	pthread_mutex_t lock; /* also for every job's slots */
	size_t count, touched; /* those in use, and one more than the highest that has been */
	size_t turn;
};

extern HIDDEN struct team_handles team_handles;

/* NULL if @handle names no team */
ALWAYS_INLINE struct team *team_find(shmem_team_t handle)
{
	return likely((uintptr_t)handle < TEAM_HANDLES) ? team_handles.table[(uintptr_t)handle] :
							  NULL;
}

/* The job that has the statics also has the predefined handles, and the default context. */
int teams_open(struct job *job, const char *call, enum barrier_choice barrier);
/* Completes and destroys the contexts of all its teams, which must have no collective open. */
int teams_prepare_to_leave(struct job *job, const char *call);
void teams_close(struct job *job, const char *call);

/* In a recovery: forgets unfinished collectives, once no PE is in one. */
void teams_rewind(struct job *job);
/* And then: remakes the job's @living, and leaves an error on just those teams that have lost a PE. */
int teams_drop_dead(struct job *job, const char *call);

/* A new team as one PE sees it: members are start + i * stride of the parent, for i < size. */
struct team_shape {
	int start, stride, size;
	shmem_team_config_t config;
	shmem_team_t *handle;
	int *ranks; /* if not NULL: the members, in place of @start and @stride */
};

/* Makes up to two teams on all PEs of the parent, or on none and returns -1. @coll is begun on it. */
int team_split(struct coll *coll, const struct team_shape *shapes, int count);
int team_destroy(const char *call, struct team *team);

/* Makes a team of members of the world in one of the fixed slots, with no communication. */
struct group *team_make_fixed(struct job *job, const char *call, int slot,
			      const struct team_shape *shape);

/* Every member's @word, for free(); NULL if the group or the job has an error. @coll is begun. */
uint64_t *team_allgather(struct coll *coll, uint64_t word);
/* Sets @first to the lowest PE that says yes, or -1. Returns the group's error. */
int team_vote(struct coll *coll, bool yes, int *first);

/* -1 if world PE @pe is no member. */
int team_rank_of(const struct team *team, int pe);

struct active_set {
	int start, log_stride, size;
	long *psync;
};

/* Fills in @storage and returns it; NULL after an error. */
struct group *active_subset(struct job *job, const char *call, struct group *storage,
			    struct active_set set);

/*
 * Without threads, a set of all PEs makes its calls in one order with those of the world team, and
 * so can use that team's faster counters and leave pSync alone.
 */
ALWAYS_INLINE bool active_set_is_world(const struct job *job, struct active_set set)
{
	return set.size == job->npes && !set.start && !set.log_stride && !job->threaded &&
	       symmetric_offset(job, set.psync, 1) != OFFSET_NONE;
}

#endif

// SPDX-License-Identifier: MIT
/* Barriers, and the collectives on active sets. */
#include "api/forms.h"
#include "core/heap.h"

static NOINLINE int sync_slowly(const char *call, struct group *group, bool arrived)
{
	struct coll coll;

	coll_begin(&coll, call, group, COLL_BARRIER, 0, 0);
	coll.phase = arrived;
	return api_result(coll_sync(&coll));
}

/* For the routines that return nothing */
static COLD void raise_error(const char *call, const struct group *group, int err)
{
	api_result(coll_raise(call, group, err));
}

static NOINLINE void sync_or_raise(const char *call, struct group *group, bool arrived)
{
	struct coll coll;
	int err;

	coll_begin(&coll, call, group, COLL_BARRIER, 0, 0);
	coll.phase = arrived;
	err = coll_sync_leniently(&coll);
	if (unlikely(err == COLL_DISPUTED))
		err = heap_settle(&coll);
	if (api_result(err))
		raise_error(call, group, err);
}

ALWAYS_INLINE bool meet(struct group *group)
{
	return likely(fast_meet(group, signal_of(coll_hash(COLL_BARRIER, 0, 0))));
}

ALWAYS_INLINE void sync_group(const char *call, struct group *group)
{
	if (!fast_applies(group))
		sync_or_raise(call, group, false);
	else if (!meet(group))
		sync_or_raise(call, group, true);
}

/* Whether the main job runs, and no operation is under way or held back that a barrier must see to */
ALWAYS_INLINE bool all_is_done(void)
{
	return likely(load_acquire(&ctx_of(SHMEM_CTX_DEFAULT)->direct[READING]));
}

static NOINLINE void sync_all_slowly(const char *call, bool completes)
{
	struct job *job = completes ? completed_job(call) : running_job(call);

	wait_prepare();
	sync_group(call, job->living);
}

API(void, shmem_barrier_all, (void))
{
	if (all_is_done())
		sync_group(CALL, main_job.living);
	else
		sync_all_slowly(CALL, true);
}

API(void, shmem_sync_all, (void))
{
	if (all_is_done())
		sync_group(CALL, main_job.living);
	else
		sync_all_slowly(CALL, false);
}

static NOINLINE int team_sync_slowly(const char *call, shmem_team_t team)
{
	return form_blocking(&(struct coll){ call, COLL_BARRIER }, team);
}

API(int, shmem_team_sync, (shmem_team_t team))
{
	struct team *found = team_find(team);

	if (unlikely(!found || load_relaxed(&wait_flush) || job_error(found->group.job)) ||
	    !fast_applies(&found->group))
		return team_sync_slowly(CALL, team);
	return meet(&found->group) ? 0 : sync_slowly(CALL, &found->group, true);
}

ALWAYS_INLINE struct group *group_of_set(const char *call, struct group *storage,
					 struct active_set set)
{
	struct job *job = running_job(call);
	struct group *group;

	wait_prepare();
	if (active_set_is_world(job, set))
		return job->world;
	group = active_subset(job, call, storage, set);
	if (!group)
		exit_on_error();
	return group;
}

static size_t count_of(const char *call, int nreduce)
{
	if (nreduce < 0)
		api_fail(call, "nreduce is %d, and cannot be negative", nreduce);
	return (size_t)nreduce;
}

ALWAYS_INLINE int run(struct coll *coll, struct group *group)
{
	return coll_init(coll, group) ?: coll_run(coll);
}

/* clang-format off */
/* The body sees the members as @group. */
#define ON_SET(name, params, ...) \
	ROUTINE(void, name, params, \
		struct active_set set = { PE_start, logPE_stride, PE_size, pSync }; \
		struct group storage, *group = group_of_set(CALL, &storage, set); __VA_ARGS__)
#define RUN(now, description) \
	struct coll coll; int err; description; err = now(&coll, group); \
	if (unlikely(err)) raise_error(CALL, group, err)

ON_SET(shmem_sync, (SHMEMDEV_ACTIVE_SET, long *pSync), sync_group(CALL, group))
ON_SET(shmem_barrier, (SHMEMDEV_ACTIVE_SET, long *pSync),
       if (!all_is_done()) completed_job(CALL); sync_group(CALL, group))

#define SET_FORM(now, name, description, ...) \
	ON_SET(name, (__VA_ARGS__, SHMEMDEV_ACTIVE_SET, long *pSync), RUN(now, description))
#define SET_MOVES(unused, S) STANDARD_MOVES(SET_FORM, run, shmem, void, S, (S) / 8, false)
#define TO_ALL(op, N, T) \
	ON_SET(shmem##N##op##_to_all, \
	       (BUFFERS(T), int nreduce, SHMEMDEV_ACTIVE_SET, T *pWrk, long *pSync), (void)pWrk; \
	       RUN(coll_reduce_now, DESCRIBE(COLL_REDUCE, count_of(CALL, nreduce) * sizeof(T)); \
		   COMBINER(ELEMENT_OF(T), op)))

SHMEMDEV_ACTIVE_SET_SIZES(SET_MOVES, )
SHMEMDEV_OLD_INTEGER_TYPES(TO_ALL, _and)
SHMEMDEV_OLD_INTEGER_TYPES(TO_ALL, _or)
SHMEMDEV_OLD_INTEGER_TYPES(TO_ALL, _xor)
SHMEMDEV_OLD_ORDERED_TYPES(TO_ALL, _max)
SHMEMDEV_OLD_ORDERED_TYPES(TO_ALL, _min)
SHMEMDEV_OLD_ARITHMETIC_TYPES(TO_ALL, _sum)
SHMEMDEV_OLD_ARITHMETIC_TYPES(TO_ALL, _prod)
/* clang-format on */

// SPDX-License-Identifier: MIT
/* Collectives, on teams and on active sets. */
#include "api/on_team.h"
#include "coll/fast.h"
#include "route/route.h"

static size_t count_of(const char *call, int nreduce)
{
	if (nreduce < 0)
		self_fail(call, "nreduce is %d, and cannot be negative", nreduce);
	return (size_t)nreduce;
}

static __attribute__((noinline)) void sync_slowly(const char *call, struct group *group,
						  bool arrived)
{
	struct coll coll;

	coll_begin(&coll, call, group, COLL_BARRIER, 0, 0);
	coll.phase = arrived;
	coll_sync(&coll);
}

ALWAYS_INLINE void sync_group(const char *call, struct group *group)
{
	if (!fast_applies(group))
		sync_slowly(call, group, false);
	else if (unlikely(!fast_meet(group, coll_signal(COLL_BARRIER, 0, 0))))
		sync_slowly(call, group, true);
}

static __attribute__((noinline)) void sync_all_slowly(const char *call, bool arrived)
{
	struct group *group = living_group;

	sync_slowly(call, group, arrived);
	coll_require_whole(call, group);
}

ALWAYS_INLINE void sync_all(const char *call)
{
	struct group *group = living_group;

	if (!fast_applies(group))
		sync_all_slowly(call, false);
	else if (unlikely(!fast_meet(group, coll_signal(COLL_BARRIER, 0, 0))))
		sync_all_slowly(call, true);
}

API(void, shmem_barrier_all, (void))
{
	route_complete(CALL, ctx_of(SHMEM_CTX_DEFAULT));
	sync_all(CALL);
}

API(void, shmem_sync_all, (void))
{
	self_require_running(CALL);
	sync_all(CALL);
}

/* clang-format off */
/* In both, the body sees the members as @group. */
#define ON_TEAM(name, params, ...) ROUTINE(int, name, params, WITH_TEAM(__VA_ARGS__))
#define ON_SET(name, params, ...) \
	ROUTINE(void, name, params, \
		struct active_set set = { PE_start, logPE_stride, PE_size, pSync }; \
		struct group storage, *group = active_group(CALL, &storage, set); \
		__VA_ARGS__; coll_require_whole(CALL, group))

#define TEAM_PARAMS(T, ...) (shmem_team_t team, T *dest, const T *source, __VA_ARGS__)
#define SET_PARAMS(T, ...) (T *dest, const T *source, __VA_ARGS__, SHMEMDEV_ACTIVE_SET, long *pSync)

ON_TEAM(shmem_team_sync, (shmem_team_t team), sync_group(CALL, group))
ON_SET(shmem_sync, (SHMEMDEV_ACTIVE_SET, long *pSync), sync_group(CALL, group))
ON_SET(shmem_barrier, (SHMEMDEV_ACTIVE_SET, long *pSync),
       route_complete(CALL, ctx_of(SHMEM_CTX_DEFAULT)); sync_group(CALL, group))

/* Only a team's broadcast writes the root's dest. */
#define MOVES(ON, PARAMS, N, T, S, size, to_root) \
	ON(shmem##N##_collect##S, PARAMS(T, size_t nelems), \
	   coll_collect(CALL, group, dest, source, size_mul(nelems, size))) \
	ON(shmem##N##_fcollect##S, PARAMS(T, size_t nelems), \
	   coll_fcollect(CALL, group, dest, source, size_mul(nelems, size))) \
	ON(shmem##N##_alltoall##S, PARAMS(T, size_t nelems), \
	   coll_alltoall(CALL, group, dest, source, size_mul(nelems, size))) \
	ON(shmem##N##_alltoalls##S, PARAMS(T, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
	   coll_alltoalls(CALL, group, dest, source, dst, sst, nelems, size)) \
	ON(shmem##N##_broadcast##S, PARAMS(T, size_t nelems, int PE_root), \
	   coll_broadcast(CALL, group, dest, source, size_mul(nelems, size), PE_root, to_root))
#define TEAM_MOVES(unused, N, T) MOVES(ON_TEAM, TEAM_PARAMS, N, T, , sizeof(T), true)
#define SET_MOVES(unused, S) MOVES(ON_SET, SET_PARAMS, , void, S, (S) / 8, false)

SHMEMDEV_RMA_TYPES(TEAM_MOVES, )
MOVES(ON_TEAM, TEAM_PARAMS, , void, mem, 1, true)
SHMEMDEV_ACTIVE_SET_SIZES(SET_MOVES, )

#define FOLD(T, op, count, kind) \
	coll_reduce(CALL, group, dest, source, size_mul(count, sizeof(T)), kind, \
		    &combiners[ELEMENT_OF(T)][COMBINE##op])
#define TEAM_FOLD(N, T, op, form, kind) \
	ON_TEAM(shmem##N##op##form, TEAM_PARAMS(T, size_t nelems), FOLD(T, op, nelems, kind))
#define REDUCE(op, N, T) TEAM_FOLD(N, T, op, _reduce, COLL_REDUCE)
#define SCANS(op, N, T) \
	TEAM_FOLD(N, T, op, _inscan, COLL_INSCAN) TEAM_FOLD(N, T, op, _exscan, COLL_EXSCAN)
#define TO_ALL(op, N, T) \
	ON_SET(shmem##N##op##_to_all, \
	       (T *dest, const T *source, int nreduce, SHMEMDEV_ACTIVE_SET, T *pWrk, long *pSync), \
	       (void)pWrk; FOLD(T, op, count_of(CALL, nreduce), COLL_REDUCE))
#define FOLDS(X, bitwise, ordered, arithmetic) \
	bitwise(X, _and) bitwise(X, _or) bitwise(X, _xor) ordered(X, _max) ordered(X, _min) \
	arithmetic(X, _sum) arithmetic(X, _prod)

FOLDS(REDUCE, SHMEMDEV_BITWISE_REDUCE_TYPES, SHMEMDEV_RMA_TYPES, SHMEMDEV_ARITHMETIC_TYPES)
FOLDS(TO_ALL, SHMEMDEV_OLD_INTEGER_TYPES, SHMEMDEV_OLD_ORDERED_TYPES,
      SHMEMDEV_OLD_ARITHMETIC_TYPES)
SHMEMDEV_ARITHMETIC_TYPES(SCANS, _sum)
/* clang-format on */

// SPDX-License-Identifier: MIT
/* The typed collectives that the standard lacks. */
#include "coll/shards.h"
#include "api/on_team.h"

/* clang-format off */
#define X_ON_TEAM(name, params, ...) int name params { WITH_TEAM(__VA_ARGS__); }
#define PARAMS(T, ...) (shmem_team_t team, T *dest, const T *source, __VA_ARGS__)
#define BYTES(size) size_mul(nelems, size)

#define MOVES(N, T, S, size) \
	X_ON_TEAM(shmemx##N##_gather##S, PARAMS(T, size_t nelems, int PE_root), \
		  coll_gather(CALL, group, dest, source, BYTES(size), PE_root)) \
	X_ON_TEAM(shmemx##N##_scatter##S, PARAMS(T, size_t nelems, int PE_root), \
		  coll_scatter(CALL, group, dest, source, BYTES(size), PE_root)) \
	X_ON_TEAM(shmemx##N##_alltoallv##S, \
		  (shmem_team_t team, T *dest, size_t capacity, size_t *received, const T *source, \
		   const size_t *offsets, const size_t *counts), \
		  return coll_alltoallv(CALL, group, dest, source, size, \
					&(struct varying){ capacity, received, offsets, counts }))
#define TYPED_MOVES(unused, N, T) MOVES(N, T, , sizeof(T))

SHMEMDEV_RMA_TYPES(TYPED_MOVES, )
SHMEMDEV_HALVES(TYPED_MOVES, )
MOVES(, void, mem, 1)

#define STANDARD_MOVE(N, T, op) \
	X_ON_TEAM(shmemx##N##op, PARAMS(T, size_t nelems), \
		  coll##op(CALL, group, dest, source, BYTES(sizeof(T))))
#define STANDARD_MOVES(unused, N, T) \
	STANDARD_MOVE(N, T, _collect) STANDARD_MOVE(N, T, _fcollect) STANDARD_MOVE(N, T, _alltoall) \
	X_ON_TEAM(shmemx##N##_alltoalls, PARAMS(T, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
		  coll_alltoalls(CALL, group, dest, source, dst, sst, nelems, sizeof(T))) \
	X_ON_TEAM(shmemx##N##_broadcast, PARAMS(T, size_t nelems, int PE_root), \
		  coll_broadcast(CALL, group, dest, source, BYTES(sizeof(T)), PE_root, true))

SHMEMDEV_HALVES(STANDARD_MOVES, )

#define FOLDS(op, N, T, element) \
	X_ON_TEAM(shmemx##N##op##_reducescatter, PARAMS(T, size_t nelems), \
		  coll_reduce_scatter(CALL, group, dest, source, BYTES(sizeof(T)), \
				      &combiners[element][COMBINE##op])) \
	X_ON_TEAM(shmemx##N##op##_reduce_root, PARAMS(T, size_t nelems, int PE_root), \
		  coll_reduce_to(CALL, group, dest, source, BYTES(sizeof(T)), \
				 &combiners[element][COMBINE##op], \
				 require_rank(CALL, "root PE", group, PE_root)))
#define STANDARD_FOLDS(op, N, T) FOLDS(op, N, T, ELEMENT_OF(T))
#define EXTRA_FOLDS(op, N, T) \
	FOLDS(op, N, T, ELEMENT##N) \
	X_ON_TEAM(shmemx##N##op##_reduce, PARAMS(T, size_t nelems), \
		  coll_reduce_to(CALL, group, dest, source, BYTES(sizeof(T)), \
				 &combiners[ELEMENT##N][COMBINE##op], ROOT_ALL))

SHMEMDEV_STANDARD_FOLDS(STANDARD_FOLDS)
SHMEMDEV_EXTRA_FOLDS(EXTRA_FOLDS)
/* clang-format on */

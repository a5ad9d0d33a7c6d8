// SPDX-License-Identifier: MIT
/* Operations that a group of threads shares. */
#include "stream/thread_group.h"
#include "api/api.h"
#include "route/signal.h"

#define CALLER ((struct caller){ __func__, group, rank })

shmemx_thread_group_t shmemx_thread_group_create(int nthreads)
{
	return thread_group_create(__func__, nthreads);
}

void shmemx_thread_group_destroy(shmemx_thread_group_t group)
{
	thread_group_destroy(group);
}

void shmemx_thread_group_sync(shmemx_thread_group_t group, int rank)
{
	thread_group_sync(CALLER);
}

/* clang-format off */
#define SHARED(R, name, params, ...) \
	R name##_by_group(SHMEMDEV_LIST params, shmemx_thread_group_t group, int rank) \
	{ __VA_ARGS__; }
#define TRANSFER(kind, size, ...) thread_group_transfer(CALLER, pe, &(struct op){ \
	kind, __func__, dest, source, size_mul(nelems, size), __VA_ARGS__ })

#define MOVES(N, T, S, size) \
	SHARED(void, shmemx##N##_put##S, (T *dest, const T *source, size_t nelems, int pe), \
	       TRANSFER(OP_PUT, size, )) \
	SHARED(void, shmemx##N##_get##S, (T *dest, const T *source, size_t nelems, int pe), \
	       TRANSFER(OP_GET, size, )) \
	SHARED(void, shmemx##N##_put##S##_signal, (T *dest, const T *source, size_t nelems, \
		uint64_t *sig_addr, uint64_t sig_value, int sig_op, int pe), \
	       struct op signal = signal_op(__func__, sig_addr, sig_value, sig_op); \
	       TRANSFER(OP_PUT, size, .signal = &signal))
#define TYPED(unused, N, T) MOVES(N, T, , sizeof(T))
#define REDUCE(op, N, T) \
	SHARED(int, shmemx##N##op##_reduce, \
	       (shmem_team_t team, T *dest, const T *source, size_t nelems), \
	       return thread_group_reduce(CALLER, team, dest, source, size_mul(nelems, sizeof(T)), \
					  &combiners[ELEMENT_OF(T)][COMBINE##op]))

SHMEMDEV_RMA_TYPES(TYPED, )
MOVES(, void, mem, 1)
SHMEMDEV_REDUCTIONS(REDUCE)
/* clang-format on */

// SPDX-License-Identifier: MIT
/* Thread groups, and the transfers that they share. Their reductions are in forms.c. */
#include <stdlib.h>

#include "api/direct.h"
#include "stream/thread_group.h"

static struct caller caller_of(const char *call, shmemx_thread_group_t group, int rank)
{
	running_job(call);
	if (!group)
		api_fail(call, "the thread group is NULL");
	return (struct caller){ call, group, rank };
}

shmemx_thread_group_t shmemx_thread_group_create(int nthreads)
{
	shmemx_thread_group_t group =
		thread_group_create(running_job(__func__), __func__, nthreads);

	if (!group)
		exit_on_error();
	return group;
}

void shmemx_thread_group_destroy(shmemx_thread_group_t group)
{
	free(group);
}

void shmemx_thread_group_sync(shmemx_thread_group_t group, int rank)
{
	api_result(thread_group_sync(caller_of(__func__, group, rank)));
}

static void transfer(shmemx_thread_group_t group, int rank, int pe, const struct op *op)
{
	api_result(thread_group_transfer(caller_of(op->call, group, rank), pe, op));
}

/* clang-format off */
#define SHARED(R, name, params, ...) \
	R name##_by_group(SHMEMDEV_LIST params, shmemx_thread_group_t group, int rank) \
	{ __VA_ARGS__; }
#define TRANSFER(kind, size, ...) transfer(group, rank, pe, &(struct op){ \
	kind, __func__, dest, source, size_mul(nelems, size), __VA_ARGS__ })

#define MOVES(N, T, S, size) \
	SHARED(void, shmemx##N##_put##S, (T *dest, const T *source, size_t nelems, int pe), \
	       TRANSFER(OP_PUT, size, )) \
	SHARED(void, shmemx##N##_get##S, (T *dest, const T *source, size_t nelems, int pe), \
	       TRANSFER(OP_GET, size, )) \
	SHARED(void, shmemx##N##_put##S##_signal, (T *dest, const T *source, size_t nelems, \
		uint64_t *sig_addr, uint64_t sig_value, int sig_op, int pe), \
	       struct op signal = signal_op(&main_job, __func__, sig_addr, sig_value, sig_op); \
	       TRANSFER(OP_PUT, size, .signal = &signal))
#define TYPED(unused, N, T) MOVES(N, T, , sizeof(T))

SHMEMDEV_RMA_TYPES(TYPED, )
MOVES(, void, mem, 1)
/* clang-format on */

// SPDX-License-Identifier: MIT
/* Counting semaphores. */
#include "api/api.h"
#include "p2p/watch.h"
#include "route/route.h"

static uint64_t on_count(const char *call, enum op_kind kind, shmemx_sem_t *sem, uint64_t operand,
			 uint64_t cond, int pe)
{
	struct atomic_form form = { pe, kind, sizeof(sem->count), kind != OP_ADD };

	return route_atomic(call, ctx_of(SHMEM_CTX_DEFAULT), form, sem, operand, cond);
}

static bool take(const char *call, shmemx_sem_t *sem, uint64_t count)
{
	uint64_t seen = on_count(call, OP_FETCH, sem, 0, 0, self.rank), held;

	do {
		held = seen;
		if (held < count)
			return false;
		seen = on_count(call, OP_COMPARE_SWAP, sem, held - count, held, self.rank);
	} while (seen != held);
	return true;
}

void shmemx_sem_post(shmemx_sem_t *sem, uint64_t count, int pe)
{
	route_fence(__func__, ctx_of(SHMEM_CTX_DEFAULT));
	on_count(__func__, OP_ADD, sem, count, 0, pe);
}

void shmemx_sem_wait(shmemx_sem_t *sem, uint64_t count)
{
	while (!take(__func__, sem, count))
		watch_wait(&sem->count, SHMEM_CMP_GE, count, WIDTH_OF(uint64_t), __func__);
}

int shmemx_sem_trywait(shmemx_sem_t *sem, uint64_t count)
{
	if (take(__func__, sem, count))
		return 1;
	wait_note_poll();
	return 0;
}

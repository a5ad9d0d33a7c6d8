// SPDX-License-Identifier: MIT
/* Fence, quiet and locks. */
#include "api/direct.h"
#include "lock/lock.h"

ALWAYS_INLINE void quiet(const char *call, struct ctx *ctx)
{
	if (route_is_open(ctx))
		full_fence();
	else
		quiet_slowly(call, ctx);
}

API(void, shmem_fence, (void))
{
	api_fence(CALL, ctx_of(SHMEM_CTX_DEFAULT));
}

API(void, shmem_ctx_fence, (shmem_ctx_t ctx))
{
	if (ctx != SHMEM_CTX_INVALID)
		api_fence(CALL, ctx_of(ctx));
}

API(void, shmem_quiet, (void))
{
	quiet(CALL, ctx_of(SHMEM_CTX_DEFAULT));
}

API(void, shmem_ctx_quiet, (shmem_ctx_t ctx))
{
	if (ctx != SHMEM_CTX_INVALID)
		quiet(CALL, ctx_of(ctx));
}

static void pe_quiet(const char *call, struct ctx *ctx, const int *pes, size_t count)
{
	ctx_live(call, ctx);
	for (size_t i = 0; i < count; i++)
		if (!ctx_peer(call, ctx, pes[i]))
			api_failed();
	if (count)
		quiet(call, ctx);
}

API(void, shmem_pe_quiet, (const int *target_pes, size_t npes))
{
	pe_quiet(CALL, ctx_of(SHMEM_CTX_DEFAULT), target_pes, npes);
}

API(void, shmem_ctx_pe_quiet, (shmem_ctx_t ctx, const int *target_pes, size_t npes))
{
	if (ctx != SHMEM_CTX_INVALID)
		pe_quiet(CALL, ctx_of(ctx), target_pes, npes);
}

API(void, shmem_set_lock, (long *lock))
{
	api_result(lock_acquire(running_job(CALL), CALL, lock));
}

API(int, shmem_test_lock, (long *lock))
{
	return !!api_result(lock_try(running_job(CALL), CALL, lock));
}

API(void, shmem_clear_lock, (long *lock))
{
	api_result(lock_release(running_job(CALL), CALL, lock));
}

/* clang-format off */
/* Caches are coherent, so the removed cache routines have nothing to do. */
ROUTINE(void, shmem_clear_cache_inv, (void), )
ROUTINE(void, shmem_set_cache_inv, (void), )
ROUTINE(void, shmem_udcflush, (void), )
ROUTINE(void, shmem_clear_cache_line_inv, (void *dest), (void)dest)
ROUTINE(void, shmem_set_cache_line_inv, (void *dest), (void)dest)
ROUTINE(void, shmem_udcflush_line, (void *dest), (void)dest)
/* clang-format on */

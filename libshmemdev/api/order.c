// SPDX-License-Identifier: MIT
/* Fence, quiet and locks. */
#include "api/api.h"
#include "lock/lock.h"
#include "route/route.h"

API(void, shmem_fence, (void))
{
	route_fence(CALL, ctx_of(SHMEM_CTX_DEFAULT));
}

API(void, shmem_ctx_fence, (shmem_ctx_t ctx))
{
	if (ctx != SHMEM_CTX_INVALID)
		route_fence(CALL, ctx_of(ctx));
}

API(void, shmem_quiet, (void))
{
	route_quiet(CALL, ctx_of(SHMEM_CTX_DEFAULT));
}

API(void, shmem_ctx_quiet, (shmem_ctx_t ctx))
{
	if (ctx != SHMEM_CTX_INVALID)
		route_quiet(CALL, ctx_of(ctx));
}

static void pe_quiet(const char *call, struct ctx *ctx, const int *pes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ctx_require_peer(call, ctx, pes[i]);
	if (count)
		route_quiet(call, ctx);
	else
		ctx_require(call, ctx);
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
	lock_acquire(CALL, lock);
}

API(int, shmem_test_lock, (long *lock))
{
	return !lock_try(CALL, lock);
}

API(void, shmem_clear_lock, (long *lock))
{
	lock_release(CALL, lock);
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

/* SPDX-License-Identifier: MIT */
/*
 * Puts, gets and atomics. Each is the direct path, inlined, or else one call of route_slow(),
 * which checks everything and picks the route.
 */
#ifndef SHMEMDEV_ROUTE_H
#define SHMEMDEV_ROUTE_H

#include "route/ctx.h"
#include "route/op.h"

struct op {
	enum op_kind kind;
	const char *call;
	void *dest; /* for an atomic, its word */
	const void *source;
	size_t bytes; /* of each block, if there are @strides */
	const struct strides *strides;
	uint64_t operand, cond;
};

/* Both return an atomic's old value. */
uint64_t route_slow(struct ctx *ctx, int pe, const struct op *op);
uint64_t route_to(const struct peer *peer, const struct op *op);

/* route_slow() with arguments in registers, so that the fast path needs no stack frame. */
COLD void route_put_slow(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
			 const char *call);
COLD void route_get_slow(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
			 const char *call);
COLD uint64_t route_atomic_slow(void *word, uint64_t operand, uint64_t cond, uint64_t packed,
				struct ctx *ctx, const char *call);

ALWAYS_INLINE bool route_is_direct(const struct ctx *ctx, int pe, const void *address, size_t bytes,
				   char **there)
{
	return likely((unsigned int)pe < load_relaxed(&ctx->direct)) &&
	       peer_reach(&ctx->peers[(unsigned int)pe], address, bytes, there);
}

ALWAYS_INLINE void route_put(const char *call, struct ctx *ctx, void *dest, const void *source,
			     size_t bytes, int pe)
{
	char *there;

	if (route_is_direct(ctx, pe, dest, bytes, &there))
		copy_bytes(there, source, bytes);
	else
		route_put_slow(dest, source, bytes, pe, ctx, call);
}

ALWAYS_INLINE void route_get(const char *call, struct ctx *ctx, void *dest, const void *source,
			     size_t bytes, int pe)
{
	char *there;

	if (route_is_direct(ctx, pe, source, bytes, &there))
		copy_bytes(dest, there, bytes);
	else
		route_get_slow(dest, source, bytes, pe, ctx, call);
}

ALWAYS_INLINE uint64_t route_atomic(const char *call, struct ctx *ctx, enum op_kind kind,
				    void *word, size_t bytes, uint64_t operand, uint64_t cond,
				    int pe)
{
	struct bell *bell;
	uint64_t old;
	char *there;

	if (!route_is_direct(ctx, pe, word, bytes, &there))
		return route_atomic_slow(word, operand, cond,
					 (uint32_t)pe | (uint64_t)kind << 32 | bytes << 40, ctx,
					 call);
	/* Loaded first: nothing after a locked instruction starts until it is done. */
	bell = ctx->peers[(unsigned int)pe].bell;
	old = atomic_apply(kind, there, bytes, operand, cond);
	if (kind != OP_FETCH && bell_is_armed(bell))
		return peer_wake(bell, word, old);
	return old;
}

/* Pairs with the acquire in the target's wait or test. */
ALWAYS_INLINE void route_fence(const char *call, struct ctx *ctx)
{
	if (unlikely(!load_relaxed(&ctx->direct)))
		ctx_require(call, ctx);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

/* Enough for a caller that goes on to a sequentially consistent update, as a barrier does. */
ALWAYS_INLINE void route_complete(const char *call, struct ctx *ctx)
{
	if (unlikely(!load_relaxed(&ctx->direct)))
		ctx_require(call, ctx);
}

ALWAYS_INLINE void route_quiet(const char *call, struct ctx *ctx)
{
	route_complete(call, ctx);
	full_fence();
}

#endif

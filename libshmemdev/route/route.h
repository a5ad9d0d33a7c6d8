/* SPDX-License-Identifier: MIT */
/*
 * Puts, gets and atomics. Each is the direct path, inlined, or else one call of route_slow(),
 * which checks everything and picks the route.
 */
#ifndef SHMEMDEV_ROUTE_H
#define SHMEMDEV_ROUTE_H

#include "base/copy.h"
#include "route/pending.h"
#include "route/policy.h"
#include "route/strides.h"

struct op {
	enum op_kind kind;
	const char *call;
	void *dest; /* for an atomic, its word */
	const void *source;
	size_t bytes; /* of each block, if there are @strides */
	const struct strides *strides;
	const struct op *signal; /* an atomic that follows a put's data */
	uint64_t operand, cond;
	bool nonblocking; /* a put or get that need not be done until the next quiet */
	bool fetching; /* an atomic whose old value is wanted */
};

/* Returns a fetching atomic's old value, and a ticket for anything else. */
uint64_t route_slow(struct ctx *ctx, int pe, const struct op *op);

/*
 * For collectives and locks: on no context, and blocking. What it writes on another host is there
 * before whatever is sent there next, and by the end of the next synchronisation.
 */
uint64_t route_to(const struct peer *peer, const struct op *op);

/* A put or get with both ends resolved to our own addresses, as by peer_check(). */
struct transfer {
	char *dest;
	const char *source;
	size_t bytes;
	struct strides strides;
};

/* Returns false if there is nothing to move. */
bool route_resolve(const struct peer *peer, const struct op *op, struct transfer *transfer);

/* The rest of an atomic's arguments, in one register. */
struct atomic_form {
	int pe;
	uint8_t kind, bytes;
	bool fetching;
};

/* route_slow() with arguments in registers, so that the fast path needs no stack frame. */
typedef void slow_copy(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		       const char *call);
slow_copy route_put_slow, route_get_slow, route_put_nbi_slow, route_get_nbi_slow;
uint64_t route_atomic_slow(void *word, uint64_t operand, uint64_t cond, struct atomic_form form,
			   struct ctx *ctx, const char *call);

ALWAYS_INLINE bool route_is_direct(const struct ctx *ctx, int pe, const void *address, size_t bytes,
				   char **there)
{
	/* Pairs with settle() in pending.c. */
	return likely((unsigned int)pe < load_acquire(&ctx->direct)) &&
	       peer_reach(&ctx->peers[(unsigned int)pe], address, bytes, there);
}

ALWAYS_INLINE bool route_keeps(size_t bytes, bool nonblocking)
{
	return !nonblocking || likely(bytes < policy.offload_bytes);
}

ALWAYS_INLINE void route_put(const char *call, struct ctx *ctx, void *dest, const void *source,
			     size_t bytes, int pe, bool nonblocking)
{
	char *there;

	if (route_is_direct(ctx, pe, dest, bytes, &there) && route_keeps(bytes, nonblocking))
		copy_bytes(there, source, bytes);
	else
		(nonblocking ? route_put_nbi_slow : route_put_slow)(dest, source, bytes, pe, ctx,
								    call);
}

ALWAYS_INLINE void route_get(const char *call, struct ctx *ctx, void *dest, const void *source,
			     size_t bytes, int pe, bool nonblocking)
{
	char *there;

	if (route_is_direct(ctx, pe, source, bytes, &there) && route_keeps(bytes, nonblocking)) {
		copy_bytes(dest, there, bytes);
		get_done();
	} else {
		(nonblocking ? route_get_nbi_slow : route_get_slow)(dest, source, bytes, pe, ctx,
								    call);
	}
}

ALWAYS_INLINE uint64_t route_atomic(const char *call, struct ctx *ctx, struct atomic_form form,
				    void *word, uint64_t operand, uint64_t cond)
{
	struct bell *bell;
	uint64_t old;
	char *there;

	if (!route_is_direct(ctx, form.pe, word, form.bytes, &there))
		return route_atomic_slow(word, operand, cond, form, ctx, call);
	/* Loaded first: nothing after a locked instruction starts until it is done. */
	bell = ctx->peers[(unsigned int)form.pe].bell;
	old = atomic_apply(form.kind, there, form.bytes, operand, cond);
	/* An old value that is kept turns a bitwise update into a loop of compare-and-swap. */
	old = form.fetching ? old : 0;
	if (form.kind != OP_FETCH && bell_is_armed(bell))
		return peer_wake(bell, word, old);
	return old;
}

/* Pairs with the acquire in the target's wait or test. */
ALWAYS_INLINE void route_fence(const char *call, struct ctx *ctx)
{
	if (unlikely(!load_acquire(&ctx->direct)))
		pending_fence(call, ctx);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

/* Enough for a caller that goes on to a sequentially consistent update, as a barrier does. */
ALWAYS_INLINE void route_complete(const char *call, struct ctx *ctx)
{
	if (unlikely(!load_acquire(&ctx->direct)))
		pending_complete(call, ctx);
}

ALWAYS_INLINE void route_quiet(const char *call, struct ctx *ctx)
{
	if (unlikely(!load_acquire(&ctx->direct)))
		pending_quiet(call, ctx);
	full_fence();
}

#endif

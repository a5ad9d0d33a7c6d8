/* SPDX-License-Identifier: MIT */
/*
 * Puts, gets and atomics. Each is the direct path, inlined, or else one call of route_slow(),
 * which checks everything and picks the route. What returns int gives 0 or JOB_FAILED.
 */
#ifndef SHMEMDEV_ROUTE_ROUTE_H
#define SHMEMDEV_ROUTE_ROUTE_H

#include "base/copy.h"
#include "route/ctx.h"

/* Transfers of equal blocks at fixed distances */
struct strides {
	size_t blocks;
	ptrdiff_t dest, source; /* in bytes */
};

/* Scales strides that count elements of @element bytes. */
int strides_scale(struct job *job, const char *call, struct strides *strides, size_t element);
/* The bytes that @blocks blocks cover at @stride, and in @lead how many lie below the first. */
size_t strided_span(size_t bytes, size_t blocks, ptrdiff_t stride, size_t *lead);
void copy_strided(char *dest, const char *source, size_t bytes, const struct strides *strides);

struct op {
	enum op_kind kind;
	const char *call;
	void *dest; /* for an atomic, its word */
	const void *source;
	size_t bytes; /* of each block, if there are @strides */
	const struct strides *strides;
	struct op *signal; /* an atomic that follows a put's data */
	uint64_t operand, cond;
	uint64_t deadline; /* 0, or that of an atomic on another host: see struct net_op */
	bool nonblocking; /* a put or get that need not be done until the next quiet */
	bool fetching; /* an atomic whose old value is wanted */
	uint64_t result; /* that value; for anything else, the id of a request */
};

/* @pe counts in the context's team. */
int route_slow(struct ctx *ctx, int pe, struct op *op);

/* Checks @pe and the remote side of @op, for a caller that does it later or in parts. */
int route_check(struct ctx *ctx, int pe, const struct op *op);

/*
 * For collectives and locks: on no context, and blocking. What it writes on another host is there
 * before whatever is sent there next, and by the end of the next synchronisation.
 */
int route_to(struct job *job, const struct peer *peer, struct op *op);

ALWAYS_INLINE bool route_admits(const struct ctx *ctx, enum access access, int pe)
{
	/* Pairs with set_direct() in ctx.c. */
	return likely((unsigned int)pe < load_acquire(&ctx->direct[access]));
}

ALWAYS_INLINE bool route_is_direct(const struct ctx *ctx, enum access access, int pe,
				   const void *address, size_t bytes, char **there)
{
	return route_admits(ctx, access, pe) &&
	       peer_reach(&ctx->peers[(unsigned int)pe], address, bytes, there);
}

/* Whether a transfer that could be direct is not worth handing to the engine */
ALWAYS_INLINE bool route_keeps(const struct ctx *ctx, size_t bytes, bool nonblocking)
{
	return !nonblocking || likely(bytes < ctx->offload_bytes);
}

/* Whether nothing is held back or under way, so that a fence or a quiet has no more to do */
ALWAYS_INLINE bool route_is_open(const struct ctx *ctx)
{
	return likely(load_acquire(&ctx->direct[WRITING]));
}

/* In pending.c: the slow halves of fence and quiet. The last is a quiet that is a part of @call. */
COLD int pending_fence(const char *call, struct ctx *ctx);
COLD int pending_quiet(const char *call, struct ctx *ctx);
COLD int pending_complete(const char *call, struct ctx *ctx);
/* The same as a quiet, but no profile counts it. */
int pending_drain(const char *call, struct ctx *ctx);

/* Enough for a caller that goes on to a sequentially consistent update, as a barrier does. */
ALWAYS_INLINE int route_complete(const char *call, struct ctx *ctx)
{
	return route_is_open(ctx) ? 0 : pending_complete(call, ctx);
}

ALWAYS_INLINE int route_quiet(const char *call, struct ctx *ctx)
{
	int err = route_is_open(ctx) ? 0 : pending_quiet(call, ctx);

	full_fence();
	return err;
}

/* The program is getting a pointer into another PE, and can then store there behind our back. */
int pending_expect_stores(struct job *job, const char *call);

/* What follows is for this folder. */

static inline enum profile_kind profile_kind_of(enum op_kind kind)
{
	return kind == OP_PUT ? PROFILE_PUT : kind == OP_GET ? PROFILE_GET : PROFILE_ATOMIC;
}

/* A put or get with both ends resolved to our own addresses, as by peer_check(). */
struct transfer {
	char *dest;
	const char *source;
	size_t bytes; /* 0 if there is nothing to move */
	struct strides strides;
};

int route_resolve(struct job *job, const struct peer *peer, const struct op *op,
		  struct transfer *transfer);

/* The network route. With no @ctx, a put is done at the target by the next net_quiet(). */
int remote_do(struct job *job, struct ctx *ctx, const struct peer *peer, struct op *op);

/* These follow the issue of an operation that may not be done yet. */
void pending_add(struct ctx *ctx, uint64_t id, bool to_self);
void pending_add_remote(struct ctx *ctx);
/* This one precedes a non-blocking get from another host. */
void pending_add_get(struct ctx *ctx);
/* The same for a small one that was queued behind a fence: no direct one may overtake it either. */
void pending_follow(struct ctx *ctx, uint64_t id);
/* Whether one more may queue there, as opposed to waiting for the fence */
bool pending_may_follow(struct ctx *ctx);
/* Whether a direct operation would now overtake fenced traffic. Reopens the direct path if it can. */
bool pending_blocks_direct(const char *call, struct ctx *ctx);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Puts, gets and atomics as the routines inline them: the direct path, or else a tail call with
 * all arguments in registers, so that the direct path needs no stack frame.
 */
#ifndef SHMEMDEV_API_DIRECT_H
#define SHMEMDEV_API_DIRECT_H

#include "api/api.h"

/* The rest of an atomic's arguments, in one register. */
struct atomic_form {
	int pe;
	uint8_t kind, bytes;
	bool fetching;
};

typedef void slow_copy(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		       const char *call);
typedef uint64_t slow_atomic(void *word, uint64_t operand, uint64_t cond, struct atomic_form form,
			     struct ctx *ctx, const char *call);
/* In batched.c */
slow_copy put_slowly, get_slowly, put_nbi_slowly, get_nbi_slowly;
slow_atomic atomic_slowly;
/* The same for what no batch has taken */
slow_copy put_routed, get_routed, put_nbi_routed, get_nbi_routed;
slow_atomic atomic_routed;
/* Returns @old. */
COLD uint64_t atomic_wake(struct bell *bell, const void *word, uint64_t old, const struct ctx *ctx);

/* route_slow() on any context. Returns the operation's result. */
uint64_t api_route(struct ctx *ctx, int pe, struct op *op);

/* A signal's update as an operation, alone or behind a put */
struct op signal_op(struct job *job, const char *call, uint64_t *sig_addr, uint64_t value,
		    int sig_op);

ALWAYS_INLINE void api_put(const char *call, struct ctx *ctx, void *dest, const void *source,
			   size_t bytes, int pe, bool nonblocking)
{
	char *there;

	if (route_is_direct(ctx, WRITING, pe, dest, bytes, &there) &&
	    route_keeps(ctx, bytes, nonblocking))
		copy_bytes(there, source, bytes);
	else
		(nonblocking ? put_nbi_slowly : put_slowly)(dest, source, bytes, pe, ctx, call);
}

ALWAYS_INLINE void api_get(const char *call, struct ctx *ctx, void *dest, const void *source,
			   size_t bytes, int pe, bool nonblocking)
{
	char *there;

	if (route_is_direct(ctx, READING, pe, source, bytes, &there) &&
	    route_keeps(ctx, bytes, nonblocking)) {
		copy_bytes(dest, there, bytes);
		get_done();
	} else {
		(nonblocking ? get_nbi_slowly : get_slowly)(dest, source, bytes, pe, ctx, call);
	}
}

ALWAYS_INLINE uint64_t atomic_directly(const struct ctx *ctx, struct atomic_form form, void *word,
				       char *there, uint64_t operand, uint64_t cond)
{
	/* Loaded first: nothing after a locked instruction starts until it is done. */
	struct bell *bell = ctx->peers[(unsigned int)form.pe].bell;
	uint64_t old = atomic_apply(form.kind, there, form.bytes, operand, cond);

	/* An old value that is kept turns a bitwise update into a loop of compare-and-swap. */
	old = form.fetching ? old : 0;
	if (form.kind != OP_FETCH && bell_is_armed(bell))
		return atomic_wake(bell, word, old, ctx);
	return old;
}

ALWAYS_INLINE uint64_t api_atomic(const char *call, struct ctx *ctx, struct atomic_form form,
				  void *word, uint64_t operand, uint64_t cond)
{
	char *there;

	if (!route_is_direct(ctx, form.fetching ? READING : WRITING, form.pe, word, form.bytes,
			     &there))
		return atomic_slowly(word, operand, cond, form, ctx, call);
	return atomic_directly(ctx, form, word, there, operand, cond);
}

COLD void fence_slowly(const char *call, struct ctx *ctx);

/* Pairs with the acquire in the target's wait or test. */
ALWAYS_INLINE void api_fence(const char *call, struct ctx *ctx)
{
	if (!route_is_open(ctx))
		fence_slowly(call, ctx);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

#endif

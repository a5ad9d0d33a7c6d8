/* SPDX-License-Identifier: MIT */
/*
 * Puts, gets and atomics as the routines inline them: the direct path, or else a tail call with
 * all arguments in registers, so that the direct path needs no stack frame.
 */
#ifndef SHMEMDEV_API_DIRECT_H
#define SHMEMDEV_API_DIRECT_H

#include "api/api.h"
#include "route/batch.h"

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
typedef void slow_update(void *word, uint64_t operand, int pe, struct ctx *ctx, const char *call);
typedef void slow_order(const char *call, struct ctx *ctx);
/* In batched.c */
slow_copy put_slowly, get_slowly, put_nbi_slowly, get_nbi_slowly;
/* With a constant length, joining a batch needs no stack frame. */
slow_copy put_slowly_4, put_slowly_8, put_nbi_slowly_4, put_nbi_slowly_8;
slow_copy get_nbi_slowly_4, get_nbi_slowly_8;
#define FOR_LENGTH(routine, bytes)                                   \
	(__builtin_constant_p(bytes) && (bytes) == 4 ? routine##_4 : \
	 __builtin_constant_p(bytes) && (bytes) == 8 ? routine##_8 : \
						       routine)
slow_atomic fetch_slowly;
slow_order fence_slowly, quiet_slowly;
/* The same where a batch is not the whole answer */
slow_copy put_routed, get_routed, put_nbi_routed, get_nbi_routed;
slow_atomic atomic_routed;
COLD slow_order fence_routed, quiet_routed;

/* An atomic that fetches nothing has a routine for each form, which then needs no register. */
#define UPDATE_KINDS(X) X(SWAP) X(ADD) X(AND) X(OR) X(XOR)
#define DECLARE_UPDATES(kind) slow_update update_##kind##_4, update_##kind##_8;
UPDATE_KINDS(DECLARE_UPDATES)

ALWAYS_INLINE slow_update *update_slowly(enum op_kind kind, size_t bytes)
{
#define LIST_UPDATES(kind) [OP_##kind] = { update_##kind##_4, update_##kind##_8 },
	static slow_update *const routines[][2] = { UPDATE_KINDS(LIST_UPDATES) };

	return routines[kind][bytes == 8];
}

/* Returns @old. */
COLD uint64_t atomic_wake(struct bell *bell, const void *word, uint64_t old, const struct ctx *ctx);

/* route_slow() on any context. Returns the operation's result. */
uint64_t api_route(struct ctx *ctx, int pe, struct op *op);

/* A signal's update as an operation, alone or behind a put */
struct op signal_op(struct job *job, const char *call, uint64_t *sig_addr, uint64_t value,
		    int sig_op);

/* route_is_direct() for a read that cannot be held. It passes a batch that is empty. */
ALWAYS_INLINE bool reads_directly(const struct ctx *ctx, int pe, const void *address, size_t bytes,
				  char **there)
{
	return (route_admits(ctx, READING, pe) || (batch_admits(ctx, pe) && batches_are_clear())) &&
	       peer_reach(&ctx->peers[(unsigned int)pe], address, bytes, there);
}

ALWAYS_INLINE void api_put(const char *call, struct ctx *ctx, void *dest, const void *source,
			   size_t bytes, int pe, bool nonblocking)
{
	char *there;

	if (route_is_direct(ctx, WRITING, pe, dest, bytes, &there) &&
	    route_keeps(ctx, bytes, nonblocking))
		copy_bytes(there, source, bytes);
	else if (nonblocking)
		FOR_LENGTH(put_nbi_slowly, bytes)(dest, source, bytes, pe, ctx, call);
	else
		FOR_LENGTH(put_slowly, bytes)(dest, source, bytes, pe, ctx, call);
}

ALWAYS_INLINE void api_get(const char *call, struct ctx *ctx, void *dest, const void *source,
			   size_t bytes, int pe, bool nonblocking)
{
	char *there;

	if (nonblocking ? route_is_direct(ctx, READING, pe, source, bytes, &there) &&
				  route_keeps(ctx, bytes, true) :
			  reads_directly(ctx, pe, source, bytes, &there)) {
		copy_bytes(dest, there, bytes);
		get_done();
	} else if (nonblocking) {
		FOR_LENGTH(get_nbi_slowly, bytes)(dest, source, bytes, pe, ctx, call);
	} else {
		get_slowly(dest, source, bytes, pe, ctx, call);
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

	if (form.fetching ? reads_directly(ctx, form.pe, word, form.bytes, &there) :
			    route_is_direct(ctx, WRITING, form.pe, word, form.bytes, &there))
		return atomic_directly(ctx, form, word, there, operand, cond);
	/* The form is made again here, or the compiler would pack it before the direct path too. */
	if (form.fetching)
		return fetch_slowly(word, operand, cond,
				    (struct atomic_form){ form.pe, form.kind, form.bytes, true },
				    ctx, call);
	update_slowly(form.kind, form.bytes)(word, operand, form.pe, ctx, call);
	return 0;
}

/* Pairs with the acquire in the target's wait or test. */
ALWAYS_INLINE void api_fence(const char *call, struct ctx *ctx)
{
	if (!route_is_open(ctx))
		fence_slowly(call, ctx);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

#endif

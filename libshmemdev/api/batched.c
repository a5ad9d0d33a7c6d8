// SPDX-License-Identifier: MIT
/*
 * Where an operation goes when its direct path is closed: into a batch, past one, or by a tail call
 * to its route. Those calls are in another file, so that the compiler leaves their arguments in
 * registers, and what joins a batch needs no stack frame.
 */
#include "api/direct.h"

ALWAYS_INLINE void put_any(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
			   const char *call, bool nonblocking)
{
	char *there;

	if (batch_put(ctx, pe, dest, source, bytes))
		return;
	/* A short one gets here if its thread has no queue yet, which its route sees to. */
	if (bytes > BATCH_BYTES && source && route_keeps(ctx, bytes, nonblocking) &&
	    batch_lets_pass(ctx, pe, dest, bytes, &there))
		copy_bytes(there, source, bytes);
	else
		(nonblocking ? put_nbi_routed : put_routed)(dest, source, bytes, pe, ctx, call);
}

static NOINLINE void put_batched(void *dest, const void *source, size_t bytes, int pe,
				 struct ctx *ctx, const char *call)
{
	put_any(dest, source, bytes, pe, ctx, call, false);
}

static NOINLINE void put_nbi_batched(void *dest, const void *source, size_t bytes, int pe,
				     struct ctx *ctx, const char *call)
{
	put_any(dest, source, bytes, pe, ctx, call, true);
}

void put_slowly(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		const char *call)
{
	(ctx->batches ? put_batched : put_routed)(dest, source, bytes, pe, ctx, call);
}

void put_nbi_slowly(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		    const char *call)
{
	(ctx->batches ? put_nbi_batched : put_nbi_routed)(dest, source, bytes, pe, ctx, call);
}

ALWAYS_INLINE bool get_past_batch(void *dest, const void *source, size_t bytes, int pe,
				  struct ctx *ctx)
{
	char *there;

	if (!dest || !batch_lets_pass(ctx, pe, source, bytes, &there))
		return false;
	copy_bytes(dest, there, bytes);
	get_done();
	return true;
}

static NOINLINE void get_batched(void *dest, const void *source, size_t bytes, int pe,
				 struct ctx *ctx, const char *call)
{
	if (!get_past_batch(dest, source, bytes, pe, ctx))
		get_routed(dest, source, bytes, pe, ctx, call);
}

static NOINLINE void get_nbi_batched(void *dest, const void *source, size_t bytes, int pe,
				     struct ctx *ctx, const char *call)
{
	if (batch_get(ctx, pe, dest, source, bytes))
		return;
	if (bytes <= BATCH_BYTES || !route_keeps(ctx, bytes, true) ||
	    !get_past_batch(dest, source, bytes, pe, ctx))
		get_nbi_routed(dest, source, bytes, pe, ctx, call);
}

void get_slowly(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		const char *call)
{
	(ctx->batches ? get_batched : get_routed)(dest, source, bytes, pe, ctx, call);
}

void get_nbi_slowly(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		    const char *call)
{
	(ctx->batches ? get_nbi_batched : get_nbi_routed)(dest, source, bytes, pe, ctx, call);
}

static NOINLINE uint64_t fetch_past_batch(void *word, uint64_t operand, uint64_t cond,
					  struct atomic_form form, struct ctx *ctx,
					  const char *call)
{
	char *there;

	if (!batch_lets_pass(ctx, form.pe, word, 1, &there))
		return atomic_routed(word, operand, cond, form, ctx, call);
	return atomic_directly(ctx, form, word, there, operand, cond);
}

uint64_t fetch_slowly(void *word, uint64_t operand, uint64_t cond, struct atomic_form form,
		      struct ctx *ctx, const char *call)
{
	if (ctx->batches)
		return fetch_past_batch(word, operand, cond, form, ctx, call);
	return atomic_routed(word, operand, cond, form, ctx, call);
}

/* The arguments are in the order of its callers', so that those move none. */
static NOINLINE void update_routed(void *word, uint64_t operand, int pe, struct ctx *ctx,
				   const char *call, uint32_t form)
{
	atomic_routed(word, operand, 0,
		      (struct atomic_form){ pe, FORM_KIND(form), FORM_BYTES(form), false }, ctx,
		      call);
}

/* clang-format off */
#define DEFINE_WORD(name, hold, bytes) \
	void name##_slowly_##bytes(void *dest, const void *source, size_t unused, int pe, \
				   struct ctx *ctx, const char *call) \
	{ \
		(void)unused; \
		if (!hold(ctx, pe, dest, source, bytes)) \
			name##_routed(dest, source, bytes, pe, ctx, call); \
	}
#define DEFINE_WORDS(name, hold) DEFINE_WORD(name, hold, 4) DEFINE_WORD(name, hold, 8)
DEFINE_WORDS(put, batch_put)
DEFINE_WORDS(put_nbi, batch_put)
DEFINE_WORDS(get_nbi, batch_get)

#define DEFINE_UPDATE(kind, bytes) \
	void update_##kind##_##bytes(void *word, uint64_t operand, int pe, struct ctx *ctx, \
				     const char *call) \
	{ \
		if (!batch_atomic(ctx, pe, FORM(OP_##kind, bytes), word, operand)) \
			update_routed(word, operand, pe, ctx, call, FORM(OP_##kind, bytes)); \
	}
#define DEFINE_UPDATES(kind) DEFINE_UPDATE(kind, 4) DEFINE_UPDATE(kind, 8)
UPDATE_KINDS(DEFINE_UPDATES)
/* clang-format on */

/* Whether emptying the queues completes all of the context's operations. Pairs with ctx_update(). */
ALWAYS_INLINE bool completes_here(const struct ctx *ctx)
{
	return load_acquire(&ctx->only_holds);
}

void fence_slowly(const char *call, struct ctx *ctx)
{
	if (completes_here(ctx))
		batch_flush(ctx);
	else
		fence_routed(call, ctx);
}

void quiet_slowly(const char *call, struct ctx *ctx)
{
	if (completes_here(ctx)) {
		batch_flush(ctx);
		full_fence();
	} else {
		quiet_routed(call, ctx);
	}
}

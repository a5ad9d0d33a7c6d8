// SPDX-License-Identifier: MIT
/*
 * Where an operation goes when its direct path is closed: into a batch, past one, or by a tail call
 * to its route. Those calls are in another file, so that the compiler leaves their arguments in
 * registers, and what joins a batch needs no stack frame.
 */
#include "api/direct.h"
#include "route/batch.h"

static NOINLINE void put_batched(void *dest, const void *source, size_t bytes, int pe,
				 struct ctx *ctx, const char *call)
{
	if (!batch_put(ctx, pe, dest, source, bytes))
		put_routed(dest, source, bytes, pe, ctx, call);
}

static NOINLINE void put_nbi_batched(void *dest, const void *source, size_t bytes, int pe,
				     struct ctx *ctx, const char *call)
{
	if (!batch_put(ctx, pe, dest, source, bytes))
		put_nbi_routed(dest, source, bytes, pe, ctx, call);
}

static NOINLINE void get_past_batch(void *dest, const void *source, size_t bytes, int pe,
				    struct ctx *ctx, const char *call)
{
	char *there;

	if (dest && batch_lets_pass(ctx, pe, source, bytes, &there)) {
		copy_bytes(dest, there, bytes);
		get_done();
	} else {
		get_routed(dest, source, bytes, pe, ctx, call);
	}
}

static NOINLINE void get_nbi_batched(void *dest, const void *source, size_t bytes, int pe,
				     struct ctx *ctx, const char *call)
{
	if (!batch_get(ctx, pe, dest, source, bytes))
		get_nbi_routed(dest, source, bytes, pe, ctx, call);
}

/* One word is the usual length, and as a constant it needs no call and no frame. */
ALWAYS_INLINE bool is_word(const void *address, size_t bytes)
{
	return likely(bytes == 8) && likely(!((uintptr_t)address % 8));
}

void put_slowly(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		const char *call)
{
	if (!ctx->batches)
		put_routed(dest, source, bytes, pe, ctx, call);
	else if (!is_word(dest, bytes) || !batch_put(ctx, pe, dest, source, 8))
		put_batched(dest, source, bytes, pe, ctx, call);
}

void put_nbi_slowly(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		    const char *call)
{
	if (!ctx->batches)
		put_nbi_routed(dest, source, bytes, pe, ctx, call);
	else if (!is_word(dest, bytes) || !batch_put(ctx, pe, dest, source, 8))
		put_nbi_batched(dest, source, bytes, pe, ctx, call);
}

void get_slowly(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		const char *call)
{
	(ctx->batches ? get_past_batch : get_routed)(dest, source, bytes, pe, ctx, call);
}

void get_nbi_slowly(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		    const char *call)
{
	if (!ctx->batches)
		get_nbi_routed(dest, source, bytes, pe, ctx, call);
	else if (!is_word(source, bytes) || !batch_get(ctx, pe, dest, source, 8))
		get_nbi_batched(dest, source, bytes, pe, ctx, call);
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

uint64_t atomic_slowly(void *word, uint64_t operand, uint64_t cond, struct atomic_form form,
		       struct ctx *ctx, const char *call)
{
	if (!ctx->batches)
		return atomic_routed(word, operand, cond, form, ctx, call);
	if (form.fetching)
		return fetch_past_batch(word, operand, cond, form, ctx, call);
	if (batch_atomic(ctx, form.pe, form.kind, word, form.bytes, operand))
		return 0;
	return atomic_routed(word, operand, cond, form, ctx, call);
}

// SPDX-License-Identifier: MIT
/* Puts, gets and signals. */
#include "api/direct.h"

static NOINLINE void strided(const char *call, struct ctx *ctx, enum op_kind kind, void *dest,
			     const void *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize,
			     size_t nblocks, size_t element, int pe)
{
	struct strides strides = { nblocks, dst, sst };
	struct op op = { kind, call, dest, source, size_mul(bsize, element), .strides = &strides };

	if (!api_result(strides_scale(ctx_live(call, ctx)->job, call, &strides, element)))
		api_route(ctx, pe, &op);
}

ALWAYS_INLINE void signal_at(const char *call, struct ctx *ctx, enum op_kind kind,
			     uint64_t *sig_addr, uint64_t value, int pe)
{
	api_atomic(call, ctx, (struct atomic_form){ pe, kind, sizeof(value), false }, sig_addr,
		   value, 0);
}

static NOINLINE void put_signal(const char *call, struct ctx *ctx, void *dest, const void *source,
				size_t bytes, uint64_t *sig_addr, uint64_t value, int sig_op,
				int pe, bool nonblocking)
{
	char *there;

	if (likely(sig_op == SHMEM_SIGNAL_SET || sig_op == SHMEM_SIGNAL_ADD) &&
	    route_is_direct(ctx, WRITING, pe, dest, bytes, &there) &&
	    route_keeps(ctx, bytes, nonblocking)) {
		copy_bytes(there, source, bytes);
		/* The update is a release, so it cannot overtake the data. */
		signal_at(call, ctx, sig_op == SHMEM_SIGNAL_ADD ? OP_ADD : OP_SWAP, sig_addr, value,
			  pe);
	} else {
		struct op signal =
			signal_op(ctx_live(call, ctx)->job, call, sig_addr, value, sig_op);

		if (!job_error(ctx->job))
			api_route(ctx, pe,
				  &(struct op){ OP_PUT, call, dest, source, bytes,
						.signal = &signal, .nonblocking = nonblocking });
		api_result(job_error(ctx->job));
	}
}

/* The length of one word among elements of @size bytes */
ALWAYS_INLINE size_t word_among(size_t size)
{
	return size == 4 ? 4 : 8;
}

/* A transfer of one aligned word is the commonest, and with a constant length it is half the work. */
ALWAYS_INLINE bool is_word(const void *remote, size_t nelems, size_t size)
{
	return (size == 1 || size == word_among(size)) &&
	       likely(nelems == word_among(size) / size) &&
	       likely(!((uintptr_t)remote % word_among(size)));
}

/* clang-format off */
#define MOVE(move, remote, size, nonblocking) \
	if (is_word(remote, nelems, size)) \
		move(CALL, ctx, dest, source, word_among(size), pe, nonblocking); \
	else \
		move(CALL, ctx, dest, source, size_mul(nelems, size), pe, nonblocking)
#define MOVES(ON, N, T, S, form, size, nonblocking) \
	ON(void, N, _put##S##form, (T *dest, const T *source, size_t nelems, int pe), \
	   MOVE(api_put, dest, size, nonblocking)) \
	ON(void, N, _get##S##form, (T *dest, const T *source, size_t nelems, int pe), \
	   MOVE(api_get, source, size, nonblocking)) \
	ON(void, N, _put##S##_signal##form, \
	   (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t sig_value, \
	    int sig_op, int pe), \
	   put_signal(CALL, ctx, dest, source, size_mul(nelems, size), sig_addr, sig_value, \
		      sig_op, pe, nonblocking))
#define CONTIGUOUS(ON, N, T, S, size) \
	MOVES(ON, N, T, S, , size, false) MOVES(ON, N, T, S, _nbi, size, true)

#define STRIDED_PAIR(ON, N, T, elements, blocks, size, kind) \
	ON(void, N, elements, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
			       size_t nelems, int pe), \
	   strided(CALL, ctx, kind, dest, source, dst, sst, 1, nelems, size, pe)) \
	ON(void, N, blocks, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
			     size_t bsize, size_t nblocks, int pe), \
	   strided(CALL, ctx, kind, dest, source, dst, sst, bsize, nblocks, size, pe))
#define STRIDED(ON, N, T, S, size) \
	STRIDED_PAIR(ON, N, T, _iput##S, _ibput##S, size, OP_PUT) \
	STRIDED_PAIR(ON, N, T, _iget##S, _ibget##S, size, OP_GET)

/* With a store of its own, a put to a static need not jump back to the heap's. */
#define STORE_IN(segment, T) \
	if (peer_reach_in(&ctx->peers[(unsigned int)pe], segment, dest, sizeof(T), &there)) { \
		*(T *)there = value; \
		__asm__ volatile("" : : "i"(segment)); /* or the compiler merges the two */ \
		return; \
	}

/* The slow halves stand apart, so that the value has an address only there. */
#define SCALAR(ON, N, T) \
	static NOINLINE void p_slow##N(T *dest, T value, int pe, struct ctx *ctx, const char *call) \
	{ if (!batch_put(ctx, pe, dest, (T[]){ value }, sizeof(T))) \
		  put_routed(dest, &value, sizeof(T), pe, ctx, call); } \
	static COLD T g_slow##N(const T *source, int pe, struct ctx *ctx, const char *call) \
	{ T value = { 0 }; get_slowly(&value, source, sizeof(T), pe, ctx, call); return value; } \
	ON(void, N, _p, (T *dest, T value, int pe), char *there; \
	   if (route_admits(ctx, WRITING, pe)) { \
		   STORE_IN(SEGMENT_HEAP, T) STORE_IN(SEGMENT_STATICS, T) } \
	   p_slow##N(dest, value, pe, ctx, CALL)) \
	ON(T, N, _g, (const T *source, int pe), char *there; T value; \
	   if (!reads_directly(ctx, pe, source, sizeof(T), &there)) \
		   return g_slow##N(source, pe, ctx, CALL); \
	   value = *(const T *)there; get_done(); return value)

#define TYPED(ON, N, T) \
	SCALAR(ON, N, T) CONTIGUOUS(ON, N, T, , sizeof(T)) STRIDED(ON, N, T, , sizeof(T))
#define SIZED(ON, S) CONTIGUOUS(ON, , void, S, (S) / 8) STRIDED(ON, , void, S, (S) / 8)

SHMEMDEV_RMA_TYPES(TYPED, ON_CTX)
SHMEMDEV_HALVES(TYPED, X_ON_CTX)
SHMEMDEV_RMA_SIZES(SIZED, ON_CTX)
CONTIGUOUS(ON_CTX, , void, mem, 1)

ON_CTX(void, , _signal_add, (uint64_t *sig_addr, uint64_t sig_value, int pe),
       signal_at(CALL, ctx, OP_ADD, sig_addr, sig_value, pe))
ON_CTX(void, , _signal_set, (uint64_t *sig_addr, uint64_t sig_value, int pe),
       signal_at(CALL, ctx, OP_SWAP, sig_addr, sig_value, pe))
/* clang-format on */

// SPDX-License-Identifier: MIT
/* Puts, gets and signals. */
#include "api/api.h"
#include "pe/self.h"
#include "route/route.h"

static NOINLINE void strided(const char *call, struct ctx *ctx, enum op_kind kind, void *dest,
			     const void *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize,
			     size_t nblocks, size_t element, int pe)
{
	struct strides strides = strides_of(call, nblocks, dst, sst, element);
	struct op op = { kind, call, dest, source, size_mul(bsize, element), .strides = &strides };

	route_slow(ctx, pe, &op);
}

/* The update is a release, so the signal cannot overtake the data. */
static NOINLINE void put_signal(const char *call, struct ctx *ctx, void *dest, const void *source,
				size_t bytes, uint64_t *sig_addr, uint64_t value, int sig_op,
				int pe)
{
	if (unlikely(sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD))
		self_fail(call, "sig_op is %d, not SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD", sig_op);
	route_put(call, ctx, dest, source, bytes, pe);
	route_atomic(call, ctx, sig_op == SHMEM_SIGNAL_ADD ? OP_ADD : OP_SWAP, sig_addr,
		     sizeof(value), value, 0, pe);
}

/* clang-format off */
#define MOVE(N, T, op, size, move) \
	ON_CTX(void, N, op, (T *dest, const T *source, size_t nelems, int pe), \
	       move(CALL, ctx, dest, source, size_mul(nelems, size), pe))
#define PUT_SIGNAL(N, T, op, size) \
	ON_CTX(void, N, op, (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, \
			     uint64_t sig_value, int sig_op, int pe), \
	       put_signal(CALL, ctx, dest, source, size_mul(nelems, size), sig_addr, sig_value, \
			  sig_op, pe))
#define CONTIGUOUS(N, T, S, size) \
	MOVE(N, T, _put##S, size, route_put) MOVE(N, T, _put##S##_nbi, size, route_put) \
	MOVE(N, T, _get##S, size, route_get) MOVE(N, T, _get##S##_nbi, size, route_get) \
	PUT_SIGNAL(N, T, _put##S##_signal, size) PUT_SIGNAL(N, T, _put##S##_signal_nbi, size)

#define STRIDED_PAIR(N, T, elements, blocks, size, kind) \
	ON_CTX(void, N, elements, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
				   size_t nelems, int pe), \
	       strided(CALL, ctx, kind, dest, source, dst, sst, 1, nelems, size, pe)) \
	ON_CTX(void, N, blocks, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, \
				 size_t bsize, size_t nblocks, int pe), \
	       strided(CALL, ctx, kind, dest, source, dst, sst, bsize, nblocks, size, pe))
#define STRIDED(N, T, S, size) \
	STRIDED_PAIR(N, T, _iput##S, _ibput##S, size, OP_PUT) \
	STRIDED_PAIR(N, T, _iget##S, _ibget##S, size, OP_GET)

/* The slow halves stand apart, so that the value has an address only there. */
#define SCALAR(N, T) \
	static COLD void p_slow##N(T *dest, T value, int pe, struct ctx *ctx, const char *call) \
	{ route_put_slow(dest, &value, sizeof(T), pe, ctx, call); } \
	static COLD T g_slow##N(const T *source, int pe, struct ctx *ctx, const char *call) \
	{ T value; route_get_slow(&value, source, sizeof(T), pe, ctx, call); return value; } \
	ON_CTX(void, N, _p, (T *dest, T value, int pe), char *there; \
	       if (route_is_direct(ctx, pe, dest, sizeof(T), &there)) *(T *)there = value; \
	       else p_slow##N(dest, value, pe, ctx, CALL)) \
	ON_CTX(T, N, _g, (const T *source, int pe), char *there; \
	       return route_is_direct(ctx, pe, source, sizeof(T), &there) ? \
		      *(const T *)there : g_slow##N(source, pe, ctx, CALL))

#define TYPED(unused, N, T) SCALAR(N, T) CONTIGUOUS(N, T, , sizeof(T)) STRIDED(N, T, , sizeof(T))
#define SIZED(unused, S) CONTIGUOUS(, void, S, (S) / 8) STRIDED(, void, S, (S) / 8)

SHMEMDEV_RMA_TYPES(TYPED, )
SHMEMDEV_RMA_SIZES(SIZED, )
CONTIGUOUS(, void, mem, 1)

ON_CTX(void, , _signal_add, (uint64_t *sig_addr, uint64_t sig_value, int pe),
       route_atomic(CALL, ctx, OP_ADD, sig_addr, sizeof(sig_value), sig_value, 0, pe))
ON_CTX(void, , _signal_set, (uint64_t *sig_addr, uint64_t sig_value, int pe),
       route_atomic(CALL, ctx, OP_SWAP, sig_addr, sizeof(sig_value), sig_value, 0, pe))
/* clang-format on */

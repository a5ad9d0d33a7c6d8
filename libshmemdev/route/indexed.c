// SPDX-License-Identifier: MIT
/*
 * An element's line is prefetched well before its turn, so that the cache misses overlap. An element
 * with no direct path goes through route_slow(), which also words every error of address or PE.
 */
#include "route/indexed.h"

#include "mem/alloc_check.h"
#include "mem/gpu_ranges.h"
#include "route/batch.h"
#include "route/route.h"

#define AHEAD 32 /* elements; a power of two */

ALWAYS_INLINE int pe_of(const struct indexed *op, size_t i)
{
	return op->pes[op->one_pe ? 0 : i];
}

/* False if the index is so large that the address would wrap around */
ALWAYS_INLINE bool locate(const struct indexed *op, size_t i, size_t element, char **address)
{
	long offset;
	bool wraps = __builtin_mul_overflow(op->indices[i], (long)element, &offset);

	*address = (char *)((uintptr_t)op->table + (uintptr_t)offset);
	return likely(!wraps);
}

ALWAYS_INLINE uint64_t operand_at(const char *local, size_t element)
{
	uint64_t wide = 0;
	uint32_t narrow = 0;

	if (element == 4)
		memcpy(&narrow, local, 4);
	else
		memcpy(&wide, local, 8);
	return wide | narrow;
}

/* An index can jump over the gap after an allocation, so the whole way there is checked. */
static COLD int check_way(struct job *job, const struct indexed *op, const char *address)
{
	uintptr_t low = min_u64((uintptr_t)op->table, (uintptr_t)address),
		  high = max_u64((uintptr_t)op->table, (uintptr_t)address);

	return alloc_check(job, op->call, (const void *)low, size_add(high - low, op->element));
}

static NOINLINE int route_element(struct ctx *ctx, const struct indexed *op, size_t i)
{
	struct op one = { op->kind, op->call, .bytes = op->element };
	char *local = op->local + i * op->element, *address;

	if (!locate(op, i, op->element, &address))
		return job_fail(ctx->job, op->call, "indices[%zu] is %ld, which overflows", i,
				op->indices[i]);
	if (unlikely(ctx->job->checked) && check_way(ctx->job, op, address))
		return JOB_FAILED;
	one.dest = op->kind == OP_GET ? local : address;
	if (op->kind == OP_ADD)
		one.operand = operand_at(local, op->element);
	else
		one.source = op->kind == OP_GET ? address : local;
	/* The gets of a call then share their trips. */
	one.nonblocking = op->kind == OP_GET;
	return route_slow(ctx, pe_of(op, i), &one);
}

/* Where element @i is, or NULL if it must be routed. PEs below @direct have a direct path. */
ALWAYS_INLINE char *aim(const struct peer *peers, unsigned int direct, const struct indexed *op,
			size_t i, enum op_kind kind, size_t element)
{
	unsigned int pe = (unsigned int)pe_of(op, i);
	char *address, *there;

	if (unlikely(pe >= direct) || !locate(op, i, element, &address) ||
	    !peer_reach(&peers[pe], address, element, &there))
		return NULL;
	if (kind == OP_GET)
		__builtin_prefetch(there);
	else
		prefetch_for_write(there);
	return there;
}

ALWAYS_INLINE void add(const struct ctx *ctx, const struct indexed *op, size_t i, char *there,
		       size_t element)
{
	const struct peer *peer = &ctx->peers[(unsigned int)pe_of(op, i)];
	struct bell *bell = peer->bell;

	atomic_apply(OP_ADD, there, element, operand_at(op->local + i * element, element), 0);
	if (bell_is_armed(bell))
		peer_wake_direct(peer, there);
}

/* @kind and @element are constants. */
ALWAYS_INLINE int run(struct ctx *ctx, unsigned int direct, const struct indexed *given,
		      enum op_kind kind, size_t element)
{
	const struct indexed op = *given; /* a copy, which no store of an element can change */
	const struct peer *peers = ctx->peers;
	char *places[AHEAD];
	bool routed = false;

	for (size_t i = 0; i < AHEAD && i < op.count; i++)
		places[i] = aim(peers, direct, &op, i, kind, element);
	for (size_t i = 0; i < op.count; i++) {
		char *there = places[i % AHEAD];

		if (likely(i + AHEAD < op.count))
			places[i % AHEAD] = aim(peers, direct, &op, i + AHEAD, kind, element);
		if (unlikely(!there)) {
			int err = route_element(ctx, given, i);

			/* The earlier gets must not land in a buffer that the program has freed. */
			if (err && kind == OP_GET)
				pending_drain(op.call, ctx);
			if (err)
				return err;
			routed = true;
		} else if (kind == OP_PUT) {
			memmove(there, op.local + i * element, element);
		} else if (kind == OP_GET) {
			memmove(op.local + i * element, there, element);
		} else {
			add(ctx, &op, i, there, element);
		}
	}
	get_done();
	return kind == OP_GET && routed ? pending_drain(op.call, ctx) : 0;
}

ALWAYS_INLINE int copy(struct ctx *ctx, unsigned int direct, const struct indexed *op,
		       enum op_kind kind)
{
	switch (op->element) {
	case 1:
		return run(ctx, direct, op, kind, 1);
	case 2:
		return run(ctx, direct, op, kind, 2);
	case 4:
		return run(ctx, direct, op, kind, 4);
	case 8:
		return run(ctx, direct, op, kind, 8);
	default:
		return run(ctx, direct, op, kind, 16);
	}
}

static int require_array(struct job *job, const struct indexed *op, const char *name,
			 const void *array, size_t element)
{
	size_t bytes = size_mul(op->count, element);

	if (!array)
		return job_fail(job, op->call, "%s is NULL", name);
	if (bytes > PTRDIFF_MAX)
		return job_fail(job, op->call, "nelems is %zu, which overflows; is it negative?",
				op->count);
	/* Only the driver touches the local buffer of a put or get on a GPU space. */
	if (!(job->space && array == op->local && op->kind != OP_ADD) &&
	    require_host_memory(job, op->call, name, array))
		return JOB_FAILED;
	return alloc_require(job, op->call, array, bytes);
}

/* Unlike a single operation, a list pays for finding out why its context is closed. */
static unsigned int direct_pes(const struct ctx *ctx)
{
	/* The load pairs with settle() in pending.c. */
	if (ctx->job->checked || ctx->job->profiler || load_acquire(&ctx->last))
		return 0;
	if (load_relaxed(&wait_flush))
		batch_flush(ctx);
	return (unsigned int)ctx->npes;
}

int indexed_do(struct ctx *ctx, const struct indexed *op)
{
	struct job *job = ctx->job;
	PROFILE_SPAN(job, op->call, profile_kind_of(op->kind), size_mul(op->count, op->element));
	unsigned int direct;

	if (op->one_pe && !ctx_peer(op->call, ctx, *op->pes))
		return JOB_FAILED;
	if (!op->count)
		return 0;
	if (require_array(job, op, "indices", op->indices, sizeof(*op->indices)) ||
	    require_array(job, op, "the local buffer", op->local, op->element) ||
	    (!op->one_pe && require_array(job, op, "pes", op->pes, sizeof(*op->pes))))
		return JOB_FAILED;
	direct = direct_pes(ctx);
	if (op->kind == OP_ADD)
		return op->element == 4 ? run(ctx, direct, op, OP_ADD, 4) :
					  run(ctx, direct, op, OP_ADD, 8);
	return op->kind == OP_PUT ? copy(ctx, direct, op, OP_PUT) : copy(ctx, direct, op, OP_GET);
}

// SPDX-License-Identifier: MIT
/* The slow path: checks an operation, and gives it to the direct route, the ring or the network. */
#include "route/route.h"

#include "mem/alloc_check.h"
#include "profile/profile.h"
#include "route/batch.h"
#include "route/offload.h"
#include "route/remote.h"

/* A direct operation must not overtake ring traffic from before a fence. Collectives have no @ctx. */
static void keep_order(const char *call, struct ctx *ctx)
{
	if (ctx && pending_blocks_direct(ctx))
		pending_wait_for_fence(call, ctx);
}

static uint64_t do_atomic(const struct peer *peer, const struct op *op)
{
	enum access access = op->kind == OP_FETCH ? READING : WRITING;
	char *there = peer_locate(op->call, peer->pe, op->dest, op->bytes, access);
	uint64_t old = atomic_apply(op->kind, there, op->bytes, op->operand, op->cond);

	return access == WRITING ? peer_wake(peer->bell, op->dest, old) : old;
}

bool route_resolve(const struct peer *peer, const struct op *op, struct transfer *transfer)
{
	struct strides strides = op->strides ? *op->strides : (struct strides){ .blocks = 1 };
	bool put = op->kind == OP_PUT;
	const char *remote = put ? op->dest : op->source;
	size_t span, lead;
	char *there;

	if (!op->bytes || !strides.blocks)
		return false;
	span = strided_span(op->bytes, strides.blocks, put ? strides.dest : strides.source, &lead);
	there = peer_check(op->call, peer->pe, (char *)((uintptr_t)remote - lead), span,
			   put ? WRITING : READING) +
		lead;
	*transfer = (struct transfer){ put ? there : op->dest, put ? op->source : there, op->bytes,
				       strides };
	if (!transfer->dest || !transfer->source)
		self_fail(op->call, "the local buffer is NULL");
	if (strides.dest == (ptrdiff_t)op->bytes && strides.source == (ptrdiff_t)op->bytes) {
		transfer->bytes = span;
		transfer->strides.blocks = 1;
	}
	return true;
}

static bool may_ride(const struct op *op)
{
	return policy.private_on_ring ||
	       symmetric_offset(op->kind == OP_PUT ? op->source : op->dest, 1) != OFFSET_NONE;
}

/* A PE may put to itself from the same place, which the engine refuses. */
static bool overlaps(const struct transfer *transfer)
{
	return (uintptr_t)transfer->dest - (uintptr_t)transfer->source < transfer->bytes ||
	       (uintptr_t)transfer->source - (uintptr_t)transfer->dest < transfer->bytes;
}

static ticket_t ride(struct ctx *ctx, const struct peer *peer, const struct op *op,
		     const struct transfer *transfer)
{
	struct request request;
	ticket_t ticket;

	request_begin(&request, op->call, ctx ? ctx->priority : SHMEMDEV_PRIORITY_NORMAL);
	if (may_ride(op))
		offload_copy(&request, transfer);
	else
		offload_staged(&request, transfer, op->kind == OP_PUT);
	if (op->signal)
		offload_signal(&request, peer, op->signal);
	if (!request.count)
		return 0;
	ticket = queue_submit(&request);
	if (ctx && op->nonblocking)
		pending_add(ctx, ticket, peer->pe == self.rank);
	else
		queue_wait(op->call, ticket);
	return ticket;
}

static ticket_t do_transfer(struct ctx *ctx, const struct peer *peer, const struct op *op)
{
	struct transfer transfer;
	bool moves = route_resolve(peer, op, &transfer);

	if (moves && !overlaps(&transfer) &&
	    (peer->far || (op->nonblocking && op->bytes >= policy.offload_bytes && may_ride(op))))
		return ride(ctx, peer, op, &transfer);
	keep_order(op->call, ctx);
	if (moves)
		copy_strided(transfer.dest, transfer.source, transfer.bytes, &transfer.strides);
	get_done();
	if (op->signal)
		do_atomic(peer, op->signal);
	return 0;
}

static uint64_t dispatch(struct ctx *ctx, const struct peer *peer, const struct op *op)
{
	if (peer->remote)
		return remote_do(ctx, peer, op);
	if (op->kind == OP_PUT || op->kind == OP_GET)
		return do_transfer(ctx, peer, op);
	keep_order(op->call, ctx);
	return do_atomic(peer, op);
}

uint64_t route_to(const struct peer *peer, const struct op *op)
{
	return dispatch(NULL, peer, op);
}

/* Queues a flag behind the data that it announces, so that the caller need not wait for either. */
static NOINLINE ticket_t follow_fence(struct ctx *ctx, const struct peer *peer, const struct op *op)
{
	struct request request;
	ticket_t ticket;

	request_begin(&request, op->call, ctx->priority);
	offload_signal(&request, peer, op);
	ticket = queue_submit(&request);
	pending_follow(ctx, ticket);
	return ticket;
}

static void check_side(const struct op *op, const char *start, ptrdiff_t stride)
{
	size_t blocks = op->strides ? op->strides->blocks : 1, lead, span;

	if (!op->bytes || !blocks)
		return;
	span = strided_span(op->bytes, blocks, stride, &lead);
	alloc_check(op->call, start - lead, span);
}

/* The local buffer may be in the heap too. */
static COLD void check(const struct op *op)
{
	if (op->kind != OP_PUT && op->kind != OP_GET) {
		alloc_check_word(op->call, op->dest, op->bytes);
		return;
	}
	check_side(op, op->dest, op->strides ? op->strides->dest : 0);
	check_side(op, op->source, op->strides ? op->strides->source : 0);
	if (op->signal)
		alloc_check_word(op->call, op->signal->dest, op->signal->bytes);
}

static uint64_t route(struct ctx *ctx, const struct peer *peer, const struct op *op)
{
	if (ctx->batch)
		batch_flush(ctx->batch);
	if (unlikely(self.checked))
		check(op);
	if (!peer->remote && offload_can_signal(op) && pending_blocks_direct(ctx) &&
	    pending_may_follow(ctx))
		return follow_fence(ctx, peer, op);
	return dispatch(ctx, peer, op);
}

static uint64_t route_profiled(struct ctx *ctx, const struct peer *peer, const struct op *op)
{
	enum profile_kind kind = op->kind == OP_PUT ? PROFILE_PUT :
				 op->kind == OP_GET ? PROFILE_GET :
						      PROFILE_ATOMIC;
	size_t bytes = size_mul(op->bytes, op->strides ? op->strides->blocks : 1);
	uint64_t result;

	profile_transfer(peer->pe, bytes, op->kind != OP_GET && op->kind != OP_FETCH);
	profile_enter(op->call, kind, bytes, peer->pe);
	result = route(ctx, peer, op);
	profile_leave();
	return result;
}

uint64_t route_slow(struct ctx *ctx, int pe, const struct op *op)
{
	const struct peer *peer = ctx_require_peer(op->call, ctx, pe);

	return unlikely(profile) ? route_profiled(ctx, peer, op) : route(ctx, peer, op);
}

ALWAYS_INLINE void copy_slowly(enum op_kind kind, bool nonblocking, void *dest, const void *source,
			       size_t bytes, int pe, struct ctx *ctx, const char *call)
{
	if (kind != OP_PUT || !batch_put(ctx, pe, dest, source, bytes))
		route_slow(ctx, pe,
			   &(struct op){ kind, call, dest, source, bytes,
					 .nonblocking = nonblocking });
}

#define DEFINE_SLOW_COPY(name, kind, nonblocking)                                        \
	void name(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx, \
		  const char *call)                                                      \
	{                                                                                \
		copy_slowly(kind, nonblocking, dest, source, bytes, pe, ctx, call);      \
	}
DEFINE_SLOW_COPY(route_put_slow, OP_PUT, false)
DEFINE_SLOW_COPY(route_get_slow, OP_GET, false)
DEFINE_SLOW_COPY(route_put_nbi_slow, OP_PUT, true)
DEFINE_SLOW_COPY(route_get_nbi_slow, OP_GET, true)

static NOINLINE uint64_t atomic_slowly(void *word, uint64_t operand, uint64_t cond,
				       struct atomic_form form, struct ctx *ctx, const char *call)
{
	struct op op = {
		.kind = form.kind,
		.call = call,
		.dest = word,
		.bytes = form.bytes,
		.operand = operand,
		.cond = cond,
		.fetching = form.fetching,
	};

	return route_slow(ctx, form.pe, &op);
}

uint64_t route_atomic_slow(void *word, uint64_t operand, uint64_t cond, struct atomic_form form,
			   struct ctx *ctx, const char *call)
{
	if (!form.fetching && batch_atomic(ctx, form.pe, form.kind, word, form.bytes, operand))
		return 0;
	return atomic_slowly(word, operand, cond, form, ctx, call);
}

// SPDX-License-Identifier: MIT
/* The slow path: checks an operation, and gives it to the direct route, the ring or the network. */
#include "route/route.h"

#include "mem/alloc_check.h"
#include "route/batch.h"

static bool is_transfer(const struct op *op)
{
	return op->kind == OP_PUT || op->kind == OP_GET;
}

static enum access access_of(const struct op *op)
{
	return op->kind == OP_GET || op->kind == OP_FETCH ? READING : WRITING;
}

/* A direct operation must not overtake ring traffic from before a fence. Collectives have no @ctx. */
static int keep_order(const char *call, struct ctx *ctx)
{
	if (!ctx || !pending_blocks_direct(call, ctx))
		return 0;
	return request_wait(call, load_acquire(&ctx->fence));
}

static int do_atomic(struct job *job, const struct peer *peer, struct op *op)
{
	char *there = peer_check(job, op->call, peer->pe, op->dest, op->bytes, access_of(op));
	uint64_t old;

	if (!there)
		return JOB_FAILED;
	old = atomic_apply(op->kind, there, op->bytes, op->operand, op->cond);
	op->result = op->fetching ? old : 0;
	if (op->kind != OP_FETCH && bell_is_armed(peer->bell))
		peer_wake(job, peer->bell, op->dest);
	return 0;
}

int route_resolve(struct job *job, const struct peer *peer, const struct op *op,
		  struct transfer *transfer)
{
	static const struct strides whole = { .blocks = 1 };
	const struct strides *strides = op->strides ?: &whole;
	bool put = op->kind == OP_PUT;
	const char *remote = put ? op->dest : op->source;
	size_t span = op->bytes, lead = 0;
	char *there;

	transfer->bytes = 0;
	if (!op->bytes || !strides->blocks)
		return 0;
	if (op->strides)
		span = strided_span(op->bytes, strides->blocks,
				    put ? strides->dest : strides->source, &lead);
	there = peer_check(job, op->call, peer->pe, (char *)((uintptr_t)remote - lead), span,
			   access_of(op));
	if (!there)
		return JOB_FAILED;
	there += lead;
	*transfer = (struct transfer){ put ? there : op->dest, put ? op->source : there, op->bytes,
				       *strides };
	if (!transfer->dest || !transfer->source)
		return job_fail(job, op->call, "the local buffer is NULL");
	if (op->strides && strides->dest == (ptrdiff_t)op->bytes &&
	    strides->source == (ptrdiff_t)op->bytes) {
		transfer->bytes = span;
		transfer->strides.blocks = 1;
	}
	return 0;
}

int route_check(struct ctx *ctx, int pe, const struct op *op)
{
	const struct peer *peer = ctx_peer(op->call, ctx, pe);
	struct transfer transfer;

	if (!peer || (op->signal && route_check(ctx, pe, op->signal)))
		return JOB_FAILED;
	if (is_transfer(op))
		return route_resolve(ctx->job, peer, op, &transfer);
	return peer_check(ctx->job, op->call, peer->pe, op->dest, op->bytes, access_of(op)) ?
		       0 :
		       JOB_FAILED;
}

static bool may_ride(const struct job *job, const struct op *op)
{
	return !job->vars.direct_disable.value ||
	       symmetric_offset(job, op->kind == OP_PUT ? op->source : op->dest, 1) != OFFSET_NONE;
}

/* Whether the ring can do the atomic @op, or a put of one word, as a signal. */
static bool rides_as_signal(const struct op *op)
{
	if (op->kind == OP_PUT ? op->strides || op->signal || !op->source :
				 op->fetching || (op->kind != OP_SWAP && op->kind != OP_ADD))
		return false;
	return (op->bytes == 4 || op->bytes == 8) && (uintptr_t)op->dest % op->bytes == 0;
}

static uint64_t value_of(const struct op *op)
{
	uint64_t wide;
	uint32_t narrow;

	if (op->kind != OP_PUT)
		return op->operand;
	memcpy(op->bytes == 4 ? (void *)&narrow : &wide, op->source, op->bytes);
	return op->bytes == 4 ? narrow : wide;
}

static int chain_signal(struct chain *chain, const struct peer *peer, const struct op *op)
{
	char *there = peer_check(chain->job, op->call, peer->pe, op->dest, op->bytes, WRITING);

	if (!there)
		return JOB_FAILED;
	chain_add(chain, op->kind == OP_ADD ? SHMEMDEV_OP_SIGNAL_ADD : SHMEMDEV_OP_SIGNAL_SET,
		  there, value_of(op), op->bytes);
	chain->bell = peer->bell;
	chain->offset = symmetric_offset(chain->job, op->dest, op->bytes);
	return 0;
}

/* Leaves the last descriptors in @chain, with room for a signal. */
static int chain_transfer(struct chain *chain, struct op *op, const struct transfer *transfer)
{
	const struct strides *strides = &transfer->strides;
	bool rides = may_ride(chain->job, op);
	int err = 0;

	for (ptrdiff_t i = 0; !err && i < (ptrdiff_t)strides->blocks; i++) {
		char *dest = transfer->dest + i * strides->dest;
		const char *source = transfer->source + i * strides->source;

		if (chain->count == CHAIN_DESCS - 1 && chain_submit(chain, &op->result))
			return JOB_FAILED;
		if (rides)
			chain_add(chain, SHMEMDEV_OP_COPY, dest, (uintptr_t)source,
				  transfer->bytes);
		else
			err = chain_copy_staged(chain, dest, source, transfer->bytes,
						op->kind == OP_PUT);
	}
	return err;
}

static int ride(struct job *job, struct ctx *ctx, const struct peer *peer, struct op *op,
		const struct transfer *transfer)
{
	struct chain chain;

	chain_begin(&chain, job, op->call, ctx ? ctx->priority : SHMEMDEV_PRIORITY_NORMAL);
	if (chain_transfer(&chain, op, transfer) ||
	    (op->signal && chain_signal(&chain, peer, op->signal)))
		return JOB_FAILED;
	if (!chain.count)
		return 0;
	if (chain_submit(&chain, &op->result))
		return JOB_FAILED;
	if (!ctx || !op->nonblocking)
		return request_wait(op->call, op->result);
	pending_add(ctx, op->result, peer->pe == job->rank);
	return 0;
}

/* A PE may put to itself from the same place, which the engine refuses. */
static bool overlaps(const struct transfer *transfer)
{
	return (uintptr_t)transfer->dest - (uintptr_t)transfer->source < transfer->bytes ||
	       (uintptr_t)transfer->source - (uintptr_t)transfer->dest < transfer->bytes;
}

static int do_transfer(struct job *job, struct ctx *ctx, const struct peer *peer, struct op *op)
{
	struct transfer transfer;

	if (route_resolve(job, peer, op, &transfer))
		return JOB_FAILED;
	if (transfer.bytes && !overlaps(&transfer) &&
	    (peer->far ||
	     (op->nonblocking && op->bytes >= job->offload_bytes && may_ride(job, op))))
		return ride(job, ctx, peer, op, &transfer);
	if (keep_order(op->call, ctx))
		return JOB_FAILED;
	if (transfer.bytes)
		copy_strided(transfer.dest, transfer.source, transfer.bytes, &transfer.strides);
	get_done();
	return op->signal ? do_atomic(job, peer, op->signal) : 0;
}

static int dispatch(struct job *job, struct ctx *ctx, const struct peer *peer, struct op *op)
{
	if (peer->remote)
		return remote_do(job, ctx, peer, op);
	if (is_transfer(op))
		return do_transfer(job, ctx, peer, op);
	return keep_order(op->call, ctx) ?: do_atomic(job, peer, op);
}

int route_to(struct job *job, const struct peer *peer, struct op *op)
{
	return dispatch(job, NULL, peer, op);
}

/* Queues a flag behind the data that it announces, so that the caller need not wait for either. */
static NOINLINE int follow_fence(struct ctx *ctx, const struct peer *peer, struct op *op)
{
	struct chain chain;

	chain_begin(&chain, ctx->job, op->call, ctx->priority);
	if (chain_signal(&chain, peer, op) || chain_submit(&chain, &op->result))
		return JOB_FAILED;
	pending_follow(ctx, op->result);
	return 0;
}

static int check_side(struct job *job, const struct op *op, const char *start, ptrdiff_t stride)
{
	size_t blocks = op->strides ? op->strides->blocks : 1, lead, span;

	if (!op->bytes || !blocks)
		return 0;
	span = strided_span(op->bytes, blocks, stride, &lead);
	return alloc_check(job, op->call, start - lead, span);
}

/* The local buffer may be in the heap too. */
static COLD int check_allocations(struct job *job, const struct op *op)
{
	if (!is_transfer(op))
		return alloc_check_word(job, op->call, op->dest, op->bytes);
	return check_side(job, op, op->dest, op->strides ? op->strides->dest : 0)	      ?:
		       check_side(job, op, op->source, op->strides ? op->strides->source : 0) ?:
		       op->signal ? check_allocations(job, op->signal) :
				    0;
}

ALWAYS_INLINE int route(struct ctx *ctx, const struct peer *peer, struct op *op)
{
	if (unlikely(load_relaxed(&wait_flush)))
		batch_step_aside(ctx);
	if (unlikely(ctx->job->checked) && check_allocations(ctx->job, op))
		return JOB_FAILED;
	if (!peer->remote && rides_as_signal(op) && pending_blocks_direct(op->call, ctx) &&
	    pending_may_follow(ctx))
		return follow_fence(ctx, peer, op);
	return dispatch(ctx->job, ctx, peer, op);
}

static int route_either(struct ctx *ctx, const struct peer *peer, struct op *op)
{
	return ctx->job->space ? ctx->job->space->apply(ctx->job, peer->pe, op) :
				 route(ctx, peer, op);
}

static NOINLINE int route_by_detour(struct ctx *ctx, const struct peer *peer, struct op *op)
{
	size_t bytes = size_mul(op->bytes, op->strides ? op->strides->blocks : 1);
	int err;

	if (!ctx->job->profiler)
		return route_either(ctx, peer, op);
	profile_transfer(ctx->job, peer->pe, bytes, access_of(op) == WRITING);
	profile_enter(ctx->job, op->call, profile_kind_of(op->kind), bytes, peer->pe);
	err = route_either(ctx, peer, op);
	profile_leave();
	return err;
}

int route_slow(struct ctx *ctx, int pe, struct op *op)
{
	const struct peer *peer = ctx_peer(op->call, ctx, pe);

	if (!peer)
		return JOB_FAILED;
	return unlikely(ctx->job->detours) ? route_by_detour(ctx, peer, op) : route(ctx, peer, op);
}

// SPDX-License-Identifier: MIT
/* The network route: turns an operation on a PE of another host into the network's. */
#include "net/net.h"
#include "route/route.h"

static unsigned int session_flags(const struct ctx *ctx)
{
	return ctx && ctx->batches ? NET_HOLD : 0;
}

static int send_atomic(struct job *job, const struct ctx *ctx, int pe, struct op *op)
{
	struct net_op atomic = {
		.kind = op->kind,
		.flags = NET_BLOCK | session_flags(ctx),
		.pe = pe,
		.offset = symmetric_offset(job, op->dest, op->bytes),
		.bytes = op->bytes,
		.local = op->fetching ? &op->result : NULL,
		.operand = op->operand,
		.cond = op->cond,
		.ctx = ctx,
		.deadline = op->deadline,
	};

	if (!peer_check(job, op->call, pe, op->dest, op->bytes,
			op->kind == OP_FETCH ? READING : WRITING))
		return JOB_FAILED;
	if (atomic.offset != OFFSET_NONE)
		return net_issue(job, op->call, &atomic, NULL);
	/* A constant, which is the same everywhere */
	op->result = atomic_apply(OP_FETCH, op->dest, op->bytes, 0, 0);
	return 0;
}

static int send_transfer(struct job *job, const struct ctx *ctx, int pe, struct op *op,
			 const struct transfer *transfer)
{
	const struct strides *strides = &transfer->strides;
	bool put = op->kind == OP_PUT;
	uint64_t offset = symmetric_offset(job, put ? transfer->dest : transfer->source, 1);
	char *local = put ? (char *)transfer->source : transfer->dest;
	struct net_op block = { op->kind,	  .pe = pe,
				.offset = offset, .bytes = transfer->bytes,
				.local = local,	  .ctx = ctx };
	unsigned int waits = op->nonblocking ? 0 : NET_BLOCK;

	if (offset == OFFSET_NONE) {
		copy_strided(transfer->dest, transfer->source, transfer->bytes, strides);
		return 0;
	}
	/* Waiting for the last get waits for all. */
	for (size_t left = strides->blocks; left > 1; left--) {
		int err;

		block.flags = session_flags(ctx) | NET_MORE | (put ? waits : 0);
		err = net_issue(job, op->call, &block, NULL);
		if (err)
			return err;
		block.offset += (uint64_t)(put ? strides->dest : strides->source);
		block.local = (char *)block.local + (put ? strides->source : strides->dest);
	}
	block.flags = session_flags(ctx) | (op->signal ? NET_MORE : 0) | waits;
	return net_issue(job, op->call, &block, &op->result);
}

/* Nobody can miss a write to a dead PE. But its memory has gone with it, so a read has no result. */
static COLD int miss_dead(struct job *job, const struct ctx *ctx, int pe, const struct op *op)
{
	if (op->kind != OP_GET && !op->fetching)
		return 0;
	return ctx ? job_lost_pe(job, op->call, pe, 0) : SHMEMX_ERR_PE_FAILED;
}

int remote_do(struct job *job, struct ctx *ctx, const struct peer *peer, struct op *op)
{
	struct transfer transfer;
	int err;

	if (ctx && op->kind == OP_GET && op->nonblocking && !death_of(job, peer->pe))
		pending_add_get(ctx);
	if (unlikely(death_of(job, peer->pe)))
		return miss_dead(job, ctx, peer->pe, op);
	if (op->kind != OP_PUT && op->kind != OP_GET)
		err = send_atomic(job, ctx, peer->pe, op);
	else
		err = route_resolve(job, peer, op, &transfer) ?:
			      transfer.bytes ? send_transfer(job, ctx, peer->pe, op, &transfer) :
					       0;
	if (!err && op->signal)
		err = send_atomic(job, ctx, peer->pe, op->signal);
	if (ctx && !op->fetching && (op->kind != OP_GET || op->nonblocking))
		pending_add_remote(ctx);
	return unlikely(err == SHMEMX_ERR_PE_FAILED) ? miss_dead(job, ctx, peer->pe, op) : err;
}

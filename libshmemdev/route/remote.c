// SPDX-License-Identifier: MIT
#include "route/remote.h"

#include "job/hosts.h"

_Static_assert(IMAGE_SEGMENTS + 4 <= NET_AREAS, "every area has a slot");

void remote_open(const char *call)
{
	size_t blocks = (size_t)((char *)window_mailbox(0, 0) - window.sync);
	struct net_area areas[NET_AREAS] = {
		{ 0, window.heap, window.heap_size, true },
		{ PLACE_SYNC, window.sync, blocks },
		{ PLACE_MAIL, window.sync + blocks,
		  (size_t)self.npes * (size_t)self.npes * MAILBOX_BYTES },
	};

	if (!hosts_are_many())
		return;
	for (int i = 0; i < image.count; i++)
		areas[3 + i] =
			(struct net_area){ symmetric_offset(image.segment[i].start, 1),
					   image.segment[i].start, image.segment[i].size, true };
	net_open(call, areas);
}

static unsigned int session_flags(const struct ctx *ctx)
{
	return ctx && ctx->batch ? NET_HOLD : 0;
}

/* Returns the old value, if it is wanted. */
static uint64_t send_atomic(const struct ctx *ctx, int pe, const struct op *op)
{
	uint64_t old = 0;
	struct net_op atomic = {
		.kind = op->kind,
		.flags = NET_BLOCK | session_flags(ctx),
		.pe = pe,
		.offset = symmetric_offset(op->dest, op->bytes),
		.bytes = op->bytes,
		.local = op->fetching ? &old : NULL,
		.operand = op->operand,
		.cond = op->cond,
	};

	peer_check(op->call, pe, op->dest, op->bytes, op->kind == OP_FETCH ? READING : WRITING);
	/* A constant, which is the same everywhere */
	if (atomic.offset == OFFSET_NONE)
		return atomic_apply(OP_FETCH, op->dest, op->bytes, 0, 0);
	net_issue(op->call, &atomic);
	return old;
}

static uint64_t send_transfer(const struct ctx *ctx, int pe, const struct op *op,
			      const struct transfer *transfer)
{
	const struct strides *strides = &transfer->strides;
	bool put = op->kind == OP_PUT;
	uint64_t place = symmetric_offset(put ? transfer->dest : transfer->source, 1), ticket = 0;
	char *local = put ? (char *)transfer->source : transfer->dest;
	struct net_op block = { op->kind, .pe = pe, .bytes = transfer->bytes };

	if (place == OFFSET_NONE) {
		copy_strided(transfer->dest, transfer->source, transfer->bytes, strides);
		return 0;
	}
	for (ptrdiff_t i = 0; i < (ptrdiff_t)strides->blocks; i++) {
		bool last = i + 1 == (ptrdiff_t)strides->blocks;

		block.offset = place + (uint64_t)(i * (put ? strides->dest : strides->source));
		block.local = local + i * (put ? strides->source : strides->dest);
		block.flags = session_flags(ctx) | (!last || op->signal ? NET_MORE : 0);
		/* Waiting for the last get waits for all. */
		if (!op->nonblocking && (put || last))
			block.flags |= NET_BLOCK;
		ticket = net_issue(op->call, &block);
	}
	return ticket;
}

uint64_t remote_do(struct ctx *ctx, const struct peer *peer, const struct op *op)
{
	struct transfer transfer;
	uint64_t result = 0;

	if (op->kind != OP_PUT && op->kind != OP_GET)
		result = send_atomic(ctx, peer->pe, op);
	else if (route_resolve(peer, op, &transfer))
		result = send_transfer(ctx, peer->pe, op, &transfer);
	if (op->signal)
		send_atomic(ctx, peer->pe, op->signal);
	if (ctx && !op->fetching && (op->kind != OP_GET || op->nonblocking))
		pending_add_remote(ctx);
	return result;
}

// SPDX-License-Identifier: MIT
#include "route/route.h"

#include "pe/self.h"

static void transfer(const struct peer *peer, const struct op *op)
{
	const struct strides *strides = op->strides;
	bool put = op->kind == OP_PUT;
	const char *remote = put ? op->dest : op->source;
	size_t span = op->bytes, lead = 0;
	const char *source;
	char *there, *dest;

	if (!op->bytes || (strides && !strides->blocks))
		return;
	if (strides)
		span = strided_span(span, strides->blocks, put ? strides->dest : strides->source,
				    &lead);
	there = peer_locate(op->call, peer->pe, remote - lead, span, put ? WRITING : READING) +
		lead;
	dest = put ? there : op->dest;
	source = put ? op->source : there;
	if (!dest || !source)
		self_fail(op->call, "the local buffer is NULL");
	if (strides)
		copy_strided(dest, source, op->bytes, strides);
	else
		copy_bytes(dest, source, op->bytes);
}

static uint64_t atomic(const struct peer *peer, const struct op *op)
{
	enum access access = op->kind == OP_FETCH ? READING : WRITING;
	char *there = peer_locate(op->call, peer->pe, op->dest, op->bytes, access);
	uint64_t old = atomic_apply(op->kind, there, op->bytes, op->operand, op->cond);

	return access == WRITING ? peer_wake(peer->bell, op->dest, old) : old;
}

uint64_t route_to(const struct peer *peer, const struct op *op)
{
	if (op->kind != OP_PUT && op->kind != OP_GET)
		return atomic(peer, op);
	transfer(peer, op);
	return 0;
}

uint64_t route_slow(struct ctx *ctx, int pe, const struct op *op)
{
	return route_to(ctx_require_peer(op->call, ctx, pe), op);
}

void route_put_slow(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		    const char *call)
{
	struct op op = { OP_PUT, call, .dest = dest, .source = source, .bytes = bytes };

	route_slow(ctx, pe, &op);
}

void route_get_slow(void *dest, const void *source, size_t bytes, int pe, struct ctx *ctx,
		    const char *call)
{
	struct op op = { OP_GET, call, .dest = dest, .source = source, .bytes = bytes };

	route_slow(ctx, pe, &op);
}

uint64_t route_atomic_slow(void *word, uint64_t operand, uint64_t cond, uint64_t packed,
			   struct ctx *ctx, const char *call)
{
	struct op op = {
		.kind = (uint8_t)(packed >> 32),
		.call = call,
		.dest = word,
		.bytes = packed >> 40,
		.operand = operand,
		.cond = cond,
	};

	return route_slow(ctx, (int)(uint32_t)packed, &op);
}

/* SPDX-License-Identifier: MIT */
/*
 * Sessions with SHMEM_CTX_SESSION_BATCH. A small put or a non-fetching atomic starts a prefetch and
 * joins a queue, whose older half is done when it fills, so that cache misses overlap.
 * Anything else on the context empties it. So does whatever may be a poll, on any context, by the
 * thread that last added to it: a wait, a test, a get, a fetching atomic or a collective.
 */
#ifndef SHMEMDEV_BATCH_H
#define SHMEMDEV_BATCH_H

#include "base/copy.h"
#include "route/ctx.h"

#define BATCH_ENTRIES 32
#define BATCH_BURST 16
#define BATCH_PUT_BYTES 32

struct deferred {
	_Alignas(64) char *there;
	struct bell *bell; /* for an atomic, with the address of its word here */
	const void *word;
	uint32_t kind, bytes;
	union {
		uint64_t operand;
		char data[BATCH_PUT_BYTES];
	};
};

struct batch {
	unsigned int head, tail;
	void *owner; /* the thread that last added to it, or NULL once that has emptied it */
	struct job *job;
	struct deferred queue[BATCH_ENTRIES];
};

int batch_start(const char *call, struct ctx *ctx);
void batch_stop(struct ctx *ctx);
void batch_flush(struct batch *batch);

ALWAYS_INLINE bool batch_is_ours(const struct batch *batch)
{
	return likely(load_relaxed(&batch->owner) == __builtin_thread_pointer());
}

/* Makes the calling thread the owner. */
COLD void batch_take_over(struct batch *batch);

/* Does the oldest entries of a full queue. */
void batch_make_room(struct batch *batch);

/* The newest entry if it is of @kind, or NULL. */
ALWAYS_INLINE struct deferred *batch_newest(struct batch *batch, enum op_kind kind)
{
	struct deferred *entry = &batch->queue[(batch->head - 1) % BATCH_ENTRIES];

	return batch->head != batch->tail && entry->kind == kind ? entry : NULL;
}

ALWAYS_INLINE struct deferred *batch_add(struct batch *batch, enum op_kind kind, char *there,
					 size_t bytes)
{
	struct deferred *entry = &batch->queue[batch->head % BATCH_ENTRIES];

	prefetch_for_write(there);
	batch->head++;
	entry->there = there;
	entry->kind = kind;
	entry->bytes = (uint32_t)bytes;
	return entry;
}

ALWAYS_INLINE void batch_added(struct batch *batch)
{
	if (unlikely(batch->head - batch->tail == BATCH_ENTRIES))
		batch_make_room(batch);
}

/* With traffic on the ring, an operation must be held against its fence. */
ALWAYS_INLINE bool batch_admits(const struct ctx *ctx, int pe, const void *address, size_t bytes,
				char **there)
{
	if (!ctx->batch)
		return false;
	if (!batch_is_ours(ctx->batch))
		batch_take_over(ctx->batch);
	return !ctx->last && (unsigned int)pe < (unsigned int)ctx->npes &&
	       peer_reach(&ctx->peers[pe], address, bytes, there);
}

/* These return whether they have taken the operation. */

ALWAYS_INLINE bool batch_put(struct ctx *ctx, int pe, void *dest, const void *source, size_t bytes)
{
	struct deferred *entry;
	char *there;

	if (bytes > BATCH_PUT_BYTES || !source || !batch_admits(ctx, pe, dest, bytes, &there))
		return false;
	entry = batch_newest(ctx->batch, OP_PUT);
	/* Merging must not move a word across the 8-byte stores that will write it. */
	if (!entry || entry->there + entry->bytes != there ||
	    ((uintptr_t)entry->there | bytes) % 4 || entry->bytes % (bytes % 8 ? 4 : 8) ||
	    entry->bytes + bytes > BATCH_PUT_BYTES)
		entry = batch_add(ctx->batch, OP_PUT, there, 0);
	copy_bytes(entry->data + entry->bytes, source, bytes);
	entry->bytes += (uint32_t)bytes;
	batch_added(ctx->batch);
	return true;
}

ALWAYS_INLINE bool batch_atomic(struct ctx *ctx, int pe, enum op_kind kind, void *word,
				size_t bytes, uint64_t operand)
{
	struct deferred *entry;
	char *there;

	if (!batch_admits(ctx, pe, word, bytes, &there))
		return false;
	entry = batch_newest(ctx->batch, kind);
	if (entry && entry->there == there && entry->bytes == bytes && kind == OP_ADD) {
		entry->operand += operand;
		return true;
	}
	entry = batch_add(ctx->batch, kind, there, bytes);
	entry->bell = ctx->peers[pe].bell;
	entry->word = word;
	entry->operand = operand;
	batch_added(ctx->batch);
	return true;
}

#endif

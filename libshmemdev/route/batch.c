// SPDX-License-Identifier: MIT
#include "route/batch.h"

#include <stdlib.h>

#include "net/net.h"

/* memcpy() may write a byte twice, and any of the merged words may be a flag: see copy_bytes(). */
ALWAYS_INLINE void store(const struct deferred *entry)
{
	size_t at = 0;

	for (; at + 8 <= entry->bytes; at += 8)
		memcpy(entry->there + at, entry->data + at, 8);
	if (at < entry->bytes)
		copy_tiny(entry->there + at, entry->data + at, entry->bytes - at);
}

static void perform_until(struct batch *batch, unsigned int end)
{
	for (unsigned int at = batch->tail; at != end; at++) {
		const struct deferred *entry = &batch->queue[at % BATCH_ENTRIES];

		if (entry->kind == OP_PUT) {
			store(entry);
			continue;
		}
		atomic_apply((enum op_kind)entry->kind, entry->there, entry->bytes, entry->operand,
			     0);
		if (bell_is_armed(entry->bell))
			peer_wake(batch->job, entry->bell, entry->word);
	}
	batch->tail = end;
}

void batch_flush(struct batch *batch)
{
	if (load_acquire(&batch->owner) && !batch_is_ours(batch))
		batch_take_over(batch);
	perform_until(batch, batch->head);
}

void batch_make_room(struct batch *batch)
{
	perform_until(batch, batch->tail + BATCH_BURST);
}

static void flush_own(void)
{
	wait_flush = NULL;
	pthread_mutex_lock(&contexts.lock);
	for_each_ctx(ctx) {
		if (!ctx->batch || ctx->batch->owner != __builtin_thread_pointer())
			continue;
		perform_until(ctx->batch, ctx->batch->head);
		/* Pairs with batch_flush(), by a thread that the program hands the context to. */
		store_release(&ctx->batch->owner, NULL);
	}
	pthread_mutex_unlock(&contexts.lock);
}

/* A thread that ends gives its batches up, since a later one may get its address. */
static pthread_key_t at_thread_exit;

static void flush_at_exit(void *unused)
{
	(void)unused;
	wait_prepare();
}

static void make_key(void)
{
	pthread_key_create(&at_thread_exit, flush_at_exit);
}

void batch_take_over(struct batch *batch)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_key);
	pthread_setspecific(at_thread_exit, batch);
	pthread_mutex_lock(&contexts.lock);
	store_relaxed(&batch->owner, __builtin_thread_pointer());
	pthread_mutex_unlock(&contexts.lock);
	wait_flush = flush_own;
}

static void set_batch(struct ctx *owner, struct batch *batch)
{
	pthread_mutex_lock(&contexts.lock);
	owner->batch = batch;
	contexts.sessions += batch ? 1 : -1;
	ctx_update(owner);
	if (contexts.sessions == !!batch)
		for_each_ctx(ctx)
			ctx_update(ctx);
	pthread_mutex_unlock(&contexts.lock);
}

int batch_start(const char *call, struct ctx *ctx)
{
	struct batch *batch;

	if (ctx->batch || ctx->job->checked || ctx->job->profiler)
		return 0;
	batch = job_alloc_aligned(ctx->job, call, sizeof(*batch));
	if (!batch)
		return JOB_FAILED;
	batch->job = ctx->job;
	set_batch(ctx, batch);
	return 0;
}

void batch_stop(struct ctx *ctx)
{
	struct batch *batch = ctx->batch;

	if (!batch)
		return;
	batch_flush(batch);
	net_push(ctx->job);
	set_batch(ctx, NULL);
	free(batch);
}

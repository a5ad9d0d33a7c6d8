// SPDX-License-Identifier: MIT
#include "route/batch.h"

#include <pthread.h>
#include <stdlib.h>

#include "net/net.h"
#include "progress/wait.h"

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct batch *batches;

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
			peer_wake(entry->bell, entry->word, 0);
	}
	batch->tail = end;
}

void batch_flush(struct batch *batch)
{
	perform_until(batch, batch->head);
}

void batch_make_room(struct batch *batch)
{
	perform_until(batch, batch->tail + BATCH_BURST);
}

/* What the thread waits for may be the answer to something that it has queued. */
static void flush_own(void)
{
	pthread_mutex_lock(&list_lock);
	for (struct batch *batch = batches; batch; batch = batch->next)
		if (load_relaxed(&batch->owner) == __builtin_thread_pointer())
			batch_flush(batch);
	pthread_mutex_unlock(&list_lock);
}

void batch_start(const char *call, struct ctx *ctx)
{
	struct batch *batch;

	if (ctx->batch || self.checked || profile)
		return;
	batch = aligned_alloc(_Alignof(struct batch), sizeof(*batch));
	if (!batch)
		self_fail(call, "out of private memory for a session");
	batch->head = 0;
	batch->tail = 0;
	batch->owner = NULL;
	pthread_mutex_lock(&list_lock);
	batch->next = batches;
	batches = batch;
	store_relaxed(&wait_prelude, flush_own);
	pthread_mutex_unlock(&list_lock);
	ctx->batch = batch;
	ctx_set_direct(ctx, 0);
}

void batch_stop(struct ctx *ctx)
{
	struct batch *batch = ctx->batch, **link = &batches;

	if (!batch)
		return;
	batch_flush(batch);
	net_push();
	pthread_mutex_lock(&list_lock);
	while (*link != batch)
		link = &(*link)->next;
	*link = batch->next;
	store_relaxed(&wait_prelude, batches ? flush_own : NULL);
	pthread_mutex_unlock(&list_lock);
	free(batch);
	ctx->batch = NULL;
	if (!ctx->last)
		ctx_reopen(ctx);
}

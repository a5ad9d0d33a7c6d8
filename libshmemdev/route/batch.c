// SPDX-License-Identifier: MIT
#include "route/batch.h"

#include <pthread.h>
#include <stdlib.h>

#include "net/net.h"
#include "pe/wait.h"

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct batch *batches;

void batch_flush(struct batch *batch)
{
	while (batch->tail != batch->head)
		batch_perform(&batch->queue[batch->tail++ % BATCH_ENTRIES]);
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
